import base64
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import InputError
from core.cameras.session import LiveSession
from core.cameras.sources import read_sources, shown
from core.events.event import Event
from core.events.notifier import Notifier
from core.media.stream import RATE, Frame, Gap, Sound, SoundBuffer, TimedBuffer, Windower
from core.settings import Settings
from tests.media import noise, tone
from tests.servers import wait_for

FIRE = Event("fire", "critical", 0, 1, 0.9, "Saw flames.")
ROOM = np.random.default_rng(0).integers(0, 256, (6, 8, 3), "u1").repeat(40, 0).repeat(40, 1)


class Noting:
    """A stream that notes what it is fed, once it is let go."""

    def __init__(self, stuck=False):
        self.go, self.items = threading.Event(), []
        if not stuck:
            self.go.set()

    def feed(self, item):
        self.go.wait()
        self.items.append(item)

    def finish(self):
        return self

    def of(self, kind):
        return [item for item in self.items if isinstance(item, kind)]


def test_a_stuck_analysis_loses_stale_frames_but_no_sound():
    session = LiveSession(slow := Noting(stuck=True))
    for index in range(100):
        session.put_frame(lambda index=index: index)
        session.put_sound(np.full(160, index, np.float32))
    assert session.load.dropped_frames >= 98 and session.load.sound_delay_s == 1
    slow.go.set()
    wait_for(lambda: 99 in [frame.pixels for frame in slow.of(Frame)])
    heard = np.concatenate([sound.samples for sound in session.close().of(Sound)])
    assert len(slow.of(Frame)) <= 2 and heard.tolist() == np.arange(100).repeat(160).tolist()


def test_a_failed_analysis_is_never_taken_for_a_quiet_room():
    session = LiveSession(Noting())
    session.put_frame(lambda: 1 / 0)
    assert wait_for(lambda: session.failure) == "The analysis failed."
    session.close()


def test_sound_that_stops_leaves_a_gap_and_a_sense_that_never_came_leaves_none():
    session = LiveSession(stream := Noting())
    session.put_sound(noise(0.1))
    wait_for(lambda: stream.of(Gap))
    session.put_sound(noise(0.1))
    before, after = session.close().of(Sound)
    assert {(gap.sense, gap.cause, gap.start_s) for gap in stream.of(Gap)} == {
        ("sound", "missing", before.end_s)
    }
    assert after.start_s - before.end_s > 1.8


def test_a_source_says_why_a_sense_never_came():
    session = LiveSession(stream := Noting())
    session.undecodable_s["picture"] = session.now_s
    assert wait_for(lambda: stream.of(Gap))[0].cause == "undecodable"
    session.close()


def windows(samples, cuts, early_s):
    windower, firsts = Windower(window_s=10, hop_s=6, early_s=early_s), [0, *cuts]
    chunks = map(Sound, np.array(firsts) / RATE + 3.21, np.split(samples, cuts))
    return [*(each for chunk in chunks for each in windower.feed(chunk)), *windower.finish()]


@given(st.lists(st.integers(1, 15 * RATE), min_size=1, max_size=12))
def test_live_sound_has_a_files_windows_however_it_arrives(sizes):
    samples = (np.arange(sum(sizes)) % 40_000 < 9000) * noise(sum(sizes) / RATE + 1)[: sum(sizes)]
    live = windows(samples, np.cumsum(sizes)[:-1], 0.75)
    for excerpt in live:
        first = round((excerpt.start_s - 3.21) * RATE)
        assert np.array_equal(
            excerpt.samples, samples[first:][: min(10 * RATE, len(excerpt.samples))]
        )
    ends = [each.end_s for each in live if not each.provisional]
    assert ends == pytest.approx([each.end_s for each in windows(samples, [], None)], abs=1e-5)
    assert [each.is_last for each in live] == [False] * (len(live) - 1) + [True]
    assert all(each.is_first == (each.start_s < 3.21001) for each in live)
    assert ends[-1] == pytest.approx(3.21 + len(samples) / RATE, abs=1e-5)


