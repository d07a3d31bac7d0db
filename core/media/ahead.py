"""Decoding on a thread of its own, so that it overlaps with analysis."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def ahead(items: Iterable[T], count: int = 6) -> Iterator[T]:
    """The same items, none of which is None, with up to `count` of them made in advance."""
    iterator = iter(items)
    with ThreadPoolExecutor(1, "hearsight-decoder") as worker:
        waiting = deque(worker.submit(next, iterator, None) for _ in range(count))
        while (item := waiting.popleft().result()) is not None:
            waiting.append(worker.submit(next, iterator, None))
            yield item
