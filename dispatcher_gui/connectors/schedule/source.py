"""The `schedule` source."""

import os
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import ClassVar

from dispatcher_gui.connectors.schedule.settings import ScheduleSettings
from dispatcher_gui.model.errors import DispatcherError, printable
from dispatcher_gui.model.packets import Item, Kind
from dispatcher_gui.sources.contract import Ending, Found, Look, Source, Taken


class ScheduleSource(Source[ScheduleSettings]):
    """At set times, submits a task packet or gives the targets a packet with no file."""

    title = "Schedule"
    settings_model = ScheduleSettings
    only_reading: ClassVar = {}

    @property
    def address(self) -> str:
        return self.settings.packet

    @property
    def needs_targets(self) -> bool:
        return not self.settings.packet

    def advice(self) -> list[str]:
        problem = self._read().problem if self.settings.packet else None
        return [problem] if problem else []

    def scan(self, look: Look) -> Iterable[Found]:
        at = look.tick or time.time()
        name = os.path.basename(self.settings.packet) or f"{datetime.fromtimestamp(at):%Y-%m-%d %H%M%S}"
        return [Found(name, date=at)]

    def take(self, batch: Sequence[Found], look: Look) -> Taken:
        if self.settings.packet:
            return Taken([self._read() for _ in batch])
        return Taken([Item(found.name, date=found.date) for found in batch])

    def _read(self) -> Item:
        path = self.context.home.path(self.settings.packet)
        name, fields = printable(path.name), {"packet_folder": printable(str(path.parent.resolve()))}
        try:
            with open(path, "rb") as stream:
                file = self.context.spool.copy(name, stream)
            return Item(name, (file,), Kind.TASK, None, fields, ("packet",))
        except (OSError, DispatcherError) as error:
            problem = f"The packet {path} can't be read: {getattr(error, 'strerror', None) or error}."
            return Item(name, (), Kind.TASK, None, fields, ("packet",), problem)

    def settle(self, endings: Sequence[Ending]) -> list[str | None]:
        return [ending.receipt for ending in endings]

    def reread(self, receipt: str, always: bool) -> Item | None:
        return self._read() if always else None
