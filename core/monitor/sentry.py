"""When the violence check's windows are worth an alert, on a stream that goes on and on.

The check flags a few in a hundred harmless windows, and an hour has six hundred. So the longer a
stream has been heard, the more an alert needs a second witness: the tagger, clear words, or time.
"""

from collections import deque

from core.monitor.anomaly.scale import rescaled
from core.taxonomy import VIOLENT_SOUNDS
from core.violence.analyser import HOP_S
from core.violence.result import Window

_WITNESSED = 0.86  # The window's probability that is enough with a witness.
_CLEAR_WORDS = 0.9
_ROW, _ROW_S = 0.93, 20  # Two separate shouts this likely, within this time, are a row.
_MEMORY_S = 3600


class Sentry:
    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._heard: deque[float] = deque()  # When windows with any sound ended, a hop apart.
        self._shouts: deque[float] = deque()  # When their evidence ended.

    def scores(
        self, window: Window, tags: dict[str, float], *, within: bool = True
    ) -> tuple[float, float]:
        """That there may be violence, and that it is worth an alert.

        `tags` are those of one tick, which may lie `within` the window's evidence.
        """
        likely = rescaled(window.probability, self._threshold)
        self._remember(window, likely)
        chances = 2 + sum(end_s <= window.start_s for end_s in self._heard)
        needed = chances**2 / (1 + chances**2)
        if (
            (within and self._is_tagged(tags))
            or self._is_said(window, tags)
            or self._is_row(window, likely)
        ):
            needed = min(needed, _WITNESSED)
        return likely, rescaled(likely, needed)

    def _remember(self, window: Window, likely: float) -> None:
        if window.sound and (not self._heard or window.end_s - self._heard[-1] >= HOP_S):
            self._heard.append(window.end_s)
        if likely >= _ROW:
            self._shouts.append(window.evidence_s[1])
        for times, kept_s in ((self._heard, _MEMORY_S), (self._shouts, _ROW_S)):
            while times and times[0] < window.end_s - kept_s:
                times.popleft()

    @staticmethod
    def _is_tagged(tags: dict[str, float]) -> bool:
        """A door and a cat pass for a shot and a scream, but the tagger knows them by name."""
        violent = max((score for tag, score in tags.items() if tag in VIOLENT_SOUNDS), default=0)
        rivals = (score for tag, score in tags.items() if tag not in (*VIOLENT_SOUNDS, "speech"))
        return violent >= 0.75 and violent >= max(rivals, default=0) + 0.25

    @staticmethod
    def _is_said(window: Window, tags: dict[str, float]) -> bool:
        """Neither a rough translation nor a song is a witness."""
        sung = tags.get("music", 0) > max(0.3, tags.get("speech", 0))
        return (
            not sung
            and window.language == "en"
            and (window.branches["language"] or 0) >= _CLEAR_WORDS
        )

    def _is_row(self, window: Window, likely: float) -> bool:
        return likely >= _ROW and any(end_s <= window.evidence_s[0] for end_s in self._shouts)
