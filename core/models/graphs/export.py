"""Turning a graph into an OpenVINO model.

A graph returns a tuple of tensors. Its `example()` gives inputs to trace it with, and its
`shapes` their sizes, with -1 for a size that varies. With a `calibration()` of typical inputs, its
backbone computes in int8.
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
    calibrated = hasattr(graph, "calibration")
    if not (int8 or calibrated):
        return model
    import nncf

    nncf.set_log_level(logging.ERROR)
    with contextlib.redirect_stdout(io.StringIO()):  # Its progress bar would break `--json`.
        if not calibrated:
            return nncf.compress_weights(model)
        inputs = graph.calibration()
        return nncf.quantize(
            model,
            nncf.Dataset(inputs),
            subset_size=len(inputs),
            preset=nncf.QuantizationPreset.MIXED,
            ignored_scope=nncf.IgnoredScope(patterns=["^(?!.*backbone).*"], validate=False),
            # Weights of seven bits, as a processor without VNNI overflows on eight.
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                overflow_fix=nncf.OverflowFix.ENABLE
            ),
        )
