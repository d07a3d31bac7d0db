"""Emergencies in noise, and in recordings longer than a clip."""

import numpy as np
import pytest

from core import Engine, InputError
from core.media.sound import read_sound
from core.media.stream import RATE
from core.perception.sound.events import SoundDetector
from core.settings import Settings
from core.training.clips import listed_clips
from core.training.sound.corpus import at_level
from core.training.synthesis import speak
from tests.commands import lines, run
from tests.logic.test_alarms import beeps
from tests.media import HARMLESS, noise, save

VOICE = "en_US-ljspeech-medium"


def alerts(result):
    return [(event.label, event.severity) for event in result.events if event.is_alert]


def sounds(data, folder, where, split="train"):
    return [read_sound(clip.path) for clip in listed_clips(data, folder, split, where)]


def over(bed, sound, at_s, above_db=12):
    mixed = at_level(bed, -36)
    mixed[at_s * RATE :][: len(sound)] += at_level(sound, above_db - 36)
    return mixed


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("I have fallen and I cannot get up.", [("call_for_help", "critical")]),
        ("Somebody call an ambulance, I cannot breathe.", [("call_for_help", "critical")]),
        ("Can you help me with this form?", []),
    ],
)
def test_a_sentence_calls_for_help_by_its_meaning(engine, tmp_path, text, found):
    path = save(tmp_path / "a.wav", over(noise(14), speak(text, VOICE).astype("f4"), 8, 20))
    result, check = engine.monitor(path, mode="industrial"), engine.check_violence(path)
    assert alerts(result) == found
    assert (text.split()[-1].strip(".") in result.reason) == bool(found)
    assert len(check.calls) + len(check.incidents) == len(found)


@pytest.mark.parametrize(
    ("rhythm", "hertz", "named"),
    [
        ((3, 1, 4), 520, "smoke alarm"),
        ((4, 0.2, 5.7), 3100, "carbon monoxide alarm"),
        ((1, 1, 1), 1100, None),
        ((4, 1, 99), 2000, None),
    ],
    ids=["smoke", "carbon monoxide", "reversing lorry", "microwave"],
)
def test_only_a_standard_pattern_is_a_critical_alarm(engine, tmp_path, rhythm, hertz, named):
    result = engine.monitor(save(tmp_path / "a.wav", beeps(*rhythm, hertz=hertz, seconds=22) / 2))
    assert alerts(result) == ([("alarm", "critical")] if named else [])
    assert named is None or named in result.reason


def test_a_quiet_microphone_hears_a_baby_cry(engine, data, tmp_path):
    cry = np.resize(sounds(data, "sounds", "label == 'crying_baby'")[0], 24 * RATE)
    for level_db in (-20, -64):
        result = engine.monitor(save(tmp_path / "a.wav", at_level(cry, level_db)))
        assert alerts(result) == [("crying", "warning")]


def test_glass_is_heard_under_talk(engine, data, tmp_path):
    talk = np.concatenate(sounds(data, "sounds", "label == 'speech'")[:6])[: 10 * RATE]
    found = [
        alerts(engine.monitor(save(tmp_path / "a.wav", over(talk, glass, 3))))
        for glass in sounds(data, "sounds", "label == 'glass_breaking'", "test")
    ]
    assert found.count([("glass_breaking", "warning")]) >= 4  # 5 of 8.


def test_a_scream_counts_as_much_after_minutes_of_housework(engine, data, tmp_path):
    bed = np.concatenate(sounds(data, "sounds", "label == 'washing_machine'"))[: 96 * RATE]
    scream = sounds(data, "effects", "label == 'scream' and source == 'noise_of_life'")[0]
    long = over(bed, scream, 87)
    short, late = (
        engine.check_violence(save(tmp_path / "a.wav", samples))
        for samples in (long[78 * RATE :], long)
    )
    (first,), (second,) = short.incidents, late.incidents
    assert (second.start_s, second.reason) == (first.start_s + 78, "Heard screaming.")
    assert second.probability == pytest.approx(first.probability, abs=0.01)
    assert alerts(engine.monitor(tmp_path / "a.wav")) == [("violence", "critical")]


def test_the_sensitivity_sets_the_threshold_and_says_what_it_costs(engine):
    low, normal, high = engine.sensitivities().values()
    assert all(low[key] < normal[key] < high[key] for key in ("recall", "false_alerts"))
    assert engine.check_violence(HARMLESS, sensitivity="high").threshold == high["threshold"]
    (result,) = lines(run("monitor", HARMLESS, "--sensitivity", "low", "--no-store", "--json"))
    assert result["sensitivity"] == "low"
    for analyse in (engine.check_violence, engine.monitor):
        with pytest.raises(InputError, match="low, normal, high"):
            analyse(HARMLESS, sensitivity="loud")


def test_the_detector_can_be_trained_and_measured_on_streams(workshop, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "core.training.sound.evaluate.LENGTH_S", 300
    )  # Five minutes are one stream,
    monkeypatch.setattr("core.training.sound.streams.LENGTH_S", 40)  # and that is short.
    done = run("train", "monitor", "--data", workshop, "--part", "events", "--out", tmp_path)
    assert done.exit_code == 0, done.output
    own = Engine(Settings(checkpoints=tmp_path, runtime="torch"))
    assert set(own.runtime.shared(SoundDetector).thresholds) == {
        "siren",
        "fire_alarm",
        "crackling_fire",
    }
    result = own.monitor(HARMLESS)
    assert "hearsight/monitor@own" in result.models and "killed me" in result.transcript

    options = "--minutes", 5, "--kind", "spoken_threat", "--sentences", 10, "--json"
    rows = lines(run("evaluate", "streams", "--data", workshop, *options))[0]["rows"]
    assert rows["spoken_threat"]["planted"] == 1 and rows["all"]["false alerts an hour"] == 0
