"""Fitting the fusion on probabilities that the branches gave to windows they had not seen."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import optuna
import xgboost
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from core.training.observing import Observation
from core.training.violence.corpus import is_violent, sounds_violent, voice_class
from core.training.violence.windows import LOOK_ALIKES
from core.violence.fusion import Fusion

log = logging.getLogger(__name__)
# The weight of each kind of window. Most of what people record is harmless talk and noise.
PRIOR = {
    ("voice", True): 1.75,
    ("sound", True): 1.9,
    ("spoken", True): 1.0,
    ("voice", False): 1.6,
    ("sound", False): 1.6,
    ("look-alike", False): 1.0,
    ("spoken", False): 1.4,
}
_IS_WORDS = [False, False, False, True]


@dataclass(frozen=True)
class Table:
    inputs: np.ndarray
    violent: np.ndarray
    weights: np.ndarray
    folds: np.ndarray


def fusion_table(windows: Sequence[Observation], inputs: np.ndarray) -> Table:
    """Each transcribed window, and each window again without its words, judged by its sound."""
    transcribed = [row for row, window in enumerate(windows) if window.text is not None]
    kinds = [_kind(windows[row], words=True) for row in transcribed]
    kinds += [_kind(window, words=False) for window in windows]
    counts = Counter(kinds)
    weights = np.array([PRIOR[kind] / counts[kind] for kind in kinds])
    folds = np.array([window.fold for window in windows])
    return Table(
        np.vstack([inputs[transcribed], np.where(_IS_WORDS, np.nan, inputs)]),
        np.array([violent for _, violent in kinds]),
        weights / weights.mean(),
        np.concatenate([folds[transcribed], folds]),
    )


def _kind(window: Observation, *, words: bool) -> tuple[str, bool]:
    # A threat that nobody could make out is no evidence about the sound.
    violent = list(filter(is_violent if words and window.text else sounds_violent, window.parts))
    if not violent and any(part.label in LOOK_ALIKES for part in window.parts):
        return "look-alike", False
    lead = (violent or window.parts)[0]
    if lead.collection == "spoken":
        return "spoken" if words else "voice", bool(violent)
    return "voice" if voice_class(lead) else "sound", bool(violent)


def fit_fusion(table: Table, *, trials: int = 8) -> Fusion:
    inputs = table.inputs
    matrix = xgboost.DMatrix(inputs, table.violent, weight=table.weights)

    def fit(options: dict[str, Any], rows: np.ndarray) -> xgboost.Booster:
        fixed = {"objective": "binary:logistic", "monotone_constraints": (1,) * inputs.shape[1]}
        return xgboost.train(fixed | options, matrix.slice(np.flatnonzero(rows)), 200)

    def out_of_fold(options: dict[str, Any]) -> np.ndarray:
        margins = np.zeros(len(inputs))
        for fold in set(table.folds):
            booster, held = fit(options, table.folds != fold), table.folds == fold
            margins[held] = booster.inplace_predict(inputs[held], predict_type="margin")
        return margins

    def loss(trial: optuna.Trial) -> float:
        trial.suggest_int("max_depth", 2, 6)
        trial.suggest_float("learning_rate", 0.03, 0.2, log=True)
        trial.suggest_float("min_child_weight", 0.3, 20, log=True)
        trial.suggest_float("subsample", 0.5, 1)
        return log_loss(
            table.violent, expit(out_of_fold(trial.params)), sample_weight=table.weights
        )

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=6))
    study.optimize(loss, n_trials=trials)
    log.info("Fusion: loss %.4f with %s", study.best_value, study.best_params)
    margins = out_of_fold(study.best_params)[:, None]
    line = LogisticRegression().fit(margins, table.violent, table.weights)
    booster = fit(study.best_params, np.ones(len(inputs), bool))
    booster.set_attr(
        format="1", slope=str(line.coef_.item()), intercept=str(line.intercept_.item())
    )
    return Fusion(booster)
