import librosa
import numpy as np
import pytest

from core.features import spectra
from core.features.spectra import mel_overview
from core.media.stream import RATE
from tests.media import noise, tone


def test_the_papers_features_equal_librosas():
    sound = {"y": tone(2, 330) + noise(2, 0.02), "sr": RATE}
    expected = [
        librosa.feature.mfcc(**sound, n_mfcc=40),
        librosa.feature.chroma_stft(**sound, tuning=0),
        librosa.feature.melspectrogram(**sound),
        librosa.feature.spectral_contrast(**sound),
    ]
    expected = np.vstack(expected).mean(axis=1)
    assert spectra.timbre(sound["y"]) == pytest.approx(expected, rel=1e-3, abs=1e-3)


def test_levelling_removes_gain_and_offset():
    assert spectra.level(noise(1) / 50 + 0.2) == pytest.approx(spectra.level(noise(1)), abs=1e-4)


def test_the_overview_is_bounded_and_keeps_a_click_in_its_place():
    sound = noise(60, 0.001)
    sound[45 * RATE] = 1
    levels = mel_overview(np.array_split(sound, 61), columns=100)
    assert 100 <= len(levels) <= 200
    assert levels.mean(axis=1).argmax() / len(levels) == pytest.approx(0.75, abs=0.01)
