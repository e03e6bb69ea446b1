"""Recovers the packets and deliveries that an engine had claimed when it died."""

from sqlalchemy import Connection, select, update

from dispatcher_gui.ledger.queue import interruptions, unsent
from dispatcher_gui.ledger.queue.deliveries import in_lane
from dispatcher_gui.ledger.queue.packet_states import roll_up
from dispatcher_gui.ledger.schema import Stage, deliveries, packets
from dispatcher_gui.ledger.store import note
from dispatcher_gui.model.packets import State

_MAX_CRASHES = 3
"""The first crash only makes a packet a suspect, which is then tried alone."""


def recover_packets(connection: Connection, holder: int) -> None:
    claimed = update(packets).where(
        packets.c.state == State.RUNNING.value,
        packets.c.stage == Stage.PLANNING.value,
        packets.c.holder == holder,
    )
    error = (
        "Dispatcher stopped unexpectedly twice while it was working on only this packet, so the packet was "
        "set aside. Check whether its files are damaged."
    )
    fatal = claimed.where(packets.c.crashes + 1 >= _MAX_CRASHES)
    connection.execute(fatal.values(stage=Stage.CLOSING.value, verdict=State.ERROR.value, error=error))
    connection.execute(
        claimed.values(state=State.QUEUED.value, stage=Stage.NEW.value, crashes=packets.c.crashes + 1)
    )


def recover_lane(
    connection: Connection, lane: int, holder: int, default_in_flight: int, repeatable: bool, now: float
) -> None:
    """Messages start in order, so only the first few that were still claimed can have been sent.

    Their number was recorded with the claim. `default_in_flight` is used where it wasn't.
    """
    claimed = in_lane(State.RUNNING), deliveries.c.holder == holder
    query = (
        select(deliveries.c.id, deliveries.c.packet, deliveries.c.message, deliveries.c.in_flight)
        .where(*claimed)
        .order_by(deliveries.c.root, deliveries.c.id)
    )
    rows = connection.execute(query, {"lane_id": lane}).all()
    if not rows:
        return
    in_flight = max(default_in_flight if row.in_flight is None else row.in_flight for row in rows)
    doubtful = [*dict.fromkeys((row.packet, row.message) for row in rows)][:in_flight]
    if repeatable:
        warning = "Dispatcher stopped while it was sending this, so it is sent again, and may arrive twice."
        note(connection, now, [(packet, warning) for packet, _ in doubtful])
    else:
        error = (
            "Dispatcher stopped while it was sending this, and can't tell whether it was carried out. "
            "Check whether it was, and then resubmit or discard it."
        )
        ids = [row.id for row in rows if (row.packet, row.message) in doubtful]
        failed = {"state": State.ERROR.value, "finished": now, "error": error, "uncertain": True}
        connection.execute(update(deliveries).where(deliveries.c.id.in_(ids)).values(failed))
    connection.execute(
        update(deliveries)
        .where(*claimed)
        .values(state=State.QUEUED.value, restarts=deliveries.c.restarts + 1),
        {"lane_id": lane},
    )
    if not in_flight:  # only files are never in doubt
        interruptions.record(connection, [row.id for row in rows])
    unsent.take_back_returned(connection, [row.packet for row in rows])
    roll_up(connection, [row.packet for row in rows])
