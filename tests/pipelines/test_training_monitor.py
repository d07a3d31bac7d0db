from core import Engine
from core.media.sound import read_sound
from core.settings import Settings
from tests.commands import run
from tests.media import TABLE, frames_of, save
from tests.training import check_notebook, shrink


def test_training_the_fusion_writes_networks_that_the_monitor_uses(workshop, tmp_path, monkeypatch):
    shrink(monkeypatch)
    assert (
        run("train", "monitor", "--data", workshop, "--part", "fusion", "--out", tmp_path).exit_code
        == 0
    )
    result = Engine(Settings(checkpoints=tmp_path)).monitor(
        save(
            tmp_path / "a.mkv", read_sound(TABLE, (0, 3)), frames=frames_of(TABLE, 3, fps=2), fps=2
        )
    )
    assert "hearsight/monitor@own" in result.models
    assert result.timeline[3].cause.label in {"siren", "fire", "cooking", "fight", "impact"}


def test_the_notebook_runs(workshop, tmp_path, monkeypatch):
    check_notebook("monitor", workshop, tmp_path, monkeypatch)
