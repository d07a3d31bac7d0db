"""The same input gives the same events, as a file or live."""

import numpy as np
import pytest

from core.media.pictures import read_photo
from core.media.recording import Recording
from core.media.sound import read_sound
from core.media.stream import RATE, Frame, Sound
from core.monitor.stream import MonitorStream
from core.scene.classifier import SceneStream
from core.training.clips import listed_clips
from core.violence.stream import ViolenceStream
from tests.media import FOREST, HARMLESS, TABLE, THREAT, filmed, frames_of, noise, save


def fed_live(stream, path, seed):
    """The sound comes in uneven chunks, and a third of the frames are dropped."""
    rng, samples, first = np.random.default_rng(seed), read_sound(path), 0
    frames = [each for each in Recording(path, every_s=0.1, longest=768) if isinstance(each, Frame)]
    while first < len(samples):
        chunk = Sound(
            first / RATE, samples[first : (first := first + int(rng.lognormal(8.5, 1)) + 1)]
        )
        while frames and frames[0].time_s <= chunk.end_s:
            if (frame := frames.pop(0)).time_s == 0 or rng.random() > 1 / 3:
                stream.feed(frame)
        stream.feed(chunk)
    return stream.finish()


def amid_hiss(samples, before_s=4, after_s=4):
    padded = np.pad(samples * 0.6 / np.abs(samples).max(), (before_s * RATE, after_s * RATE))
    return padded + noise(len(padded) / RATE + 1, 0.001)[: len(padded)]


@pytest.fixture(scope="module")
def clips(data, tmp_path_factory):
    def sound(folder, label, name=""):
        where = f"label == '{label}' and file.str.contains('{name}')"
        return read_sound(listed_clips(data, folder, "train", where)[0].path)[: 5 * RATE]

    folder = tmp_path_factory.mktemp("clips")
    flames = frames_of(data / "videos" / "hazard" / "fire_fireplace.mp4", 4)
    calm = filmed(np.array(read_photo(FOREST, longest=640)[: len(flames[0]), :480]), 15)
    sounds = {
        "threat": amid_hiss(read_sound(THREAT)),
        "late threat": amid_hiss(read_sound(THREAT), 62),
        "figure of speech": amid_hiss(read_sound(HARMLESS)),
        "scream": amid_hiss(sound("effects", "scream", "noise_of_life_012"), 11),
        "siren": amid_hiss(sound("sounds", "siren", "2-70936")),
        "crying": amid_hiss(sound("sounds", "crying_baby")),
    }
    videos = {"fire": calm + flames + calm, "covered": calm + filmed(calm[0] * 0 + 40, 30)}
    paths = {name: save(folder / f"{name}.wav", samples) for name, samples in sounds.items()}
    for name, frames in videos.items():
        paths[name] = save(folder / f"{name}.mkv", noise(len(frames) / 5, 0.001), frames=frames)
    return paths | {"intruder": TABLE}


EXPECTED = {
    "threat": [("violence", "critical")],
    "late threat": [("violence", "critical")],
    "figure of speech": [],
    "scream": [("violence", "critical")],
    "siren": [("alarm", "warning")],
    "crying": [("crying", "warning")],
    "fire": [("fire", "critical")],
    "covered": [("camera_covered", "warning")],
    "intruder": [("intrusion", "warning")],
}


@pytest.mark.parametrize("name", EXPECTED)
def test_the_monitor_raises_the_same_alerts(engine, clips, name):
    zones = ["keep-out:0,0,1,1"] if name == "intruder" else []
    recorded = [e for e in engine.monitor(clips[name], zones=zones).events if e.is_alert]
    assert [(event.label, event.severity) for event in recorded] == EXPECTED[name]
    stream = MonitorStream(engine.runtime, engine.monitor_options(zones=zones))
    result = fed_live(stream, clips[name], seed=list(EXPECTED).index(name))
    live = [event for event in result.events if event.is_alert]
    assert [(event.label, event.severity) for event in live] == EXPECTED[name]
    for one, other in zip(recorded, live, strict=True):
        assert (one.start_s, one.end_s) == pytest.approx((other.start_s, other.end_s), abs=2)


@pytest.mark.parametrize("name", ["threat", "figure of speech", "scream"])
def test_the_violence_check_gives_the_same_result_and_alerts_if_that_is_violent(
    engine, clips, name
):
    announced = []
    stream = ViolenceStream(engine.runtime, live=True, on_event=announced.append)
    live, recorded = fed_live(stream, clips[name], 0), engine.check_violence(clips[name])
    assert [w.start_s for w in live.windows] == pytest.approx([w.start_s for w in recorded.windows])
    assert live.probability == pytest.approx(recorded.probability, abs=0.05)
    assert [(event.label, event.severity) for event in announced] == EXPECTED[name]


def test_the_live_scene_is_the_latest_one(engine):
    path = TABLE.with_name("walk.mp4")
    live = fed_live(SceneStream(engine.runtime, "default", engine.places, live=True), path, 0)
    assert live.label == engine.classify_scene(path).timeline[-1].label == "beach"
