"""Each fault ends in recovery or in a clear message."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from core import Engine, ModelError
from core.media.sound import read_sound
from core.models import runtime as runtimes
from core.models.runtime import Network, Runtime
from core.models.speech import VOICE_ACTIVITY, VoiceActivity
from core.settings import Settings
from tests.commands import lines, run
from tests.media import ROOT, THREAT
from tests.servers import Hub, wait_for

LISTEN = f"""
from core.media.sound import read_sound
from core.models.runtime import Runtime
from core.models.speech import VoiceActivity
from core.settings import Settings
print(VoiceActivity(Runtime(Settings())).voiced(read_sound({str(THREAT)!r})).mean())
"""
FETCH = """
from core.models.catalogue import HubModel
print(HubModel("a/b", "0" * 40, ("weights",)).file("weights"))
"""
# Only the transfer is replaced, with plain HTTP. The hub's own client lays out the cache.
XET = """
from urllib.request import urlretrieve
from huggingface_hub import constants, file_download
url = f"{constants.ENDPOINT}/weights"
file_download.xet_get = lambda incomplete_path, **_: urlretrieve(url, incomplete_path)
"""


def start(program, **environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [sys.executable, "-c", program], cwd=ROOT, env=os.environ | environment, **pipes
    )


def spoken_share(home):
    return VoiceActivity(Runtime(Settings(home=home))).voiced(read_sound(THREAT)).mean()


@pytest.mark.parametrize("name", ["network.xml", "network.bin", "network.crc"])
def test_a_damaged_conversion_is_redone(tmp_path, name):
    before = spoken_share(tmp_path)
    file = next(tmp_path.rglob(name))
    file.write_bytes(bytes(file.stat().st_size))
    assert spoken_share(tmp_path) == before > 0.5


def test_two_first_runs_at_once_recover_from_a_killed_conversion(tmp_path):
    home = {"HEARSIGHT_HOME": str(tmp_path)}
    with start(LISTEN, **home) as killed:
        wait_for(lambda: list(tmp_path.rglob("*.lock")))
        killed.kill()
    (next(tmp_path.rglob("*.lock")).parent / "draft.bin").write_bytes(b"half")
    said = [each.communicate()[0] for each in [start(LISTEN, **home), start(LISTEN, **home)]]
    assert said[0] == said[1] and float(said[0]) > 0.5


def test_a_disk_that_fills_during_a_conversion_is_explained(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99_000, 99_000))"
    assert "1 GB free" in start(full + LISTEN, HEARSIGHT_HOME=str(tmp_path)).communicate()[1]
    assert spoken_share(tmp_path) > 0.5


def test_a_killed_or_damaged_download_is_fetched_again(tmp_path):
    with Hub(os.urandom(300_000)) as hub:
        environment = {"HF_ENDPOINT": f"http://{hub.place}", "HF_HUB_CACHE": str(tmp_path)}
        hub.stalls = True
        with start(FETCH, **environment) as killed:
            wait_for(lambda: hub.downloads)
            killed.kill()
        hub.stalls = False
        for downloads in (2, 3):
            path = tmp_path / start(FETCH, **environment).communicate()[0].strip()
            assert (path.read_bytes(), hub.downloads) == (hub.content, downloads)
            path.write_bytes(hashlib.sha256().digest())


def test_a_xet_download_is_whole_at_once_works_offline_and_is_still_checked(tmp_path):
    def fetched(**more):
        said, errors = start(XET + FETCH, **environment, **more).communicate()
        assert said, errors
        return Path(said.strip())

    with Hub(os.urandom(300_000), xet_hash="ab" * 32) as hub:
        environment = {"HF_ENDPOINT": f"http://{hub.place}", "HF_HUB_CACHE": str(tmp_path)}
        environment |= {"HF_HUB_DISABLE_XET": "0"}
        stored = fetched().resolve()
        assert stored == tmp_path / "blobs" / "ab" / hub.xet_hash  # The real hub's layout.
        assert (fetched().read_bytes(), hub.downloads) == (hub.content, 1)
        stored.chmod(0o600)
        stored.write_bytes(bytes(300_000))
        assert (fetched().read_bytes(), hub.downloads) == (hub.content, 2)
    assert fetched(HF_HUB_OFFLINE="1").read_bytes() == hub.content


@pytest.mark.parametrize("runtime", ["auto", "torch"])
@pytest.mark.parametrize("fails", ["loading", "running"])
def test_a_gpu_that_cannot_run_gives_way_to_the_cpu(home, monkeypatch, caplog, runtime, fails):
    def no_kernels(*_):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    def on_torch(network, device):
        if device != "cuda":
            return real(network, device)
        return no_kernels() if fails == "loading" else no_kernels

    expected, real = spoken_share(home), Network._on_torch
    monkeypatch.setattr(Network, "_on_torch", on_torch)
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    voiced = VoiceActivity(Runtime(Settings(runtime=runtime))).voiced(read_sound(THREAT))
    assert voiced.mean() == pytest.approx(expected, abs=0.01)
    assert caplog.text.count("Going on with the CPU") == 1


@pytest.mark.parametrize("module", ["silero", "pictures", "export"])
def test_a_change_to_any_code_that_converts_gives_the_copy_a_new_name(
    tmp_path, monkeypatch, module
):
    monkeypatch.setattr(runtimes, "_GRAPHS", shutil.copytree(runtimes._GRAPHS, tmp_path / "graphs"))
    before = Runtime(Settings()).network(VOICE_ACTIVITY)._file
    (tmp_path / "graphs" / f"{module}.py").write_text("changed")
    assert Runtime(Settings()).network(VOICE_ACTIVITY)._file != before


def test_a_log_that_cannot_be_written_costs_no_verdict(engine, tmp_path, monkeypatch):
    (tmp_path / "models").symlink_to(engine.settings.home / "models")
    (tmp_path / "events").touch()
    monkeypatch.setenv("HEARSIGHT_HOME", str(tmp_path))
    done = run("monitor", THREAT, "--json")
    assert (done.exit_code, lines(done)[0]["verdict"]) == (1, "critical")
    assert "were not stored" in done.stderr


def test_an_unwritable_home_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ModelError, match="HEARSIGHT_HOME"):
        Engine(Settings(home=tmp_path / "file", runtime="openvino")).load()


def test_a_first_run_without_network_is_explained(tmp_path):
    command = [sys.executable, "-c", "from core.cli import app; app()", "violence", THREAT]
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert done.returncode == 1
    assert "could not be downloaded" in done.stderr and "Traceback" not in done.stderr
