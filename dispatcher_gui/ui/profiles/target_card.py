"""One target in Target Setup: a line that opens into its form."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame

from dispatcher_gui.app.window.connector_summaries import condition_summary, output_summary, place_summary
from dispatcher_gui.model.validation import Problem
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.profiles.connector import ConnectorPanel
from dispatcher_gui.ui.settings.dialog import open_settings
from dispatcher_gui.ui.widgets.basic import button, icon_button, label, styled, tool_tip
from dispatcher_gui.ui.widgets.elided_label import ElidedLabel
from dispatcher_gui.ui.widgets.layouts import column, fix_tab_order, framed, row
from dispatcher_gui.ui.widgets.theme import icon


class TargetCard(QFrame):
    """A target's summary, and below it the form, which is made when the card is first opened."""

    edited = Signal()

    def __init__(self, context: WindowContext, on_remove: Callable[["TargetCard"], object]) -> None:
        super().__init__()
        self._context = context
        self.table: Any = {}
        self.panel: ConnectorPanel | None = None
        self.problems: list[Problem] = []
        self._fold = icon_button("Open or close this target", self._toggle, "right")
        self._place, self._output, self._condition = ElidedLabel("strong"), ElidedLabel("muted"), label()
        self._condition.setMaximumWidth(360)
        remove = icon_button("Remove this target", lambda: on_remove(self), "delete")
        self._header = framed(row(self._fold, self._place, self._output, None, self._condition, remove))
        self._header.setCursor(Qt.CursorShape.PointingHandCursor)
        set_server = button("Set the mail server…", lambda: open_settings(self, context, "Mail"))
        notice = label("No mail server is set, so nothing can be mailed yet.", "note", wrap=True)
        self._no_server = framed(row(notice, set_server, grow=notice))
        self._no_server.setContentsMargins(6, 0, 6, 4)
        self._column = column(self._header, self._no_server, margin=8)
        styled(self, "card").setLayout(self._column)
        context.changed.connect(self._show_whether_mail_is_set)

    @property
    def is_open(self) -> bool:
        return bool(self.panel and not self.panel.isHidden())

    def load(self, table: Any, is_open: bool) -> None:
        self.table = table
        if self.panel:
            self.panel.load(table)
        self.set_open(is_open)
        self._summarise()

    def set_open(self, is_open: bool) -> None:
        if is_open and not self.panel:
            self.panel = ConnectorPanel(self._context, "targets")
            self.panel.setContentsMargins(6, 0, 6, 0)
            self.panel.load(self.table)
            self.panel.show_problems(self.problems)
            self.panel.edited.connect(self._on_edit)
            self._column.addWidget(self.panel)
            fix_tab_order(self.parentWidget() or self)
        if self.panel:
            self.panel.setVisible(is_open)
        self._fold.setIcon(icon("down" if is_open else "right"))

    def show_problems(self, problems: list[Problem]) -> None:
        """A new problem opens the card."""
        is_new, self.problems = bool(problems and not self.problems), problems
        styled(self._place, bool(problems) or None, "wrong")
        if self.panel:
            self.panel.show_problems(problems)
        if is_new:
            self.set_open(True)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if (
            event.button() == Qt.MouseButton.LeftButton
            and event.position().y() <= self._header.geometry().bottom()
        ):
            self._toggle()

    def _toggle(self) -> None:
        self.set_open(not self.is_open)

    def _on_edit(self) -> None:
        assert self.panel
        self.table = self.panel.data
        self._summarise()
        self.edited.emit()

    def _summarise(self) -> None:
        self._place.show_text(place_summary("targets", self.table))
        self._output.show_text(output_summary(self.table))
        self._condition.setText(condition := condition_summary(self.table))
        self._condition.setToolTip(tool_tip(condition))
        self._show_whether_mail_is_set()

    def _show_whether_mail_is_set(self) -> None:
        is_mail = isinstance(self.table, dict) and str(self.table.get("type")).lower() == "email"
        self._no_server.setVisible(is_mail and not self._context.home_service.settings.sends_mail)
