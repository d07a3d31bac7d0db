"""`hearsight evaluate scene`: the test split, through the code that decides for users."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from core.engine import Engine
from core.scene.classifier import Examples, opinion_of
from core.scene.features import recipe_named
from core.scene.model import OTHER, Branch, SceneModel
from core.scene.result import answer, conclude
from core.training.report import Report, table
from core.training.scene.branches import SHOTS, fit_memory, fit_scene_head
from core.training.scene.pairs import opinion, out_of_fold, training_pairs
from core.training.scene.samples import CLEAN, Sample, samples_of

_SOUNDS_PER_PHOTO = 4
_LESSONS = 5


def evaluate(engine: Engine, data: Path, recipes: Sequence[str]) -> Report:
    report: Report = {}
    accuracy, rivals = {}, {}
    for name in recipes:
        recipe = recipe_named(name, engine.runtime)
        model = SceneModel.load(engine.runtime.checkpoint(f"scene/{name}"))
        train, test = (
            samples_of(engine.settings, recipe, data, split) for split in ("train", "test")
        )
        accuracy[name] = _accuracies(model, test)
        pairs = _pairs(test, False, False)
        rivals[name] = _rival_fusions(model, train, pairs)
        rivals[name]["fusion network"] = accuracy[name]["pairs: fused"]
        truth, answers = zip(*((pair[0].label, _best(model, *pair)) for pair in pairs), strict=True)
        confusion = pd.crosstab(
            np.array(truth), np.array(answers), rownames=["true"], colnames=["fused"]
        )
        report[f"Confusion on composed pairs, {name} recipe"] = confusion
        if name == "default":
            report["A place left out, then taught from five photos"] = _teaching(model, train, test)
    return {
        "Accuracy (pairs are composed by label, not recorded together)": pd.DataFrame(accuracy),
        "Ways to fuse, on composed pairs": pd.DataFrame(rivals),
        **report,
    }


def _judge(
    model: SceneModel, samples: Sequence[Sample], taught: Sequence[Examples] = ()
) -> dict[str, float]:
    opinions = [opinion_of(model, moment, taught) for s in samples for moment in s.moments]
    duration_s = max(sample.duration_s for sample in samples)
    return conclude(
        model, opinions, duration_s=duration_s, taught=["taught"] * len(taught)
    ).probabilities


def _best(model: SceneModel, *samples: Sample) -> str:
    """The likeliest known place. How often the answer is withheld is measured apart."""
    return next(label for label in _judge(model, samples) if label != OTHER)


def _select(samples: Sequence[Sample], sense: str, ruined: bool = False) -> list[Sample]:
    wanted = [s for s in samples if (s.ruined if ruined else s.condition == CLEAN)]
    return [sample for sample in wanted if sample.sense == sense and sample.label != OTHER]


def _pairs(test: Sequence[Sample], blind: bool, deaf: bool) -> list[tuple[Sample, Sample]]:
    rng = np.random.default_rng(0)
    sounds = _select(test, "audio", deaf)
    pairs = []
    for photo in _select(test, "image", blind):
        if alike := [sound for sound in sounds if sound.label == photo.label]:
            pairs += [(photo, alike[i]) for i in rng.integers(len(alike), size=_SOUNDS_PER_PHOTO)]
    return pairs


def _accuracies(model: SceneModel, test: Sequence[Sample]) -> dict[str, float]:
    def share(inputs: Sequence[Sequence[Sample]]) -> float:
        return float(np.mean([_best(model, *samples) == samples[0].label for samples in inputs]))

    photos = _select(test, "image")
    strange = [s for s in test if (s.sense, s.label, s.condition) == ("image", OTHER, CLEAN)]
    both, blind, deaf = (
        _pairs(test, False, False),
        _pairs(test, True, False),
        _pairs(test, False, True),
    )

    def unsure(samples: Sequence[Sample]) -> float:
        return pd.Series([answer(_judge(model, [sample])) is None for sample in samples]).mean()

    return {
        "photo": share([[photo] for photo in photos]),
        "sound": share([[sound] for sound in _select(test, "audio")]),
        "pairs: fused": share(both),
        "pairs: photo alone": share([pair[:1] for pair in both]),
        "pairs: sound alone": share([pair[1:] for pair in both]),
        "picture ruined: fused": share(blind),
        "picture ruined: sound alone": share([pair[1:] for pair in blind]),
        "sound ruined: fused": share(deaf),
        "sound ruined: photo alone": share([pair[:1] for pair in deaf]),
        "not sure: other photos": unsure(strange),
        "not sure: known photos": unsure(photos),
    }


def _rival_fusions(
    model: SceneModel, train: Sequence[Sample], pairs: Sequence[tuple[Sample, Sample]]
) -> dict[str, float]:
    """The paper's comparison: other classifiers on the same frozen branches and training pairs."""
    judged = []
    for sense, branch in model.branches.items():
        own = [sample for sample in train if sample.sense == sense]
        judged += out_of_fold(branch, own)
    opinions, targets = training_pairs(judged, model.labels)
    known = targets != model.labels.index(OTHER)
    tested = np.array([[opinion(model.branches[s.sense], s) for s in pair] for pair in pairs])
    truth = [model.labels.index(photo.label) for photo, _ in pairs]
    rivals = {
        "naive Bayes": GaussianNB(),
        "random forest": RandomForestClassifier(random_state=0, n_jobs=-1),
        "SVM": SVC(),
    }
    return {
        name: rival.fit(opinions[known].reshape(known.sum(), -1), targets[known]).score(
            tested.reshape(len(tested), -1), truth
        )
        for name, rival in rivals.items()
    }


def _teaching(model: SceneModel, train: Sequence[Sample], test: Sequence[Sample]) -> pd.DataFrame:
    """Refit the picture branch without each place, then teach that place from training photos."""
    rng = np.random.default_rng(0)
    photos = _select(test, "image")
    rows = {}
    for place in sorted({photo.label for photo in photos}):
        rest = [s for s in train if s.sense == "image" and s.label != place]
        labels = model.branches["image"].head.labels
        branch = Branch(fit_scene_head(rest, labels, []), fit_memory(rest, labels))
        reduced = replace(model, branches=model.branches | {"image": branch})
        own = np.array([photo.label == place for photo in photos])
        truth = np.where(own, "taught", [photo.label for photo in photos])
        lessons = [s.rows[0] for s in _select(train, "image") if s.label == place]

        def right(taught: list[Examples]) -> np.ndarray:
            return truth == [answer(_judge(reduced, [photo], taught)) for photo in photos]  # noqa: B023

        after = np.mean(
            [right([{"image": rng.permutation(lessons)[:SHOTS]}]) for _ in range(_LESSONS)], axis=0
        )
        rows[place] = {
            "recall": after[own].mean(),
            "cost to the others": (right([]) - after)[~own].mean(),
        }
    return table(rows | {"mean": table(rows).mean().to_dict()})
