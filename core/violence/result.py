"""What the violence check returns."""

from dataclasses import dataclass

from core.records import Record


@dataclass(frozen=True)
class Window(Record):
    """The evidence from one stretch of sound."""

    start_s: float
    end_s: float
    probability: float
    branches: dict[str, float | None]  # None where a branch had nothing to judge.
    transcript: str = ""  # In English. Empty when nobody speaks, or the words are unclear.
    language: str | None = None  # What was spoken; None when nobody speaks.
    threats: tuple[str, ...] = ()  # The parts of the transcript that read as a threat or a plea.
    sound: str | None = None  # The likeliest violent sound, however unlikely; None in silence.
    flagged: bool = False
    evidence_s: tuple[float, float] = (0, 0)  # Roughly when the likeliest evidence is heard.


@dataclass(frozen=True)
class ViolenceResult(Record):
    """The verdict on a recording."""

    violent: bool
    probability: float
    threshold: float
    reason: str
    branches: dict[str, float | None]
    transcript: str
    windows: tuple[Window, ...]
    notices: tuple[str, ...]  # What could not be analysed, or was analysed differently.
    models: tuple[str, ...]
    complete: bool = True  # False where the recording is damaged or cut off.

    @property
    def duration_s(self) -> float:
        return self.windows[-1].end_s
