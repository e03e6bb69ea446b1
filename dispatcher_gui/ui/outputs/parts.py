"""The list of a run's parts, as Preview and the approval show it."""

from collections.abc import Sequence

from dispatcher_gui.app.window.form_messages import reworded_briefly
from dispatcher_gui.model.field_markers import with_markers
from dispatcher_gui.model.run_totals import MessageOutline, pages_of, places_of
from dispatcher_gui.ui.widgets.table import TableCell
from dispatcher_gui.ui.widgets.theme import AMBER, GREY, RED
from dispatcher_gui.ui.widgets.tree import TreeRow, TreeWidget

_MAX_NAMED = 8


def parts_list(many: bool = False) -> TreeWidget:
    parts = TreeWidget("Parts of the run", [("Part", 13), ("Goes to", 0), ("Pages", 5)], many)
    parts.setRootIsDecorated(False)
    return parts


def sending_row(
    key: int,
    name: str,
    messages: Sequence[MessageOutline],
    remarks: Sequence[str] = (),
    has_tick: bool = False,
) -> TreeRow:
    """`remarks` name its addresses that need attention."""
    pages, places = pages_of(messages), places_of(messages)
    others = [place for place in places if not any(remark.startswith(f"{place} ") for remark in remarks)]
    goes_to = TableCell(with_markers(", ".join([*remarks, *others])), colour=AMBER if remarks else None)
    return TreeRow(
        key, (name, goes_to, TableCell(f"{pages:,}" if pages else "", right=True)), is_ticked=has_tick or None
    )


def exception_row(key: int, name: str, why: str, has_failed: bool) -> TreeRow:
    reason = TableCell(reworded_briefly(why), colour=RED if has_failed else GREY)
    return TreeRow(key, (TableCell(name, "error" if has_failed else "stopped"), reason))


def named_few(names: Sequence[str]) -> str:
    more = len(names) - _MAX_NAMED
    return ", ".join(names[:_MAX_NAMED]) + (f" and {more:,} more" if more > 0 else "")
