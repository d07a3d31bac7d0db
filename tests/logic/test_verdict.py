import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import InputError
from core.media.stream import RATE, Excerpt
from core.perception.coverage import Coverage
from core.perception.ticks import Finding
from core.violence import result as violence

SOUND = np.zeros(10 * RATE)


def decide(windows, threshold=0.5, **more):
    return violence.decide(windows, threshold, Coverage(), **more)


def window(score=0.01, name="gunshot", at=0, said="", language=None):
    findings = [Finding("scream", 0.001, at, at + 1), Finding(name, score, at + 4, at + 5, said)]
    branches = {"acoustic": score, "language": score if said else None}
    return violence.Window.of(Excerpt(at, SOUND), findings, branches, said, language)


@given(st.floats(0.001, 0.999), st.integers(1, 600), st.floats(0.02, 0.98))
def test_length_alone_changes_nothing(score, count, threshold):
    short = decide([window(score)], threshold)
    long = decide([window(score), *(window(0, at=6 + 6 * n) for n in range(count))], threshold)
    assert (long.probability, long.incidents) == (short.probability, short.incidents)
    assert long.violent == bool(long.incidents) == (score >= threshold)


def test_moments_that_are_close_make_one_incident():
    scores = {72: 0.7, 78: 0.9, 300: 0.6, 400: 0.4}
    result = decide([window(scores.get(at, 0.01), at=at) for at in (0, 72, 78, 300, 400)], 0.55)
    assert [(each.start_s, each.end_s, each.probability) for each in result.incidents] == [
        (76, 83, pytest.approx(0.9)),
        (304, 305, pytest.approx(0.6)),
    ]
    assert result.reason == "Heard gunfire at 1:16. There is 1 more incident."
    assert set(result.to_dict()["incidents"][0]) == {"start_s", "end_s", "probability", "reason"}


@pytest.mark.parametrize(
    ("heard", "reason"),
    [
        (window(0.9), "Heard gunfire."),
        (window(0.9, "call_for_help"), "Heard a shout for help."),
        (window(0.9, "spoken_threat", said="Or else."), "a plea (\u201cOr else.\u201d)."),
        (window(0.49), "Something may be violent"),
        (window(0.1), "no speech"),
        (violence.Window.of(Excerpt(0, SOUND), [], {}), "silent"),
        (window(language="pl"), "could not make out the words"),
    ],
)
def test_the_reason_names_only_what_passed_its_threshold(heard, reason):
    assert reason in decide([heard]).reason


def test_a_call_from_someone_who_fell_is_not_violent_but_is_passed_on():
    result = decide([window(0.9, "spoken_call", said="I have fallen.")])
    assert not result.violent and [each.start_s for each in result.calls] == [4]
    assert "call for help (\u201cI have fallen.\u201d)" in result.reason


def test_a_translated_language_is_named_in_words():
    (notice,) = decide([window(0.1, "spoken_threat", said="Good day.", language="de")]).notices
    assert notice.startswith("Speech in German was translated")


def test_moving_the_threshold_decides_again_and_keeps_the_notices():
    result = decide([window(0.6, language="pl")], notices=["Damaged."])
    stricter = result.with_threshold(0.7)
    assert (result.violent, stricter.violent, stricter.windows[0].flagged) == (True, False, False)
    assert stricter.notices == result.notices and len(result.notices) == 2
    assert "gunfire" not in stricter.reason and stricter.with_threshold(0.5) == result


@pytest.mark.parametrize("threshold", [0, 1, 50, float("nan")])
def test_a_threshold_that_is_no_probability_is_refused(threshold):
    with pytest.raises(InputError, match="between 0 and 1"):
        decide([window()], threshold)


def test_a_missing_branch_stays_missing_in_json():
    assert json.loads(json.dumps(decide([window()], 0.5).to_dict()))["branches"]["language"] is None
