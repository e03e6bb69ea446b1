"""DuckDB, shut off from the network, from extensions and from all files but those that it is given."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from dispatcher_gui.model.cores import usable_cores
from dispatcher_gui.model.errors import DiskError, DispatcherError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

ROW = "row_index"
"""The column that numbers a table's rows from 0."""
_MEMORY = "400MB"
"""What a large table may take of the memory. The rest of a sort or a grouping goes to the disk."""
_ANY_MEMORY = "1TB"
"""A table in memory is bounded by its worker's limit. Without a figure, DuckDB would ask the system for one, and
Wine can answer 0, after which no formula works in that process."""
_MOST_THREADS = 4
"""Each needs a share of a large table's memory."""
_BATCH = 2048
_MARK = "\x1f"


class RowError(DispatcherError):
    """A formula can't be worked out for one row. The message doesn't say which, since only its table can."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


class UnreadableFileError(DispatcherError):
    """DuckDB can't read a file as delimited text."""


def quoted(text: str) -> str:
    """A text as an SQL constant."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def failure(row: str, *message: str) -> str:
    """SQL that raises a `RowError`. The row and the parts of the message are SQL too."""
    return f"error(concat('{_MARK}', {row}, '{_MARK}', {', '.join(message)}, '{_MARK}'))"


class DuckDatabase:
    """A connection to DuckDB whose errors are worded for users."""

    def __init__(self, connection: "DuckDBPyConnection") -> None:
        self._connection = connection

    def run(self, sql: str, parameters: Mapping[str, Any] | None = None) -> list[tuple[Any, ...]]:
        with _plain_errors():
            return self._connection.execute(sql, parameters).fetchall()

    def batches(self, sql: str, parameters: Mapping[str, Any] | None = None) -> Iterator[list[Any]]:
        """For a result that may not fit in memory. Other queries can run while it is read."""
        with _plain_errors(), closing(self._connection.cursor()) as cursor:
            cursor.execute(sql, parameters)
            while batch := cursor.fetchmany(_BATCH):
                yield batch


@contextmanager
def database_without_files() -> Iterator[DuckDatabase]:
    """For a table in memory. Opening DuckDB takes longer than a small table does, so a process does it once."""
    with closing(_shared_connection().cursor()) as cursor:
        yield DuckDatabase(cursor)


@contextmanager
def database_with_files(inputs: Sequence[str], scratch: str) -> Iterator[DuckDatabase]:
    """For a table on disk. `scratch` is a new, empty folder for its working files."""
    with closing(_connect(inputs, scratch)) as connection:
        yield DuckDatabase(connection)


@cache
def _shared_connection() -> "DuckDBPyConnection":
    return _connect((), "")


def _connect(inputs: Sequence[str], scratch: str) -> "DuckDBPyConnection":
    import duckdb

    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": scratch and os.path.join(scratch, "overflow"),
            "threads": min(usable_cores(), _MOST_THREADS) if scratch else 1,
            "memory_limit": _MEMORY if scratch else _ANY_MEMORY,
        }
    )
    connection.execute(
        f"SET allowed_paths = [{', '.join(map(quoted, inputs))}];"
        f"SET allowed_directories = [{quoted(scratch) if scratch else ''}];"
        "SET enable_progress_bar = false; SET enable_external_access = false; SET lock_configuration = true"
    )
    return connection


@contextmanager
def _plain_errors() -> Iterator[None]:
    import duckdb

    try:
        yield
    except duckdb.Error as error:
        text = str(error)
        if found := re.search(rf"{_MARK}(\d*){_MARK}(.*?){_MARK}", text, re.DOTALL):
            raise RowError(int(found[1] or 0), found[2]) from None
        reason = re.sub(r"^[\w ]+ Error: ", "", text.partition("\n")[0])
        if "CSV" in reason:
            raise UnreadableFileError(f"the table can't be read: {reason}") from None
        if isinstance(error, duckdb.IOException) and "write" in reason.lower():
            raise DiskError(f"A working file can't be written: {reason}. Make room on its disk.") from None
        if re.search("INT128|DECIMAL|HUGEINT", reason) and "INT32" not in reason:
            reason = "a result needs more than 38 digits. Use round() on the parts of the formula"
        raise DispatcherError(f"a formula can't be worked out: {reason}.") from None
