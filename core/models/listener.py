"""One hearing of a window of sound: its embedding, and the words in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.errors import ModelError
from core.features.spectra import is_silent, level
from core.models import google
from core.models.runtime import Runtime
from core.models.sound_encoder import Embedding, SoundEncoder
from core.models.transcriber import Speech, Transcriber
from core.models.voice_activity import FRAME_S, VoiceActivity

# Whisper invents text on silence, music and noise, so it sees only windows with this much speech.
_MIN_SPEECH_S = 0.25


@dataclass(frozen=True)
class Hearing:
    samples: np.ndarray  # Levelled.
    embedding: Embedding
    speech: Speech | None  # None when nobody speaks.


class Listener:
    """Listens to one stream."""

    def __init__(self, runtime: Runtime) -> None:
        self._settings = runtime.settings
        self._encoder = SoundEncoder(runtime)
        self._voice_activity = VoiceActivity(runtime)
        self._transcriber = Transcriber(runtime)
        self.notices: list[str] = []
        self.used_google = False

    def hear(self, windows: Sequence[np.ndarray], *, words: bool = True) -> list[Hearing | None]:
        """One hearing per window, or None for a silent one."""
        sounds = {i: level(window) for i, window in enumerate(windows) if not is_silent(window)}
        encodings = {i: self._encoder.encode(sound) for i, sound in sounds.items()}
        voiced = {i: self._voice_activity.voiced(sound) for i, sound in sounds.items() if words}
        spoken = [i for i in voiced if voiced[i].sum() * FRAME_S >= _MIN_SPEECH_S]
        transcripts = self._transcriber.transcribe(
            [encodings[i][1] for i in spoken], [voiced[i] for i in spoken]
        )
        speech = {
            i: self._with_chosen_recogniser(transcript, sounds[i])
            for i, transcript in zip(spoken, transcripts, strict=True)
        }
        return [
            Hearing(sounds[i], encodings[i][0], speech.get(i)) if i in sounds else None
            for i in range(len(windows))
        ]

    def _with_chosen_recogniser(self, local: Speech, samples: np.ndarray) -> Speech:
        """Google would misread other languages as English, and after one failure it is let be."""
        if self._settings.recogniser != "google" or local.language != "en" or self.notices:
            return local
        try:
            text = google.recognise(samples, self._settings)
        except ModelError as error:
            self.notices.append(f"{error} Whisper transcribed the speech instead.")
            return local
        self.used_google = True
        return replace(local, text=text or local.text)
