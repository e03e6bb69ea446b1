"""Keeps `search_texts` up to date, in bulk and behind the packets, so that it costs them nothing on their way.

Every packet up to the highest id in that table has a row. A search first adds the later ones and renews the stale.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any
from unicodedata import normalize

from sqlalchemy import Connection, bindparam, case, delete, func, insert, select

from dispatcher_gui.ledger import contents
from dispatcher_gui.ledger.database import Database
from dispatcher_gui.ledger.history import masked_fields
from dispatcher_gui.ledger.history.mail_texts import stored_mail
from dispatcher_gui.ledger.schema import FINAL_FIELDS, deliveries, lanes, packets, search_texts
from dispatcher_gui.ledger.statements import among, rows_by_id
from dispatcher_gui.model.history import MAIL
from dispatcher_gui.model.masked_fields import MASK, recorded_fields
from dispatcher_gui.model.packets import RESEND
from dispatcher_gui.model.password_masks import PasswordMasks

TOLERABLE_BACKLOG = 25_000
"""A busy engine leaves this many packets unindexed at most. A search then indexes them first."""
_BATCH = 500
"""No packet is written while a batch is indexed."""
_SHORT_NUMBER = re.compile("(?<![0-9])[0-9]{1,2}(?![0-9])")
_BLANKS = re.compile(r"[\s\0]+")
_LAST_INDEXED = select(func.coalesce(func.max(search_texts.c.packet), 0)).scalar_subquery()
_STALE = select(search_texts.c.packet).where(search_texts.c.stale.is_not(None))
_BACKLOG = select(
    select(func.coalesce(func.max(packets.c.id), 0)).scalar_subquery() - _LAST_INDEXED,
    select(func.count()).select_from(_STALE.subquery()).scalar_subquery(),
)
_PACKETS = select(*packets.c["id", "profile", "name"], FINAL_FIELDS).order_by(packets.c.id)
_MAIL_REQUEST = case((lanes.c.type == MAIL, deliveries.c.request))
_DELIVERIES = (
    select(deliveries.c.packet, deliveries.c.recipient, deliveries.c.files, _MAIL_REQUEST)
    .join(lanes)
    .where(among(deliveries.c.packet))
)
_INSERT = insert(search_texts).from_select(["packet", "text"], rows_by_id())


def folded(text: str) -> str:
    """The one spelling in which texts are stored and looked for. Macs write an accent as a character of its own."""
    return normalize("NFC", _BLANKS.sub(" ", text).casefold())


def short_number(digits: str) -> str:
    """The index needs three characters, so a shorter number that stands alone is added to the text in this form."""
    return f"\t{digits}\t"


def backlog(db: Database) -> int:
    """About how many packets are yet to be indexed. It is 0 only if none is."""
    with db.read() as connection:
        return sum(connection.execute(_BACKLOG).one())


def catch_up(db: Database) -> None:
    """Makes every packet findable that has been accepted so far."""
    if backlog(db):
        while index_some(db):
            pass


def limit_backlog(db: Database) -> None:
    while backlog(db) > TOLERABLE_BACKLOG:
        index_some(db)


def index_some(db: Database) -> bool:
    """Indexes one batch. Returns whether there may be more."""
    return db.write(_index_batch, synced=False)


def _index_batch(connection: Connection) -> bool:
    stale = connection.scalars(_STALE.limit(_BATCH)).all()
    last = connection.scalar(select(_LAST_INDEXED))
    new = _PACKETS.where(packets.c.id > bindparam("last")).limit(_BATCH - len(stale))
    rows = [
        *connection.execute(_PACKETS.where(among(packets.c.id)), {"ids": stale}),
        *connection.execute(new, {"last": last}),
    ]
    connection.execute(delete(search_texts).where(among(search_texts.c.packet, stale)))
    connection.execute(_INSERT, {"entries": contents.to_json(dict(_texts(connection, rows)))})
    return len(rows) == _BATCH


def _texts(connection: Connection, rows: Sequence[Any]) -> Iterator[tuple[int, str]]:
    """Each value stands on a line of its own, so that no search finds the end of one with the start of the next."""
    recipients: dict[int, list[str]] = defaultdict(list)
    rendered: dict[int, list[str]] = defaultdict(list)
    for id, recipient, files, request in connection.execute(_DELIVERIES, {"ids": [row[0] for row in rows]}):
        recipients[id].append(recipient)
        rendered[id] += [
            stored_mail(MAIL, request).letter.subject,
            *(file.name for file in contents.describe(files)),
        ]
    masks_of = cache(partial(masked_fields.of_profile, connection))
    for id, profile, name, fields in rows:
        values = _unmasked(contents.fields_of(fields), rendered[id], masks_of(profile))
        lines = dict.fromkeys([name, *recipients[id], *values])
        text = "\n".join(["", *[folded(line) for line in lines if line], ""])
        yield id, text + "".join(map(short_number, dict.fromkeys(_SHORT_NUMBER.findall(text))))


def _unmasked(fields: dict[str, Any], rendered: list[str], masks: PasswordMasks) -> list[str]:
    """The fields' values, and what templates made of them, without any password."""
    if not fields:
        return rendered
    shown = recorded_fields(fields, masks.paths)
    shown.pop(RESEND, None)
    return [*map(masks.of(fields), rendered), *_values(shown)]


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values(inner)
    elif not (value is None or isinstance(value, bool) or value == MASK):
        yield str(value)
