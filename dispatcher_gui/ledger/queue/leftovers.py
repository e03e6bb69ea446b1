"""The intents of deliveries that were discarded with their files already staged."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import Connection, exists, select, update

from dispatcher_gui.ledger.schema import deliveries
from dispatcher_gui.ledger.statements import among

_OTHER = deliveries.alias("other")
_IS_STILL_NEEDED = exists().where(
    _OTHER.c.lane == deliveries.c.lane, _OTHER.c.finished.is_(None), _OTHER.c.intent == deliveries.c.intent
)
_LEFT = select(deliveries.c.lane, deliveries.c.id, deliveries.c.intent).where(
    deliveries.c.intent.is_not(None), deliveries.c.finished.is_not(None), ~_IS_STILL_NEEDED
)


def by_lane(connection: Connection) -> dict[int, dict[int, str]]:
    """The intents, by lane and delivery."""
    left: dict[int, dict[int, str]] = defaultdict(dict)
    for lane, id, intent in connection.execute(_LEFT):
        left[lane][id] = intent
    return left


def forget(connection: Connection, ids: Collection[int]) -> None:
    connection.execute(update(deliveries).where(among(deliveries.c.id, ids)).values(intent=None))
