"""The monitor on a live source: with a view to show, and its events stored as they happen."""

from dataclasses import replace

import numpy as np

from core.annotate.drawing import Annotator, mark_event
from core.annotate.overlays import Overlays
from core.events.event import Event
from core.events.evidence import EventRecorder
from core.media.stream import Frame, Item
from core.media.writing import jpeg
from core.models.runtime import Runtime
from core.monitor.result import MonitorResult
from core.monitor.stream import MonitorOptions, MonitorStream
from core.perception.picture.frames import AnalysedFrame, PicturePerception
from core.perception.ticks import Tick

_CURRENT_S = 3.0


class LiveMonitor(MonitorStream):
    picture: PicturePerception

    def __init__(self, runtime: Runtime, options: MonitorOptions, recorder: EventRecorder) -> None:
        super().__init__(runtime, options)
        self._recorder = recorder
        self._view = Annotator(Overlays(), options.zones)
        self._viewed: Frame | None = None

    @property
    def notices(self) -> list[str]:
        return [*filter(None, [self._recorder.failure]), *super().notices]

    @property
    def doubts(self) -> list[str]:
        """What is not being seen or heard right now."""
        coverage, since_s = self.log.coverage(), self.log.duration_s - _CURRENT_S
        return replace(coverage, gaps=tuple(g for g in coverage.gaps if g.end_s >= since_s)).notices

    @property
    def has_new_view(self) -> bool:
        return self.picture.recent.latest is not self._viewed

    def view(self) -> bytes:
        """The latest frame, annotated, as a JPEG."""
        frame = self._viewed = self.picture.recent.latest
        assert frame
        return jpeg(self._drawn(frame, self._view))

    def feed(self, item: Item) -> None:
        item = self.prepare(item) if isinstance(item, Frame) else item  # Hides the hidden zones.
        self._recorder.hold(item)
        super().feed(item)

    def finish(self) -> MonitorResult:
        try:
            return super().finish()
        finally:
            self._recorder.close()

    def _on_tick(self, tick: Tick) -> None:
        super()._on_tick(tick)
        self._recorder.advance(tick.start_s, self._tracker.ongoing)

    def _report(self, event: Event) -> None:
        super()._report(event)
        picture = None
        if event.is_alert and event.ongoing and (frame := self.picture.recent.latest):
            annotator = Annotator(Overlays(ids=False), self.options.zones)
            picture = mark_event(self._drawn(frame, annotator), event)
        self._recorder.report(event, picture, max(self.log.duration_s, event.end_s))

    def _drawn(self, frame: AnalysedFrame, annotator: Annotator) -> np.ndarray:
        objects, names = frame.objects, np.array(self.picture.tracker.names)
        ids = np.zeros(len(objects), int) if objects.tracker_id is None else objects.tracker_id
        kinds = objects.class_id if len(objects) else []
        named = replace(objects, tracker_id=ids, data={"class_name": names[kinds]})
        ongoing = {event.label for event in self._tracker.ongoing}
        heat = {name: each for name, each in self.picture.heat.items() if name in ongoing}
        return annotator.draw(frame, named, heat).pixels
