"""Moves a home from its own ledger to one that several machines can share."""

from contextlib import closing

from dispatcher_gui.engine.lock import at_rest
from dispatcher_gui.engine.profiles import load_settings, parse_settings
from dispatcher_gui.ledger import memos
from dispatcher_gui.ledger.maintenance import ledger_copy
from dispatcher_gui.ledger.store import Ledger
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.home import Home


def copy_ledger(home: Home, url: str, password: str = "") -> int:
    """Returns the number of packets copied. Large files stay where they are, in the spool."""
    if not home.ledger.exists():
        raise SetupError(f"There is nothing to copy, because the database {home.ledger} doesn't exist.")
    spool = {"spool": load_settings(home).spool}
    shared = parse_settings({**spool, "ledger": url, "ledger_password": password})
    with (
        at_rest(home),
        closing(Ledger.open(home, parse_settings(spool))) as source,
        closing(Ledger.open(home, shared)) as target,
    ):
        count = ledger_copy.copy(source.db, target.db)
        with source.db.read() as connection:
            places = memos.recall(connection, source.places)
        target.db.write(lambda connection: memos.remember(connection, target.places, places))
        return count
