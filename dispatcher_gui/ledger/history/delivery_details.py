"""What the history says of packets' deliveries."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import Connection, and_, select

from dispatcher_gui.ledger import contents, schema
from dispatcher_gui.ledger.history.mail_texts import stored_mail
from dispatcher_gui.ledger.schema import Approval, deliveries, lanes, packets
from dispatcher_gui.ledger.statements import among
from dispatcher_gui.model.history import DeliveryDetail
from dispatcher_gui.model.packets import Kind, State

_AS_STORED = (
    "id",
    "message",
    "recipient",
    "attempts",
    "error",
    "uncertain",
    "note",
    "due",
    "progress",
    "report",
)
_FAILED = State.ERROR, State.DISCARDED
_DELIVERIES = (
    select(
        *deliveries.c[_AS_STORED],
        *deliveries.c["packet", "state", "finished", "request", "files", "approval"],
    )
    .add_columns(*lanes.c["target", "type", "destination"])
    .add_columns(packets.c.state.label("packet_state"), packets.c.finished.label("packet_finished"))
    .add_columns(and_(packets.c.kind == Kind.PART.value, packets.c.identity.is_(None)).label("is_superseded"))
    .select_from(deliveries.join(lanes).join(packets))
    .where(among(deliveries.c.packet))
    .order_by(deliveries.c.id)
)


def of_packets(
    connection: Connection, ids: Collection[int], with_bodies: bool = False
) -> dict[int, list[DeliveryDetail]]:
    """Nothing is masked. `with_bodies` reads the text of a mail whose body was made from a file or a template."""
    rows = connection.execute(_DELIVERIES, {"ids": [*ids]}).all()
    messages = {
        row.id: (contents.describe(row.files), stored_mail(row.type, row.request))
        for row in rows
        if row.id == row.message
    }
    body_ids = [files[0].stored for files, mail in messages.values() if mail.bodies]
    bodies = _small_texts(connection, body_ids) if with_bodies else {}
    found = defaultdict(list)
    for row in rows:
        files, mail = messages[row.message]
        # A delivery that was taken back to be planned again has not been given up, unless its packet has.
        is_taken_back = row.state == State.DISCARDED and row.packet_state != State.DONE
        found[row.packet].append(
            DeliveryDetail(
                **dict(zip(_AS_STORED, row, strict=False)),
                target=row.target,
                type=row.type,
                destination=row.destination,
                state=row.packet_state if is_taken_back else row.state,
                finished=row.packet_finished if is_taken_back else row.finished,
                files=files,
                subject=mail.letter.subject,
                text=bodies.get(files[0].stored, mail.letter.text) if mail.bodies else mail.letter.text,
                bodies=mail.bodies,
                is_superseded=bool(row.is_superseded),
                was_tried=row.approval in (None, Approval.GIVEN)
                and (row.state == State.DONE or (row.state == State.ERROR and row.packet_state in _FAILED)),
            )
        )
    return found


def _small_texts(connection: Connection, ids: Collection[int]) -> dict[int, str]:
    """A body that is too large for the ledger is too long to show. It is among the packet's files."""
    stored = schema.contents.c
    query = select(stored.id, stored.data).where(among(stored.id, ids), stored.data.is_not(None))
    return {id: data.decode("utf-8-sig", "replace") for id, data in connection.execute(query)}
