"""Reads a resubmitted packet's originals again, in case somebody has corrected them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from dispatcher_gui.engine.intake.origins import Origins
from dispatcher_gui.ledger.queue.intake import receipts_of
from dispatcher_gui.ledger.queue.packet_index import PacketIndex, Packets
from dispatcher_gui.ledger.queue.packet_plans import Planned, Unplanned
from dispatcher_gui.ledger.store import Ledger
from dispatcher_gui.model.errors import DispatcherError, explain
from dispatcher_gui.model.packets import Item, Kind
from dispatcher_gui.sources.contract import Source

_indexes: WeakKeyDictionary[Ledger, dict[int, PacketIndex]] = WeakKeyDictionary()
"""For each origin, its packets by the places where their originals were put away."""


class CorrectedOriginals:
    """The reader of corrected originals for one batch."""

    def __init__(self, ledger: Ledger, origins: Origins) -> None:
        self._ledger, self._origins = ledger, origins
        self._updated_indexes: dict[int, PacketIndex] = {}

    def draft(self, unplanned: Unplanned) -> Planned:
        """The packet with any corrected files in place of its own, ready to be planned."""
        receipts = receipts_of(unplanned.receipts)
        if unplanned.origin is None or not receipts:
            return Planned(unplanned)
        always = bool(unplanned.reread or unplanned.flaw)
        try:
            with self._origins.open(
                self._locate(unplanned.origin, unplanned.packet.id, receipts[0])
            ) as source:
                own = [
                    receipt
                    for receipt in receipts
                    if self._belongs_to_packet(source, unplanned.origin, unplanned.packet.id, receipt)
                ]
                items = {receipt: source.reread(receipt, always) for receipt in own}
                self._ledger.spool.adopt([file for item in items.values() if item for file in item.files])
        except Exception as error:
            return Planned(
                unplanned, problem=f"Its original can't be checked for corrections: {explain(error)}"
            )
        return _revised(unplanned, own, [self._in_spool(items[receipt]) for receipt in own])

    def _locate(self, origin: int, packet: int, receipt: str) -> int:
        """As `Origins.locate`, which can't recognise an original that has both moved and been corrected.

        That one is gone from its old place, and the same place in the current source holds no other packet's file.
        """
        found, current = self._origins.locate(origin, receipt), self._origins.current
        if current is None or found == current.origin:
            return found
        with self._origins.open(origin) as earlier:
            if type(earlier) is not type(current.source) or earlier.place_of(receipt) is None:
                return origin
            with suppress(DispatcherError, OSError):
                if earlier.reread(receipt, always=True):
                    return origin
        with suppress(DispatcherError, OSError), self._origins.open(current.origin) as source:
            is_free = source.place_of(receipt) and not self._holder(source, current.origin, packet, receipt)
            if is_free and source.reread(receipt, always=True):
                return current.origin
        return origin

    def _in_spool(self, item: Item | None) -> Item | None:
        """The item with the paths that its large files have had since the spool adopted them."""
        if item is None:
            return None
        locate = self._ledger.spool.locate
        files = [replace(file, path=file.path and locate(os.path.basename(file.path))) for file in item.files]
        return replace(item, files=tuple(files))

    def _belongs_to_packet(self, source: Source[Any], origin: int, packet: int, receipt: str) -> bool:
        """False if the packet's original was taken away, and a later packet's original lies in its place."""
        return self._holder(source, origin, packet, receipt) < packet

    def _holder(self, source: Source[Any], origin: int, packet: int, receipt: str) -> int:
        """The latest other packet of this origin whose original was put in the same place, or 0."""
        place = source.place_of(receipt)
        if place is None:
            return 0

        def places(rows: Packets) -> list[list[str]]:
            return [[*filter(None, map(source.place_of, receipts_of(row.receipts)))] for row in rows]

        with self._ledger.db.read() as connection:
            if origin not in self._updated_indexes:
                known = _indexes.setdefault(self._ledger, {})
                self._updated_indexes[origin] = known.setdefault(origin, PacketIndex.of_originals(origin))
                self._updated_indexes[origin].update(connection, places)
            return next(self._updated_indexes[origin].holders(connection, place, places, [packet]), 0)


def _revised(unplanned: Unplanned, receipts: list[str], items: Sequence[Item | None]) -> Planned:
    if not any(items) and receipts == [*receipts_of(unplanned.receipts)]:
        return Planned(unplanned)
    packet = unplanned.packet
    files, fields, flaw = [*packet.files], packet.fields, unplanned.flaw
    for position, item in enumerate(items):
        if item:
            receipts[position], flaw = item.receipts[0] if item.receipts else receipts[position], item.problem
            if packet.kind is not Kind.BATCH:
                files, fields = [*item.files, *(file for file in files if file.origin)], fields | item.fields
            elif len(items) == len(files) and item.files:
                files[position] = replace(item.files[0], name=files[position].name)
    revised = replace(packet, files=tuple(files), fields=fields)
    return Planned(replace(unplanned, packet=revised, flaw=flaw), revised=revised, receipts=receipts)
