"""The `lookup` step."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import date
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from dispatcher_gui.formats import registry
from dispatcher_gui.formats.cells.values import cell_of
from dispatcher_gui.formats.documents import Row, Sheet, Table
from dispatcher_gui.formats.tables import read_table, write_table
from dispatcher_gui.model.errors import DispatcherError, UnreachableError, explain
from dispatcher_gui.model.files import File
from dispatcher_gui.model.loose_names import find_name
from dispatcher_gui.model.packets import OTHER_ROWS, OTHER_VALUES, Kind
from dispatcher_gui.model.recipes import Options, Rules
from dispatcher_gui.model.settings import Settings
from dispatcher_gui.model.template_cells import LOOKUP_VALUES
from dispatcher_gui.steps.contract import Step, StepPacket
from dispatcher_gui.steps.lookup import columns
from dispatcher_gui.steps.lookup.index import ListIndex
from dispatcher_gui.steps.lookup.settings import LookupSettings
from dispatcher_gui.steps.row_fields import key_of, shown_and_values
from dispatcher_gui.steps.table_files import write_like
from dispatcher_gui.system.context import Context

if TYPE_CHECKING:
    from dispatcher_gui.connectors.sql.client import SqlClient


class Lookup(Step[LookupSettings]):
    """Finds a row in a list, such as a customer's address by their account number."""

    title = "Look up in a list"
    settings_model = LookupSettings
    sets_fields = True

    @property
    def private_files(self) -> tuple[Path, ...]:
        path = self.context.home.path(self.settings.file) if self.settings.file else self._client().file
        return (path,) if path else ()

    def problems(self) -> list[str]:
        return self._client().problems() if self.settings.query else []

    def advice(self) -> list[str]:
        if not self.settings.file:
            return []
        try:
            self._index(self._described(File.at(self.private_files[0])))
        except OSError as error:
            return [str(self._unreadable(error))]
        except DispatcherError as error:
            return [str(error)]
        return []

    def load(self) -> File:
        """A copy of the list, so that an edit to it can't reach only some of a run's parts."""
        if self.settings.query:
            return self._query_result()
        path = self.private_files[0]
        try:
            with path.open("rb") as stream:
                return self._described(self.context.spool.copy(path.name, stream))
        except OSError as error:
            raise self._unreadable(error) from None

    def _query_result(self) -> File:
        from dispatcher_gui.connectors.sql.client import DatabaseBusyError

        try:
            with closing(self._client()) as client, client.query(self.settings.query) as (names, rows):
                return write_table("The query's result", "json", names, rows, self.context.spool)
        except DatabaseBusyError as error:
            raise UnreachableError(str(error)) from None

    def _client(self) -> "SqlClient":
        # Imported late, since SQLAlchemy would add a third to the start of every conversion process.
        from dispatcher_gui.connectors.sql.client import SqlClient

        return SqlClient(self.settings, Context(self.context.home, Settings(), self.context.spool))

    def _unreadable(self, error: OSError) -> DispatcherError:
        """A folder outside the home that isn't there may be a share that is down."""
        path = self.private_files[0]
        if not path.is_relative_to(self.context.home.root) and not os.path.isdir(path.parent):
            return UnreachableError(
                f"The folder of the list {path} can't be reached. Check the path in `file`."
            )
        return DispatcherError(f"The list {path} can't be read: {error.strerror or explain(error)}.")

    def _described(self, file: File) -> File:
        """A filter that was left on in the list must not hide anyone, so hidden rows are read too."""
        file = self.settings.describe(file)
        return replace(file, reading=replace(file.reading, hidden=self.settings.hidden or "include"))

    def _index(self, file: File) -> ListIndex:
        return _cached_index(_ListRequest(file, self.settings, self.context.rules))

    def run(self, packet: StepPacket) -> StepPacket:
        index = self._index(self.context.loaded)
        is_all_in_fields = all(
            _own_field(key, packet.packet.fields) is not None for key in self.settings.match
        )
        if packet.packet.kind is not Kind.PART and not is_all_in_fields and _are_tables(packet.packet.files):
            sheets = [
                read_table(file, self.context.options, self.context.rules) for file in packet.packet.files
            ]
            if any(find_name(key, sheets[0].keys) for key in self.settings.match):
                return packet.with_files(
                    *(
                        self._with_columns(packet, file, sheet, index)
                        for file, sheet in zip(packet.packet.files, sheets, strict=True)
                    )
                )
        return self._with_row(packet, index)

    def _with_row(self, packet: StepPacket, index: ListIndex) -> StepPacket:
        keys = [_key_in_fields(key, packet) for key in self.settings.match]
        row = index.find(keys)
        if row is None and self.settings.missing == "error":
            raise DispatcherError(
                f"{index.name} has no row for {index.describe(keys)}. "
                'Add one and resubmit, or set `missing` to "blank".'
            )
        shown, values = shown_and_values(index.columns, row or [""] * len(index.columns), index.notations)
        name = self.settings.name
        earlier = packet.packet.fields.get(LOOKUP_VALUES, {})
        return packet.with_fields({name: shown, LOOKUP_VALUES: {**earlier, name: values}})

    def _with_columns(self, packet: StepPacket, file: File, sheet: Sheet, index: ListIndex) -> File:
        sources: list[int | str] = []  # for each key, a column's position or a field's value
        for key in self.settings.match:
            column = find_name(key, sheet.keys)
            sources.append(sheet.keys.index(column) if column else _key_in_fields(key, packet))

        def keys_of(row: Row) -> list[str]:
            return [row[source] if isinstance(source, int) else source for source in sources]

        if self.settings.missing == "error":
            columns.require_every_row(sheet, keys_of, index, file.name)
        wider = columns.with_columns(sheet, keys_of, index, self.settings.name)
        return write_like(file, wider, Path(file.name).stem, self.context)


