"""Shows a file: as pages, a table, a web page or text."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QRectF, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QPainter, QPaintEvent, QTextDocument
from PySide6.QtWidgets import QTabWidget, QTextBrowser, QWidget

from dispatcher_gui.app.window import file_view, packet_list
from dispatcher_gui.app.window.file_view import FileView, TableView
from dispatcher_gui.formats import registry
from dispatcher_gui.model.files import File, split_name
from dispatcher_gui.model.names import fit_name, for_windows, without_separators
from dispatcher_gui.model.password_masks import Mask
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.widgets import background, dialogs
from dispatcher_gui.ui.widgets.basic import MessageLabel, code_box, named
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.layouts import column, delete_widget, scrolling
from dispatcher_gui.ui.widgets.picker import pick
from dispatcher_gui.ui.widgets.table import TableWidget
from dispatcher_gui.ui.widgets.theme import GREY

Load = Callable[[], File]


class FileViewer(QWidget):
    """A widget that loads a file in the background and shows its beginning."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._home_service, self._remark = context.home_service, MessageLabel()
        self.shown = QWidget()
        self._column = column(self.shown, self._remark, grow=self.shown)
        self.setLayout(self._column)

    def show_file(self, load: Load | None, passwords: file_view.Passwords = tuple, mask: Mask = str) -> None:
        rules = self._home_service.settings.rules
        self.show_view((lambda: file_view.view(load(), rules, passwords)) if load else None, mask)

    def show_view(self, read: Callable[[], FileView] | None, mask: Mask = str) -> None:
        """`mask` hides a password in a text or a web page, such as a mail's."""
        self._set_content(QWidget())
        self._remark.show_text("Opening…" if read else "")
        background.ignore_results(self, "view")
        if read:

            def work() -> tuple[FileView, list[QImage]]:
                view = read()
                view = replace(view, text=mask(view.text), html=mask(view.html))
                return view, [QImage.fromData(page) for page in view.pages]

            background.run(self, work, lambda result: self._show(*result), self._remark.show_error, "view")

    def _show(self, view: FileView, pages: Sequence[QImage]) -> None:
        self._remark.show_text(view.remark)
        if pages:
            self._set_content(named(scrolling(column(*map(_PageImage, pages), None, gap=12)), "Pages"))
        elif view.html:
            self._set_content(_HtmlView(view.html))
        elif len(view.tables) == 1:
            self._set_content(_table(view.tables[0]))
        elif view.tables:
            sheets = QTabWidget()
            for table_view in view.tables:
                sheets.addTab(_table(table_view), table_view.name.replace("&", "&&"))
            self._set_content(sheets)
        elif view.text:
            text = code_box("Contents", read_only=True)
            text.setPlainText(view.text)
            self._set_content(text)

    def _set_content(self, widget: QWidget) -> None:
        delete_widget(self.shown)
        self.shown = widget
        self._column.insertWidget(0, widget, 1)


def _table(table_view: TableView) -> TableWidget:
    samples = [table_view.columns, *table_view.rows[:50]]
    widths = [
        min(max(len(row[index]) for row in samples) + 2, 40) for index in range(len(table_view.columns))
    ]
    table = TableWidget("Contents", [*zip(table_view.columns, widths, strict=True)])
    table.setShowGrid(True)
    table.fill(table_view.rows, empty="It has no rows.")
    return table


class _PageImage(QWidget):
    """A picture of one page, scaled to the width that it is given."""

    def __init__(self, image: QImage) -> None:
        super().__init__()
        self.image = image
        policy = self.sizePolicy()
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def heightForWidth(self, width: int) -> int:
        return round(width * self.image.height() / max(self.image.width(), 1))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            size, smooth = self.size() * self.devicePixelRatioF(), Qt.TransformationMode.SmoothTransformation
            painter.drawImage(
                self.rect(), self.image.scaled(size, Qt.AspectRatioMode.IgnoreAspectRatio, smooth)
            )
            painter.setPen(GREY)
            painter.drawRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5))


class _HtmlView(QTextBrowser):
    """A view of HTML on white, as a mail program would show it. It loads nothing and follows no link."""

    def __init__(self, html: str) -> None:
        super().__init__(openLinks=False)
        self.setAccessibleName("Contents")
        self.setStyleSheet("QTextBrowser { background: white; color: black; }")
        self.document().setDocumentMargin(14)
        self.setHtml(html)

    def loadResource(self, type: int, name: QUrl | str) -> Any:
        if type != QTextDocument.ResourceType.ImageResource.value:
            return QByteArray(b" ")
        blank = QImage(1, 1, QImage.Format.Format_ARGB32)
        blank.fill(0)
        return blank  # If given nothing, Qt would look for the picture on the disk or a share.


def save_file(parent: QWidget, name: str, load: Load) -> None:
    def chosen(path: Path) -> None:
        failed = dialogs.on_error(parent, "It wasn't saved")
        background.run(parent.window(), lambda: packet_list.save_as(load(), path), failed=failed)

    pick(parent, "Save a copy", chosen, Path.home() / without_separators(name), "save")


def open_outside(parent: QWidget, context: WindowContext, load: Load) -> None:
    """Opens a copy in its own program. The copy gets its data type's extension, so it is never executed."""

    def copy() -> Path:
        file = load()
        stem, extension = split_name(for_windows(without_separators(file.name)))
        extension = "eml" if extension == "eml" else registry.extension(registry.type_of(file)) or "txt"
        folder = tempfile.mkdtemp(dir=context.home_service.context.spool.folder)
        path = Path(folder, fit_name(f"{stem}.{extension}"))
        packet_list.save_as(file, path)
        return path

    def opened(path: Path) -> None:
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
            dialogs.inform(
                parent, "No program can open it", f"This computer has no program for {path.suffix} files."
            )

    background.run(parent, copy, opened, dialogs.on_error(parent, "It can't be opened"))


def open_file(
    parent: QWidget, context: WindowContext, name: str, load: Load, passwords: file_view.Passwords = tuple
) -> None:
    dialog, viewer = Dialog(parent, name, 860, 620), FileViewer(context)
    dialog.add_button("Open in its program", lambda: open_outside(dialog, context, load))
    dialog.add_button("Save…", lambda: save_file(dialog, name, load))
    dialog.add_button("Close", dialog.reject)
    dialog.lay_out(viewer, grow=viewer)
    viewer.show_file(load, passwords)
    dialog.open()
