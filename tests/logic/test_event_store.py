import csv
import errno
import io
import json
import sqlite3
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from core import HearsightError
from core.events.event import Event
from core.events.evidence import EventRecorder
from core.events.store import EventStore
from core.media.pictures import VideoTrack
from core.media.sound import read_sound
from core.media.stream import RATE, Frame, Sound
from core.monitor.evidence import event_keys
from core.settings import Settings
from tests.media import ROOT, tone
from tests.servers import wait_for

FIRE = Event("fire", "critical", 20, 23, 0.9, "Saw flames.", {"known_events": 1})
WRITER = """
import sys
from pathlib import Path
from core.events.event import Event
from core.events.store import EventStore
from core.monitor.evidence import event_keys
from core.settings import Settings
store = EventStore(Path(sys.argv[1]), Settings())
for index in range(10**6):
    event = Event("fire", "critical", 0, 1, 1, "")
    stored = store.put(event, source="a", key=f"{sys.argv[2]}{index}")
    store.attach(stored.id, "clip", lambda file: file.write_bytes(bytes(200_000)))
    print(stored.id, flush=True)
"""


@pytest.fixture
def store(tmp_path):
    return EventStore(tmp_path / "events", Settings(keep_gb=2500e-9))


def add(store, key, event=FIRE, *, source="lobby", days=0, size=0):
    stored = store.put(event, source=source, key=key, at=datetime.now(UTC) - timedelta(days=days))
    return (
        store.attach(stored.id, "clip", lambda file: file.write_bytes(bytes(size)))
        if size
        else stored
    )


def test_evidence_is_filed_by_day_and_label_and_an_update_keeps_the_marks(store):
    first = add(store, "a", size=10)
    assert Path(first.clip).parts[-3:-1] == (first.time[:10], "fire")
    store.mark(first.id, mark="confirmed", keep=True)
    add(store, "a", Event("fire", "critical", 20, 99, 0.9, "Saw flames."))
    (event,) = store.find()
    assert (event.end_s, event.mark, event.keep, event.clip) == (99, "confirmed", True, first.clip)


def test_the_log_filters_and_sorts(store):
    add(store, "a", Event("glass_breaking", "warning", 0, 1, 0.99, ""), source="CAF\u00c9 100%")
    add(store, "b")
    store.mark(add(store, "c", Event("person", "info", 0, 1, 0.7, "")).id, mark="false")

    def labels(**query):
        return [event.label for event in store.find(**query)]

    assert labels() == ["person", "fire", "glass_breaking"]
    assert labels(severity="warning", order="score") == ["glass_breaking", "fire"]
    assert labels(order="severity")[0] == "fire"
    assert (
        labels(text="caf\u00e9")
        == labels(text="%")
        == labels(text="glass breaking")
        == ["glass_breaking"]
    )
    assert labels(mark="false") == ["person"] and labels(text="' OR 1=1 --") == []


def test_retention_goes_by_age_and_size_and_spares_what_is_kept(store):
    store.mark(add(store, "kept", source="kept", days=99, size=9000).id, keep=True)
    for name, days in [("old", 31), ("third", 3), ("second", 2), ("newest", 1)]:
        add(store, name, source=name, days=days, size=1000)
    store.prune()
    left = store.find()
    assert [event.source for event in left] == ["newest", "second", "kept"]
    assert set(map(str, store.folder.rglob("*.mp4"))) == {event.clip for event in left}


def test_a_process_without_the_retention_setting_deletes_nothing_that_it_would_keep(tmp_path):
    patient = EventStore(tmp_path, Settings(keep_days=365))
    add(patient, "a", days=99)
    patient.prune()
    (other := EventStore(tmp_path, Settings())).prune()
    assert len(other.find()) == 1 and "365 days" in other.retention


