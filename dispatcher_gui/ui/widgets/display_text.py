"""Times, sizes and states as the window shows them."""

import os
from datetime import date

from dispatcher_gui.model.home import Home
from dispatcher_gui.model.local_times import local_time
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.ui.widgets.table import TableCell

_STATE_ICONS = {
    "done": "done",
    "error": "error",
    "waiting": "waiting",
    "held": "held",
    "queued": "busy",
    "running": "busy",
}


def time_text(time: float | None) -> str:
    if time is None:
        return ""
    at = local_time(time)
    return f"{at:Today %H:%M:%S}" if at.date() == date.today() else f"{at:%Y-%m-%d %H:%M}"


def duration_text(seconds: float) -> str:
    for size, unit in (86400, "days"), (3600, "h"), (60, "min"):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"


def size_text(number: int | None) -> str:
    for factor, unit in (10**9, "GB"), (10**6, "MB"), (1000, "KB"):
        if number and number >= factor:
            return f"{number / factor:.1f} {unit}"
    return "" if number is None else counted(number, "byte")


def relative_to_home(text: str, home: Home) -> str:
    """Shortens a path inside the home to the relative one that a profile would have."""
    return text.removeprefix(f"{home.root}{os.sep}")


def capitalised(text: str) -> str:
    first = text.split(" ", 1)[0].rstrip(":")
    return text[:1].upper() + text[1:] if first.isalpha() else text


def state_cell(name: str, progress: float | None = None) -> TableCell:
    return TableCell(
        name.capitalize() if progress is None else f"{int(progress)}%", _STATE_ICONS.get(name, "stopped")
    )
