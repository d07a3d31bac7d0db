"""Fitting the detector's two networks on mixtures."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn
from torch.nn import functional

from core.features.spectra import event_spectrogram, level
from core.models.graphs.sound_events import BLOCK_FRAMES, EmbeddingNet, SpectrogramNet
from core.models.sound_encoder import BLOCK_S, WINDOW_S, SoundEncoder
from core.taxonomy import EMERGENCIES
from core.training.fitting import DEVICE, mixed_precision
from core.training.progress import CONSOLE
from core.training.sound.channel import Channels
from core.training.sound.mixtures import PLAIN, Mixture, Part, Pools, mixture, targets
from core.training.sound.optimiser import Muon

log = logging.getLogger(__name__)
_SPECTROGRAM_BLOCKS = 8
# Mixing costs as much as learning, so a batch has a few new mixtures and more earlier ones.
_NEW, _AGAIN, _REPLAYED = 9, 23, 20_000
_MINING_STEPS, _MINED = 250, 5  # A sound that raises a false alert is drawn this much more often.
_EMBEDDING_BATCH, _DROPPED = 32, 0.5
_CLIPS = 0.5  # Of the mixtures that Whisper hears. They are short, so they cost little.


@dataclass(frozen=True)
class Example:
    """A mixture as one network sees it."""

    inputs: np.ndarray
    parts: tuple[Part, ...]


def embedded(
    encoder: SoundEncoder, pools: Pools, channels: Channels, count: int, seed: int
) -> list[Example]:
    """Whole windows, and some short clips."""
    rng, examples = np.random.default_rng(seed), []
    for _ in track(range(count), "Listening to mixtures", console=CONSOLE):
        is_clip = rng.random() < _CLIPS
        blocks = int(rng.integers(3, 9)) if is_clip else round(WINDOW_S / BLOCK_S)
        mixed = mixture(pools, channels, blocks, rng, is_clip=is_clip)
        # Less padding than in use changes the embedding little, and saves a third of the time.
        padding_s = rng.choice([1, 1, 2, 4] if is_clip else [0.5, 0.5, 1, 2])
        embedding, _ = encoder.encode(level(mixed.samples), blocks * BLOCK_S + padding_s)
        examples.append(Example(embedding.rows.astype(np.float16), mixed.parts))
    return examples


def new_embedding_net(examples: Sequence[Example], labels: int) -> EmbeddingNet:
    torch.manual_seed(0)
    network = EmbeddingNet(labels)
    sample = np.concatenate([each.inputs for each in examples[:: 1 + len(examples) // 600]])
    network.centre.copy_(torch.tensor(sample.mean(axis=0, dtype=np.float32)))
    network.scale.copy_(torch.tensor(sample.astype(np.float32).std(axis=0) + 1e-3))
    return network


def fit_embedding_net(
    network: EmbeddingNet, examples: Sequence[Example], labels: Sequence[str], *, epochs: int
) -> None:
    rng = np.random.default_rng(0)
    network.to(DEVICE).train()
    lengths = np.array([len(each.inputs) for each in examples])
    batches = []
    for _ in range(epochs):
        order = np.lexsort([rng.random(len(lengths)), lengths])
        for same in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
            size = _EMBEDDING_BATCH * 20 // lengths[same[0]]
            batches += np.array_split(same, -(-len(same) // size))
    step = _stepper(network, len(batches), rate=2e-3, decay=0.2)
    for index in track(rng.permutation(len(batches)), "Fitting on embeddings", console=CONSOLE):
        batch = [examples[row] for row in batches[index]]
        inputs = torch.tensor(np.stack([each.inputs for each in batch]), device=DEVICE).float()
        # Adding or taking away a little of another mixture teaches it to ignore the bed.
        other = inputs.roll(1, dims=0) - network.centre
        sizes = torch.randn(2, len(batch), 1, 1, device=DEVICE)
        inputs.addcmul_(other, sizes[0], value=0.2).add_(other.mean(1, keepdim=True) * sizes[1] / 2)
        kept = functional.dropout(torch.ones_like(inputs[:, :1]), _DROPPED)
        with mixed_precision():
            logits = network(inputs, kept)
        step(_loss(logits.float(), *_targets(batch, labels, inputs.shape[1]), labels))
    network.eval()


def fit_spectrogram_net(
    network: SpectrogramNet,
    pools: Pools,
    channels: Channels,
    labels: Sequence[str],
    *,
    steps: int,
    seed: int,
) -> None:
    """On ever new mixtures. It makes `pools` favour the sounds that raise its false alerts."""
    rng = np.random.default_rng(seed)
    network.to(DEVICE).train()
    network.local.to(memory_format=torch.channels_last)
    step = _stepper(network, steps, rate=3e-3, decay=0.05)
    seen: deque[Example] = deque(maxlen=_REPLAYED)
    favoured: dict[str, float] = {}
    losses = []
    for number in track(range(1, steps + 1), "Fitting on spectrograms", console=CONSOLE):
        new = [
            _spectrogram(mixture(pools, channels, _SPECTROGRAM_BLOCKS, rng, is_clip=index == 0))
            for index in range(_NEW)
        ]
        seen += new
        batch = new + [seen[row] for row in rng.integers(len(seen), size=_AGAIN)]
        inputs = torch.tensor(np.stack([_masked(each.inputs, rng) for each in batch]))
        with mixed_precision():
            logits = network(inputs.to(DEVICE, memory_format=torch.channels_last)).float()
        wanted, known = _targets(batch, labels, _SPECTROGRAM_BLOCKS)
        losses.append(step(_loss(logits, wanted, known, labels)))
        false = (logits.detach().sigmoid() * (1 - wanted) * (known == 1))[..., _columns(labels)]
        for path, score in _blamed(new, false.amax(dim=2).cpu().numpy()):
            favoured[path] = (favoured.get(path, 1) + 1 + 2 * _MINED * min(score, 0.5)) / 2
        if number % _MINING_STEPS == 0:
            pools.favour(favoured)
            log.info("Step %d: loss %.3f", number, np.mean(losses[-_MINING_STEPS:]))
    network.eval()


def _spectrogram(mixed: Mixture) -> Example:
    frames = _SPECTROGRAM_BLOCKS * BLOCK_FRAMES
    inputs = event_spectrogram(level(mixed.samples), frames=frames)
    return Example(inputs.astype(np.float16), mixed.parts)


def _masked(spectrogram: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move it a little and hide a few bands, so that no sound is known by one resonance."""
    frames, bands = (
        (np.arange(size) + rng.integers(-most, most + 1)).clip(0, size - 1)
        for size, most in zip(spectrogram.shape[1:], (8, 1), strict=True)
    )
    masked = spectrogram.astype(np.float32)[:, frames].take(bands, axis=2)
    first = rng.integers(len(bands))
    masked[..., first : first + rng.integers(8)] = 0
    return masked


