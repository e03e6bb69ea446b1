"""What a list says of packets beside their names: where they go, and how far their parts have come."""

from collections import Counter, defaultdict
from collections.abc import Collection

from sqlalchemy import Connection, func, select

from dispatcher_gui.ledger.history.packet_history import conditions
from dispatcher_gui.ledger.schema import deliveries, lanes, packets
from dispatcher_gui.ledger.statements import among
from dispatcher_gui.model.history import PacketFilter
from dispatcher_gui.model.packets import State


def places(connection: Connection, ids: Collection[int]) -> dict[int, list[str]]:
    """Each packet's recipients, and the names of its targets that have none."""
    query = select(deliveries.c.packet, deliveries.c.recipient, lanes.c.target).join(lanes)
    found: dict[int, dict[str, None]] = defaultdict(dict)
    for id, recipient, target in connection.execute(
        query.where(among(deliveries.c.packet, ids)).order_by(deliveries.c.id)
    ):
        found[id][recipient or target] = None
    return {id: [*each] for id, each in found.items()}


def part_states(connection: Connection, ids: Collection[int]) -> dict[int, Counter[str]]:
    """For those of the packets that have parts, the number in each state."""
    query = select(packets.c.parent, packets.c.state, func.count()).where(among(packets.c.parent, ids))
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for parent, state, number in connection.execute(query.group_by(packets.c.parent, packets.c.state)):
        counts[parent][state] = number
    return dict(counts)


def part_ids(connection: Connection, parent: int, wanted: PacketFilter) -> list[int]:
    """Those that match, in the order of the file, with the failed ones first."""
    matches = conditions(connection, wanted)
    # As a column, the conditions can't lead SQLite away from the index of parents.
    query = select(packets.c.id, *(each.label(None) for each in matches)).where(packets.c.parent == parent)
    rows = connection.execute(query.order_by(packets.c.state != State.ERROR.value, packets.c.id))
    return [id for id, *met in rows if all(met)]


def parent_of(connection: Connection, id: int) -> int | None:
    parent: int | None = connection.scalar(select(packets.c.parent).where(packets.c.id == id))
    return parent
