"""What a user has said about a file's table: where it is, and how its cells are written."""

from typing import Literal

from msgspec import Struct

from dispatcher_gui.model.notation import Notation


class TableOptions(Struct, frozen=True, omit_defaults=True):
    """Whatever is left blank is worked out from the file, which is refused if that can't be done for certain."""

    header: int | None = None
    """The number of the header's row, from 1. With 0 the table has no header."""
    column_names: tuple[str, ...] = ()
    """These replace the header's names."""
    footer: int | None = None
    """How many rows at the end are not data."""
    delimiter: str = ""
    quoting: Literal["", "double", "backslash", "none"] = ""
    """How a quote is written inside a quoted cell. With "none", quotes are ordinary characters."""
    decimal: Literal["", ".", ","] = ""
    date_order: Literal["", "dmy", "mdy", "ymd"] = ""
    hidden: Literal["", "include", "omit"] = ""
    """What becomes of hidden rows, columns and sheets."""
    sheet: str | int | None = None
    """The name or number of the one sheet of a workbook that is read, unless a target names another."""
    notations: tuple[Notation, ...] = ()
    """For a part of a table: what was decided for each column of the whole. No setting gives these."""
    totals: tuple[tuple[str, ...], ...] = ()
    """For a table that was made of a report: the report's totals rows, for `check`. No setting gives these."""
    is_disarmed: bool = False
    """For delimited text that a step wrote: an apostrophe before a formula is ours. No setting gives this."""
    is_title_noted: bool = False
    """For a table that a step wrote: the user was told of its title with the original. No setting gives this."""
    picked: str | int | None = None
    """For a table that a step wrote: the `sheet` or `table` of the original that it is. No setting gives this."""
