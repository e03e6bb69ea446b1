"""Writes the record of deliveries as a workbook, for an auditor."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path

from dispatcher_gui.app.atomic_write import save_whole
from dispatcher_gui.app.earlier_results import keep_under_dated_name
from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.formats.documents import Typed
from dispatcher_gui.formats.tables import write_table
from dispatcher_gui.ledger import checksums
from dispatcher_gui.ledger.history import delivery_details, masked_fields, packet_history
from dispatcher_gui.model.chunks import chunked
from dispatcher_gui.model.errors import DispatcherError, SetupError
from dispatcher_gui.model.history import DeliveryDetail, PacketFilter, PacketSummary
from dispatcher_gui.model.packets import RESEND, State
from dispatcher_gui.model.plurals import counted

EXTENSION = ".xlsx"
COLUMNS = (
    *("Finished", "State", "Recipient", "Subject", "File", "Bytes", "SHA-256", "Name"),
    *("Profile", "Target", "Packet", "Received", "Sent again by", "Repeats packet", "Note"),
)
_PACKETS_AT_ONCE = 1000
_FILES_IN_ROW = 100
_LONGEST_TEXT = 16_000
"""A cell holds 32,767 characters, and some count twice."""


def export(home_service: HomeService, wanted: PacketFilter, path: Path, keep_old: bool) -> str:
    """Says what it wrote. The workbook appears whole, and has further sheets where one is full."""
    if path.suffix.lower() != EXTENSION:
        raise SetupError(f"The record is written as a workbook, so end the name with {EXTENSION}.")
    if not path.parent.is_dir():
        raise SetupError(f"There is no folder {path.parent}.")
    count = unsent = 0

    def rows() -> Iterator[Sequence[object]]:
        nonlocal count, unsent
        for batch in chunked(home_service.packets(wanted), _PACKETS_AT_ONCE):
            for rows_of_delivery in _deliveries(home_service, batch):
                count += 1
                yield from rows_of_delivery
            for row in _packets_without_deliveries(home_service, batch):
                unsent += 1
                yield row

    workbook = write_table(f"Deliveries{EXTENSION}", "xlsx", COLUMNS, rows(), home_service.context.spool)
    try:
        earlier = keep_under_dated_name(path) if keep_old and path.is_file() else None
        save_whole(workbook, path)
    except OSError as error:
        raise DispatcherError(f"{path} can't be written: {error.strerror}.") from None
    finally:
        if workbook.path:
            Path(workbook.path).unlink()
    kept = f" The earlier one is kept as {earlier.name}." if earlier else ""
    also = f", and {counted(unsent, 'packet')} that went to nobody," if unsent else ""
    return f"Exported {counted(count, 'delivery', 'deliveries')}{also} to {path}.{kept}"


def _deliveries(
    home_service: HomeService, batch: Sequence[PacketSummary]
) -> Iterator[list[Sequence[object]]]:
    """One row each, unless a delivery has more files than a cell can list."""
    ids = [packet.id for packet in batch]
    with home_service.read() as connection:
        sent = delivery_details.of_packets(connection, ids)
        all_fields = packet_history.fields(connection, [*sent])
        stored = {file.stored for own in sent.values() for delivery in own for file in delivery.files}
        sums = checksums.of(connection, home_service.ledger.spool, stored)
    masks_of, name_of = cache(home_service.password_masks), cache(home_service.profiles.name_of)
    for packet in batch:
        fields = all_fields.get(packet.id, {})
        mask, resend = masks_of(packet.profile).of(fields), fields.get(RESEND, {})
        for delivery in masked_fields.masked_deliveries(sent.get(packet.id, ()), mask):
            yield [
                (
                    _moment(delivery.finished),
                    *map(_text, (delivery.state, _recipient(delivery), delivery.subject)),
                    _text("\n".join(file.name for file in files), limit=None),
                    sum(file.size for file in files),
                    _text("\n".join(sums.get(file.stored, "(file missing)") for file in files)),
                    *map(_text, (packet.name, name_of(packet.profile), delivery.target)),
                    packet.id,
                    _moment(packet.accepted),
                    _text(resend.get("person", "")),
                    resend.get("packet"),
                    _text(delivery.error or delivery.note or ""),
                )
                for files in [*chunked(delivery.files, _FILES_IN_ROW)] or [[]]
            ]


def _packets_without_deliveries(
    home_service: HomeService, batch: Sequence[PacketSummary]
) -> Iterator[Sequence[object]]:
    """An auditor must also see whose statement failed, or was discarded, before it had a recipient."""
    stopped = [packet for packet in batch if packet.state in (State.ERROR, State.DISCARDED)]
    ids = [packet.id for packet in stopped]
    with home_service.read() as connection:
        sent = delivery_details.of_packets(connection, ids)
        split = packet_history.with_parts(connection, ids)
    for packet in stopped:
        if not sent.get(packet.id) and packet.id not in split:
            cells = {
                "Finished": _moment(packet.finished),
                "State": _text(packet.state),
                "Name": _text(packet.name),
                "Profile": _text(home_service.profiles.name_of(packet.profile)),
                "Packet": packet.id,
                "Received": _moment(packet.accepted),
                "Note": _text(packet.error or ""),
            }
            yield [cells.get(column) for column in COLUMNS]


def _recipient(delivery: DeliveryDetail) -> str:
    return delivery.recipient or delivery.destination


def _text(text: str, limit: int | None = _LONGEST_TEXT) -> Typed:
    """A workbook would otherwise take a name such as 0107 or 1-2 for a number or a date."""
    return Typed.of(text[:limit], text[:limit])


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(int(seconds))
