"""Make the app's examples. `gradio_app/examples/CREDITS.md` names the sources.

    python scripts/make_examples.py /usr/share/wallpapers

The folder is that of Debian's plasma-workspace-wallpapers package.
"""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy import signal
from skimage import data

from core.media.stream import RATE, Frame
from core.media.writing import write_sound, write_video
from core.training.synthesis import speak

FOLDER = Path(__file__).parent.parent / "gradio_app" / "examples"
WOMAN, MAN = "en_US-kristin-medium", "en_US-norman-medium"
SCRIPTS = {
    "calm-threat": [
        (MAN, "Good evening. Pay me by Friday, or I will come back and break both of your arms."),
    ],
    "figure-of-speech": [
        (WOMAN, "That hill nearly killed me, but I will still beat you in the race on Sunday."),
    ],
    "plea-amid-talk": [
        (WOMAN, "The delivery came at about nine, and I signed for all four boxes."),
        (MAN, "Good. Put them in the back room, and we can count the stock after lunch."),
        (WOMAN, "I will lock the front door first, and then make us some tea."),
        (MAN, "Somebody is coming in. Sorry, we are closed until two."),
        (WOMAN, "Please put the knife down. Please don't hurt us."),
    ],
}
FPS = 15


def wallpaper(name: str) -> Image.Image:
    return Image.open(Path(sys.argv[1]) / name / "contents" / "images" / "2560x1600.jpg")


def pan(picture: Image.Image, start_s: float, seconds: float) -> Iterator[Frame]:
    wide = np.asarray(ImageOps.fit(picture, (600, 320)))
    for index, left in enumerate(np.linspace(0, 120, int(seconds * FPS)).astype(int)):
        yield Frame(start_s + index / FPS, wide[:, left : left + 480].copy())


def surf(seconds: int) -> np.ndarray:
    """A rumble under a hiss that swells and ebbs."""
    time = np.arange(seconds * RATE) / RATE
    white = np.random.default_rng(0).standard_normal((2, len(time)))
    swell = 0.15 + np.sin(np.pi * (time / 4.3) ** 1.1) ** 4
    rumble = signal.sosfilt(signal.butter(2, 500, fs=RATE, output="sos"), white[0])
    hiss = signal.sosfilt(signal.butter(1, 1200, fs=RATE, output="sos"), white[1])
    return 0.15 * (rumble * (0.4 + swell) + hiss * swell)


def alarm(seconds: int) -> np.ndarray:
    time = np.arange(seconds * RATE) / RATE
    return 0.2 * np.sin(2 * np.pi * 2050 * time) * (time % 0.125 < 0.07) * (time % 1 < 0.5)


for name, lines in SCRIPTS.items():
    turns = [np.pad(speak(text, voice), RATE // 3) for voice, text in lines]
    write_sound(FOLDER / f"{name}.ogg", np.concatenate(turns), bit_rate=32_000)

wallpaper("Path").resize((640, 400)).save(FOLDER / "path.jpg")
write_sound(FOLDER / "surf.ogg", surf(9))
walk = chain(pan(wallpaper("Path"), 0, 7.5), pan(wallpaper("EveningGlow"), 7.5, 7.5))
write_video(FOLDER / "walk.mp4", walk, [np.pad(surf(8), (7 * RATE, 0))])

pictures = data.astronaut()[:340], data.coffee()
table = chain(*(pan(Image.fromarray(each), 4 * i, 4) for i, each in enumerate(pictures)))
talk = speak("That is the timer. Your coffee is ready.", WOMAN)
sound = np.concatenate([alarm(4), np.pad(talk, (0, 4 * RATE))[: 4 * RATE]])
write_video(FOLDER / "table.mp4", table, [sound])
