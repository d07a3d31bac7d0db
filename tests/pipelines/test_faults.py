"""Each fault ends in recovery or in a clear message."""

import hashlib
import os
import subprocess
import sys

import pytest

from core import Engine, ModelError
from core.media.sound import read_sound
from core.models.runtime import Runtime
from core.models.voice_activity import VoiceActivity
from core.settings import Settings
from tests.commands import lines, run
from tests.media import ROOT, THREAT
from tests.servers import Hub, wait_for

LISTEN = f"""
from core.media.sound import read_sound
from core.models.runtime import Runtime
from core.models.voice_activity import VoiceActivity
from core.settings import Settings
print(VoiceActivity(Runtime(Settings())).voiced(read_sound({str(THREAT)!r})).mean())
"""
FETCH = """
from core.models.catalogue import HubModel
print(HubModel("a/b", "0" * 40, ("weights",)).file("weights"))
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
