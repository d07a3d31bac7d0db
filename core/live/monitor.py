"""The monitor, live."""

import threading
from collections import deque
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageOps

from core.events.event import Event
from core.events.keeper import Keeper
from core.live.analyses import Listens
from core.live.health import Health
from core.media.pictures import Frame
from core.monitor.drawing import Painter, mark_event
from core.monitor.following import View
from core.monitor.monitor import Brief, Monitor
from core.monitor.result import Moment, Overlays, Track
from core.monitor.review import adaptation

TREND_TICKS = 120
_LISTED = 20


class LiveMonitor(Listens):
    """With `health`, it also reports on the source itself."""

    def __init__(
        self, monitor: Monitor, brief: Brief, keeper: Keeper, health: Health | None = None
    ) -> None:
        self._analyser = monitor.analyser(brief, picture=True, sound=True, live=True)
        self._judge = monitor.judge(brief, self._analyser.watch)
        self._zones = brief.zones
        self._keeper = keeper
        self._health = health
        self._lock = threading.Lock()
        self._timeline: deque[Moment] = deque(maxlen=TREND_TICKS)
        self._events: dict[int, Event] = {}
        self.view: View | None = None  # The latest analysed frame.

    @property
    def timeline(self) -> list[Moment]:
        with self._lock:
            return list(self._timeline)

    @property
    def events(self) -> list[Event]:
        """The latest few, oldest first."""
        with self._lock:
            ongoing = {event.number: event for event in self._judge.alerter.ongoing}
            return list((self._events | ongoing).values())

    @property
    def transcript(self) -> str:
        return "".join(said.transcript for said in self._analyser.said.copy())

    @property
    def notices(self) -> list[str]:
        senses = {"picture": self.view is not None, "sound": len(self.recent) > 0}
        return [*filter(None, [self._keeper.failure]), *adaptation(self._judge, **senses)]

    def annotated(self) -> np.ndarray | None:
        if (view := self.view) is None or self._analyser.sight is None:
            return None
        sight, time_s = self._analyser.sight, view.frame.time_s
        names = sight.follower.tracker.names
        tracks = [
            Track(number + 1, names[kind], score, time_s, time_s, (time_s,), (tuple(box),))
            for box, _, score, kind, number, _ in view.objects
            if number is not None
        ]
        ongoing = {event.label for event in self._judge.alerter.ongoing}
        heat = {name: values for name, values in sight.heat.items() if name in ongoing}
        painter = Painter(tracks, Overlays(), {}, heat=lambda _: heat, zones=self._zones)
        return painter.paint(view.frame).pixels

    def see(self, frame: Frame) -> None:
        assert self._analyser.sight
        if self.view and frame.pixels.shape != (shape := self.view.frame.pixels.shape):
            # A phone was turned, or a camera came back with other settings.
            fitted = ImageOps.pad(Image.fromarray(frame.pixels), (shape[1], shape[0]))
            frame = Frame(frame.time_s, np.asarray(fitted))
        self._analyser.feed(frame)
        self.view = self._analyser.sight.follower.last
        self._keeper.record_frame(self._zones.hide(frame))
        self._decide(frame.time_s, frame)

    def lose_picture(self, now_s: float) -> None:
        self._analyser.end_picture()
        self._decide(now_s)

    def begin_sound(self, at_s: float) -> None:
        self._analyser.begin_sound(at_s)
        self._keeper.begin_sound(at_s)

    def hear(self, samples: np.ndarray) -> None:
        super().hear(samples)
        self._keeper.record_sound(samples)
        self._analyser.feed(samples)
        self._decide()

    def end_sound(self) -> None:
        self._analyser.end_sound()
        self._decide()

    def finish(self) -> None:
        self._analyser.end_picture()
        self._decide()
        self._report(self._judge.alerter.finish())
        self._keeper.close()

    def _decide(self, now_s: float | None = None, frame: Frame | None = None) -> None:
        with self._lock:
            alerter = self._judge.alerter
            for percept in self._analyser.percepts():
                moment, changes = self._judge.judge(percept)
                self._timeline.append(moment)
                self._report(changes)
                self._keeper.advance(moment.time_s, alerter.ongoing)
            if self._health and now_s is not None:
                for finding in self._health.findings(now_s, frame):
                    self._report(alerter.take(finding, now_s, {}))
                if self._health.is_lost:  # No moments come, but events must still end.
                    self._report(alerter.advance(now_s))
                    self._keeper.advance(now_s, alerter.ongoing)

    def _report(self, events: Iterable[Event]) -> None:
        for event in events:
            self._events[event.number] = event
            if len(self._events) > _LISTED:
                del self._events[next(iter(self._events))]
            picture = self.annotated() if event.is_alert and event.ongoing else None
            self._keeper.report(event, None if picture is None else mark_event(picture, event))
