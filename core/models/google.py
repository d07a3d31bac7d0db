"""Google's speech recogniser. Used only on request, since speech leaves the machine."""

import numpy as np

from core.errors import ModelError
from core.media.sound import RATE
from core.settings import Settings


def recognise(samples: np.ndarray, settings: Settings) -> str:
    """The English words in levelled sound; empty when Google makes out none."""
    import speech_recognition

    recogniser = speech_recognition.Recognizer()
    recogniser.operation_timeout = settings.google_timeout_s
    audio = speech_recognition.AudioData((samples * 32767).astype("<i2").tobytes(), RATE, 2)
    try:
        return recogniser.recognize_google(audio, endpoint=str(settings.google_endpoint))
    except speech_recognition.UnknownValueError:
        return ""
    except (speech_recognition.RequestError, OSError, ValueError, KeyError) as error:
        raise ModelError(f"Google's recogniser gave no answer ({error}).") from error
