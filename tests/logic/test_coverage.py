import pytest

from core.media.stream import Gap
from core.monitor.result import verdict_on
from core.perception.coverage import CoverageLog


def coverage(*tracks, keep_s=float("inf")):
    """Each sound track is a row of (seconds, cause), and an empty cause is sound that was heard."""
    log = CoverageLog(keep_s)
    for track, runs in enumerate(tracks):
        at_s = 0
        for seconds, cause in runs:
            log.add(Gap("sound", at_s, at_s := at_s + seconds, cause, track))
    return log.coverage()


@pytest.mark.parametrize(
    ("tracks", "notice"),
    [
        ([[(5, ""), (9, "silent"), (5, ""), (0.5, "missing")]], None),
        ([[(5, ""), (10, "silent"), (5, "")]], "The sound is silent from 0:05 to 0:15"),
        ([[(5, ""), (10, "silent")] * 3], "and again later, last at 0:35"),
        ([[(2, "silent"), (0, "missing")]], "The sound is silent throughout"),
        ([[(5, ""), (3, "missing")]], "The sound is missing from 0:05 to 0:08"),
        ([[(5, ""), (0, "damaged"), (5, "")]], "The sound is damaged near 0:05"),
        ([[(30, "silent")], [(30, "")]], None),
        ([[(20, ""), (10, "missing")], [(30, "")]], None),
        ([[(30, "")], [(30, "undecodable")]], "Sound track 2 cannot be decoded"),
        ([[(5, ""), (5, "cut_off")]] * 2, "The recording is cut off at 0:05"),
    ],
)
def test_any_gap_and_only_a_gap_is_incomplete_with_its_cause(tracks, notice):
    found = coverage(*tracks)
    verdict, reason = verdict_on([], found, timed=True)
    assert (verdict, len(found.notices)) == (("incomplete", 1) if notice else ("clear", 0))
    assert (notice or "Found nothing in the sound") in reason


def test_the_covered_spans_leave_out_the_gaps():
    found = coverage([(1, "")] * 5 + [(1, "silent")] * 12 + [(3, "")])
    assert found.to_dict() == {
        "picture": None,
        "sound": [[0, 5], [17, 20]],
        "gaps": [{"sense": "sound", "start_s": 5, "end_s": 17, "cause": "silent", "track": 0}],
    }


def test_a_live_stream_forgets_an_old_gap():
    assert coverage([(20, "silent"), (50, "")], keep_s=30).complete
