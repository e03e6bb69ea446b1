"""Marks the deliveries that a bounce is about. Their packets then end again, in error."""

from collections.abc import Sequence

from sqlalchemy import Connection, or_, select, update

from dispatcher_gui.ledger import memos
from dispatcher_gui.ledger.history import notifications
from dispatcher_gui.ledger.queue.packet_states import roll_up
from dispatcher_gui.ledger.schema import NOT_EXPIRED, Stage, deliveries, packets
from dispatcher_gui.ledger.store import note
from dispatcher_gui.model.addresses import parse_mailbox
from dispatcher_gui.model.bounces import Bounce
from dispatcher_gui.model.packets import Kind, State

_SEEN = "bounces"


def record(connection: Connection, bounces: Sequence[Bounce], now: float) -> None:
    """Each bounce counts only once, however often it is read, because the mail may have been sent again since."""
    for bounce in bounces:
        same_mail = (
            select(deliveries.c.id, deliveries.c.recipient)
            .join(packets)
            .where(deliveries.c.packet == bounce.packet, deliveries.c.key == bounce.key, NOT_EXPIRED)
        )
        recipients = {row.id: row.recipient for row in connection.execute(same_mail) if row.recipient}
        if recipients and not memos.recall(connection, _SEEN, [bounce.id]):
            memos.remember(connection, _SEEN, {bounce.id: str(bounce.packet)})
            _mark(connection, bounce, recipients, now)


def _mark(connection: Connection, bounce: Bounce, recipients: dict[int, str], now: float) -> None:
    failed = {
        id: bounce.failed[spelling]
        for id, address in recipients.items()
        for spelling in (address.lower(), parse_mailbox(address).wire.lower())
        if spelling in bounce.failed
    }
    if not failed and len(recipients) == 1:  # the mail was forwarded to another address
        failed = dict.fromkeys(recipients, bounce.why)
    if not failed:
        packet = connection.execute(
            select(packets.c.profile, packets.c.name, packets.c.kind).where(packets.c.id == bounce.packet)
        ).one()
        message = f"A mail bounced, but the report doesn't say for which recipient: {bounce.why}"
        note(connection, now, [(bounce.packet, message)])
        if packet.kind != Kind.NOTICE:  # a notification about that would be mailed, and bounce in its turn
            notifications.add(connection, packet.profile, [(bounce.packet, f"{packet.name}: {message}")], now)
        return
    marked = 0
    for id, reason in failed.items():
        # A bounce can arrive before its mail has been recorded as sent.
        sent = update(deliveries).where(
            deliveries.c.id == id, deliveries.c.state.in_([State.DONE.value, State.RUNNING.value])
        )
        error = f"The mail to {recipients[id]} bounced: {reason}"
        marked += connection.execute(
            sent.values(state=State.ERROR.value, finished=now, holder=None, error=error)
        ).rowcount
    if marked:
        _reopen(connection, bounce.packet)
        roll_up(connection, [bounce.packet])


def _reopen(connection: Connection, packet: int | None) -> None:
    """Opens the packet and its ancestors again, if they have ended or are about to."""
    has_ended = or_(
        packets.c.state.in_([State.DONE.value, State.ERROR.value]), packets.c.stage == Stage.CLOSING.value
    )
    open_again = {"state": State.RUNNING.value, "stage": Stage.SENDING.value, "verdict": None, "due": None}
    while packet:
        ended = update(packets).where(packets.c.id == packet, has_ended)
        packet = connection.scalar(ended.values(**open_again, finished=None).returning(packets.c.parent))
