"""Recordings for the tests, and ways to save them."""

from pathlib import Path

import av
import numpy as np
from scipy import signal

from core.media.pictures import VideoTrack
from core.media.stream import RATE

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"
EXAMPLES = ROOT / "gradio_app" / "examples"
THREAT = EXAMPLES / "calm-threat.ogg"
HARMLESS = EXAMPLES / "figure-of-speech.ogg"
FOREST = EXAMPLES / "path.jpg"
TABLE = EXAMPLES / "table.mp4"


def tone(seconds, hertz=440):
    return (0.5 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * RATE)) / RATE)).astype("f4")


def noise(seconds, level=0.1):
    return np.random.default_rng(0).normal(0, level, int(seconds * RATE)).astype("f4")


def save(
    path, samples=None, codec="pcm_s16le", rate=RATE, *, frames=(), fps=5, start_s=0, **options
):
    """Write 16 kHz `samples`, mono or (channels, samples), and RGB `frames`."""
    with av.open(str(path), "w", **options) as output:
        if len(frames):
            height, width, _ = frames[0].shape
            video = output.add_stream("libx264", fps, {"preset": "ultrafast"})
            video.width, video.height = width, height
        if samples is not None:
            channels = signal.resample_poly(np.atleast_2d(samples), rate, RATE, axis=1)
            layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(channels)]
            audio = output.add_stream(codec, rate, layout=layout)
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(channels, "f4"), "fltp", layout)
            frame.sample_rate, frame.pts = rate, int(start_s * rate)
            output.mux(audio.encode(frame) + audio.encode(None))
        if len(frames):
            for pixels in frames:
                output.mux(video.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            output.mux(video.encode(None))
    return path


def frames_of(path, seconds, *, fps=5, longest=480):
    track = VideoTrack(path, every_s=1 / fps, longest=longest, span_s=(0, seconds - 0.01))
    return [even(frame.pixels) for frame in track]


def even(pixels):
    return np.ascontiguousarray(pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2])


def filmed(pixels, count):
    """A still scene through a noisy sensor."""
    grain = np.random.default_rng(0).normal(0, 2, (count, *even(pixels).shape[:2], 1))
    return list((even(pixels) + grain).clip(0, 255).astype(np.uint8))


def grey_frames(count, level=128):
    return [np.full((48, 64, 3), level, np.uint8)] * count
