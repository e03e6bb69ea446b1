"""Who is signed in with Microsoft or Google, with the buttons that sign in and out."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from dispatcher_gui.app import sign_in
from dispatcher_gui.app.sign_in import SignInResult
from dispatcher_gui.model.account_settings import PROVIDER_NAMES
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.settings.sign_in_dialog import SignInDialog
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, label, named
from dispatcher_gui.ui.widgets.layouts import column, framed, row

_USES = {
    "microsoft": "It is used for any mailbox that has no mail server set, and for SharePoint and OneDrive folders.",
    "google": "It is used for any mailbox that has no mail server set.",
}
_SERVER_KEYS = "host", "port", "security", "username", "password", "oauth", "ca_file"


class AccountPanel(QWidget):
    """A card that edits the [account] table. Its `data` is the whole of the settings, which its owner saves."""

    edited = Signal()

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._home = context.home
        self.data: dict[str, Any] = {}
        self._accounts: list[Mapping[str, Any]] = []
        """Every table that it has held, whose secrets may be left over."""
        self._title, self._about = label("", "title", wrap=True), label("", "muted", wrap=True)
        self._warning = MessageLabel("note")
        self._sign_in = {
            provider: button(f"Sign in with {name}…", partial(self._open_dialog, provider))
            for provider, name in PROVIDER_NAMES.items()
        }
        self._sign_out = button("Sign out", lambda: self._change(account=sign_in.signed_out(self._account)))
        self._use_for_mail = button("Send mail with this account", self._drop_server, role="primary")
        buttons = row(self._use_for_mail, *self._sign_in.values(), self._sign_out, None)
        self.setLayout(
            column(
                framed(column(self._title, self._about, self._warning, buttons, margin=16, gap=10), "card")
            )
        )

    @property
    def _account(self) -> Mapping[str, Any]:
        return self._table("account")

    def _table(self, key: str) -> Mapping[str, Any]:
        table = self.data.get(key)
        return table if isinstance(table, Mapping) else {}

    def load(self, settings: Mapping[str, Any]) -> None:
        self.data = dict(settings)
        account, host = self._account, self._table("mail").get("host")
        if account not in self._accounts:
            self._accounts.append(account)
        provider = "google" if account.get("provider") == "google" else "microsoft"
        is_signed_in = bool(
            account.get("refresh_token") or (provider == "microsoft" and account.get("client_secret"))
        )
        if is_signed_in:
            how = "as" if account.get("refresh_token") else "as the application, for"
            self._title.setText(
                f"Signed in with {PROVIDER_NAMES[provider]} {how} {account.get('address', 'you')}"
            )
            mail = f"Mail is sent through {host}, not with this account." if host else "Mail is sent with it."
            self._about.setText(f"{_USES[provider]} {mail}")
        else:
            self._title.setText("Nobody is signed in")
            self._about.setText(
                "With Microsoft 365 or Gmail, sign in here. No mail server or password is needed."
            )
        for name, sign_in_button in self._sign_in.items():
            sign_in_button.setVisible(not is_signed_in or name == provider)
            text = "Sign in again" if is_signed_in else f"Sign in with {PROVIDER_NAMES[name]}"
            named(sign_in_button, text).setText(f"{text}…")
        self._sign_out.setVisible(is_signed_in)
        self._use_for_mail.setVisible(is_signed_in and bool(host))

    def remove_unused_secrets(self) -> None:
        """To be called once `data` has been saved or given up."""
        background.run(self, partial(sign_in.remove_unused_secrets, self._home, [*self._accounts]))

    def _open_dialog(self, provider: str) -> None:
        SignInDialog(self, self._home, provider, self._account, self._signed_in).open()

    def _signed_in(self, result: SignInResult) -> None:
        self._change(account=dict(result.account))
        self._warning.show_text(result.warning)

    def _drop_server(self) -> None:
        self._change(
            mail={key: value for key, value in self._table("mail").items() if key not in _SERVER_KEYS}
        )

    def _change(self, **tables: Mapping[str, Any]) -> None:
        self._warning.show_text("")
        self.load({key: value for key, value in (self.data | tables).items() if value or key not in tables})
        self.edited.emit()
