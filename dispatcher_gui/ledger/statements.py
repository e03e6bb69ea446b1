"""Ways to put many rows or ids into one statement, on SQLite and PostgreSQL alike."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar

import msgspec
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Dialect,
    FunctionElement,
    Insert,
    Select,
    Table,
    Text,
    TypeDecorator,
    Update,
    bindparam,
    cast,
    literal,
    select,
    update,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.types import NullType

from dispatcher_gui.model.chunks import chunked

T = TypeVar("T")
_IN_LIST = 2000
_ROWS = 64


@dataclass(frozen=True, eq=False)
class Bulk:
    """A statement to run over many rows of plain tuples, which avoids SQLAlchemy's processing of each row.

    It takes about a third of the processor time that dictionaries do, which saves 6% of moving 6,000 small files.
    """

    statement: Insert | Update
    names: str
    """The statement's parameters, in the order that the rows give them."""

    def __call__(self, connection: Connection, rows: list[tuple[Any, ...]]) -> None:
        sql, arrange = _compile(self, connection.dialect)
        rows = [*map(arrange, rows)] if arrange else rows
        if isinstance(self.statement, Insert) and len(rows) >= _ROWS:
            # The driver gives up Python's lock for each execution, which is costly while other threads want it.
            whole = len(rows) - len(rows) % _ROWS
            wide = [tuple(chain.from_iterable(rows[n : n + _ROWS])) for n in range(0, whole, _ROWS)]
            connection.exec_driver_sql(sql + f",{sql.partition('VALUES')[2]}" * (_ROWS - 1), wide)
            rows = rows[whole:]
        if rows:
            connection.exec_driver_sql(sql, rows)


@lru_cache(maxsize=256)
def _compile(bulk: Bulk, dialect: Dialect) -> tuple[str, Callable[[tuple[Any, ...]], tuple[Any, ...]] | None]:
    names = bulk.names.split()
    keys = [name for name in names if name in bulk.statement.table.columns]
    compiled = bulk.statement.compile(dialect=dialect, column_keys=keys)
    order = [names.index(name) for name in compiled.positiontup or ()]
    return compiled.string, None if order == [*range(len(names))] else itemgetter(*order)


class _IdList(TypeDecorator[Sequence[int]]):
    """A list of ids as one parameter: JSON on SQLite, and an array on PostgreSQL.

    It has no type of its own. Given as text, PostgreSQL would read the whole list again for each row that it checks.
    """

    impl = NullType
    cache_ok = True

    def process_bind_param(self, value: Sequence[int] | None, dialect: Dialect) -> str:
        listed = msgspec.json.encode(value).decode()
        return listed if dialect.name == "sqlite" else "{" + listed[1:-1] + "}"


class _Among(FunctionElement[bool]):
    """The SQL expression that `among` builds."""

    inherit_cache = True


@compiles(_Among)
def _among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, ids = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({ids}))"
    return f"{column} = ANY(CAST({ids} AS BIGINT[]))"


def among(column: Any, ids: Collection[int] | None = None) -> ColumnElement[bool]:
    """`column IN ids`, as one parameter of any length. Without `ids`, that is the list called "ids"."""
    return _Among(column, bindparam("ids", type_=_IdList) if ids is None else literal([*ids], _IdList))


class _Entries(FunctionElement[Any]):
    """A JSON object as a table of keys and values."""

    inherit_cache = True
    name = "entries"


@compiles(_Entries)
def _entries(element: _Entries, compiler: SQLCompiler, **options: Any) -> str:
    entries = compiler.process(element.clauses, **options)
    return (
        f"json_each({entries})"
        if compiler.dialect.name == "sqlite"
        else f"json_each_text(CAST({entries} AS JSON))"
    )


def _entries_parameter() -> Any:
    return _Entries(bindparam("entries", type_=Text)).table_valued("key", "value")


def rows_by_id() -> Select[Any]:
    """The ids and values in the parameter "entries", which is a JSON object, as rows to insert in one statement."""
    entries = _entries_parameter()
    return select(cast(entries.c.key, BigInteger), entries.c.value)


def update_by_id(table: Table, column: str) -> Update:
    """Gives each row its own value in a text column. The parameter "entries" is a JSON object from ids to values."""
    entries = _entries_parameter()
    return (
        update(table).where(table.c.id == cast(entries.c.key, BigInteger)).values({column: entries.c.value})
    )


def chunks(ids: Sequence[T]) -> Iterator[Sequence[T]]:
    """Slices that are short enough for an IN list."""
    return chunked(ids, _IN_LIST)
