"""Adds planned messages to their lanes. A lane that is free has them claimed in the same write."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, bindparam, insert

from dispatcher_gui.ledger import contents, schema
from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.ledger.queue import deliveries
from dispatcher_gui.ledger.queue.deliveries import ClaimedMessage, ClaimRequest, DeliveryClaim
from dispatcher_gui.ledger.queue.packet_plans import Outgoing, Unplanned, blocking_packets
from dispatcher_gui.ledger.schema import Approval, Stage
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.ledger.statements import Bulk, among
from dispatcher_gui.ledger.store import reserve
from dispatcher_gui.model.deliveries import Shipment
from dispatcher_gui.model.packets import State

_INSERT = Bulk(
    insert(schema.deliveries),
    "id recipient packet root lane message key line archive version state approval fence holder in_flight "
    "request files",
)
_FIRST_FENCE = 1
_UNCLAIMED = {
    None: (State.QUEUED.value, None, 0, None, None),
    Approval.BUILT: (State.HELD.value, Approval.BUILT.value, 0, None, None),
    Approval.ASKED: (State.HELD.value, Approval.ASKED.value, 0, None, None),
    Approval.GIVEN: (State.QUEUED.value, Approval.GIVEN.value, 0, None, None),
}
_unplanned = blocking_packets(bindparam("profile_key"), bindparam("last_root"), (Stage.NEW, Stage.PLANNING))
_ANOTHER_UNPLANNED = _unplanned.where(~among(_unplanned.selected_columns[0])).limit(1)

ClaimedByLane = Mapping[int, Sequence[ClaimedMessage]]


class OwedMessage(Struct, frozen=True, gc=False):
    """A planned message, with those of its recipients who have not had it yet."""

    source: Unplanned
    outgoing: Outgoing
    recipients: Sequence[str]


class FreeLanes(Struct, frozen=True):
    """The lanes that are ready to send more, each with its request for messages."""

    requests: Mapping[int, ClaimRequest]
    spool: SpoolFolder


def add(connection: Connection, owed: Sequence[OwedMessage], free: FreeLanes | None) -> ClaimedByLane:
    """Returns the messages that were claimed. They are as `deliveries.claim` would have read them."""
    requests = _next_in_line(connection, owed, free.requests) if free and owed else {}
    listings = contents.store(connection, [(entry.source.root, entry.outgoing.files) for entry in owed])
    id = reserve(connection, "delivery", sum([len(entry.recipients) for entry in owed])).start
    room = {lane: request.limit for lane, request in requests.items()}
    claiming = {
        lane: (State.RUNNING.value, None, _FIRST_FENCE, request.holder, request.in_flight)
        for lane, request in requests.items()
    }
    rows, claimed = [], []
    for entry, listing in zip(owed, listings, strict=True):
        outgoing, message, lane = entry.outgoing, entry.outgoing.message, entry.outgoing.lane
        request, line = to_json(message.request), message.line if outgoing.ordered else None
        progress: tuple[object, ...] = _UNCLAIMED[outgoing.approval]
        if room.get(lane):
            room[lane] -= 1
            progress = claiming[lane]
            claimed.append(_NewMessage(entry, id, request, listing, line))
        owners = entry.source.packet.id, entry.source.root, lane, id
        shared = *owners, outgoing.key, line, message.archive, outgoing.version, *progress
        # Only a message's first delivery holds its request and files.
        content: tuple[str | None, str | None] = request, listing
        for recipient in entry.recipients:
            rows.append((id, recipient, *shared, *content))
            id, content = id + 1, (None, None)
    _INSERT(connection, rows)
    return _by_lane(connection, free.spool, claimed) if free and claimed else {}


def _next_in_line(
    connection: Connection, owed: Sequence[OwedMessage], requests: Mapping[int, ClaimRequest]
) -> dict[int, ClaimRequest]:
    """The requests of the lanes in which nothing comes before these messages."""
    if not requests or any(entry.outgoing.approval for entry in owed):
        return {}
    last = owed[-1].source
    batch = {"profile_key": last.packet.profile, "last_root": last.root}
    if connection.scalar(_ANOTHER_UNPLANNED, {**batch, "ids": [entry.source.packet.id for entry in owed]}):
        return {}
    return {lane: each for lane, each in requests.items() if deliveries.next_due(connection, lane) is None}


class _NewMessage(Struct, frozen=True, gc=False):
    """What was stored for a message that is claimed."""

    owed: OwedMessage
    id: int
    request: str
    listing: str
    line: str | None


def _by_lane(connection: Connection, spool: SpoolFolder, messages: Sequence[_NewMessage]) -> ClaimedByLane:
    in_memory = [message.owed.outgoing.files for message in messages]
    loaded = contents.load(connection, spool, [message.listing for message in messages], in_memory)
    claimed = defaultdict(list)
    for message, files in zip(messages, loaded, strict=True):
        owed, id, request = message.owed, message.id, msgspec.json.decode(message.request)
        shipment = Shipment(
            owed.outgoing.key, owed.source.packet.id, request, files, (*owed.recipients,), 0, id
        )
        claims = [DeliveryClaim(each, _FIRST_FENCE, 0) for each in range(id, id + len(owed.recipients))]
        claimed[owed.outgoing.lane].append(ClaimedMessage(shipment, claims, message.line, None))
    return claimed
