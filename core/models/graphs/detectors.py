"""Object detectors. Each returns class scores and (centre, size) boxes from 0 to 1."""

import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image
from skimage import data
from torch import Tensor, nn
from transformers import DetrForObjectDetection

from core.models.graphs.pictures import normalised


class Detr(nn.Module):
    shapes = ((1, -1, -1, 3),)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = DetrForObjectDetection.from_pretrained(folder)

    def example(self) -> tuple[Tensor, ...]:
        return (torch.zeros(1, 192, 256, 3, dtype=torch.uint8),)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        found = self.model(normalised(pixels))
        return found.logits[0].softmax(-1)[:, :-1], found.pred_boxes[0]


class QuickDetr(Detr):
    """Its backbone in int8 is twice as fast, and costs a point of mAP at 800 px only."""

    def calibration(self) -> list[np.ndarray]:
        """The photos that come with scikit-image, near and far."""
        photos = [data.astronaut(), data.coffee(), data.chelsea(), data.rocket()]
        photos += [data.stereo_motorcycle()[0], np.dstack([data.camera()] * 3)]
        near = [cv2.resize(each, (512, 384), interpolation=cv2.INTER_AREA)[None] for each in photos]
        return near + [np.tile(each[:, ::2, ::-2], (1, 2, 2, 1)) for each in near]


def ultralytics_tasks() -> Any:
    """By default it installs packages, goes online, unpickles anything and drops threads."""
    threads = torch.get_num_threads(), cv2.getNumThreads()
    os.environ.update(
        YOLO_OFFLINE="1", YOLO_AUTOINSTALL="False", YOLO_VERBOSE="False", ULTRALYTICS_SAFE_LOAD="1"
    )
    os.environ.setdefault("OMP_NUM_THREADS", str(threads[0]))
    open_image = Image.open
    from ultralytics.nn import tasks

    Image.open = open_image  # Ultralytics' replacement fails on any file that is not a picture.
    torch.set_num_threads(threads[0])
    cv2.setNumThreads(threads[1])
    return tasks


class Yolo(nn.Module):
    shapes = ((1, 640, 640, 3),)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model, _ = ultralytics_tasks().load_checkpoint(
            str(min(folder.glob("*.pt"))), fuse=True
        )
        if len(self.model.names) != 80:
            raise ValueError("it does not detect the 80 COCO classes")
        self.eval()(*self.example())  # The first call builds its anchors, which tracing cannot.

    def example(self) -> tuple[Tensor, ...]:
        return (torch.zeros(self.shapes[0], dtype=torch.uint8),)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        found = self.model(pixels.permute(0, 3, 1, 2).float() / 255)[0][0].T
        return found[:, 4:], found[:, :4] / 640
