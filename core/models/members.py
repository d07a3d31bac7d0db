"""Ensemble members that join when their weights load, and are done without when they do not."""

import logging
import threading
from dataclasses import replace

from core.models.catalogue import AST, HUBERT, WAV2VEC2, YOLO, LocalModel
from core.models.runtime import Blueprint, Network, Runtime

log = logging.getLogger(__name__)
MEMBERS = {
    "yolo": Blueprint("YOLOv8", "detectors.Yolo", YOLO, bfloat16=True),
    "ast": Blueprint("AST", "sound_members.Ast", AST, bfloat16=True),
    "wav2vec2": Blueprint("Wav2Vec2", "sound_members.Waveform", WAV2VEC2, bfloat16=True),
    "hubert": Blueprint("HuBERT", "sound_members.Waveform", HUBERT, bfloat16=True),
}


class Members:
    """Each member is tried once."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._tried: dict[str, Network | None] = {}
        self._lock = threading.Lock()

    def network(self, name: str) -> Network:
        """The member's network, loaded or not: from the user's folder, or else from the hub."""
        blueprint, own = MEMBERS[name], self._runtime.settings.members
        if own and (own / name).is_dir():
            blueprint = replace(blueprint, source=LocalModel.inside(own / name))
        return self._runtime.network(blueprint)

    def loaded(self, name: str) -> Network | None:
        with self._lock:
            if name not in self._tried:
                self._tried[name] = self._try(self.network(name))
            return self._tried[name]

    def _try(self, network: Network) -> Network | None:
        try:
            if not (network.source.is_downloaded() or network.source.is_reachable()):
                raise ConnectionError("it could not be downloaded")
            network.load()
        except Exception as error:  # Whatever is wrong with its files, the rest can work.
            log.warning("Going on without %s: %s", network.blueprint.title, error)
            return None
        return network
