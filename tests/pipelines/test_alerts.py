import av
import numpy as np
import pytest
from PIL import Image

from core import Engine, InputError
from core.media.pictures import VideoTrack, read_photo
from core.media.sound import read_sound
from core.media.stream import RATE
from core.settings import Settings
from core.training.clips import listed_clips
from tests.commands import lines, run
from tests.media import FOREST, HARMLESS, TABLE, THREAT, even, filmed, frames_of, noise, save


def alerts(result):
    return [event.label for event in result.events if event.is_alert]


@pytest.fixture(scope="module")
def flames(data):
    return frames_of(data / "videos" / "hazard" / "fire_fireplace.mp4", 4, fps=2)


@pytest.fixture(scope="module")
def blaze(flames, tmp_path_factory):
    """A wide view in which a small fire burns from 12 s to 20 s, right of the middle."""
    frames = filmed(read_photo(FOREST, longest=640), 60)
    for index, frame in enumerate(frames[24:40]):
        frame[200:280, 440:560] = Image.fromarray(flames[index % 8]).resize((120, 80))
    return save(
        tmp_path_factory.mktemp("blaze") / "blaze.mp4",
        noise(30, 0.002),
        "aac",
        frames=frames,
        fps=2,
    )


@pytest.fixture(scope="module")
def gear(data):
    """Training clips, then one normal and one faulty test clip."""
    paths = [clip.path for clip in listed_clips(data, "machines", "train", "group == 'gear_00'")]
    tests = {c.label: c.path for c in listed_clips(data, "machines", "test", "group == 'gear_00'")}
    return paths[::4], tests["normal"], tests["abnormal"]


def test_a_small_fire_is_one_event_with_its_place_and_evidence(fresh, blaze):
    result = fresh.monitor(blaze)
    (fire,) = [event for event in result.events if event.label == "fire"]
    assert (result.verdict, fire.start_s, fire.end_s) == (
        "critical",
        pytest.approx(12, abs=1),
        pytest.approx(20, abs=1),
    )
    assert (
        fire.alert_s <= 15
        and fire.box[0] > 0.55
        and max(fire.shares, key=fire.shares.get) == "known_events"
    )
    assert all(moment.score >= 0.5 for moment in result.timeline if 13 < moment.time_s < 19)
    assert "adapts as it watches" in " ".join(result.notices) and not fresh.events.find()

    fresh.keep(blaze, result)
    fresh.keep(blaze, result)
    (stored,) = fresh.events.find(text="fire")
    with av.open(stored.clip) as clip:
        assert [stream.type for stream in clip.streams] == ["video", "audio"]
        assert clip.duration / 1e6 == pytest.approx(fire.end_s - fire.start_s + 10, abs=0.6)
    assert read_photo(stored.picture, longest=999).shape[1] == 640


@pytest.mark.parametrize(
    ("zone", "found"),
    [("hide:0.6,0.4,1,0.8", False), ("watch:0,0,0.5,1", False), ("watch:0.5,0.2,1,1", True)],
)
def test_zones_decide_where_a_fire_counts(engine, blaze, zone, found):
    assert ("fire" in alerts(engine.monitor(blaze, zones=[zone]))) == found


def test_a_person_in_a_keep_out_zone_is_flagged_and_a_hidden_area_is_never_stored(fresh):
    result = fresh.monitor(TABLE, zones=["keep-out:0,0,1,1", "hide:0.8,0,1,0.3"])
    assert "intrusion" in alerts(result)
    stored = next(each for each in fresh.keep(TABLE, result) if each.label == "intrusion")
    frames = [frame.pixels for frame in VideoTrack(stored.clip, every_s=1, longest=100)]
    assert all(
        each[2:15, 85:97].max() < 20 for each in [*frames, read_photo(stored.picture, longest=100)]
    )


def test_a_lasting_fire_never_becomes_normal(engine, flames, tmp_path):
    path = save(tmp_path / "a.mp4", frames=flames[::2] * 10, fps=1)
    (fire,) = [event for event in engine.monitor(path).events if event.label == "fire"]
    assert (fire.start_s, fire.end_s) == (0, 40)
    with pytest.raises(InputError, match="never normal"):
        engine.learn_normal(save(tmp_path / "b.mp4", frames=flames * 3, fps=2))


