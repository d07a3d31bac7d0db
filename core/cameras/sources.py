"""What `hearsight watch` follows. An address may hold a password, so only `name` is ever shown."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from core.errors import InputError
from core.settings import read_toml

DEVICES = ("v4l2", "alsa", "pulse", "avfoundation", "dshow")
_SCHEMES = ("rtsp", "rtsps", "http", "https")


@dataclass(frozen=True)
class Source:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    address: str = field(repr=False)
    microphone: str | None = field(default=None, repr=False)  # A second address, for the sound.
    name: str = ""
    mode: str = "room"
    profile: str | None = None
    zones: tuple[str, ...] = ()
    sensitivity: str | None = None


def kind_of(address: str) -> str:
    """`stream`, `file`, or the kind of device."""
    scheme = address.partition(":")[0].lower()
    if address.startswith("/dev/video"):
        return "v4l2"
    if "://" in address and scheme not in _SCHEMES:
        raise InputError(f"A source's address must begin with one of {', '.join(_SCHEMES)}.")
    return "stream" if "://" in address else scheme if scheme in DEVICES else "file"


def shown(address: str) -> str:
    """Of a stream, only the host: cameras take secrets in the path and the query too."""
    if (kind := kind_of(address)) == "file":
        if not Path(address).exists():  # It may be an address that lacks its scheme.
            name = "A source" if re.search(r"[@?=]", address) else address
            raise InputError(f"{name} is no file, device or stream. Check its spelling.")
        return Path(address).name
    if kind != "stream":
        return address
    scheme, _, rest = address.partition("://")
    credentials, _, place = rest.rpartition("@")
    if re.search(r"[/?#]", credentials):  # There is no telling where the password ends.
        return f"{scheme} camera"
    return f"{scheme}://{re.split(r'[/?#]', place)[0]}"


def named(sources: Iterable[Source]) -> dict[str, Source]:
    """By the names that events carry. A name that repeats is numbered."""
    counts: Counter[str] = Counter()
    found = {}
    for source in sources:
        name, *_ = map(shown, filter(None, [source.address, source.microphone]))
        counts[name := source.name or name] += 1
        found[f"{name} #{counts[name]}" if counts[name] > 1 else name] = source
    return found


def read_sources(path: Path) -> list[Source]:
    """A TOML file with a `[[source]]` table for each."""
    try:
        return TypeAdapter(list[Source]).validate_python(read_toml(path).get("source", []))
    except ValidationError as error:
        problems = "; ".join(f"{' '.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise InputError(f"A source in {path.name} is not valid. {problems}.") from None
