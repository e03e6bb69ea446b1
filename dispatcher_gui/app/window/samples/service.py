"""Finds a profile's sample, and has its steps tried on it. Every method may be slow."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.preview import as_packets
from dispatcher_gui.app.window import source_samples
from dispatcher_gui.app.window.connection_tests import latest_packet
from dispatcher_gui.app.window.connector_info import source_kind
from dispatcher_gui.app.window.samples import plan, trials
from dispatcher_gui.app.window.samples.process import SampleProcess
from dispatcher_gui.app.window.samples.results import Sample
from dispatcher_gui.app.window.samples.trials import Trial
from dispatcher_gui.connectors.folder.source import LocalSource
from dispatcher_gui.engine.intake import items
from dispatcher_gui.model.files import Spool
from dispatcher_gui.model.packets import Packet
from dispatcher_gui.model.table_settings import FileSourceSettings
from dispatcher_gui.system.context import Context

R = TypeVar("R")


def origin_of(data: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a profile that decide which file its sample is. How the file is read is not among them."""
    origin = {key: data[key] for key in ("source", "pattern", "batch") if key in data}
    if (kind := source_kind(data)) and issubclass(kind.settings_model, FileSourceSettings):
        origin["source"] = {
            key: value for key, value in data["source"].items() if key not in plan.READING_KEYS
        }
    return origin


class SampleService:
    """The sample's scratch folder, with one process for its steps and one for what forms ask."""

    def __init__(self, home_service: HomeService) -> None:
        self._home_service = home_service
        self._scratch = TemporaryDirectory(prefix="dispatcher-", ignore_cleanup_errors=True)
        self._originals, self._trials = (Path(self._scratch.name, name) for name in ("originals", "trials"))
        self._originals.mkdir()
        self._trials.mkdir()
        self.steps = SampleProcess(self._scratch.name)
        self._questions = SampleProcess(self._scratch.name)

    @property
    def _context(self) -> Context:
        context = self._home_service.context
        return replace(context, spool=Spool(str(self._originals), context.settings.limits.file))

    def find(self, key: str, origin: Mapping[str, Any], path: Path | None, connect: bool) -> Packet | None:
        """A copy of `path`, of the source's next item, or else the profile's latest packet.

        A server is asked only with `connect`, since its address may be half typed.
        """
        context = self._context
        profile, item = plan.usable_profile(key, origin, context), None
        if path:
            item = items.read(path, profile, context.spool)
        elif connect or isinstance(profile.source, LocalSource):
            item = source_samples.sample(profile, context)
        if not (item := item or latest_packet(self._home_service, key)):
            return None
        return as_packets([item], profile)[0]

    def forget(self, packet: Packet) -> None:
        """Deletes the copy that `find` made."""
        for path in (Path(file.path) for file in packet.files if file.path):
            if self._originals in path.parents:
                with suppress(OSError):
                    os.unlink(path)

    def plan(self, key: str, data: Mapping[str, Any], packet: Packet) -> list[Trial]:
        return plan.trials_for(plan.usable_profile(key, data, self._context), data, packet)

    def run(self, trial: Trial, wanted: Sequence[str]) -> Sample:
        """The trials before it must have run. `wanted` has the keys of all whose results are to be kept."""
        settings = self._home_service.settings
        arguments = trial, wanted, self._trials, settings.rules, settings.limits.file
        return self.steps.call("trial", settings.limits, trials.run, *arguments)

    def ask(self, topic: object, function: Callable[..., R]) -> R:
        """Calls `function(rules, spool)` in the second process, while the steps go on."""
        settings = self._home_service.settings
        with TemporaryDirectory(dir=self._scratch.name, ignore_cleanup_errors=True) as folder:
            shared = settings.rules, Spool(folder, settings.limits.file)
            return self._questions.call(topic, settings.limits, function, *shared)

    def end_idle_processes(self) -> None:
        self.steps.end_if_idle()
        self._questions.end_if_idle()

    def close(self) -> None:
        self.steps.close()
        self._questions.close()
        self._scratch.cleanup()
