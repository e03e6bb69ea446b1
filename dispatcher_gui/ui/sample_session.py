"""The selected profile's sample, which follows the edits. Any form can learn its fields and values here."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.window.field_choices import with_item_fields, with_named_fields
from dispatcher_gui.app.window.samples.plan import tables_of
from dispatcher_gui.app.window.samples.results import ARRIVAL, Sample, SampleFields
from dispatcher_gui.app.window.samples.service import SampleService, origin_of
from dispatcher_gui.app.window.samples.trials import Trial
from dispatcher_gui.model.packets import Packet
from dispatcher_gui.ui.widgets import background

R = TypeVar("R")
_IDLE_MILLISECONDS = 300_000
_WAKING_EVENTS = QEvent.Type.Show, QEvent.Type.WindowActivate
"""A file may have come meanwhile, or a list been corrected in another program."""
STEP_POSITION = "step_position"
"""The Qt property of a step's card, by which the editors inside it get the fields that reach that step."""


class SampleSession(QObject):
    """The sample of the selected profile after each of its steps. It works only while a watcher is visible."""

    changed = Signal()
    """There is a new result, or work has started or stopped."""

    def __init__(self, parent: QObject, home_service: HomeService) -> None:
        super().__init__(parent)
        self._home_service = home_service
        self._service: SampleService | None = None
        self._watchers: list[QWidget] = []
        self._key: str | None = None
        self._data: Mapping[str, Any] = {}
        self._chosen: dict[str, Path] = {}
        self._allowed_queries: set[str] = set()
        self._origin: object = None
        """What `packet` was looked for with."""
        self._trials: list[Trial] = []
        self._results: dict[str, Sample] = {}
        self._is_stale = self._is_closed = False
        self.packet: Packet | None = None
        self.running: Trial | None = None
        self.is_cancelled = False
        self.problem = ""
        """Why there is no sample, or why work on it has stopped."""
        self._refresh_soon = background.debounced(self, 250, self._refresh)
        self._rest_later = background.debounced(self, _IDLE_MILLISECONDS, self._rest)

    def watch(self, widget: QWidget) -> None:
        """Keeps the sample up to date whenever this widget is visible."""
        self._watchers = [*filter(isValid, self._watchers), widget]
        widget.installEventFilter(self)
        if widget.isVisible():
            self._refresh_soon()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _WAKING_EVENTS and not self.is_cancelled:
            if self.packet is None and not (self.problem or background.is_busy(self, "find")):
                self._origin = None
            self._is_stale = True
            self._refresh_soon()
        return False

    def after(self, position: int) -> Sample | None:
        """The sample after this step, or None while that isn't known. `ARRIVAL` gives it before the first."""
        trial = next((trial for trial in self._trials if trial.position == position), None)
        return self._results.get(trial.key) if trial else None

    def latest(self, position: int | None = None) -> Sample | None:
        """As `after`, or else after the last step before that one whose result is known."""
        last = len(self._trials) if position is None else position
        return next(filter(None, map(self.after, range(last, ARRIVAL - 1, -1))), None)

    def before(self, widget: QWidget) -> Sample | None:
        """The sample as it reaches a widget: before its step if it is on a step's card, or else after all."""
        position = _step_around(widget)
        return self.latest(None if position is None else position - 1)

    def fields_for(self, widget: QWidget) -> SampleFields:
        """The fields and columns that a widget's setting can use. Without a sample, only those that are read."""
        sample, steps = self.before(widget), tables_of(self._data, "steps")[: _step_around(widget)]
        fields = with_item_fields(sample.fields if sample else SampleFields(), self._data.get("source"))
        return with_named_fields(fields, steps)

    @property
    def is_busy(self) -> bool:
        is_preparing = background.is_busy(self, "find") or background.is_busy(self, "plan")
        return bool(self.running) or is_preparing or (self._is_stale and self._is_watched)

    @property
    def progress(self) -> tuple[int, int]:
        return self._service.steps.progress if self._service and self.running else (0, 0)

    @property
    def waiting_query(self) -> int | None:
        """The position of the first step whose database is asked only once the user says so."""
        steps = enumerate(tables_of(self._data, "steps"))
        return next((position for position, step in steps if not self.may_query(step)), None)

    def may_query(self, step: Mapping[str, Any]) -> bool:
        return _query_of(step) in {"", *self._allowed_queries}

    def allow_queries(self, data: Mapping[str, Any]) -> None:
        """Lets these steps reach their databases. One that is being typed may name the wrong server."""
        self._allowed_queries |= {*map(_query_of, tables_of(data, "steps"))}
        self._is_stale = True
        self._refresh_soon()

    def follow(self, key: str | None, data: Mapping[str, Any]) -> None:
        if (key, data) == (self._key, self._data):
            return
        if key != self._key:
            self._drop_sample()
        self._trials = [trial for trial in self._trials if _is_alike(trial.position, self._data, data)]
        self._key, self._data, self._is_stale, self.is_cancelled = key, data, True, False
        background.ignore_results(self, "plan")
        self._refresh_soon()
        self.changed.emit()

    def choose(self, path: Path | None) -> None:
        """Takes this file as the sample, or with None the source's next, even from a server."""
        if self._key is not None:
            self._chosen.pop(self._key, None)
            self._chosen |= {self._key: path} if path else {}
            self._find(connect=True)

    def cancel(self) -> None:
        if background.is_busy(self, "find"):
            self._origin = None
        self._stop()
        self.is_cancelled, self._is_stale = True, False
        self.changed.emit()

    def resume(self) -> None:
        self.is_cancelled, self._is_stale = False, True
        self._refresh()

    def ask(
        self,
        owner: QObject,
        work: Callable[..., R],
        done: Callable[[R], object],
        failed: Callable[[str], object],
    ) -> None:
        """Calls `work(rules, spool)` in a process. It must pickle, as a `partial` of a module's function does."""
        background.run(owner, partial(self._started().ask, id(owner), work), done, failed, "sample")

    def close(self) -> None:
        self._stop()
        self._is_closed = True
        if self._service:
            background.run(self, self._service.close)

    @property
    def _is_watched(self) -> bool:
        return any(isValid(widget) and widget.isVisible() for widget in self._watchers)

    def _started(self) -> SampleService:
        self._service = self._service or SampleService(self._home_service)
        self._rest_later()
        return self._service

    def _rest(self) -> None:
        background.run(self, self._started().end_idle_processes)

    def _stop(self) -> None:
        for topic in "find", "plan", "trial":
            background.ignore_results(self, topic)
        if self._service and self.running:
            self._service.steps.cancel()
        self.running = None

    def _drop_sample(self) -> None:
        self._stop()
        if self._service and self.packet:
            background.run(self, partial(self._service.forget, self.packet))
        self.packet, self._origin, self._trials, self._results, self.problem = None, None, [], {}, ""

    def _refresh(self) -> None:
        if self._key is None or self._is_closed or self.is_cancelled or not self._is_watched:
            return
        self._is_stale = False
        if self._origin != origin_of(self._data):
            self._find(connect=False)
        elif self.packet:
            steps = tables_of(self._data, "steps")[: self.waiting_query]
            work = partial(self._started().plan, self._key, {**self._data, "steps": steps}, self.packet)
            background.run(self, work, self._on_plan, self._on_failure, "plan")
        self.changed.emit()

    def _find(self, connect: bool) -> None:
        def found(packet: Packet | None) -> None:
            self.packet, self._is_stale = packet, True
            self._refresh()
            self.changed.emit()

        assert self._key is not None
        self._drop_sample()
        self.is_cancelled, self._origin = False, (origin := origin_of(self._data))
        work = partial(self._started().find, self._key, origin, self._chosen.get(self._key), connect)
        background.run(self, work, found, self._on_failure, "find")
        self.changed.emit()

    def _on_failure(self, reason: str) -> None:
        self.problem, self.running = reason, None
        self.changed.emit()

    def _on_plan(self, trials: list[Trial]) -> None:
        self._trials, self.problem = trials, ""
        self._results = {
            trial.key: self._results[trial.key] for trial in trials if trial.key in self._results
        }
        self._run_next()

    def _run_next(self) -> None:
        def done(sample: Sample) -> None:
            assert trial
            self._results[trial.key], self.running = sample, None
            self._run_next()

        has_failed = bool((latest := self.latest()) and latest.problem)
        pending = (trial for trial in self._trials if trial.key not in self._results)
        trial = None if has_failed else next(pending, None)
        if trial is None:
            background.ignore_results(self, "trial")
            self.running = None
        elif not self.running or self.running.key != trial.key:
            self.running = trial
            work = partial(self._started().run, trial, [trial.key for trial in self._trials])
            background.run(self, work, done, self._on_failure, "trial")
        self.changed.emit()


def _is_alike(position: int, one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether two versions of a profile have the same source, and the same steps up to this one."""
    first, second = ((each.get("source"), tables_of(each, "steps")[: position + 1]) for each in (one, other))
    return first == second


def _step_around(widget: QWidget) -> int | None:
    """The position of the step on whose card it is."""
    ancestor: QObject | None = widget
    while ancestor and ancestor.property(STEP_POSITION) is None:
        ancestor = ancestor.parent()
    return int(ancestor.property(STEP_POSITION)) if ancestor else None


def _query_of(step: Mapping[str, Any]) -> str:
    """Blank unless the step names a server."""
    return (
        repr([step.get(key) for key in ("url", "username", "password", "token", "query")])
        if step.get("url")
        else ""
    )