def _blamed(examples: Sequence[Example], false: np.ndarray) -> Iterator[tuple[str, float]]:
    """Each sound's worst false alert while it was plainly heard. `false` is (examples, blocks)."""
    for example, scores in zip(examples, false, strict=False):
        for part in example.parts:
            if (part.heard == PLAIN).any():
                yield part.path, float(scores[part.heard == PLAIN].max())


def _stepper(
    network: nn.Module, steps: int, *, rate: float, decay: float
) -> Callable[[Tensor], float]:
    """Muon for the hidden convolutions, and Adam for the rest."""
    named = dict(network.named_parameters())
    hidden = {name for name, each in named.items() if each.ndim > 2 and "out." not in name}
    optimisers = [
        Muon([each for name, each in named.items() if name in hidden], decay),
        torch.optim.AdamW(
            [each for name, each in named.items() if name not in hidden],
            betas=(0.9, 0.98),
            weight_decay=decay,
            fused=True,
        ),
    ]
    shares = iter(np.interp(range(steps), [-1, 0.03 * steps, 0.3 * steps, steps], [0, 1, 1, 0]))

    def step(loss: Tensor) -> float:
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        share = float(next(shares))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * share
            optimiser.step()
            optimiser.zero_grad()
        return loss.item()

    return step


def _columns(labels: Sequence[str]) -> list[int]:
    return [index for index, label in enumerate(labels) if label in EMERGENCIES]


def _targets(batch: Sequence[Example], labels: Sequence[str], blocks: int) -> tuple[Tensor, Tensor]:
    pairs = np.array([targets(each.parts, labels, blocks, EMERGENCIES) for each in batch])
    return torch.tensor(pairs[:, 0], device=DEVICE), torch.tensor(pairs[:, 1], device=DEVICE)


def _loss(logits: Tensor, wanted: Tensor, known: Tensor, labels: Sequence[str]) -> Tensor:
    """Each label in each block is its own yes or no, and the right ones rank above the rest.

    An alert needs only one block, so each emergency's best true block and worst false one in a
    mixture count again. That also gives a shot as much weight as a siren.
    """
    each = functional.binary_cross_entropy_with_logits(logits, wanted, known, reduction="sum")
    rivals = (logits + (known * (1 - wanted) + 1e-6).log()).logsumexp(dim=2, keepdim=True)
    ranks = (functional.softplus(rivals - logits) * wanted).sum()
    logits, wanted, known = (x[..., _columns(labels)] for x in (logits, wanted, known))
    best = logits.masked_fill(wanted == 0, -30).amax(dim=1)
    worst = logits.masked_fill((wanted == 1) | (known < 1), -30).amax(dim=1)
    alerts = (
        functional.softplus(-best) * wanted.amax(dim=1) + 2 * functional.softplus(worst)
    ).sum()
    return (each + 0.5 * ranks + 6 * alerts) / logits[..., 0].numel()
