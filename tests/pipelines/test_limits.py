import os
import struct
import subprocess
import sys
import zlib
from fractions import Fraction

import av
import pytest

from core import Engine, InputError
from core.settings import Settings
from tests.media import ROOT, grey_frames, noise, save

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from core import Engine, InputError
engine = Engine()
analyses = engine.check_violence, engine.classify_scene, engine.monitor, engine.learn_normal
for path in sys.argv[1:]:
    for analyse in analyses:
        try:
            analyse(path)
        except InputError as error:
            print(error)
"""


def png_claiming(side):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(header)
        + chunk(b"IDAT" + zlib.compress(bytes(99)))
        + chunk(b"IEND")
    )


def two_frames_apart(path, seconds, **options):
    with av.open(str(path), "w", options=options) as output:
        stream = output.add_stream("libx264", 1, {"bf": "0"}, width=64, height=48)
        for pts in (0, seconds):
            frame = av.VideoFrame.from_ndarray(grey_frames(1)[0], "rgb24")
            frame.pts, frame.time_base = pts, Fraction(1)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def test_input_past_each_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    os.truncate(save(tmp_path / "huge.wav", noise(1)), 60 * 10**9)
    (tmp_path / "wide.png").write_bytes(png_claiming(16_000))
    (tmp_path / "bomb.png").write_bytes(png_claiming(100_000))
    two_frames_apart(tmp_path / "week.mkv", 7 * 86_400)
    causes = {
        "huge.wav": "50 GB",
        "wide.png": "250 megapixels",
        "bomb.png": "too many pixels",
        "week.mkv": "48 hours",
    }
    command = [sys.executable, "-c", CAPPED, *(tmp_path / name for name in causes)]
    said = subprocess.run(command, capture_output=True, text=True, cwd=ROOT).stdout.splitlines()
    for line, cause in zip(
        said, [cause for cause in causes.values() for _ in range(4)], strict=True
    ):
        assert cause in line


def test_a_length_that_the_file_does_not_state_is_refused_when_it_is_reached(engine, tmp_path):
    with pytest.raises(InputError, match="48 hours"):
        engine.monitor(two_frames_apart(tmp_path / "a.mkv", 10**7, live="1"))
    with pytest.raises(InputError, match="HEARSIGHT_MAX_HOURS"):
        path = save(tmp_path / "a.webm", noise(9), "libopus", 48_000, options={"live": "1"})
        Engine(Settings(max_hours=0.001)).check_violence(path)


def test_a_space_has_tighter_limits(monkeypatch):
    own = Settings()
    monkeypatch.setenv("SPACE_ID", "a/b")
    limits = [name for name in Settings.model_fields if name.startswith("max_")]
    assert len(limits) == 5 and all(
        getattr(Settings(), name) < getattr(own, name) for name in limits
    )
