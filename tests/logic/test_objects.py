from unittest import mock

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from supervision import Detections, box_iou_batch

from core.annotate.drawing import Annotator
from core.annotate.overlays import Annotations, Overlays
from core.features.pictures import denoise, optical_flow, wavelet_energy
from core.media.stream import Frame
from core.perception.picture import frames
from core.perception.picture.objects import CARRIED, ObjectTracker, merge
from core.perception.picture.zones import Zones
from core.perception.presets import PRESETS
from core.perception.stream import Stopwatch
from core.perception.ticks import Track

TEXTURE = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (240, 320), "u1"), (0, 0), 2)
TEXTURE = cv2.normalize(TEXTURE, None, 0, 255, cv2.NORM_MINMAX)


def found(*rows):
    rows = np.array(rows, float).reshape(-1, 6)
    return Detections(rows[:, :4], confidence=rows[:, 4], class_id=rows[:, 5].astype(int))


class Bright:
    """Finds whatever is not black."""

    def __init__(self, confidence=0.9):
        self.confidence, self.calls = confidence, 0

    def detect(self, pixels, *, least):
        self.calls += 1
        left, top, width, height = cv2.boundingRect(pixels[..., 0].copy())
        box = np.array([left, top, left + width, top + height]) / [320, 240, 320, 240]
        return found([*box, self.confidence, 0])


def perceive(detectors, pixels_per_frame):
    stand_ins = {"detectors_for": lambda *_: detectors, "class_names": lambda: ["box"]}
    with mock.patch.multiple(frames, HazardDetector=mock.Mock(), **stand_ins):
        picture = frames.PicturePerception(None, PRESETS["standard"], Zones(), Stopwatch(), np.inf)
    for index in range(50):
        pixels = np.zeros((240, 320, 3), "u1")
        left = 16 + index * pixels_per_frame
        pixels[80:160, left : left + 64] = TEXTURE[:80, :64, None] // 2 + 100
        picture.feed(Frame(index / 10, pixels))
    return picture


def follow(*arguments):
    return perceive(*arguments).tracker.tracks(shortest_s=PRESETS["standard"].detect_s)


def test_boxes_are_carried_between_detections_under_one_id():
    detector = Bright()
    (track,) = follow([detector], 4)
    assert detector.calls == 13
    lefts = [track.box_at(index / 10)[0] * 320 for index in range(1, 50)]
    assert lefts == pytest.approx(16 + 4 * np.arange(1, 50), abs=3)


def test_nothing_is_detected_again_while_nothing_moves():
    detector = Bright()
    (track,) = follow([detector], 0)
    assert (detector.calls, track.end_s) == (1, 4.9)


@pytest.mark.parametrize(("confidence", "checks"), [(0.9, 2), (0.55, 5)])
def test_the_second_detector_checks_key_frames_and_doubts(confidence, checks):
    check = Bright()
    assert len(follow([Bright(confidence), check], 4)) == 1
    assert check.calls == checks


def test_merging_drops_a_duplicate_and_keeps_what_only_one_saw():
    lead = found([0.1, 0.1, 0.5, 0.5, 0.7, 0])
    check = found(
        [0.1, 0.1, 0.5, 0.52, 0.9, 0], [0.1, 0.1, 0.5, 0.5, 0.6, 1], [0.6, 0.6, 0.9, 0.9, 0.8, 0]
    )
    assert sorted(merge(lead, check).confidence) == [0.6, 0.8, 0.9]
    assert len(merge(found(), check)) == 3


@pytest.mark.parametrize("method", ["dis", "tvl1"])
def test_flow_finds_a_shift(method):
    flow = optical_flow(TEXTURE, np.roll(TEXTURE, (-2, 3), (0, 1)), method=method)
    assert np.median(flow, axis=(0, 1)) == pytest.approx([3, -2], abs=0.3)


def test_denoising_lowers_the_fine_wavelet_energy():
    grainy = np.random.default_rng(0).normal(128, 3, (64, 64, 3)).astype("u1")
    assert wavelet_energy(denoise(grainy)[..., 0])[0] < wavelet_energy(grainy[..., 0])[0] / 4


@pytest.mark.parametrize(("label", "blurred"), [("person", True), ("chair", False)])
def test_only_people_are_blurred_and_from_before_their_track_begins(label, blurred):
    track = Track(1, label, 0.9, 1, 2, (1, 2), ((0.25, 0.25, 0.5, 0.75),) * 2)
    annotator = Annotator(Overlays(boxes=False, ids=False, blur_people=True), Zones())
    frame = Frame(0.5, np.dstack([TEXTURE] * 3))
    painted = annotator.draw_recorded(frame, Annotations([track])).pixels[..., 0]
    assert (len(np.unique(painted[60:180, 80:160])) <= 8) == blurred
    assert np.array_equal(painted[:, 200:], TEXTURE[:, 200:])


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


def test_a_live_track_keeps_its_id_and_only_its_recent_history():
    tracker = ObjectTracker(["person"], frame_s=0.1, keep_s=2)
    for index in range(200):
        rows = [[0.1, 0.1, 0.3, 0.6, 0.9, 0]] + [[0.6, 0.1, 0.8, 0.6, 0.9, 0]] * (index < 50)
        detections = found(*rows)
        detections[CARRIED] = np.zeros(len(rows), bool)
        latest = tracker.update(detections, index / 10)
    (track,) = tracker.tracks(shortest_s=0.4)
    assert (track.id, track.start_s) == (latest.tracker_id[0], pytest.approx(17.9, abs=0.11))


def test_perception_keeps_the_recent_frames_with_their_objects():
    recent = perceive([Bright()], 4).recent.between()
    assert [frame.time_s for frame in recent] == pytest.approx(np.arange(2.9, 4.95, 0.1))
    assert {frame.objects.tracker_id[0] for frame in recent} == {1}
