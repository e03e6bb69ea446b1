"""The page picker: a value that is clicked, or has a box dragged around it, becomes a field."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QCheckBox, QWidget

from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.pages.field_names import name_problem
from dispatcher_gui.app.window.pages.field_rules import Rule, rule_for, start_text_at
from dispatcher_gui.app.window.pages.page_values import place_on
from dispatcher_gui.app.window.pages.sample_reader import PagedSample
from dispatcher_gui.formats.pages.page_view import Area
from dispatcher_gui.model.field_shapes import fields_of
from dispatcher_gui.model.files import File
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.steps.split.settings import WAYS_TO_SPLIT, SplitSettings
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.pages.browser import PageBrowser, reader_for
from dispatcher_gui.ui.pages.canvas import PageMark
from dispatcher_gui.ui.pages.field_card import FieldCard
from dispatcher_gui.ui.pages.readings import PageReadings
from dispatcher_gui.ui.pages.values_table import PageValuesTable
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, named, progress_bar
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import column, delete_widget, framed, row, scrolling

_JOIN = "A page with no value belongs to the page before"
_WIDE = 800
"""Pixels from which the fields stand beside the page, and not below it."""


class PagePicker(QWidget):
    """A sample's pages, with the fields that are read from them and where its parts start.

    With `only`, it has just the one field of that name, which each click replaces.
    """

    changed = Signal()
    """The user has changed `rules` or `split`."""

    def __init__(self, context: WindowContext, only: str = "", can_split: bool = False) -> None:
        super().__init__()
        self._only, self._can_split, self._reader = only, can_split, reader_for(self, context)
        self.rules: list[Rule] = []
        """The `read` of a step `fields`."""
        self.split: dict[str, Any] | None = None
        """The keys of a step `split`."""
        self._sample: PagedSample | None = None
        self._selected, self._listed = 0, object()
        self._cards: list[FieldCard] = []
        self.browser, self.readings = PageBrowser(self._reader), PageReadings(self, self._reader)
        self._message, self._split_result = MessageLabel("note"), MessageLabel()
        self._joins = named(QCheckBox(_JOIN), _JOIN)
        self._joins.clicked.connect(self._join_unmarked)
        self._at_heading = button("Split at a heading", self._refresh)
        self._at_heading.setCheckable(True)
        self.browser.bar.addWidget(self._at_heading)
        self._at_heading.setVisible(can_split)
        self.offers = row(self._message, grow=self._message)
        """The row of the hint, to which buttons may be added."""
        self._panel = self._make_panel()
        self._body = row(self.browser, self._panel, gap=10, grow=self.browser)
        # Messages stand below the page, so that it never moves under the pointer.
        about_split = row(self._split_result, self._joins, grow=self._split_result)
        self.setLayout(column(self._body, about_split, self.offers, gap=6, grow=self._body))
        self.browser.canvas.pointed.connect(self._on_pointed)
        self.browser.turned.connect(self._refresh)
        self.browser.turned.connect(self.browser.scroll_to_mark)
        self.browser.failed.connect(self._show_error)
        self.readings.changed.connect(self._refresh)
        self._refresh()

    def _make_panel(self) -> QWidget:
        self._list, self._table = column(gap=4), PageValuesTable()
        self._table.page_wanted.connect(self.browser.turn_to)
        self._bar = progress_bar("Pages read")
        self._timer = QTimer(self, interval=250)
        self._timer.timeout.connect(self._show_progress)
        self._fields = scrolling(column(self._list, None, gap=0))
        self._panel_layout = row(self._fields, column(self._bar, self._table, gap=4))
        self._bar.hide()
        return framed(self._panel_layout)

    def show_file(self, load: Callable[[], File], lines_per_page: int | None = None) -> None:
        """`load` is called in the background."""

        def show(file: File | None) -> None:
            self._sample = PagedSample(file, lines_per_page) if file else None
            self.browser.show_sample(self._sample)
            self._refresh()

        background.ignore_results(self, "point")
        background.run(self, load, show, self._show_error, "file")

    def set_rules(self, rules: Sequence[Mapping[str, Any]]) -> None:
        self.rules = [dict(rule) for rule in rules]
        self._refresh()

    def set_split(self, split: Mapping[str, Any] | None) -> None:
        self.split = None if split is None else dict(split)
        self._refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        is_wide, ways = self.width() >= _WIDE, QBoxLayout.Direction
        self._body.setDirection(ways.LeftToRight if is_wide else ways.TopToBottom)
        self._panel_layout.setDirection(ways.TopToBottom if is_wide else ways.LeftToRight)
        self._panel.setMaximumSize(*((310, 10_000) if is_wide else (10_000, max(112, self.height() // 4))))
        self._panel.setMinimumWidth(310 if is_wide else 0)
        self._panel_layout.setStretch(0, 0 if is_wide and self._only else 1)
        self._panel_layout.setStretch(1, 2 if is_wide else 1)
        self._fields.setMaximumHeight(64 if is_wide and self._only else 10_000)
        self._panel.setVisible(is_wide or bool(self.rules or self.split))

    def _on_pointed(self, place: Area) -> None:
        if self._sample is None:
            return
        if self._at_heading.isChecked():
            work = partial(self._reader.of_pages, start_text_at, self._sample, self.browser.index, place)
            background.run(self, work, lambda text: self._split_by(starts_at=text), self._show_error, "point")
        else:
            others, reading = [] if self._only else self.rules, self._sample.file.reading
            find = partial(
                self._reader.of_pages, rule_for, self._sample, self.browser.index, place, others, reading
            )
            background.run(self, find, self._add, self._show_error, "point")

    def _add(self, rule: Rule) -> None:
        ways = [{**each, "name": "", "as": "", "required": ""} for each in (*self.rules, rule)]
        if self._only:
            self.rules = [{**rule, "name": self._only}]
        elif (position := ways.index(ways[-1])) < len(self.rules):
            self._select(position)
            return
        else:
            self.rules = [*self.rules, rule]
        self._selected = len(self.rules) - 1
        self._on_change()
        QTimer.singleShot(
            30, self._cards[-1], partial(self._fields.ensureWidgetVisible, self._cards[-1], 0, 0)
        )

    def _select(self, position: int) -> None:
        self._selected = position
        self._refresh()
        self.browser.scroll_to_mark()

    def _splits_by(self, rule: Rule) -> bool:
        by = str(self.split.get("by", "")) if self.split else ""
        return bool(by) and by.lower() == str(rule.get("name")).lower()

    def _rename(self, position: int, name: str) -> None:
        others = [str(rule.get("name")) for n, rule in enumerate(self.rules) if n != position]
        if problem := name_problem(name, others):
            self._refresh()
            self._show_error(capitalised(problem))
            return
        if self.split and self._splits_by(self.rules[position]):
            self.split = {**self.split, "by": name}
        self.rules = [{**rule, "name": name} if n == position else rule for n, rule in enumerate(self.rules)]
        self._on_change()

    def _remove(self, position: int) -> None:
        """A split by that field stays, and so is an error. Without it, the whole file would be sent."""
        self.rules = [rule for n, rule in enumerate(self.rules) if n != position]
        self._on_change()

    def _toggle_split(self, position: int) -> None:
        self._selected, rule = position, self.rules[position]
        if self._splits_by(rule):
            self.split = None
            self._on_change()
        else:
            self._split_by(by=rule.get("name", ""))

    def _split_by(self, **way: str) -> None:
        self._at_heading.setChecked(False)
        self.split = {
            key: value for key, value in (self.split or {}).items() if key not in WAYS_TO_SPLIT
        } | way
        self._on_change()

    def _join_unmarked(self, joins: bool) -> None:
        others = {key: value for key, value in (self.split or {}).items() if key != "unmarked"}
        self.split = others | ({"unmarked": "continue"} if joins else {})
        self._on_change()

    def _on_change(self) -> None:
        self._refresh()
        self.changed.emit()

    def _show_error(self, reason: str) -> None:
        self._message.show_error(reworded(reason))

    def _refresh(self) -> None:
        self._selected = max(0, min(self._selected, len(self.rules) - 1))
        self.readings.follow(self._sample, self.rules, self.split)
        self._message.show_text(self._hint())
        if self.readings.problem:
            self._show_error(self.readings.problem)
        self._show_cards()
        self._show_values()
        self._show_split()
        self._show_marks()
        self._show_progress()
        self._arrange()

    def _hint(self) -> str:
        page = self.browser.canvas.page
        if page is None:
            return "Opening…"
        if self._at_heading.isChecked():
            return (
                "Click words that appear on the first page of each part and on no other, such as “Page 1 of”."
            )
        if page.is_cut_short:
            return "Only the start of this page is shown. If the report has no page breaks, set “Lines on a page”."
        if not page.words and page.pixels and not self.rules:
            return "This page is a picture. A barcode can be clicked, but its text must be recognised first."
        if self._only:
            return "Click the value, or drag a box around it."
        return "" if self.rules else "Click a value, or drag a box around it, to make it a field."

    def _show_cards(self) -> None:
        while len(self._cards) > len(self.rules):
            delete_widget(self._cards.pop())
        for position in range(len(self._cards), len(self.rules)):
            self._cards.append(card := FieldCard(bool(self._only), self._can_split))
            card.chosen.connect(partial(self._select, position))
            card.renamed.connect(partial(self._rename, position))
            card.split_wanted.connect(partial(self._toggle_split, position))
            card.removed.connect(partial(self._remove, position))
            self._list.addWidget(card)
        for position, (card, rule) in enumerate(zip(self._cards, self.rules, strict=True)):
            values = self.readings.values.get(position)
            card.show_field(rule, values, position == self._selected, self._splits_by(rule))

    def _show_values(self) -> None:
        name = str(self.rules[self._selected].get("name", "")) if self.rules else ""
        values, parts = self.readings.values.get(self._selected), self.readings.parts
        if self._listed != (
            name,
            values,
            parts,
        ):  # Otherwise turning the page would lose the place in the list.
            self._listed = name, values, parts
            self._table.show_values(name, values, parts)

    def _show_split(self) -> None:
        parts, problem, remark = self.readings.parts, self.readings.split_problem, ""
        if parts:
            self._split_result.show_text(f"It is split into {counted(len(parts.starts), 'part')}.", "good")
            part = parts.part_of_page.get(self.browser.index)
            is_start = part and parts.starts[part - 1] == self.browser.index
            remark = f"Part {part:,} {'starts here' if is_start else 'goes on'}" if part else "Left out"
        else:
            titles = {field.key: field.title for field in fields_of(SplitSettings)}
            self._split_result.show_text(reworded(problem.partition(" If such a page")[0], titles), "bad")
        self.browser.remark.setText(remark)
        joins = bool(self.split and self.split.get("unmarked") == "continue")
        self._joins.setChecked(joins)
        self._joins.setVisible(joins or "`unmarked`" in problem)

    def _show_marks(self) -> None:
        page, marks = self.browser.canvas.page, []
        for position, rule in enumerate(self.rules):
            values = self.readings.values.get(position)
            if page and values and (box := place_on(page, self.browser.index, values)):
                marks.append(PageMark(box, str(rule.get("name", "")), position == self._selected))
        self.browser.canvas.set_marks(marks)

    def _show_progress(self) -> None:
        pages = self.readings.pages_read
        self._bar.setVisible(bool(pages))
        if pages is None:
            self._timer.stop()
        else:
            self._bar.setRange(0, self.browser.page_count)
            self._bar.setValue(pages)
            self._timer.start()