def _are_tables(files: Sequence[File]) -> bool:
    types = [registry.type_of(file) for file in files]
    return bool(types) and all(
        name not in ("", "asc") and Table in registry.format_of(name).reads for name in types
    )


def _own_field(key: str, fields: Mapping[str, Any]) -> Any:
    """A column of a part's row, a field, or a column of an earlier lookup such as customer.Region."""
    row = fields.get("row")
    for values in (row, fields) if isinstance(row, dict) else (fields,):
        if name := find_name(key, list(values)):
            return values[name]
    outer, dot, inner = key.partition(".")
    return _own_field(inner, fields[outer]) if dot and isinstance(fields.get(outer), dict) else None


def _key_in_fields(key: str, packet: StepPacket) -> str:
    fields = packet.fields
    value = _own_field(key, fields)
    if value is None or isinstance(value, dict | list):
        known = [*fields.get("row", ()), *(name for name in fields if isinstance(fields[name], str))]
        raise DispatcherError(f'{packet.name} has no field or column "{key}". It has: {", ".join(known)}.')
    cell = cell_of(value) if isinstance(value, int | float | Decimal | date) else str(value)
    disagreements = {**fields.get(OTHER_VALUES, {}), **fields.get(OTHER_ROWS, {})}
    others = disagreements.get(find_name(key.removeprefix("row."), list(disagreements)) or "", [])
    for other in [others] if isinstance(others, str) else others:
        if key_of(other) != key_of(cell):
            raise DispatcherError(
                f'{packet.name} has more than one "{key}": "{cell}" and "{other}". Correct the original, or to '
                "look up each row of a table, put this step before the split."
            )
    return cell


class _ListRequest:
    """A list and how to index it. Requests are equal if they would give the same index."""

    def __init__(self, file: File, settings: LookupSettings, rules: Rules) -> None:
        self.file, self.rules = file, rules
        self.sheet, self.key_columns = settings.sheet, tuple(settings.match.values())
        modified = Path(file.path).stat().st_mtime_ns if file.path else 0
        self._key = file, modified, self.sheet, self.key_columns, rules.encodings

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ListRequest) and self._key == other._key


@lru_cache(maxsize=4)
def _cached_index(request: _ListRequest) -> ListIndex:
    """Each conversion process indexes a list once for all the parts that it is given."""
    sheet = read_table(request.file, Options(sheet=request.sheet), request.rules)
    return ListIndex(sheet, request.key_columns, request.file.name)
