"""Measuring what the monitor sees and hears."""

import contextlib
import io
import json
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from rich.progress import track
from trackers.eval import evaluate_mot_sequence

from core.engine import Engine
from core.features.pictures import small_grey
from core.media.pictures import read_photo
from core.media.stream import Frame
from core.models.detectors import COCO_IDS
from core.perception.picture.objects import HybridDetector, detectors_for
from core.perception.presets import preset_named
from core.perception.stream import Stopwatch
from core.training.clips import read_manifest
from core.training.monitor.tags import tag_of, tagged_clips
from core.training.progress import CONSOLE
from core.training.report import table


def detection(engine: Engine, data: Path, presets: Sequence[str]) -> pd.DataFrame:
    """COCO's mAP ranks every box. The second figure counts only those that users are shown."""
    annotations = data / "objects" / "instances.json"
    images = json.loads(annotations.read_bytes())["images"]
    rows = {}
    cases = {}
    for preset in (preset_named(name, engine.settings) for name in presets):
        cases[preset] = f"{preset.name}: as video frames"
        cases[preset.for_photo()] = f"{preset.name}: as photos"
    for preset, name in cases.items():
        detectors = detectors_for(engine.runtime, preset)
        boxes = []
        for image in track(images, f"Detecting objects, {name}", console=CONSOLE):
            pixels = read_photo(
                data / "objects" / "images" / Path(image["file_name"]).name,
                longest=preset.longest_side,
            )
            hybrid = HybridDetector(detectors, preset, Stopwatch())
            found = hybrid.update(Frame(0, pixels), small_grey(pixels), None, least=0.005)
            for box, _, score, kind, *_ in found:
                left, top, right, bottom = box * np.tile([image["width"], image["height"]], 2)
                boxes.append(
                    [image["id"], left, top, right - left, bottom - top, score, COCO_IDS[kind]]
                )
        every = np.array(boxes)
        rows[name] = {
            "mAP": _mean_average_precision(annotations, every),
            "mAP of the boxes shown": _mean_average_precision(
                annotations, every[every[:, 5] >= 0.5]
            ),
        }
    return table(rows)


def _mean_average_precision(annotations: Path, boxes: np.ndarray) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(annotations)
        evaluation = COCOeval(truth, truth.loadRes(boxes), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats[0]


def tracking(
    engine: Engine, data: Path, presets: Sequence[str], split: str = "test"
) -> pd.DataFrame:
    """People, in every frame of each sequence."""
    rows = {}
    videos = read_manifest(data / "videos", split).query("task == 'tracking'")
    for preset, video in product(presets, list(videos.itertuples())):
        tracks = engine.monitor(video.path, preset=preset).tracks
        people = [each for each in tracks if each.label == "person"]
        size, fps = np.array([int(video.width), int(video.height)]), float(video.fps)
        lines: list[list[float]] = [
            [index + 1, person.id, *box[:2] * size, *(box[2:] - box[:2]) * size]
            for index in range(round(float(video.seconds) * fps))
            for person in people
            if (box := person.box_at(index / fps)) is not None
        ]
        # Later columns hold world coordinates, which the library would read as classes.
        truth = np.loadtxt(video.path.with_name(f"{video.path.stem}_gt.txt"), delimiter=",")
        counted = truth[truth[:, 6] > 0, :6].tolist()
        with tempfile.TemporaryDirectory() as folder:
            files = Path(folder) / "truth.txt", Path(folder) / "found.txt"
            for file, boxes in zip(files, (counted, lines), strict=True):
                np.savetxt(file, [[*box, 1, 1, 1] for box in boxes], "%g", ",")
            scores = evaluate_mot_sequence(*files, ["CLEAR", "Identity"])
        assert scores.Identity and scores.CLEAR
        rows[f"{preset}: {video.path.stem}"] = {
            "IDF1": scores.Identity.IDF1,
            "MOTA": scores.CLEAR.MOTA,
        }
    return table(rows)


def sound_tags(engine: Engine, data: Path, presets: Sequence[str]) -> pd.DataFrame:
    clips = tagged_clips(data, "test")
    truth = pd.Series(map(tag_of, clips))
    esc = np.array([clip.source == "esc50" for clip in clips])
    rows = {}
    for preset in presets:
        progress = track(clips, f"Tagging sounds, {preset}", console=CONSOLE)
        tags = pd.DataFrame([engine.tag_sounds(clip.path, preset=preset) for clip in progress])
        own = pd.Series([tags.loc[row].get(tag, 0) for row, tag in truth.items()])
        rows[preset] = {
            "ESC-50 accuracy": (tags[truth[esc].unique()].idxmax(axis=1) == truth)[esc].mean(),
            "other clips: right tag first": (tags.idxmax(axis=1) == truth)[~esc].mean(),
            "all clips: right tag over 0.5": (own >= 0.5).mean(),
            "further tags per clip": ((tags >= 0.5).sum(axis=1) - (own >= 0.5)).mean(),
        }
    return table(rows)
