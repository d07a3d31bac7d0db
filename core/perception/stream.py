"""The one protocol of every analysis, and playing files through it."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from time import perf_counter
from typing import Generic, TypeVar

from core.features.spectra import is_silent
from core.media.container import Progress
from core.media.recording import Recording, arrival_s
from core.media.stream import RATE, Frame, Gap, Item, Sound
from core.perception.coverage import CoverageLog

Result = TypeVar("Result")
_ITEMS_AHEAD, _CHUNKS_BEHIND = 6, 12


class Stopwatch:
    """Time per stage."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = perf_counter()
        try:
            yield
        finally:
            self.seconds[stage] += perf_counter() - start


class Stream(ABC, Generic[Result]):
    """`feed` it frames, sound and gaps, from a file or live, then `finish` it for the result.

    One thread may feed the picture while another feeds the sound. A live stream never ends, so it
    keeps only its last `keep_s` seconds.
    """

    def __init__(self, keep_s: float = math.inf) -> None:
        self.keep_s = keep_s
        self.log = CoverageLog(keep_s)
        self.stopwatch = Stopwatch()

    def prepare(self, frame: Frame) -> Frame:
        """Work on a frame that needs no network. A file's frames get it ahead of `feed`."""
        return frame

    def feed(self, item: Item) -> None:
        if isinstance(item, Frame):
            self.log.add(Gap("picture", item.time_s, item.time_s, self._see(item)))
        elif isinstance(item, Sound):
            for first in range(0, len(item.samples), RATE):
                second = Sound(item.start_s + first / RATE, item.samples[first : first + RATE])
                lack = "silent" if is_silent(second.samples) else ""
                self.log.add(Gap("sound", second.start_s, second.end_s, lack, item.track))
            self._hear(item)
        else:
            self.log.add(item, is_input=False)
            (self._hear if item.sense == "sound" else self._miss)(item)

    def finish(self) -> Result:
        self._flush()
        return self.result()

    @abstractmethod
    def result(self) -> Result:
        """On what has been analysed so far."""

    @abstractmethod
    def _flush(self) -> None:
        """Analyse whatever still waits for more input."""

    @abstractmethod
    def _hear(self, item: Sound | Gap) -> None: ...

    def _see(self, frame: Frame) -> str:
        """Returns the cause of a gap if there is nothing to see in it."""
        return "skipped"

    def _miss(self, gap: Gap) -> None:
        """A gap in the picture. The log has it already."""


def play(recordings: Sequence[Recording], stream: Stream[Result], progress: Progress) -> Result:
    """At full speed: decoding, the picture and the sound each have a thread."""
    sounds: deque[Future[None]] = deque()
    worker = ThreadPoolExecutor(1, "hearsight-sound")
    try:
        for recording in recordings:
            for item in _ahead(iter(recording), stream):
                progress(arrival_s(item), recording.contents.duration_s)
                if isinstance(item, Sound) or (isinstance(item, Gap) and item.sense == "sound"):
                    sounds.append(worker.submit(stream.feed, item))
                else:
                    stream.feed(item)
                while sounds and (sounds[0].done() or len(sounds) > _CHUNKS_BEHIND):
                    sounds.popleft().result()
        for chunk in sounds:
            chunk.result()
    finally:
        worker.shutdown(cancel_futures=True)
    return stream.finish()


def _ahead(items: Iterator[Item], stream: Stream[Result]) -> Iterator[Item]:
    def decoded() -> Item | None:
        with stream.stopwatch("decoding"):
            item = next(items, None)
        return stream.prepare(item) if isinstance(item, Frame) else item

    with ThreadPoolExecutor(1, "hearsight-decoder") as worker:
        waiting = deque(worker.submit(decoded) for _ in range(_ITEMS_AHEAD))
        while (item := waiting.popleft().result()) is not None:
            waiting.append(worker.submit(decoded))
            yield item
