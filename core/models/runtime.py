"""Runs any network behind one interface: OpenVINO on a CPU, PyTorch on a GPU."""

import hashlib
import importlib
import logging
import shutil
import sys
import threading
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import metadata, resources
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from filelock import FileLock
from threadpoolctl import threadpool_limits

from core import __version__
from core.errors import ModelError
from core.models.catalogue import HubModel
from core.settings import Settings

log = logging.getLogger(__name__)
T = TypeVar("T")
Forward = Callable[..., tuple[np.ndarray, ...]]
_GRAPHS = Path(__file__).with_name("graphs")
# Transformers patches PyTorch for the whole process while it builds a model.
_BUILDING = threading.Lock()


@dataclass(frozen=True)
class NetworkSpec:
    """How to build one network."""

    title: str
    graph: str  # `module.Class` in `core.models.graphs`.
    source: HubModel | None = None  # None where a Python package holds the weights.
    checkpoint: str | None = None  # Our own weights, merged into the source's.
    int8: bool = False  # For networks that are limited by memory bandwidth.
    bfloat16: bool = False  # Where the processor has it.


class Runtime:
    """Holds what all streams share, one of each: networks, and the models around them."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._shared: dict[tuple[Any, ...], Any] = {}

    def shared(self, make: Callable[..., T], *arguments: Any) -> T:
        """`make(self, *arguments)`, made once. It must keep no state of a stream's."""
        if (key := (make, *arguments)) not in self._shared:
            self._shared.setdefault(key, make(self, *arguments))
        return self._shared[key]

    def network(self, spec: NetworkSpec) -> "Network":
        return self.shared(Network, spec)

    def checkpoint(self, name: str) -> Path:
        """The user's own file of this name, or else the shipped one."""
        if self.settings.checkpoints and (own := self.settings.checkpoints / name).exists():
            return own
        return Path(str(resources.files("checkpoints") / name))

    def describe(self, task: str) -> str:
        """Whose checkpoints serve a task, for the result."""
        own = self.settings.checkpoints and (self.settings.checkpoints / task).exists()
        return f"hearsight/{task}@{'own' if own else __version__}"

    @cached_property
    def torch_device(self) -> str | None:
        """Where PyTorch runs the networks, or None when OpenVINO does."""
        choice = self.settings.runtime
        # Importing PyTorch takes seconds, so it is asked only where a driver is installed.
        if choice == "openvino" or (choice == "auto" and not shutil.which("nvidia-smi")):
            return None
        import torch

        return "cuda" if torch.cuda.is_available() else "cpu" if choice == "torch" else None

    def leave_gpu(self, error: Exception) -> None:
        """The installed PyTorch may have no kernels for it, or it may be out of memory."""
        log.warning("Going on with the CPU, as the GPU failed: %s", error)
        self.torch_device = "cpu" if self.settings.runtime == "torch" else None


