"""`hearsight evaluate violence`: the test split, through the same door that users take."""

import json
from collections.abc import Sequence
from pathlib import Path

import jiwer
import numpy as np
import pandas as pd
from rich.progress import track
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

from core.alerts.policy import violence_threshold
from core.engine import Engine
from core.errors import InputError
from core.models.catalogue import WHISPER
from core.perception.sound.words import LanguageBranch
from core.training.clips import Clip, listed_clips
from core.training.observing import observe
from core.training.progress import CONSOLE
from core.training.report import Report, auc, table
from core.training.synthesis import VOICES, spoken_clips
from core.training.texts import public_texts, written_sentences
from core.training.violence.acoustic import fit_forest
from core.training.violence.corpus import is_violent, recorded_clips, sounds_violent
from core.training.violence.importance import importance
from core.training.violence.windows import LOOK_ALIKES, recorded_windows, vocal_windows

COLUMNS = ["forest", "voice", "sound", "acoustic", "language", "fusion", "verdict"]
ACTED_CORPORA = ("ased", "emodb", "nemo", "ravdess")
GROUPS = {
    "screams, gunshots, explosions": "label in ['scream', 'gunshot', 'explosion']",
    "music, laughter, cheering, coughs, children": f"label in {LOOK_ALIKES}",
    "other harmless sounds": "collection in ['sounds', 'effects'] and not violent"
    f" and label not in {LOOK_ALIKES}",
    "aggressive or distressed voices": "collection == 'voices' and violent",
    "other voices": "collection == 'voices' and not violent",
    "calmly spoken threats": "label == 'threat'",
    "calmly spoken pleas": "label == 'plea'",
    "harmless look-alike sentences": "label in ['lookalike', 'call_lookalike']",
    "your violent recordings": "label == 'violent'",
    "your other recordings": "label == 'non_violent'",
}


def evaluate(
    engine: Engine, data: Path, *, sentences: int = 1000, leave_out: bool = False
) -> Report:
    clips = recorded_clips(data, "test")
    written = written_sentences("test").query("kind != 'call'")
    written = written.sample(frac=1, random_state=0)[:sentences]
    clips += spoken_clips(written, VOICES["test"], engine.settings.home / "cache" / "speech")
    scores = _score(engine, clips)
    groups = {name: rows for name, where in GROUPS.items() if len(rows := scores.query(where))}
    parts = {f"all {name}": rows for name, rows in scores.groupby("collection")}
    parts |= {"/".join(name): rows for name, rows in scores.groupby(["collection", "source"])}
    threshold = violence_threshold(engine.settings)
    report = {
        "Share flagged": table(
            {
                name: {"clips": len(rows), **(rows[COLUMNS] >= threshold).mean()}
                for name, rows in groups.items()
            }
        ),
        "AUC by source": table(
            {
                name: {"clips": len(rows), **{c: auc(rows.violent, rows[c]) for c in COLUMNS}}
                for name, rows in parts.items()
                if rows.violent.nunique() == 2
            }
        ),
    }
    said = (scores.verdict >= threshold).rename("flagged")
    report["Confusion"] = pd.crosstab(scores.violent, said)
    report |= importance(engine)
    if (texts := public_texts(data, "test")) is not None:
        report["Threat in text"] = _text_table(engine, texts)
    if read := read_speech(data):
        heard = [engine.check_violence(clip.path).transcript for clip in read]
        wordless = scores.query(
            "label in ['music_instrumental', 'background_noise', 'hiss', 'rain']"
        )
        report["Transcripts"] = table(
            {
                "word error rate on read speech": {
                    "clips": len(read),
                    "share": word_error_rate(read, heard),
                },
                "instrumental music and noise with any text": {
                    "clips": len(wordless),
                    "share": (wordless.transcript != "").mean(),
                },
            }
        )
    if leave_out:
        report["Voice AUC on a corpus left out of training"] = _left_out(engine, data)
    return report


def read_speech(data: Path) -> list[Clip]:
    """No recogniser is fitted here, so both splits serve."""
    where = "source == 'librispeech'"
    return [c for split in ("train", "test") for c in listed_clips(data, "voices", split, where)]


def word_error_rate(clips: Sequence[Clip], transcripts: Sequence[str]) -> float:
    normalise = EnglishTextNormalizer(json.loads(WHISPER.file("normalizer.json").read_bytes()))
    truths = [normalise(clip.transcript) for clip in clips]
    return jiwer.wer(truths, [normalise(text) for text in transcripts])


def _score(engine: Engine, clips: Sequence[Clip]) -> pd.DataFrame:
    rows = []
    for clip in track(clips, "Checking test clips", console=CONSOLE):
        row = vars(clip) | {"violent": is_violent(clip), "transcript": ""}
        try:
            result = engine.check_violence(clip.path)
        except InputError as error:  # A refused clip counts as one that raised no alarm.
            CONSOLE.print(error, markup=False)
        else:
            row |= result.branches | {
                "verdict": result.probability,
                "transcript": result.transcript,
            }
        rows.append(row)
    return pd.DataFrame(rows).astype(dict.fromkeys(COLUMNS, float))


def _text_table(engine: Engine, texts: pd.DataFrame) -> pd.DataFrame:
    texts = texts.assign(
        score=np.array(LanguageBranch(engine.runtime).score(list(texts.text)), float)
    )
    return table(
        {
            name: {
                "texts": len(rows),
                "AUC": auc(rows.violent, rows.score),
                "threats caught": (rows.score[rows.violent] >= 0.5).mean(),
                "others flagged": (rows.score[~rows.violent] >= 0.5).mean(),
            }
            for name, rows in [("all", texts), *texts.groupby("source")]
        }
    )


def _left_out(engine: Engine, data: Path) -> pd.DataFrame:
    """Refit the forest without each corpus, and score that corpus's test clips."""
    windows = recorded_windows(engine.runtime, data) + vocal_windows(engine.runtime, data)
    tested = observe(engine.runtime, listed_clips(data, "voices", "test"))
    rows = {}
    for corpus in ACTED_CORPORA:
        if unseen := [window for window in tested if window.parts[0].source == corpus]:
            rest = [w for w in windows if not any(p.source.startswith(corpus) for p in w.parts)]
            forest = fit_forest(rest, {"max_depth": 20})
            scores = [forest.probability(window.timbre) for window in unseen]
            truth = [sounds_violent(window.parts[0]) for window in unseen]
            rows[corpus] = {"forest": auc(truth, scores)}
    return table(rows | {"mean": table(rows).mean().to_dict()})
