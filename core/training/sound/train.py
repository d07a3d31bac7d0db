"""Training the sound-event detector."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from core.engine import Engine
from core.errors import InputError
from core.models.checkpoints import read_notes, write_checkpoint
from core.models.graphs.sound_events import Detector, EmbeddingNet, SpectrogramNet
from core.models.sound_encoder import SoundEncoder
from core.perception.sound.events import DETECTOR
from core.settings import Settings
from core.training.cache import cached
from core.training.clips import Clip
from core.training.fitting import DEVICE
from core.training.sound.calibration import HeardStream, costs, hear, thresholds
from core.training.sound.channel import Channels
from core.training.sound.corpus import LABELS, labelled_sounds, sound_clips
from core.training.sound.fitting import (
    embedded,
    fit_embedding_net,
    fit_spectrogram_net,
    new_embedding_net,
)
from core.training.sound.mixtures import Pools
from core.training.sound.streams import ALERTS, compose
from core.training.sound.tones import synthetic_sounds
from core.training.synthesis import VOICES, spoken_clips
from core.training.texts import written_sentences
from core.training.violence.corpus import everyday_clips

log = logging.getLogger(__name__)
# These are for the full data. With fewer hours of recordings, all shrink alike.
_FULL_HOURS = 25
_WINDOWS, _STEPS, _STREAMS = 8000, 7000, 35
_EPOCHS = 12


def train_detector(engine: Engine, data: Path, out: Path) -> None:
    """Fit without the held-out groups, and measure the thresholds on those.

    If `out` holds a detector for the same labels, this is one more round for it.
    """
    runtime = engine.runtime
    sounds = labelled_sounds(runtime.settings, sound_clips(data, "train") + everyday_clips(data))
    if not any(sound.tags for sound in sounds):
        raise InputError(f"{data} holds no labelled sound. docs/training.md describes the folder.")
    share = min(1, sum(sound.duration_s for sound in sounds) / 3600 / _FULL_HOURS)
    sounds += labelled_sounds(runtime.settings, harmless_sentences(runtime.settings, share))
    files = [sound.clip.path for sound in sounds]
    sounds += synthetic_sounds()
    # Naming every sound helps the networks learn. Only those with a threshold are used.
    labels = sorted({tag for sound in sounds for tag in sound.tags})
    encoder = SoundEncoder(runtime)
    channels, pools = Channels.load(data), Pools([s for s in sounds if not s.is_held_out])

    path, start = out / DETECTOR, None
    if path.exists() and read_notes(path)["labels"] == labels:
        log.info("Going on from %s", path)
        start = Detector(path)
    seed = read_notes(path)["rounds"] if start else 0  # So that each round has new mixtures.
    steps, windows = max(30, round(_STEPS * share)), max(12, round(_WINDOWS * share))
    spectrogram = start.spectrogram if start else SpectrogramNet(len(labels))
    fit_spectrogram_net(spectrogram, pools, channels, labels, steps=steps, seed=seed)
    # The pools now favour the sounds that raised its false alerts.
    listen = partial(embedded, encoder, pools, channels, windows, seed)
    examples = cached(runtime.settings, ("mixtures", windows, seed), files, listen)
    embedding = start.embedding if start else new_embedding_net(examples, len(labels))
    fit_embedding_net(embedding, examples, labels, epochs=_EPOCHS)

    held_out, count = Pools([s for s in sounds if s.is_held_out]), max(2, round(_STREAMS * share))
    streams = hear(encoder, compose(held_out, list(ALERTS), count, every_s=22, pause_s=2.5), count)
    logits = [stream_logits(spectrogram, embedding, stream, labels) for stream in streams]
    measured = thresholds(streams, logits, labels)
    notes = {
        "thresholds": {label: asdict(each) for label, each in measured.items()},
        "costs": costs(streams, logits, labels, measured),
    }
    log.info("On held-out streams: %s", notes["costs"])
    save_detector(path, spectrogram, embedding, labels, notes | {"rounds": seed + 1})


def harmless_sentences(settings: Settings, share: float) -> list[Clip]:
    """Calm English, much of it with "help" in a sentence, which no recorded set has."""
    written = written_sentences("train").query("kind == 'call_lookalike'")
    chosen = written.sample(frac=share, random_state=0)
    return spoken_clips(chosen, VOICES["train"], settings.home / "cache" / "speech")


def whisper_shares(labels: Sequence[str]) -> np.ndarray:
    """Whisper knows voices, and the spectrogram keeps an attack."""
    shares = {label: each["whisper"] for label, each in LABELS["budgets"].items()}
    return np.array([shares.get(label, 0.5) for label in labels], np.float32)


@torch.no_grad()
def stream_logits(
    spectrogram: SpectrogramNet, embedding: EmbeddingNet, stream: HeardStream, labels: Sequence[str]
) -> np.ndarray:
    """(windows, blocks, labels), as the detector gives them."""
    first, second = (
        network(torch.tensor(inputs, device=DEVICE).float())
        for network, inputs in ((spectrogram, stream.spectrograms), (embedding, stream.embeddings))
    )
    return first.cpu().numpy() + (second - first).cpu().numpy() * whisper_shares(labels)


def save_detector(
    path: Path,
    spectrogram: SpectrogramNet,
    embedding: EmbeddingNet,
    labels: Sequence[str],
    notes: dict[str, Any],
) -> None:
    arrays = {"shares": whisper_shares(labels)}
    for prefix, network in (("spectrogram", spectrogram), ("embedding", embedding)):
        for name, tensor in network.state_dict().items():
            arrays[f"{prefix}.{name}"] = (
                (tensor.half() if tensor.ndim > 1 else tensor).cpu().numpy()
            )
    write_checkpoint(path, arrays, labels=labels, **notes)
