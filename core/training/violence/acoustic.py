"""Fitting the paper's forest, and a head on a user's own recordings."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, PredefinedSplit

from core.models.checkpoints import Forest, Head
from core.perception.sound.own_head import VIOLENT_CLASSES, spans_of
from core.training.fitting import as_arrays, fit_head
from core.training.observing import Observation
from core.training.violence.corpus import sound_class, sounds_violent

log = logging.getLogger(__name__)
PAPER_GRID = {
    "n_estimators": [100, 200, 300],
    "max_depth": [10, 15, 20],
    "min_samples_split": [2, 5, 10],
}
BETWEEN = "ambience"  # The class of the room between the parts.
_SEARCH_ROWS = 1200
_ROWS_PER_TREE = 2500  # Keeps the largest forest of the grid well under 10 MB.


def fit_forest(windows: Sequence[Observation], options: dict[str, Any]) -> Forest:
    rows = min(len(windows), _ROWS_PER_TREE)
    return as_arrays(_forest(max_samples=rows, **options).fit(*_forest_table(windows)))


def fit_own_head(windows: Sequence[Observation]) -> Head:
    features, names = span_table(windows)
    counts = Counter(names)
    labels = sorted(counts)
    weights = np.array([counts[name] ** -0.5 * (1 + (name in VIOLENT_CLASSES)) for name in names])
    targets = np.searchsorted(labels, names)
    return fit_head(features, targets, labels, weights=weights, noise=0.3, epochs=7, rate=7e-4)


def search_forest(windows: Sequence[Observation]) -> dict[str, Any]:
    """The paper's grid, scored by F1 on one fold of speakers and recordings."""
    sample = windows[:: 1 + len(windows) // _SEARCH_ROWS]
    split = PredefinedSplit([0 if window.fold == sample[0].fold else -1 for window in sample])
    search = GridSearchCV(_forest(), PAPER_GRID, scoring="f1", cv=split, refit=False)
    search.fit(*_forest_table(sample))
    log.info("Forest: %s, F1 %.3f", search.best_params_, search.best_score_)
    return search.best_params_


def _forest(**options: Any) -> RandomForestClassifier:
    return RandomForestClassifier(
        min_samples_leaf=2, class_weight="balanced", n_jobs=-1, random_state=0, **options
    )


def _forest_table(windows: Sequence[Observation]) -> tuple[np.ndarray, list[bool]]:
    violent = [any(map(sounds_violent, window.parts)) for window in windows]
    return np.stack([window.timbre for window in windows]), violent


def span_table(windows: Sequence[Observation]) -> tuple[np.ndarray, list[str]]:
    """The embedding and the class of every span that has a clear one."""
    features, names = [], []
    for window in windows:
        classes = [sound_class(part) for part in window.parts]
        spans = spans_of(window.embedding)
        labelled = [
            (span, label)
            for span, presence, share in zip(spans, *window.presence(spans), strict=True)
            if (label := span_class(classes, presence, share))
        ]
        if labelled:
            features.append(window.embedding.pooled([span for span, _ in labelled]).astype("f2"))
            names += [label for _, label in labelled]
    return np.concatenate(features), names


def span_class(
    classes: Sequence[str | None], presence: np.ndarray, share: np.ndarray
) -> str | None:
    """A violent part that is plainly heard comes first, then speech, then the loudest part."""
    heard = [(classes[i], presence[i], share[i]) for i in np.argsort(-share) if classes[i]]
    plain = [name for name, own, against in heard if own >= 0.4 and against >= 0.1]
    if violent := [name for name in plain if name in VIOLENT_CLASSES]:
        return violent[0]
    if any(name in VIOLENT_CLASSES and own > 0.02 for name, own, _ in heard):
        return None  # The edge of something violent is neither.
    if "speech" in plain:
        return "speech"
    if presence.max() < 0.01:
        return BETWEEN
    return next((name for name, own, against in heard if own >= 0.05 and against >= 0.3), None)
