"""One probability for a window from its branches: monotone XGBoost, then a calibration line."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import expit

from core.errors import ModelError
from core.features.spectra import loud_span_s, timbre
from core.media.stream import Excerpt
from core.models.runtime import Runtime
from core.models.speech import Speech
from core.perception.sound.events import AcousticBranch, AcousticScores
from core.perception.sound.words import Encoding, LanguageBranch
from core.perception.ticks import Window

if TYPE_CHECKING:
    import xgboost

FUSION = "violence/fusion.json"
INPUTS = ("voice", "sound", "forest", "language")
_SILENCE = {"acoustic": 0.0, "language": None, "voice": 0.0, "sound": 0.0, "forest": 0.0}


def fusion_inputs(
    acoustic: Sequence[AcousticScores], language: Sequence[float | None]
) -> np.ndarray:
    """(windows, INPUTS), with NaN where no words were scored."""
    pairs = zip(acoustic, language, strict=True)
    rows = [(heard.voice, heard.sound, heard.forest, words) for heard, words in pairs]
    return np.array(rows, np.float32).reshape(-1, len(INPUTS))


def without_words(inputs: np.ndarray) -> np.ndarray:
    return np.where(np.array(INPUTS) == "language", np.nan, inputs)


class Fusion:
    def __init__(self, booster: "xgboost.Booster") -> None:
        booster.set_param({"nthread": 1})  # More threads would spin beside the networks'.
        self.booster = booster

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            import xgboost  # It brings scikit-learn along, which takes over a second.
        except ValueError as error:  # Its own error derives from this one.
            raise ModelError(
                "XGBoost cannot load OpenMP. On macOS, run `brew install libomp`."
            ) from error
        try:
            return cls(xgboost.Booster(model_file=bytearray(path.read_bytes())))
        except (OSError, ValueError) as error:
            raise ModelError(
                f"{path} is missing or damaged. Restore it, or train again."
            ) from error

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        slope, intercept = (float(str(self.booster.attr(name))) for name in ("slope", "intercept"))
        margins = self.booster.inplace_predict(inputs, predict_type="margin").astype(float)
        return expit(slope * margins + intercept)


class ViolenceScorer:
    """The branches and their fusion. It keeps nothing between calls, so streams share one."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.language = LanguageBranch(runtime)

    @cached_property
    def acoustic(self) -> AcousticBranch:
        return AcousticBranch.load(self.runtime)

    @cached_property
    def fusion(self) -> Fusion:
        return Fusion.load(self.runtime.checkpoint(FUSION))

    def score(self, excerpt: Excerpt, encoding: Encoding | None) -> Window:
        origin: dict[str, Any] = {"track": excerpt.track, "provisional": excerpt.provisional}
        if encoding is None:
            whole_s = excerpt.start_s, excerpt.end_s
            return Window(*whole_s, 0.0, dict(_SILENCE), evidence_s=whole_s, **origin)
        text = encoding.speech.text if encoding.speech else ""
        (language,) = self.language.score([text])
        heard = self.acoustic.score(encoding.embedding, timbre(encoding.samples))
        inputs = fusion_inputs([heard], [language])
        fused, acoustic = self.fusion.probabilities(np.vstack([inputs, without_words(inputs)]))
        threats = self.language.threatening_parts(text) if (language or 0) >= 0.5 else ()
        span_s = loud_span_s(encoding.samples, heard.span_s)
        if encoding.speech and threats and (language or 0) > acoustic:
            span_s = _when_said(threats, encoding.speech)
        first_s, last_s = (min(excerpt.start_s + time_s, excerpt.end_s) for time_s in span_s)
        return Window(
            excerpt.start_s,
            excerpt.end_s,
            float(fused),
            {
                "acoustic": float(acoustic),
                "language": language,
                "voice": heard.voice,
                "sound": heard.sound,
                "forest": heard.forest,
            },
            transcript=text,
            language=encoding.speech.language if encoding.speech else None,
            threats=threats,
            sound=heard.heard,
            evidence_s=(round(first_s, 2), round(last_s, 2)),
            **origin,
        )


def _when_said(parts: tuple[str, ...], speech: Speech) -> tuple[float, float]:
    """From their place in the transcript, as if the pace were even."""
    letters = speech.text.find(parts[0]), speech.text.rfind(parts[-1]) + len(parts[-1])
    first_s, last_s = np.interp(letters, (0, len(speech.text)), speech.span_s)
    return float(first_s), float(last_s)
