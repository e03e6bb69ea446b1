"""The page of Settings that installs and removes the home's service."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from dispatcher_gui.app.os_service import service
from dispatcher_gui.app.os_service.service import ServiceStatus
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.widgets import background, dialogs
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, code_box, label, named
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.layouts import column, row

ABOUT = (
    "A service keeps taking and delivering files while this window is closed. You still use the window to "
    "watch and control it."
)


class ServicePage(QWidget):
    """The page that shows the state of the home's service, and installs or removes it."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._home = context, context.home
        self._state, self._message_label = label("Looking…", "strong", wrap=True), MessageLabel("note")
        self._personal = named(
            QCheckBox("For my account only, which needs no administrator"), "For my account only"
        )
        self._password = named(QLineEdit(placeholderText="Your Windows password"), "Your Windows password")
        self._password.setEchoMode(QLineEdit.EchoMode.Password)
        self._install = button("Install and start", self._install_service)
        self._remove = button("Remove", self._confirm_removal)
        actions = row(
            self._install, self._remove, button("Show what is set up…", self._show_definition), None
        )
        self.setLayout(
            column(self._state, self._personal, self._password, actions, self._message_label, gap=12)
        )
        self._show_error = self._message_label.show_error
        self._personal.setChecked(True)
        (self._personal if service.SYSTEM == "windows" else self._password).hide()
        self._show_status(None)

    def showEvent(self, event: QShowEvent) -> None:
        if not background.is_busy(self, "change"):
            self._read_status()

    def _read_status(self) -> None:
        home = self._home
        background.run(
            self, lambda: service.status(service.service_for(home)), self._show_status, self._show_error
        )

    def _show_status(self, status: ServiceStatus | None) -> None:
        self._state.setText(status.sentence if status else "One moment…")
        self._install.setEnabled(bool(status and not status.running))
        self._remove.setEnabled(bool(status and status.installed))

    def _change(self, work: Callable[[], str]) -> None:
        def ended(show: Callable[[str], None], message: str) -> None:
            show(message)
            self._read_status()

        self._show_status(None)
        self._message_label.show_text("")
        done, failed = partial(ended, self._message_label.show_text), partial(ended, self._show_error)
        background.run(self, work, done, failed, "change")

    def _install_service(self) -> None:
        home, controller = self._home, self._context.controller
        personal, password = self._personal.isChecked(), self._password.text()
        self._password.clear()

        def install() -> str:
            notes = service.install(service.service_for(home, personal=personal), password)
            controller.stop_engine()  # The service takes over once the window's engine releases the home.
            return "\n".join(notes)

        self._change(install)

    def _confirm_removal(self) -> None:
        home = self._home

        def remove() -> str:
            service.uninstall(service.service_for(home))
            return ""

        details = "No files are taken or sent until you press Start. The profiles and the history stay."
        dialogs.ask(self, "Stop and remove the service?", details, {"Remove": lambda: self._change(remove)})

    def _show_definition(self) -> None:
        home, personal = self._home, self._personal.isChecked()

        def show(definition: str) -> None:
            dialog, text = Dialog(self, "How the service is set up", 820, 480), code_box("Definition", True)
            text.setPlainText(definition)
            dialog.add_button("Close", dialog.reject)
            dialog.lay_out(text, grow=text)
            dialog.open()

        background.run(
            self,
            lambda: service.definition(service.service_for(home, personal=personal)),
            show,
            self._show_error,
        )
