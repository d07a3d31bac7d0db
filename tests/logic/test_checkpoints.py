import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from core import ModelError
from core.models.checkpoints import Forest, Head, read_checkpoint, write_checkpoint
from core.training.fitting import as_arrays, fit_head
from core.violence.fusion import FUSION, INPUTS, Fusion, fusion_inputs
from tests.media import ROOT

FEATURES = np.random.default_rng(0).normal(3, 2, (600, 6)).astype("f4")
TRUTH = ((FEATURES[:, 0] > 3) ^ (FEATURES[:, 1] > 3)).astype(int)


def test_a_saved_forest_answers_as_scikit_learn_does(tmp_path):
    fitted = RandomForestClassifier(10, min_samples_leaf=3, random_state=0).fit(FEATURES, TRUTH)
    as_arrays(fitted).save(tmp_path / "forest")
    forest = Forest.load(tmp_path / "forest")
    expected = fitted.predict_proba(FEATURES)[:, 1]
    assert [forest.probability(row) for row in FEATURES] == pytest.approx(expected, abs=1e-3)


def test_a_fitted_head_still_knows_its_task_after_saving(tmp_path):
    fit_head(FEATURES[:500], TRUTH[:500], "ab", epochs=20, rate=0.01).save(tmp_path / "head")
    answers = Head.load(tmp_path / "head").probabilities(FEATURES[500:]).argmax(axis=1)
    assert (answers == TRUTH[500:]).mean() > 0.9


def test_damaged_and_newer_checkpoints_are_refused(tmp_path):
    write_checkpoint(tmp_path / "newer", {"a": FEATURES}, format=2)
    (tmp_path / "cut").write_bytes((tmp_path / "newer").read_bytes()[:200])
    for name, cause in [("newer", "newer Hearsight"), ("cut", "damaged")]:
        with pytest.raises(ModelError, match=cause):
            read_checkpoint(tmp_path / name)


@pytest.mark.parametrize("raised", range(len(INPUTS)))
def test_more_evidence_never_lowers_the_shipped_fusion(raised):
    fusion = Fusion.load(ROOT / "checkpoints" / FUSION)
    before = np.random.default_rng(0).random((500, len(INPUTS))) ** 3
    after = before.copy()
    after[:, raised] **= 0.3
    before, after = (np.array([fusion_inputs(*row) for row in rows]) for rows in (before, after))
    assert (fusion.probabilities(after) >= fusion.probabilities(before) - 1e-6).all()


def test_every_checkpoint_fits_a_space():
    assert max(file.stat().st_size for file in (ROOT / "checkpoints").rglob("*.*")) < 10_000_000
