"""When the violence check's windows are worth an alert, on a stream that goes on and on.

The check flags a few in a hundred harmless windows, and an hour has six hundred. So the longer a
stream has been heard, the more an alert needs a second witness: the tagger, clear words, or time.
"""

from collections import deque
from collections.abc import Sequence

from core.monitor.anomaly.scale import rescaled
from core.taxonomy import OVERLAPPING_TAGS
from core.violence.analyser import HOP_S
from core.violence.result import Window

_WITNESSED = 0.86  # The window's probability that is enough with a witness.
_CLEAR_WORDS = 0.93
_SOON_S = 1.4  # Only live windows follow each other this closely.
_ROW, _ROW_S = 0.97, 20  # Two separate shouts this likely, within this time, are a row.
_MEMORY_S = 3600


class Sentry:
    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._before: Window | None = None
        self._latest: Window | None = None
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
            (within and _is_tagged(tags))
            or self._is_said(window, tags)
            or self._is_row(window, likely)
        ):
            needed = min(needed, _WITNESSED)
        return likely, rescaled(likely, needed)

    def _remember(self, window: Window, likely: float) -> None:
        if window is not self._latest:
            self._before, self._latest = self._latest, window
        if window.sound and (not self._heard or window.end_s - self._heard[-1] >= HOP_S):
            self._heard.append(window.end_s)
        if likely >= _ROW:
            self._shouts.append(window.evidence_s[1])
        for times, kept_s in ((self._heard, _MEMORY_S), (self._shouts, _ROW_S)):
            while times and times[0] < window.end_s - kept_s:
                times.popleft()

    def _is_said(self, window: Window, tags: dict[str, float]) -> bool:
        """Neither a song is a witness, nor words that the next live window no longer hears."""
        sung = tags.get("music", 0) > max(0.3, tags.get("speech", 0))
        before = self._before
        doubted = (
            before is not None and window.end_s - before.end_s < _SOON_S and not _threatens(before)
        )
        return _threatens(window) and not sung and not doubted

    def _is_row(self, window: Window, likely: float) -> bool:
        return likely >= _ROW and any(end_s <= window.evidence_s[0] for end_s in self._shouts)


def _threatens(window: Window) -> bool:
    """A rough translation does not count."""
    return window.language == "en" and (window.branches["language"] or 0) >= _CLEAR_WORDS


def _is_tagged(tags: dict[str, float]) -> bool:
    """A bang is brief, so its tag never gets as sure as a scream's."""
    return is_named(tags, ["scream"]) or is_named(tags, ["gunshot", "explosion"], 0.75, 0.25)


def is_named(
    tags: dict[str, float], wanted: Sequence[str], least: float = 0.8, lead: float = 0.4
) -> bool:
    """A door and a cat pass for a shot and a scream, but the tagger knows them by name."""
    alike = {"speech", *wanted}.union(*(row for row in OVERLAPPING_TAGS if set(row) & set(wanted)))
    own = max(tags.get(tag, 0) for tag in wanted)
    rival = max((score for tag, score in tags.items() if tag not in alike), default=0)
    return own >= least and own >= rival + lead