def test_a_bang_is_heard_at_once_and_a_hum_less_often():
    samples = noise(12, 0.01)
    samples[7 * RATE :][: RATE // 5] += tone(0.2)
    ends = [each.end_s - 3.21 for each in windows(samples, np.arange(1, 120) * RATE // 10, 0.75)]
    assert ends == pytest.approx([1.5, 3, 4.5, 6, 7.1, 7.9, 9.4, 10, 11.5, 12])


def test_a_ring_buffer_holds_what_reaches_into_its_time():
    numbers, sound = TimedBuffer(2), SoundBuffer(2)
    for second in (0, 1, 2, 5, 6):
        numbers.add(second, second)
        sound.add(second, Sound(second, np.full(RATE, second, "f4")))
    assert (numbers.between(), numbers.between(3, 5), numbers.latest) == ([2, 5, 6], [5], 6)
    assert sound.samples(1.5, 7.5)[::RATE].tolist() == [0, 2, 0, 0, 5, 6]


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("rtsp://admin:secret@camera:554/stream", "rtsp://camera:554"),
        ("rtsp://admin:se@cret@camera/stream", "rtsp://camera"),
        ("rtsp://admin:se/cr#et@camera/stream", "rtsp camera"),
        ("rtsp://camera/user=admin_password=secret", "rtsp://camera"),
        ("http://camera?pwd=my@secret", "http camera"),
        ("/dev/video0", "/dev/video0"),
    ],
)
def test_no_part_of_a_password_is_shown(address, name):
    assert shown(address) == name


@pytest.mark.parametrize("address", ["admin:secret@camera/stream", "rstp://admin:secret@camera"])
def test_a_mistyped_address_is_refused_without_repeating_it(address):
    with pytest.raises(InputError) as refusal:
        shown(address)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_sources_are_read_as_windows_editors_save_them(tmp_path, encoding):
    text = '[[source]]\r\naddress = "rtsp://a:secret@b"\r\n'
    text += 'name = "Caf\u00e9"\r\nzones = ["hide:0,0,1,1"]'
    (tmp_path / "a.toml").write_bytes(text.encode(encoding))
    (source,) = read_sources(tmp_path / "a.toml")
    assert (source.name, source.zones) == ("Caf\u00e9", ("hide:0,0,1,1",))
    (tmp_path / "a.toml").write_text(text.replace("address", "adress"), encoding)
    with pytest.raises(InputError, match="adress") as refusal:
        read_sources(tmp_path / "a.toml")
    assert "secret" not in str(refusal.value) + repr(source)


def test_a_notification_is_retried_has_the_picture_and_is_not_repeated(webhook):
    webhook.failures = 2
    notifier = Notifier(Settings(notify=f"json://{webhook.place}/?rto=5"), retry_after_s=[0, 0])
    notifier.send(Event("person", "info", 0, 1, 0.9, ""), "lobby")
    notifier.send(FIRE, "lobby", ROOM)
    notifier.send(FIRE, "lobby")
    notifier.send(FIRE, "yard")
    wait_for(lambda: len(webhook.received) == 2)
    notifier.close()
    assert [each["message"] for each in webhook.received] == [
        "lobby: Saw flames.",
        "yard: Saw flames.",
    ]
    assert base64.b64decode(webhook.received[0]["attachments"][0]["base64"])[:2] == b"\xff\xd8"


def test_a_notification_address_is_never_logged(webhook, caplog):
    webhook.failures = 9
    notifier = Notifier(
        Settings(notify=f"json://me:secret@{webhook.place}/secret"), retry_after_s=[]
    )
    notifier.send(FIRE, "lobby")
    notifier.close()
    with pytest.raises(InputError, match="address 1") as refusal:
        Notifier(Settings(notify="nonsense://secret"))
    assert notifier.undelivered == 1 and "secret" not in caplog.text + str(refusal.value)
