"""A window's branches: the detector and the words, which decide, and the paper's recipe."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import expit

from core.errors import ModelError
from core.features.spectra import timbre
from core.models.checkpoints import Forest
from core.models.runtime import Runtime
from core.perception.sound.windows import SoundWindow
from core.violence.result import BRANCHES, Window

if TYPE_CHECKING:
    import xgboost

FOREST = "violence/forest.safetensors"
FUSION = "violence/paper_fusion.json"
INPUTS = ("forest", "language")


def fusion_inputs(forest: float, language: float | None) -> np.ndarray:
    """NaN where no words were scored. The stored format has two unused columns in front."""
    return np.array([np.nan, np.nan, forest, language], np.float32)


class Fusion:
    """Monotone XGBoost, then a calibration line."""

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
    """It keeps nothing between calls, so streams share one."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @cached_property
    def forest(self) -> Forest:
        return Forest.load(self._runtime.checkpoint(FOREST))

    @cached_property
    def fusion(self) -> Fusion:
        return Fusion.load(self._runtime.checkpoint(FUSION))

    def score(self, heard: SoundWindow) -> Window:
        excerpt, speech = heard.excerpt, heard.encoding.speech if heard.encoding else None
        best = {
            branch: max((each.score for each in heard.findings if each.name in names), default=None)
            for branch, names in BRANCHES.items()
        }
        voice, sound, language = best["voice"] or 0.0, best["sound"] or 0.0, best["language"]
        forest = fusion = 0.0
        if heard.encoding:
            forest = self.forest.probability(timbre(heard.encoding.samples))
            fusion = float(self.fusion.probabilities(fusion_inputs(forest, language)[None])[0])
        acoustic = max(voice, sound)
        branches = {"acoustic": acoustic, "language": language, "voice": voice, "sound": sound}
        return Window.of(
            excerpt,
            heard.findings,
            branches | {"forest": forest, "fusion": fusion},
            speech.text if speech else "",
            speech.language if speech else None,
        )
