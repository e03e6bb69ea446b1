"""The `sql-query` source."""

import hashlib
import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

from dispatcher_gui.connectors.sql.client import SqlClient
from dispatcher_gui.connectors.sql.settings import SqlQuerySettings
from dispatcher_gui.formats import registry
from dispatcher_gui.model.names import without_separators
from dispatcher_gui.model.packets import Item
from dispatcher_gui.sources.contract import Found, Look, Source, Taken


class _RowDigest:
    """A count and a digest of the rows that pass through. The digest ignores their order, which may vary."""

    def __init__(self) -> None:
        self.count = self.total = 0

    def of(self, rows: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
        for row in rows:
            self.count += 1
            self.total += int.from_bytes(hashlib.blake2s(repr(tuple(row)).encode()).digest())
            yield [_as_json(cell) if isinstance(cell, dict | list) else cell for cell in row]


def _as_json(value: Any) -> str:
    """The driver has parsed a JSON or array column."""
    return json.dumps(value, ensure_ascii=False, default=str)


class SqlQuerySource(Source[SqlQuerySettings]):
    """Runs a query at set times, and takes its result as a table."""

    title = "Database query"
    settings_model = SqlQuerySettings
    only_reading: ClassVar = {"only_changed": False}

    @cached_property
    def _database(self) -> SqlClient:
        return SqlClient(self.settings, self.context)

    @property
    def address(self) -> str:
        return self._database.address

    def problems(self) -> list[str]:
        return self._database.problems()

    def scan(self, look: Look) -> Iterable[Found]:
        return [
            Found(f"{without_separators(self.settings.name)}.{registry.extension(self.settings.data_type)}")
        ]

    def take(self, batch: Sequence[Found], look: Look) -> Taken:
        from dispatcher_gui.formats.tables import write_table

        settings, name, digest = self.settings, batch[0].name, _RowDigest()
        with self._database.query(settings.query) as (columns, rows):
            file = write_table(name, settings.data_type, columns, digest.of(rows), self.context.spool)
        item = Item(name, (file,), date=time.time(), fields={"row_count": digest.count})
        if not settings.only_changed:
            return Taken([item])
        result = f"{digest.total:x} {columns}"
        return Taken() if look.memos.get("result") == result else Taken([item], {"result": result})

    def inherit(self, earlier: Mapping[str, str], own: Mapping[str, str]) -> Mapping[str, str]:
        return earlier

    def test(self) -> str:
        with self._database.query(self.settings.query) as (columns, _):
            return f"The query works. Its columns are: {', '.join(columns)}."

    def close(self) -> None:
        self._database.close()
