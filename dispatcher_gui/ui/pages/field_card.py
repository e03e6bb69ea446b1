"""One field beside the page: its name, where it is read, and on how many pages it was found."""

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QLineEdit

from dispatcher_gui.app.window.pages.field_rules import Rule
from dispatcher_gui.app.window.pages.page_values import PageValues
from dispatcher_gui.app.window.step_summaries import place_of_value
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.ui.widgets.basic import button, icon_button, label, named, styled
from dispatcher_gui.ui.widgets.layouts import column, row


class FieldCard(QFrame):
    """The card of one field. With `is_fixed`, it can be neither renamed nor removed."""

    chosen = Signal()
    renamed = Signal(str)
    split_wanted = Signal()
    removed = Signal()

    def __init__(self, is_fixed: bool, can_split: bool) -> None:
        super().__init__()
        self._name, self._about = named(QLineEdit(), "Field's name"), label("", "muted", wrap=True)
        self._name.installEventFilter(self)
        self._name.editingFinished.connect(self._rename)
        self._split = button("Split here", self.split_wanted.emit)
        remove = icon_button("Remove the field", self.removed.emit, "close")
        self.setLayout(column(row(self._name, self._split, remove, gap=4), self._about, margin=6, gap=3))
        for part in (self._name, remove) if is_fixed else ():
            part.hide()
        self._split.setVisible(can_split)
        styled(self, "step")

    def show_field(self, rule: Rule, values: PageValues | None, is_selected: bool, splits: bool) -> None:
        if not self._name.isModified():
            self._name.setText(str(rule.get("name", "")))
        about = f"Read {place_of_value(rule)}."
        if values:
            pages, misses = len(values.texts), len(values.misses)
            about += f" Found on {pages - misses:,} of {counted(pages, 'page')}."
        self._about.setText(about)
        title = "Don't split" if splits else "Split here"
        named(self._split, title).setText(title)
        styled(self, is_selected or None, "chosen")

    def _rename(self) -> None:
        if self._name.isModified():
            self._name.setModified(False)
            self.renamed.emit("_".join(self._name.text().split()))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.MouseButtonPress:
            self.chosen.emit()
        return False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.chosen.emit()
