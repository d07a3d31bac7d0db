"""Pairs of a picture and a sound. The data has no real ones, so they are composed by label."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.scene.model import RUINED, SENSES, Branch
from core.training.clips import FOLDS, fold_of
from core.training.scene.branches import fit_scene_head
from core.training.scene.samples import Sample

# (picture, sound): how often each case is trained. A `stray` sound comes from anywhere.
_CASES = {
    ("good", "good"): 0.44,
    ("good", "stray"): 0.08,
    ("good", "ruined"): 0.1,
    ("good", "missing"): 0.08,
    ("ruined", "good"): 0.2,
    ("missing", "good"): 0.1,
}
Judged = list[tuple[Sample, np.ndarray]]  # Samples, each with its branch's opinion.


def opinion(branch: Branch, sample: Sample) -> np.ndarray:
    if not sample.rows:
        return np.zeros(len(branch.head.labels))
    return branch.opinions(np.array(sample.rows)).mean(axis=0)


def out_of_fold(branch: Branch, samples: Sequence[Sample]) -> Judged:
    """Opinions from heads that have not seen the sample's group, as a new recording would get."""
    hidden = [len(bias) for _, bias in branch.head.layers[:-1]]
    judged = []
    for fold in range(FOLDS):
        rest = [sample for sample in samples if fold_of(sample.group) != fold]
        blind = replace(branch, head=fit_scene_head(rest, branch.head.labels, hidden))
        judged += [(s, opinion(blind, s)) for s in samples if fold_of(s.group) == fold]
    return judged


def training_pairs(
    judged: Judged, labels: Sequence[str], count: int = 20_000
) -> tuple[np.ndarray, np.ndarray]:
    """Opinions (pairs, senses, head labels), and the index of each pair's label."""
    rng = np.random.default_rng(0)
    pools: dict[tuple[str, ...], list[np.ndarray]] = defaultdict(list)
    for sample, view in judged:
        if sample.ruined or sample.label == RUINED:
            pools[sample.sense, "ruined"].append(view)
        else:
            pools[sample.sense, "good", sample.label].append(view)
            pools[sample.sense, "stray"].append(view)
    for sense in SENSES:
        pools[sense, "missing"].append(np.zeros(len(labels) + 1))
    pairs, targets = [], []
    cases = list(_CASES)
    for case, target in zip(
        rng.choice(len(cases), count, p=list(_CASES.values())),
        rng.integers(len(labels), size=count),
        strict=True,
    ):
        keys = [
            (sense, state, labels[target]) if state == "good" else (sense, state)
            for sense, state in zip(SENSES, cases[case], strict=True)
        ]
        if all(pools[key] for key in keys):
            pairs.append([pools[key][rng.integers(len(pools[key]))] for key in keys])
            targets.append(target)
    return np.array(pairs, np.float32), np.array(targets)
