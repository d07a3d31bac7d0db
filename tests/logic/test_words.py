import numpy as np
import pytest

from core.models.speech import (
    END,
    FIRST_TIME,
    Segment,
    Speech,
    TokenDecoder,
    language_name,
    looping_tail,
)
from core.models.threat_classifier import spoken_form
from core.perception.sound.utterances import judge, whole_sentences
from core.perception.sound.words import join_transcripts, passages
from core.perception.ticks import Transcript
from core.training.texts import WordErrors, written_sentences
from core.training.violence.language import FALSE_ALERTS, threshold_and_temperature
from gradio_app.violence_view import marked


@pytest.mark.parametrize(
    ("texts", "joined"),
    [
        (
            ["We met at the old mill by", "at the old mill by the river."],
            "We met at the old mill by the river.",
        ),
        (["we walked to the far sta", "Ed to the far station"], "we walked to the far station"),
        (["Shut the door now.", "Who has the keys?"], "Shut the door now. Who has the keys?"),
        (["Hello there.", "", "Hello there."], "Hello there. Hello there."),
        (["Stop.", "Stop."], "Stop."),
    ],
)
def test_overlapping_transcripts_join_without_repeats_or_losses(texts, joined):
    windows = [Transcript(6 * i, 6 * i + 10, text) for i, text in enumerate(texts)]
    assert join_transcripts(windows) == joined


@pytest.mark.parametrize(("speech_s", "after"), [(2, END), (8, FIRST_TIME + 100)])
def test_whisper_may_stop_only_when_the_speech_does(speech_s, after):
    decoder = TokenDecoder(np.arange(0, 10, 0.032) < speech_s, [])
    wishes = [FIRST_TIME, 7, FIRST_TIME + 100, END]
    chosen = [decoder.choose(30.0 * (np.arange(51865) == wish)) for wish in wishes]
    assert chosen == [*wishes[:3], after]


def test_a_loop_is_cut_and_a_repeated_plea_is_not():
    assert looping_tail([9, *[1, 2, 3, 4] * 4]) == 12
    assert looping_tail([1, 2] * 4) == 0


def test_case_and_punctuation_do_not_reach_the_classifier():
    assert spoken_form(" DON\u2019T,  do *that*!") == "don't do that"


@pytest.mark.parametrize("count", [1, 60, 61, 200])
def test_every_sentence_of_a_long_text_is_whole_in_a_passage(count):
    words = [f"w{index}" for index in range(count)]
    found = passages(" ".join(words))
    assert all(any(" ".join(words[i : i + 25]) in text for text in found) for i in range(count))


def test_marking_ignores_punctuation_and_escapes_the_rest():
    html = marked("<b>Hi.</b> Pay, or else. Bye", ["pay or else!"])
    assert html == "&lt;b&gt;Hi.&lt;/b&gt; <mark>Pay, or else.</mark> Bye"


def speech_of(*segments, pauses_s=(), length_s=10):
    parts = tuple(Segment(*segment) for segment in segments)
    return Speech(" ".join(part.text for part in parts), "en", parts, pauses_s, length_s)


def judged(speech, scores=None, **edges):
    """`scores` gives some texts their threat and call; the others are harmless."""
    sentences = whole_sentences(speech, **{"is_first": False, "is_last": False, **edges})
    return judge(sentences, lambda texts: [(scores or {}).get(text, (0, 0)) for text in texts])


def said(speech, **edges):
    return [utterance.text for utterance in judged(speech, **edges)]


TALK = speech_of(("kill you.", 0, 2), ("Dr. Lee is here.", 2, 7), ("I will beat you.", 7, 10))


@pytest.mark.parametrize(
    ("edges", "texts"),
    [
        ({}, ["Dr. Lee is here."]),
        ({"is_first": True}, ["kill you.", "Dr. Lee is here."]),
        ({"is_last": True}, ["Dr. Lee is here.", "I will beat you."]),
    ],
)
def test_a_sentence_at_an_edge_is_whole_only_where_the_sound_ends(edges, texts):
    assert said(TALK, **edges) == texts


