import cv2
import numpy as np
import pytest
from supervision import Detections

from core.features.motion import denoise, optical_flow, wavelet_energy
from core.media.pictures import Frame
from core.monitor.detection import HybridDetector, merge
from core.monitor.drawing import Painter
from core.monitor.following import Follower
from core.monitor.presets import PRESETS
from core.monitor.result import Overlays, Track
from core.monitor.stopwatch import Stopwatch
from core.monitor.tracking import Tracker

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


def follow(detectors, pixels_per_frame):
    preset, watch = PRESETS["standard"], Stopwatch()
    sight = Follower(
        HybridDetector(detectors, preset, watch), Tracker(["box"], frame_s=0.1), preset, watch
    )
    for index in range(50):
        pixels = np.zeros((240, 320, 3), "u1")
        left = 16 + index * pixels_per_frame
        pixels[80:160, left : left + 64] = TEXTURE[:80, :64, None] // 2 + 100
        sight.follow(sight.measure(Frame(index / 10, pixels)))
    return sight.tracker.tracks(shortest_s=preset.detect_s)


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
    painter = Painter([track], Overlays(boxes=False, ids=False, blur_people=True), {})
    painted = painter.paint(Frame(0.5, np.dstack([TEXTURE] * 3))).pixels[..., 0]
    assert (painted[60:180, 80:160].std() < TEXTURE.std() / 3) == blurred
    assert np.array_equal(painted[:, 200:], TEXTURE[:, 200:])
