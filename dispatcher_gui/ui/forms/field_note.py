"""The room under a field, for its help or its problem."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedLayout, QWidget

from dispatcher_gui.ui.widgets.basic import MessageLabel, tool_tip
from dispatcher_gui.ui.widgets.layouts import column, framed

_ANY_HEIGHT = 16_777_215
"""Qt's QWIDGETSIZE_MAX, which PySide doesn't export."""


class FieldNote(QWidget):
    """A field's help, with its problem in the same place, so that a problem moves nothing."""

    def __init__(self, help: MessageLabel, keeps_a_line: bool) -> None:
        super().__init__()
        self._problem = MessageLabel("bad")
        self._least_height = self.fontMetrics().lineSpacing() if keeps_a_line else 0
        self._pages = QStackedLayout(self)
        for text in help, self._problem:
            text.setAlignment(Qt.AlignmentFlag.AlignTop)
            self._pages.addWidget(framed(column(text)))
        self.shrink()

    @property
    def problem(self) -> str:
        return self._problem.text()

    def show_problem(self, text: str) -> None:
        self._problem.show_text(text)
        self._pages.setCurrentIndex(bool(text))
        self.setToolTip(tool_tip(text))

    def hold(self) -> None:
        """Keeps its height, whatever it is given to show."""
        if self.isVisible():
            self.setFixedHeight(self.height())

    def let_grow(self) -> None:
        self.setMaximumHeight(_ANY_HEIGHT)

    def shrink(self) -> None:
        self.let_grow()
        self.setMinimumHeight(self._least_height)
