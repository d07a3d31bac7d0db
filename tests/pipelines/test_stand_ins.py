"""Users download AST and YOLOv8, which we could not measure. No score of theirs costs an alert."""

from fractions import Fraction

import numpy as np
import pytest

from core import Engine
from core.events.event import at_least
from core.media.pictures import read_photo
from core.media.sound import read_sound
from core.media.stream import RATE
from core.models.members import MEMBERS, Ast, load_member
from core.models.runtime import Network
from core.settings import Settings
from core.taxonomy import AUDIOSET
from core.training.clips import listed_clips
from tests.media import FOREST, THREAT, filmed, noise, save

CLASSES = [name for names in AUDIOSET.values() for name in names] + ["Cat", "Beep, bleep"]
SCORES = {
    "none": lambda rng, *shape: np.zeros(shape),
    "all": lambda rng, *shape: np.ones(shape),
    "random": lambda rng, *shape: rng.random(shape),
    "not numbers": lambda rng, *shape: np.where(rng.random(shape) < 0.5, np.nan, 1),
}


class StandIn:
    source = "stand-in"

    def __init__(self, answer):
        self.answer = answer

    def __call__(self, _):
        return self.answer()


def engine_with(engine, members, monkeypatch):
    """It shares the loaded networks."""
    joined = Engine(Settings(flow="dis", denoise=False))
    joined.runtime._shared |= {k: v for k, v in engine.runtime._shared.items() if k[0] is Network}
    joined.runtime._shared |= {(load_member, name): members.get(name) for name in MEMBERS}
    monkeypatch.setattr(Ast, "labels", CLASSES)
    return joined


@pytest.fixture(scope="module")
def scene(data, engine, tmp_path_factory):
    """A machine, then a threat, a siren and a fault in it."""
    gear = listed_clips(data, "machines", "train", "group == 'gear_00'")
    faulty = listed_clips(data, "machines", "test", "group == 'gear_00' and label == 'abnormal'")[0]
    siren = listed_clips(data, "sounds", "train", "file.str.contains('2-70936')")[0]
    hum = [read_sound(clip.path) for clip in gear[:4]]
    sounds = [*hum[:2], read_sound(THREAT), hum[2], read_sound(siren.path), hum[3]]
    samples = np.concatenate([*sounds, read_sound(faulty.path), noise(0.1, 0.01)])
    frames = filmed(read_photo(FOREST, longest=160), int(len(samples) / RATE / 4) + 1)
    path = tmp_path_factory.mktemp("scene") / "a.mkv"
    save(path, samples, frames=frames, fps=Fraction(1, 4))
    return path, engine.learn_normal([clip.path for clip in gear[::3]])


def alerts(engine, scene):
    path, profile = scene
    result = engine.monitor(path, preset="basic", normal=profile, zones=["keep-out:0,0,1,1"])
    return [event for event in result.events if event.is_alert]


@pytest.fixture(scope="module")
def expected(engine, scene):
    with pytest.MonkeyPatch.context() as patch:
        found = alerts(engine_with(engine, {}, patch), scene)
    assert {"violence", "alarm", "unusual_sound"} <= {event.label for event in found}
    return found


@pytest.mark.parametrize("kind", SCORES)
def test_no_sound_alert_is_lost_or_lowered(engine, scene, expected, monkeypatch, kind):
    rng, scores = np.random.default_rng(0), SCORES[kind]
    members = {
        "ast": StandIn(lambda: (scores(rng, len(CLASSES)), scores(rng, 32))),
        "yolo": StandIn(lambda: (scores(rng, 40, 80), scores(rng, 40, 4) / 2)),
    }
    found = alerts(engine_with(engine, members, monkeypatch), scene)
    for event in expected:
        assert any(
            each.label == event.label
            and at_least(each.severity, event.severity)
            and each.start_s <= event.start_s
            and each.end_s >= event.end_s
            for each in found
        ), event
    assert (len(found) > len(expected)) or kind != "all"
