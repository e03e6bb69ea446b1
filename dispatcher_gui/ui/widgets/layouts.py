"""Rows, columns and the boxes that hold them, and the way that Tab goes through them."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TypeVar

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from dispatcher_gui.ui.widgets.basic import MessageLabel, styled

B = TypeVar("B", bound=QBoxLayout)
LayoutPart = QWidget | QLayout | None
"""None stands for a stretch."""
_LAYOUT_MILLISECONDS = 50


def _fill(layout: B, parts: Iterable[LayoutPart], margin: int, gap: int, grow: LayoutPart) -> B:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(gap)
    for part in parts:
        if part is None:
            layout.addStretch(0 if grow else 1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, part is grow)
        else:
            layout.addWidget(part, part is grow)
    return layout


def row(*parts: LayoutPart, margin: int = 0, gap: int = 8, grow: LayoutPart = None) -> QHBoxLayout:
    return _fill(QHBoxLayout(), parts, margin, gap, grow)


def column(*parts: LayoutPart, margin: int = 0, gap: int = 8, grow: LayoutPart = None) -> QVBoxLayout:
    return _fill(QVBoxLayout(), parts, margin, gap, grow)


def framed(layout: QLayout, role: str = "") -> QFrame:
    frame = QFrame()
    frame.setLayout(layout)
    return styled(frame, role)


def scrolling(layout: QLayout, widest: int = 0) -> QScrollArea:
    area, inside = QScrollArea(widgetResizable=True), framed(layout, "clear")
    if widest:
        inside.setMaximumWidth(widest)
    area.setWidget(inside)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
    return area


def scroll_to_problem(page: QWidget) -> None:
    """Scrolls to the first problem, since a field that prevents a save may be out of sight."""
    _scroll_to_first_problem(page)
    # A problem that has just unfolded its row has its place only once the page has been laid out again.
    QTimer.singleShot(_LAYOUT_MILLISECONDS, page, lambda: _scroll_to_first_problem(page))


def _scroll_to_first_problem(page: QWidget) -> None:
    for area in page.findChildren(QScrollArea):
        visible = [label for label in area.findChildren(MessageLabel) if label.isVisible()]
        errors = [label for label in visible if label.property("role") in ("bad", "alarm")]
        if errors:
            area.ensureWidgetVisible(min(errors, key=lambda label: label.mapTo(area, QPoint()).y()), 0, 70)


def split(name: str, *parts: tuple[QWidget, int], down: bool = False, gap: int = 1) -> QSplitter:
    """Each part comes with its initial size. A splitter with a name has its sizes saved."""
    splitter = QSplitter(Qt.Orientation.Vertical if down else Qt.Orientation.Horizontal)
    splitter.setObjectName(name)
    splitter.setHandleWidth(gap)
    splitter.setChildrenCollapsible(False)
    for widget, _ in parts:
        splitter.addWidget(widget)
    splitter.setSizes([size for _, size in parts])
    return styled(splitter, "gap" if gap > 1 else "")


def delete_widget(widget: QWidget) -> None:
    widget.hide()
    widget.deleteLater()


def fix_tab_order(root: QWidget) -> None:
    """Makes Tab follow the layout, and not the order in which the widgets were made."""
    for first, second in pairwise(_tab_stops(root)):
        QWidget.setTabOrder(first, second)


def _parts_of(layout: QLayout) -> list[QWidget | QLayout]:
    """Returns a layout's widgets and layouts in order.

    `itemAt` must not be used. PySide keeps its wrapper of an item that Qt has deleted, and later mistakes
    another object at that address for it, which can crash the process.
    """
    owner = layout.parentWidget()
    children = [*layout.children(), *(owner.children() if owner else ())]
    by_index = {layout.indexOf(child): child for child in children if isinstance(child, QWidget | QLayout)}
    return [by_index[index] for index in sorted(by_index) if index >= 0]


def _tab_stops(part: QWidget | QLayout) -> Iterable[QWidget]:
    if isinstance(part, QLayout):
        for inner in _parts_of(part):
            yield from _tab_stops(inner)
    elif part.focusPolicy() & Qt.FocusPolicy.TabFocus:
        yield part
    elif isinstance(part, QSplitter):
        for child in filter(None, map(part.widget, range(part.count()))):
            yield from _tab_stops(child)
    elif inside := part.widget() if isinstance(part, QScrollArea) else part.layout():
        yield from _tab_stops(inside)
