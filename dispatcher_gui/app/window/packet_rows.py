"""The rows of the list of packets, where a file that was split is one row that opens into its parts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.window import packet_list
from dispatcher_gui.app.window.packet_list import PacketListQuery
from dispatcher_gui.ledger.history import packet_history, packet_outlines
from dispatcher_gui.model.history import PacketFilter, PacketSummary
from dispatcher_gui.model.packets import State
from dispatcher_gui.model.plurals import counted

PARTS_AT_ONCE = 100
_ENDINGS = {State.ERROR: "failed", State.SKIPPED: "skipped", State.DISCARDED: "discarded"}


class PacketRow(NamedTuple):
    """One packet of the list."""

    packet: PacketSummary
    places: Sequence[str]
    percent: float | None
    """As its module last reported."""
    part_states: Counter[str] | None
    parts: Sequence["PacketRow"] = ()
    """If it is open, those that have been asked for so far."""
    parts_to_come: int = 0

    @property
    def progress(self) -> str:
        """Such as "212 of 300 sent", or "212 of 300, 2 failed"."""
        states = self.part_states or Counter()
        total, sent = states.total(), states[State.DONE]
        endings = [f"{states[state]:,} {word}" for state, word in _ENDINGS.items() if states[state]]
        if self.packet.state == State.HELD and not sent:
            return ", ".join([counted(total, "part"), *endings])
        return ", ".join([f"{sent:,} of {total:,}", *endings]) + ("" if endings else " sent")


def page(home_service: HomeService, query: PacketListQuery, opened: Mapping[int, int]) -> list[PacketRow]:
    """`opened` says how many parts are wanted of each row that is open."""
    listed = packet_list.page(home_service, query)
    with home_service.read() as connection:
        return _rows(connection, listed, query.wanted.folded_under, opened)


def _rows(
    connection: Connection,
    listed: Sequence[PacketSummary],
    folded: PacketFilter | None,
    opened: Mapping[int, int],
) -> list[PacketRow]:
    ids = [packet.id for packet in listed]
    places, states = packet_outlines.places(connection, ids), packet_outlines.part_states(connection, ids)
    percents = packet_history.progress(
        connection, [each.id for each in listed if each.state == State.RUNNING]
    )
    rows = []
    for packet in listed:
        row = PacketRow(packet, places.get(packet.id, ()), percents.get(packet.id), states.get(packet.id))
        if folded and packet.id in opened:
            matching = packet_outlines.part_ids(connection, packet.id, folded)
            shown = matching[: opened[packet.id]]
            found = {each.id: each for each in packet_history.each(connection, PacketFilter(ids=shown))}
            parts = _rows(connection, [found[id] for id in shown if id in found], folded, opened)
            row = row._replace(parts=parts, parts_to_come=len(matching) - len(shown))
        rows.append(row)
    return rows


def openings_for(home_service: HomeService, id: int, wanted: PacketFilter) -> dict[int, int]:
    """The rows that must be open for this packet to show, each with the number of parts that takes."""
    openings = {}
    with home_service.read() as connection:
        while parent := packet_outlines.parent_of(connection, id):
            matching = packet_outlines.part_ids(connection, parent, wanted)
            if id not in matching:
                break
            openings[parent], id = matching.index(id) + PARTS_AT_ONCE, parent
    return openings
