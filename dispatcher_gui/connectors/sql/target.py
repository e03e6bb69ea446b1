"""The `sql` target."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection, String, Table

from dispatcher_gui.connectors.sql import loaded_deliveries
from dispatcher_gui.connectors.sql.client import (
    ConnectionLostError,
    DatabaseBusyError,
    SqlClient,
    StatementRefusedError,
)
from dispatcher_gui.connectors.sql.row_writer import RowWriter, Values, new_table
from dispatcher_gui.connectors.sql.settings import SqlTargetSettings
from dispatcher_gui.connectors.sql.table_schema import TableSchema, find_layout, split_table_name
from dispatcher_gui.connectors.sql.values import Reader, reader, zone_of
from dispatcher_gui.formats import documents, registry
from dispatcher_gui.formats.column_notations import notations_of
from dispatcher_gui.formats.documents import Sheet
from dispatcher_gui.formats.tables import read_table
from dispatcher_gui.model.currencies import currency_columns, different_currencies, written_currency
from dispatcher_gui.model.deliveries import Message, Shipment
from dispatcher_gui.model.errors import DispatcherError, SetupError, UnreachableError
from dispatcher_gui.model.files import split_name
from dispatcher_gui.model.loose_names import find_name
from dispatcher_gui.model.outcomes import Done, Outcome, Retry
from dispatcher_gui.model.recipes import Options, Recipe
from dispatcher_gui.system.context import Context
from dispatcher_gui.targets.contract import MessageTarget

_READ_DIRECTLY = ("csv", "tab")
_INTERMEDIATE_TYPE = "json"
"""Other types are converted to this, so that a worker process reads them, within its limits."""


class SqlTarget(MessageTarget[SqlTargetSettings]):
    """Adds a file's rows to a database table, or updates them by key. If one row fails, none is written."""

    title = "Database table"
    settings_model = SqlTargetSettings

    def __init__(self, settings: SqlTargetSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._database = SqlClient(settings, context, creates=True, pings=False)
        self._is_kept = False
        self._layout: TableSchema | None = None
        self._writers: dict[tuple[str, ...], RowWriter] = {}
        self._may_autocommit = False

    @property
    def address(self) -> str:
        return f"{self.settings.table} in {self._database.address}"

    @property
    def destination(self) -> str:
        user = self._database.user
        return f"The database {self._database.address}" + (f" as {user}" if user else "")

    @property
    def connections(self) -> int:
        return 1  # two would race to create the table, or to add the same key

    def problems(self) -> list[str]:
        return self._database.problems()

    def plan(self, outputs: Sequence[Recipe], fields: Mapping[str, Any]) -> list[Message]:
        if not outputs:
            raise DispatcherError("There is no file to read rows from. Give this target a template.")
        return [Message(outputs=tuple(map(self._as_table, outputs)))]

    def _as_table(self, output: Recipe) -> Recipe:
        for piece in output.pieces:
            kind = registry.output_type(piece)
            if not kind or not (
                registry.is_archive(kind) or documents.Table in registry.format_of(kind).reads
            ):
                raise DispatcherError(f"{piece.file.name} is not a table, so it has no rows for a database.")
        if all(registry.output_type(piece) in _READ_DIRECTLY for piece in output.pieces):
            return output
        return replace(
            output, name=f"{split_name(output.name)[0]}.{_INTERMEDIATE_TYPE}", to=_INTERMEDIATE_TYPE
        )

    def send(self, shipment: Shipment) -> list[Outcome]:
        rules = self.context.settings.rules
        sheets = [
            (file.name, sheet)
            for file in shipment.files
            if (sheet := read_table(file, Options(), rules)).columns  # an API's empty list has none
        ]
        was_kept, self._is_kept, knew_table = self._is_kept, True, self._layout is not None
        try:
            if was_kept:
                try:
                    return [self._load(shipment.key, sheets)]
                except ConnectionLostError:
                    pass  # it had probably gone stale
                except (DatabaseBusyError, UnreachableError, SetupError):
                    raise
                except DispatcherError:  # the table may have been altered or dropped since it was looked at
                    if not knew_table:
                        raise
            return [self._load(shipment.key, sheets)]
        except DatabaseBusyError as error:
            return [Retry(str(error))]
        except StatementRefusedError as error:
            raise DispatcherError(f"{error} No row was written to {self.settings.table}.") from None

    @cached_property
    def _receipts(self) -> Table | None:
        if self.settings.receipts_table and not self.settings.key:
            # An account that may only add rows must still be able to.
            with suppress(StatementRefusedError), self._database.transaction() as connection:
                return loaded_deliveries.open_receipts(
                    connection, self.settings.receipts_table, self.context.clock
                )
        return None

    def _load(self, delivery: str, sheets: Sequence[tuple[str, Sheet]]) -> Done:
        added = count = 0
        try:
            receipts = self._receipts
            with self._database.transaction(autocommit=self._needs_no_transaction(sheets)) as connection:
                if receipts is not None and loaded_deliveries.has_receipt(connection, receipts, delivery):
                    return Done("Its rows had already been added.")
                for name, sheet in sheets:
                    for writer, rows in self._batches(connection, name, sheet):
                        added, count = added + writer.write(connection, rows), count + len(rows)
                if receipts is not None:
                    loaded_deliveries.add_receipt(connection, receipts, delivery)
        except BaseException:
            self._forget()
            raise
        note = f"Rows added: {added:,}." + (f" Updated: {count - added:,}." if self.settings.key else "")
        if receipts is None and self.settings.receipts_table and not self.settings.key:
            note += f" {self.settings.receipts_table} can't be written, so a crash could add them twice."
        return Done(note)

    def _needs_no_transaction(self, sheets: Sequence[tuple[str, Sheet]]) -> bool:
        """One row takes one statement, which PostgreSQL carries out wholly or not at all.

        BEGIN and COMMIT are a round trip each, so on a distant server they double the time for such files. The key
        must be the primary key, or a statement that outlives its connection could add a row beside its repeat's.
        """
        return self._may_autocommit and len(sheets) == 1 and len([*islice(sheets[0][1].rows(), 2)]) == 1

    def _batches(
        self, connection: Connection, name: str, sheet: Sheet
    ) -> Iterator[tuple[RowWriter, list[Values]]]:
        chosen = self._chosen(name, sheet)
        key = self._key(name, chosen, sheet)
        layout = self._layout = self._layout or self._open_table(connection, [*chosen], key)
        advice = f"Add it, or say with `columns` which columns of {name} go where."
        columns = tuple(layout.require(wanted, advice) for wanted in chosen)
        if len(set(columns)) < len(columns):
            raise DispatcherError(
                f"Two columns of {name} would go to the same one. Tell them apart with `columns`."
            )
        keyed = [columns[[*chosen].index(wanted)] for wanted in key]
        if columns not in self._writers:
            self._writers[columns] = RowWriter(layout, columns, keyed)
            if keyed and layout.dialect == "postgresql":
                self._may_autocommit = {*layout.primary_key(connection)} == {*keyed}
        dialect, notations, in_zone = connection.dialect.name, notations_of(sheet), zone_of(connection)
        readers = [
            reader(
                layout.columns[column]["type"],
                dialect,
                notations[position],
                self.settings.date_format,
                in_zone,
            )
            for column, position in zip(columns, chosen.values(), strict=True)
        ]
        currencies = {
            position: set[str]() for position in chosen.values() if notations[position].kind == "number"
        }
        for position, stated in currency_columns(sheet.keys).items():
            if stated in chosen.values():
                currencies.pop(position, None)
        before = 0
        for batch in sheet.batches():
            place_of = partial(_place_in_batch, sheet, before)
            values = [
                _read([row[position] for row in batch], read, column in keyed, name, column, place_of)
                for column, position, read in zip(columns, chosen.values(), readers, strict=True)
            ]
            for column, position, loaded in zip(columns, chosen.values(), values, strict=True):
                if position in currencies and not isinstance(layout.columns[column]["type"], String):
                    cells = [row[position] for row, value in zip(batch, loaded, strict=True) if value]
                    _require_one_currency(cells, currencies[position], name, column)
            before += len(batch)
            yield self._writers[columns], [*zip(*values, strict=True)]

    def _chosen(self, name: str, sheet: Sheet) -> dict[str, int]:
        """The table's name for each column that is taken, with its position in the file."""
        keys, chosen = sheet.keys, {}
        for in_file, in_table in (self.settings.columns or {key: key.strip() for key in keys}).items():
            if (found := find_name(in_file, keys)) is None:
                raise DispatcherError(f'{name} has no column "{in_file}". It has: {", ".join(keys)}.')
            if (in_table or in_file) in chosen:
                raise DispatcherError(f'Two columns of {name} would go to "{in_table}". Correct `columns`.')
            chosen[in_table or in_file] = keys.index(found)
        return chosen

    def _key(self, name: str, chosen: dict[str, int], sheet: Sheet) -> list[str]:
        """The key columns by the table's names. The settings may name them as in the table or as in the file."""
        keys = sheet.keys
        names = {keys[position]: in_table for in_table, position in chosen.items()} | {
            in_table: in_table for in_table in chosen
        }
        for column in self.settings.key:
            if find_name(column, names) is None:
                raise DispatcherError(f'{name} has no key column "{column}". It has: {", ".join(chosen)}.')
        return [names[str(find_name(column, names))] for column in self.settings.key]

    def _open_table(self, connection: Connection, columns: Sequence[str], key: Sequence[str]) -> TableSchema:
        if layout := find_layout(connection, self.settings.table):
            return layout
        schema, name = split_table_name(connection, self.settings.table)
        new_table(name, schema, columns, key).create(connection)
        return self._open_table(connection, (), ())

    def test(self) -> str:
        self.close()
        table, file = self.settings.table, self._database.file
        if file and file.parent.is_dir() and not file.exists():
            return f"{file} will be created, with the table {table}."
        with self._database.transaction(writes=False) as connection:
            if (layout := find_layout(connection, table)) is None:
                return f"The database can be reached. The table {table} will be created."
            for column in self.settings.columns.values():
                layout.require(column, "Correct `columns`.")
            indexed = layout.indexes(connection)
        message = f"The table {layout.name} has the columns {', '.join(layout.columns)}."
        key = {layout.find(self.settings.columns.get(name, name)) for name in self.settings.key}
        if key and not any(columns and columns[0] in key for columns in indexed):
            message += " An index on its key would make updates much quicker."
        return message

    def _forget(self) -> None:
        self._layout, self._writers, self._may_autocommit = None, {}, False
        vars(self).pop("_receipts", None)

    def close(self) -> None:
        self._is_kept = False
        self._forget()
        self._database.close()


def _place_in_batch(sheet: Sheet, before: int, position: int) -> str:
    return sheet.place_of(before + position + 1)


def _require_one_currency(cells: list[str], seen: set[str], name: str, column: str) -> None:
    """A column of numbers keeps no sign, so nothing would tell its currencies apart afterwards."""
    if "".join(cells).strip("0123456789.,- "):
        seen.update(map(written_currency, cells))
    if mixed := different_currencies(seen):
        raise DispatcherError(
            f"{name}, column {column}: it has amounts in {' and '.join(mixed)}, and a column of numbers can't "
            "tell them apart. Load it into a column of text, or give the currency a column. No row was written."
        )


def _read(
    cells: list[str], read: Reader, is_key: bool, name: str, column: str, place_of: Callable[[int], str]
) -> list[Any]:
    values: list[Any] = []
    try:
        for cell in cells:
            if is_key and not cell.strip():
                raise ValueError("is blank, but a key column must be filled in")
            values.append(read(cell))
    except ValueError as error:
        raise DispatcherError(
            f"{name}, {place_of(len(values))}, column {column}: "
            f'"{cells[len(values)][:100]}" {error}. No row was written.'
        ) from None
    return values