def test_a_light_and_a_visitor_are_no_alarm_in_a_learned_room(engine, data, tmp_path):
    frames = frames_of(data / "videos" / "ordinary" / "intel_one-by-one-person-detection.mp4", 12)
    dim = filmed(frames[0] // 3, 40)
    profile = engine.learn_normal(save(tmp_path / "normal.mp4", frames=dim))
    same = engine.monitor(save(tmp_path / "same.mp4", frames=dim[::-2]), normal=profile)
    assert not same.events and max(moment.score for moment in same.timeline) < 0.5
    assert same.timeline[0].methods["autoencoder"] is not None
    result = engine.monitor(save(tmp_path / "a.mp4", frames=dim[:10] + frames), normal=profile)
    assert alerts(result) == [] and "person" in {event.label for event in result.events}
    other = engine.monitor(
        save(tmp_path / "b.mp4", frames=filmed(read_photo(FOREST, longest=320), 20)), normal=profile
    )
    assert all(
        other.timeline[-1].methods[name] > 0.5
        for name in ("pixels", "autoencoder", "picture_embedding")
    )


def test_a_profile_tells_a_faulty_or_stopped_machine_from_a_sound_one(fresh, gear, tmp_path):
    lessons, normal, faulty = gear
    learned = fresh.learn_normal(lessons)
    learned.save("Gear ../1")
    stopped = save(tmp_path / "a.wav", np.r_[read_sound(normal)[: 5 * RATE], noise(5, 1e-5)])
    results = [
        fresh.monitor(path, mode="industrial", normal="gear ../1")
        for path in (normal, faulty, stopped)
    ]
    assert [alerts(result) for result in results[:2]] == [[], ["unusual_sound"]]
    assert "sudden_silence" in alerts(results[2])
    assert results[1].timeline == fresh.monitor(faulty, mode="industrial", normal=learned).timeline
    with pytest.raises(InputError, match="There is a profile"):
        learned.save("GEAR ../1")


def test_the_room_mode_hears_a_spoken_threat_and_the_industrial_one_does_not(engine):
    (threat,) = [event for event in engine.monitor(THREAT).events if event.is_alert]
    assert threat.label == "violence" and "threat" in threat.reason
    assert (
        alerts(engine.monitor(THREAT, mode="industrial")) == alerts(engine.monitor(HARMLESS)) == []
    )


def test_a_crack_in_a_photo_is_an_industrial_hazard(engine, data):
    crack = listed_clips(data, "hazards", "test", "label == 'crack' and source == 'metu-concrete'")[
        0
    ]
    assert alerts(engine.monitor(crack.path, mode="industrial")) == ["structural_damage"]
    assert alerts(engine.monitor(crack.path)) == []


def test_the_sound_proposes_five_causes_and_the_picture_settles_it(engine, data, flames, tmp_path):
    crackle = read_sound(listed_clips(data, "sounds", "test", "label == 'crackling_fire'")[0].path)
    kitchen = listed_clips(data, "scenes", "test", "label == 'kitchen' and modality != 'audio'")[0]
    results = [
        engine.monitor(save(tmp_path / "a.mkv", crackle, frames=frames, fps=2))
        for frames in (flames, filmed(even(read_photo(kitchen.path, longest=480)), 10))
    ]
    causes = [result.timeline[6].cause for result in results]
    assert list(map(alerts, results)) == [["fire"], []]
    assert causes[0].proposed == causes[1].proposed and len(causes[0].proposed) == 5
    assert causes[0].label == "fire" and causes[0].weighed["fire"] > causes[1].weighed["fire"]


@pytest.mark.parametrize("preset", ["basic", "standard"])
def test_each_way_to_fuse_is_trained(engine, tmp_path, preset):
    photo = read_photo(FOREST, longest=320)
    for frames, moving in (
        (filmed(photo, 15), False),
        ([even(np.roll(photo, 9 * i, 1)) for i in range(15)], True),
    ):
        path = save(tmp_path / "a.mp4", frames=frames)
        assert (engine.monitor(path, preset=preset).timeline[4].moving > 0.5) == moving


def test_the_commands_learn_monitor_mark_and_export(gear, tmp_path):
    lessons, _, faulty = gear
    assert "0:30 of sound" in run("profiles", "learn", "gear", *lessons[:3]).stdout
    (result,) = lines(run("monitor", faulty, "--mode", "industrial", "--profile", "gear", "--json"))
    assert (result["verdict"], result["normal"]) == ("warning", "gear")
    (event,) = lines(
        run("events", "list", "--search", faulty.name, "--severity", "warning", "--json")
    )
    assert len(read_sound(event["clip"])) / RATE == pytest.approx(10, abs=0.3)
    run("events", "mark", event["id"], "false", "--keep")
    assert ",false,True," in run("events", "export", "csv").stdout
    run("profiles", "remove", "gear")
    assert Engine().profiles() == ()


def test_a_clip_that_the_violence_check_just_calls_violent_has_one_alert(engine, tmp_path):
    path = save(tmp_path / "a.wav", np.r_[read_sound(THREAT), noise(20, 0.001)])
    odds = (probability := engine.check_violence(path).probability) / (1 - probability)
    for factor, severity in ((0.8, ["critical"]), (1.1, [])):
        strict = Engine(Settings(violence_threshold=odds * factor / (1 + odds * factor)))
        found = [
            event.severity for event in strict.monitor(path).events if event.label == "violence"
        ]
        assert found == severity
