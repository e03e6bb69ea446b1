"""Questions and pickers. None blocks: each calls back, so no event loop ever runs inside another."""

import sys
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from PySide6.QtCore import QFileInfo, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFileIconProvider,
    QHeaderView,
    QPushButton,
    QToolButton,
    QTreeView,
    QWidget,
)

from dispatcher_gui.ui.kit.parts import Part, Remark, boxed, button, code_box, column, label, retab, row
from dispatcher_gui.ui.kit.theme import icon

Call = Callable[[], object]


class Dialog(QDialog):
    def __init__(self, parent: QWidget | None, title: str, width: int, height: int = 0) -> None:
        super().__init__(parent and parent.window())
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._wanted = width, height
        self.buttons = QDialogButtonBox()

    def add_button(self, text: str, clicked: Call, primary: bool = False) -> QPushButton:
        made, roles = button(text, clicked, role="primary" if primary else ""), QDialogButtonBox.ButtonRole
        leaves = text in ("Cancel", "Close")
        self.buttons.addButton(
            made, roles.RejectRole if leaves else roles.AcceptRole if primary else roles.ActionRole
        )
        made.setDefault(primary)
        return made

    def lay_out(self, *parts: Part, grow: Part = None, beside: tuple[Part, ...] = ()) -> None:
        layout = column(*parts, row(*beside, self.buttons, grow=self.buttons), margin=18, gap=12, grow=grow)
        self.setLayout(layout)
        (width, height), room = self._wanted, self.screen().availableGeometry()
        height = height or max(layout.totalHeightForWidth(width), layout.totalMinimumSize().height())
        self.resize(min(width, room.width() - 40), min(height, room.height() - 60))
        retab(self)

    def is_edited(self) -> bool:
        return False

    def reject(self) -> None:
        if self.is_edited():
            lose = {"Discard changes": lambda: self.done(0)}
            ask(self, "Discard your changes?", "They haven't been saved.", lose, leave="Keep editing")
        else:
            self.done(0)


def ask(
    parent: QWidget | None, question: str, more: str, answers: Mapping[str, Call], leave: str = "Cancel"
) -> Dialog:
    """The first answer is the one that Enter gives."""
    dialog, words = Dialog(parent, "Dispatcher", 480), Remark("")

    def answer(call: Call) -> Call:
        def given() -> None:
            dialog.accept()
            call()

        return given

    for number, (text, call) in enumerate(answers.items()):
        dialog.add_button(text, answer(call), primary=number == 0)
    dialog.add_button(leave, dialog.reject, primary=not answers)
    dialog.lay_out(label(question, "title", wrap=True), words, None)
    words.say("\n".join(more.splitlines()[:14]))
    dialog.resize(max(480, dialog.buttons.sizeHint().width() + 36), dialog.heightForWidth(480) + 8)
    dialog.open()
    return dialog


def tell(parent: QWidget | None, news: str, more: str) -> Dialog:
    return ask(parent, news, more, {}, leave="Close")


class _PlainIcons(QFileIconProvider):
    """Qt's own looks inside files to tell their types. Closing the ledger's file would drop SQLite's locks."""

    def icon(self, info: QFileInfo | QFileIconProvider.IconType) -> QIcon:
        if isinstance(info, QFileInfo):
            info = self.IconType.Folder if info.isDir() else self.IconType.File
        return super().icon(info)

    def type(self, info: QFileInfo) -> str:
        return "Folder" if info.isDir() else info.suffix().upper()


_plain_icons = cache(_PlainIcons)


def _dress(dialog: QFileDialog) -> None:
    """Qt's own arrows are black in the dark too, and its columns cut their text."""
    for name, picture in ("backButton", "left"), ("forwardButton", "right"), ("toParentButton", "up"):
        for arrow in dialog.findChildren(QToolButton, name):
            arrow.setIcon(icon(picture))
    for view in dialog.findChildren(QTreeView):
        view.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        view.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)


def pick(
    parent: QWidget, title: str, chosen: Callable[[Path], object], start: Path | str = "", mode: str = "file"
) -> None:
    """`mode` is file, folder, save, or name for a file that needn't be there yet."""
    dialog = QFileDialog(parent.window(), title, str(start))
    if sys.platform == "linux":  # the desktop's picker may run in this process, and look inside files too
        dialog.setOption(QFileDialog.Option.DontUseNativeDialog)
        dialog.setIconProvider(_plain_icons())
        _dress(dialog)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if mode == "save":
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    elif mode == "name":
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        dialog.setLabelText(QFileDialog.DialogLabel.Accept, "Choose")
    elif mode == "folder":
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.resize(760, 480)

    def picked(path: str) -> None:
        if Path(path).name.startswith("ledger.db"):
            tell(
                parent, "That is Dispatcher's own record", "Opening it could damage it. Choose another file."
            )
        else:
            chosen(Path(path))

    dialog.fileSelected.connect(picked)
    dialog.open()


class TextDialog(Dialog):
    """Edits a file's text. `keep` is given the text and this dialog, which it accepts or has complain."""

    def __init__(
        self, parent: QWidget, title: str, text: str, verb: str, keep: Callable[[str, "TextDialog"], object]
    ) -> None:
        super().__init__(parent, title, 900, 600)
        self.editor, self.remark, place = code_box("Text"), Remark("alarm"), label("Line 1", "muted")
        self.editor.setPlainText(text)
        self._before = self.editor.toPlainText()
        self.editor.cursorPositionChanged.connect(
            lambda: place.setText(f"Line {self.editor.textCursor().blockNumber() + 1}")
        )
        self.add_button(
            verb, lambda: keep(self.editor.document().toRawText().replace("\u2029", "\n"), self), True
        )
        self.add_button("Cancel", self.reject)
        self.lay_out(self.editor, self.remark, grow=self.editor, beside=(boxed(row(place)),))

    def is_edited(self) -> bool:
        return self.editor.toPlainText() != self._before
