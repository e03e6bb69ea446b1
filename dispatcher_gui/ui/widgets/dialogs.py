"""Dialogs and questions. None blocks: each calls back, so no event loop ever runs inside another."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QPushButton,
    QWidget,
)

from dispatcher_gui.ui.widgets.basic import MessageLabel, button, code_box, label
from dispatcher_gui.ui.widgets.layouts import LayoutPart, column, fix_tab_order, framed, row
from dispatcher_gui.ui.widgets.manual import open_manual

Call = Callable[[], object]


class Dialog(QDialog):
    """The base of every dialog. It has a row of buttons, and asks before it discards edits."""

    def __init__(self, parent: QWidget | None, title: str, width: int, height: int = 0) -> None:
        super().__init__(parent and parent.window())
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._size = width, height
        self.buttons = QDialogButtonBox()
        QShortcut(QKeySequence("F1"), self, lambda: open_manual(self))

    def add_button(self, text: str, clicked: Call, primary: bool = False) -> QPushButton:
        new_button, roles = (
            button(text, clicked, role="primary" if primary else ""),
            QDialogButtonBox.ButtonRole,
        )
        role = roles.AcceptRole if primary else roles.ActionRole
        self.buttons.addButton(new_button, roles.RejectRole if text in ("Cancel", "Close") else role)
        new_button.setDefault(primary)
        return new_button

    def lay_out(
        self, *parts: LayoutPart, grow: LayoutPart = None, beside: tuple[LayoutPart, ...] = ()
    ) -> None:
        layout = column(*parts, row(*beside, self.buttons, grow=self.buttons), margin=18, gap=12, grow=grow)
        self.setLayout(layout)
        (width, height), available = self._size, self.screen().availableGeometry()
        height = height or max(layout.totalHeightForWidth(width), layout.totalMinimumSize().height())
        self.resize(min(width, available.width() - 40), min(height, available.height() - 60))
        fix_tab_order(self)

    def is_edited(self) -> bool:
        return False

    def reject(self) -> None:
        if self.is_edited():
            lose = {"Discard changes": lambda: self.done(0)}
            ask(self, "Discard your changes?", "They haven't been saved.", lose, leave="Keep editing")
        else:
            self.done(0)


def ask(
    parent: QWidget | None, question: str, details: str, answers: Mapping[str, Call], leave: str = "Cancel"
) -> Dialog:
    """The first answer is the one that Enter gives."""
    dialog, text_label = Dialog(parent, "Dispatcher", 480), MessageLabel("")

    def answer(call: Call) -> None:
        dialog.accept()
        call()

    for number, (text, call) in enumerate(answers.items()):
        dialog.add_button(text, partial(answer, call), primary=number == 0)
    dialog.add_button(leave, dialog.reject, primary=not answers)
    dialog.lay_out(label(question, "title", wrap=True), text_label, None)
    text_label.show_text("\n".join(details.splitlines()[:14]))
    dialog.resize(max(480, dialog.buttons.sizeHint().width() + 36), dialog.heightForWidth(480) + 8)
    dialog.open()
    return dialog


def inform(parent: QWidget | None, title: str, details: str) -> Dialog:
    return ask(parent, title, details, {}, leave="Close")


def on_error(parent: QWidget, title: str) -> Callable[[str], Dialog]:
    """Returns the callback for `background.run` that shows a failure under this title."""
    return partial(inform, parent, title)


class TextDialog(Dialog):
    """A dialog that edits a file's text. `on_save` gets the text and the dialog, and must close it."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        text: str,
        verb: str,
        on_save: Callable[[str, "TextDialog"], object],
    ) -> None:
        super().__init__(parent, title, 900, 600)
        self.editor, self.message_label = code_box("Text"), MessageLabel("alarm")
        line_number = label("Line 1", "muted")
        self.editor.setPlainText(text)
        self._initial_text = self.editor.toPlainText()
        self.editor.cursorPositionChanged.connect(
            lambda: line_number.setText(f"Line {self.editor.textCursor().blockNumber() + 1}")
        )
        self.add_button(
            verb, lambda: on_save(self.editor.document().toRawText().replace("\u2029", "\n"), self), True
        )
        self.add_button("Cancel", self.reject)
        self.lay_out(self.editor, self.message_label, grow=self.editor, beside=(framed(row(line_number)),))

    def is_edited(self) -> bool:
        return self.editor.toPlainText() != self._initial_text
