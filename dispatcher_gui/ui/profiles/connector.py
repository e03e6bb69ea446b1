"""A source or a target: the combo box of its types, the form of the chosen one, and Test."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window import connection_tests
from dispatcher_gui.app.window.connector_info import description_of, kinds, title_of
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.model import plugins
from dispatcher_gui.model.errors import NewHostError
from dispatcher_gui.model.field_shapes import fields_of
from dispatcher_gui.model.profiles import FINISHING_KEYS
from dispatcher_gui.model.validation import Problem
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import LABEL_WIDTH
from dispatcher_gui.ui.forms.form import SettingsForm, form_of
from dispatcher_gui.ui.widgets import background, dialogs
from dispatcher_gui.ui.widgets.basic import ComboBox, MessageLabel, button, label
from dispatcher_gui.ui.widgets.described_choices import describe_choices
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import column, delete_widget, fix_tab_order, row
from dispatcher_gui.ui.widgets.manual import set_subject

_KEYS_KEPT_ACROSS_TYPES = ("name", "convert", "template", "filename", "when", "date_format", *FINISHING_KEYS)


def _without_advice(new_host_error: str) -> str:
    """Its first sentence gives the key. The rest says how to get to the button that is already in sight."""
    return f"{new_host_error.partition('. ')[0]}."


def confirm_trust(parent: QWidget, new_host_error: str, trust: Callable[[], object]) -> None:
    details = (
        f"{_without_advice(new_host_error)}\n\nAsk the server's owner whether that is its key. If it is, "
        "press Trust. The key is remembered, and any other is refused from then on."
    )
    dialogs.ask(parent, "Trust this server?", details, {"Trust": trust})


class ConnectorPanel(QWidget):
    """The editor of one source or target, of any type."""

    edited = Signal()

    def __init__(self, context: WindowContext, group: plugins.Group) -> None:
        super().__init__()
        self._context, self._group = context, group
        self.form: SettingsForm | None = None
        self._type = ""
        self._data_by_type: dict[str, dict[str, Any]] = {}
        names = sorted(kinds(group), key=lambda name: (name != "folder", title_of(group, name)))
        prompt = f"Select a {group[:-1]} type"
        self.combo = ComboBox(prompt, [(title_of(group, name), name) for name in names])
        describe_choices(self.combo, [description_of(group, name) for name in names])
        self.combo.activated.connect(self._change_type)
        self._about = label("", "muted", wrap=True)
        self._problem, self._result = MessageLabel("alarm"), MessageLabel()
        caption = label(prompt, "strong")
        caption.setMinimumWidth(LABEL_WIDTH)
        self._trust = button("Trust this server…", self._confirm_trust)
        notes = column(self._about, self._result, row(self._trust, None), gap=3)
        notes.setContentsMargins(LABEL_WIDTH + 12, 0, 0, 0)
        header = row(caption, row(self.combo, button("Test", self._test), gap=6, grow=self.combo), gap=12)
        header.setStretch(1, 1)
        self._column = column(column(header, notes, gap=3), self._problem, gap=10)
        self._column.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setLayout(self._column)

    @property
    def data(self) -> dict[str, Any]:
        return {
            "type": self._type,
            **(self.form.data if self.form else self._data_by_type.get(self._type, {})),
        }

    def load(self, table: Any) -> None:
        table = table if isinstance(table, dict) else {}
        name = str(table.get("type", "folder"))
        self._data_by_type = {name: {key: value for key, value in table.items() if key != "type"}}
        self.combo.choose_or_add(name.lower())
        self._show(name)

    def _change_type(self) -> None:
        """Keeps what was typed for the old type, in case the user goes back to it."""
        name, before = self.combo.value, self.data
        if name != self._type.lower():
            self._data_by_type[self._type] = {key: value for key, value in before.items() if key != "type"}
            model = getattr(kinds(self._group).get(name), "settings_model", None)
            keys = [field.key for field in fields_of(model)] if model else []
            self._data_by_type.setdefault(
                name, {key: before[key] for key in _KEYS_KEPT_ACROSS_TYPES if key in before and key in keys}
            )
            self._show(name)
            self.edited.emit()

    def _show(self, name: str) -> None:
        kind = kinds(self._group).get(name.lower())
        if name != self._type:
            if self.form:
                delete_widget(self.form)
            model = getattr(kind, "settings_model", None)
            self.form = form_of(model, self._context) if model else None
            if self.form:
                set_subject(self, model)
                self.form.edited.connect(self._trust.hide)
                self.form.edited.connect(self.edited)
                self._column.insertWidget(1, self.form)  # above the problems, so that they don't move it
                fix_tab_order(self)
        self._type = name
        if self.form:
            self.form.load(self._data_by_type[name])
            self.form.show_problems(())
        self._about.setText(description_of(self._group, name.lower()))
        background.ignore_results(self, "test")
        self._result.show_text("")
        self._trust.hide()

    def show_problems(self, problems: list[Problem]) -> None:
        unplaced = self.form.show_problems(problems) if self.form else problems
        self._problem.show_text("\n".join(self._reworded(str(problem)) for problem in unplaced))

    def _reworded(self, text: str) -> str:
        return capitalised(reworded(text, self.form.titles if self.form else None))

    def _confirm_trust(self) -> None:
        confirm_trust(self, self._result.text(), lambda: self._test(trust_host=True))

    def _test(self, trust_host: bool = False) -> None:
        def show_result(found: str | NewHostError) -> None:
            is_new = isinstance(found, NewHostError)
            text = _without_advice(str(found)) if is_new else str(found)
            self._result.show_text(self._reworded(text), "bad" if is_new else "good")
            self._trust.setVisible(is_new)

        home_service, data = self._context.home_service, self.data
        self._trust.hide()
        self._result.show_text("Trying…")
        work = partial(connection_tests.test, home_service, self._group, data, trust_host)
        background.run(
            self,
            work,
            show_result,
            lambda reason: self._result.show_error(self._reworded(reason)),
            topic="test",
        )
