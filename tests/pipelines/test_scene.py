import numpy as np
import pytest
from PIL import Image

from core import Engine, InputError
from core.media.sound import read_sound
from core.settings import Settings
from core.training.clips import listed_clips
from tests.commands import lines, run
from tests.media import EXAMPLES, FOREST, grey_frames, noise, save
from tests.training import check_notebook


@pytest.fixture
def forgetful(engine):
    yield engine
    for place in engine.taught_scenes():
        engine.forget_scene(place.name)


def scene_files(data, label, modality, split="test"):
    where = f"modality == '{modality}' and (label == '{label}' or source.str.endswith(':{label}'))"
    return [clip.path for clip in listed_clips(data, "scenes", split, where)]


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_photo_is_judged_by_its_picture_alone(engine, recipe):
    result = engine.classify_scene(FOREST, recipe=recipe)
    assert result.label in ("forest", "jungle")
    assert result.branches["audio"] is None
    assert ("vgg16" in result.models[0]) == (recipe == "paper")
    assert "frames" not in result.to_dict()


def test_a_video_shows_where_the_scene_changes(engine):
    first, *_, last = engine.classify_scene(EXAMPLES / "walk.mp4").timeline
    assert (first.label, first.end_s, last.label) == ("forest", 7.5, "beach")


def test_a_black_frame_with_silence_is_not_sure(engine, tmp_path):
    result = engine.classify_scene(
        save(tmp_path / "a.mp4", noise(3, 0), "aac", frames=grey_frames(15, 0))
    )
    assert (result.label, result.branches) == (None, {"image": None, "audio": None})
    assert len(result.notices) == 2


def test_sound_carries_a_video_shot_in_the_dark(engine, data, tmp_path):
    dark = list(np.random.default_rng(0).integers(0, 30, (10, 120, 160, 3), "u1"))
    waves = read_sound(scene_files(data, "beach", "audio", "train")[0])
    assert (
        engine.classify_scene(save(tmp_path / "a.mp4", waves, "aac", frames=dark, fps=2)).label
        == "beach"
    )


@pytest.mark.parametrize(
    "paths", [(), (FOREST, FOREST), (EXAMPLES / "walk.mp4", EXAMPLES / "surf.ogg")]
)
def test_an_ambiguous_set_of_files_is_refused(engine, paths):
    with pytest.raises(InputError, match="Give one video"):
        engine.classify_scene(*paths)


def test_a_taught_place_is_recognised_at_once_and_after_a_restart(forgetful, data):
    lessons, unseen = (
        scene_files(data, "laundromat", "image", split) for split in ("train", "test")
    )
    assert forgetful.classify_scene(unseen[0]).label is None
    assert forgetful.teach_scene("Launderette", lessons[:5]).pictures == 5
    assert forgetful.classify_scene(unseen[0]).label == "Launderette"
    assert forgetful.classify_scene(FOREST).label == "forest"
    assert Engine().classify_scene(unseen[0]).label == "Launderette"
    forgetful.forget_scene("launderette")
    assert forgetful.classify_scene(unseen[0]).label is None


def test_a_refused_lesson_stores_nothing(forgetful, tmp_path):
    Image.new("RGB", (99, 99)).save(tmp_path / "black.png")
    with pytest.raises(InputError, match=r"black\.png is blank"):
        forgetful.teach_scene("den", [FOREST, tmp_path / "black.png"])
    with pytest.raises(InputError, match="built in"):
        forgetful.teach_scene("City Street", [FOREST])
    assert forgetful.taught_scenes() == ()


def test_the_command_pairs_a_photo_with_a_sound_and_teaches(forgetful):
    (paired,) = lines(run("scene", FOREST, EXAMPLES / "surf.ogg", "--json"))
    assert all(paired["branches"].values())
    run("places", "teach", "our wood", FOREST)
    assert lines(run("places", "list", "--json")) == [
        {"name": "our wood", "pictures": 1, "sounds": 0}
    ]
    assert [row["label"] for row in lines(run("scene", FOREST, FOREST, "--json"))] == [
        "our wood"
    ] * 2
    run("places", "remove", "our wood")
    assert run("places", "list").stdout == ""


def test_training_and_evaluating_on_a_folder_per_place(data, places, tmp_path, monkeypatch):
    options = "--data", places, "--recipe", "default"
    assert run("train", "scene", *options, "--out", tmp_path / "out").exit_code == 0
    own = Engine(Settings(checkpoints=tmp_path / "out"))
    assert own.classify_scene(scene_files(data, "kitchen", "image")[20]).label == "galley"
    monkeypatch.setenv("HEARSIGHT_CHECKPOINTS", str(tmp_path / "out"))
    assert lines(run("evaluate", "scene", *options, "--json"))[0]["rows"]["photo"]["default"] > 0.85


def test_the_notebook_runs(places, tmp_path, monkeypatch):
    check_notebook("scene", places, tmp_path, monkeypatch)
