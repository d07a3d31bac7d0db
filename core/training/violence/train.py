"""`hearsight train violence`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from core.models.runtime import Runtime
from core.models.threat_classifier import LANGUAGE
from core.perception.sound.own_head import OWN_HEAD
from core.perception.sound.words import LanguageBranch
from core.settings import Settings
from core.training.observing import Observation
from core.training.texts import public_texts, written_sentences
from core.training.violence.acoustic import fit_forest, fit_own_head, search_forest
from core.training.violence.corpus import recorded_clips
from core.training.violence.fusion import fit_fusion, fusion_table
from core.training.violence.language import train_language
from core.training.violence.windows import recorded_windows, spoken_windows, vocal_windows
from core.violence.fusion import FOREST, FUSION, fusion_inputs

log = logging.getLogger(__name__)


def train(
    settings: Settings, data: Path, out: Path, *, sentences: int = 1000, language: bool = True
) -> None:
    """Write the checkpoints to `out/violence`.

    Without `data/text`, or without `language`, the language classifier is left as it is.
    """
    clips = recorded_clips(data, "train")  # Refuse a wrong folder before the long work.
    out.mkdir(parents=True, exist_ok=True)
    runtime = Runtime(settings.model_copy(update={"checkpoints": out}))
    if language and (public := public_texts(data, "train")) is not None:
        texts = pd.concat([public, written_sentences("train")], ignore_index=True)
        if (path := out / LANGUAGE).exists():  # Going on from there takes minutes, not hours.
            train_language(texts, path, start=path, epochs=2, epoch_size=8000, max_words=22)
        else:
            train_language(texts, path)

    windows = recorded_windows(runtime, data)
    forest_options = search_forest(windows)
    windows += vocal_windows(runtime, data) + spoken_windows(runtime, data, sentences)
    words = LanguageBranch(runtime).score([window.text or "" for window in windows])
    inputs = np.array(list(map(fusion_inputs, out_of_fold(windows, forest_options), words)))
    fusion = fit_fusion(fusion_table(windows, inputs))
    fit_forest(windows, forest_options).save(out / FOREST)
    fusion.booster.save_model(out / FUSION)
    if any(clip.collection == "own" for clip in clips):
        fit_own_head(windows).save(out / OWN_HEAD)


def out_of_fold(windows: Sequence[Observation], forest_options: dict[str, Any]) -> list[float]:
    scores = {}
    for fold in sorted({window.fold for window in windows}):
        log.info("Fitting the forest without fold %d", fold)
        forest = fit_forest([window for window in windows if window.fold != fold], forest_options)
        for row, window in enumerate(windows):
            if window.fold == fold:
                scores[row] = forest.probability(window.timbre)
    return [scores[row] for row in range(len(windows))]
