"""A cell as the value that its database column holds. What could be read in two ways is refused."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

from sqlalchemy import Connection, text, types

from dispatcher_gui.formats.documents import NULL, value_of
from dispatcher_gui.model.notation import Notation, UnreadableValueError
from dispatcher_gui.model.written_dates import is_date

Reader = Callable[[str], Any]
InZone = Callable[[datetime], datetime]
_has_offset = re.compile(r"(?i)[0-9] ?(?:Z|[-+][0-9]{2}(?::?[0-9]{2})?)$").search
_TRUTHS = dict.fromkeys(("true", "yes", "y", "t", "1"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "n", "f", "0"), False)
_MONEY = "MONEY", "SMALLMONEY"
"""SQLAlchemy doesn't count these among its numeric types."""
_MYSQL = "mysql", "mariadb"
_DROP_OFFSETS = *_MYSQL, "mssql", "oracle"
"""Their drivers send a time without its offset."""
_TO_SESSION_ZONE = text("SELECT CONVERT_TZ(CAST(:utc AS DATETIME), '+00:00', @@session.time_zone)")


def in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None)


def zone_of(connection: Connection) -> InZone:
    """What turns a time with an offset into one for a column that keeps none.

    MySQL takes a time to be in the session's zone, as PostgreSQL does. The others have no such zone, and get UTC.
    """
    if connection.dialect.name not in _MYSQL:
        return in_utc
    converted: dict[datetime, datetime | None] = {}

    def in_session_zone(moment: datetime) -> datetime:
        utc = in_utc(moment)
        # Clocks only change at a quarter of an hour, so one query serves for all the times in it.
        quarter = utc.replace(minute=utc.minute // 15 * 15, second=0, microsecond=0)
        if quarter not in converted:
            converted[quarter] = connection.scalar(_TO_SESSION_ZONE, {"utc": quarter})
        if (local := converted[quarter]) is None:
            raise ValueError("can't be put in the database's time zone")
        return local + (utc - quarter)

    return in_session_zone


def reader(
    kind: types.TypeEngine[Any],
    dialect: str,
    notation: Notation,
    date_format: str = "",
    in_zone: InZone = in_utc,
) -> Reader:
    """The function raises `ValueError`, whose text ends a sentence that starts with the cell."""
    read: Callable[[Any], Any]
    if isinstance(kind, types.Boolean):
        read = _truth
    elif kind.__visit_name__ == "TINYINT" and getattr(kind, "display_width", None) == 1:  # MySQL's BOOLEAN
        read = partial(_truth_or_whole, notation)
    elif _is_whole(kind):
        read = partial(_whole, notation)
    elif isinstance(kind, types.Numeric | types.Float) or kind.__visit_name__ in _MONEY:
        read = partial(_number, notation)
    elif isinstance(kind, types.DateTime):
        read = lambda value: _with_offset_kept(_moment(notation, value, date_format), kind, dialect, in_zone)  # noqa: E731
    elif isinstance(kind, types.Date):
        read = lambda value: _day(_moment(notation, value, date_format))  # noqa: E731
    elif isinstance(kind, types.Time) and dialect in _DROP_OFFSETS:
        return _time_without_offset
    elif isinstance(kind, types.String) and not isinstance(kind, types.Enum):
        return _text
    else:
        return lambda cell: str(cell) or None

    def read_cell(cell: str) -> Any:
        value = value_of(cell)
        if value is None or (isinstance(value, str) and not (value := value.strip())):
            return None
        value = read(value)
        # SQLite has no types for these, and reads a number from its text.
        return str(value) if dialect == "sqlite" and isinstance(value, Decimal | date) else value

    return read_cell


def _is_whole(kind: types.TypeEngine[Any]) -> bool:
    """Oracle's NUMBER is an `Integer` to SQLAlchemy whatever its scale."""
    return isinstance(kind, types.Integer) and getattr(kind, "scale", 0) == 0


def _text(cell: str) -> str | None:
    if type(cell) is str:
        return cell
    return None if cell is NULL or value_of(cell) is None else str(cell)


def _truth(value: Any) -> bool:
    if (word := str(value).lower()) in _TRUTHS:
        return _TRUTHS[word]
    raise ValueError("is neither true nor false")


def _truth_or_whole(notation: Notation, value: Any) -> int:
    return int(_truth(value)) if str(value).lower() in _TRUTHS else _whole(notation, value)


def _number(notation: Notation, value: Any) -> Decimal:
    if isinstance(value, str):
        return notation.number(value)
    if isinstance(value, int | float | Decimal):
        return Decimal(str(+value))
    raise ValueError("is not a number")


def _whole(notation: Notation, value: Any) -> int:
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 19:
        return int(value)
    number = _number(notation, value)
    if number != number.to_integral_value():
        raise ValueError("is not a whole number")
    if abs(number) >= 10**38:
        raise ValueError("is too large")
    return int(number)


def _moment(notation: Notation, value: Any, date_format: str) -> datetime:
    if not isinstance(value, date):
        value = _written_moment(notation, str(value), date_format)
    return value if isinstance(value, datetime) else datetime.combine(value, time())


def _written_moment(notation: Notation, written: str, date_format: str) -> date:
    try:
        return datetime.fromisoformat(written)
    except ValueError:
        pass
    if date_format:
        try:
            return datetime.strptime(written, date_format)
        except ValueError:
            raise ValueError(f"is not a date written as {date_format}") from None
    try:
        return notation.moment(written)
    except UnreadableValueError as error:
        advice = ", or here with" if is_date(written) else ". Say how dates are written:"
        raise ValueError(f'{error}{advice} date_format = "%d/%m/%Y"') from None


def _with_offset_kept(
    moment: datetime, kind: types.DateTime, dialect: str, in_zone: InZone
) -> datetime | str:
    if moment.tzinfo is None or dialect not in _DROP_OFFSETS:
        return moment
    if kind.__visit_name__ == "DATETIMEOFFSET":
        return moment.isoformat(" ")
    if dialect == "oracle" and (kind.timezone or getattr(kind, "local_timezone", False)):
        raise ValueError(
            "has a time zone offset, which Oracle's driver would drop. Load it into a text column"
        )
    return in_zone(moment)


def _time_without_offset(cell: str) -> str | None:
    if _has_offset(cell.strip()):
        raise ValueError("has a time zone offset, which this column can't hold")
    return str(cell) or None


def _day(moment: datetime) -> date | datetime:
    # Oracle's DATE keeps the time of day.
    return moment.date() if moment.time() == time() else moment
