import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import InputError
from core.alerts.gates import pooled_probability
from core.perception.coverage import Coverage
from core.perception.ticks import Window
from core.violence import result as violence


def decide(windows, threshold, **more):
    return violence.decide(windows, threshold, Coverage(), **more)


def window(acoustic=0.01, words=None, at=0, **fields):
    branches = {"acoustic": acoustic, "language": words}
    fields = {"sound": "gunfire", **fields}
    return Window(at, at + 10, max(acoustic, words or 0), branches, **fields)


@given(st.lists(st.floats(0.001, 0.999), min_size=1, max_size=9), st.integers(2, 200))
def test_length_alone_changes_nothing(probabilities, repeats):
    once = pooled_probability(probabilities)
    assert pooled_probability(probabilities * repeats) == pytest.approx(once)
    assert min(probabilities) - 1e-9 <= once <= max(probabilities) + 1e-9


def test_one_clear_event_carries_an_hour_and_a_stray_window_does_not():
    assert pooled_probability([0.02] * 600 + [0.995] * 2) > 0.5
    assert pooled_probability([0.02] * 600 + [0.8]) < 0.5


def test_silence_does_not_dilute_an_event():
    assert pooled_probability([0.0] * 600 + [0.8]) == pytest.approx(0.8, abs=0.01)


def test_a_stray_window_is_still_pointed_out():
    result = decide([window(0.7 if at == 72 else 0.01, at=at) for at in range(0, 600, 6)], 0.5)
    assert not result.violent
    assert [w.start_s for w in result.windows if w.flagged] == [72]
    assert "may be gunfire between 1:12 and 1:22" in result.reason


@pytest.mark.parametrize(
    ("heard", "reason"),
    [
        (window(0.9), "Heard gunfire."),
        (window(0.1, 0.9, threats=("Or else.",)), "a threat or a plea (\u201cOr else.\u201d)."),
        (window(0.9, 0.9, threats=("Or else.",)), "Heard gunfire and words"),
        (window(), "no speech"),
        (window(0, sound=None), "silent"),
        (window(language="pl"), "could not make out the words"),
    ],
)
def test_the_reason_names_the_evidence(heard, reason):
    assert reason in decide([heard], 0.5).reason


def test_moving_the_threshold_decides_again_and_keeps_the_notices():
    result = decide([window(0.6, language="pl")], 0.5, notices=["Damaged."])
    stricter = result.with_threshold(0.7)
    assert (result.violent, stricter.violent, stricter.windows[0].flagged) == (True, False, False)
    assert stricter.notices == result.notices and len(result.notices) == 2


@pytest.mark.parametrize("threshold", [0, 1, 50, float("nan")])
def test_a_threshold_that_is_no_probability_is_refused(threshold):
    with pytest.raises(InputError, match="between 0 and 1"):
        decide([window()], threshold)


def test_a_missing_branch_stays_missing_in_json():
    assert json.loads(json.dumps(decide([window()], 0.5).to_dict()))["branches"]["language"] is None
