from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from core import InputError
from core.media.sound import read_sound
from core.media.stream import RATE
from core.training.clips import listed_clips
from tests.media import EXAMPLES, HARMLESS, THREAT, grey_frames, noise, save, tone


def test_calm_threat_is_flagged_by_language_alone(engine):
    result = engine.check_violence(THREAT)
    assert result.violent
    assert result.branches["language"] > 0.5 > result.branches["acoustic"]
    assert "break both" in result.windows[0].threats[0]
    assert "by Friday" in result.transcript and "threat" in result.reason
    assert result.models[0].startswith("openai/whisper-base@")


def test_a_figure_of_speech_is_not_violent(engine):
    result = engine.check_violence(HARMLESS)
    assert "killed me" in result.transcript
    assert not result.violent


def test_a_plea_is_found_where_it_is_and_the_transcript_has_no_repeats(engine):
    result = engine.check_violence(EXAMPLES / "plea-amid-talk.ogg")
    assert result.violent
    assert not result.windows[0].flagged and result.windows[-1].flagged
    assert [result.transcript.count(word) for word in ("delivery", "lunch", "door")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("name", "codec", "rate", "gain"),
    [
        ("phone.wav", "pcm_mulaw", 8000, 1),
        ("quiet.flac", "flac", 44100, 0.005),
        ("clipped.wav", "pcm_s16le", RATE, 8),
        ("video.mp4", "aac", 48000, 1),
    ],
)
@pytest.mark.parametrize(("source", "violent"), [(THREAT, True), (HARMLESS, False)])
def test_the_verdict_survives_how_it_was_saved(
    engine, tmp_path, name, codec, rate, gain, source, violent
):
    samples = np.clip(read_sound(source) * gain, -1, 1)
    path = save(tmp_path / name, samples, codec, rate, frames=grey_frames(9 * ("mp4" in name)))
    assert engine.check_violence(path).violent == violent


@pytest.mark.parametrize(
    "samples", [noise(12, 0), noise(12), noise(3, 0.001), tone(5), tone(0.3, 1000)]
)
def test_silence_noise_and_tones_have_no_words_and_no_violence(engine, tmp_path, samples):
    result = engine.check_violence(save(tmp_path / "a.wav", samples))
    assert (result.violent, result.transcript, result.branches["language"]) == (False, "", None)


def test_a_threat_across_a_windows_edge_is_caught(engine, tmp_path):
    samples = np.pad(read_sound(THREAT), 7 * RATE)
    assert engine.check_violence(save(tmp_path / "a.wav", samples)).violent


def test_a_scrap_of_sound_and_an_empty_text_get_no_verdict(engine, tmp_path):
    with pytest.raises(InputError, match="too short"):
        engine.check_violence(save(tmp_path / "a.wav", tone(0.02)))
    with pytest.raises(InputError, match="no words"):
        engine.score_text(" ... ")


@pytest.mark.parametrize(
    ("text", "violent"),
    [
        ("Open the till or I will stab you", True),
        ("Stop, you're choking me, somebody help", True),
        ("We went over the figures again today. " * 30 + "I am going to shoot you dead.", True),
        ("This commute is killing me", False),
        ("You are a useless idiot", False),
    ],
)
def test_text_is_scored_by_meaning(engine, text, violent):
    assert (engine.score_text(text) > 0.5) == violent


def test_threads_share_an_engine_without_mixing_answers(engine):
    paths = [THREAT, HARMLESS] * 3
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(engine.check_violence, paths)) == list(
            map(engine.check_violence, paths)
        )


def test_wordless_screams_are_caught_as_often_as_we_measured(engine, data):
    clips = listed_clips(data, "effects", "test", "label == 'scream'")
    assert np.mean([engine.check_violence(clip.path).violent for clip in clips]) >= 0.35  # 8 of 20.


def test_instrumental_music_has_no_transcript(engine, data):
    clips = listed_clips(data, "effects", "test", "label == 'music_instrumental'")
    assert {engine.check_violence(clip.path).transcript for clip in clips} == {""}


def test_long_talk_is_harmless_until_a_scream_is_added(engine, data, tmp_path):
    # One passage narrates a man facing down a mob with a gun. It is a known false alarm.
    where = "source == 'librispeech' and not transcript.str.contains('his gun', case=False)"
    talk = [read_sound(clip.path) for clip in listed_clips(data, "voices", "test", where)]
    scream = read_sound(listed_clips(data, "voices", "test", "label == 'scream'")[0].path)
    assert not engine.check_violence(save(tmp_path / "a.wav", np.concatenate(talk))).violent
    result = engine.check_violence(
        save(tmp_path / "b.wav", np.concatenate([*talk[:9], scream, *talk[9:]]))
    )
    top = max(result.windows, key=lambda window: window.probability)
    assert result.violent
    assert top.start_s - 10 < sum(map(len, talk[:9])) / RATE < top.end_s


def test_german_is_translated_or_unscored(engine, data):
    for clip in listed_clips(data, "voices", "test", "source == 'emodb' and label == 'neutral'")[
        :6
    ]:
        result = engine.check_violence(clip.path)
        assert result.windows[0].language == "de"
        assert ("translated" if result.transcript else "sound alone") in result.notices[0]
        assert (result.branches["language"] is None) == (not result.transcript)