@pytest.mark.parametrize("name", ["=cmd|' /C calc'!A0", "@SUM(1)", " +1", "-2"])
def test_no_name_becomes_a_formula(store, name):
    add(store, "a", source=name)
    (row,) = csv.DictReader(io.StringIO(store.export("csv").decode("utf-8-sig")))
    assert row["source"] == f"'{name}"
    assert json.loads(store.export("json"))[0]["source"] == name


def test_two_writers_that_are_killed_lose_no_committed_event(store):
    command = [sys.executable, "-c", WRITER, store.folder]
    writers = [
        subprocess.Popen([*command, name], stdout=subprocess.PIPE, cwd=ROOT) for name in "ab"
    ]
    committed = [int(writer.stdout.readline()) for writer in writers for _ in range(15)]
    for writer in writers:
        writer.kill()
        committed += map(int, writer.communicate()[0].split())
    assert len(set(committed)) == len(committed)
    assert all(Path(store.get(number).clip).stat().st_size == 200_000 for number in committed)
    assert all(Path(e.clip).stat().st_size == 200_000 for e in store.find() if e.clip)


def test_a_full_disk_is_named_and_leaves_the_event_without_a_broken_clip(store):
    def fill(file):
        file.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(HearsightError, match="No space left"):
        store.attach(add(store, "a").id, "clip", fill)
    assert [event.clip for event in store.find()] == [None] and not list(
        store.folder.rglob("*.mp4")
    )


def test_format_1_opens_and_a_newer_format_is_left_alone(store):
    store.folder.mkdir()
    database = sqlite3.connect(store.folder / "events.sqlite")
    database.executescript((ROOT / "tests" / "logic" / "events-1.sql").read_text())
    (event,) = store.find()
    assert (event.label, event.mark, event.details["shares"]) == (
        "fire",
        "confirmed",
        {"known_events": 1},
    )
    database.execute("PRAGMA user_version = 2")
    with pytest.raises(HearsightError, match="newer Hearsight"):
        store.prune()


def play(recorder, start_s, end_s):
    for second in range(start_s, end_s):
        recorder.hold(Frame(second, np.full((32, 32, 3), second * 5, np.uint8)))
        recorder.hold(Sound(second, tone(1) * (second == 20)))


def test_a_live_clip_runs_from_five_seconds_before_to_five_after(tmp_path):
    store = EventStore(tmp_path, Settings())
    recorder = EventRecorder(store, "lobby")
    play(recorder, 0, 22)
    recorder.report(Event(**vars(FIRE) | {"ongoing": True}), np.zeros((32, 32, 3), np.uint8), 22)
    assert wait_for(lambda: [event.clip for event in store.find() if event.picture]) == [None]
    play(recorder, 22, 40)
    recorder.report(FIRE, None, 40)
    recorder.advance(40, [])
    clip = wait_for(lambda: store.find()[0].clip)
    seconds = [round(frame.pixels.mean() / 5) for frame in VideoTrack(clip, every_s=0, longest=32)]
    assert seconds == list(range(15, 29))
    assert np.flatnonzero(np.abs(read_sound(clip)) > 0.2)[0] / RATE == pytest.approx(5, abs=0.1)


def test_an_unwritable_store_costs_the_record_but_not_the_alert(tmp_path):
    (tmp_path / "file").touch()
    announced = []
    recorder = EventRecorder(
        EventStore(tmp_path / "file" / "events", Settings()), "a", None, announced.append
    )
    recorder.report(Event(**vars(FIRE) | {"ongoing": True}), None, 22)
    recorder.close()
    assert len(announced) == 1 and "not being stored" in recorder.failure


@pytest.mark.parametrize(("severity", "rows"), [("critical", 1), ("info", 2)])
def test_an_event_found_again_a_moment_later_is_not_copied_and_hides_no_alert(
    tmp_path, severity, rows
):
    store = EventStore(tmp_path, Settings())
    for event in (FIRE, replace(FIRE, start_s=21, severity=severity)):
        (key,) = event_keys([event], "file", store.keyed("file"))
        store.put(event, source="a", key=key)
    assert len(store.find()) == rows and len(store.find(severity="critical")) == 1
