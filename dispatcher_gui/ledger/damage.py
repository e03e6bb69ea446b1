"""A ledger's file that is lost or damaged: how that is noticed, and what the user is told to do."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.home import Home

_HOW_TO_RECOVER = (
    "Close Dispatcher, and bring back a backup with `dispatcher ledger restore FOLDER`. If you have no "
    "backup, `dispatcher ledger reset` starts again with an empty history."
)
_ADVICE = {
    sqlite3.SQLITE_BUSY: "Another program has it open. Close that program.",
    sqlite3.SQLITE_FULL: "Make room on its disk.",
    sqlite3.SQLITE_IOERR: "Check that its disk has room, and can be written to.",
    sqlite3.SQLITE_READONLY: "Check that this account may write to it, and that its disk is not read-only.",
    sqlite3.SQLITE_CANTOPEN: "Check that it is there, and that this account may write to its folder.",
    sqlite3.SQLITE_CORRUPT: f"It is damaged. {_HOW_TO_RECOVER}",
    sqlite3.SQLITE_NOTADB: f"It is damaged. {_HOW_TO_RECOVER}",
}


def explain_failure(name: str, error: BaseException | None) -> str:
    """A message with advice, for an exception of the database driver."""
    cause = str(error).strip().removesuffix(".")
    return f"Dispatcher's database {name} can't be used: {cause}. {_ADVICE.get(_code(error), '')}".strip()


def _code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_sound(path: Path) -> bool:
    """Whether the ledger is undamaged. This reads every page."""
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("SELECT 1 FROM packets LIMIT 1").fetchall()
            return bool(connection.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)])
    except sqlite3.DatabaseError:
        return False


def copy_if_sound(ledger: Path, copy: Path) -> None:
    """Copies the ledger as it is at one moment, without blocking writers. Raises `OSError` if it can't write."""
    try:
        with closing(sqlite3.connect(ledger, timeout=30)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
    except sqlite3.OperationalError as error:
        raise OSError(0, str(error)) from error
    if not is_sound(copy):
        raise SetupError(
            f"No backup was made, because Dispatcher's database {ledger} is damaged. {_HOW_TO_RECOVER}"
        )


def is_open_elsewhere(home: Home) -> bool:
    if _is_lost(home):
        return False
    try:
        with closing(sqlite3.connect(home.ledger, timeout=1)) as connection:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.DatabaseError as error:
        return _code(error) == sqlite3.SQLITE_BUSY
    return False


def refuse_if_lost(home: Home) -> None:
    """An empty ledger in the place of a lost one would look as if all were well, and forget unfinished packets."""
    if known_id(home) is not None and _is_lost(home):
        raise SetupError(
            f"Dispatcher's database {home.ledger} has been deleted or emptied. {_HOW_TO_RECOVER}"
        )


def _is_lost(home: Home) -> bool:
    try:
        return not home.ledger.stat().st_size
    except FileNotFoundError:
        return True


def known_id(home: Home) -> int | None:
    """The identity of the ledger that this home last had."""
    try:
        return int(home.ledger_id.read_bytes(), 16)
    except (OSError, ValueError):
        return None


def note_id(home: Home, id: int) -> None:
    if known_id(home) != id:
        # If this fails, the next start tries again.
        with suppress(OSError), open(home.ledger_id, "w", opener=_private) as file:
            file.write(f"{id:x}\n")


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
