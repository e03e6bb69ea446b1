"""Which columns of a table are aligned to the right."""

from collections.abc import Sequence
from functools import lru_cache

from dispatcher_gui.formats.documents import Typed
from dispatcher_gui.model.written_numbers import is_number, is_stand_in

_ALL_ONES = str.maketrans("023456789", "1" * 9)


def holds_figures(column: Sequence[str]) -> bool:
    """Whether the column holds only numbers, or stand-ins for numbers such as a dash."""
    if not (_may_be_figure(column[0].translate(_ALL_ONES)) or _is_label(column[0])):
        return False
    digits = "".join(column).replace(".", "")
    if digits.isascii() and digits.encode().isdigit():  # this shortcut saves a quarter of csv to pdf
        return True
    # Which digits they have makes no difference, so a column's cells come down to a few shapes.
    shapes = set("\0".join(column).translate(_ALL_ONES).split("\0"))
    numbers = set(filter(is_number, shapes))
    words = {shape for shape in shapes - numbers if not is_stand_in(shape)}
    if numbers and words:
        words -= {cell.translate(_ALL_ONES) for cell in column if _is_label(cell)}
    return bool(numbers) and not words


@lru_cache(maxsize=1024)
def _may_be_figure(shape: str) -> bool:
    return is_number(shape) or bool(is_stand_in(shape))


def _is_label(cell: str) -> bool:
    return isinstance(cell, Typed) and isinstance(cell.value, str)
