"""Fitting the sound tagger, and the audio ensemble's projection."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from core.engine import Engine
from core.models.checkpoints import Head
from core.models.members import embedder, load_member
from core.models.runtime import Runtime
from core.models.sound_encoder import around
from core.perception.presets import ENSEMBLE
from core.perception.sound.tags import (
    LONG_BLOCKS,
    SHORT_BLOCKS,
    TAGGER,
    ensemble_checkpoint,
)
from core.training.clips import Clip, listed_clips
from core.training.fitting import fit_head
from core.training.labels import OVERLAPPING_TAGS, QUIET_SOUNDS, SAME_TAG, UNSPECIFIC_SOUNDS
from core.training.observing import Observation, observe
from core.training.violence.corpus import everyday_clips, sound_class
from core.training.violence.windows import backgrounds_of, recorded_windows

PASSES = 2
PROJECTION = 256
_UNKNOWN = -1
_FAINT = 0.002  # Of a part's energy in its best span.


def tag_of(clip: Clip) -> str:
    return SAME_TAG.get(sound_class(clip), sound_class(clip))


def tagged_clips(data: Path, split: str) -> list[Clip]:
    clips = listed_clips(data, "sounds", split) + listed_clips(data, "effects", split)
    return [clip for clip in clips if clip.label not in UNSPECIFIC_SOUNDS]


def tagger_windows(runtime: Runtime, data: Path) -> list[Observation]:
    """The violence check's windows, and more medleys of sounds, with the scarce ones repeated."""
    clips = tagged_clips(data, "train")
    counts = Counter(map(tag_of, clips))
    clips += [clip for clip in clips if counts[tag_of(clip)] < 12] * 3
    windows = [
        window
        for window in recorded_windows(runtime, data)
        if {part.collection for part in window.parts} != {"voices"} or window.parts[0].fold == 0
    ]
    for seed in range(PASSES):
        windows += observe(
            runtime, clips, seed=seed, backgrounds=backgrounds_of(everyday_clips(data))
        )
    return windows


def train_tags(engine: Engine, data: Path, out: Path) -> None:
    runtime = engine.runtime
    windows = tagger_windows(runtime, data)
    labels = labels_of(windows)
    fit_tagger(windows, labels, hidden=512, epochs=12).save(out / TAGGER)

    present = {
        name: embedder(name, net) for name in ENSEMBLE if (net := runtime.shared(load_member, name))
    }
    if present:
        clips = tagged_clips(data, "train") + everyday_clips(data)[::3]
        windows = observe(runtime, clips, members=list(present.values()))
        head = fit_tagger(windows, labels, hidden=PROJECTION, epochs=20)
        head.save(out / ensemble_checkpoint(list(present)))


def labels_of(windows: Sequence[Observation]) -> list[str]:
    tags = {tag_of(part) for window in windows for part in window.parts}
    return sorted(tags - QUIET_SOUNDS - UNSPECIFIC_SOUNDS)


def fit_tagger(
    windows: Sequence[Observation], labels: Sequence[str], *, hidden: int, epochs: int
) -> Head:
    features, targets = tag_table(windows, labels)
    rarity = (targets == 1).sum(axis=0).clip(1) ** -0.7
    weights = np.maximum(((targets == 1) * rarity).max(axis=1), np.median(rarity) / 3)
    return fit_head(
        features,
        targets,
        labels,
        weights=weights,
        hidden=[hidden],
        epochs=epochs,
        noise=0.5,
        decay=0.5,
        loss=_loss,
    )


def tag_table(
    windows: Sequence[Observation], labels: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Short and long spans of each window, and for each label 1, 0 or unknown."""
    rng = np.random.default_rng(0)
    features, targets = [], []
    for window in windows:
        tags = [tag_of(part) for part in window.parts]
        blocks = len(window.embedding.means)
        spans = [
            around(block, length, blocks)
            for length in (SHORT_BLOCKS, LONG_BLOCKS)
            for block in range(rng.integers(min(blocks, 4)), blocks, 4)
        ]
        spans += [around(energy.argmax(), SHORT_BLOCKS, blocks) for energy in window.energy]
        spans = list({span.start * 100 + span.stop: span for span in spans}.values())
        presence, share = window.presence(spans)
        vague = presence[:, [tag in UNSPECIFIC_SOUNDS for tag in tags]].sum(axis=1) > _FAINT
        if not vague.all():
            spans = list(compress(spans, ~vague))
            embeddings = window.embedding, *window.others
            features.append(np.hstack([each.pooled(spans) for each in embeddings]).astype("f2"))
            for heard in zip(presence[~vague], share[~vague], strict=True):
                targets.append(_targets(tags, *heard, labels))
    return np.concatenate(features), np.array(targets)


def _targets(
    tags: list[str], presence: np.ndarray, share: np.ndarray, labels: Sequence[str]
) -> np.ndarray:
    faint = {tag for tag, own in zip(tags, presence, strict=True) if own > _FAINT}
    plain = {
        t
        for t, own, against in zip(tags, presence, share, strict=True)
        if own > 0.08 and against > 0.05
    }
    unknown = faint.union(*(row for row in OVERLAPPING_TAGS if faint & set(row)))
    return np.array(
        [1 if x in plain else _UNKNOWN if x in unknown else 0 for x in labels], np.float32
    )


def _loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Each tag is its own yes or no. The second term also ranks the right ones above the rest."""
    present, known = (targets == 1).float(), targets != _UNKNOWN
    each = functional.binary_cross_entropy_with_logits(
        logits, present, known.float(), reduction="sum"
    )
    ranks = logits.log_softmax(dim=1) * present / present.sum(dim=1, keepdim=True).clamp(min=1)
    return (each - ranks.sum()) / len(logits)
