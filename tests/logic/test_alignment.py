from types import SimpleNamespace
from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from core.media.recording import Contents, arrival_s
from core.media.stream import RATE, Frame, Gap, Sound
from core.models.runtime import Runtime
from core.perception.perception import Perception
from core.perception.picture.zones import Zones
from core.perception.presets import PRESETS
from core.perception.ticks import tick_of
from core.settings import Settings

RUNTIME = Runtime(Settings())  # Silence reaches no network.


class CountsFrames:
    lack, open = "", None

    def __init__(self, *_):
        pass

    def feed(self, frame):
        is_new = self.open and tick_of(frame.time_s) > tick_of(self.open.time_s)
        finished = self.end(0) if is_new else None
        self.open = self.open or SimpleNamespace(time_s=frame.time_s, frames=0)
        self.open.frames += 1
        return finished

    def end(self, _):
        finished, self.open = self.open, None
        return finished


def perceived(items, contents):
    """The ticks, and how many of them came before the end."""
    ticks = []
    with mock.patch("core.perception.perception.PicturePerception", CountsFrames):
        stream = Perception(RUNTIME, PRESETS["standard"], Zones(), contents, ticks.append)
    for item in items:
        stream.feed(item)
    early = len(ticks)
    stream.finish()
    return [tick for tick in ticks if tick.picture or tick.sounds], early


def silence(start_s, end_s, track=0):
    return [Sound(second, np.zeros(RATE, "f4"), track) for second in range(start_s, end_s)]


@given(st.sets(st.integers(0, 400), max_size=60), st.integers(1, 25), st.integers(0, 3))
def test_every_frame_and_all_sound_reach_one_tick_each_in_order(tenths, sound_s, order):
    frames = [Frame(tenth / 10, None) for tenth in sorted({0, *tenths})]
    sounds = [*silence(0, sound_s), Gap("sound", sound_s, 45, "missing")]
    merged = sorted(frames + sounds, key=arrival_s)
    live = [sounds[0], *(item for item in merged if item is not sounds[0])]
    items = (frames + sounds, sounds + frames, merged, live)[order]
    ticks, _ = perceived(items, Contents(video=True, sound_tracks=1) if order < 3 else None)

    expected = sorted({*range(2 * sound_s), *(tenth // 5 for tenth in tenths)})
    assert [tick_of(tick.start_s) for tick in ticks] == expected
    assert sum(tick.picture.frames for tick in ticks if tick.picture) == len(frames)
    assert all(bool(tick.sounds) == (tick.start_s < sound_s) for tick in ticks)


def test_each_sound_track_keeps_its_own_times():
    gap = Gap("sound", 3, 20, "missing", 1)
    items = [*silence(0, 22), *silence(0, 3, 1), gap, *silence(20, 22, 1)]
    ticks, _ = perceived(sorted(items, key=arrival_s), Contents(sound_tracks=2))
    assert [tick.start_s for tick in ticks if 1 in tick.sounds] == [*np.r_[0:3:0.5, 20:22:0.5]]
    assert sum(0 in tick.sounds for tick in ticks) == 44


def test_a_live_track_that_stalls_holds_up_no_other():
    items = [Frame(0, None), *silence(0, 2), Gap("picture", 2, 2.5, "missing"), *silence(2, 12)]
    assert perceived(items, None)[1] >= 20
