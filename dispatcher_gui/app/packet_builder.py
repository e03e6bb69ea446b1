"""Writes and submits task packets from Python."""

import os
from dataclasses import replace
from datetime import date as Date
from pathlib import Path, PureWindowsPath
from typing import Self

from dispatcher_gui.model import task_xml
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.forms import IfExists
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.tasks import (
    Importance,
    Location,
    Makeup,
    Output,
    Segment,
    SourceElement,
    TargetElement,
    TaskPacket,
)
from dispatcher_gui.system.accounts import current_user

PathLike = str | os.PathLike[str]
_Outputs = list[tuple[Output, list[TargetElement]]]


class PacketBuilder:
    """A task packet under construction.

    Each call adds to the latest element of the level above, so the calls read like the XML.
    """

    def __init__(
        self,
        *,
        user: str | None = None,
        source: str = "Python",
        description: str = "",
        date: str | None = None,
    ) -> None:
        date = Date.today().isoformat() if date is None else date
        self._packet = TaskPacket(
            date, current_user() if user is None else user, source, description=description
        )
        self._segments: list[tuple[Segment, list[tuple[SourceElement, _Outputs]]]] = []

    def segment(self, description: str) -> Self:
        """Starts a segment. Its description is the subject of any mail that begins in it."""
        self._segments.append((Segment(description), []))
        return self

    def source(self, reference: PathLike, data_type: str | None = None, *, discardable: bool = False) -> Self:
        """Adds a file to take. Its data type defaults to that of its extension."""
        if not self._segments:
            raise DispatcherError("Call segment() before source().")
        written = os.fspath(reference)
        source = SourceElement(written, data_type=data_type or type_by_name(written), discardable=discardable)
        _, sources = self._segments[-1]
        sources.append((source, []))
        return self

    def output(self, data_type: str | None = None, *, template: PathLike = "") -> Self:
        """Says what to turn the source into. By default it keeps its type."""
        source, outputs = self._last_source()
        outputs.append((Output(data_type or source.data_type, template=os.fspath(template)), []))
        return self

    def email(
        self,
        *to: str | Location,
        makeup: Makeup = "body",
        sender: str = "",
        delivery_receipt: bool = False,
        read_receipt: bool = False,
        archive: bool = False,
        topic: str = "",
        importance: Importance | None = None,
    ) -> Self:
        """Mails the output. A `Location` among the addresses keeps its own options."""
        options = delivery_receipt, read_receipt, archive, topic, importance
        locations = [
            address if isinstance(address, Location) else Location(address, *options) for address in to
        ]
        return self.target(TargetElement("email", tuple(locations), makeup, sender))

    def file(self, *paths: PathLike, if_exists: IfExists | None = None, archive: bool = False) -> Self:
        return self.target(TargetElement("file", _locations(paths, archive), if_exists=if_exists))

    def folder(self, *paths: PathLike, if_exists: IfExists | None = None, archive: bool = False) -> Self:
        return self.target(TargetElement("folder", _locations(paths, archive), if_exists=if_exists))

    def printer(self, *names: str, archive: bool = False) -> Self:
        return self.target(TargetElement("printer", _locations(names, archive)))

    def target(self, target: TargetElement) -> Self:
        """Adds a target to the latest output, or if the source has none yet, to an unchanged copy of it."""
        _, outputs = self._last_source()
        if not outputs:
            self.output()
        _, targets = outputs[-1]
        targets.append(target)
        return self

    def _last_source(self) -> tuple[SourceElement, _Outputs]:
        _, sources = self._segments[-1] if self._segments else (None, [])
        if not sources:
            raise DispatcherError("Call source() before adding an output or a target.")
        return sources[-1]

    def build(self) -> TaskPacket:
        """Returns the packet as the parser reads it. Raises `PacketError` if it would be refused."""
        segments = []
        for segment, sources in self._segments:
            complete = [
                replace(source, outputs=tuple(replace(output, targets=tuple(to)) for output, to in outputs))
                for source, outputs in sources
            ]
            segments.append(replace(segment, sources=tuple(complete)))
        return task_xml.parse(task_xml.write(replace(self._packet, segments=tuple(segments))))[0]

    def to_xml(self) -> bytes:
        return task_xml.write(self.build())

    def write(self, path: PathLike) -> None:
        """Writes the file atomically, so it can go straight into a watched folder. It never overwrites."""
        from dispatcher_gui.system.syscalls import rename_new

        data, final = self.to_xml(), Path(path)
        temporary = final.with_name(f".{os.urandom(8).hex()}.tmp")
        try:
            temporary.write_bytes(data)
            rename_new(str(temporary), str(final))
        except OSError as error:
            raise DispatcherError(
                f"{final} can't be written: {error.strerror}. Choose another name."
            ) from error
        finally:
            temporary.unlink(missing_ok=True)

    def submit(
        self, home: Home | PathLike | None = None, *, name: str = "packet.xml", folder: PathLike | None = "."
    ) -> int:
        """Queues the packet, and returns its id. Relative references start at `folder`."""
        from dispatcher_gui.app.home_service import HomeService

        data = self.to_xml()
        with HomeService(home if isinstance(home, Home) else Home.locate(home)) as home_service:
            return home_service.submit_task(data, name, None if folder is None else Path(folder).resolve())


def type_by_name(path: str) -> str:
    from dispatcher_gui.formats import registry

    return registry.type_of(File.of(PureWindowsPath(path).name, b"")) or "asc"


def _locations(places: tuple[PathLike, ...], archive: bool) -> tuple[Location, ...]:
    return tuple([Location(os.fspath(place), archive=archive) for place in places])
