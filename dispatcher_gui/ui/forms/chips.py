"""Text boxes that draw each ‹marker› as a chip, and delete it as a whole."""

from collections.abc import Iterator

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent, QSyntaxHighlighter, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from dispatcher_gui.model.field_markers import MARKER
from dispatcher_gui.ui.widgets.theme import BLUE, tinted

_CHIP = tinted(BLUE, 56)


def _marker_spans(text: str) -> Iterator[tuple[int, int]]:
    """As Qt counts, for which an emoji is two characters."""
    for marker in MARKER.finditer(text):
        start, end = (len(text[:at].encode("utf-16-le", "surrogatepass")) // 2 for at in marker.span())
        yield start, end


def _span_to_delete(text: str, cursor: int, event: QKeyEvent) -> tuple[int, int] | None:
    """The marker that this key would take a character of."""
    position = {Qt.Key.Key_Backspace: cursor - 1, Qt.Key.Key_Delete: cursor}.get(Qt.Key(event.key()), -1)
    return next(((start, end) for start, end in _marker_spans(text) if start <= position < end), None)


class ChipLine(QLineEdit):
    """One line of text with chips in it."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.hasSelectedText() and (
            span := _span_to_delete(self.text(), self.cursorPosition(), event)
        ):
            self.setSelection(span[0], span[1] - span[0])
        super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        text, metrics = self.text(), self.fontMetrics()
        if not MARKER.search(text):
            return
        cursor = QRectF(self.cursorRect())
        origin = cursor.center().x() - metrics.horizontalAdvance(text, self.cursorPosition())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setClipRect(self.rect().adjusted(4, 1, -4, -1))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(_CHIP)
            for span in _marker_spans(text):
                left, right = (origin + metrics.horizontalAdvance(text, at) for at in span)
                painter.drawRoundedRect(
                    QRectF(left, cursor.top() - 1, right - left, cursor.height() + 1), 4, 4
                )

    def add(self, text: str) -> None:
        if not self.cursorPosition() and not self.hasSelectedText():  # as it is until the box is clicked in
            self.end(False)
        self.insert(text)
        self.setFocus()


class _ChipHighlighter(QSyntaxHighlighter):
    """Tints the markers of a text."""

    def highlightBlock(self, text: str) -> None:
        chip = QTextCharFormat()
        chip.setBackground(_CHIP)
        for start, end in _marker_spans(text):
            self.setFormat(start, end - start, chip)


class ChipBox(QPlainTextEdit):
    """Several lines of text with chips in them."""

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True)
        # Its first pass would otherwise come later, and count as an edit.
        _ChipHighlighter(self.document()).rehighlight()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        cursor = self.textCursor()
        if not cursor.hasSelection() and (
            span := _span_to_delete(self.toPlainText(), cursor.position(), event)
        ):
            cursor.setPosition(span[0])
            cursor.setPosition(span[1], QTextCursor.MoveMode.KeepAnchor)
            self.setTextCursor(cursor)
        super().keyPressEvent(event)

    def add(self, text: str, separator: str = "") -> None:
        """`separator` goes before it if it is put at the end for want of a cursor."""
        if self.textCursor().atStart() and not self.textCursor().hasSelection() and self.toPlainText():
            self.moveCursor(QTextCursor.MoveOperation.End)
            text = separator + text
        self.insertPlainText(text)
        self.setFocus()
