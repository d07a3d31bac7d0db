"""The pretrained models, each pinned to one revision on the Hugging Face hub."""

from dataclasses import dataclass
from functools import cache
from hashlib import file_digest, sha1, sha256
from pathlib import Path
from typing import Self

from core.errors import ModelError


@dataclass(frozen=True)
class HubModel:
    name: str
    revision: str
    files: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.name}@{self.revision[:7]}"

    def is_downloaded(self) -> bool:
        return all(map(self._cached, self.files))

    def is_reachable(self) -> bool:
        """One quick request, without the retries of a download."""
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        try:
            get_hf_file_metadata(
                hf_hub_url(self.name, self.files[-1], revision=self.revision), timeout=3
            )
        except Exception:
            return False
        return True

    def file(self, name: str) -> Path:
        """The local copy. The network is touched only when there is none, or it is damaged."""
        from huggingface_hub import hf_hub_download

        try:
            if (held := self._cached(name)) and _is_whole(held, held.stat().st_mtime_ns):
                return held
            return Path(
                hf_hub_download(self.name, name, revision=self.revision, force_download=bool(held))
            )
        except Exception as error:  # The hub's client raises many unrelated types.
            raise ModelError(
                f"{self.name} could not be downloaded ({type(error).__name__}). The first run "
                "needs the internet and free disk space; check both, then run "
                "`hearsight models --fetch`."
            ) from error

    def folder(self) -> Path:
        """The folder that holds all of the files."""
        (folder,) = {self.file(name).parent for name in self.files}
        return folder

    def _cached(self, name: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.name, name, revision=self.revision)
        return Path(found) if isinstance(found, str) else None


@cache
def _is_whole(path: Path, modified_ns: int) -> bool:
    """The hub's cache names a file after its SHA-256 or, if it is small, its Git hash.

    Only the first link counts. A Xet download links on to a name that is another kind of hash.
    """
    name = (path.readlink() if path.is_symlink() else path).name
    digests = {64: sha256, 40: lambda: sha1(b"blob %d\0" % path.stat().st_size)}
    with path.open("rb") as file:
        return len(name) not in digests or file_digest(file, digests[len(name)]).hexdigest() == name


@dataclass(frozen=True)
class LocalModel(HubModel):
    """A model in a folder of the user's. Its revision changes when its files do."""

    path: Path

    @classmethod
    def inside(cls, path: Path) -> Self:
        stamps = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in sorted(path.iterdir())]
        return cls(f"local/{path.name}", sha256(repr(stamps).encode()).hexdigest(), (), path)

    def folder(self) -> Path:
        return self.path


_WEIGHTS = ("config.json", "model.safetensors")

WHISPER = HubModel(
    "openai/whisper-base",
    "e37978b90ca9030d5170a5c07aadb050351a65bb",
    (*_WEIGHTS, "generation_config.json", "tokenizer.json"),
)
MPNET = HubModel(
    "sentence-transformers/all-mpnet-base-v2",
    "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    (*_WEIGHTS, "tokenizer.json"),
)
DINO = HubModel("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", _WEIGHTS)
VGG = HubModel("timm/vgg16.tv_in1k", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f", _WEIGHTS)
DETR = HubModel("facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b", _WEIGHTS)
SAM = HubModel("facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5", _WEIGHTS)
WAV2VEC2 = HubModel(
    "facebook/wav2vec2-base-960h", "22aad52d435eb6dbaf354bdad9b0da84ce7d6156", _WEIGHTS
)
YOLO = HubModel("Ultralytics/YOLOv8", "a335eb8d58ded1464e0ff09b3994fc8ae0e6f8fe", ("yolov8n.pt",))
AST = HubModel(
    "MIT/ast-finetuned-audioset-10-10-0.4593", "f826b80d28226b62986cc218e5cec390b1096902", _WEIGHTS
)
HUBERT = HubModel(
    "facebook/hubert-base-ls960",
    "dba3bb02fda4248b6e082697eee756de8fe8aa8a",
    ("config.json", "pytorch_model.bin"),
)
