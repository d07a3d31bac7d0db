import numpy as np
import pytest

from core.monitor.anomaly.detector import combine
from core.monitor.anomaly.measures import NearestNeighbours, SpeedLimits, ZScores
from core.monitor.anomaly.profile import scaled
from core.settings import Weights

WEIGHTS = Weights().model_dump()


def test_calm_methods_do_not_outvote_one_that_is_sure():
    score, shares = combine(
        dict.fromkeys(WEIGHTS, 0.05) | {"known_events": 0.9, "audio": None}, WEIGHTS
    )
    assert score == pytest.approx(0.9, abs=0.001) and shares["known_events"] > 0.85


def test_weights_scale_a_method_and_zero_turns_it_off():
    assert scaled(1) == combine({"motion": 0.5}, WEIGHTS)[0] == 0.5
    assert combine({"pixels": 0.5}, WEIGHTS)[0] < 0.2
    assert combine({"motion": 1.0}, WEIGHTS | {"motion": 0}) == (0, {})


def test_a_state_between_two_normal_ones_is_far_from_both():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200, 30)) + rng.choice([-9, 9], (200, 1))
    memory = NearestNeighbours.fit(rows / 0.1, floor=0)
    assert (
        memory.ratio(rows[0] / 0.1)
        < 1
        < NearestNeighbours.fit(rows, floor=0).ratio(np.tile([-20, 20], 15))
    )
    spread = ZScores.fit(rows, floor=np.array(0.1))
    assert spread.ratio(rows[1]) < 1 < spread.ratio(rows[1] + np.eye(30)[3] * 80)


def test_the_same_speed_is_more_unusual_where_things_are_usually_slow():
    paces = np.tile(np.linspace(0.05, 0.3, 12)[:, None], (20, 1, 16))
    far, near = np.zeros((2, 12, 16))
    far[0, 0] = near[-1, 0] = 0.3
    assert SpeedLimits.fit(paces).ratio(far) > 1 > SpeedLimits.fit(paces).ratio(near)
