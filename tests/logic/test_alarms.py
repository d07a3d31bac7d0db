import numpy as np
import pytest
from scipy import fft

from core.media.stream import RATE
from core.perception.sound.alarms import alarm_patterns
from tests.media import noise, tone

SMOKE, MONOXIDE = "smoke_alarm", "carbon_monoxide_alarm"
RHYTHMS = {SMOKE: (3, 1, 4), MONOXIDE: (4, 0.2, 5.7)}


def beeps(count, period_s, cycle_s, *, hertz=3100, start_s=0.5, lasts_s=99, seconds=10, duty=0.5):
    """Square-wave beeps, 6 dB above white noise."""
    time_s = np.arange(seconds * RATE) / RATE - start_s
    is_on = (time_s % cycle_s < count * period_s) & (time_s % cycle_s % period_s < duty * period_s)
    wave = sum(tone(seconds, k * hertz) / k for k in (1, 3, 5) if k * hertz < RATE / 2)
    return wave * (is_on & (time_s >= 0) & (time_s < lasts_s)) + noise(seconds, 0.18)


def names(samples):
    return [found.name for found in alarm_patterns(samples) if found.score >= 0.5]


@pytest.mark.parametrize("name", RHYTHMS)
@pytest.mark.parametrize(("hertz", "tempo"), [(400, 1), (520, 0.8), (3100, 1.2), (4200, 0.9)])
def test_an_alarm_is_named_at_any_usual_pitch_and_tempo(name, hertz, tempo):
    count, period_s, cycle_s = RHYTHMS[name]
    (found,) = alarm_patterns(beeps(count, period_s * tempo, cycle_s * tempo, hertz=hertz))
    assert found.name == name
    assert found.score >= 0.75
    assert found.pitch_hz == pytest.approx(hertz, rel=0.02)


@pytest.mark.parametrize("gain", [1e-6, 1, 30000])
def test_an_alarm_is_timed_at_any_gain(gain):
    (found,) = alarm_patterns(gain * beeps(*RHYTHMS[SMOKE], start_s=2, lasts_s=7))
    assert (found.start_s, found.end_s) == pytest.approx((2, 8.5), abs=0.2)


@pytest.mark.parametrize("name", RHYTHMS)
def test_an_alarm_is_found_in_an_echoing_room(name):
    room = noise(0.6, 0.02) * np.geomspace(1, 1e-3, int(0.6 * RATE))
    room[0] = 1
    sound = beeps(*RHYTHMS[name])
    assert names(fft.irfft(fft.rfft(sound) * fft.rfft(room, len(sound)))) == [name]


@pytest.mark.parametrize("start_s", [0, 1, 2, 3, 4, 4.75, 5.5])
@pytest.mark.parametrize(("name", "lasts_s"), [(SMOKE, 8), (MONOXIDE, 20)])
def test_an_alarm_is_in_some_window_at_any_phase(name, lasts_s, start_s):
    sound = beeps(*RHYTHMS[name], start_s=start_s, lasts_s=lasts_s, seconds=16)
    assert name in names(sound[: 10 * RATE]) + names(sound[6 * RATE :])


@pytest.mark.parametrize(
    ("start_s", "seconds", "expected"),
    [(4.6, 10, [MONOXIDE]), (1, 10, []), (8, 10, []), (2, 5, []), (6.6, 14, [])],
)
def test_one_group_of_four_counts_only_where_no_repeat_fits(start_s, seconds, expected):
    assert names(beeps(4, 0.2, 99, start_s=start_s, seconds=seconds)) == expected


@pytest.mark.parametrize(
    ("rhythm", "options"),
    [
        pytest.param((3, 1, 99), {}, id="microwave, three beeps"),
        pytest.param((5, 1, 99), {}, id="microwave, five beeps"),
        pytest.param((1, 1, 1), {}, id="reversing lorry or busy tone"),
        pytest.param((1, 0.2, 0.2), {}, id="endless quick beeps"),
        pytest.param((2, 0.6, 3), {"duty": 0.67, "hertz": 425}, id="double ring"),
        pytest.param((1, 4, 6), {"hertz": 440}, id="long ring"),
        pytest.param((4, 0.125, 1), {}, id="alarm clock"),
        pytest.param((4, 0.18, 1.2), {}, id="slow alarm clock"),
        pytest.param((4, 1, 5), {}, id="four long beeps"),
        pytest.param((3, 0.2, 5.5), {}, id="three quick beeps"),
        pytest.param((6, 0.2, 6), {}, id="six quick beeps"),
    ],
)
def test_other_beeps_are_no_alarm(rhythm, options):
    for start_s in (-1.7, 0, 3.2, 7.3):
        assert not names(beeps(*rhythm, start_s=start_s, **options))


def test_a_repeat_at_another_pitch_is_no_alarm():
    assert not names(beeps(3, 1, 99, hertz=880) + beeps(3, 1, 99, hertz=988, start_s=4.5))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("samples", [noise(0), noise(0.01), noise(1), noise(10), np.ones(5 * RATE)])
def test_short_or_featureless_sound_holds_nothing(samples):
    assert alarm_patterns(samples) == []
