"""Writes tables as fixed-width text: no header, text to the left of its column, and numbers to the right."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import BinaryIO

from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Row, Sheet, batched, value_of
from dispatcher_gui.formats.tables import read_table
from dispatcher_gui.formats.text_streams import encoder
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.written_numbers import is_plain_number, number_readings

_has_control_character = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029]").search


def fixed_width_text(files: Sequence[File], widths: Sequence[int], conversion: Conversion) -> File:
    def write_all(out: BinaryIO) -> None:
        write, first_columns = encoder(out, conversion.options.encoding, conversion.name), None
        for file in files:
            sheet = read_table(file, conversion.options, conversion.rules)
            if len(sheet.columns) != len(widths):
                raise DispatcherError(
                    f"{file.name} has {len(sheet.columns)} columns ({', '.join(sheet.keys)}), and `widths` "
                    f"lists {len(widths)}. Give a width for each, or choose the columns with a `columns` step."
                )
            first_columns = first_columns or sheet.keys
            if sheet.keys != first_columns:
                raise DispatcherError(
                    f"{file.name} doesn't have the same columns as {files[0].name}, or has them in another order."
                )
            for lines in _batches_of_lines(sheet, widths, file.name):
                write("".join(lines))

    return conversion.spool.create(conversion.name, write_all, "asc")


def _batches_of_lines(sheet: Sheet, widths: Sequence[int], name: str) -> Iterator[list[str]]:
    length, number = sum(widths), 0
    for batch in batched(sheet.rows()):
        lines = []
        for row in batch:
            number += 1
            line = "".join(map(_padded, row, widths))
            if len(line) != length or _has_control_character(line):
                raise _misfit(row, widths, sheet, f"{name}, {sheet.place_of(number)}")
            lines.append(line + "\n")
        yield lines


def _padded(cell: str, width: int) -> str:
    """Each cell is judged alone, so that a value stands in the same place whatever else its file holds."""
    text = _text_of(cell)
    value = value_of(cell)
    is_number = _is_written_number(text) if isinstance(value, str) else is_plain_number(text)
    return text.rjust(width) if is_number else text.ljust(width)


def _text_of(cell: str) -> str:
    """A letter and its accent count as one character."""
    return cell.strip() if cell.isascii() else unicodedata.normalize("NFC", cell.strip())


@lru_cache(maxsize=4096)
def _is_written_number(text: str) -> bool:
    """A code such as 0041 is not."""
    if is_plain_number(text) and not text.startswith("0"):
        return True
    return any(not each.is_identifier for each in number_readings(text).values())


def _misfit(row: Row, widths: Sequence[int], sheet: Sheet, place: str) -> DispatcherError:
    for column, text, width in zip(sheet.keys, map(_text_of, row), widths, strict=True):
        if _has_control_character(text):
            return DispatcherError(
                f'{place}: the column "{column}" holds a line break, tab or other control character, which '
                "can't be written as fixed-width text."
            )
        if len(text) > width:
            break
    return DispatcherError(
        f'{place}: "{text}" has {len(text)} characters, and the column "{column}" has room for {width}.'
    )
