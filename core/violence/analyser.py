"""Scoring a stream of sound, window by window."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from core.features.spectra import timbre
from core.media.windows import EagerWindower, Excerpt, Windower
from core.models.listener import Hearing, Listener
from core.models.runtime import Runtime
from core.models.sound_encoder import WINDOW_S
from core.models.transcriber import Speech
from core.violence.acoustic import AcousticBranch
from core.violence.fusion import FUSION, Fusion, fusion_inputs, without_words
from core.violence.language import LanguageBranch
from core.violence.result import Window

HOP_S = 6.0  # Anything up to 4 s long is whole in some window.
_SILENCE = {"acoustic": 0.0, "language": None, "voice": 0.0, "sound": 0.0, "forest": 0.0}


def windower(*, live: bool) -> Windower:
    return (EagerWindower if live else Windower)(window_s=WINDOW_S, hop_s=HOP_S)


class Scorer:
    """The branches and their fusion. It keeps nothing between calls, so streams share one."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.language = LanguageBranch(runtime)

    @cached_property
    def acoustic(self) -> AcousticBranch:
        return AcousticBranch.load(self.runtime.checkpoint)

    @cached_property
    def fusion(self) -> Fusion:
        return Fusion.load(self.runtime.checkpoint(FUSION))

    def score(self, excerpt: Excerpt, hearing: Hearing | None) -> Window:
        if hearing is None:
            return Window(excerpt.start_s, excerpt.end_s, 0.0, dict(_SILENCE))
        text = hearing.speech.text if hearing.speech else ""
        (language,) = self.language.score([text])
        heard = self.acoustic.score(hearing.embedding, timbre(hearing.samples))
        inputs = fusion_inputs([heard], [language])
        fused, acoustic = self.fusion.probabilities(np.vstack([inputs, without_words(inputs)]))
        threats = self.language.threatening_parts(text) if (language or 0) >= 0.5 else ()
        span_s = heard.span_s
        if hearing.speech and threats and (language or 0) > acoustic:
            span_s = _when_said(threats, hearing.speech)
        first_s, last_s = (min(excerpt.start_s + time_s, excerpt.end_s) for time_s in span_s)
        return Window(
            excerpt.start_s,
            excerpt.end_s,
            float(fused),
            {
                "acoustic": float(acoustic),
                "language": language,
                "voice": heard.voice,
                "sound": heard.sound,
                "forest": heard.forest,
            },
            transcript=text,
            language=hearing.speech.language if hearing.speech else None,
            threats=threats,
            sound=heard.heard,
            evidence_s=(round(first_s, 2), round(last_s, 2)),
        )


def _when_said(parts: tuple[str, ...], speech: Speech) -> tuple[float, float]:
    """From their place in the transcript, as if the pace were even."""
    letters = speech.text.find(parts[0]), speech.text.rfind(parts[-1]) + len(parts[-1])
    first_s, last_s = np.interp(letters, (0, len(speech.text)), speech.span_s)
    return float(first_s), float(last_s)


class ViolenceAnalyser:
    """One stream: its `windower` cuts it, and `score` judges the pieces."""

    def __init__(self, scorer: Scorer, *, live: bool = False) -> None:
        self.listener = Listener(scorer.runtime)
        self.windower = windower(live=live)
        self._scorer = scorer

    def score(self, excerpts: Iterable[Excerpt]) -> list[Window]:
        """Those that are given together are transcribed together, which is faster."""
        excerpts = list(excerpts)
        hearings = self.listener.hear([excerpt.samples for excerpt in excerpts])
        return list(map(self._scorer.score, excerpts, hearings))
