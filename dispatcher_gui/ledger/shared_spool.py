"""Makes sure that all who share a PostgreSQL ledger share its spool, by a file that the first of them puts there."""

from sqlalchemy import Connection

from dispatcher_gui.ledger import memos
from dispatcher_gui.ledger.store import Ledger
from dispatcher_gui.model.errors import SetupError, explain
from dispatcher_gui.system.syscalls import sync_paths

_SCOPE, _KEY = "spool", "marked"
_TEXT = "This file shows that this folder is the spool of a Dispatcher ledger. Keep it with the other files here.\n"


def require(ledger: Ledger) -> None:
    """Raises `SetupError` if the ledger has a spool, and it isn't this home's."""
    if ledger.db.is_sqlite:
        return
    folder = ledger.spool.path
    marker = folder / f"ledger-{ledger.id}.txt"

    def mark_if_first(connection: Connection) -> None:
        if memos.is_news(connection, _SCOPE, _KEY):
            marker.write_text(_TEXT, "utf-8")
            sync_paths([str(marker)], [str(folder)], local=False)

    try:
        with ledger.db.read() as connection:
            is_marked = bool(memos.recall(connection, _SCOPE))
        if not is_marked:
            ledger.db.write(mark_if_first)
        is_shared = marker.exists()
    except OSError as error:
        raise SetupError(
            f"The spool folder {folder}, where Dispatcher keeps large files, can't be used: {explain(error)}."
        ) from error
    if not is_shared:
        raise SetupError(
            f"{folder} is not the spool folder that belongs to the database {ledger.db.name}. In "
            "settings.toml, set `spool` to the folder that all the machines share, which holds the file "
            f"{marker.name}. If the spool has moved, copy that file too. If it is lost, make an empty file "
            "of that name."
        )


def forget(connection: Connection) -> None:
    """For a copy of a ledger, whose spool is that of the first home to use it."""
    memos.remember(connection, _SCOPE, {_KEY: None})
