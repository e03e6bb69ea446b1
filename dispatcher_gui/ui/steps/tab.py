"""The Steps tab."""

from functools import partial

from PySide6.QtCore import QPoint, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QMenu, QWidget

from dispatcher_gui.app.window.connector_info import about, kinds, title_of
from dispatcher_gui.ui.profiles.drafts import ProfileDrafts
from dispatcher_gui.ui.steps.card import ArrivalCard, StepCard
from dispatcher_gui.ui.steps.pane import SamplePane
from dispatcher_gui.ui.steps.step_list import StepList, StepTable
from dispatcher_gui.ui.widgets.basic import (
    MessageLabel,
    button,
    label,
    pop_up_below,
    styled,
    tool_tip,
)
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import (
    column,
    delete_widget,
    fix_tab_order,
    framed,
    row,
    scrolling,
    split,
)

_OPENING_STEPS = "decrypt", "unpack", "ocr"
"""They make a file readable, so they are added before the others, in this order."""
_MENU = (
    ("fields", "split", "lookup", "approve"),
    ("columns", "rows", "totals", "check", "table"),
    _OPENING_STEPS,
)
"""The built-in steps, in groups. Plug-ins follow them."""


class StepsTab(QWidget):
    """The tab that edits the selected profile's steps, beside its sample."""

    def __init__(self, drafts: ProfileDrafts) -> None:
        super().__init__()
        self.steps = steps = StepList(drafts)
        self.cards: list[StepCard] = []
        self._arrival, self._list = ArrivalCard(steps), column(gap=8)
        self._problem, self._add = MessageLabel("alarm"), button("Add step", self._offer_steps, "new")
        self._hint = label(
            "Steps work inside a file before it is sent: they read its values, split it, look up addresses, "
            "or reshape and check a table. Without any, it goes to the targets as it is.",
            "muted",
            wrap=True,
        )
        inside = column(self._problem, self._arrival, self._list, self._hint, None, gap=8)
        inside.setContentsMargins(12, 0, 10, 12)
        self._area = scrolling(inside)
        self._drop_line = styled(QFrame(self._area.widget()), "drop")
        self._drop_line.hide()
        self.head = row(self._add, None)
        self.head.setContentsMargins(12, 12, 10, 2)
        left = framed(column(self.head, self._area))
        self.setLayout(column(split("steps", (left, 440), (SamplePane(steps), 660))))
        steps.changed.connect(self._refresh)
        drafts.checked.connect(self._show_problems)
        drafts.refused.connect(self._select_first_problem)
        drafts.context.sample.changed.connect(self._show_problems)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        """Only while the tab is visible, so that going down the list of profiles stays quick."""
        draft, count = self.steps.drafts.current, len(self.steps.tables)
        self.setEnabled(bool(draft and not draft.document.syntax_error))
        while len(self.cards) > count:
            delete_widget(self.cards.pop())
        if not self.isVisible():
            return
        opened = [card for card in self.cards if card.form]
        for position in range(len(self.cards), count):
            self.cards.append(card := StepCard(self.steps, position))
            card.dragged.connect(self._show_drop_line)
            card.dropped.connect(partial(self._drop, position))
            self._list.addWidget(card)
        for card in self.cards:
            card.refresh()
            if card.form and card not in opened:
                fix_tab_order(self)
                QTimer.singleShot(30, card, partial(self._scroll_to, card))
        self._hint.setVisible(not count)
        self._show_problems()

    def _scroll_to(self, card: StepCard) -> None:
        bar, bottom = self._area.verticalScrollBar(), card.geometry().bottom() + 12
        bar.setValue(min(card.y(), max(bar.value(), bottom - self._area.viewport().height())))

    def _show_problems(self) -> None:
        if (draft := self.steps.drafts.current) and self.isVisible():
            general = [problem.message for problem in draft.problems_at("steps") if not problem.where]
            self._problem.show_text("\n".join(map(capitalised, general)))
            self._arrival.refresh()
            for card in self.cards:
                card.show_problems()

    def _select_first_problem(self) -> None:
        draft = self.steps.drafts.current
        places = (
            [problem.where[0] for problem in draft.problems_at("steps") if problem.where] if draft else []
        )
        if places and self.steps.selected not in places:
            self.steps.select(int(places[0]))

    def _offer_steps(self) -> None:
        menu, installed = QMenu(self, toolTipsVisible=True), kinds("steps")
        menu.aboutToHide.connect(menu.deleteLater)
        built_in = {name for names in _MENU for name in names}
        for names in *_MENU, [name for name in installed if name not in built_in]:
            menu.addSeparator()
            for name in names:
                action = menu.addAction(title_of("steps", name).replace("&", "&&"))
                action.setToolTip(tool_tip(about(installed[name])))
                action.triggered.connect(lambda _=False, name=name: self._add_step(name))
        pop_up_below(self._add, menu)

    def _add_step(self, step_type: str) -> None:
        """It starts with what the sample leaves no doubt about."""
        table: StepTable = {"type": step_type}
        sample = self.steps.context.sample.latest()
        if sample and step_type == "columns" and sample.fields.columns:
            table["keep"] = [{"name": each.name} for each in sample.fields.columns]
        elif sample and step_type == "split" and len(sample.page_fields) == 1:
            table["by"] = next(iter(sample.page_fields))
        position = len(self.steps.tables)
        if step_type in _OPENING_STEPS:
            earlier = _OPENING_STEPS[: _OPENING_STEPS.index(step_type) + 1]
            position = next(n for n in range(position + 1) if self.steps.type_at(n) not in earlier)
        self.steps.add(table, position)

    def _gap_at(self, pointer: QPoint) -> int:
        """How many cards are above the pointer."""
        return sum(card.mapToGlobal(card.rect().center()).y() < pointer.y() for card in self.cards)

    def _show_drop_line(self, pointer: QPoint) -> None:
        above = [self._arrival, *self.cards][self._gap_at(pointer)].geometry()
        self._drop_line.setGeometry(above.left(), above.bottom() + 3, above.width(), 3)
        self._drop_line.show()
        if inside := self._area.widget():
            self._area.ensureVisible(0, inside.mapFromGlobal(pointer).y(), 0, 20)

    def _drop(self, position: int, pointer: QPoint) -> None:
        self._drop_line.hide()
        gap = self._gap_at(pointer)
        self.steps.move(position, gap - (gap > position))
