import numpy as np
import pytest

from core import InputError
from core.scene.classifier import TaughtScene, TaughtScenes
from core.scene.features import STEP_S
from core.scene.model import SceneModel
from core.scene.result import Opinion, answer, conclude
from tests.media import ROOT

MODEL = SceneModel.load(ROOT / "checkpoints" / "scene" / "default")


def opinions(sense, labels, taught=()):
    names = np.array(MODEL.branches[sense].head.labels)
    return [
        Opinion(
            sense, step * STEP_S, (0.952 * (names == label) + 0.003) * bool(label), np.array(taught)
        )
        for step, label in enumerate(labels)
    ]


def test_a_blip_is_smoothed_away_and_a_change_is_kept():
    seen = opinions("image", ["home"] * 3 + ["beach"] + ["home"] * 2 + ["kitchen"] * 4)
    found = conclude(MODEL, seen, duration_s=24.5)
    assert [(s.start_s, s.end_s, s.label) for s in found.timeline] == [
        (0, 15, "home"),
        (15, 24.5, "kitchen"),
    ]
    assert found.reason == "The scene changes: home, then kitchen."
    assert sum(found.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("seen", "heard", "expected"),
    [
        ("ruined", "beach", "beach"),
        (None, "beach", "beach"),
        ("office", "ruined", "office"),
        ("office", "other", "office"),
        ("factory", "home", "factory"),
        ("other", None, None),
        ("ruined", "ruined", None),
        (None, None, None),
    ],
)
def test_the_fusion_trusts_the_sense_that_works(seen, heard, expected):
    found = conclude(MODEL, opinions("image", [seen]) + opinions("audio", [heard]), duration_s=2)
    assert answer(found.probabilities) == expected
    assert (found.branches["image"] is None) == (seen is None)


def test_disagreement_is_put_into_words():
    both = opinions("image", ["city_street"]) + opinions("audio", ["beach"])
    sentence = conclude(MODEL, both, duration_s=2).disagreement
    assert sentence == "The picture suggests city street, but the sound suggests beach."


@pytest.mark.parametrize(("log_odds", "expected"), [(3, "den"), (-3, "home"), (np.nan, "home")])
def test_a_taught_place_stands_beside_the_known_ones(log_odds, expected):
    found = conclude(MODEL, opinions("image", ["home"], [log_odds]), duration_s=0, taught=["den"])
    assert answer(found.probabilities) == expected


@pytest.mark.parametrize("name", ["../../escape", "<b>Caf\u00e9</b>", "CON"])
def test_any_name_is_stored_as_text_and_teaching_adds(tmp_path, name):
    store = TaughtScenes(tmp_path / "scenes")
    store.add(name, {"image": np.eye(3)[:2]}, models=())
    store.add(name.upper(), {"image": np.eye(3)[1:], "audio": np.eye(1)}, models=())
    assert TaughtScenes(tmp_path / "scenes").listed() == (TaughtScene(name, 3, 1),)
    assert {file.parent for file in tmp_path.rglob("*.safetensors")} == {tmp_path / "scenes"}
    store.remove(name)
    with pytest.raises(InputError, match="has been taught"):
        store.remove(name)


def test_one_damaged_place_costs_only_itself(tmp_path):
    store = TaughtScenes(tmp_path)
    store.add("den", {"image": np.eye(3)}, models=())
    (tmp_path / "cut.safetensors").write_bytes(b"\0")
    places, notices = store.examples()
    assert list(places) == ["den"] and "cut.safetensors" in notices[0]


@pytest.mark.parametrize("name", [" ", "x" * 61, "bell\a"])
def test_unusable_names_are_refused(tmp_path, name):
    with pytest.raises(InputError, match="Give the place a name"):
        TaughtScenes(tmp_path).clean(name)
