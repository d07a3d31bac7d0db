from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.alerts.policy import AlertPolicy, rules_for, violence_threshold
from core.alerts.signals import Signal
from core.alerts.tracker import EventTracker
from core.settings import Settings
from core.taxonomy import AUDIOSET, MODES, RULES

POLICY = AlertPolicy(rules_for(MODES, camera=True))
ROOM = AlertPolicy(rules_for(["room"]))
LEARNED = replace(ROOM, learned=("picture", "sound"))


def seen(name, score=0.9, at_s=0, **fields):
    return Signal(name, "picture", score, at_s, at_s + 0.5, **fields)


def heard(name, score=0.9, at_s=0, **fields):
    return Signal(name, "sound", score, at_s, at_s + 0.5, **fields)


def said(words, start_s, end_s, score=0.9):
    return Signal("spoken_threat", "sound", score, start_s, end_s, detail=words, is_quoted=True)


def severities(policy, signals, earlier=()):
    decisions = policy.decide(signals, earlier)
    return {each.event.label: each.event.severity for each in decisions if each.supports}


def reports(ticks):
    """Each tick is a score for flames, or a list of signals."""
    tracker, found = EventTracker(), []
    for index, tick in enumerate(ticks):
        signals = tick if isinstance(tick, list) else [seen("fire", tick)]
        timed = [replace(each, start_s=index / 2, end_s=index / 2 + 0.5) for each in signals]
        found += tracker.update(index / 2, POLICY.decide(timed))
    return [*found, *tracker.finish(len(ticks) / 2)]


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
    found = reports([[heard("crackling_fire")]] * 6 + [0.8, 0.95, 0.8, 0])
    assert [(e.severity, e.ongoing, e.number) for e in found] == [
        ("warning", True, 0),
        ("critical", True, 0),
        ("critical", False, 0),
    ]
    assert (found[-1].start_s, found[-1].peak_s, found[-1].reason) == (0, 3.5, RULES["fire"].reason)


def test_a_crash_amid_long_hammering_is_an_event_of_its_own():
    knock = [heard("metal_impact")]
    found = events([knock] * 60 + [[heard("crash")]] + [knock] * 60)
    assert [(e.severity, e.start_s, e.end_s) for e in found[:2]] == [
        ("info", 0, 30),
        ("warning", 30, 30.5),
    ]


@given(st.lists(st.tuples(st.sampled_from([0, 0.4, 0.6, 0.99]), st.integers(1, 80)), max_size=8))
def test_events_are_apart_and_cover_every_lasting_run(runs):
    scores = [score for score, length in runs for _ in range(length)]
    found = events(scores)
    assert all(b.start_s - a.end_s > RULES["fire"].gap_s for a, b in pairwise(found))
    assert sum(event.ongoing for event in reports(scores)) == len(found)
    for event in found:
        assert event.score == pytest.approx(
            max(scores[int(event.start_s * 2) : int(event.end_s * 2)])
        )
    for index in range(len(scores) - 2):
        if min(scores[index : index + 3]) >= 0.5:
            assert any(e.start_s <= index / 2 and index / 2 + 1.5 <= e.end_s for e in found)


@given(st.lists(st.sampled_from([0.5, 1, 1.5, 4, 60]), min_size=4, max_size=9))
def test_a_fire_is_confirmed_after_the_same_time_however_few_the_frames(steps_s):
    tracker, at_s = EventTracker(), 7
    for step_s in steps_s:
        tracker.update(
            at_s, POLICY.decide([Signal("fire", "picture", 0.9, at_s, at_s := at_s + step_s)])
        )
    (fire,) = tracker.ongoing
    assert (fire.start_s, fire.alert_s, fire.end_s) == (7, 8.5, at_s)


def test_two_tags_of_one_rule_do_not_confirm_it_twice_as_fast():
    assert (
        events([[], [heard("engine"), heard("machine")], [heard("engine"), heard("machine")], []])
        == []
    )


def test_each_subject_has_its_own_event():
    first, second = (seen("intrusion", subject=name) for name in ("zone 1", "zone 2"))
    found = events([[first]] * 2 + [[first, second]] * 4)
    assert [(e.subject, e.start_s) for e in found] == [("zone 1", 0), ("zone 2", 1)]


@pytest.mark.parametrize(
    ("ticks", "labels"),
    [
        ([[seen("blank")]] * 8, ["camera_covered"]),
        ([[seen("blank")]] * 7, []),
        (([[seen("blank")]] * 7 + [[]]) * 9, []),
        ([[seen("frozen")]] * 20 + [[seen("missing")]] * 10, ["camera_frozen"]),
    ],
    ids=["covered", "brief clip", "passers-by", "stuck, then gone"],
)
def test_a_useless_picture_is_an_event_only_if_it_lasts_without_a_break(ticks, labels):
    assert [event.label for event in events(ticks)] == labels


def test_a_source_has_rules_of_its_own():
    strict = AlertPolicy(rules_for(["room"], violence=0.9))
    assert severities(strict, [heard("scream", 0.8)]) == {} and RULES["scream"].threshold == 0.5
    assert severities(ROOM, [heard("scream", 0.8), seen("frozen")]) == {"violence": "critical"}