class Network:
    """Arrays in, arrays out. It loads on first use and is safe to share between threads."""

    def __init__(self, runtime: Runtime, spec: NetworkSpec) -> None:
        self.spec = spec
        self._runtime = runtime
        self._forward: Forward | None = None
        self._is_on_gpu = False
        self._activity: str | None = None
        self._lock = threading.Lock()

    def __call__(self, *inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        forward = self.load()
        with self._lock:
            try:
                return forward(*inputs)
            except RuntimeError as error:
                if not self._is_on_gpu:
                    raise
                self._runtime.leave_gpu(error)
                self._forward = None
        return self(*inputs)

    @property
    def source(self) -> HubModel:
        assert self.spec.source, "a package holds this network's weights"
        return self.spec.source

    @property
    def state(self) -> str:
        if self._forward:
            return "loaded"
        if self._activity:
            return self._activity
        if self.spec.source and not self.spec.source.is_downloaded():
            return "not downloaded"
        return "ready" if self._runtime.torch_device or self._file.exists() else "not converted"

    def load(self) -> Forward:
        with self._lock:
            if self._forward is None:
                try:
                    if self.spec.source and not self.spec.source.is_downloaded():
                        self._announce("downloading")
                        self.spec.source.folder()
                    self._forward = self._on_device()
                except OSError as error:
                    raise ModelError(
                        f"{self.spec.title} could not be prepared: {error}. "
                        "Set HEARSIGHT_HOME to a writable folder with 1 GB free."
                    ) from error
                except RuntimeError as error:
                    raise ModelError(
                        f"{self.spec.title} could not be converted or loaded: {error} "
                        "Check that the versions in requirements.txt are installed."
                    ) from error
                finally:
                    self._activity = None
            return self._forward

    def _on_device(self) -> Forward:
        device = self._runtime.torch_device
        self._is_on_gpu = device == "cuda"
        try:
            return self._on_torch(device) if device else self._on_openvino()
        except RuntimeError as error:
            if not self._is_on_gpu:
                raise
            self._runtime.leave_gpu(error)
            return self._on_device()

    def _announce(self, activity: str) -> None:
        self._activity = activity
        log.info("%s: %s, needed only once", self.spec.title, activity)

    @cached_property
    def _file(self) -> Path:
        """The converted network, named after everything that it was made from."""
        spec = self.spec
        digest = hashlib.sha256()
        for module in (spec.graph.split(".")[0], "pictures", "export"):
            digest.update((_GRAPHS / f"{module}.py").read_bytes())
        digest.update(f"{spec} {metadata.version('openvino')}".encode())
        if spec.checkpoint:
            digest.update(self._runtime.checkpoint(spec.checkpoint).read_bytes())
        name = f"{spec.graph}-{digest.hexdigest()[:12]}"
        return self._runtime.settings.home / "models" / name / "network.xml"

    def _build(self) -> Any:
        spec = self.spec
        module, name = spec.graph.split(".")
        paths = [spec.source.folder()] if spec.source else []
        if spec.checkpoint:
            paths.append(self._runtime.checkpoint(spec.checkpoint))
        with _BUILDING:
            graph = getattr(importlib.import_module(f"core.models.graphs.{module}"), name)
            return graph(*paths).eval().requires_grad_(False)

    def _on_torch(self, device: str) -> Forward:
        import torch

        self._activity = "loading"
        graph = self._build().to(device)

        def forward(*inputs: np.ndarray) -> tuple[np.ndarray, ...]:
            outputs = graph(*(torch.tensor(array, device=device) for array in inputs))
            return tuple(output.cpu().numpy() for output in outputs)

        return forward

    def _on_openvino(self) -> Forward:
        # For a program that imported NumPy first: its idle threads spin on the networks' cores.
        threadpool_limits(1, "blas")
        core = _openvino().Core()
        native = self.spec.bfloat16 and _has_bfloat16()
        options = {
            "INFERENCE_PRECISION_HINT": "bf16" if native else "f32",
            "INFERENCE_NUM_THREADS": self._runtime.settings.threads,
            "ENABLE_CPU_PINNING": False,
        }
        if self.spec.int8:  # Fused attention kernels are slow for a few tokens at a time.
            options["SNIPPETS_MODE"] = "DISABLE"
        if not self._is_whole():
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._file.with_suffix(".lock")):
                if not self._is_whole():  # Unless another process has just converted it.
                    self._announce("converting")
                    self._convert()
        model = core.read_model(self._file)
        self._activity = "loading"
        request = core.compile_model(model, "CPU", options).create_infer_request()
        return lambda *inputs: request.infer(inputs, share_inputs=True).to_tuple()

    def _convert(self) -> None:
        openvino = _openvino()
        from core.models.graphs.export import to_openvino

        model = to_openvino(self._build(), int8=self.spec.int8)
        draft = self._file.with_stem("draft")
        try:
            openvino.save_model(model, draft)
            openvino.Core().read_model(draft)  # Saving does not report a full disk.
        except RuntimeError as error:
            raise OSError("the converted copy could not be saved") from error
        for suffix in (".bin", ".xml"):
            draft.with_suffix(suffix).replace(self._file.with_suffix(suffix))
        self._file.with_suffix(".crc").write_text(self._checksum())

    def _is_whole(self) -> bool:
        """Damaged weights would load without complaint, and give wrong answers."""
        try:
            return self._file.with_suffix(".crc").read_bytes() == self._checksum().encode()
        except FileNotFoundError:
            return False

    def _checksum(self) -> str:
        checksum = 0
        for suffix in (".bin", ".xml"):
            with self._file.with_suffix(suffix).open("rb") as file:
                while block := file.read(1 << 20):
                    checksum = zlib.crc32(block, checksum)
        return f"{checksum:08x}"


def _has_bfloat16() -> bool:
    return "BF16" in _openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


@cache
def _openvino() -> Any:
    # With its telemetry package hidden, OpenVINO and NNCF use their own silent stand-ins.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    return importlib.import_module("openvino")
