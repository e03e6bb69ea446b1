"""Gives a home the ledger of a backup, or an empty one. The old ledger is set aside, never deleted."""

import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec
from sqlalchemy import Connection

from dispatcher_gui.app.backup.backups import backups_in, copy_configuration, spool_file_names
from dispatcher_gui.engine.lock import at_rest
from dispatcher_gui.engine.profiles import load_settings, profile_files
from dispatcher_gui.ledger import damage
from dispatcher_gui.ledger.maintenance import ledger_copy, restored_ledger
from dispatcher_gui.ledger.store import Ledger
from dispatcher_gui.model import plugins
from dispatcher_gui.model.errors import DispatcherError, SetupError
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.settings import Settings
from dispatcher_gui.system.syscalls import sync_paths


@dataclass(frozen=True)
class RestoreResult:
    """What restoring a backup did."""

    backup: Path
    finished: int
    """How many packets were unfinished in the backup, and are known to have been delivered since."""
    held: int
    """How many other packets were unfinished in the backup. They are put in the error queue."""
    set_aside: Path | None


def restore(home: Home, folder: Path) -> RestoreResult:
    """`folder` is a backup, or a folder of backups of which the newest is restored."""
    backup = _find_backup(home, folder)
    with _scratch_home(home) as draft:
        for old, new in zip(backup.ledger_files[1:], draft.ledger_files[1:], strict=True):
            with suppress(FileNotFoundError):
                shutil.copyfile(old, new)
        if not damage.is_sound(draft.ledger):
            raise SetupError(
                f"The backup {backup.root} is damaged, so nothing was changed. Name an older one."
            )
        with closing(Ledger.open(draft, Settings())) as ledger:
            finished, held = ledger.db.write(lambda connection: _settle_unfinished(connection, home))
            files = [backup.root / "spool" / name for name in spool_file_names(ledger.db)]
        if not home.settings.exists() and not profile_files(home):
            copy_configuration(backup, home)
        return RestoreResult(backup.root, finished, held, _install(home, draft, files))


def reset(home: Home) -> Path | None:
    """Starts an empty ledger. Returns the folder that holds the old one, if there was one."""
    if load_settings(home).ledger:
        raise SetupError(
            "This home's history is kept on PostgreSQL. To start again, set `ledger` in settings.toml to "
            "an empty database."
        )
    with _scratch_home(home) as draft:
        with closing(Ledger.open(draft, Settings())) as ledger:
            ledger.db.write(lambda connection: _settle_unfinished(connection, home))
            ledger_id = damage.known_id(home)
            if ledger_id is not None:
                ledger.db.write(lambda connection: restored_ledger.take_identity(connection, ledger_id))
        return _install(home, draft, [])


def _find_backup(home: Home, folder: Path) -> Home:
    found = [folder] if Home(folder).ledger.is_file() else backups_in(folder)
    if not found or found[-1].resolve() == home.root.resolve():
        raise SetupError(
            f"There is no backup in {folder}. Name a folder that `dispatcher ledger backup` made."
        )
    return Home(found[-1])


@contextmanager
def _scratch_home(home: Home) -> Iterator[Home]:
    """Locks the home, and yields a folder on the same disk in which to prepare the new ledger."""
    with at_rest(home), tempfile.TemporaryDirectory(prefix=".restoring-", dir=home.root) as scratch:
        if damage.is_open_elsewhere(home):
            raise SetupError(f"{home.ledger} is open. Close Dispatcher's window, and then try again.")
        yield Home(Path(scratch))


def _settle_unfinished(connection: Connection, home: Home) -> tuple[int, int]:
    now = time.time()
    finished = restored_ledger.finish_completed(connection, _completed_packets(home), now)
    return finished, restored_ledger.hold_the_rest(connection, _is_repeatable, now)


class _CompletedLogLine(msgspec.Struct):
    """The part of a line in the log of completed packets that identifies the packet."""

    id: int
    uid: str


def _completed_packets(home: Home) -> Iterator[tuple[int, str]]:
    decode = msgspec.json.Decoder(_CompletedLogLine).decode
    for path in (home.logs / "completed").glob("*.jsonl"):
        with path.open("rb") as log:
            for text in log:
                with suppress(ValueError):  # A crash may have left the line incomplete.
                    line = decode(text)
                    yield line.id, line.uid


def _is_repeatable(type: str) -> bool:
    try:
        return bool(plugins.load("targets", type).repeatable)
    except (DispatcherError, ValueError):
        return False


def _install(home: Home, draft: Home, files: list[Path]) -> Path | None:
    """The ledger is put in place last, so that an interrupted restore is noticed and can be run again."""
    settings = load_settings(home)
    spool = home.path(settings.spool)
    spool.mkdir(0o700, parents=True, exist_ok=True)
    aside = None if settings.ledger else _set_aside(home, spool)
    copies = [shutil.copyfile(path, spool / path.name) for path in files if path.exists()]
    for path in copies:
        path.chmod(0o600)
    sync_paths([*map(str, copies)], [str(spool)], local=False)
    if settings.ledger:
        with (
            closing(Ledger.open(draft, Settings())) as source,
            closing(Ledger.open(home, settings)) as target,
        ):
            ledger_copy.copy(source.db, target.db)
    else:
        draft.ledger.rename(home.ledger)
        sync_paths([str(home.ledger)], [str(home.root)], local=False)
        Ledger.open(home, settings).close()
    return aside


def _set_aside(home: Home, spool: Path) -> Path | None:
    """Moves the ledger and spool into a folder laid out as a backup, so that a restore can be undone."""
    ledger = [path for path in reversed(home.ledger_files) if path.exists()]
    files = [path for path in spool.iterdir() if re.fullmatch("[0-9a-f]{24}", path.name)]
    if not ledger and not files:
        return None
    aside = Path(tempfile.mkdtemp(prefix=f"old-ledger-{datetime.now():%Y-%m-%d-%H%M%S}-", dir=home.archive))
    (aside / "spool").mkdir()
    for path in ledger:
        shutil.move(path, aside)
    for path in files:
        shutil.move(path, aside / "spool")
    return aside
