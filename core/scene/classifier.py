"""Classifying recordings, and learning the user's own places."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from core.errors import InputError
from core.media.container import Progress
from core.media.recording import Recording
from core.media.stream import TimedBuffer
from core.models.checkpoints import NamedStore
from core.models.runtime import Runtime
from core.perception.stream import play
from core.records import Record
from core.scene.features import LONGEST_SIDE, STEP_S, FeatureStream, SceneFeatures, recipe_named
from core.scene.model import SENSES, SceneModel
from core.scene.result import Opinion, SceneResult, conclude

Examples = dict[str, np.ndarray]  # Per sense, the default recipe's features: (examples, features).
_EXAMPLES_PER_FILE = 12
_LIVE_STEPS = 3


@dataclass(frozen=True)
class TaughtScene(Record):
    name: str
    pictures: int
    sounds: int


class TaughtScenes(NamedStore):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "place")

    def examples(self) -> tuple[dict[str, Examples], list[str]]:
        """Each place's examples, and a notice for each file that could not be read."""
        items, notices = self.everything()
        return {notes["name"]: examples for examples, notes in items}, notices

    def listed(self) -> tuple[TaughtScene, ...]:
        return tuple(_summary(name, examples) for name, examples in self.examples()[0].items())

    def add(self, name: str, examples: Examples, *, models: tuple[str, ...]) -> TaughtScene:
        """Teaching a name again adds to its examples."""
        with self.changing():
            held, notes = self.read(name) if name in self else ({}, {"name": self.clean(name)})
            for sense, rows in examples.items():
                held[sense] = np.unique(np.vstack([held.get(sense, rows), rows]), axis=0)
            self.write(notes["name"], held, models=models)
        return _summary(notes["name"], held)


def _summary(name: str, examples: Examples) -> TaughtScene:
    return TaughtScene(name, len(examples.get("image", ())), len(examples.get("audio", ())))


def classify(
    runtime: Runtime, paths: Sequence[Path], recipe: str, places: TaughtScenes, progress: Progress
) -> SceneResult:
    return play(_recordings(paths), SceneStream(runtime, recipe, places), progress)


def teach(
    runtime: Runtime, name: str, paths: Sequence[Path], places: TaughtScenes, progress: Progress
) -> TaughtScene:
    name = places.clean(name)
    if name.casefold().replace(" ", "_") in runtime.shared(_load, "default").labels:
        raise InputError(
            f"\u201c{name}\u201d is built in. Use another name, such as \u201cmy {name}\u201d."
        )
    if not paths:
        raise InputError("Give a few photos or clips of the place; five is a good number.")
    recipe = recipe_named("default", runtime)
    rows: dict[str, list[np.ndarray]] = {}
    for path in paths:
        found = play(_recordings([path]), FeatureStream(recipe), progress)
        if all(each.features is None for each in found):
            raise InputError(f"{path.name} is blank or silent. Leave it out, and teach again.")
        for sense in SENSES:
            own = [f.features for f in found if f.sense == sense and f.features is not None]
            rows.setdefault(sense, []).extend(own[:: 1 + len(own) // _EXAMPLES_PER_FILE])
    examples = {sense: np.stack(own) for sense, own in rows.items() if own}
    return places.add(name, examples, models=recipe.models)


def _load(runtime: Runtime, recipe: str) -> SceneModel:
    return SceneModel.load(runtime.checkpoint(f"scene/{recipe}"))


def _recordings(paths: Sequence[Path]) -> list[Recording]:
    recordings = [Recording(path, every_s=STEP_S, longest=LONGEST_SIDE) for path in paths]
    found = [recording.contents for recording in recordings]
    if not paths or sum(c.picture for c in found) > 1 or sum(c.sound for c in found) > 1:
        raise InputError("Give one video, one photo, one sound, or one photo and one sound.")
    return recordings


class SceneStream(FeatureStream):
    """It knows the places that are taught by now. Live, the result is on the last few steps."""

    def __init__(
        self, runtime: Runtime, name: str, places: TaughtScenes, live: bool = False
    ) -> None:
        super().__init__(recipe := recipe_named(name, runtime), live=live)
        self._opinions: TimedBuffer[Opinion] = TimedBuffer(self.keep_s)
        self._early: list[Opinion] = []  # On the latest provisional window.
        self._span_s = _LIVE_STEPS * STEP_S if live else math.inf
        self._model = model = runtime.shared(_load, name)
        self._models = (*recipe.models, runtime.describe(f"scene/{name}"))
        taught, self._notices = places.examples()
        self._taught = {name: rows for name, rows in taught.items() if name not in model.labels}
        if self._taught and recipe.name != "default":
            self._taught = {}
            self._notices = ["Taught places are recognised by the default recipe only."]

    def _take(self, found: list[SceneFeatures], *, provisional: bool = False) -> None:
        opinions = [opinion_of(self._model, each, list(self._taught.values())) for each in found]
        if found[0].sense == "audio":
            self._early = opinions if provisional else []
        for opinion in () if provisional else opinions:
            self._opinions.add(opinion.time_s, opinion)

    def result(self) -> SceneResult | None:
        if not (self._opinions.latest or self._early):
            return None
        start_s, coverage = max(0, self.log.duration_s - self._span_s), self.log.coverage()
        opinions = [
            replace(each, time_s=each.time_s - start_s)
            for each in (*self._opinions.between(), *self._early)
        ]
        duration_s = self.log.duration_s - start_s
        found = conclude(self._model, opinions, duration_s=duration_s, taught=list(self._taught))
        found = replace(
            found, complete=coverage.complete, coverage=coverage, frames=(*self.frames,)
        )
        return replace(found, notices=(*coverage.notices, *self._notices), models=self._models)


def opinion_of(model: SceneModel, found: SceneFeatures, taught: Sequence[Examples] = ()) -> Opinion:
    branch, sense = model.branches[found.sense], found.sense
    places, log_odds = np.zeros(len(branch.head.labels)), np.full(len(taught), np.nan)
    if found.features is not None:
        row = found.features[None]
        places = branch.opinions(row)[0]
        for index, examples in enumerate(taught):
            if sense in examples:
                log_odds[index] = branch.memory.taught_log_odds(row, examples[sense])[0]
    return Opinion(sense, found.time_s, places, log_odds)
