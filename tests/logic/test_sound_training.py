from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.media.stream import RATE, Sound, Windower
from core.perception.sound.windows import judged_blocks
from core.training.clips import Clip
from core.training.sound.calibration import HeardStream, outcomes, thresholds
from core.training.sound.channel import Channels
from core.training.sound.corpus import LabelledSound
from core.training.sound.mixtures import ABSENT, FAINT, PLAIN, Part, Pools, mixture, targets
from core.training.sound.streams import Planted, compose
from tests.media import tone


def sound(pool, hertz=440, source="a", group="1", seconds=1):
    clip = Clip(Path(f"{pool}-{source}-{group}"), pool, group, source, "sounds")
    return LabelledSound(clip, (pool,), (pool,), (tone(seconds, hertz) * 32767).astype("i2"))


@given(st.integers(1, 90))
def test_every_half_second_is_judged_by_a_regular_window(blocks):
    windower = Windower(window_s=10, hop_s=6)
    excerpts = [*windower.feed(Sound(0, np.zeros(blocks * RATE // 2, "f4"))), *windower.finish()]
    judged = [[round(e.start_s * 2) + block for block in judged_blocks(e, 1)] for e in excerpts]
    assert {block for own in judged for block in own} == set(range(blocks))
    early = [block for own in judged[:-1] for block in own]
    assert len(early) == len(set(early))


def test_a_large_source_does_not_crowd_out_a_small_one():
    sounds = [sound("scream", source="large")] * 400 + [sound("scream", source="small")]
    pools, rng = Pools(sounds), np.random.default_rng(0)
    assert np.mean([pools.draw("scream", rng).clip.source == "small" for _ in range(500)]) > 0.12


def test_a_mixture_says_where_its_sound_is():
    pools, rng = Pools([sound("scream", 2000)]), np.random.default_rng(0)
    for _ in range(10):
        mixed = mixture(pools, Channels(), 20, rng)
        heard = np.max([np.zeros(20), *(part.heard for part in mixed.parts)], axis=0)
        power = (mixed.samples.reshape(20, -1) ** 2).mean(axis=1)
        assert power[heard == PLAIN].min(initial=1) > power[heard == ABSENT].max(initial=0)


def test_a_sound_is_no_evidence_against_what_it_may_also_be():
    labels, heard = ["gunshot", "fireworks", "dog", "scream"], np.array([ABSENT, FAINT, PLAIN])
    wanted, known = targets([Part("", ("gunshot",), False, heard)], labels, 3, ["scream"])
    assert wanted[:, 0].tolist() == [0, 0, 1] and not wanted[:, 1:].any()
    assert known[:, 0].tolist() == [1, 0, 1] and known[2, 1] < 0.1 < known[2, 2]
    _, known = targets([Part("", (), True, heard)], labels, 3, ["scream"])
    assert known[2, 2] < 0.2 and known[2, 3] == 1


def test_an_emergency_is_planted_at_its_level_above_the_bed():
    pools = Pools([sound("talk", 300, seconds=9), sound("scream", 3000)])
    (stream,) = compose(pools, ["scream", "gunshot"], 1, every_s=40, pause_s=8)
    assert [each.above_db for each in stream.planted[:4]] == [0, 6, 12, 0]
    powers = []
    for each in stream.planted[:3]:
        spectrum = np.fft.rfft(stream.samples[int(each.start_s * RATE) :][:RATE])
        powers.append(10 * np.log10((np.abs(spectrum[2900:3100]) ** 2).sum()))
    assert np.diff(powers) == pytest.approx([6, 6], abs=0.5)


def test_a_threshold_keeps_its_budget_on_other_streams():
    def streams(count, seed):
        planted = [Planted("scream", "scream", 0, 100, 101)]
        heard = [HeardStream(planted, [0], [range(600)], None, None)] * count
        logits = np.random.default_rng(seed).exponential(1, (count, 1, 600, 1))
        logits[:, 0, 201] = 30
        return heard, logits, ["scream"]

    measured = thresholds(*streams(40, 0))
    others = streams(1200, 1)
    (recall, normal), (_, high) = (outcomes(*others, measured, least) for least in (0.5, 0.25))
    assert recall == {"scream": 1} and 0.03 < normal["scream"] < 0.5
    assert 1.8 < high["scream"] / normal["scream"] < 5
