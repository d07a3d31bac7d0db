"""One probability from the branches: monotone XGBoost, then a calibration line."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import expit

from core.errors import ModelError
from core.violence.acoustic import AcousticScores

if TYPE_CHECKING:
    import xgboost

FUSION = "violence/fusion.json"
INPUTS = ("voice", "sound", "forest", "language")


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
        import xgboost  # It brings scikit-learn along, which takes over a second.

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
