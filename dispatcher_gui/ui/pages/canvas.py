"""Draws one page, and turns clicks and drags on it into places."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QFont, QFontMetricsF, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QApplication, QWidget

from dispatcher_gui.app.window.pages.shown_page import ShownPage
from dispatcher_gui.formats.pages.page_view import Area
from dispatcher_gui.formats.text.report_pages import COLUMN_WIDTH
from dispatcher_gui.ui.widgets.theme import BLUE, GREY, fixed_font, tinted

_REPORT_MARGIN = 12
"""Points of paper around a text report."""


class PageMark(NamedTuple):
    """A field's place on the page."""

    box: Area
    name: str
    is_selected: bool


def report_font(character_width: float) -> QFont:
    """The fixed font, with its characters exactly this far apart."""
    font = fixed_font()
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    font.setPixelSize(max(1, round(character_width / 0.6)))
    slack = character_width - QFontMetricsF(font).horizontalAdvance("0")
    font.setLetterSpacing(QFont.SpacingType.AbsoluteSpacing, slack)
    return font


class PageCanvas(QWidget):
    """A page, with its fields marked. It is white in either theme, as paper is."""

    pointed = Signal(object)
    """Carries an `Area` in points, which has no size after a click."""

    def __init__(self) -> None:
        super().__init__()
        self.page: ShownPage | None = None
        self._scale, self._margin = 1.0, 0
        self._picture = QImage()
        self.marks: Sequence[PageMark] = ()
        self._hovered: Area | None = None
        self._pressed: QPointF | None = None
        self._dragged: QRectF | None = None
        self.setAccessibleName("Page")
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setFixedSize(0, 0)

    def show_page(self, page: ShownPage | None) -> None:
        self.page, self._hovered, self._picture = page, None, QImage()
        self._margin = _REPORT_MARGIN if page and not page.pixels else 0
        self.set_scale(self._scale)

    @property
    def paper_width(self) -> float:
        return self.page.width + 2 * self._margin if self.page else 1

    def set_scale(self, scale: float) -> None:
        """In pixels to a point."""
        self._scale, page = scale, self.page
        height = page.height + 2 * self._margin if page else 0
        self.setFixedSize(QSize(int(self.paper_width * scale), int(height * scale)))
        self.update()

    def set_marks(self, marks: Sequence[PageMark]) -> None:
        self.marks = marks
        self.update()

    def on_screen(self, box: Area) -> QRectF:
        left, top = box.left + self._margin, box.top + self._margin
        return QRectF(*(side * self._scale for side in (left, top, box.width, box.height)))

    def _on_paper(self, shown: QRectF) -> Area:
        left, top = (side / self._scale - self._margin for side in (shown.left(), shown.top()))
        return Area(left, top, shown.width() / self._scale, shown.height() / self._scale)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.page:
            return
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.white)
            if self.page.pixels:
                painter.drawImage(self.rect(), self._scaled_picture(self.page))
            else:
                self._draw_words(painter, self.page, QRectF(event.rect()))
            painter.setPen(GREY)
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._hovered and not self._dragged:
                painter.fillRect(self.on_screen(self._hovered).adjusted(-1, -1, 1, 1), tinted(BLUE, 45))
            for mark in sorted(self.marks, key=lambda mark: mark.is_selected):
                self._draw_mark(painter, mark)
            if self._dragged:
                painter.setPen(QPen(BLUE, 1, Qt.PenStyle.DashLine))
                painter.setBrush(tinted(BLUE, 25))
                painter.drawRect(self._dragged)

    def _scaled_picture(self, page: ShownPage) -> QImage:
        size = self.size() * self.devicePixelRatioF()
        if self._picture.size() != size:
            row = 3 * page.pixels_across
            whole = QImage(page.pixels, row // 3, len(page.pixels) // row, row, QImage.Format.Format_RGB888)
            self._picture = whole.convertToFormat(QImage.Format.Format_RGB32).scaled(
                size, Qt.AspectRatioMode.IgnoreAspectRatio, Qt.TransformationMode.SmoothTransformation
            )
        return self._picture

    def _draw_words(self, painter: QPainter, page: ShownPage, exposed: QRectF) -> None:
        painter.setFont(report_font(COLUMN_WIDTH * self._scale))
        painter.setPen(Qt.GlobalColor.black)
        seen = self._on_paper(exposed)
        for word in page.words:
            if -2 * word.box.height < word.box.top - seen.top < seen.height:
                box = self.on_screen(word.box)
                painter.drawText(QPointF(box.left(), box.top() + 0.78 * box.height()), word.text)

    def _draw_mark(self, painter: QPainter, mark: PageMark) -> None:
        box = self.on_screen(mark.box).adjusted(-2, -1, 2, 1)
        painter.setPen(QPen(BLUE, 1.6 if mark.is_selected else 0.8))
        painter.setBrush(tinted(BLUE, 40 if mark.is_selected else 18))
        painter.drawRoundedRect(box, 3, 3)
        if not mark.is_selected:
            return
        font = QFont(self.font())
        font.setPointSizeF(font.pointSizeF() - 1.5)
        size = QFontMetricsF(font).size(0, mark.name)
        tag = QRectF(box.right() + 3, box.top(), size.width() + 8, size.height() + 1)
        if tag.right() > self.width():
            tag.moveBottomRight(box.topRight())
        painter.setBrush(BLUE)
        painter.drawRoundedRect(tag, 3, 3)
        painter.setFont(font)
        painter.setPen(Qt.GlobalColor.white)
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, mark.name)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = event.position() if event.button() == Qt.MouseButton.LeftButton else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None:
            self._dragged = self._box_to(event.position())
            self.update()
        elif self.page:
            x, y, *_ = self._on_paper(QRectF(event.position(), event.position()))
            self._hover(next((word.box for word in self.page.words if word.box.holds(x, y)), None))

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def _hover(self, box: Area | None) -> None:
        for changed in filter(None, (self._hovered, box) if box != self._hovered else ()):
            self.update(self.on_screen(changed).toAlignedRect().adjusted(-3, -3, 3, 3))
        self._hovered = box

    def _box_to(self, end: QPointF) -> QRectF | None:
        """None for a movement so small that it was meant as a click. A stroke along a line takes that line."""
        if (
            self._pressed is None
            or (end - self._pressed).manhattanLength() < QApplication.startDragDistance()
        ):
            return None
        box = QRectF(self._pressed, end).normalized()
        more = max(0, 9 * self._scale - box.height()) / 2
        return box.adjusted(0, -more, 1, more).intersected(QRectF(self.rect()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None:
            place = self._box_to(event.position()) or QRectF(self._pressed, self._pressed)
            self._pressed = self._dragged = None
            self.update()
            self.pointed.emit(self._on_paper(place))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Its first click has pointed already."""
