"""A ruler over a report, on which the user cuts it into a table's columns."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFont, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QLineEdit, QScrollArea, QWidget

from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.pages import report_ruler
from dispatcher_gui.app.window.pages.report_ruler import Cuts, ReportTop
from dispatcher_gui.model.files import File
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.pages.browser import reader_for
from dispatcher_gui.ui.pages.canvas import report_font
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, named, styled, tool_tip
from dispatcher_gui.ui.widgets.layouts import column, delete_widget, row
from dispatcher_gui.ui.widgets.theme import BLUE, GREY, tinted

_CHARACTER, _LINE, _MARGIN = 7.2, 15, 6
_NAMES_HEIGHT, _HEAD_HEIGHT = 28, 48
"""Pixels. The head has the columns' names, and below them the scale."""
_ROOM_TO_TYPE = 120
_GRIP = 4
"""Pixels within which a cut is taken hold of."""


class RulerCanvas(QWidget):
    """A report's lines under a scale, with a line for each cut and a box for each column's name."""

    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.top, self.cuts = ReportTop((), (), {}), Cuts()
        self._names: list[QLineEdit] = []
        self._held: int | None = None
        self._has_moved, self._hovered, self._scrolled = False, 0, 0
        self.setAccessibleName("Ruler")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def show_cuts(self, top: ReportTop, cuts: Cuts) -> None:
        self.top, self.cuts = top, cuts
        surplus, self._names = self._names[len(cuts) :], self._names[: len(cuts)]
        characters = max([top.width, *cuts]) + 12
        self.setMinimumSize(round(self.x_of(characters)), _HEAD_HEIGHT + _LINE * len(top.lines) + 8)
        for box in surplus:
            box.removeEventFilter(self)
            delete_widget(box)
        for position in range(len(self._names), len(cuts)):
            box = styled(QLineEdit(self, placeholderText="Left out"), "tight")
            box.installEventFilter(self)
            box.textEdited.connect(partial(self._rename, position))
            self._names.append(named(box, f"Name of column {position + 1}"))
            box.show()
        for box, (start, end) in zip(self._names, report_ruler.stretches(cuts), strict=True):
            if box.text().strip() != cuts[start].strip():
                box.setText(cuts[start])
                box.setCursorPosition(0)
            left, right = round(self.x_of(start)), round(self.x_of(min(end, characters)))
            width = max(right - left - 2, _ROOM_TO_TYPE * box.hasFocus())
            box.setGeometry(left + 1, self._scrolled + 2, width, _NAMES_HEIGHT - 3)
            box.setToolTip(tool_tip(cuts[start]))
        self.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A narrow column's box is widened while it is typed in."""
        if event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut) and watched in self._names:
            assert isinstance(watched, QWidget)
            watched.raise_()
            self.show_cuts(self.top, self.cuts)
        return False

    def keep_head_at(self, y: int) -> None:
        self._scrolled = y
        self.show_cuts(self.top, self.cuts)

    @staticmethod
    def x_of(character: float) -> float:
        return _MARGIN + character * _CHARACTER

    def _character_at(self, x: float) -> int:
        return min(max(round((x - _MARGIN) / _CHARACTER), 1), report_ruler.LAST_CHARACTER - 1)

    def _cut_at(self, x: float) -> int | None:
        return next((cut for cut in self.cuts if cut and abs(self.x_of(cut) - x) <= _GRIP), None)

    def _rename(self, position: int, name: str) -> None:
        self._change(self.cuts | {sorted(self.cuts)[position]: name})

    def _change(self, cuts: Cuts) -> None:
        self.show_cuts(self.top, cuts)
        self.edited.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            for number, (start, end) in enumerate(report_ruler.stretches(self.cuts)):
                shade = tinted(BLUE, 18 * (number % 2)) if self.cuts[start].strip() else tinted(GREY, 60)
                painter.fillRect(
                    QRectF(self.x_of(start), 0, (end - start) * _CHARACTER, self.height()), shade
                )
            painter.setFont(report_font(_CHARACTER))
            painter.setPen(self.palette().text().color())
            for number, line in enumerate(self.top.lines, 1):
                y = _HEAD_HEIGHT + number * _LINE
                for word in line if event.rect().top() - _LINE < y < event.rect().bottom() + _LINE else ():
                    painter.drawText(QPointF(self.x_of(word.left), y), word.text)
            self._draw_scale(painter)
            for cut in {*self.cuts, self._hovered} - {0}:
                painter.setPen(QPen(BLUE, 1.5) if cut in self.cuts else QPen(GREY, 1, Qt.PenStyle.DashLine))
                x = self.x_of(cut)
                painter.drawLine(QPointF(x, self._scrolled + _NAMES_HEIGHT), QPointF(x, self.height()))

    def _draw_scale(self, painter: QPainter) -> None:
        bottom, font = self._scrolled + _HEAD_HEIGHT, QFont(self.font())
        painter.fillRect(0, self._scrolled, self.width(), _HEAD_HEIGHT, self.palette().window())
        font.setPointSizeF(font.pointSizeF() - 2)
        painter.setFont(font)
        painter.setPen(GREY)
        for character in range(int(self.width() / _CHARACTER)):
            x = self.x_of(character)
            painter.drawLine(QPointF(x, bottom - (3 if character % 5 else 6)), QPointF(x, bottom))
            if character and not character % 10:
                painter.drawText(
                    QRectF(x - 20, bottom - 20, 40, 14), Qt.AlignmentFlag.AlignCenter, str(character)
                )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or not self.top.lines:
            return
        x = event.position().x()
        self._held, self._has_moved = self._cut_at(x), False
        if self._held is None and (at := self._character_at(x)) not in self.cuts:
            self._held, self._has_moved = at, True
            self.show_cuts(self.top, report_ruler.with_cut(self.cuts, at, self.top))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x, held = event.position().x(), self._held
        at, is_at_cut = self._character_at(x), self._cut_at(x) is not None
        self.setCursor(Qt.CursorShape.SplitHCursor if held or is_at_cut else Qt.CursorShape.CrossCursor)
        self._hovered = 0 if held or is_at_cut else at
        passes_another = held and any(
            min(at, held) <= cut <= max(at, held) for cut in self.cuts.keys() - {held}
        )
        if held and at != held and not passes_another:
            self._held, self._has_moved = at, True
            self.show_cuts(self.top, {at if cut == held else cut: name for cut, name in self.cuts.items()})
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        held, self._held = self._held, None
        if held:
            self._change(self.cuts if self._has_moved else report_ruler.without_cut(self.cuts, held))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """The second click must not undo the first."""

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = 0
        self.update()


