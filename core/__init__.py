"""Hearsight looks and listens. Start with `Engine`."""

import os
from typing import TYPE_CHECKING, Any

from core.errors import HearsightError, InputError, ModelError

if TYPE_CHECKING:
    from core.engine import Engine

__all__ = ["Engine", "HearsightError", "InputError", "ModelError"]
__version__ = "0.4.0"

# These libraries report usage unless told otherwise before they are imported.
os.environ.update(
    GRADIO_ANALYTICS_ENABLED="False",
    HF_HUB_DISABLE_TELEMETRY="1",
    OPENVINO_TELEMETRY_OPTOUT="1",
    ORT_DISABLE_TELEMETRY="1",
)
# NumPy's idle threads spin, and take the cores from the networks.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def __getattr__(name: str) -> Any:
    """Import the engine on first use, so that `hearsight --help` does not wait for it."""
    if name == "Engine":
        from core.engine import Engine

        return Engine
    raise AttributeError(name)
