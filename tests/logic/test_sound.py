import wave

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import wavfile
from scipy.signal import resample_poly

from core import InputError
from core.media.recording import Recording
from core.media.sound import SoundTrack, read_sound
from core.media.stream import RATE, Gap, Sound, Windower
from tests.media import grey_frames, noise, save, tone


def pitch(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.wav", "pcm_u8", 8000),
        ("a.wav", "pcm_s24le", 96000),
        ("a.wav", "pcm_f32le", 44100),
        ("a.mp3", "libmp3lame", 44100),
        ("a.m4a", "aac", 48000),
        ("a.flac", "flac", 22050),
        ("caf\u00e9 1.webm", "libopus", 48000),
    ],
)
def test_formats_decode_to_the_same_sound(tmp_path, name, codec, rate):
    samples = read_sound(save(tmp_path / name, tone(2), codec, rate))
    assert len(samples) / RATE == pytest.approx(2, abs=0.06)
    assert pitch(samples) == pytest.approx(440, abs=1)


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (0, 1), (0, 0, 1, 0, 0, 0)])
def test_no_channel_layout_loses_the_sound(tmp_path, gains):
    samples = read_sound(save(tmp_path / "a.wav", np.outer(gains, tone(1))))
    assert np.corrcoef(samples, tone(1))[0, 1] > 0.999


def test_a_late_sound_track_keeps_its_place(tmp_path):
    path = save(tmp_path / "late.mkv", tone(1), "flac", frames=grey_frames(20), start_s=2)
    assert np.flatnonzero(read_sound(path))[0] / RATE == pytest.approx(2, abs=0.01)


def test_content_matters_and_not_the_extension(tmp_path):
    path = save(tmp_path / "a.mp3", tone(1), "libmp3lame").rename(tmp_path / "a.wav")
    assert pitch(read_sound(path)) == pytest.approx(440, abs=1)


def test_damage_midway_is_reported_and_the_rest_is_read(tmp_path):
    path = save(tmp_path / "a.m4a", noise(20), "aac")
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 3000] = b"\xff" * 3000
    path.write_bytes(content)
    assert len(read_sound(path)) / RATE == pytest.approx(20, abs=0.2)
    gap = next(item for item in SoundTrack(path).items() if isinstance(item, Gap))
    assert (gap.cause, int(gap.start_s)) == ("damaged", 10)


@pytest.mark.parametrize("rate", [RATE, 48_000])
@pytest.mark.parametrize("value", [50, -1e4, 3e38, np.inf, np.nan])
def test_a_wild_sample_costs_a_few_milliseconds_and_no_more(tmp_path, value, rate):
    samples = resample_poly(tone(2), rate, RATE).astype("f4")
    samples[rate] = value
    wavfile.write(tmp_path / "a.wav", rate, samples)
    wrong = ~(np.abs(read_sound(tmp_path / "a.wav") - tone(2)) < 0.05)
    assert wrong[100:-100].sum() < RATE // 50


def test_float_sound_over_full_scale_is_not_wild(tmp_path):
    wavfile.write(tmp_path / "a.wav", RATE, loud := np.r_[tone(0.7) / 50, tone(0.3) * 40])
    assert np.array_equal(read_sound(tmp_path / "a.wav"), loud)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.wav", b"", "is empty"),
        ("a.wav", b"RIFF\0\0\0\0WAVEjunk" * 9, "corrupt"),
        ("a.mp3", b"not a recording" * 99, "corrupt"),
        ("a.mp4", bytes(range(256)) * 9, "corrupt"),
        ("notes.txt", b"Some notes.\n" * 99, "not a media file"),
    ],
)
def test_unusable_files_name_their_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} .*{cause}"):
        read_sound(tmp_path / name)


def test_missing_files_folders_and_soundless_files_name_their_cause(tmp_path):
    with wave.open(str(tmp_path / "header.wav"), "w") as header:
        header.setparams((1, 2, RATE, 0, "NONE", ""))
    for path, cause in [
        (tmp_path / "gone.wav", "does not exist"),
        (tmp_path, "is a folder"),
        (save(tmp_path / "mute.mp4", frames=grey_frames(3)), "has no sound track"),
        (tmp_path / "header.wav", "empty sound track"),
    ]:
        with pytest.raises(InputError, match=cause):
            list(Recording(path))


def test_a_playlist_cannot_open_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "private.wav", tone(1))
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile private.wav\n")
    with pytest.raises(InputError):
        read_sound(tmp_path / "list.wav")


@given(st.lists(st.integers(1, 4000), min_size=1, max_size=12))
def test_windows_cover_the_stream_however_it_is_chunked(sizes):
    stream = np.arange(sum(sizes), dtype="f4")
    windower = Windower(window_s=0.1, hop_s=0.06)
    chunks = map(Sound, np.cumsum([0, *sizes]) / RATE, np.split(stream, np.cumsum(sizes)[:-1]))
    windows = [w for chunk in chunks for w in windower.feed(chunk)] + list(windower.finish())
    size = min(1600, len(stream))
    starts = [*range(0, len(stream) - size, 960), len(stream) - size]
    assert [round(window.start_s * RATE) for window in windows] == starts
    for start, window in zip(starts, windows, strict=True):
        assert np.array_equal(window.samples, stream[start : start + size])
