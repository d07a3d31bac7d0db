import base64
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import InputError
from core.events.event import Event
from core.events.notifier import Notifier
from core.live.health import Health
from core.live.session import LiveAnalysis, Session
from core.live.sources import read_sources, shown
from core.media.pictures import Frame
from core.media.sound import RATE
from core.media.windows import EagerWindower
from core.settings import Settings
from tests.media import filmed, noise, tone
from tests.servers import wait_for

FIRE = Event("fire", "critical", 0, 1, 0.9, "Saw flames.")
ROOM = np.random.default_rng(0).integers(0, 256, (6, 8, 3), "u1").repeat(40, 0).repeat(40, 1)


class Slow(LiveAnalysis):
    def __init__(self):
        self.go, self.seen, self.heard = threading.Event(), [], []

    def see(self, frame):
        self.go.wait()
        self.seen.append(frame.pixels)

    def hear(self, samples):
        self.go.wait()
        self.heard += samples.tolist()


def test_a_stuck_analysis_loses_stale_frames_but_no_sound():
    session = Session(slow := Slow())
    for index in range(100):
        session.put_frame(lambda index=index: index)
        session.put_sound(np.full(160, index, np.float32))
    assert session.load.dropped_frames >= 98 and session.load.sound_delay_s == 1
    slow.go.set()
    wait_for(lambda: 99 in slow.seen)
    session.close()
    assert len(slow.seen) <= 2 and slow.heard == np.arange(100).repeat(160).tolist()


def test_a_failed_analysis_is_never_taken_for_a_quiet_room():
    session = Session(LiveAnalysis())
    session.put_frame(lambda: 1 / 0)
    assert wait_for(lambda: session.failure) == "The analysis failed."
    session.close()


@given(st.lists(st.integers(1, 15 * RATE), min_size=1, max_size=12))
def test_live_windows_cover_all_the_sound_however_it_arrives(sizes):
    samples = (np.arange(sum(sizes)) % 40_000 < 9000) * noise(sum(sizes) / RATE + 1)[: sum(sizes)]
    windower, covered = EagerWindower(window_s=10, hop_s=6), 0
    chunks = np.split(samples, np.cumsum(sizes)[:-1])
    for excerpt in [*(w for chunk in chunks for w in windower.feed(chunk)), *windower.finish()]:
        first = round(excerpt.start_s * RATE)
        assert first <= covered < first + len(excerpt.samples) <= first + 10 * RATE
        covered = first + len(excerpt.samples)
        assert np.array_equal(excerpt.samples, samples[first:covered])
    assert covered == len(samples)


def test_a_bang_is_heard_at_once_and_a_hum_less_often():
    windower, samples = EagerWindower(window_s=10, hop_s=6), noise(12, 0.01)
    samples[7 * RATE :][: RATE // 5] += tone(0.2)
    ends = [w.end_s for chunk in np.split(samples, 120) for w in windower.feed(chunk)]
    assert ends == pytest.approx([1.5, 3, 4.5, 6, 7.1, 7.9, 9.4, 10.9])


@pytest.mark.parametrize(
    ("frames", "fault"),
    [
        (filmed(ROOM, 2) * 10, None),
        ([ROOM] * 20, "camera_frozen"),
        ([ROOM, *filmed(ROOM * 0 + 40, 19)], "camera_covered"),
        ([ROOM] + [None] * 19, "camera_frozen"),
        ([None] * 20, None),
    ],
    ids=["still room", "stuck", "covered", "picture stops", "microphone"],
)
def test_a_useless_picture_is_an_event(frames, fault):
    health = Health()
    found = {
        finding.rule.label
        for second, pixels in enumerate(frames)
        for finding in health.findings(second, None if pixels is None else Frame(second, pixels))
    }
    assert found == set(filter(None, [fault]))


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
