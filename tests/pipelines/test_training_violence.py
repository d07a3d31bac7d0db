"""The command and the notebook are in one file, so that they share the cache."""

from core import Engine
from core.settings import Settings
from tests.commands import lines, run
from tests.media import THREAT
from tests.training import check_notebook, shrink


def test_training_on_a_folder_per_class_learns_the_users_meaning(sirens, tmp_path, monkeypatch):
    shrink(monkeypatch)
    out = tmp_path / "out"
    assert (
        run("train", "violence", "--data", sirens, "--out", out, "--sentences", 24).exit_code == 0
    )
    assert Engine(Settings(checkpoints=out)).check_violence(THREAT).violent

    monkeypatch.setenv("HEARSIGHT_CHECKPOINTS", str(out))
    flagged = lines(run("evaluate", "violence", "--data", sirens, "--sentences", 10, "--json"))[0][
        "rows"
    ]
    assert flagged["your violent recordings"]["verdict"] >= 0.75
    assert flagged["your other recordings"]["verdict"] <= 0.25


def test_the_notebook_runs(sirens, tmp_path, monkeypatch):
    check_notebook("violence", sirens, tmp_path, monkeypatch)
