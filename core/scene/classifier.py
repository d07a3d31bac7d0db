"""Classifying recordings, and learning the user's own places."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from core.errors import InputError
from core.media.container import Progress
from core.models.runtime import Runtime
from core.records import in_words
from core.scene.fusion import SENSES, SceneModel
from core.scene.reading import Glimpse, Recording
from core.scene.recipes import Recipe, recipe_named
from core.scene.result import OTHER, Probabilities, SceneResult
from core.scene.taught import Examples, TaughtScene, TaughtScenes
from core.scene.timeline import Conclusion, Opinion, answer, conclude

_EXAMPLES_PER_FILE = 12


class SceneClassifier:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.model = cache(lambda recipe: SceneModel.load(runtime.checkpoint(f"scene/{recipe}")))

    def reader(self, recipe_name: str, places: TaughtScenes) -> "SceneReader":
        recipe = recipe_named(recipe_name, self._runtime)
        source = self._runtime.describe(f"scene/{recipe.name}")
        return SceneReader(recipe, self.model(recipe.name), places, source)

    def classify(
        self, paths: Sequence[Path], recipe_name: str, places: TaughtScenes, progress: Progress
    ) -> SceneResult:
        reader = self.reader(recipe_name, places)
        recording = Recording(paths, reader.recipe, progress)
        result = reader.result(list(map(reader.opinion, recording)), recording.duration_s)
        notices = (*recording.notices, *result.notices)
        return replace(result, notices=notices, frames=tuple(recording.frames))

    def teach(
        self, name: str, paths: Sequence[Path], places: TaughtScenes, progress: Progress
    ) -> TaughtScene:
        name = places.clean(name)
        if name.casefold().replace(" ", "_") in self.model("default").labels:
            raise InputError(
                f"\u201c{name}\u201d is built in. Use another name, such as \u201cmy {name}\u201d."
            )
        if not paths:
            raise InputError("Give a few photos or clips of the place; five is a good number.")
        recipe = recipe_named("default", self._runtime)
        rows: dict[str, list[np.ndarray]] = {}
        for path in paths:
            glimpses = list(Recording([path], recipe, progress))
            if all(glimpse.features is None for glimpse in glimpses):
                raise InputError(f"{path.name} is blank or silent. Leave it out, and teach again.")
            for sense in SENSES:
                own = [g.features for g in glimpses if g.sense == sense and g.features is not None]
                rows.setdefault(sense, []).extend(own[:: 1 + len(own) // _EXAMPLES_PER_FILE])
        examples = {sense: np.stack(found) for sense, found in rows.items() if found}
        return places.add(name, examples, models=recipe.models)


class SceneReader:
    """Glimpses to opinions, and opinions to a result, with the places that are taught by now."""

    def __init__(
        self, recipe: Recipe, model: SceneModel, places: TaughtScenes, source: str
    ) -> None:
        self.recipe = recipe
        self._model = model
        self._models = (*recipe.models, source)
        taught, self._notices = places.examples()
        self._taught = {name: rows for name, rows in taught.items() if name not in model.labels}
        if self._taught and recipe.name != "default":
            self._taught = {}
            self._notices = ["Taught places are recognised by the default recipe only."]

    def opinion(self, glimpse: Glimpse) -> Opinion:
        return opinion_of(self._model, glimpse, list(self._taught.values()))

    def result(self, opinions: Sequence[Opinion], duration_s: float) -> SceneResult:
        found = conclude(self._model, opinions, duration_s=duration_s, taught=list(self._taught))
        unused = [
            f"The {lack}, so it was not used."
            for sense, lack in zip(SENSES, ("picture is blank", "sound is silent"), strict=True)
            if found.branches[sense] is None and any(each.sense == sense for each in opinions)
        ]
        return SceneResult(
            label=answer(found.probabilities),
            probabilities=found.probabilities,
            branches=found.branches,
            timeline=found.timeline,
            reason=reason(found),
            disagreement=disagreement(found),
            notices=(*self._notices, *unused),
            models=self._models,
        )


def opinion_of(model: SceneModel, glimpse: Glimpse, taught: Sequence[Examples] = ()) -> Opinion:
    branch, sense = model.branches[glimpse.sense], glimpse.sense
    places, log_odds = np.zeros(len(branch.head.labels)), np.full(len(taught), np.nan)
    if glimpse.features is not None:
        row = glimpse.features[None]
        places = branch.opinions(row)[0]
        for index, examples in enumerate(taught):
            if sense in examples:
                log_odds[index] = branch.memory.taught_log_odds(row, examples[sense])[0]
    return Opinion(sense, glimpse.time_s, places, log_odds)


def reason(found: Conclusion) -> str:
    if not any(found.branches.values()):
        return "There is nothing to see or hear."
    if len(places := _places(found)) > 1:
        return f"The scene changes: {', then '.join(map(in_words, places))}."
    if (label := answer(found.probabilities)) is None:
        first, second, *_ = found.probabilities
        if OTHER in (first, second):
            return "This is not clearly any of the known places."
        return f"It could be {in_words(first)} or {in_words(second)}."
    senses = [
        word
        for word, branch in zip(("picture", "sound"), found.branches.values(), strict=True)
        if _likeliest(branch) == label
    ]
    return f"Recognised from the {' and the '.join(senses or ('picture', 'sound together'))}."


def disagreement(found: Conclusion) -> str | None:
    seen, heard = (answer(branch) if branch else None for branch in found.branches.values())
    # Where the scene changes, the two may be speaking of different parts of the clip.
    if not seen or not heard or seen == heard or len(_places(found)) > 1:
        return None
    return f"The picture suggests {in_words(seen)}, but the sound suggests {in_words(heard)}."


def _places(found: Conclusion) -> list[str]:
    return list(dict.fromkeys(segment.label for segment in found.timeline if segment.label))


def _likeliest(probabilities: Probabilities | None) -> str | None:
    return next(iter(probabilities or ()), None)
