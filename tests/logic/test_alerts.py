from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import InputError
from core.media.pictures import Frame
from core.monitor.alerts import Alerter
from core.monitor.analyser import Percept
from core.monitor.anomaly.scale import combine, scaled
from core.monitor.anomaly.yardsticks import Memory, Pace, Spread
from core.monitor.findings import Finding, Rulebook
from core.monitor.hearing import Listening
from core.monitor.sentry import Sentry
from core.monitor.zones import Zone, Zones
from core.settings import Weights
from core.taxonomy import CAUSES, RULES
from core.violence.result import Window

FLAMES = RULES["flames"]
WEIGHTS = Weights().model_dump()


def reports(ticks):
    """Each tick is a score for flames, or a rule and its score."""
    alerter, found = Alerter(), []
    for index, tick in enumerate(ticks):
        rule, score = tick if isinstance(tick, tuple) else (FLAMES, tick)
        found += alerter.advance(index / 2)
        found += alerter.take(Finding(rule, score, index / 2, index / 2 + 0.5), index / 2 + 0.5, {})
    return [*found, *alerter.finish(ticks=len(ticks))]


def events(ticks):
    return [event for event in reports(ticks) if not event.ongoing]


@pytest.mark.parametrize(
    ("scores", "spans"),
    [
        ([0, 0.9, 0.9, 0, 0, 0] * 9, []),
        ([0, 0, 0.9, 0.9, 0.9, 0], [(1, 2.5)]),
        ([0.9, 0.9, 0, 0.9, 0.9], [(0, 2.5)]),
        ([0.9] * 4 + [0] * 40 + [0.9], [(0, 22.5)]),
        ([0.9] * 4 + [0] * 70 + [0.9] * 3, [(0, 2), (37, 38.5)]),
        ([0.9], [(0, 0.5)]),
    ],
    ids=["blinks", "lasts", "flickers", "flares again", "two fires", "photo"],
)
def test_a_fire_is_confirmed_over_time_and_merged(scores, spans):
    assert [(event.start_s, event.end_s) for event in events(scores)] == spans


def test_an_event_is_reported_as_it_begins_rises_and_ends():
    found = reports([(RULES["crackling"], 0.7)] * 6 + [0.8, 0.95, 0.8, 0])
    assert [(e.severity, e.ongoing, e.number) for e in found] == [
        ("warning", True, 0),
        ("critical", True, 0),
        ("critical", False, 0),
    ]
    assert (found[-1].start_s, found[-1].peak_s, found[-1].reason) == (0, 3.5, FLAMES.reason)


def test_a_crash_amid_long_hammering_is_an_event_of_its_own():
    knock = (RULES["knock"], 0.9)
    found = events([knock] * 60 + [(RULES["crash"], 0.9)] + [knock] * 60)
    assert [(e.severity, e.start_s, e.end_s) for e in found[:2]] == [
        ("info", 0, 30),
        ("warning", 30, 30.5),
    ]


@given(st.lists(st.tuples(st.sampled_from([0, 0.4, 0.6, 0.99]), st.integers(1, 80)), max_size=8))
def test_events_are_apart_and_cover_every_lasting_run(runs):
    scores = [score for score, length in runs for _ in range(length)]
    found = events(scores)
    assert all(b.start_s - a.end_s > FLAMES.gap_s for a, b in pairwise(found))
    assert sum(event.ongoing for event in reports(scores)) == len(found)
    for event in found:
        assert event.score == max(scores[int(event.start_s * 2) : int(event.end_s * 2)]) >= 0.5
    for index in range(len(scores) - 2):
        if min(scores[index : index + 3]) >= 0.5:
            assert any(e.start_s <= index / 2 and index / 2 + 1.5 <= e.end_s for e in found)


def test_calm_methods_do_not_outvote_one_that_is_sure():
    score, shares = combine(
        dict.fromkeys(WEIGHTS, 0.05) | {"known_events": 0.9, "audio": None}, WEIGHTS
    )
    assert score == pytest.approx(0.9, abs=0.001) and shares["known_events"] > 0.85


def test_weights_scale_a_method_and_zero_turns_it_off():
    assert scaled(1) == combine({"motion": 0.5}, WEIGHTS)[0] == 0.5
    assert combine({"pixels": 0.5}, WEIGHTS)[0] < 0.2
    assert combine({"motion": 1.0}, WEIGHTS | {"motion": 0}) == (0, {})


