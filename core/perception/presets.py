"""Three settings of one pipeline."""

from dataclasses import dataclass, replace
from pathlib import Path

from core.errors import InputError
from core.media.recording import Recording
from core.models.catalogue import DETR
from core.models.runtime import NetworkSpec
from core.settings import Settings

DETECTOR = NetworkSpec("Object detector", "detectors.QuickDetr", DETR, bfloat16=True)
EXACT_DETECTOR = NetworkSpec("Exact object detector", "detectors.Detr", DETR, bfloat16=True)
ENSEMBLE = ("wav2vec2", "ast", "hubert")
FUSION_NETWORKS = {
    name: NetworkSpec(title, f"fusion.{graph}", checkpoint=f"monitor/fusion-{name}.safetensors")
    for name, title, graph in (
        ("light", "Light transformer", "Light"),
        ("attention", "Cross-attention", "CrossAttention"),
    )
}


@dataclass(frozen=True)
class Preset:
    name: str
    frame_s: float  # How often a frame is analysed.
    detect_s: float  # How often the leading detector runs while anything moves.
    check_s: float | None  # How often DETR checks YOLO when nothing is doubtful; None for never.
    detr_side: int
    longest_side: int
    flow: str
    denoise: bool
    fusion: str  # `average`, `light` or `attention`.
    members: tuple[str, ...] = ()  # Those of the audio ensemble that join Whisper.
    detector: NetworkSpec = DETECTOR

    def recording(self, path: Path, chunk_s: float = 1) -> Recording:
        return Recording(path, every_s=self.frame_s, longest=self.longest_side, chunk_s=chunk_s)

    def for_photo(self) -> "Preset":
        """A photo has no real time to keep up with, so it gets a closer look."""
        return replace(self, detr_side=max(self.detr_side, 512))


PRESETS = {
    preset.name: preset
    for preset in (
        Preset("basic", 0.2, 0.2, None, 320, 640, "tvl1", True, "light", ("ast",)),
        Preset("standard", 0.1, 0.4, 4.0, 384, 768, "dis", False, "average"),
        Preset(
            "advanced",
            0.1,
            0.2,
            0.2,
            800,
            1333,
            "tvl1",
            True,
            "attention",
            ENSEMBLE,
            EXACT_DETECTOR,
        ),
    )
}


def preset_named(name: str | None, settings: Settings) -> Preset:
    if (preset := PRESETS.get(name or settings.preset)) is None:
        raise InputError(f"There is no preset called {name!r}. Choose from {', '.join(PRESETS)}.")
    denoise = preset.denoise if settings.denoise is None else settings.denoise
    return replace(preset, flow=settings.flow or preset.flow, denoise=denoise)
