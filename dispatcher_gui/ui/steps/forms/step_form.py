"""The form on a step's card."""

from collections.abc import Iterable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window.connector_info import kind_of
from dispatcher_gui.model.field_shapes import fields_of
from dispatcher_gui.model.validation import Problem
from dispatcher_gui.ui.forms.editors import INNER_LABEL_WIDTH
from dispatcher_gui.ui.forms.form import form_of
from dispatcher_gui.ui.steps.step_list import StepList, StepTable
from dispatcher_gui.ui.widgets.layouts import column


class StepForm(QWidget):
    """The form for one type of step."""

    edited = Signal()

    def __init__(self, steps: StepList, table: StepTable) -> None:
        super().__init__()
        self._type = table["type"]
        self._form = form_of(kind_of("steps", table).settings_model, steps.context, INNER_LABEL_WIDTH)
        self._form.edited.connect(self.edited)
        self.setLayout(column(self._form))

    @staticmethod
    def titles_of(table: StepTable) -> dict[str, str]:
        kind = kind_of("steps", table)
        return {field.key: field.title for field in fields_of(kind.settings_model)} if kind else {}

    @property
    def data(self) -> StepTable:
        return self._form.data

    def suits(self, table: StepTable) -> bool:
        return bool(table.get("type") == self._type)

    def load(self, table: StepTable) -> None:
        self._form.load(table)

    def show_problems(self, problems: Iterable[Problem]) -> list[Problem]:
        return self._form.show_problems(problems)
