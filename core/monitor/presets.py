"""Three settings of one pipeline."""

from dataclasses import dataclass, replace

from core.errors import InputError
from core.models.catalogue import DETR
from core.models.runtime import Blueprint
from core.settings import Settings

DETECTOR = Blueprint("Object detector", "detectors.QuickDetr", DETR, bfloat16=True)
EXACT_DETECTOR = Blueprint("Exact object detector", "detectors.Detr", DETR, bfloat16=True)
FUSION_NETWORKS = {
    name: Blueprint(title, f"fusion.{graph}", checkpoint=f"monitor/fusion-{name}.safetensors")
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
    ensemble: bool  # Whether Wav2Vec2, AST and HuBERT embeddings join Whisper's.
    fusion: str  # `light`, `attention`, or `best` for what won on held-out data.
    detector: Blueprint = DETECTOR

    def for_photo(self) -> "Preset":
        """A photo has no real time to keep up with, so it gets a closer look."""
        return replace(self, detr_side=max(self.detr_side, 512))


PRESETS = {
    preset.name: preset
    for preset in (
        Preset("basic", 0.2, 0.2, None, 320, 640, "tvl1", True, False, "light"),
        Preset("standard", 0.1, 0.4, 4.0, 384, 768, "dis", False, False, "best"),
        Preset(
            "advanced", 0.1, 0.2, 0.2, 800, 1333, "tvl1", True, True, "attention", EXACT_DETECTOR
        ),
    )
}


def preset_named(name: str | None, settings: Settings) -> Preset:
    if (preset := PRESETS.get(name or settings.preset)) is None:
        raise InputError(f"There is no preset called {name!r}. Choose from {', '.join(PRESETS)}.")
    denoise = preset.denoise if settings.denoise is None else settings.denoise
    return replace(preset, flow=settings.flow or preset.flow, denoise=denoise)
