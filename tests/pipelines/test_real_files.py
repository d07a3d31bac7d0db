"""A file as people really save it gives the answer of a clean one, in every analysis."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from core import Engine, InputError
from core.media.pictures import VideoTrack, read_photo
from core.media.sound import read_sound
from core.media.stream import RATE
from core.media.writing import jpeg
from core.settings import Settings
from core.training.clips import read_manifest
from tests.commands import lines, run
from tests.media import FOREST, HARMLESS, ROOT, THREAT, even, filmed, noise, save

PHOTO = read_photo(FOREST, longest=320)


def with_cover(path, samples):
    with av.open(str(path), "w") as output:
        audio = output.add_stream("libmp3lame", RATE, layout="mono")
        cover = output.add_stream("mjpeg", width=320, height=200, pix_fmt="yuvj420p")
        cover.disposition = av.stream.Disposition.attached_pic
        packet = av.Packet(jpeg(PHOTO))
        packet.stream = cover
        output.mux(packet)
        frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        output.mux(audio.encode(frame) + audio.encode(None))
    return path


SOUNDS = {
    "cover.mp3": with_cover,
    "a.m4a": lambda path, x: save(path, x, "aac", 44_100),
    "a.flac": lambda path, x: save(path, x, "flac", 96_000),
    "telephone.wav": lambda path, x: save(path, x, "pcm_mulaw", 8000),
    "24 bit \u00e9.wav": lambda path, x: save(path, x, "pcm_s24le", 48_000),
    "quiet float.wav": lambda path, x: save(path, x / 200, "pcm_f32le"),
    "clipped.wav": lambda path, x: save(path, (x * 8).clip(-1, 1)),
    "surround.wav": lambda path, x: save(path, np.outer([0, 0, 1, 0, 0, 0], x)),
    "opposed.wav": lambda path, x: save(path, np.outer([1, -1], x)),
    "browser.webm": lambda path, x: save(path, x, "libopus", 48_000, options={"live": "1"}),
    "across an edge.wav": lambda path, x: save(path, np.r_[noise(7, 0.001), x, noise(6, 0.001)]),
}


@pytest.mark.parametrize("name", SOUNDS)
def test_a_sound_gets_the_same_verdict_however_it_was_saved(engine, tmp_path, name):
    harmless = engine.check_violence(SOUNDS[name](tmp_path / name, read_sound(HARMLESS)))
    path = SOUNDS[name](tmp_path / name, read_sound(THREAT))
    threat, watched = engine.check_violence(path), engine.monitor(path)
    assert (threat.violent, harmless.violent, threat.complete) == (True, False, True)
    assert watched.verdict == "critical" and watched.timeline[0].seen is None
    assert engine.classify_scene(path).branches["image"] is None


def test_amr_gets_the_same_verdict(engine):
    """PyAV cannot write AMR, so these two are the app's examples, converted with SoX."""
    files = [ROOT / "tests" / "files" / f"{clip.stem}.amr" for clip in (THREAT, HARMLESS)]
    assert [engine.check_violence(file).violent for file in files] == [True, False]


def video(path, codec="libx264", pixels=None, *, times=range(10), options=None, **stream):
    pixels = even(PHOTO) if pixels is None else pixels
    with av.open(str(path), "w") as output:
        height, width, _ = pixels.shape
        track = output.add_stream(codec, 25, options, width=width, height=height, **stream)
        for time in times:
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = time * 5, Fraction(1, 25)
            output.mux(track.encode(frame))
        output.mux(track.encode(None))
    return path


def resized_midway(path):
    halves = [(even(PHOTO), range(5)), (even(PHOTO[::2, ::2]), range(5, 10))]
    path.write_bytes(b"".join(video(path, pixels=p, times=t).read_bytes() for p, t in halves))
    return path


VIDEOS = {
    "hevc 10 bit.mov": lambda path: video(
        path, "libx265", pix_fmt="yuv420p10le", options={"x265-params": "log-level=none"}
    ),
    "variable.mkv": lambda path: video(path, times=[0, 1, 2, 7, 8, 20]),
    "odd.mp4": lambda path: video(path, pixels=PHOTO[:199, :317].copy(), pix_fmt="yuv444p"),
    "resized.ts": resized_midway,
    "interlaced.ts": lambda path: video(path, options={"flags": "+ildct+ilme"}),
    "squeezed.mp4": lambda path: video(
        path, pixels=even(PHOTO[:, ::2]), options={"x264-params": "sar=2/1"}
    ),
    "a.avi": lambda path: video(path, "mpeg4"),
    "single frame.mp4": lambda path: video(path, times=[0]),
    "grey.mkv": lambda path: video(path, "ffv1", pix_fmt="gray"),
}


