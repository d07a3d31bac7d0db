"""From sound to judged utterances, with the real networks."""

import numpy as np
import pytest

from core.media.sound import read_sound
from core.media.stream import RATE
from core.perception.sound import words
from core.perception.sound.words import LanguageBranch, WindowEncoder
from core.settings import Settings
from tests.media import EXAMPLES, HARMLESS, THREAT, noise


@pytest.fixture(scope="module")
def language(engine):
    return LanguageBranch(engine.runtime)


@pytest.fixture(scope="module")
def hear(engine, language):
    def utterances(samples, *, is_first=True, is_last=True, **options):
        (encoding,) = WindowEncoder(engine.runtime).encode([samples])
        assert encoding.speech.language == "en"
        return language.utterances(encoding.speech, is_first=is_first, is_last=is_last, **options)

    return utterances


def test_a_threat_in_noise_is_quoted_whole_and_timed(hear):
    samples = np.pad(read_sound(THREAT), (2 * RATE, 2 * RATE))[: 10 * RATE] + noise(10, 0.01)
    found = max(hear(samples, is_first=False, is_last=False), key=lambda each: each.threat)
    assert found.threat > 0.5 > found.call
    assert "by Friday" in found.text and found.text.endswith("your arms.")
    assert 2 < found.start_s < 4.5 and 7 < found.end_s < 8.5


def test_a_plea_that_ends_the_recording_is_found_amid_talk(hear):
    samples = read_sound(EXAMPLES / "plea-amid-talk.ogg")[-10 * RATE :]
    threats = " ".join(each.text for each in hear(samples, is_first=False) if each.threat >= 0.5)
    assert "hurt us" in threats and "closed" not in threats


def test_words_without_times_or_punctuation_are_judged_too(engine, hear, monkeypatch):
    monkeypatch.setattr(engine.runtime, "settings", Settings(recogniser="google"))
    monkeypatch.setattr(words, "recognise_with_google", lambda *_: "I am going to stab you")
    (found,) = hear(read_sound(HARMLESS))
    assert found.text == "I am going to stab you" and found.threat > 0.5


@pytest.mark.parametrize("heard_s", [1.8, 3.7, 4.2, 5.6])
def test_a_figure_of_speech_is_harmless_wherever_a_window_cuts_it(hear, heard_s):
    found = hear(read_sound(HARMLESS)[: int(heard_s * RATE)], is_last=False)
    assert all(max(each.threat, each.call) < 0.5 for each in found)
    assert any("Sunday" in each.text for each in found) == (heard_s > 5)


@pytest.mark.parametrize(
    ("text", "is_threat", "is_call"),
    [
        ("I have fallen and cannot get up.", False, True),
        ("I cannot breathe, my chest hurts.", False, True),
        ("Help me. Help me.", False, True),
        ("Can you help me with this form?", False, False),
        ("I can't breathe, that's so funny.", False, False),
        ("Years ago he collapsed, and we had to call an ambulance.", False, False),
        ("The pirate drew his knife and killed the guard.", False, False),
        ("I am going to stab you.", True, False),
        ("", False, False),
    ],
)
def test_threats_and_calls_are_told_by_their_meaning(language, text, is_threat, is_call):
    ((threat, call),) = language.probabilities([text])
    assert (threat >= 0.5, call >= 0.5) == (is_threat, is_call)
