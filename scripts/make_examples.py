"""Make the app's examples. The Piper voices used here were trained on public-domain readings."""

from pathlib import Path

import numpy as np

from core.media.sound import RATE
from core.media.writing import write_sound
from core.training.synthesis import speak

FOLDER = Path(__file__).parent.parent / "gradio_app" / "examples"
WOMAN, MAN = "en_US-kristin-medium", "en_US-norman-medium"
SCRIPTS = {
    "calm-threat": [
        (MAN, "Good evening. Pay me by Friday, or I will come back and break both of your arms."),
    ],
    "figure-of-speech": [
        (WOMAN, "That hill nearly killed me, but I am still going to beat you in the race on Sunday."),
    ],
    "plea-amid-talk": [
        (WOMAN, "The delivery came at about nine, and I signed for all four boxes."),
        (MAN, "Good. Put them in the back room, and we can count the stock after lunch."),
        (WOMAN, "I will lock the front door first, and then make us some tea."),
        (MAN, "Somebody is coming in. Sorry, we are closed until two."),
        (WOMAN, "Please put the knife down. Please don't hurt us."),
    ],
}

for name, lines in SCRIPTS.items():
    turns = [np.pad(speak(text, voice), RATE // 3) for voice, text in lines]
    write_sound(FOLDER / f"{name}.ogg", np.concatenate(turns), bit_rate=32_000)
