"""Turning a graph into an OpenVINO model.

A graph returns a tuple of tensors. Its `example()` gives inputs to trace it with, and its
`shapes` their sizes, with -1 for a size that varies.
"""

import contextlib
import io
import logging
import warnings
from typing import Any

import openvino


def to_openvino(graph: Any, *, int8: bool) -> Any:
    with warnings.catch_warnings(action="ignore"):
        model = openvino.convert_model(
            graph,
            example_input=graph.example(),
            input=[openvino.PartialShape(shape) for shape in graph.shapes],
        )
    if not int8:
        return model
    import nncf

    nncf.set_log_level(logging.ERROR)
    with contextlib.redirect_stdout(io.StringIO()):  # Its progress bar would break `--json`.
        return nncf.compress_weights(model)
