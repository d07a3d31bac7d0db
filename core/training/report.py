"""What an evaluation returns, and the measures that several share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

Report = dict[str, pd.DataFrame]  # Tables by title.


def auc(truth: Iterable[bool], scores: Iterable[float | None]) -> float:
    """NaN with only one class. A missing score ranks lowest, since it raises no alarm."""
    truth = list(truth)
    if len(set(truth)) < 2:
        return np.nan
    return float(roc_auc_score(truth, np.nan_to_num(np.array(list(scores), float))))


def table(rows: dict[str, dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, orient="index")
