from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from supervision import Detections, box_iou_batch

from core.media.pictures import Frame
from core.media.sound import RATE
from core.monitor.analyser import MonitorAnalyser
from core.monitor.detection import merge
from core.monitor.following import Motion
from core.monitor.stopwatch import Stopwatch
from core.violence.analyser import windower


class Eye:
    follower = SimpleNamespace(follow=lambda motion: motion)

    def measure(self, frame):
        return Motion(frame, None, None, np.zeros((4, 4), np.float32))

    def look(self, view):
        return None

    def sum_up(self, first, look, paces):
        return SimpleNamespace(time_s=first.frame.time_s, frames=len(paces))


class Ear:
    def __init__(self, live):
        self.windower = windower(live=live)

    def feed(self, samples):
        return map(self._hear, self.windower.feed(samples))

    def finish(self):
        return map(self._hear, self.windower.finish())

    def _hear(self, excerpt):
        return SimpleNamespace(excerpt=excerpt, hearing=None, at=lambda time_s: excerpt)


@given(st.sets(st.integers(0, 400), max_size=60), st.integers(1, 40), st.booleans())
def test_every_frame_and_all_sound_reach_one_tick_each_in_order(tenths, sound_s, live):
    analyser, percepts = MonitorAnalyser(Eye(), Ear(live), Stopwatch(), live=live), []
    items = [(tenth / 10, Frame(tenth / 10, None)) for tenth in tenths]
    items += [(second + 1, np.zeros(RATE, np.float32)) for second in range(sound_s)]
    if live:
        analyser.begin_sound(0)
        items.append((0, Frame(0, None)))
    for _, item in sorted([*items, (sound_s, np.zeros(0))], key=lambda pair: pair[0]):
        analyser.feed(item)
        percepts += analyser.percepts()
    analyser.end_picture()
    percepts += analyser.percepts()

    ticks = [int(percept.time_s * 2 + 1e-3) for percept in percepts]
    assert ticks == sorted({*range(2 * sound_s), *(tenth // 5 for tenth in tenths)})
    assert sum(p.sighting.frames for p in percepts if p.sighting) == len(tenths) + live
    for percept in percepts:
        assert (percept.listening is not None) == (percept.time_s < sound_s)
        if heard := percept.listening:
            assert heard.start_s <= percept.time_s < heard.end_s


BOXES = st.lists(
    st.tuples(*[st.integers(0, 6)] * 2, *[st.integers(1, 4)] * 2, st.integers(0, 1)),
    min_size=1,
    max_size=8,
)


@given(BOXES, BOXES)
def test_merged_detections_have_no_duplicate_and_lose_no_object(lead, check):
    both = []
    for rows in map(np.array, (lead, check)):
        boxes = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]]) / 10
        both.append(
            Detections(boxes, confidence=np.linspace(0.5, 0.9, len(rows)), class_id=rows[:, 4])
        )
    given_, kept = Detections.merge(both), merge(*both)

    def overlaps(some):
        return box_iou_batch(some.xyxy, kept.xyxy) * (some.class_id[:, None] == kept.class_id)

    assert np.triu(overlaps(kept), 1).max() <= 0.501
    assert overlaps(given_).max(axis=1).min() >= 0.499
