"""Embeddings kept between training runs, under `HEARSIGHT_HOME/cache`."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import joblib

from core.settings import Settings

T = TypeVar("T")
# Raise this when composing, degrading or embedding changes.
_VERSION = 2


def cached(
    settings: Settings,
    recipe: object,
    files: Iterable[Path],
    compute: Callable[[], T],
    *,
    mapped: bool = False,
) -> T:
    """`compute()`, unless it has already run for this recipe on these very files.

    With `mapped`, its arrays stay on the disk until they are read.
    """
    stamps = [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    key = hashlib.sha256(repr((_VERSION, recipe, stamps)).encode()).hexdigest()[:20]
    path = settings.home / "cache" / f"{key}.joblib"
    if not path.exists():
        value = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        joblib.dump(value, path.with_suffix(".draft"))
        path.with_suffix(".draft").replace(path)
    return joblib.load(path, mmap_mode="r" if mapped else None)
