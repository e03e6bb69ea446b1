"""What is kept outside the ledger, beyond its retention: the completed-task log and the archive."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime
from pathlib import Path

import msgspec

from dispatcher_gui.files.local.local_files import LocalFiles
from dispatcher_gui.ledger.queue.finish import FinishedPacket
from dispatcher_gui.model.deliveries import Shipment
from dispatcher_gui.model.errors import DiskError, UnreachableError, explain
from dispatcher_gui.model.files import File
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.names import fit_name, for_windows, without_separators
from dispatcher_gui.system.mounts import RootFolder
from dispatcher_gui.system.syscalls import sync_paths

_TAIL_BYTES = 1_000_000


class RecordsError(DiskError):
    """The completed-task log or the archive can't be written."""


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, UnreachableError) as error:
        raise RecordsError(
            f"{folder} can't be written to: {explain(error).removesuffix('.')}. Deliveries go on, and "
            "their packets will be marked as done once it can be written to."
        ) from error


class _CompletedLine(msgspec.Struct, gc=False):
    """One line of the completed-task log."""

    id: int
    uid: str
    profile: str
    name: str
    state: str
    accepted: str
    finished: str


class CompletedLog:
    """The log of delivered packets, in logs/completed/YYYY-MM-DD.jsonl."""

    def __init__(self, home: Home) -> None:
        self._folder = home.logs / "completed"
        self._lock = threading.Lock()
        self._written_before: set[str] | None = None
        self._expected_size = 0
        """Of the newest file, unless another instance that shares the home has added to it."""
        self._synced_file: Path | None = None
        """The day's file, once its folder entry has been synced."""

    def add(self, profile: str, packets: Sequence[FinishedPacket]) -> None:
        now = datetime.now().astimezone()
        finished = now.isoformat(timespec="seconds")
        times = {at: _iso(at) for at in {packet.accepted for packet in packets}}
        with self._lock, _writing_in(self._folder):
            # It is unset while writing, so that after a failure the end of the file is read and repaired again.
            before, self._written_before = self._written_before, None
            path = self._folder / f"{now.date()}.jsonl"
            if before is None or _size(path) != self._expected_size:
                before, self._expected_size = self._last_written(), _size(path)
            lines = [
                _CompletedLine(
                    packet.id, packet.uid, profile, packet.name, "done", times[packet.accepted], finished
                )
                for packet in packets
                if packet.uid not in before
            ]
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            with open(path, "ab") as log:
                self._expected_size += log.write(msgspec.json.Encoder().encode_lines(lines))
                log.flush()
                os.fsync(log.fileno())
            if path != self._synced_file:
                sync_paths((), [str(folder) for folder in path.parents[:3]], local=False)
                self._synced_file = path
            self._written_before = before

    def _last_written(self) -> set[str]:
        """The UUIDs at the end of the log, which a crash may have left unrecorded. Cuts off a half-written line."""
        uids = set()
        for path in sorted(self._folder.glob("*.jsonl"))[-1:]:
            with open(path, "rb+") as log:
                start = log.seek(max(0, path.stat().st_size - _TAIL_BYTES))
                # A power cut can leave zeros for some of the last lines, none of which was recorded.
                whole, newline, _ = (tail := log.read()).partition(b"\0")[0].rpartition(b"\n")
                if len(whole + newline) < len(tail):
                    log.truncate(start + len(whole + newline))
            for line in whole.splitlines():
                with suppress(msgspec.DecodeError):
                    uids.add(msgspec.json.decode(line, type=_CompletedLine).uid)
        return uids


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _iso(at: float) -> str:
    return datetime.fromtimestamp(at).astimezone().isoformat(timespec="seconds")


def archive(home: Home, shipment: Shipment, copies: Sequence[File]) -> None:
    """Safe to repeat: a delivery's copies always get the same names."""
    with _writing_in(home.archive):
        _archive(home, shipment, copies)


def _archive(home: Home, shipment: Shipment, copies: Sequence[File]) -> None:
    home.archive.mkdir(0o700, exist_ok=True)
    files = LocalFiles(RootFolder(str(home.archive), {}, create=False))
    files.ready()
    folder = f"{date.today()}/{shipment.packet}-{shipment.key[-6:]}"
    files.make_folders(folder)
    temporary, names = f"{folder}/.copy.tmp", set()
    for number, file in enumerate(copies, 1):
        name = for_windows(without_separators(file.name))
        name = fit_name(name, f" ({number})" if name.casefold() in names else "")
        names.add(name.casefold())
        files.write(temporary, file)
        files.sync((temporary,), ())
        files.replace(temporary, f"{folder}/{name}")
    files.sync((), (folder,))
