"""The hidden layers of each head: fixed for the default recipe, searched for in the paper's."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import optuna

from core.training.clips import fold_of
from core.training.scene.branches import fit_scene_head, table
from core.training.scene.samples import CLEAN, Sample

log = logging.getLogger(__name__)
_INTERPRETATION_WIDTHS = [32, 64, 128, 256, 512]
_POPULATION, _GENERATIONS = 8, 4


def hidden_layers(recipe: str, samples: Sequence[Sample], labels: Sequence[str]) -> list[int]:
    pictures = samples[0].sense == "image"
    if recipe == "default":
        return [] if pictures else [256]
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    if pictures:
        grid = optuna.samplers.GridSampler({"width": _INTERPRETATION_WIDTHS}, seed=0)
        return _search(samples, labels, _interpretation_layer, grid, len(_INTERPRETATION_WIDTHS))
    evolution = optuna.samplers.NSGAIISampler(population_size=_POPULATION, seed=0)
    return _search(samples, labels, _topology, evolution, _POPULATION * _GENERATIONS)


def _interpretation_layer(trial: Any) -> list[int]:
    return [trial.suggest_categorical("width", _INTERPRETATION_WIDTHS)]


def _topology(trial: Any) -> list[int]:
    widths = [trial.suggest_int(f"width {layer}", 16, 512, log=True) for layer in range(4)]
    return widths[: trial.suggest_int("depth", 1, 4)]


def _search(
    samples: Sequence[Sample],
    labels: Sequence[str],
    shape: Callable[[Any], list[int]],
    sampler: optuna.samplers.BaseSampler,
    trials: int,
) -> list[int]:
    sense, fold = samples[0].sense, fold_of(samples[0].group)
    fitted = [sample for sample in samples if fold_of(sample.group) != fold]
    held = [s for s in samples if fold_of(s.group) == fold and s.condition == CLEAN]
    features, names = table(held)

    def accuracy(trial: optuna.Trial) -> float:
        head = fit_scene_head(fitted, labels, shape(trial))
        answers = [labels[index] for index in head.logits(features).argmax(axis=1)]
        return float((names == answers).mean())

    study = optuna.create_study(sampler=sampler, direction="maximize")
    study.optimize(accuracy, n_trials=trials)
    hidden = shape(study.best_trial)
    log.info("Paper recipe, %s: layers %s, held-out accuracy %.3f", sense, hidden, study.best_value)
    return hidden