@pytest.mark.parametrize(
    ("name", "alert"),
    [
        ("gunshot", {"violence": "critical"}),
        ("call_for_help", {"call_for_help": "critical"}),
        ("spoken_call", {"call_for_help": "critical"}),
        ("smoke_alarm", {"alarm": "critical"}),
        ("carbon_monoxide_alarm", {"alarm": "critical"}),
        ("siren", {"alarm": "warning"}),
        ("crying_adult", {"crying": "warning"}),
        ("glass_breaking", {"glass_breaking": "warning"}),
    ],
)
def test_the_same_evidence_alerts_alike_at_any_time_and_beside_any_other_sound(name, alert):
    for at_s in (0, 59, 61, 86_400):
        signals = [heard(name, 0.51, at_s), heard("cat", 0.9, at_s), heard("music", 0.9, at_s)]
        assert severities(ROOM, signals) == alert


@pytest.mark.parametrize(("sensitivity", "alerts"), [("low", 1), ("normal", 2), ("high", 3)])
def test_the_sensitivity_moves_every_measured_threshold_and_no_other(sensitivity, alerts):
    signals = [heard("scream", 0.8), heard("siren", 0.6), heard("crying_baby", 0.3)]
    policy = AlertPolicy(rules_for(["room"], sensitivity))
    assert len(severities(policy, [*signals, seen("smoke", 0.4)])) == alerts


def test_a_threshold_for_violence_holds_until_another_sensitivity_is_asked_for():
    settings = Settings(violence_threshold=0.9)
    found = [violence_threshold(settings, name) for name in (None, "normal", "high")]
    assert found == [0.9, 0.9, 0.2] and violence_threshold(Settings(sensitivity="low")) == 0.75


def test_a_worker_who_calls_for_help_is_heard_in_a_workshop():
    policy = AlertPolicy(rules_for(["industrial"]))
    assert severities(policy, [heard("spoken_call")]) == {"call_for_help": "critical"}


def test_an_early_look_alerts_if_it_is_clear_and_is_otherwise_dropped():
    assert severities(ROOM, [heard("scream", 0.9, provisional=True)]) == {"violence": "critical"}
    assert severities(ROOM, [heard("scream", 0.55, provisional=True)]) == {}


@pytest.mark.parametrize(
    ("signals", "quotation"),
    [
        ([said("I will hurt", 0, 2, 0.99), said("I will hurt you all.", 0, 3)], "you all."),
        ([said("I will hurt you all.", 0, 3), said("hurt you all.", 1, 3, 0.99)], "I will"),
        ([heard("scream", 0.99), said("Let go.", 1, 2), heard("scream", 0.999, 3)], "Let go."),
        ([said("Let go.", 0, 2), said("I said let go of me.", 4, 6, 0.99)], "\u201cLet go."),
    ],
    ids=["completed", "not cut again", "beside a scream", "the first sentence"],
)
def test_an_alert_quotes_the_whole_sentence_that_raised_it(signals, quotation):
    tracker = EventTracker()
    for signal in signals:
        tracker.update(signal.start_s, ROOM.decide([signal]))
    (event,) = tracker.finish(10)
    assert quotation in event.reason and event.score == pytest.approx(max(s.score for s in signals))


def test_a_profile_excuses_what_it_expects_until_that_differs_and_never_a_threat():
    policy = replace(LEARNED, expected=("violence", "smoke", "fire"))
    assert severities(policy, [seen("smoke"), heard("scream")]) == {
        "smoke": "info",
        "violence": "info",
    }
    assert severities(policy, [seen("smoke"), seen("unusual_picture")]) == {"smoke": "warning"}
    assert set(severities(policy, [seen("fire"), said("Or else.", 0, 2)]).values()) == {"critical"}


@pytest.mark.parametrize(
    ("policy", "signals", "severity"),
    [
        (LEARNED, [heard("unusual_sound")], "warning"),
        (ROOM, [heard("unusual_sound")], "info"),
        (LEARNED, [heard("unusual_sound"), heard("footsteps", at_s=-2)], None),
        (LEARNED, [heard("unusual_sound"), heard("siren")], None),
        (LEARNED, [heard("unusual_sound"), seen("intrusion")], "warning"),
        (LEARNED, [seen("unusual_motion")], "info"),
        (LEARNED, [seen("unusual_motion"), seen("constant_motion")], "warning"),
        (LEARNED, [seen("unusual_motion"), seen("constant_motion"), seen("person")], None),
    ],
)
def test_the_unusual_warns_only_with_a_profile_and_without_an_explanation(
    policy, signals, severity
):
    assert severities(policy, signals).get(signals[0].name) == severity


@pytest.mark.parametrize(("cause", "severity"), [("fire", "warning"), ("cooking", None)])
def test_crackling_is_fire_only_if_the_picture_agrees(cause, severity):
    signals = [heard("crackling_fire"), seen("seen_cause", context={"weather": 0.1, cause: 0.6})]
    assert severities(ROOM, signals).get("fire") == severity


TAGS = st.dictionaries(st.sampled_from([*AUDIOSET, "cat", "unusual_sound"]), st.floats(0, 1))


@given(TAGS, TAGS)
def test_a_model_that_we_did_not_measure_changes_no_other_decision(own, added):
    ours = [heard(tag, score) for tag, score in own.items()]
    theirs = [heard(tag, score, measured=False) for tag, score in added.items()]
    policy = replace(LEARNED, expected=("alarm",))
    together = policy.decide([*theirs, *ours], theirs)
    assert [each for each in together if each.signal.measured] == policy.decide(ours)
