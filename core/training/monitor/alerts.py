"""Measuring the monitor's alerts."""

import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from rich.progress import track

from core.engine import Engine
from core.features.pictures import small_grey
from core.media.pictures import read_photo
from core.media.sound import read_sound
from core.media.stream import Frame
from core.media.writing import write_sound
from core.monitor.causes import CrossModalFusion
from core.monitor.result import MonitorResult
from core.perception.picture.hazards import HazardDetector
from core.perception.picture.zones import Zones
from core.perception.presets import PRESETS
from core.taxonomy import HAZARDS, MODES
from core.training.clips import read_manifest
from core.training.labels import HAZARD_OF_LABEL
from core.training.monitor.fusion import ablation, bursts_of
from core.training.progress import CONSOLE
from core.training.report import Report, auc, table

_EQUAL_LEVEL = 0.03


def hazard_pictures(engine: Engine, data: Path, split: str = "test") -> Report:
    """A picture's class is fire if that is flagged, and else its likeliest flagged hazard."""
    rows = read_manifest(data / "hazards", split)
    found = _hazards_in(engine, rows.path)
    truth = rows.label.map(HAZARD_OF_LABEL).fillna("normal").rename("truth")
    said = pd.Series(pd.Categorical(found, [*HAZARDS, "normal"]), name="found")
    flagged, normal = said != "normal", truth == "normal"
    figures = {
        "balanced accuracy, five classes": (said == truth).groupby(truth).mean().mean(),
        "balanced accuracy, hazard or not": (flagged != normal).groupby(normal).mean().mean(),
        "normal pictures flagged": flagged[normal].mean(),
    }
    if (data / "scenes").is_dir():
        photos = read_manifest(data / "scenes", split).query("modality != 'audio'").path
        figures["scene photos flagged"] = np.mean(np.array(_hazards_in(engine, photos)) != "normal")
    return {
        "Hazard pictures": pd.Series(figures).to_frame("share"),
        "Hazard pictures: confusion": pd.crosstab(truth, said, dropna=False),
        "Hazard pictures: right, by source": (said == truth)
        .groupby(rows.source + ": " + truth)
        .agg(["mean", "size"]),
    }


def _hazards_in(engine: Engine, paths: pd.Series) -> list[str]:
    found = []
    for path in track(paths, "Looking at hazards", console=CONSOLE):
        pixels = read_photo(path, longest=PRESETS["standard"].longest_side)
        detector = HazardDetector(engine.runtime, Zones())
        scores = detector.detect(Frame(0, pixels), small_grey(pixels)).scores
        top = "fire" if scores["fire"] >= 0.5 else max(HAZARDS, key=scores.__getitem__)
        found.append(top if scores[top] >= 0.5 else "normal")
    return found


def video_alerts(engine: Engine, data: Path, splits: tuple[str, ...] = ("test", "train")) -> Report:
    """Both splits, as there are so few. The hazard heads have seen frames of `train`."""
    videos = pd.concat(
        [read_manifest(data / "videos", split).assign(split=split) for split in splits]
    )
    hazards, ordinary = {}, {}
    for row in track(list(videos.itertuples()), "Watching videos", console=CONSOLE):
        name = f"{row.path.stem} ({row.split})"
        if row.task == "hazard":
            events = engine.monitor(row.path, mode="industrial").events
            onset = re.search(r"ignition between ([\d.]+) and ([\d.]+)", row.note)
            onset_s = float(onset[1]) if onset else 0.0
            wanted = ("leak",) if row.label == "leak" else ("fire", "smoke")
            first_s = min(
                (e.alert_s for e in events if e.label in wanted and e.is_alert), default=np.nan
            )
            alerts = ", ".join(f"{e.label} {e.alert_s:g}" for e in events if e.is_alert)
            hazards[name] = {
                "earliest onset": onset_s,
                "alert after": first_s - onset_s,
                "alerts": alerts,
            }
        elif row.task in ("ordinary", "tracking"):
            ordinary[name] = {"seconds": float(row.seconds)} | {
                f"{mode} alerts": _alerts(engine.monitor(row.path, mode=mode)) for mode in MODES
            }
    return {"Hazard videos": table(hazards), "Ordinary videos": table(ordinary)}


def _alerts(result: MonitorResult) -> int:
    return sum(event.is_alert for event in result.events)


def anomalies(engine: Engine, data: Path, split: str = "test") -> Report:
    """Every frame takes the score of the moment that it falls in."""
    normal = read_manifest(data / "videos", "train").query(
        "task == 'anomaly' and label == 'normal'"
    )
    profile = engine.learn_normal(normal.path)
    clips = read_manifest(data / "videos", split).query("task == 'anomaly' and label != 'normal'")
    tables = []
    for row in track(list(clips.itertuples()), "Scoring anomalies", console=CONSOLE):
        truth = pd.read_csv(data / "videos" / row.ground_truth)
        timeline = engine.monitor(row.path, normal=profile).timeline
        scores = pd.DataFrame([{"combined": each.score, **each.methods} for each in timeline])
        times_s = truth.frame / float(row.fps) + 1e-3
        held = np.searchsorted([each.time_s for each in timeline], times_s, "right") - 1
        tables.append(scores.iloc[held].assign(truth=truth.anomaly.to_numpy() > 0))
    frames = pd.concat(tables).dropna(axis=1, how="all")
    figures = {name: auc(frames.truth, frames[name]) for name in frames if name != "truth"}
    return {"Anomalous frames": pd.Series(figures).to_frame("AUC")}


def machines(engine: Engine, data: Path) -> Report:
    """A profile per machine from its training clips. A clip's score is the mean of its moments."""
    train, test = (read_manifest(data / "machines", split) for split in ("train", "test"))
    rows = {}
    with tempfile.TemporaryDirectory() as folder:

        def equalised(path: Path) -> Path:
            samples, copy = (
                read_sound(path),
                Path(folder) / f"{len(list(Path(folder).iterdir()))}.wav",
            )
            level = samples * np.float32(_EQUAL_LEVEL / samples.std())
            write_sound(copy, level, container="wav", codec="pcm_f32le")
            return copy

        for machine, clips in track(list(test.groupby("group")), "Machines", console=CONSOLE):
            faulty = (clips.label != "normal").to_numpy()
            for name, prepare in (("as recorded", Path), ("equalised", equalised)):
                profile = engine.learn_normal(map(prepare, train[train.group == machine].path))
                results = [
                    engine.monitor(prepare(path), mode="industrial", normal=profile)
                    for path in clips.path
                ]
                scores = [float(np.mean([each.score for each in r.timeline])) for r in results]
                alerted = np.array(list(map(_alerts, results))) > 0
                rows[f"{machine}: {name}"] = {
                    "AUC": auc(faulty, scores),
                    "normal": (~faulty).sum(),
                    "normal alerted": alerted[~faulty].sum(),
                    "faulty": faulty.sum(),
                    "faulty alerted": alerted[faulty].sum(),
                }
    return {"Machines": table(rows)}


def fusion(engine: Engine, data: Path) -> Report:
    fused = engine.runtime.shared(CrossModalFusion)
    bursts = bursts_of(engine, data, "test", fused.tags, {0, 1, 2, 3}, 40)
    return {"Cross-modal fusion: accuracy": ablation(fused, bursts)}