@pytest.mark.parametrize("name", VIDEOS)
def test_a_video_gets_the_same_answers_however_it_was_saved(engine, tmp_path, name):
    path = VIDEOS[name](tmp_path / name)
    for frame in VideoTrack(path, every_s=0, longest=320):
        assert frame.pixels.shape == pytest.approx(PHOTO.shape, abs=3)
    scene, result = engine.classify_scene(path), engine.monitor(path, mode="industrial")
    assert (scene.label, scene.notices, result.verdict) == ("forest", (), "clear")
    engine.render(path, result, tmp_path / "out.mp4")


def test_a_photo_with_the_wrong_ending_is_a_photo_to_every_command(tmp_path):
    Image.fromarray(PHOTO).save(path := tmp_path / "f\u00f4ret 1.mp4", "HEIF")
    assert lines(run("scene", path, "--json"))[0]["label"] == "forest"
    assert lines(run("monitor", path, "--json"))[0]["duration_s"] == 0


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.wav", "pcm_s16le", {}),
        ("a.mp3", "libmp3lame", {}),
        ("a.flac", "flac", {}),
        ("a.mkv", "aac", {}),
        ("a.avi", "pcm_s16le", {}),
        ("a.m4a", "aac", {"movflags": "faststart"}),
    ],
)
def test_a_cut_off_recording_says_where_it_stopped_and_is_not_cleared(
    engine, tmp_path, name, codec, options
):
    path = save(tmp_path / name, noise(12, 0.01), codec, options=options)
    assert engine.check_violence(path).complete
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * 0.55)])
    checked, watched = engine.check_violence(path), engine.monitor(path)
    assert not checked.complete and "does not clear it" in checked.reason
    assert watched.verdict == "incomplete"
    for result in (checked, watched, engine.classify_scene(path)):
        assert any(f"cut off at 0:0{second}" in result.notices[0] for second in (4, 5, 6, 7))


def test_a_video_without_its_index_names_the_cause(engine, tmp_path):
    path = save(tmp_path / "a.mp4", frames=filmed(PHOTO, 10))
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(InputError, match="cut off before its index"):
        engine.monitor(path)


@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\nhttp://{place}/a.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{file}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile http://{place}/a.ts\n",
    ],
)
def test_a_playlist_opens_no_other_file_or_address(engine, webhook, tmp_path, text):
    (tmp_path / "a.m3u8").write_text(text.format(place=webhook.place, file=THREAT))
    for analyse in (engine.check_violence, engine.classify_scene, engine.monitor):
        with pytest.raises(InputError, match="could not be decoded"):
            analyse(tmp_path / "a.m3u8")
    assert webhook.requests == 0


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_manifest_is_read_as_a_spreadsheet_saves_it(tmp_path, separator):
    text = "File,Label,Group,Source,Split\r\ncalls\\z\u00e9.wav,NA ,007,own,Train\r\n,,,,\r\n"
    (tmp_path / "manifest.csv").write_bytes(text.replace(",", separator).encode("utf-8-sig"))
    (row,) = read_manifest(tmp_path, "train").itertuples()
    assert (row.path, row.label, row.group) == (tmp_path / "calls" / "z\u00e9.wav", "NA", "007")
    (tmp_path / "manifest.csv").write_bytes(text.encode("cp1252"))
    with pytest.raises(InputError, match="not UTF-8"):
        read_manifest(tmp_path, "train")


def test_settings_are_read_as_a_windows_editor_saves_them(tmp_path, monkeypatch):
    text = "keep_days = 7\r\npreset = 'advanced'\r\n[weights]\r\nmotion = 2\r\n"
    (tmp_path / "settings.toml").write_bytes(text.encode("utf-8-sig"))
    monkeypatch.setenv("HEARSIGHT_PRESET", "basic\r")
    settings = Engine(Settings(home=tmp_path)).settings
    assert (settings.keep_days, settings.preset, settings.weights.motion) == (7, "basic", 2)
    (tmp_path / "settings.toml").write_bytes(text.encode("utf-16"))
    with pytest.raises(InputError, match="not UTF-8"):
        Settings(home=tmp_path)
