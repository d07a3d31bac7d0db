"""The pretrained models, each pinned to one revision on the Hugging Face hub."""

from dataclasses import dataclass
from pathlib import Path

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

    def file(self, name: str) -> Path:
        """The local copy. The network is touched only when there is none."""
        from huggingface_hub import hf_hub_download

        try:
            return self._cached(name) or Path(
                hf_hub_download(self.name, name, revision=self.revision)
            )
        except Exception as error:  # The hub's client raises many unrelated types.
            raise ModelError(
                f"{self.name} could not be downloaded ({type(error).__name__}). The first run "
                "needs the internet and free disk space; check both, then run "
                "`hearsight models --fetch`."
            ) from error

    def folder(self) -> Path:
        """The folder that holds all of the files."""
        return [self.file(name) for name in self.files][0].parent

    def _cached(self, name: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.name, name, revision=self.revision)
        return Path(found) if isinstance(found, str) else None


_WEIGHTS = ("config.json", "model.safetensors")

WHISPER = HubModel(
    "openai/whisper-base",
    "e37978b90ca9030d5170a5c07aadb050351a65bb",
    (*_WEIGHTS, "generation_config.json", "tokenizer.json"),
)
ROBERTA = HubModel(
    "FacebookAI/roberta-base",
    "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    (*_WEIGHTS, "tokenizer.json"),
)
