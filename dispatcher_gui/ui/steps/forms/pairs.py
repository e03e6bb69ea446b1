"""Editors with two drop-downs on each line: what a table is sorted by, and what a lookup matches."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.samples import questions
from dispatcher_gui.app.window.samples.results import SampleTable
from dispatcher_gui.app.window.step_summaries import as_list
from dispatcher_gui.model.field_shapes import FormField
from dispatcher_gui.model.loose_names import find_name
from dispatcher_gui.steps.contract import field_name
from dispatcher_gui.steps.rows import sort_order
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.steps.forms.card_form import form_around
from dispatcher_gui.ui.steps.forms.names import NameBox, SampleEditor
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import ComboBox, MessageLabel, icon_button, label
from dispatcher_gui.ui.widgets.layouts import column, delete_widget, fix_tab_order, framed, row

_UNSORTED = "(nothing)"
_NOT_OF_LIST = "match", "name", "missing", "when"
"""The keys of a lookup that don't change what its list holds."""


@dataclass(frozen=True)
class _PairLine:
    """One line of a `PairsEditor`."""

    box: QWidget
    name: NameBox
    other: Any
    """The second drop-down."""


class PairsEditor(SampleEditor):
    """The base of the editors whose lines each have a name and a second choice. One line is always there."""

    joining_word = ""
    prompt = "Choose…"

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self.lines: list[_PairLine] = []
        self._list, self.note = column(gap=6), MessageLabel("bad")
        self.add_line()
        self.set_input(self.lines[0].name, column(self._list, self.note, gap=4))

    def make_other(self) -> ComboBox:
        raise NotImplementedError

    def add_line(self) -> _PairLine:
        name, other, title = NameBox(self.field.title, self.prompt), self.make_other(), self.field.title
        if self.lines:
            last = icon_button(f"Remove from {title}", lambda: self._remove(line), "close")
        else:
            last = icon_button(f"Add to {title}", self._add_blank, "new")
        layout = row(name, label(self.joining_word, "muted"), other, last, gap=4)
        layout.setStretch(0, 1)
        layout.setStretch(2, 1)
        line = _PairLine(framed(layout), name, other)
        for combo in name, other:
            combo.activated.connect(lambda: self.edited.emit())
        self.lines.append(line)
        self._list.addWidget(line.box)
        return line

    def _add_blank(self) -> None:
        self.add_line()
        self.offer()
        fix_tab_order(self)

    def _remove(self, line: _PairLine) -> None:
        self.lines.remove(line)
        delete_widget(line.box)
        self.edited.emit()

    def set_line_count(self, count: int) -> None:
        while len(self.lines) > max(count, 1):
            delete_widget(self.lines.pop().box)
        while len(self.lines) < count:
            self.add_line()


class SortEditor(PairsEditor):
    """An editor of the columns to sort by, each with its direction."""

    def make_other(self) -> ComboBox:
        return ComboBox("Direction", [("A to Z, smallest first", False), ("Z to A, largest first", True)])

    def offer(self) -> None:
        for line in self.lines:
            line.name.offer(self.columns and [_UNSORTED, *self.columns])

    def set(self, value: Any) -> None:
        entries = [*map(str, as_list(value))] or [""]
        self.set_line_count(len(entries))
        self.offer()
        for line, entry in zip(self.lines, entries, strict=True):
            name, is_down = (entry, False) if find_name(entry, self.columns) else sort_order(entry)
            line.name.set_name(name)
            line.other.choose(is_down)

    def get(self) -> Any:
        named = [line for line in self.lines if line.name.name not in ("", _UNSORTED)]
        return [line.name.name + " desc" * line.other.value for line in named] or None


class MatchEditor(PairsEditor):
    """An editor that pairs the sample's fields with the columns of a lookup's list, which it reads for that."""

    joining_word = "is its"
    prompt = "Our field…"

    def __init__(self, field: FormField, context: WindowContext) -> None:
        self._list_columns: list[str] = []
        self._read: dict[str, Any] | None = None
        super().__init__(field, context)
        self._read_soon = background.debounced(self, 200, self._read_list)
        context.sample.changed.connect(self._read_soon)
        self._read_soon()

    def make_other(self) -> ComboBox:
        return NameBox("Column of the list", "Column…")

    def _read_list(self) -> None:
        form, session = form_around(self), self.context.sample
        keys = {key: value for key, value in form.data.items() if key not in _NOT_OF_LIST} if form else {}
        if keys == self._read or not session.may_query(keys):
            return
        self._read = keys
        if keys.get("file") or keys.get("query"):
            work = partial(questions.list_of, keys, self.context.home)
            session.ask(self, work, self._on_list, lambda reason: self._on_list(SampleTable(problem=reason)))

    def _on_list(self, table: SampleTable) -> None:
        self._list_columns = [each.name for each in table.columns]
        self.note.show_text("" if self.context.sample.packet and self.get() else reworded(table.problem))
        form = form_around(self)
        if form and table.columns and not self.get() and (name := _row_name(form.data)):
            form.put(name)
        self.offer()

    def offer(self) -> None:
        ours = [*self.fields, *self.columns]
        for line in self.lines:
            line.name.offer(ours)
            line.other.offer(self._list_columns)
        if (form := form_around(self)) and not self.get():
            alike = {name: found for name in ours if (found := find_name(name, self._list_columns))}
            if len(alike) == 1:
                form.put({"match": alike})

    def set(self, value: Any) -> None:
        pairs = [*value.items()] if isinstance(value, dict) and value else [("", "")]
        self.set_line_count(len(pairs))
        for line, (name, other) in zip(self.lines, pairs, strict=True):
            line.name.offer([*self.fields, *self.columns])
            line.name.set_name(name)
            line.other.offer(self._list_columns)
            line.other.set_name(str(other))

    def get(self) -> Any:
        return {
            line.name.name: line.other.name for line in self.lines if line.name.name or line.other.name
        } or None


def _row_name(lookup: dict[str, Any]) -> dict[str, str]:
    """A row of customers.xlsx is called customer, unless it has been named."""
    word = re.match(r"[^\W\d]*", PureWindowsPath(str(lookup.get("file", ""))).stem.lower())
    try:
        name = field_name(re.sub(r"(?<![su])s$", "", word[0] if word else ""))
    except ValueError:
        return {}
    return {} if "name" in lookup else {"name": name}