def test_a_state_between_two_normal_ones_is_far_from_both():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200, 30)) + rng.choice([-9, 9], (200, 1))
    memory = Memory.fit(rows / 0.1, floor=0)
    assert memory.ratio(rows[0] / 0.1) < 1 < Memory.fit(rows, floor=0).ratio(np.tile([-20, 20], 15))
    spread = Spread.fit(rows, floor=np.array(0.1))
    assert spread.ratio(rows[1]) < 1 < spread.ratio(rows[1] + np.eye(30)[3] * 80)


def test_the_same_speed_is_more_unusual_where_things_are_usually_slow():
    paces = np.tile(np.linspace(0.05, 0.3, 12)[:, None], (20, 1, 16))
    far, near = np.zeros((2, 12, 16))
    far[0, 0] = near[-1, 0] = 0.3
    assert Pace.fit(paces).ratio(far) > 1 > Pace.fit(paces).ratio(near)


def window(end_s, probability, language=None, spoken="en"):
    branches = {"acoustic": probability, "language": language}
    base = Window(
        max(0, end_s - 10), end_s, probability, branches, language=spoken, sound="gunfire"
    )
    return replace(base, evidence_s=(end_s - 3, end_s))


@pytest.mark.parametrize(
    ("last", "tags", "alerts"),
    [
        ([window(606, 0.96)], {}, False),
        ([window(606, 0.96)], {"gunshot": 0.7, "door_slam": 0.6}, False),
        ([window(606, 0.96)], {"gunshot": 0.9, "speech": 1}, True),
        ([window(606, 0.92, 0.95)], {}, True),
        ([window(606, 0.92, 0.95)], {"music": 0.6}, False),
        ([window(606, 0.92, 0.95, "de")], {}, False),
        ([window(606, 0.98), window(612, 0.98)], {}, True),
        ([window(605, 0.1), window(606, 0.92, 0.95)], {}, False),
        ([window(605, 0.92, 0.95), window(606, 0.92, 0.95)], {}, True),
    ],
)
def test_after_long_listening_an_alert_needs_a_second_witness(last, tags, alerts):
    sentry = Sentry(0.5)
    for end_s in range(6, 606, 6):
        sentry.scores(window(end_s, 0.05), {})
    assert ([sentry.scores(each, tags) for each in last][-1][1] >= 0.5) == alerts


@pytest.mark.parametrize(
    ("time_s", "tags", "alerts"),
    [
        (5, {"crying_baby": 0.6, "cat": 0.5}, True),
        (500, {"crying_baby": 0.85, "cat": 0.6}, False),
        (500, {"crying_baby": 0.85, "speech": 0.9}, True),
    ],
)
def test_in_a_long_stream_a_tag_must_stand_out(time_s, tags, alerts):
    percept = Percept(time_s, None, Listening(None, tags, None, None, None))
    found = [each for each in Rulebook(("room",), 0.5).findings(percept) if each.score >= 0.5]
    assert {each.rule.severity for each in found if each.rule.label == "crying"} == {
        "warning" if alerts else "info"
    }


def test_the_first_sound_after_silence_needs_no_witness():
    assert Sentry(0.5).scores(window(10, 0.8), {}) == pytest.approx((0.8, 0.5))


def test_zones_hide_restrict_and_flag():
    zones = Zones(["hide:0,0,0.5,0.5", "watch:0,0,0.5,1", Zone("keep-out", (0.5, 0.8, 1, 1))])
    pixels = np.ones((4, 4, 3), np.uint8)
    shown = zones.watched_only(zones.hide(Frame(0, pixels)).pixels)
    assert shown[2:, :2].all() and shown.sum() == 12 and pixels.all()
    people = np.array([[0.1, 0.2, 0.3, 0.9], [0.6, 0.2, 0.8, 0.9], [0.6, 0.1, 0.8, 0.7]])
    assert zones.watches(people).tolist() == [True, False, False]
    assert zones.keeps_out(people).tolist() == [False, True, False]


@pytest.mark.parametrize(
    "text", ["hide", "blur:0,0,1,1", "hide:0,0,640,480", "hide:1,0,0,1", "hide:nan,0,1,1"]
)
def test_a_malformed_zone_is_refused(text):
    with pytest.raises(InputError, match="is not a zone"):
        Zones([text])


def test_there_are_32_causes():
    assert len(CAUSES) == 32
