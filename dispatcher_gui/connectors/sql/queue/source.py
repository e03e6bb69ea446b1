"""The `sql-queue` source."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, ClassVar

from msgspec.structs import replace
from sqlalchemy import Connection, Integer, Numeric, String

from dispatcher_gui.connectors.sql.client import SqlClient, StatementRefusedError
from dispatcher_gui.connectors.sql.queue import receipts, status_updates
from dispatcher_gui.connectors.sql.queue.receipts import Key, RowBatch, RowReceipt, key_of
from dispatcher_gui.connectors.sql.queue.settings import SqlQueueSettings
from dispatcher_gui.connectors.sql.queue.tables import QueueTables, Row, read_tables
from dispatcher_gui.connectors.sql.table_schema import fields_of_row, untyped
from dispatcher_gui.formats import registry
from dispatcher_gui.model.chunks import chunked
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.names import without_separators
from dispatcher_gui.model.packets import Item, State
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.sources.contract import Ending, Found, Look, Source, Taken

_DECLARED = re.compile(r"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""").match
_STARTS_AS_XML = re.compile(r"[\s\ufeff]*<").match


class SqlQueueSource(Source[SqlQueueSettings]):
    """Takes a table's new rows one by one, and writes back whether each was delivered."""

    title = "Database queue"
    settings_model = SqlQueueSettings
    only_reading: ClassVar = {"error_column": ""}  # since claimed rows are marked in that column
    default_poll = 5
    takes_ids = True
    scan_only_lists = True
    _tables: QueueTables | None = None
    _batch: RowBatch | None = None

    @cached_property
    def _database(self) -> SqlClient:
        return SqlClient(self.settings, self.context)

    @cached_property
    def _resubmitted(self) -> dict[Key, str]:
        """The mark of the packet that is trying each failed row again. A row that failed twice has two."""
        return {}

    @property
    def address(self) -> str:
        return f"{self.settings.table.lower()} in {self._database.address}"

    @cached_property
    def _place(self) -> str:
        return receipts.digest(self.address, 4)

    def problems(self) -> list[str]:
        return self._database.problems()

    @contextmanager
    def _open(self, writes: bool) -> Iterator[tuple[Connection, QueueTables]]:
        with self._database.transaction(writes) as connection:
            if self._tables is None or self._tables.have_changed(connection):
                self._tables = read_tables(connection, self.settings, self._database.address)
            yield connection, self._tables

    def scan(self, look: Look) -> Iterable[Found]:
        self._close_batch()
        held = receipts.claimed_rows_of(look.owner, self._place).held(look.held)
        own_prefix = receipts.mark_prefix(look.owner, self._place)
        with self._open(writes=False) as (connection, tables):
            queue = tables.queue
            rows: Sequence[Row] = [] if look.only else connection.execute(tables.waiting()).mappings().all()
        if look.only:
            rows = self._row_with_id(look.only)
        found = {}
        for row in rows:
            key, note = key_of(row[queue.id]), queue.note(row)
            name = f"Row {key} of {queue.layout.name}"
            if row[queue.id] is None:
                found[key] = _left_row(f"A row of {queue.layout.name}", f"its {queue.id} is empty")
            elif key in found:
                found[key] = _left_row(name, f"several rows have this {queue.id}, so none of them is taken")
            elif key in held:
                continue
            elif look.only is not None and queue.shows(row, self.settings.done):
                reason = f"it is {self.settings.done}. Set it to {self.settings.new} to repeat it"
                found[key] = _left_row(name, reason)
            elif receipts.is_mark(note) and not note.startswith(own_prefix):
                reason = "another Dispatcher is working on it. "
                reason += f"If that one is gone for good, empty the row's {queue.error}"
                found[key] = (
                    Found(name, why=reason, wanted=False) if look.only is None else _left_row(name, reason)
                )
            else:
                found[key] = Found(name, key)
        if look.only is not None and not rows:
            return [_left_row(f"Row {look.only} of {queue.layout.name}", "there is no such row")]
        return found.values()

    def _row_with_id(self, written: str) -> Sequence[Row]:
        # The database may refuse the id, as it does "abc" for a number.
        with suppress(StatementRefusedError), self._open(writes=False) as (connection, tables):
            queue = tables.queue
            kind = queue.layout.columns[queue.id]["type"]
            if isinstance(kind, Integer | Numeric) and not re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", written):
                return []  # MySQL would read "3rd" as 3
            is_text = isinstance(kind, String)
            key: Key = int(written) if re.fullmatch(r"-?[0-9]{1,18}", written) and not is_text else written
            return connection.execute(queue.brief().where(queue.among([key]))).mappings().all()
        return []

    def take(self, batch: Sequence[Found], look: Look) -> Taken:
        self._close_batch()
        self._batch = RowBatch()
        claimed = receipts.claimed_rows_of(look.owner, self._place)
        wanted = claimed.claim([found.handle for found in batch], self._batch)
        own_prefix, new, items = receipts.mark_prefix(look.owner, self._place), self.settings.new, []
        with self._open(writes=True) as (connection, tables):
            queue, mark = tables.queue, receipts.new_mark(own_prefix) if tables.can_mark else ""
            for keys in chunked(wanted):
                if look.only is not None and queue.status:
                    again = queue.change(keys, {queue.status: untyped(new)})
                    connection.execute(again.where(~queue.has_status(self.settings.done)))
                if mark:
                    connection.execute(tables.claim(keys, mark, own_prefix))
                rows = connection.execute(queue.whole(keys).where(queue.has_status(new))).mappings()
                items += [
                    self._item(tables, row, mark) for row in rows if not mark or queue.note(row) == mark
                ]
        return Taken(items if mark else self._not_held_elsewhere(items, look))

    def _not_held_elsewhere(self, items: Sequence[Item], look: Look) -> list[Item]:
        """A row with no mark may be claimed already, under another spelling of the database's address."""
        held = {
            (parsed.key, parsed.content)
            for parsed in map(RowReceipt.parse, look.held())
            if parsed.place != self._place
        }
        taken = [RowReceipt.parse(item.receipts[0]) for item in items]
        return [
            item
            for item, parsed in zip(items, taken, strict=True)
            if (parsed.key, parsed.content) not in held
        ]

    def _item(self, tables: QueueTables, row: Row, mark: str, ended: bool = False) -> Item:
        queue, key = tables.queue, key_of(row[tables.queue.id])
        name, problem = without_separators(f"{queue.layout.name}-{key}"), None
        files: tuple[File, ...] = ()
        if queue.message and row[queue.message] not in (None, "", b""):
            try:
                files = (self._file(name, row[queue.message], queue.message),)
            except DispatcherError as error:
                problem = str(error)
        elif queue.message:
            problem = f"Row {key} has nothing in {queue.message}. Fill that in, and resubmit it."
        fields = fields_of_row((column, None if column == queue.error else row[column]) for column in row)
        receipt = RowReceipt(self._place, key, mark, tables.content(row), ended)
        name = files[0].name if files else name
        return Item(name, files, fields={"row": fields}, receipts=(str(receipt),), problem=problem)

    def _file(self, stem: str, message: Any, column: str) -> File:
        data_type, encoding = self.settings.data_type, ""
        if isinstance(message, bytes | bytearray | memoryview):
            data = bytes(message)
            text = data[:64].decode(errors="ignore")
        else:
            if isinstance(message, dict | list):  # the driver has parsed a JSON column
                message, data_type = json.dumps(message, ensure_ascii=False), data_type or "json"
            text = str(message)
            data, encoding = _encoded(text)
        data_type = data_type or ("xml" if "xml" in column.lower() or _STARTS_AS_XML(text) else "asc")
        data_type = registry.canonical(data_type)
        file = self.context.spool.hold(f"{stem}.{registry.extension(data_type)}", data, data_type)
        return replace(file, encoding=encoding)

    def accepted(self, items: Sequence[Item]) -> None:
        self._close_batch()

    def _close_batch(self) -> None:
        if self._batch:
            self._batch.is_open = False

    def settle(self, endings: Sequence[Ending]) -> list[str | None]:
        self._settle(endings)
        for parsed in [RowReceipt.parse(ending.receipt) for ending in endings] if self._resubmitted else ():
            if self._resubmitted.get(parsed.key) == parsed.mark:
                del self._resubmitted[parsed.key]
        return [
            str(replace(RowReceipt.parse(ending.receipt), ended=True))
            if ending.state is State.ERROR
            else None
            for ending in endings
        ]

    def _settle(self, endings: Sequence[Ending]) -> None:
        """If the database refuses the batch, each half is tried, so that only the refused rows stay unwritten."""
        try:
            with self._open(writes=True) as (connection, tables):
                status_updates.settle(connection, tables, endings)
        except StatementRefusedError as error:
            if len(endings) == 1:
                key = RowReceipt.parse(endings[0].receipt).key
                raise StatementRefusedError(
                    f"Row {key} of {self.settings.table} can't be written. {error}"
                ) from None
            try:
                self._settle(endings[: len(endings) // 2])
            except StatementRefusedError:
                self._settle(endings[len(endings) // 2 :])
                raise
            self._settle(endings[len(endings) // 2 :])

    def reread(self, receipt: str, always: bool) -> Item | None:
        taken = RowReceipt.parse(receipt)
        with self._open(writes=False) as (connection, tables):
            if taken.ended and (overtaken := self._overtaken(connection, tables, taken)):
                return overtaken
            row = status_updates.failed_row(connection, tables, taken) if taken.ended else None
            if row is None or not (always or tables.content(row) != taken.content):
                return None
            return self._item(tables, row, taken.mark, ended=True)

    def owns(self, receipt: str, earlier: Mapping[str, str]) -> bool:
        taken = RowReceipt.parse(receipt)
        with self._open(writes=False) as (connection, tables):
            if taken.ended:
                row = status_updates.failed_row(connection, tables, taken)
            else:
                row = connection.execute(tables.queue.whole([taken.key])).mappings().first()
            if row is None:
                return False
            is_marked = taken.mark and not taken.ended
            return tables.queue.note(row) == taken.mark if is_marked else tables.content(row) == taken.content

    def _overtaken(self, connection: Connection, tables: QueueTables, taken: RowReceipt) -> Item | None:
        """A failed item, if the row has since been run again, so that resubmitting would deliver it twice."""
        queue, settings = tables.queue, self.settings
        row = None if tables.history else connection.execute(queue.whole([taken.key])).mappings().first()
        if row is None:
            return None
        since = [status for status in (settings.done, settings.new) if queue.shows(row, status)]
        if since and not queue.shows(row, settings.failed):
            reason = f"has since been set to {since[0]}"
        elif self._resubmitted.setdefault(taken.key, taken.mark) != taken.mark:
            reason = "is being tried again by another packet"
        else:
            return None
        problem = (
            f"Row {taken.key} {reason}, so this packet wasn't sent. Discard it. To repeat a row, set it to "
            f"{settings.new}."
        )
        return replace(self._item(tables, row, taken.mark, ended=True), problem=problem)

    def test(self) -> str:
        with self._open(writes=False) as (connection, tables):
            count = len(connection.execute(tables.waiting()).all())
        message = f"The table {tables.queue.layout.name} has {counted(count, 'new row')}."
        if not tables.can_mark:
            message += (
                " It has no error column with room to mark the rows that are taken, so only one Dispatcher "
                "may read it."
            )
        if self.settings.message_column and not tables.queue.message:
            message += (
                f" It has no column {self.settings.message_column}, so targets get its fields and no file."
            )
        if tables.history and not tables.history.status:
            message += (
                f" {tables.history.layout.name} has no status column, so it won't show which rows failed."
                " Add one, or name it with `status_column`."
            )
        return message

    def close(self) -> None:
        self._close_batch()
        self._tables = None
        self._database.close()


def _left_row(name: str, reason: str) -> Found:
    return Found(name, wait=math.inf, why=f"{reason}.")


def _encoded(text: str) -> tuple[bytes, str]:
    """The bytes, and their encoding if it is known. XML gets the one that it declares."""
    if declared := _DECLARED(text):
        with suppress(LookupError, UnicodeError):
            if declared[1].lower() != "utf-8":
                return text.encode(declared[1], "xmlcharrefreplace"), declared[1]
    try:
        return text.encode(), "utf_8"
    except UnicodeEncodeError:  # SQLite holds whatever bytes it is given
        return text.encode(errors="surrogateescape"), ""
