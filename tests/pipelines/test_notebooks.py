import nbformat
import pytest
from nbclient import NotebookClient

from tests.media import ROOT


@pytest.mark.parametrize(
    ("name", "folder"), [("violence", "sirens"), ("scene", "places"), ("monitor", "workshop")]
)
def test_a_notebook_runs_to_its_end_and_plots(name, folder, request, tmp_path, monkeypatch):
    monkeypatch.setenv("DATA", str(request.getfixturevalue(folder)))
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 3
    assert list((tmp_path / "my-checkpoints" / name).rglob("*.safetensors"))
