"""A sample's pages, one at a time."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QAbstractSpinBox, QScrollArea, QSpinBox, QToolButton, QWidget

from dispatcher_gui.app.window.pages.sample_reader import PagedSample, SampleReader
from dispatcher_gui.app.window.pages.shown_page import ShownPage, shown_page
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.pages.canvas import PageCanvas
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import icon_button, label, named
from dispatcher_gui.ui.widgets.layouts import column, row

_SMALLEST_FIT, _LARGEST_FIT = 0.8, 1.25
"""Pixels to a point. A page that would be smaller can't be read, and scrolls sideways instead."""
_ZOOM_STEP = 1.25


def reader_for(owner: QWidget, context: WindowContext) -> SampleReader:
    """Its process starts with the first question, and ends with `owner`."""
    home_service = context.home_service
    reader = SampleReader(lambda: home_service.context)
    owner.destroyed.connect(lambda: reader.close())
    return reader


class PageBrowser(QWidget):
    """A page under the buttons that turn and zoom it. Only the page in sight is ever drawn."""

    turned = Signal()
    """Another page is shown."""
    failed = Signal(str)

    def __init__(self, reader: SampleReader) -> None:
        super().__init__()
        self._reader, self._zoom = reader, 1.0
        self._sample: PagedSample | None = None
        self.index, self.page_count = 0, 0
        """`index` is that of the page in sight, from 0."""
        self.canvas, self._area = PageCanvas(), QScrollArea()
        self._area.setWidget(self.canvas)
        self._area.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)
        self._area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._area.setMinimumHeight(110)
        self._number = named(QSpinBox(minimum=1, maximum=1), "Page number")
        self._number.setKeyboardTracking(False)
        self._number.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self._number.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._number.setFixedWidth(58)
        self._number.valueChanged.connect(self._load)
        self._count, self.remark = label("", "muted"), label("", "strong")
        self.bar = row(
            icon_button("Previous page", self._number.stepDown, "left"),
            self._number,
            self._count,
            icon_button("Next page", self._number.stepUp, "right"),
            self._zoom_button("Zoom out", "\N{MINUS SIGN}", 1 / _ZOOM_STEP),
            self._zoom_button("Zoom in", "+", _ZOOM_STEP),
            self.remark,
            None,
            gap=4,
        )
        self.setLayout(column(self.bar, self._area, gap=6))

    def _zoom_button(self, name: str, sign: str, factor: float) -> QToolButton:
        def zoom() -> None:
            self._zoom = min(max(self._zoom * factor, 0.4), 2.5)
            self._fit()

        button = named(QToolButton(), name)
        button.setText(sign)
        button.setToolTip(name)
        button.clicked.connect(zoom)
        return button

    def show_sample(self, sample: PagedSample | None) -> None:
        """A new version of the same file opens at the same page."""
        if not (sample and self._sample and sample.name == self._sample.name):
            with QSignalBlocker(self._number):
                self._number.setValue(1)
        self._sample = sample
        background.ignore_results(self, "page")
        self.canvas.show_page(None)
        self._load()

    def turn_to(self, index: int) -> None:
        self._number.setValue(index + 1)

    def scroll_to_mark(self) -> None:
        """Brings the selected field into sight."""
        for mark in self.canvas.marks:
            if mark.is_selected:
                middle = self.canvas.on_screen(mark.box).center().toPoint()
                self._area.ensureVisible(middle.x(), middle.y(), 40, 30)

    def _load(self) -> None:
        """Pages that are turned past while one is drawn are never drawn."""
        if self._sample and not background.is_busy(self, "page"):
            index = self._number.value() - 1
            work = partial(self._reader.of_pages, shown_page, self._sample, index)
            background.run(self, work, partial(self._show, index), self.failed.emit, "page")

    def _show(self, index: int, page: ShownPage) -> None:
        self.index, self.page_count = max(0, min(index, page.page_count - 1)), page.page_count
        with QSignalBlocker(self._number):
            self._number.setMaximum(max(page.page_count, 1))
        self._count.setText(f"of {page.page_count:,}")
        self.canvas.show_page(page)
        self._fit()
        self.turned.emit()
        if self._number.value() - 1 != self.index:
            self._load()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        room = self.width() - self._area.verticalScrollBar().sizeHint().width() - 4
        fitting = min(max(room / self.canvas.paper_width, _SMALLEST_FIT), _LARGEST_FIT)
        self.canvas.set_scale(fitting * self._zoom)
