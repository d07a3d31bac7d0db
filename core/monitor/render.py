"""Writing the annotated copy of a video or a photo."""

from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from core.errors import InputError
from core.media.container import Progress
from core.media.pictures import Frame, contents_of
from core.media.replay import Replay
from core.media.sound import SoundTrack
from core.media.writing import write_video
from core.models.runtime import Runtime
from core.models.segmenter import Segmenter
from core.monitor.drawing import Painter
from core.monitor.masks import key_interval_s, key_masks
from core.monitor.result import MonitorResult, Overlays

_LONGEST_SIDE = 960


def render(
    runtime: Runtime,
    path: Path,
    result: MonitorResult,
    target: Path,
    overlays: Overlays,
    progress: Progress,
) -> None:
    def frames(every_s: float) -> Iterator[Frame]:
        for frame in Replay(path, every_s=every_s, longest=_LONGEST_SIDE).frames():
            progress(frame.time_s, result.duration_s)
            yield frame

    contents = contents_of(path)
    if not (contents.photo or contents.video):
        raise InputError(f"{path.name} has no picture to draw on.")
    endings = (".jpg", ".jpeg", ".png") if contents.photo else (".mp4",)
    if target.suffix.lower() not in endings:
        raise InputError(f"The annotated copy of {path.name} needs a name ending in {endings[0]}.")
    if target.exists() and target.samefile(path):
        raise InputError(f"The annotated copy would replace {path.name}. Give it another name.")

    keys = frames(key_interval_s(result.duration_s)) if overlays.masks else ()
    masks = key_masks(Segmenter(runtime), keys, result.tracks)
    painter = Painter.of(result, overlays, masks)
    painted = map(painter.paint, frames(1 / 31))
    draft = target.with_stem(f".{target.stem}.draft")
    try:
        if contents.photo:
            Image.fromarray(next(painted).pixels).save(draft, quality=90)
        else:
            write_video(draft, painted, SoundTrack(path) if contents.sound else None)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
