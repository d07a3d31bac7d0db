"""Which inputs the violence check's tree models lean on."""

import numpy as np
import pandas as pd

from core.engine import Engine
from core.training.report import Report
from core.violence.fusion import INPUTS

_TIMBRE = {"mfcc": 40, "chroma": 12, "mel": 128, "contrast": 7}
_LEVELS, _SHOWN = 4, 15


def importance(engine: Engine) -> Report:
    """The forest keeps no impurities, so each of its top levels counts alike, split by split."""
    gains = engine.scorer.fusion.booster.get_score(importance_type="total_gain")
    fusion = pd.Series({name: gains.get(f"f{index}", 0) for index, name in enumerate(INPUTS, 2)})
    names = [f"{kind}_{index}" for kind, count in _TIMBRE.items() for index in range(count)]
    forest, splits = engine.scorer.forest, np.zeros(len(names))
    nodes = forest.roots
    for level in range(_LEVELS):
        nodes = nodes[forest.children[nodes, 0] != nodes]
        np.add.at(splits, forest.feature[nodes], 0.5**level)
        nodes = forest.children[nodes].ravel()
    top = pd.Series(splits / splits.sum(), names).nlargest(_SHOWN)
    return {
        "Importance in the fusion": (fusion / fusion.sum()).to_frame("share of the gain"),
        "Importance in the forest": top.to_frame("share of the top splits"),
    }
