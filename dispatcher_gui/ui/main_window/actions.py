"""The window's menus and toolbar. They are there from the first paint, and work once the home is open."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolButton, QWidget

from dispatcher_gui.ui.widgets import theme
from dispatcher_gui.ui.widgets.basic import named, styled
from dispatcher_gui.ui.widgets.manual import open_manual

TABS = ("Profile Setup", "Source Setup", "Steps", "Target Setup", "Packets", "Overview", "Notifications")


class WindowActions:
    """The window's commands, and the menus and toolbar that hold them."""

    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self.all: list[QAction] = []
        add = self._add_action
        self.start = add("&Start all", "F5", "start", "Start")
        self.start_one = add("Start s&elected", "Ctrl+F5")
        self.stop = add("S&top all", "F6", "stop", "Stop")
        self.stop_one = add("Stop se&lected", "Ctrl+F6")
        self.run = add("&Run now", "Ctrl+R", "run")
        self.new = add("&New", "Ctrl+N", "new")
        self.recipes = add("New from a re&cipe…", "Ctrl+Shift+N")
        self.edit = add("Ed&it…", "Ctrl+E")
        self.save = add("S&ave", "Ctrl+S")
        self.preview = add("&Preview…", "Ctrl+P", "preview", "Preview")
        self.duplicate = add("D&uplicate", "Ctrl+D", "duplicate")
        self.delete = add("&Delete…", "", "delete", "Delete")
        self.history = add("&History…", "Ctrl+H")
        self.export, self.import_ = add("E&xport…"), add("I&mport…")
        self.build = add("&Build packet…", "Ctrl+B")
        self.catalog = add("Search the &catalog…", "Ctrl+K")
        self.settings = add("&Settings…", "Ctrl+,", "settings", "Settings")
        self.folder = add("Show the &home folder")
        self.find = add("&Find packets", "Ctrl+F")
        self.tabs = [add(name, f"Ctrl+{number}") for number, name in enumerate(TABS, 1)]
        self.quit, self.about = add("&Quit", "Ctrl+Q", enabled=True), add("&About Dispatcher", enabled=True)
        self.manual = add("&Manual", "F1", enabled=True)
        self.manual.triggered.connect(lambda: open_manual(window))
        self.appearance = QActionGroup(window)
        for key, text in theme.APPEARANCES.items():
            choice = self.appearance.addAction(text)
            choice.setCheckable(True)
            choice.setData(key)
        self._build_menus()
        self._build_toolbar()

    def _add_action(
        self, text: str, keys: str = "", icon: str = "", toolbar_text: str = "", enabled: bool = False
    ) -> QAction:
        action = QAction(text, self._window)
        self.all.append(action)
        action.setEnabled(enabled)
        action.setShortcut(QKeySequence(keys))
        action.setIconVisibleInMenu(False)
        shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(text.replace("&", "").rstrip("…") + (f" ({shortcut})" if keys else ""))
        if icon:
            action.setIcon(theme.icon(icon))
            action.setIconText(toolbar_text or text.replace("&", ""))
        return action

    def _build_menus(self) -> None:
        groups = {
            "&File": ([self.settings, self.folder], [self.quit]),
            "&Profile": (
                [self.new, self.recipes, self.duplicate],
                [self.edit, self.save, self.preview],
                [self.history, self.export, self.import_],
                [self.delete],
            ),
            "&Monitor": ([self.start, self.stop], [self.start_one, self.stop_one, self.run]),
            "&View": (self.tabs, [self.find], self.appearance.actions()),
            "&Tools": ([self.build, self.catalog],),
            "&Help": ([self.manual], [self.about]),
        }
        for title, sections in groups.items():
            menu = self._window.menuBar().addMenu(title)
            for actions in sections:
                menu.addSeparator()
                menu.addActions(actions)

    def _build_toolbar(self) -> None:
        bar = self._window.addToolBar("Toolbar")
        bar.setObjectName("toolbar")
        bar.setMovable(False)
        bar.setIconSize(QSize(18, 18))
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._window.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        for actions in (
            [self.start, self.stop, self.run],
            [self.new, self.duplicate, self.delete],
            [self.preview],
        ):
            if bar.actions():
                bar.addSeparator()
            bar.addActions(actions)
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        bar.addWidget(gap)
        bar.addAction(self.settings)
        variants = {
            self.start: [self.start_one],
            self.stop: [self.stop_one],
            self.new: [self.recipes, self.import_],
        }
        for action in bar.actions():
            if isinstance(button := bar.widgetForAction(action), QToolButton):
                named(button, action.iconText())
                if action in variants:
                    menu = QMenu(button)
                    menu.addActions([action, *variants[action]])
                    button.setMenu(menu)
                    button.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
                    styled(button, True, "split")
