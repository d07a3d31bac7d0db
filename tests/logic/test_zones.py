import numpy as np
import pytest
from supervision import Detections

from core import InputError
from core.media.stream import Frame
from core.perception.picture.zones import Zone, Zones


def test_zones_hide_restrict_and_flag():
    zones = Zones(["hide:0,0,0.5,0.5", "watch:0,0,0.5,1", Zone("keep-out", (0.5, 0.8, 1, 1))])
    pixels = np.ones((4, 4, 3), np.uint8)
    shown = zones.watched_only(zones.hide(Frame(0, pixels)).pixels)
    assert shown[2:, :2].all() and shown.sum() == 12 and pixels.all()
    people = np.array([[0.1, 0.2, 0.3, 0.9], [0.6, 0.2, 0.8, 0.9], [0.6, 0.1, 0.8, 0.7]])
    assert zones.entered(Detections(people), "watch")["zone 2"].tolist() == [True, False, False]
    assert zones.entered(Detections(people), "keep-out")["zone 3"].tolist() == [False, True, False]


def test_feet_at_the_edge_of_the_picture_are_in_a_zone_that_reaches_it():
    person = Detections(np.array([[0.9, 0.2, 1, 1]]))
    assert Zones(["keep-out:0.5,0.9,1,1"]).entered(person, "keep-out")["zone 1"].all()


@pytest.mark.parametrize(
    "text", ["hide", "blur:0,0,1,1", "hide:0,0,640,480", "hide:1,0,0,1", "hide:nan,0,1,1"]
)
def test_a_malformed_zone_is_refused(text):
    with pytest.raises(InputError, match="is not a zone"):
        Zones([text])
