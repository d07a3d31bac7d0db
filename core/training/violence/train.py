"""`hearsight train violence`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from core.models.runtime import Runtime
from core.models.threat_classifier import LANGUAGE
from core.perception.sound.events import AcousticScores
from core.perception.sound.words import LanguageBranch
from core.settings import Settings
from core.training.observing import Observation
from core.training.texts import public_texts, written_sentences
from core.training.violence.acoustic import fit_acoustic, search_forest
from core.training.violence.corpus import recorded_clips
from core.training.violence.fusion import fit_fusion, fusion_table
from core.training.violence.language import train_language
from core.training.violence.windows import recorded_windows, spoken_windows, vocal_windows
from core.violence.fusion import FUSION, fusion_inputs

log = logging.getLogger(__name__)
# The paper fuses only its forest and its language model. Kept so that evaluation can compare.
PAPER_FUSION = "violence/paper_fusion.json"


def train(
    settings: Settings, data: Path, out: Path, *, sentences: int = 1000, language: bool = True
) -> None:
    """Write the checkpoints to `out/violence`.

    Without `data/text`, or without `language`, the language classifier is left as it is.
    """
    recorded_clips(data, "train")  # Refuse a wrong folder before the long work.
    out.mkdir(parents=True, exist_ok=True)
    runtime = Runtime(settings.model_copy(update={"checkpoints": out}))
    if language and (public := public_texts(data, "train")) is not None:
        texts = pd.concat([public, written_sentences("train")], ignore_index=True)
        train_language(texts, out / LANGUAGE)

    windows = recorded_windows(runtime, data)
    forest_options = search_forest(windows)
    windows += vocal_windows(runtime, data) + spoken_windows(runtime, data, sentences)
    words = LanguageBranch(runtime).score([window.text or "" for window in windows])
    table = fusion_table(windows, fusion_inputs(out_of_fold(windows, forest_options), words))
    acoustic = fit_acoustic(windows, forest_options)
    fusion, _ = fit_fusion(table)
    paper_fusion, _ = fit_fusion(table, uses=("forest", "language"), trials=8)
    acoustic.save(out)
    fusion.booster.save_model(out / FUSION)
    paper_fusion.booster.save_model(out / PAPER_FUSION)


def out_of_fold(
    windows: Sequence[Observation], forest_options: dict[str, Any]
) -> list[AcousticScores]:
    scores = {}
    for fold in sorted({window.fold for window in windows}):
        log.info("Fitting the acoustic branch without fold %d", fold)
        branch = fit_acoustic([window for window in windows if window.fold != fold], forest_options)
        for row, window in enumerate(windows):
            if window.fold == fold:
                scores[row] = branch.score(window.embedding, window.timbre)
    return [scores[row] for row in range(len(windows))]
