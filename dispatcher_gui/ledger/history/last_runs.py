"""The outlines of each profile's last runs. They are memos, so they outlast the packets."""

import msgspec
from sqlalchemy import Connection

from dispatcher_gui.ledger import memos
from dispatcher_gui.model.run_changes import RunOutline

_MEMO = "last runs"


def before(connection: Connection, profile: str, run: int) -> RunOutline | None:
    """The run that was last let go, other than this one."""
    stored = memos.recall(connection, f"profile {profile}", [_MEMO]).get(_MEMO, "[]")
    outlines = msgspec.json.decode(stored, type=list[RunOutline])
    return next((outline for outline in outlines if outline.id != run), None)


def remember(connection: Connection, profile: str, outline: RunOutline) -> None:
    """The one before it is kept too, since some of this run's parts may still be held."""
    earlier = before(connection, profile, outline.id)
    stored = msgspec.json.encode([outline, earlier] if earlier else [outline]).decode()
    memos.remember(connection, f"profile {profile}", {_MEMO: stored})
