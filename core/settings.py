"""Every setting, with its default, bounds and meaning. `HEARSIGHT_<NAME>` overrides each."""

from pathlib import Path
from typing import Any, Literal

from platformdirs import user_data_path
from pydantic import AliasChoices, Field, HttpUrl, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from core.errors import InputError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="HEARSIGHT_", env_ignore_empty=True, frozen=True, validate_by_name=True
    )

    home: Path = Field(
        default_factory=lambda: user_data_path("hearsight"),
        description="The folder for everything that Hearsight stores.",
    )
    checkpoints: Path | None = Field(
        default=None, description="A folder from `hearsight train`, used before the shipped one."
    )
    runtime: Literal["auto", "openvino", "torch"] = Field(
        default="auto", description="`auto` is PyTorch on an NVIDIA GPU, and otherwise OpenVINO."
    )
    threads: int = Field(
        default=0,
        ge=0,
        validation_alias=AliasChoices("HEARSIGHT_THREADS", "CPU_CORES"),
        description="Threads per network on the CPU; 0 uses every core.",
    )
    violence_threshold: float = Field(
        default=0.5, gt=0, lt=1, description="The probability from which a recording is flagged."
    )
    scene_recipe: Literal["default", "paper"] = Field(
        default="default", description="`paper` is VGG16 and MFCCs, and downloads 550 MB more."
    )
    preset: Literal["basic", "standard", "advanced"] = Field(
        default="standard", description="How much the monitor computes."
    )
    flow: Literal["dis", "tvl1"] | None = Field(
        default=None, description="The optical flow method, in place of the preset's."
    )
    denoise: bool | None = Field(
        default=None,
        description="Non-local means before detection, in place of the preset's choice.",
    )
    members: Path | None = Field(
        default=None,
        description="A folder with a subfolder per ensemble member, used before the hub.",
    )
    recogniser: Literal["whisper", "google"] = Field(
        default="whisper", description="`google` sends speech to Google to be transcribed."
    )
    google_endpoint: HttpUrl = Field(
        default=HttpUrl("https://www.google.com/speech-api/v2/recognize"),
        description="Where the `google` recogniser sends speech.",
    )
    google_timeout_s: float = Field(default=10, gt=0, description="How long to wait for Google.")

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            problems = "; ".join(f"{e['loc'][0]}: {e['msg']}" for e in error.errors())
            raise InputError(f"A setting is not valid. {problems}.") from error

    @field_validator("home", "checkpoints", "members")
    @classmethod
    def _expand(cls, folder: Path | None) -> Path | None:
        return folder and folder.expanduser()

    @field_validator("checkpoints", "members")
    @classmethod
    def _exists(cls, folder: Path | None) -> Path | None:
        if folder and not folder.is_dir():
            raise ValueError(f"{folder} is not a folder")
        return folder

    @field_validator("google_endpoint")
    @classmethod
    def _encrypted(cls, url: HttpUrl) -> HttpUrl:
        if url.scheme != "https" and url.host not in ("127.0.0.1", "localhost", "[::1]"):
            raise ValueError("speech leaves this machine over HTTPS only")
        return url
