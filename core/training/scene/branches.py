"""Fitting one sense's head, and its memory of the known places."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from core.models.checkpoints import Head
from core.scene.model import OTHER, RUINED, Prototypes, unit
from core.training.clips import FOLDS, fold_of
from core.training.fitting import fit_head
from core.training.scene.samples import CLEAN, Sample

SHOTS = 5
_PROTOTYPES = 12  # Per place.
_WIDE = 500  # Embeddings repeat themselves, and can spare half of their values; MFCCs cannot.
_DIRECTIONS = 128
_UNFAMILIAR = 0.005  # The share of known places' own examples that may seem unknown.
_CAPTURED = 0.007  # The share of them that a taught place may take.


def table(samples: Sequence[Sample]) -> tuple[np.ndarray, np.ndarray]:
    """Every row of features, and its class."""
    names = [RUINED if s.ruined else s.label for s in samples for _ in s.rows]
    return np.array([row for sample in samples for row in sample.rows]), np.array(names)


def fit_scene_head(samples: Sequence[Sample], labels: Sequence[str], hidden: Sequence[int]) -> Head:
    features, names = table(samples)
    counts = Counter(names)
    weights = np.array([counts[name] ** -0.5 for name in names])
    targets = np.array([labels.index(name) for name in names])
    return fit_head(
        features,
        targets,
        labels,
        weights=weights,
        hidden=hidden,
        epochs=8 if hidden else 20,
        rate=5e-4 if hidden and features.shape[1] > _WIDE else 1e-3,
        noise=0.5 if features.shape[1] > _WIDE else 0.05,
    )


def fit_memory(samples: Sequence[Sample], labels: Sequence[str]) -> Prototypes:
    """Both calibrations come from groups that the prototypes have not seen."""
    samples = [s for s in samples if not s.ruined and s.label != RUINED and s.rows]
    features, names = table(samples)
    folds = np.array([fold_of(sample.group) for sample in samples for _ in sample.rows])
    clean = np.array([sample.condition == CLEAN for sample in samples for _ in sample.rows])
    scale = features.std(axis=0) + 1e-3
    sample = features[:: 1 + len(features) // 2000] / scale
    pca = PCA(min(_DIRECTIONS, *sample.shape), random_state=0).fit(sample)
    projection = pca.components_.T / scale[:, None] * (pca.explained_variance_ + 1e-6) ** -0.25
    learned = np.isin(labels[:-1], [*names, OTHER]).astype(np.float32)
    nothing = np.zeros(0, np.float32)
    memory = Prototypes(
        learned, features.mean(axis=0), projection / np.abs(projection).max(), *[nothing] * 3
    )
    directions = memory.directions(features)

    def prototypes(rows: np.ndarray) -> dict[str, np.ndarray]:
        places = sorted(set(names[rows]) - {OTHER})
        return {place: _typical(directions[rows & (names == place)]) for place in places}

    rng = np.random.default_rng(0)
    similarities, cues, truths = [], [], []
    for fold in range(FOLDS):
        typical = prototypes(folds != fold)
        held = clean & (folds == fold) & np.isin(names, list(typical))
        if len(typical) < 2 or not held.any():
            continue
        whole = replace(memory, prototypes=np.vstack(list(typical.values())))
        similarities += list(whole.similarity(features[held]))
        for place in list(typical) * 3:  # Rehearse teaching it, as though it were not known.
            without = replace(
                memory, prototypes=np.vstack([typical[p] for p in typical if p != place])
            )
            examples = rng.choice(features[clean & (folds != fold) & (names == place)], SHOTS)
            cues.append(without.taught_cues(features[held], examples))
            truths.append(names[held] == place)
    return replace(
        memory,
        prototypes=np.vstack(list(prototypes(folds >= 0).values())),
        familiar=np.quantile(similarities, [_UNFAMILIAR]) - 0.03,
        taught_weights=_taught_weights(np.vstack(cues), np.concatenate(truths)),
    )


def _typical(directions: np.ndarray) -> np.ndarray:
    count = min(_PROTOTYPES, -(-len(directions) // 4))
    return unit(KMeans(count, random_state=0).fit(directions).cluster_centers_)


def _taught_weights(cues: np.ndarray, truths: np.ndarray) -> np.ndarray:
    weights = LogisticRegression(C=100, max_iter=500).fit(cues[:, :-1], truths).coef_[0]
    return np.append(weights, -np.quantile(cues[~truths, :-1] @ weights, 1 - _CAPTURED))
