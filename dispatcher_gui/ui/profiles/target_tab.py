"""Target Setup."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window.connector_info import source_kind
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.ui.profiles.drafts import ProfileDrafts
from dispatcher_gui.ui.profiles.target_card import TargetCard
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, label
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import column, delete_widget, fix_tab_order, row, scrolling


class TargetTab(QWidget):
    """The tab that edits the selected profile's targets, each on a card. A lone one starts open."""

    def __init__(self, drafts: ProfileDrafts) -> None:
        super().__init__()
        self._drafts, self._stale = drafts, True
        self._cards: list[TargetCard] = []
        self._key = ""
        """That of the profile whose cards they are."""
        self._list, self._problem, self._summary = column(gap=8), MessageLabel("alarm"), label("", "muted")
        inside = column(self._problem, self._list, None, gap=12)
        inside.setContentsMargins(18, 0, 18, 18)
        self._area = scrolling(inside, widest=860)
        self.head = row(button("Add target", self._add_new, "new"), self._summary, None)
        self.head.setContentsMargins(18, 18, 18, 6)
        self.setLayout(column(self.head, self._area))
        drafts.loaded.connect(self._load)
        drafts.edited.connect(self._summarise)
        drafts.refused.connect(self._open_cards_with_problems)
        drafts.checked.connect(self._show_problems)

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self._load()

    def _load(self) -> None:
        """Loads only while the tab is visible, so that going down the list of profiles stays quick."""
        draft, self._stale = self._drafts.current, not self.isVisible()
        self.setEnabled(bool(draft and not draft.document.syntax_error))
        if draft and not self._stale:
            tables = draft.data.get("targets")
            tables = tables if isinstance(tables, list) else []
            while len(self._cards) > len(tables):
                delete_widget(self._cards.pop())
            is_another, self._key = draft.key != self._key, draft.key
            for position, table in enumerate(tables):
                card = self._cards[position] if position < len(self._cards) else self._add()
                card.show_problems([])
                card.load(table, len(tables) == 1 or (card.is_open and not is_another))
            self._summarise()
            self._show_problems()

    def _add(self) -> TargetCard:
        card = TargetCard(self._drafts.context, self._remove)
        card.edited.connect(self._on_edit)
        self._cards.append(card)
        self._list.addWidget(card)
        fix_tab_order(self)
        return card

    def _add_new(self) -> None:
        for card in self._cards:
            card.set_open(False)
        card = self._add()
        card.load({"type": "folder"}, is_open=True)
        self._on_edit()
        assert card.panel
        card.panel.combo.setFocus()
        QTimer.singleShot(30, card, lambda: self._area.ensureWidgetVisible(card, 0, 0))

    def _remove(self, card: TargetCard) -> None:
        self._cards.remove(card)
        delete_widget(card)
        self._on_edit()

    def _on_edit(self) -> None:
        self._drafts.change("targets", [card.table for card in self._cards])

    def _open_cards_with_problems(self) -> None:
        for card in self._cards:
            card.set_open(card.is_open or bool(card.problems))

    def _summarise(self) -> None:
        draft = self._drafts.current
        if draft and getattr(source_kind(draft.data), "kind", "") == "task":
            self._summary.setText("Task packets name their own targets, so none is needed here.")
        elif draft and self._has_conditions(draft.data.get("targets")):
            self._summary.setText("Each packet goes to every target whose condition it meets.")
        elif self._cards:
            self._summary.setText(f"Each packet goes to {counted(len(self._cards), 'target')}.")
        else:
            self._summary.setText("Add a target for each place that packets should go to.")

    @staticmethod
    def _has_conditions(targets: object) -> bool:
        """A profile's file may hold anything here."""
        return isinstance(targets, list) and any(
            isinstance(each, dict) and each.get("when") for each in targets
        )

    def _show_problems(self) -> None:
        if (draft := self._drafts.current) and not self._stale:
            general = [problem.message for problem in draft.problems_at("targets") if not problem.where]
            self._problem.show_text("\n".join(map(capitalised, general)))
            for position, card in enumerate(self._cards):
                card.show_problems(draft.problems_at("targets", position))
