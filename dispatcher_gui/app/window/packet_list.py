"""Paging through packets, and what the window does with one and its files."""

import re
import time
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from dispatcher_gui.app.atomic_write import save_whole
from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.ledger import shared_spool
from dispatcher_gui.ledger.history import packet_history
from dispatcher_gui.ledger.queue import resubmits
from dispatcher_gui.model import task_xml
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.history import PacketFilter, PacketSummary, SortColumn
from dispatcher_gui.model.packets import SUBMITTED, Item, Kind, State
from dispatcher_gui.model.text_encodings import recognise

_MAX_EDITABLE_BYTES = 1_000_000
_DECLARED_ENCODING = re.compile(r"""\A(<\?xml[^>]*?encoding\s*=\s*["'])([\w.-]+)""")


@dataclass(frozen=True)
class PacketListQuery:
    """Which page of packets to list, and in what order."""

    wanted: PacketFilter = field(default_factory=PacketFilter)
    errors_first: bool = False
    order: SortColumn = "id"
    descending: bool = True
    offset: int = 0
    limit: int = 100


def page(home_service: HomeService, query: PacketListQuery) -> list[PacketSummary]:
    wanted, offset, limit = query.wanted, query.offset, query.limit
    order = query.order, query.descending
    with home_service.read_for(wanted) as connection:
        if not query.errors_first:
            return packet_history.page(connection, wanted, offset, limit, *order)
        # Each of two queries can use an index. One with a computed order would sort the whole ledger.
        errors = replace(wanted, states=[State.ERROR])
        others = replace(wanted, states=[state for state in State if state != State.ERROR])
        first = packet_history.page(connection, errors, offset, limit, *order)
        if len(first) == limit:
            return first
        skipped = 0 if first or not offset else offset - packet_history.count(connection, errors)
        return first + packet_history.page(connection, others, skipped, limit - len(first), *order)


def count(home_service: HomeService, wanted: PacketFilter) -> int:
    with home_service.read_for(wanted) as connection:
        return packet_history.count(connection, wanted)


def ids(home_service: HomeService, wanted: PacketFilter) -> list[int]:
    with home_service.read_for(wanted) as connection:
        return packet_history.ids(connection, wanted)


def loaded(home_service: HomeService, file: File) -> File:
    with_content = file if file.data is not None or file.path else home_service.load(file)
    if with_content.data is None and with_content.path is None:
        raise DispatcherError(f"{file.name} is no longer stored.")
    return with_content


def save_as(file: File, path: Path) -> None:
    """Saves atomically, so the file can go straight into a watched folder."""
    try:
        save_whole(file, path)
    except OSError as error:
        raise DispatcherError(f"{file.name} can't be saved in {path.parent}: {error.strerror}.") from None


def replace_file(home_service: HomeService, id: int, position: int, new: bytes | Path) -> None:
    """Gives one of a packet's files other content. The file keeps its name and position."""
    detail, spool = home_service.detail(id), home_service.context.spool
    old = detail.files[position] if detail.files else File(detail.summary.name, 0)
    if isinstance(new, bytes):
        fresh = spool.hold(old.name, new)
    else:
        with open(new, "rb") as stream:
            fresh = spool.copy(old.name, stream)
    file = _with_details_of(old, fresh)
    shared_spool.require(home_service.ledger)
    home_service.ledger.spool.adopt([file])
    if not home_service.ledger.db.write(
        lambda connection: resubmits.replace_file(connection, id, position, file, time.time())
    ):
        raise DispatcherError(f"Packet {id} is no longer in error or waiting, so it was left as it is.")


def xml_text(home_service: HomeService, file: File) -> str:
    if file.size > _MAX_EDITABLE_BYTES:
        raise DispatcherError(
            f"{file.name} is too large to edit here. Save it, correct it, and replace the file."
        )
    data = loaded(home_service, file).read()
    declared = _DECLARED_ENCODING.match(data[:200].decode("latin-1"))
    encodings = [declared[2]] if declared else []
    for candidates in encodings, home_service.settings.encodings:
        if candidates and (found := recognise(data, candidates)):
            return found[0]
    raise DispatcherError(f"{file.name} isn't text. Replace the file instead.")


def replace_xml(home_service: HomeService, id: int, text: str) -> None:
    """Refuses XML that isn't a task packet. The text is stored as UTF-8, and its declaration says so."""
    data = _DECLARED_ENCODING.sub(r"\1utf-8", text, 1).encode()
    task_xml.parse(data)
    replace_file(home_service, id, 0, data)


def send_again(home_service: HomeService, id: int) -> tuple[int, str]:
    """Queues a new packet with the stored files of a finished one. Returns its id and its profile's key."""
    detail = home_service.unmasked_detail(id)
    packet, files = detail.summary, []
    if detail.expired:
        raise DispatcherError(f"{packet.name} is no longer stored.")
    profile = home_service.profiles.good.get(packet.profile)
    if profile is None and packet.kind != Kind.TASK:
        raise DispatcherError(
            f'{packet.name} has no targets: its profile, "{packet.profile}", is gone or broken.'
        )
    for old in detail.files:
        with loaded(home_service, old).open() as stream:
            copy = _with_details_of(old, home_service.context.spool.copy(old.name, stream))
        # A part's numbers and dates are read as those of the file that it was split from.
        files.append(replace(copy, reading=old.reading, generated=old.generated))
    with home_service.read() as connection:
        date = packet_history.date_of(connection, id)
    [new] = home_service.submit(
        [Item(packet.name, tuple(files), Kind(packet.kind), date, detail.fields)], profile
    )
    return new, profile.key if profile else SUBMITTED


def _with_details_of(old: File, fresh: File) -> File:
    return replace(fresh, data_type=old.data_type, encoding=old.encoding, origin=old.origin)
