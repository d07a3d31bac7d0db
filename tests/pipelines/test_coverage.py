"""No part of a file is lost without a word, and what gave nothing is never cleared."""

import json
import subprocess
import sys
import threading
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image
from scipy.io import wavfile

from core import InputError
from core.archive.scan import scan
from core.engine import Source
from core.media.pictures import read_photo
from core.media.recording import Recording
from core.media.sound import read_sound
from core.media.stream import RATE, Gap
from core.perception.coverage import CoverageLog
from tests.commands import lines, run
from tests.media import FOREST, HARMLESS, TABLE, THREAT, filmed, frames_of, noise, save
from tests.servers import Served, wait_for

CALM = filmed(read_photo(FOREST, longest=320), 35)


def alerts(result):
    return {event.label: event for event in result.events if event.is_alert}


@pytest.fixture(scope="module")
def flames(data):
    frames = frames_of(data / "videos" / "hazard" / "fire_fireplace.mp4", 7)
    return [np.asarray(Image.fromarray(each).resize(CALM[0].shape[1::-1])) for each in frames]


def recorded(path, pictures=(), sounds=(), *, start_s=0, step_s=Fraction(1, 5)):
    """Any number of tracks of each kind, on a clock that starts at `start_s`."""
    with av.open(str(path), "w") as output:
        videos = [
            output.add_stream("libx264", 1 / step_s, width=f[0].shape[1], height=f[0].shape[0])
            for f in pictures
        ]
        audios = [output.add_stream("aac", RATE, layout="mono") for _ in sounds]
        for stream, frames in zip(videos, pictures, strict=True):
            for index, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
                frame.pts, frame.time_base = int(start_s / step_s) + index, step_s
                output.mux(stream.encode(frame))
            output.mux(stream.encode(None))
        for stream, samples in zip(audios, sounds, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
            frame.sample_rate, frame.pts, frame.time_base = RATE, start_s * RATE, Fraction(1, RATE)
            output.mux(stream.encode(frame) + stream.encode(None))
    return path


def joined(path, *parts):
    """Each part is its frames, its sound and the time at which its clock starts."""
    files = [recorded(path, [f], [sound], start_s=at_s).read_bytes() for f, sound, at_s in parts]
    path.write_bytes(b"".join(files))
    return path


@pytest.mark.parametrize(
    ("clocks_s", "second_s"),
    [((10, 10), 7), ((500, 3), 7), ((10, 20_000), 7), ((10, 50), 40)],
    ids=["restart", "step back", "clock set", "break in recording"],
)
def test_after_a_jump_the_picture_and_the_sound_go_on_together(
    engine, flames, tmp_path, clocks_s, second_s
):
    parts = (CALM, noise(7, 0.002), clocks_s[0]), (flames, read_sound(THREAT), clocks_s[1])
    found = alerts(engine.monitor(joined(tmp_path / "a.ts", *parts)))
    assert found["fire"].start_s == pytest.approx(second_s, abs=1)
    # The alert begins with the first sentence or the second, as Whisper happens to divide them.
    assert 0 <= found["violence"].start_s - found["fire"].start_s <= 2


@pytest.mark.parametrize(("clock_s", "verdict"), [(10, "clear"), (50, "incomplete")])
def test_joined_parts_are_cleared_unless_time_is_missing(engine, tmp_path, clock_s, verdict):
    parts = (CALM, noise(7, 0.002), 10), (CALM, noise(7, 0.002), clock_s)
    result = engine.monitor(joined(tmp_path / "a.ts", *parts))
    assert result.verdict == verdict
    assert ("is missing from 0:07 to 0:40" in result.reason) == (verdict == "incomplete")


def unknown_codec(path):
    save(path := path.with_suffix(".avi"), noise(7, 0.01), frames=CALM)
    path.write_bytes(path.read_bytes().replace(b"H264", b"ZZZZ"))
    return path


def without_parameter_sets(path):
    recorded(path := path.with_suffix(".ts"), [CALM], [noise(7, 0.01)])
    path.write_bytes(path.read_bytes().replace(b"\0\0\0\1\x67", b"\0\0\0\1\x6c"))
    return path


@pytest.mark.parametrize("spoil", [unknown_codec, without_parameter_sets])
def test_a_picture_that_cannot_be_decoded_is_named(engine, tmp_path, spoil):
    result = engine.monitor(path := spoil(tmp_path / "a"))
    assert result.verdict == "incomplete" and "The picture cannot be decoded" in result.reason
    assert (result.coverage.picture, len(result.coverage.sound)) == ((), 1)
    assert not engine.classify_scene(path).complete and engine.check_violence(path).complete


def test_watch_says_that_a_picture_cannot_be_decoded(tmp_path, signal_handlers):
    printed = lines(run("watch", unknown_codec(tmp_path / "a"), "--json"))
    (lost,) = [event for event in printed if event["severity"] == "warning"]
    assert "The picture cannot be decoded" in lost["reason"]


def test_a_second_picture_is_not_cleared_unseen(engine, flames, tmp_path):
    result = engine.monitor(recorded(tmp_path / "a.mkv", [CALM, flames]))
    assert result.verdict == "incomplete" and "Picture track 2 was not analysed" in result.reason


@pytest.mark.parametrize("first", [read_sound(HARMLESS), noise(7, 0)], ids=["talk", "silence"])
def test_every_sound_track_is_heard_and_kept(fresh, tmp_path, first):
    path = recorded(tmp_path / "a.m4a", sounds=[first, read_sound(THREAT)])
    checked, watched = fresh.check_violence(path), fresh.monitor(path)
    assert checked.violent and checked.complete and list(alerts(watched)) == ["violence"]
    assert "break both" in watched.transcript and ("race" in watched.transcript) == first.any()
    (stored,) = [event for event in fresh.keep(path, watched) if event.clip]
    assert np.corrcoef(read_sound(stored.clip)[:99_000], read_sound(THREAT)[:99_000])[0, 1] > 0.5


def test_watch_hears_every_sound_track_of_a_stream(fresh, tmp_path):
    path, events = recorded(tmp_path / "a.mkv", [CALM], [noise(7), read_sound(THREAT)]), []
    with Served(path) as server:
        cameras = fresh.watch(
            [Source(f"http://{server.place}/")], lambda _, e: events.append(e), None
        )
        (running := threading.Thread(target=cameras.run)).start()
        try:
            wait_for(lambda: "violence" in [event.label for event in events if event.is_alert])
        finally:
            cameras.stop.set()
            running.join()


@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts"])
def test_one_frame_of_a_time_lapse_is_enough(engine, flames, tmp_path, ending):
    step_s = Fraction(60 if ending != "ts" else 20)
    path = recorded(tmp_path / f"a.{ending}", [[*CALM[:3], flames[0]]], step_s=step_s)
    assert alerts(engine.monitor(path))["fire"].start_s == pytest.approx(3 * step_s, abs=1)


def test_an_intruder_in_a_time_lapse_is_seen(engine, tmp_path):
    path = recorded(tmp_path / "a.mp4", [frames_of(TABLE, 8, fps=1)[::-3]], step_s=Fraction(60))
    assert alerts(engine.monitor(path, zones=["keep-out:0,0,1,1"]))["intrusion"].start_s == 120


def test_a_lens_that_is_covered_midway_is_an_alert_and_a_fade_is_not(engine, tmp_path):
    paint = filmed(CALM[0] * 0 + 50, 25)
    result = engine.monitor(recorded(tmp_path / "a.mp4", [CALM[:10] + paint]))
    assert alerts(result)["camera_covered"].start_s == 2 and result.coverage.picture == ((0, 2),)
    assert engine.monitor(recorded(tmp_path / "b.mp4", [paint[:10] + CALM])).verdict == "clear"


def test_a_dim_room_with_a_hidden_corner_is_not_covered_but_a_painted_one_is(engine, tmp_path):
    for frames, verdict in (
        (filmed(CALM[0] // 6, 25), "clear"),
        ([CALM[0] * 0 + 90] * 25, "warning"),
    ):
        result = engine.monitor(recorded(tmp_path / "a.mp4", [frames]), zones=["hide:0,0,0.5,0.5"])
        assert result.verdict == verdict


@pytest.mark.parametrize(
    "zones",
    [["hide:0,0,1,1"], ["hide:0,0,0.5,1", "hide:0.5,0,1,1"], ["hide:0,0,0.6,1", "watch:0,0,0.5,1"]],
)
def test_a_picture_that_is_all_hidden_is_not_cleared(engine, tmp_path, zones):
    result = engine.monitor(recorded(tmp_path / "a.mp4", [CALM], [noise(7, 0.01)]), zones=zones)
    assert result.verdict == "incomplete" and "hide all" in result.reason


@pytest.mark.parametrize("value", [1e3, 3e38, np.nan])
def test_a_wild_sample_changes_no_verdict(engine, tmp_path, value):
    samples = read_sound(THREAT)
    samples[2 * RATE] = value
    wavfile.write(tmp_path / "a.wav", RATE, samples)
    result = engine.monitor(tmp_path / "a.wav")
    assert list(alerts(result)) == ["violence"] and result.coverage.complete
    assert "break both" in result.transcript and json.dumps(result.to_dict(), allow_nan=False)


def test_a_wav_that_goes_on_past_its_stated_length_is_not_cleared(engine, tmp_path):
    path = save(tmp_path / "a.wav", noise(2))
    path.write_bytes(path.read_bytes() + (read_sound(THREAT) * 32767).astype("<i2").tobytes())
    assert "cut off at 0:02" in engine.check_violence(path).reason


def test_a_stretch_that_is_not_numbers_is_damage(engine, tmp_path):
    wavfile.write(tmp_path / "a.wav", RATE, np.r_[noise(2), noise(2) * np.nan, noise(2)])
    assert "damaged near" in engine.check_violence(tmp_path / "a.wav").reason


def test_nothing_is_cleared_on_a_sense_that_gave_nothing(engine, tmp_path):
    (folder := tmp_path / "in").mkdir()
    save(folder / "silent.wav", noise(3, 0))
    save(folder / "mute.mkv", noise(3, 0), frames=CALM[:15])
    save(folder / "dead microphone.wav", np.r_[noise(3, 0.01), noise(12, 0)])
    save(folder / "sound ends early.mkv", noise(2, 0.01), frames=CALM)
    found = scan(engine, folder, tmp_path / "out", ["violence", "scene", "monitor"])
    assert len(found) == 12 and {line.urgency for line in found} == {"incomplete"}
    assert all("The sound is" in line.reason + line.details for line in found)


def test_a_blank_photo_is_not_cleared(engine, tmp_path):
    Image.new("RGB", (64, 48)).save(tmp_path / "a.png")
    assert engine.monitor(tmp_path / "a.png").verdict == "incomplete"


@pytest.mark.parametrize(("name", "options"), [("a.png", {}), ("a.jpg", {"progressive": True})])
def test_a_huge_picture_that_must_be_decoded_whole_is_refused(engine, tmp_path, name, options):
    Image.new("L", (9000, 9000)).save(tmp_path / name, **options)
    with pytest.raises(InputError, match="70 megapixels"):
        engine.monitor(tmp_path / name)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux states it")
@pytest.mark.parametrize(
    ("name", "mode", "side"), [("a.png", "RGBA", 8300), ("a.jpg", "L", 15_000)]
)
def test_the_largest_pictures_take_little_memory(tmp_path, name, mode, side):
    Image.new(mode, (side, side)).save(tmp_path / name)
    program = f"""
from core.media.pictures import read_photo
read_photo({str(tmp_path / name)!r}, longest=768)
print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""
    assert int(subprocess.check_output([sys.executable, "-c", program])) < 600_000


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("mp4", "aac"), ("flv", "aac"), ("aiff", "pcm_s16be"), ("wav", "pcm_s16le"), ("mkv", "aac")],
)
def test_files_that_are_joined_are_read_whole_or_have_a_gap(tmp_path, suffix, codec):
    def coverage():
        log = CoverageLog()
        for item in Recording(path):
            log.add(item if isinstance(item, Gap) else Gap("sound", item.start_s, item.end_s, ""))
        return log.coverage()

    path = save(tmp_path / f"a.{suffix}", noise(5), codec)
    assert coverage().complete
    path.write_bytes(path.read_bytes() * 2)
    assert coverage().sound[-1][1] > 9.9 if suffix == "mkv" else not coverage().complete
