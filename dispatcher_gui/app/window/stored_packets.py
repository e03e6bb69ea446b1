"""A packet of the history, in the form in which it can be planned again."""

from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.window.packet_list import loaded
from dispatcher_gui.ledger.history import packet_history
from dispatcher_gui.model.history import PacketDetail
from dispatcher_gui.model.packets import Kind, Packet


def stored_packet(home_service: HomeService, detail: PacketDetail) -> Packet:
    summary = detail.summary
    with home_service.read() as connection:
        date = packet_history.date_of(connection, summary.id) or summary.accepted
    files = tuple(loaded(home_service, file) for file in detail.files)
    id, kind = summary.id, Kind(summary.kind)
    return Packet(
        id, summary.uid, summary.profile, kind, summary.name, summary.accepted, date, detail.fields, files
    )