class ReportRuler(QWidget):
    """The editor of a table step's `columns`. Until they are changed, it shows those that the step finds."""

    changed = Signal()

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self.columns: list[dict[str, Any]] = []
        self._reader, self._top = reader_for(self, context), ReportTop((), (), {})
        self._canvas, self._message = RulerCanvas(), MessageLabel("note")
        self._canvas.edited.connect(self._on_edit)
        self._reset = button("Find them for me", self._find_again)
        area = QScrollArea(widgetResizable=True)
        area.setWidget(self._canvas)
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        area.verticalScrollBar().valueChanged.connect(self._canvas.keep_head_at)
        self.setLayout(column(row(self._message, self._reset, grow=self._message), area, gap=6, grow=area))
        self._reset.hide()

    def show_file(self, load: Callable[[], File]) -> None:
        """`load` is called in the background."""

        def show(top: ReportTop) -> None:
            self._top = top
            self._message.show_text(
                "Click between two characters to start a column. Drag a line to move it, or click it to remove it."
            )
            self._show()

        self._message.show_text("Opening…")
        background.run(
            self,
            lambda: self._reader.of_file(report_ruler.report_top, load()),
            show,
            lambda reason: self._message.show_error(reworded(reason)),
            "file",
        )

    def set_columns(self, columns: Sequence[Mapping[str, Any]]) -> None:
        if [*columns] != self.columns:
            self.columns = [dict(each) for each in columns]
            self._show()

    def _show(self) -> None:
        self._canvas.show_cuts(
            self._top, report_ruler.cuts_of(self.columns) if self.columns else self._top.found
        )
        self._reset.setVisible(bool(self.columns))

    def _on_edit(self) -> None:
        self.columns = report_ruler.columns_of(self._canvas.cuts)
        self._reset.setVisible(True)
        self.changed.emit()

    def _find_again(self) -> None:
        self.columns = []
        self._show()
        self.changed.emit()
