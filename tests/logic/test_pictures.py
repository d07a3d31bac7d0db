import av
import numpy as np
import pytest
from PIL import Image

from core import InputError
from core.media.pictures import VideoTrack, read_photo
from core.media.recording import Contents, Recording, contents_of
from core.media.sound import read_sound
from core.media.stream import RATE, Frame, Gap, Sound
from core.media.writing import write_video
from tests.media import grey_frames, save, tone

PIXELS = np.kron([[40, 200, 200], [120, 120, 120]], np.ones((32, 32))).astype("u1")
RGB = np.dstack([PIXELS] * 3)


def sideways():
    image = Image.fromarray(RGB).rotate(90, expand=True)
    exif = image.getexif()
    exif[274] = 6
    return image, {"exif": exif}


@pytest.mark.parametrize(
    ("name", "image", "options"),
    [
        ("a.jpg", *sideways()),
        ("a.jpg", Image.fromarray(RGB).convert("CMYK"), {}),
        ("a.heic", Image.fromarray(RGB), {}),
        ("a.webp", Image.fromarray(RGB).convert("RGBA"), {}),
        ("a.png", Image.fromarray(PIXELS.astype("u2") * 257), {}),
        ("a.mp4", Image.fromarray(RGB), {"format": "PNG"}),
    ],
)
def test_photos_read_alike_however_they_were_saved(tmp_path, name, image, options):
    image.save(tmp_path / name, **options)
    assert contents_of(tmp_path / name).photo
    assert np.abs(read_photo(tmp_path / name, longest=500) - RGB.astype(int)).mean() < 3


def test_a_cut_off_photo_is_refused(tmp_path):
    Image.effect_noise((300, 300), 60).save(tmp_path / "a.jpg")
    (tmp_path / "a.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:5000])
    with pytest.raises(InputError, match="corrupt"):
        read_photo(tmp_path / "a.jpg", longest=500)


def test_a_phones_rotation_is_applied(tmp_path):
    with av.open(tmp_path / "a.mov", "w") as output:
        stream = output.add_stream("libx264", 5, width=64, height=96)
        stream.set_display_rotation(-90)
        stored = av.VideoFrame.from_ndarray(np.rot90(RGB).copy(), "rgb24")
        output.mux(stream.encode(stored) + stream.encode(None))
    (frame,) = VideoTrack(tmp_path / "a.mov", every_s=1, longest=500)
    assert np.abs(frame.pixels - RGB.astype(int)).mean() < 3


def test_written_video_keeps_uneven_times_odd_sizes_and_its_sound(tmp_path):
    times = [0, 0.04, 0.5, 1.75]
    write_video(tmp_path / "a.mp4", (Frame(time, RGB[:63, :95]) for time in times), [tone(2)])
    frames = list(VideoTrack(tmp_path / "a.mp4", every_s=0, longest=500))
    assert [frame.time_s for frame in frames] == pytest.approx(times, abs=0.002)
    assert frames[0].pixels.shape == (62, 94, 3)
    assert len(read_sound(tmp_path / "a.mp4")) / RATE == pytest.approx(2, abs=0.1)


def test_a_recording_gives_frames_before_the_sound_that_covers_them(tmp_path):
    path = save(tmp_path / "a.mkv", tone(2), "flac", frames=grey_frames(15))
    assert contents_of(path) == Contents(False, True, 1, 1, 3, 64 * 48)
    order = [
        (type(item), item.time_s if isinstance(item, Frame) else item.end_s)
        for item in Recording(path, every_s=0.8, longest=64)
    ]
    kinds, times = zip(*order, strict=True)
    assert kinds == (Frame, Frame, Sound, Frame, Sound, Gap, Frame, Gap)
    assert times == pytest.approx([0, 0.8, 1, 1.6, 2, 3, 2.4, 3])
