"""Shows a line of description under each choice in a combo box's list."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QComboBox, QStyledItemDelegate, QStyleOptionViewItem

from dispatcher_gui.ui.widgets.theme import tinted

Index = QModelIndex | QPersistentModelIndex
_DESCRIPTION = Qt.ItemDataRole.AccessibleDescriptionRole
_MARGIN, _WIDEST, _MOST_IN_SIGHT = 10, 860, 12


def describe_choices(combo: QComboBox, descriptions: Sequence[str]) -> None:
    for position, description in enumerate(descriptions):
        combo.setItemData(position, description, _DESCRIPTION)
    combo.setItemDelegate(_DescribedChoice(combo))
    combo.setMaxVisibleItems(_MOST_IN_SIGHT)
    widest = max(map(combo.fontMetrics().horizontalAdvance, descriptions), default=0)
    combo.view().setMinimumWidth(min(widest + 4 * _MARGIN, _WIDEST))


class _DescribedChoice(QStyledItemDelegate):
    """Draws a choice on two lines: its text, and its description in a fainter colour."""

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.text = ""

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, 2 * option.fontMetrics.height() + 8)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        area, colour = option.rect.adjusted(_MARGIN, 4, -_MARGIN, -4), option.palette.text().color()
        description = option.fontMetrics.elidedText(
            index.data(_DESCRIPTION) or "", Qt.TextElideMode.ElideRight, area.width()
        )
        painter.save()
        painter.setPen(colour)
        painter.drawText(area, Qt.AlignmentFlag.AlignTop, index.data())
        painter.setPen(tinted(colour, 170))
        painter.drawText(area, Qt.AlignmentFlag.AlignBottom, description)
        painter.restore()
