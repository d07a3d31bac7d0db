"""Training as users run it, on fewer augmented copies and in fewer steps."""

import nbformat
from nbclient import NotebookClient

from tests.media import ROOT

SHRUNK = {
    "core.training.synthesis.NOISES": 12,
    "core.training.violence.windows.PASSES": 1,
    "core.training.violence.acoustic.PAPER_GRID": {"n_estimators": [30], "max_depth": [10, 20]},
    "core.training.monitor.hazard_looks.PASSES": 1,
    "core.training.monitor.hazard_views.LENSES": 8,
    "core.training.monitor.fusion._STEPS": 20,
    "core.training.monitor.fusion._PER_CAUSE": 100,
}


def shrink(monkeypatch):
    for name, value in SHRUNK.items():
        monkeypatch.setattr(name, value)


def check_notebook(name, data, folder, monkeypatch):
    """It runs to its end in `folder`, plots, and writes checkpoints."""
    monkeypatch.setenv("DATA", str(data))
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
    patches = [f"mock.patch({key!r}, {value!r}).start()" for key, value in SHRUNK.items()]
    first = "\n".join(["from unittest import mock", *patches])
    notebook.cells.insert(0, nbformat.v4.new_code_cell(first))
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 3
    assert list((folder / "my-checkpoints" / name).rglob("*.safetensors"))
