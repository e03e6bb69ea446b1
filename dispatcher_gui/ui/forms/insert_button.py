"""Insert…, which offers the fields that a box can take."""

from collections.abc import Callable, Iterable

from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from dispatcher_gui.app.window import field_choices
from dispatcher_gui.app.window.field_choices import FieldChoice
from dispatcher_gui.app.window.samples.results import SampleFields
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.widgets.basic import clipped, pop_up_below

_LONGEST_EXAMPLE = 36


def sample_fields_at(widget: QWidget, context: WindowContext) -> SampleFields:
    """A dialog isn't about the selected profile, and so has no sample."""
    return context.sample.fields_for(widget) if widget.window() is context.window else SampleFields()


class InsertButton(QPushButton):
    """A button with a menu of fields and their values in the sample. `insert` gets the chosen one's expression.

    `place` is the editor of the setting `key`.
    """

    def __init__(
        self, place: QWidget, context: WindowContext, insert: Callable[[str], object], key: str = ""
    ) -> None:
        super().__init__("Insert…", autoDefault=False)
        self._place, self._context, self._insert, self._key = place, context, insert, key
        self._only_names = key == "done_file"
        self._menu: QMenu | None = None
        self._shown: object = None
        self.clicked.connect(self._open)
        if not self._only_names:
            context.sample.watch(self)
            context.sample.changed.connect(self._on_sample)

    def _open(self) -> None:
        self._menu, self._shown = self._menu or QMenu(self), None
        self._fill(self._menu)
        pop_up_below(self, self._menu)

    def _on_sample(self) -> None:
        if self._menu and self._menu.isVisible():
            self._fill(self._menu)

    def _fill(self, menu: QMenu) -> None:
        sample = SampleFields() if self._only_names else sample_fields_at(self._place, self._context)
        own, built_in = field_choices.own_fields(sample), field_choices.built_in_fields(sample)
        own += [FieldChoice("file", "the output's path")] if self._key == "args" else []
        remark = ""
        if self._only_names:
            built_in = [each for each in built_in if each.expression in field_choices.FIELDS_OF_A_NAME]
        elif self._context.sample.is_busy:
            remark = "Reading the sample…"
        elif sample.columns and not any(each.path[0] == "row" for each in sample.fields):
            remark = "The table's columns can be used once it is split"
        elif not sample.file_name and self.window() is self._context.window:
            remark = "For more fields, choose a sample under Steps"
        if self._shown == (own, built_in, remark):
            return
        self._shown = own, built_in, remark
        menu.clear()
        self._add(menu, own)
        menu.addSeparator()
        self._add(menu, built_in)
        if remark:
            menu.addSeparator()
            menu.addAction(remark).setEnabled(False)

    def _add(self, menu: QMenu, choices: Iterable[FieldChoice]) -> None:
        for choice in choices:
            example = clipped(" ".join(choice.example.split()), _LONGEST_EXAMPLE)
            text = f"{' '.join(choice.title.split())}\t{example}".rstrip().replace("&", "&&")
            menu.addAction(text).triggered.connect(lambda _=False, each=choice: self._insert(each.expression))
