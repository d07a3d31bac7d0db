"""Is anybody speaking?"""

import numpy as np

from core.media.sound import RATE
from core.models.runtime import Blueprint, Runtime

VOICE_ACTIVITY = Blueprint("Voice activity", "silero.VoiceActivity")
_FRAME, _CONTEXT = 512, 64
FRAME_S = _FRAME / RATE


class VoiceActivity:
    def __init__(self, runtime: Runtime) -> None:
        self._network = runtime.network(VOICE_ACTIVITY)

    def voiced(self, samples: np.ndarray) -> np.ndarray:
        """For each frame of `FRAME_S`, whether it is speech."""
        padded = np.pad(samples, (_CONTEXT, -len(samples) % _FRAME))
        frames = np.lib.stride_tricks.sliding_window_view(padded, _CONTEXT + _FRAME)[::_FRAME]
        (probabilities,) = self._network(frames.copy())
        return probabilities > 0.5
