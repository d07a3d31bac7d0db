import numpy as np
import pytest

from core.models.speech import END, FIRST_TIME, TokenDecoder, looping_tail
from core.models.threat_classifier import spoken_form
from core.perception.sound.words import join_transcripts, passages
from core.perception.ticks import Window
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
    windows = [Window(6 * i, 6 * i + 10, 0, {}, text) for i, text in enumerate(texts)]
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
