"""The main window. It paints at once, opens the home in the background, and closes safely."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QGuiApplication, QPaintEvent
from PySide6.QtWidgets import QMainWindow, QSizePolicy, QSplitter

from dispatcher_gui.model.home import Home
from dispatcher_gui.ui.main_window import saved_layout
from dispatcher_gui.ui.main_window.actions import TABS, WindowActions
from dispatcher_gui.ui.widgets import background, dialogs, theme
from dispatcher_gui.ui.widgets.basic import button, label
from dispatcher_gui.ui.widgets.elided_label import ElidedLabel
from dispatcher_gui.ui.widgets.layouts import column, framed, row

if TYPE_CHECKING:
    from dispatcher_gui.app.window.engine_controller import EngineController
    from dispatcher_gui.app.window.snapshot import HomeSnapshot
    from dispatcher_gui.ui.main_window.tray import TrayIcon
    from dispatcher_gui.ui.main_window.workspace import Workspace

_FIRST_SIZE, _FRAME = QSize(1280, 800), QSize(8, 40)


def _open_home(home: Home) -> "tuple[EngineController, HomeSnapshot]":
    """Runs off the GUI thread, and does the imports too, since they are most of the start-up time."""
    from dispatcher_gui.app.home_service import HomeService
    from dispatcher_gui.app.window.engine_controller import EngineController
    from dispatcher_gui.ui.main_window import workspace

    controller = EngineController(HomeService(home))
    workspace.warm_up()
    return controller, controller.take_snapshot()


class MainWindow(QMainWindow):
    """The application's window, which holds a `Workspace` once the home is open."""

    opened = Signal()
    ended = Signal()

    def __init__(self, home: Home) -> None:
        super().__init__()
        self.home, self.commands = home, WindowActions(self)
        self.workspace: Workspace | None = None
        self.tray: TrayIcon | None = None
        self._layout = saved_layout.load(home)
        self._painted = self._is_ending = self._has_ended = False
        self._status, self._message = label("Opening…"), ElidedLabel("")
        self._message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._message.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._message_timer = QTimer(self, singleShot=True, interval=12_000)
        self._message_timer.timeout.connect(lambda: self._message.show_text(""))
        self.statusBar().addPermanentWidget(self._status)
        self.statusBar().addPermanentWidget(self._message, 1)
        self.statusBar().setSizeGripEnabled(False)
        self.setWindowTitle(
            "Dispatcher" if home.root.name == "dispatcher" else f"{home.root.name} – Dispatcher"
        )
        self.setWindowIcon(theme.icon("dispatcher"))
        self.setCentralWidget(framed(column(), "page"))
        available = self.screen().availableSize() - _FRAME
        self.resize(available.boundedTo(_FIRST_SIZE))
        self.restoreGeometry(self._saved_state("geometry"))
        self.commands.quit.triggered.connect(lambda: self.request_quit())
        self.commands.about.triggered.connect(self._about)
        self.commands.appearance.triggered.connect(lambda action: self._set_appearance(action.data()))
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system)
        self._follow_system()

    def _saved_state(self, name: str) -> QByteArray:
        return QByteArray.fromBase64(str(self._layout.get(name, "")).encode())

    def _follow_system(self) -> None:
        self._set_appearance(str(self._layout.get("appearance", "system")))

    def _set_appearance(self, appearance: str) -> None:
        self._layout["appearance"] = appearance
        theme.apply(appearance)
        for action in self.commands.appearance.actions():
            action.setChecked(action.data() == appearance)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._painted:
            self._painted = True
            QTimer.singleShot(0, self, self._open)

    def _open(self) -> None:
        home = self.home
        work = partial(_open_home, home)
        background.run(
            self, work, lambda opened: self._show_workspace(*opened), self._show_open_error, "open"
        )

    def _show_open_error(self, reason: str) -> None:
        self._status.setText("Not monitoring")
        edit = button("Edit the settings as text…", self._edit_settings)
        texts = label("Dispatcher can't open its home folder", "title"), label(reason, "alarm", wrap=True)
        buttons = row(button("Try again", self._open), edit, None)
        self.setCentralWidget(framed(column(*texts, buttons, None, margin=40, gap=14), "page"))

    def _edit_settings(self) -> None:
        from dispatcher_gui.app.window import config_files
        from dispatcher_gui.ui.forms.text_files import edit_as_text

        work = partial(config_files.read, self.home.settings)
        background.run(
            self,
            work,
            lambda document: edit_as_text(
                self, self.home, document, config_files.settings_problems, self._open
            ),
            self._show_open_error,
        )

    def _show_workspace(self, controller: "EngineController", snapshot: "HomeSnapshot") -> None:
        from dispatcher_gui.ui.context import WindowContext
        from dispatcher_gui.ui.main_window.tray import TrayIcon
        from dispatcher_gui.ui.main_window.workspace import PACKETS, Workspace

        context = WindowContext(self, controller, snapshot)
        context.announced.connect(self._show_message)
        workspace = self.workspace = Workspace(context, self.commands, self._status)
        self.setCentralWidget(workspace)
        for splitter in self._splitters():
            splitter.restoreState(self._saved_state(f"split {splitter.objectName()}"))
        workspace.log.fold_button.setChecked(self._layout.get("log") is True)
        if (key := self._layout.get("profile")) in [*snapshot.profiles]:
            workspace.drafts.select(key)
        # A home that has packets, as the demo's has, opens on them.
        if (tab := self._layout.get("tab")) in TABS:
            workspace.tabs.setCurrentIndex(TABS.index(tab))
        elif snapshot.counts:
            workspace.tabs.setCurrentIndex(PACKETS)
        self.tray = TrayIcon(self, context, self.commands, self.come_forward)
        self.opened.emit()

    def _splitters(self) -> list[QSplitter]:
        return [splitter for splitter in self.findChildren(QSplitter) if splitter.objectName()]

    def _show_message(self, message: str) -> None:
        self._message.show_text(message.split("\n")[0])
        self._message_timer.start()

    def _about(self) -> None:
        def read() -> str:
            from importlib.metadata import version

            return f"Dispatcher {version('dispatcher-gui')}"

        details = f"It takes files, converts them and delivers them.\n\nIts home folder is {self.home.root}"
        background.run(
            self, read, lambda name: dialogs.inform(self, name, f"{details}\nIt uses Qt under the LGPL.")
        )

    def come_forward(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self._has_ended or QGuiApplication.instance().isSavingSession())  # type: ignore[union-attr]
        if self._has_ended:
            return
        if not self.workspace or self.workspace.context.snapshot.mode != "monitoring" or self._is_ending:
            self.request_quit()
        elif self.tray and self.tray.take_over():
            self.hide()
        else:
            answers = {"Minimise": self.showMinimized, "Stop and quit": self.request_quit}
            details = "If it quits, files wait until it is started again."
            dialogs.ask(self, "Dispatcher is monitoring", details, answers)

    def request_quit(self) -> None:
        """Quits, after asking about unsaved edits. The tray can call this while a dialog holds some."""
        drafts = self.workspace.drafts.unsaved if self.workspace else []
        open_dialogs = [dialog for dialog in self.findChildren(dialogs.Dialog) if dialog.isVisible()]
        edited = [dialog for dialog in open_dialogs if dialog.is_edited()]
        names = [*(draft.name for draft in drafts), *(dialog.windowTitle() for dialog in edited)]
        if self._is_ending or not names:
            return self.end()

        def show() -> None:
            if self.workspace and not edited:
                self.workspace.drafts.select(drafts[0].key)

        self.come_forward()
        answers = {"Show me": show, "Quit without saving": self.end}
        dialogs.ask(
            edited[-1] if edited else self, "There are unsaved changes", f"In {', '.join(names)}.", answers
        )
        return None

    def end(self) -> None:
        """Quits once deliveries in flight have finished. Called a second time, it offers not to wait."""
        workspace, home = self.workspace, self.home
        if self._is_ending:
            if workspace and not self._has_ended:
                details = (
                    "If you don't wait, they are tried again the next time Dispatcher starts. A mail may "
                    "then go out twice."
                )
                answers = {"Quit now": workspace.context.controller.engine.kill}
                dialogs.ask(self, "Some deliveries are still in progress", details, answers, leave="Wait")
            return
        self._is_ending, layout = True, self._current_layout()
        background.ignore_results(self, "open")
        self._status.setText(
            "Some deliveries are still in progress. If you can't wait for them, close the window again."
        )
        if workspace:
            workspace.context.close()
            workspace.setEnabled(False)
            for action in self.commands.all:
                action.setEnabled(action is self.commands.quit)

        def close() -> None:
            with suppress(OSError):
                saved_layout.save(home, layout)
            if workspace:
                workspace.context.controller.close()

        background.run(self, close, self._finish_closing, self._finish_closing)

    def _current_layout(self) -> dict[str, Any]:
        states = {f"split {splitter.objectName()}": splitter.saveState() for splitter in self._splitters()}
        states["geometry"] = self.saveGeometry()
        layout = self._layout | {
            name: bytes(state.toBase64().data()).decode() for name, state in states.items()
        }
        if self.workspace:
            layout |= {"profile": self.workspace.drafts.key, "tab": TABS[self.workspace.tabs.currentIndex()]}
            layout["log"] = self.workspace.log.fold_button.isChecked()
        return layout

    def _finish_closing(self, _: object) -> None:
        self._has_ended = True
        self.close()
        self.ended.emit()
