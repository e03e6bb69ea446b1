"""Turns the text of a search into conditions on packets. Bring the index up to date first."""

from collections.abc import Iterator, Sequence
from typing import Any
from unicodedata import normalize

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Text,
    and_,
    column,
    func,
    literal_column,
    or_,
    select,
    table,
)

from dispatcher_gui.ledger import trigram_index
from dispatcher_gui.ledger.history.search_index import folded, short_number
from dispatcher_gui.ledger.schema import packets, search_texts
from dispatcher_gui.ledger.statements import among
from dispatcher_gui.model.history import PacketFilter
from dispatcher_gui.model.packets import State

_MOST_LISTED = 5000
"""With more matches than this, looking through the packets in turn fills a page sooner than listing them all."""
_MOST_TRIGRAMS = 64
_trigrams = table(trigram_index.NAME, column("rowid"), column(trigram_index.NAME))


def matching(connection: Connection, wanted: PacketFilter) -> ColumnElement[bool]:
    """The packets that hold the text of the search, or whose error does, or whose id it is."""
    return _holding(
        connection,
        wanted,
        folded(wanted.search),
        [*_with_error(connection, wanted.search), *_as_id(wanted.search)],
    )


def ranks(connection: Connection, wanted: PacketFilter) -> Iterator[ColumnElement[bool]]:
    """What `matching` finds, in groups that are listed one after another.

    A number is far more often a customer's or an invoice's than a packet's, so those that hold it whole come first.
    """
    text = wanted.search
    if not (ids := _as_id(text)):
        yield matching(connection, wanted)
        return
    is_whole = _has_whole_number(connection, text)
    yield _holding(connection, wanted, text if len(text) > 2 else short_number(text), (), is_whole)
    has_id, is_not_whole = packets.c.id == ids[0], ~_has_text(is_whole)
    is_written_as_id = not text.startswith("0")
    if is_written_as_id:
        yield and_(has_id, is_not_whole)
    yield and_(
        ~has_id, _holding(connection, wanted, text, _with_error(connection, text), ~is_whole), is_not_whole
    )
    if not is_written_as_id:
        yield and_(has_id, is_not_whole)


def _as_id(text: str) -> list[int]:
    return [int(text)] if text.isascii() and text.isdecimal() and len(text) < 18 else []


def _is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def _has_whole_number(connection: Connection, digits: str) -> ColumnElement[bool]:
    """Whoever types 0107 means 000107 too."""
    pattern = f"{'[^1-9]' if digits.startswith('0') and len(digits) > 2 else '[^0-9]'}{digits}[^0-9]"
    if _is_sqlite(connection):
        return search_texts.c.text.op("GLOB", is_comparison=True)(f"*{pattern}*")
    return search_texts.c.text.regexp_match(pattern)


def _has_text(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return select(search_texts.c.packet).where(search_texts.c.packet == packets.c.id, *conditions).exists()


def _holding(
    connection: Connection,
    wanted: PacketFilter,
    text: str,
    also: Sequence[int],
    *narrower: ColumnElement[bool],
) -> ColumnElement[bool]:
    """The packets whose search text holds `text` and meets the `narrower` conditions, and `also` those ids."""
    is_sqlite = _is_sqlite(connection)
    holds = (
        func.instr(search_texts.c.text, text) > 0
        if is_sqlite
        else search_texts.c.text.contains(text, autoescape=True)
    )
    conditions = holds, *narrower
    if [*wanted.states] == [
        State.ERROR
    ]:  # There are few, so looking at each is quicker than asking the index.
        return or_(among(packets.c.id, also), _has_text(*conditions))
    if not is_sqlite:
        indexed = literal_column(trigram_index.SPACELESS, Text).contains(
            text.replace(" ", "q"), autoescape=True
        )
        found = select(search_texts.c.packet).where(indexed, *conditions)
        listed = select(packets.c.id).where(among(packets.c.id, also)).correlate(None)
        return packets.c.id.in_(found.union_all(listed) if also else found)
    candidates, id = _candidates(text)
    newest = connection.scalars(candidates.where(*conditions).order_by(id.desc()).limit(_MOST_LISTED)).all()
    known = [*newest, *also]
    if len(newest) < _MOST_LISTED:
        return among(packets.c.id, known)
    is_older_match = and_(packets.c.id < newest[-1], _has_text(*conditions))
    # Adding 0 keeps SQLite from collecting both kinds before it gives the first row.
    return and_(packets.c.id <= max(known), or_(among(packets.c.id + 0, known), is_older_match))


def _candidates(text: str) -> tuple[Select[Any], ColumnElement[int]]:
    """The search texts that SQLite's index can't rule out, and the id by which it gives them in order."""
    query = select(search_texts.c.packet)
    trigrams = [*dict.fromkeys(text[start : start + 3] for start in range(len(text) - 2))][:_MOST_TRIGRAMS]
    if not trigrams:
        return query, search_texts.c.packet
    quoted = " ".join('"' + trigram.replace('"', '""') + '"' for trigram in trigrams)
    joined = query.select_from(_trigrams.join(search_texts, search_texts.c.packet == _trigrams.c.rowid))
    return joined.where(_trigrams.c[trigram_index.NAME].match(quoted)), _trigrams.c.rowid


def _with_error(connection: Connection, text: str) -> Sequence[int]:
    """Errors come and go as a packet is retried, so they are not indexed. Few packets have one."""
    holds_text = _contains(packets.c.error, text.replace("\0", " "), _is_sqlite(connection))
    return connection.scalars(select(packets.c.id).where(packets.c.error.is_not(None), holds_text)).all()


def _contains(column: ColumnElement[str], text: str, sqlite: bool) -> ColumnElement[bool]:
    # Macs write an accent in a file's name as a character of its own.
    forms = sorted({text, normalize("NFC", text), normalize("NFD", text)})
    if not sqlite:
        return or_(*(column.icontains(form, autoescape=True) for form in forms))
    if text.isascii():
        return column.contains(text, autoescape=True)
    # SQLite's LIKE knows only ASCII's letter cases. Its GLOB is quick only when a plain letter follows the star.
    globs = [
        f"*{_glob([first])}{''.join([_glob(_cases(letter)) for letter in form[1:]])}*"
        for form in forms
        for first in _cases(form[0])
    ]
    return or_(*(column.op("GLOB", is_comparison=True)(glob) for glob in globs))


def _cases(letter: str) -> list[str]:
    return sorted({case for case in (letter, letter.lower(), letter.upper()) if len(case) == 1})


def _glob(letters: Sequence[str]) -> str:
    return f"[{''.join(letters)}]" if len(letters) > 1 or letters[0] in "*?[" else letters[0]
