"""The dialog behind "Sign in with Microsoft" and "Sign in with Google"."""

import threading
from collections.abc import Callable, Mapping
from functools import partial
from queue import SimpleQueue
from typing import Any

from PySide6.QtCore import Qt, QTimer, QUrl
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QLineEdit, QWidget

from dispatcher_gui.app import sign_in
from dispatcher_gui.app.sign_in import SignInPrompt, SignInResult
from dispatcher_gui.model.account_settings import PROVIDER_NAMES
from dispatcher_gui.model.bundled import RESOURCES
from dispatcher_gui.model.home import Home
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import ComboBox, MessageLabel, button, label, named
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.layouts import column, framed, row, scrolling

_METHODS = [
    ("In my browser", "browser"),
    ("With a code, on another device", "code"),
    ("As the application itself, with its secret", "application"),
]
_TITLES = {
    "client_id": "Application ID",
    "tenant": "Organisation",
    "client_secret": "Client secret",
    "address": "Mailbox",
}
_EXAMPLES = {
    "client_id": "From your administrator",
    "tenant": "Its directory ID, or your domain: example.com",
    "address": "The address that mail is sent from",
}
_LABEL_WIDTH = 110


class SignInDialog(Dialog):
    """A dialog that asks for the registered application, and waits while the user signs in."""

    def __init__(
        self,
        parent: QWidget,
        home: Home,
        provider: str,
        account: Mapping[str, Any],
        on_signed_in: Callable[[SignInResult], object],
    ) -> None:
        super().__init__(parent, f"Sign in with {PROVIDER_NAMES[provider]}", 600, 420)
        self._home, self._provider, self._on_signed_in = home, provider, on_signed_in
        is_same_provider = account.get("provider", "microsoft") == provider
        kept = (
            account
            if is_same_provider
            else {key: account[key] for key in ("ca_file", "timeout") if key in account}
        )
        self._account = {**kept, "provider": provider}
        self._lines = {
            key: named(QLineEdit(placeholderText=_EXAMPLES.get(key, "")), title)
            for key, title in _TITLES.items()
        }
        for key in "client_id", "tenant", "address":
            self._lines[key].setText(str(kept.get(key, "")))
        self._lines["client_secret"].setEchoMode(QLineEdit.EchoMode.Password)
        if kept.get("client_secret"):
            self._lines["client_secret"].setPlaceholderText("Leave it blank to use the saved one")
        self._rows = {key: _titled(_TITLES[key], line) for key, line in self._lines.items()}
        self._method = ComboBox("How to sign in", _METHODS)
        self._method.choose(
            "application" if kept.get("client_secret") and not kept.get("refresh_token") else "browser"
        )
        method_row = _titled("Sign in", self._method)
        self._code, self._message_label = MessageLabel("title"), MessageLabel()
        self._code.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self._prompts: SimpleQueue[tuple[str, str]] = SimpleQueue()
        self._timer, self._cancelled = QTimer(self, interval=50), threading.Event()
        self._timer.timeout.connect(self._show_prompt)
        self.add_button("Sign in", self._start, primary=True)
        self.add_button("Cancel", self.reject)
        about = "Your administrator registers Dispatcher once, and gives you these details."
        self.lay_out(
            label(self.windowTitle(), "title"),
            label(about, "muted", wrap=True),
            column(method_row, *self._rows.values(), gap=8),
            self._message_label,
            self._code,
            None,
            beside=(
                button("Steps for your administrator…", lambda: RegistrationSteps(self, provider).open()),
            ),
        )
        method_row.setVisible(provider == "microsoft")
        self._method.currentIndexChanged.connect(lambda: self._show_rows())
        self.finished.connect(lambda: self._stop())
        self._show_rows()

    @property
    def _keys(self) -> list[str]:
        if self._provider == "google":
            return ["client_id", "client_secret"]
        return [*_TITLES] if self._method.value == "application" else ["client_id", "tenant"]

    def _show_rows(self) -> None:
        self._stop()
        for key, line_row in self._rows.items():
            line_row.setVisible(key in self._keys)

    def _stop(self) -> None:
        self._cancelled.set()
        self._timer.stop()
        background.ignore_results(self, "sign in")
        self._code.show_text("")
        self._message_label.show_text("")

    def _start(self) -> None:
        self._stop()
        typed = {key: self._lines[key].text().strip() for key in self._keys}
        for key, text in typed.items():
            if not text and not (key == "client_secret" and self._account.get(key)):
                self._lines[key].setFocus()
                return self._message_label.show_error(f"Fill in {_TITLES[key]} first.")
        # Microsoft refuses a secret from an application that is registered for people to sign in with.
        unused = () if "client_secret" in typed else ("client_secret",)
        secret, method = typed.pop("client_secret", ""), self._method.value
        account = {key: value for key, value in (self._account | typed).items() if key not in unused}
        self._cancelled, self._prompts = threading.Event(), SimpleQueue()
        prompts = self._prompts
        prompt = SignInPrompt(lambda *page: prompts.put(page), method == "code", cancelled=self._cancelled)
        as_application = self._provider == "microsoft" and method == "application"
        work = partial(
            sign_in.sign_in_with_secret, self._home, account, secret, None if as_application else prompt
        )
        self._message_label.show_text("Signing in…")
        self._timer.start()
        return background.run(self, work, self._signed_in, self._failed, "sign in")

    def _show_prompt(self) -> None:
        if self._prompts.empty():
            return
        url, code = self._prompts.get()
        self._code.show_text(code)
        if code:
            self._message_label.show_text(
                f"On your phone or any computer, open this page and type the code below:\n{url}"
            )
        elif QDesktopServices.openUrl(QUrl(url)):
            self._message_label.show_text(
                "Finish signing in in your browser. If that shows an error, correct the details above, or pass "
                "the error to your administrator. Then press Sign in again."
            )
        else:
            QGuiApplication.clipboard().setText(url)
            self._message_label.show_text(
                "No browser opened. The page's address was copied: paste it into one."
            )

    def _failed(self, reason: str) -> None:
        self._stop()
        self._message_label.show_error(reason)

    def _signed_in(self, result: SignInResult) -> None:
        self._on_signed_in(result)
        self.accept()


class RegistrationSteps(Dialog):
    """The steps that register the application, to read or to pass on."""

    def __init__(self, parent: QWidget, provider: str) -> None:
        super().__init__(parent, "Steps for your administrator", 680, 500)
        steps, copied = (RESOURCES / f"register-{provider}.txt").read_text("utf-8"), MessageLabel("good")
        text = MessageLabel("")

        def copy() -> None:
            QGuiApplication.clipboard().setText(steps)
            copied.show_text("Copied. Paste it into a mail.")

        self.add_button("Copy", copy, primary=True)
        self.add_button("Close", self.reject)
        page = scrolling(column(text, None))
        self.lay_out(label(self.windowTitle(), "title"), page, copied, grow=page)
        text.show_text(steps)


def _titled(title: str, field: QWidget) -> QWidget:
    caption = label(title)
    caption.setFixedWidth(_LABEL_WIDTH)
    return framed(row(caption, field, grow=field))
