"""Passwords: they are typed here and kept elsewhere, and the file gets only a reference."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QLineEdit, QWidget

from dispatcher_gui.model.field_shapes import FormField
from dispatcher_gui.system import logins, secrets
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import FieldEditor, LinesEditor
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import ComboBox, MessageLabel, button, label, named
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.layouts import row

_DESCRIPTIONS = {
    "keyring": "In the keyring, as {}",
    "file": "In the file {}",
    "env": "In the environment variable {}",
}
_KEYRING = ("In this computer's keyring", "keyring")
_OTHER_STORES = [("In a file that only you can read", "file"), ("In an environment variable", "env")]
_NO_KEYRING = (
    "This account has no keyring. Keep it in a private file in Dispatcher's home, "
    "or name an environment variable that holds it."
)


class SecretEditor(FieldEditor):
    """An editor that shows where a secret is kept, and never the secret itself."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self._reference: str | None = None
        self.line = QLineEdit(readOnly=True, placeholderText="Not set")
        self._clear = named(button("Clear", lambda: self._keep(None)), f"Clear {field.title}")
        choose = named(button("Set…", self._open_dialog), f"Set {field.title}")
        self.set_input(self.line, row(self.line, choose, self._clear, gap=6))

    def set(self, value: Any) -> None:
        self._reference = str(value) if value else None
        kind, _, name = (self._reference or "").partition(":")
        self.line.setText(_DESCRIPTIONS.get(kind, "••••••").format(name) if value else "")
        self.line.setCursorPosition(0)
        self._clear.setVisible(bool(value))

    def get(self) -> Any:
        return self._reference

    def _keep(self, reference: str | None) -> None:
        self.set(reference)
        self.edited.emit()

    def _open_dialog(self) -> None:
        SecretDialog(self, self.context, self.field, self._keep).open()


class ReferencesEditor(LinesEditor):
    """An editor of a list whose items may be references to secrets."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        secret = FormField(field.key, "The secret, such as a chat service's address", field.shape)
        add = button(
            "Add a secret…", lambda: SecretDialog(self, context, secret, self.box.appendPlainText).open()
        )
        self.add_beside(add)


class SecretDialog(Dialog):
    """A dialog that saves a secret in the keyring or a file, and gives the form a reference to it."""

    def __init__(
        self, parent: QWidget, context: WindowContext, field: FormField, on_accept: Callable[[str], None]
    ) -> None:
        super().__init__(parent, field.title, 460, 280)
        self._home, self._keep = context.home, on_accept
        # A new name each time: the old secret may be shared, and is still needed if the form isn't saved.
        self._name = f"{field.key or 'secret'}-{os.urandom(3).hex()}"
        self._line, self._caption = named(QLineEdit(), field.title), label(field.title)
        self._store_combo, self._message_label = (
            ComboBox("Keep it", [_KEYRING, *_OTHER_STORES]),
            MessageLabel(),
        )
        self._store_combo.currentIndexChanged.connect(lambda: self._on_store_change(field.title))
        self._on_store_change(field.title)
        self.add_button("Keep", self._store, primary=True)
        self.add_button("Cancel", self.reject)
        self.lay_out(
            self._caption, self._line, label("Keep it"), self._store_combo, self._message_label, None
        )
        background.run(
            self, secrets.keyring_available, self._update_stores, lambda _: self._update_stores(False)
        )

    def _update_stores(self, has_keyring: bool) -> None:
        if not has_keyring:
            self._store_combo.set_choices(_OTHER_STORES)
            self._message_label.show_text(_NO_KEYRING)

    def _on_store_change(self, title: str) -> None:
        by_name, modes = self._store_combo.value == "env", QLineEdit.EchoMode
        if by_name != (self._line.echoMode() == modes.Normal):
            self._line.clear()
        self._line.setEchoMode(modes.Normal if by_name else modes.Password)
        self._caption.setText("The variable's name" if by_name else title)

    def _store(self) -> None:
        text, store = self._line.text(), self._store_combo.value
        if not text:
            self._message_label.show_error("Fill in the box first.")
        elif store == "env":
            self._finish(f"env:{text.strip()}")
        else:
            reference = f"keyring:{self._name}" if store == "keyring" else f"file:secrets/{self._name}"
            work = partial(logins.save_secret, reference, text, self._home)
            background.run(self, work, lambda _: self._finish(reference), self._message_label.show_error)

    def _finish(self, reference: str) -> None:
        self._keep(reference)
        self.accept()
