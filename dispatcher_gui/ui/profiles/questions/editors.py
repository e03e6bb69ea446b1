"""The editor for each kind of question."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import BaseModel
from PySide6.QtWidgets import QLineEdit

from dispatcher_gui.app.questions.own_files import FoundLabel
from dispatcher_gui.app.sign_in import SignInResult
from dispatcher_gui.model.account_settings import PROVIDER_NAMES
from dispatcher_gui.model.field_shapes import FieldShape, FormField, fields_of
from dispatcher_gui.model.mail_settings import MailSettings
from dispatcher_gui.model.questions import Question
from dispatcher_gui.model.settings import Settings
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import EditorFor, FieldEditor, LineEditor
from dispatcher_gui.ui.forms.form import editor_for
from dispatcher_gui.ui.settings.sign_in_dialog import SignInDialog
from dispatcher_gui.ui.widgets.basic import ComboBox, button, label, named
from dispatcher_gui.ui.widgets.layouts import row

_A_FILE = FieldShape("text", "file")
_SHAPES = {
    "number": FieldShape("number", numeric=True),
    "flag": FieldShape("flag"),
    "folder": FieldShape("text", "folder"),
    "printer": FieldShape("text", offers="printers"),
    "database": FieldShape("text", offers="databases"),
    "query": FieldShape("text", "multiline"),
    **dict.fromkeys(("sample", "list", "letterhead", "picture", "public_key", "file"), _A_FILE),
}
_AS_IN_SETTINGS: dict[str, tuple[type[BaseModel], str]] = {
    "shares": (Settings, "shares"),
    "encryption": (MailSettings, "security"),
}
_COMBO_WIDTH = 300


def field_for(question: Question) -> FormField:
    shape = _SHAPES.get(question.kind, FieldShape("text"))
    if question.kind in _AS_IN_SETTINGS:
        model, key = _AS_IN_SETTINGS[question.kind]
        shape = next(field.shape for field in fields_of(model) if field.key == key)
    default = False if question.kind == "flag" else None
    shape = replace(shape, rare=question.rare)
    return FormField(question.key, question.label, shape, question.help, default, question.is_required)


def question_editor(question: Question, field: FormField, context: WindowContext) -> FieldEditor:
    special: dict[str, EditorFor] = {
        "sign_in": SignInEditor,
        "password": TypedPasswordEditor,
        "column": ListColumnEditor,
        "field": PlaceEditor,
    }
    return special.get(question.kind, editor_for)(field, context)


class TypedPasswordEditor(LineEditor):
    """A box in which a password is typed unseen."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self.line.setEchoMode(QLineEdit.EchoMode.Password)


class SignInEditor(FieldEditor):
    """The buttons that sign in with Microsoft or Google. Its value is the [account] table of the settings."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self._account: Mapping[str, Any] | None = None
        self.accounts: list[Mapping[str, Any]] = []
        """All that it has had, whose secrets may be left over."""
        self._sign_in = [
            button(f"Sign in with {name}…", partial(self._open_dialog, provider))
            for provider, name in PROVIDER_NAMES.items()
        ]
        self._who, self._sign_out = label(role="good"), button("Sign out", lambda: self._change(None))
        self.set_input(self._sign_in[0], row(*self._sign_in, self._who, self._sign_out, None, gap=6))

    def _open_dialog(self, provider: str) -> None:
        def signed_in(result: SignInResult) -> None:
            self.accounts.append(result.account)
            self._change(dict(result.account), result.warning)

        known = self.context.home_service.settings.account.model_dump(exclude_defaults=True)
        SignInDialog(self, self.context.home, provider, known, signed_in).open()

    def _change(self, account: Mapping[str, Any] | None, warning: str = "") -> None:
        self.set(account)
        self.help.show_text(warning or ("" if account else self.field.help))
        self.edited.emit()

    def set(self, value: Any) -> None:
        self._account = value
        self._who.setText(f"Signed in as {value.get('address', 'you')}" if value else "")
        for widget in *self._sign_in, self._who, self._sign_out:
            widget.setHidden(bool(value) == (widget in self._sign_in))

    def get(self) -> Any:
        return self._account


class _FoundChoiceEditor(FieldEditor):
    """A combo box of what was found in one of the user's files."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self.combo = ComboBox(field.title)
        self.combo.setFixedWidth(_COMBO_WIDTH)
        self.combo.activated.connect(lambda: self.edited.emit())
        self.wait("Choose the file first")

    def wait(self, reason: str) -> None:
        self.combo.set_choices([])
        self.combo.setPlaceholderText(reason)
        self.combo.setEnabled(False)

    def _offer(self, choices: Sequence[tuple[str, Any]]) -> None:
        self.combo.set_choices([*([] if self.field.required else [("None", None)]), *choices])
        self.combo.setPlaceholderText("Choose…")
        self.combo.setEnabled(True)

    def set(self, value: Any) -> None:
        if not self.combo.choose(value):
            self.combo.setCurrentIndex(-1)

    def get(self) -> Any:
        return self.combo.value


class ListColumnEditor(_FoundChoiceEditor):
    """A choice among the columns of one of the user's tables."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self.set_input(self.combo, row(self.combo, None))

    def offer(self, columns: Sequence[str]) -> None:
        self._offer([(column, column) for column in columns])


class PlaceEditor(_FoundChoiceEditor):
    """Where a field stands: after one of the labels on the sample's pages, or where the user points."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        self._point = named(button("Point at it…", lambda: self.on_point()), f"Point at {field.title}")
        super().__init__(field, context)
        self.on_point: Callable[[], object] = lambda: None
        self._found: list[tuple[str, Any]] = []
        self.set_input(self.combo, row(self.combo, self._point, None, gap=6))

    def wait(self, reason: str) -> None:
        super().wait(reason)
        self._point.setEnabled(False)

    def offer(self, labels: Sequence[FoundLabel]) -> None:
        self._found = [(f"{found.text} {found.value}", self.rule_after(found.text)) for found in labels]
        self._offer(self._found)
        self._point.setEnabled(True)

    def rule_after(self, text: str) -> dict[str, Any]:
        return {"name": self.field.key, "after": text}

    def set(self, value: Any) -> None:
        if value and value not in self.combo.values:
            self._offer([*self._found, (value.get("after") or "Where you pointed", value)])
        super().set(value)
