"""Brings a ledger that was restored from a backup in line with what has happened since."""

from collections.abc import Callable, Iterable

from sqlalchemy import Connection, select, update

from dispatcher_gui.ledger.history import notifications
from dispatcher_gui.ledger.queue.packet_states import roll_up
from dispatcher_gui.ledger.schema import Stage, counters, deliveries, lanes, packets
from dispatcher_gui.ledger.statements import among
from dispatcher_gui.ledger.store import note
from dispatcher_gui.model.notification_causes import Cause
from dispatcher_gui.model.packets import Kind, State

_UNSENT = Stage.NEW.value, Stage.PLANNING.value, Stage.SENDING.value
_IN_DOUBT = (
    "It was not finished when the backup was made, and may have been delivered since. Check whether it "
    "arrived, and then resubmit or discard it."
)
_STILL_HELD = (
    "was held when the backup was made, and is held again. If it was approved since, the parts that were "
    "then under way may have been delivered. Check whether they arrived, and then approve or discard it."
)


def finish_completed(connection: Connection, completed: Iterable[tuple[int, str]], now: float) -> int:
    """Marks the packets with these ids and UUIDs as done, and keeps the ids from being reused. Returns how many."""
    not_done = packets.c.stage.in_([*_UNSENT, Stage.CLOSING.value]) | (packets.c.state == State.ERROR.value)
    unfinished = {*connection.scalars(select(packets.c.uid).where(not_done))}
    ids, highest = set(), 0
    for id, uid in completed:
        highest = max(highest, id)
        if uid in unfinished:
            ids.add(id)
    spent = update(counters).where(counters.c.name == "packet", counters.c.value < highest)
    connection.execute(spent.values(value=highest))
    undone = update(deliveries).where(among(deliveries.c.packet, ids), deliveries.c.state != State.DONE.value)
    connection.execute(undone.values(_ending(State.DONE, None, now)).values(intent=None, uncertain=False))
    _end(connection, [*ids], State.DONE, None, now)
    note(connection, now, [(id, "It was delivered after the backup was made.") for id in ids])
    return len(ids)


def hold_the_rest(connection: Connection, repeatable: Callable[[str], bool], now: float) -> int:
    """Leaves to a person each packet that had something left to send. `repeatable` is asked of targets' types."""
    unsent_packets = select(packets.c.id).where(
        packets.c.stage.in_(_UNSENT), packets.c.kind != Kind.NOTICE.value
    )
    ids = connection.scalars(unsent_packets.where(packets.c.state != State.HELD.value)).all()
    risky = [id for id, type in connection.execute(select(lanes.c.id, lanes.c.type)) if not repeatable(type)]
    unsent = update(deliveries).where(among(deliveries.c.packet, ids), deliveries.c.finished.is_(None))
    # An intent goes too, or a staged file that is missing for any reason would be read as having landed.
    doubt = {"intent": None, "uncertain": deliveries.c.lane.in_(risky)}
    connection.execute(unsent.values(_ending(State.ERROR, _IN_DOUBT, now)).values(doubt))
    _end(connection, [*ids], State.ERROR, _IN_DOUBT, now)
    note(connection, now, [(id, f"Restored. {_IN_DOUBT}") for id in ids])
    _warn_of_held_runs(connection, now)
    return len(ids)


def _warn_of_held_runs(connection: Connection, now: float) -> None:
    """They wait for a person already, so they stay as they are."""
    held = select(packets.c.id, packets.c.profile, packets.c.name).where(packets.c.state == State.HELD.value)
    roll_up(connection, connection.scalars(held).all())  # some of their parts may have been found done
    for run in connection.execute(held.where(packets.c.run == packets.c.id)).all():
        note(connection, now, [(run.id, f"Restored. It {_STILL_HELD}")])
        notifications.add(
            connection, run.profile, [(run.id, f"{run.name} {_STILL_HELD}")], now, Cause.HELD_AT_RESTORE
        )


def _ending(state: State, error: str | None, now: float) -> dict[str, object]:
    return {"state": state.value, "error": error, "finished": now, "due": None, "holder": None}


def _end(connection: Connection, ids: list[int], state: State, error: str | None, now: float) -> None:
    ended = update(packets).where(among(packets.c.id, ids)).values(_ending(state, error, now))
    connection.execute(ended.values(stage=Stage.SETTLING.value, verdict=None))


def take_identity(connection: Connection, id: int) -> None:
    """Gives the ledger an earlier one's identity, so that it takes over the files and rows that the other claimed."""
    connection.execute(update(counters).where(counters.c.name == "identity").values(value=id))
