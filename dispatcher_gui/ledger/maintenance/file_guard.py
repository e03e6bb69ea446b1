"""Puts a SQLite ledger's files back if they are deleted while an engine has them open.

The engine would go on writing to the deleted file, and all of that would be lost when it stopped. From a hard
link the very same file can be put back, so that every open connection and lock stays valid.
"""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from dispatcher_gui.ledger.store import Ledger
from dispatcher_gui.model.home import Home


class LedgerFileGuard:
    """Hard links to a SQLite ledger's files, for as long as one engine runs."""

    def __init__(self, home: Home, ledger: Ledger, owner: str) -> None:
        self._home, self._db = home, ledger.db
        self._folder = Path(ledger.spool.scratch(owner, 0).folder)
        # SQLite removes its two side files when the last connection closes.
        self._connection = ledger.db.engine.connect() if ledger.db.is_sqlite else None
        self._open_files: dict[Path, os.stat_result] = {}
        if self._connection:
            self._connection.exec_driver_sql("PRAGMA schema_version").all()
            for path in home.ledger_files:
                self._open_files[path] = path.stat()
                with suppress(OSError):  # not on every disk, and not from one disk to another
                    os.link(path, self._folder / path.name)

    def restore(self) -> list[str]:
        """Returns a notification if it put files back. If it can't, writing stops, so no source deletes an original."""
        lost = [path for path, status in self._open_files.items() if not _is_file(path, status)]
        try:
            for path in lost:
                self._put_back(path)
        except OSError:
            self._db.fence.evict()
            return []
        message = (
            f"Dispatcher's database {self._home.ledger} was deleted or replaced while in use, and has been "
            "put back."
        )
        return [message] if lost else []

    def _put_back(self, path: Path) -> None:
        link = self._folder / path.name
        if link.exists() and path.exists():
            path.rename(self._home.archive / f"{path.name}-{secrets.token_hex(4)}")
        os.link(link, path)

    def close(self) -> None:
        self.restore()
        if self._connection:
            self._connection.close()


def _is_file(path: Path, status: os.stat_result) -> bool:
    try:
        return os.path.samestat(path.stat(), status)
    except FileNotFoundError:
        return False
