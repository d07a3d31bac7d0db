"""The sound-event detector, behind every emergency that the violence check and the monitor hear."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from core.features.spectra import event_spectrogram
from core.models.checkpoints import read_notes
from core.models.runtime import NetworkSpec, Runtime
from core.models.sound_encoder import Embedding, around

DETECTOR = "monitor/sound-events.safetensors"
SOUND_EVENTS = NetworkSpec("Sound-event detector", "sound_events.Detector", checkpoint=DETECTOR)
_BLOCK_FRAMES = 50


@dataclass(frozen=True)
class Threshold:
    """Where one kind of sound begins to alert, as measured on long, harmless recordings."""

    blocks: int  # Its logit is averaged over this many: a cry lasts, and a shot does not.
    logit: float
    scale: float  # A logit that is higher by this much is reached e times less often.

    def scores(self, logits: np.ndarray) -> np.ndarray:
        """0.5 is the threshold, and twice the odds mean about half the false alerts."""
        return expit((averaged(logits, self.blocks) - self.logit) / self.scale)


def averaged(logits: np.ndarray, length: int) -> np.ndarray:
    """Each block's mean with those around it."""
    count = len(logits)
    return np.array([logits[around(block, length, count)].mean() for block in range(count)], float)


def detector_inputs(samples: np.ndarray, embedding: Embedding) -> tuple[np.ndarray, np.ndarray]:
    rows = embedding.rows.astype(np.float32)
    return event_spectrogram(samples, frames=len(rows) * _BLOCK_FRAMES)[None], rows[None]


class SoundDetector:
    """Keeps nothing between windows, so streams share one."""

    def __init__(self, runtime: Runtime) -> None:
        self._network = runtime.network(SOUND_EVENTS)
        notes = read_notes(runtime.checkpoint(DETECTOR))
        self.thresholds = {name: Threshold(**each) for name, each in notes["thresholds"].items()}
        self._columns = [notes["labels"].index(name) for name in self.thresholds]
        # For each sensitivity, the `recall` and the `false_alerts` an hour on held-out streams.
        self.costs: Mapping[str, Mapping[str, float]] = notes["costs"]

    def scores(self, samples: np.ndarray, embedding: Embedding) -> dict[str, np.ndarray]:
        """Each kind's score in each block of a levelled window."""
        (logits,) = self._network(*detector_inputs(samples, embedding))
        pairs = zip(self.thresholds.items(), logits.T[self._columns], strict=True)
        return {label: threshold.scores(own) for (label, threshold), own in pairs}
