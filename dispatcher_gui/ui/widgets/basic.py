"""The small widgets that every page is made of. None of them reads text as markup."""

import html
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QLabel,
    QLineEdit,
    QListView,
    QMenu,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QToolButton,
    QWidget,
)

from dispatcher_gui.ui.widgets.theme import fixed_font, icon

W = TypeVar("W", bound=QWidget)
_MAX_TEXT_LENGTH = 4000


def styled(widget: W, value: object, name: str = "role") -> W:
    """Sets a property that the style sheet looks at."""
    if widget.property(name) != value:
        # A style sheet's padding isn't applied when the role changes later.
        if isinstance(widget, QLabel) and name == "role":
            widget.setMargin(8 if value in ("alarm", "note") else 0)
        widget.setProperty(name, value)
        if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
            widget.style().polish(widget)
    return widget


def named(widget: W, name: str) -> W:
    widget.setAccessibleName(name)
    return widget


def clipped(text: str, limit: int = _MAX_TEXT_LENGTH) -> str:
    return text if len(text) <= limit else f"{text[:limit]} …"


def tool_tip(text: str) -> str:
    """Qt guesses whether a tool tip is markup, so it is made markup, with the text escaped."""
    return text and f'<p style="white-space: pre-wrap">{html.escape(clipped(text, 1000))}</p>'


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    widget = QLabel(text, wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
    if wrap:
        widget.setMinimumWidth(40)  # Otherwise one long path would widen the whole window.
    return styled(widget, role)


class MessageLabel(QLabel):
    """A label for a message, which is hidden while it has none."""

    def __init__(self, role: str = "muted") -> None:
        super().__init__(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self._role = role
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setMinimumWidth(40)
        self.hide()

    def show_text(self, text: str, role: str = "") -> None:
        self.setText(clipped(text))
        styled(self, role or self._role).setVisible(bool(text))

    def show_error(self, text: str) -> None:
        self.show_text(text, "alarm" if self._role in ("note", "alarm") else "bad")


def button(text: str, clicked: Callable[[], object], icon_name: str = "", role: str = "") -> QPushButton:
    widget = QPushButton(f" {text}" if icon_name else text, autoDefault=False)
    if icon_name:
        widget.setIcon(icon(icon_name))
    widget.clicked.connect(lambda: clicked())
    return named(styled(widget, role), text.replace("&", "").rstrip("…"))


def icon_button(name: str, clicked: Callable[[], object], icon_name: str) -> QToolButton:
    widget = QToolButton()
    widget.setIcon(icon(icon_name))
    widget.setToolTip(name)
    widget.clicked.connect(lambda: clicked())
    return named(widget, name)


def fold_button(name: str, toggled: Callable[[bool], object]) -> QToolButton:
    """The button that shows and hides a part of a page."""
    widget = QToolButton()
    widget.setCheckable(True)
    widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    widget.toggled.connect(toggled)
    return named(styled(widget, "fold"), name)


def pop_up_below(widget: QWidget, menu: QMenu) -> None:
    menu.popup(widget.mapToGlobal(widget.rect().bottomLeft()))


def progress_bar(name: str = "Progress", width: int | None = None) -> QProgressBar:
    """A thin one, with no text."""
    widget = QProgressBar(textVisible=False)
    widget.setFixedHeight(8)
    if width:
        widget.setFixedWidth(width)
    return named(widget, name)


class ComboBox(QComboBox):
    """A combo box of (text, value) pairs, which ignores the mouse wheel."""

    def __init__(self, name: str, choices: Iterable[tuple[str, Any]] = (), min_characters: int = 12) -> None:
        super().__init__()
        self.setView(QListView())
        self.setAccessibleName(name)
        self.setMaxVisibleItems(18)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(min_characters)
        self._choices: list[tuple[str, Any]] = []
        self.set_choices(choices)

    def set_choices(self, choices: Iterable[tuple[str, Any]]) -> None:
        """Replaces the choices, and keeps the chosen value if it is still among them."""
        listed = [*choices]
        if listed != self._choices:
            before, self._choices = self.value, listed
            with QSignalBlocker(self):  # Otherwise listeners would see the moment with no choice at all.
                self.clear()
                self.addItems([text for text, _ in listed])
                self.choose(before)
            if self.value != before:
                self.currentIndexChanged.emit(self.currentIndex())

    @property
    def value(self) -> Any:
        return self._choices[self.currentIndex()][1] if self.currentIndex() >= 0 else None

    @property
    def values(self) -> list[Any]:
        return [value for _, value in self._choices]

    def choose(self, value: Any) -> bool:
        values = self.values
        if value in values:
            self.setCurrentIndex(values.index(value))
        return value in values

    def choose_or_add(self, value: Any) -> None:
        """Chooses a value, and adds it as written if it isn't among the choices."""
        if not self.choose(value):
            self.set_choices([*self._choices, (str(value), value)])
            self.choose(value)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 24, 600))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling a form must not change its values


def search_box(name: str, placeholder: str) -> QLineEdit:
    return named(QLineEdit(placeholderText=placeholder, clearButtonEnabled=True), name)


def code_box(name: str, read_only: bool = False) -> QPlainTextEdit:
    widget = QPlainTextEdit(readOnly=read_only, tabChangesFocus=True)
    widget.setFont(fixed_font())
    widget.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
    return named(widget, name)