def test_a_pause_at_the_edge_makes_a_sentence_whole_and_sets_its_time():
    (utterance,) = judged(speech_of(("Help me.", 0, 13), pauses_s=((0, 8), (9.5, 10))))
    assert (utterance.start_s, utterance.end_s) == pytest.approx((8, 9.5), abs=0.05)


def test_a_sentence_too_long_for_any_window_is_judged_by_its_clauses():
    before = speech_of(("That hill nearly killed me, but I will still beat you.", 5.5, 10))
    after = speech_of(("mbut I will still beat you in the race on Sunday.", 0, 4.5))
    assert said(before) == ["That hill nearly killed me,"]
    assert said(before, is_provisional=True) == []
    assert said(after) == ["I will still beat you in the race on Sunday."]


@pytest.mark.parametrize("first", range(15, 45))
def test_any_three_seconds_of_unpunctuated_talk_are_judged_in_some_window(first):
    words = [f"w{index:03}" for index in range(90)]  # Three a second.
    windows = [speech_of((" ".join(words[i : i + 30]), 0, 10)) for i in range(0, 61, 18)]
    texts = [text for window in windows for text in said(window)]
    assert any(" ".join(words[first : first + 9]) in text for text in texts)


def test_a_long_pause_ends_a_sentence_that_has_no_punctuation():
    speech = speech_of(("help me now good day sir", 0, 10), pauses_s=((0, 1), (3, 6), (8, 10)))
    assert said(speech) == ["help me now", "good day sir"]


def test_sentences_that_whisper_gives_no_time_share_that_of_the_one_before():
    speech = speech_of(("Come here.", 2, 6), ("She fell down.", 6, 6))
    first, second = judged(speech)
    assert 2 == first.start_s < first.end_s <= second.start_s < 5 < second.end_s


def test_two_short_sentences_are_one_utterance_when_they_say_more_together():
    speech = speech_of(("Hello.", 1, 2), ("See this knife?", 2, 4), ("It is for you.", 4, 6))
    found = judged(speech, {"See this knife? It is for you.": (0.9, 0)})
    assert [(each.text, each.threat) for each in found] == [
        ("Hello.", 0),
        ("See this knife? It is for you.", 0.9),
    ]
    assert (found[1].start_s, found[1].end_s) == (2, 6)


def test_joining_two_sentences_never_hides_what_one_says_alone():
    speech = speech_of(("He has a knife!", 1, 3), ("Get a doctor!", 3, 5))
    scores = {"Get a doctor!": (0, 0.8), "He has a knife! Get a doctor!": (0.9, 0.1)}
    assert [(each.threat, each.call) for each in judged(speech, scores)] == [(0.9, 0.8)]


def test_unclear_speech_has_no_utterances():
    assert said(Speech("", "en")) == []


def test_languages_are_named_in_words():
    names = [language_name(code) for code in ("de", "af", "ht", "zh", "xx")]
    assert names == ["German", "Afrikaans", "Haitian Creole", "Chinese", "xx"]


def test_calls_and_their_lookalikes_are_labelled():
    kinds = written_sentences("train").groupby("kind")
    assert kinds.calls.all()["call"] and kinds.violent.all()["plea"]
    assert not kinds[["violent", "calls"]].any().loc["call_lookalike"].any()


def test_word_errors_sound_alike_and_spare_short_texts():
    errors = WordErrors(["break brake"], np.random.default_rng(0))
    assert errors.add("Help me!") == "help me"
    assert "brake" in " ".join(errors.add("break " * 6) for _ in range(20))


@pytest.mark.parametrize(("probability", "times"), [(0.25, 3), (0.5, 1), (0.75, 1 / 3)])
def test_calibration_sets_the_rate_of_false_alerts(probability, times):
    logits = np.random.default_rng(0).exponential(2, 1_000_000) - 9
    threshold, temperature = threshold_and_temperature(
        logits[:200_000], np.ones(200_000), FALSE_ALERTS[1]
    )
    alerts = (logits - threshold) / temperature > np.log(probability / (1 - probability))
    assert alerts.mean() == pytest.approx(FALSE_ALERTS[1] * times, rel=0.35)
