"""Every setting, with its default, bounds and meaning.

`settings.toml` in the home folder overrides a default, and `HEARSIGHT_<NAME>` overrides both.
"""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_data_path
from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    NonNegativeFloat,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    SettingsConfigDict,
    SettingsError,
)

from core.errors import InputError

FILE = "settings.toml"


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        hint = "A path with backslashes goes in 'single quotes'."
        raise InputError(f"{path} cannot be read as TOML: {error}. {hint}") from None


def on_space() -> bool:
    return "SPACE_ID" in os.environ


def _limit(own: float, space: float, description: str) -> Any:
    """A Space is shared by strangers, so its limits are tighter."""
    return Field(
        default_factory=lambda: space if on_space() else own, gt=0, description=description
    )


class Weights(BaseModel):
    """What each anomaly method's odds are multiplied by. A view often changes harmlessly."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    known_events: NonNegativeFloat = 1
    motion: NonNegativeFloat = 1
    sound_embedding: NonNegativeFloat = 1
    audio: NonNegativeFloat = 0.5
    pixels: NonNegativeFloat = 0.2
    autoencoder: NonNegativeFloat = 0.2
    picture_embedding: NonNegativeFloat = 0.2


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="HEARSIGHT_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        frozen=True,
        validate_by_name=True,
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
    sensitivity: Literal["low", "normal", "high"] = Field(
        default="normal", description="`high` catches more sounds, with more false alerts."
    )
    violence_threshold: float | None = Field(
        default=None, gt=0, lt=1, description="For violence alone, in place of the sensitivity's."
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
    weights: Weights = Field(default=Weights(), description="Of the anomaly methods.")
    keep_days: float = Field(default=30, gt=0, description="Older events are deleted.")
    keep_gb: float = Field(
        default=5, gt=0, description="Past this much evidence, the oldest events are deleted."
    )
    notify: Annotated[tuple[SecretStr, ...], NoDecode] = Field(
        default=(), description="Apprise addresses, separated by spaces."
    )
    notify_from: Literal["info", "warning", "critical"] = Field(
        default="warning", description="The least severity that is sent."
    )
    notify_cooldown_s: float = Field(
        default=60, ge=0, description="The least time between two messages on one source and label."
    )
    shared: bool = Field(
        default=False, description="Treat everyone as a visitor, as behind a proxy on this machine."
    )
    password: SecretStr | None = Field(
        default=None, description="Lets the operator sign in to an app that others can reach."
    )
    max_gb: float = _limit(50, 0.5, "The largest file.")
    max_hours: float = _limit(48, 0.5, "The longest recording.")
    max_megapixels: float = _limit(250, 60, "The largest photo or video frame.")
    max_queue: int = _limit(64, 16, "How many requests may wait in the app.")
    max_streams: int = _limit(4, 2, "How many visitors may be live at once.")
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
            problems = "; ".join(
                f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()
            )
            raise InputError(f"A setting is not valid. {problems}.") from None
        except SettingsError as error:
            raise InputError(f"A setting is not valid: {error}.") from None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: Any,
        env_settings: Any,
        *_: Any,
        **__: Any,
    ) -> tuple[Any, ...]:
        home = (env_settings() | init_settings()).get("home") or user_data_path("hearsight")
        file = Path(str(home).strip()).expanduser() / FILE
        values = read_toml(file) if file.is_file() else {}
        values.pop("source", None)  # Those are for `hearsight watch`.
        return init_settings, env_settings, InitSettingsSource(settings_cls, values)

    @field_validator("*", mode="before")
    @classmethod
    def _trim(cls, value: Any) -> Any:
        """An environment file from a Windows editor leaves a carriage return on each value."""
        return value.strip() if isinstance(value, str) else value

    @field_validator("notify", mode="before")
    @classmethod
    def _split(cls, addresses: Any) -> Any:
        return addresses.split() if isinstance(addresses, str) else addresses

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
