import numpy as np
import pytest

from core import InputError
from core.models.checkpoints import Head
from core.monitor.causes import SENSE_HEADS
from core.training.clips import Clip, class_folder
from core.training.labels import CAUSES
from core.training.mixing import medleys
from core.training.violence.acoustic import span_class
from tests.media import ROOT, save, tone


def test_a_subfolder_stays_on_one_side_of_the_split(tmp_path):
    for speaker in range(10):
        (tmp_path / str(speaker)).mkdir()
        for name in ("a.wav", "b.wav", ".DS_Store"):
            (tmp_path / str(speaker) / name).touch()
    train, test = (class_folder(tmp_path, split) for split in ("train", "test"))
    assert (len(train), len(test)) == (16, 4)
    assert not set(train.group) & set(test.group)


def test_too_few_recordings_are_refused(tmp_path):
    with pytest.raises(InputError, match="at least 10"):
        class_folder(tmp_path, "train")


def test_medleys_use_every_clip_once_and_never_mix_folds(tmp_path):
    path = save(tmp_path / "a.wav", tone(2))
    clips = [Clip(path, "tone", str(group), "test", "sounds") for group in range(30)]
    mixes = list(medleys(clips, [], seed=0))
    assert sorted(int(part.group) for mix in mixes for part in mix.parts) == list(range(30))
    assert all(len({part.fold for part in mix.parts}) == 1 for mix in mixes)


@pytest.mark.parametrize(
    ("presence", "share", "expected"),
    [
        ((1, 1), (0.2, 0.8), "gunshot"),
        ((0.1, 1), (0.1, 0.9), None),
        ((0, 1), (0, 1), "dog"),
        ((0, 0), (0.5, 0.5), "ambience"),
    ],
)
def test_a_span_is_named_after_what_is_plainly_heard(presence, share, expected):
    assert span_class(["gunshot", "dog"], np.array(presence), np.array(share)) == expected


def test_the_shipped_fusion_knows_the_32_causes_that_training_does():
    assert Head.load(ROOT / "checkpoints" / SENSE_HEADS["sound"]).labels[:-1] == tuple(CAUSES)
    assert len(CAUSES) == 32
