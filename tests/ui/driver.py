"""Uses the real window as a person would: by what things are called, with clicks and keys."""

from time import monotonic

from PySide6.QtCore import QEvent, QEventLoop, QObject, QPoint, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent, QInputMethodEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDialog,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QTabWidget,
    QTreeWidget,
    QTreeWidgetItemIterator,
    QWidget,
)
from shiboken6 import isValid

from dispatcher_gui.ui.main_window.window import MainWindow
from dispatcher_gui.ui.widgets.picker import FilePicker

LEFT = Qt.MouseButton.LeftButton
_DEEPEST_LAYOUT = 20


def pause(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def settle():
    """A layout tells the one around it of a change only at the event loop's next turn.

    Until that reaches the scroll area, the fields of a form that has grown are squeezed, and a click can miss.
    """
    QApplication.sendPostedEvents(None, QEvent.Type.MetaCall)
    for _ in range(_DEEPEST_LAYOUT):
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)


def press(button):
    settle()
    presses = []
    connection = button.pressed.connect(lambda: presses.append(True))
    QTest.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))
    QObject.disconnect(connection)
    assert presses, f"the click missed {button.accessibleName()}, whose size is {button.size()}"
    pause(1)


def column_titles(view):
    model = view.model()
    return [model.headerData(number, Qt.Orientation.Horizontal) for number in range(model.columnCount())]


class Driver:
    """The main window on one home, with methods that act as its user."""

    def __init__(self, home):
        self.window, self.has_ended = MainWindow(home), False
        self.window.ended.connect(lambda: setattr(self, "has_ended", True))
        self.window.resize(1280, 720)
        self.window.show()

    def opened(self):
        self.until(lambda: self.window.workspace)
        return self

    def quit(self):
        if not self.has_ended:
            self.window.end()
            self.until(lambda: self.has_ended)
        if isValid(self.window):
            self.window.deleteLater()
            pause(1)

    def until(self, condition, what=None, timeout=60):
        deadline = monotonic() + timeout
        while not (result := condition()):
            assert monotonic() < deadline, (
                f"gave up waiting for {what or condition}. It shows:\n{self.text()}"
            )
            pause(15)
        return result

    @property
    def front(self):
        """The dialog that was opened last, or else the window."""
        dialogs = [dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible()]
        return dialogs[-1] if dialogs else self.window

    def all(self, kind=QWidget):
        front = self.front
        return [
            widget for widget in front.findChildren(kind) if widget.isVisible() and widget.window() is front
        ]

    def find(self, name, kind=QWidget, nth=0):
        def found():
            usable = [
                widget for widget in self.all(kind) if widget.accessibleName() == name and widget.isEnabled()
            ]
            return usable[nth:]

        return self.until(found, f'"{name}"')[0]

    def text(self):
        return "\n".join(label.text() for label in self.all(QLabel))

    def sees(self, words):
        self.until(lambda: words in self.text(), repr(words))

    def click(self, name, nth=0):
        press(self.find(name, QAbstractButton, nth))

    def finish(self, name):
        """Clicks a dialog's button, and waits for the dialog to go."""
        self.find(name, QAbstractButton)
        dialog = self.front
        self.click(name)
        self.until(lambda: self.front is not dialog, "the dialog to close")

    def type(self, name, text, nth=0):
        self.type_in(self.find(name, nth=nth), text)

    def type_in(self, field, text):
        assert isinstance(field, QLineEdit | QPlainTextEdit)
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Delete)
        for number, line in enumerate(text.split("\n")):
            if number:
                QTest.keyClick(field, Qt.Key.Key_Return)
            if line.isascii():
                QTest.keyClicks(field, line)
            else:  # QTest has keys only for ASCII
                (typed := QInputMethodEvent()).setCommitString(line)
                QApplication.sendEvent(field, typed)

    def choose(self, name, start, nth=0):
        combo = self.find(name, QComboBox, nth)
        flags = Qt.MatchFlag.MatchStartsWith | Qt.MatchFlag.MatchCaseSensitive
        self.until(lambda: combo.findText(start, flags) >= 0, f"the choice {start}")
        self.choose_in(combo, combo.findText(start, flags))

    def choose_in(self, combo, position):
        index = combo.model().index(position, 0)
        combo.showPopup()
        combo.view().setCurrentIndex(index)
        QTest.keyClick(combo.view(), Qt.Key.Key_Return)
        pause(1)

    def tab(self, start):
        bar = self.until(lambda: self.all(QTabWidget))[0].tabBar()
        position = next(n for n in range(bar.count()) if bar.tabText(n).startswith(start))
        QTest.mouseClick(bar, LEFT, pos=bar.tabRect(position).center())

    def tabs(self):
        tabs = self.window.workspace.tabs
        return [tabs.tabText(n) for n in range(tabs.count())]

    def menu(self, text):
        [action] = [action for action in self.window.commands.all if action.text().replace("&", "") == text]
        self.until(action.isEnabled, text)
        action.trigger()

    def pick_from_menu(self, text):
        menu = self.until(QApplication.activePopupWidget)
        [action] = self.until(lambda: [action for action in menu.actions() if action.text() == text], text)
        QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())

    def keys(self, sequence):
        self.front.activateWindow()
        self.until(lambda: QApplication.activeWindow() is self.front)
        QTest.keySequence(QApplication.focusWidget() or self.front, sequence)

    def rows(self, name):
        """Of a table or a tree. A tree's open rows are followed by those inside them."""
        table = self.find(name, QAbstractItemView)
        cells = range(table.columnCount())
        if isinstance(table, QTreeWidget):
            return [[each.value().text(cell) for cell in cells] for each in QTreeWidgetItemIterator(table)]
        return [[table.item(row, cell).text() for cell in cells] for row in range(table.rowCount())]

    def shows_rows(self, name, wanted, columns=slice(0, 2)):
        self.until(lambda: [row[columns] for row in self.rows(name)] == wanted, f"{name} to show {wanted}")

    def _cell(self, name, text):
        """A table or tree, and the place of a cell with this text, scrolled into sight."""
        table = self.find(name, QAbstractItemView)
        flags = Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchCaseSensitive | Qt.MatchFlag.MatchRecursive

        def matches():
            model = table.model()
            tops = [model.index(0, column) for column in range(model.columnCount())]
            return [
                index
                for top in tops
                for index in model.match(top, Qt.ItemDataRole.DisplayRole, text, 1, flags)
            ]

        index = self.until(matches, text)[0]
        settle()
        table.scrollTo(index)
        return table, table.visualRect(index)

    def select(self, name, text, modifier=Qt.KeyboardModifier.NoModifier):
        table, place = self._cell(name, text)
        QTest.mouseClick(table.viewport(), LEFT, modifier, place.center())

    def open_row(self, name, text):
        """Clicks the arrow of a top row of a tree, which opens or closes it."""
        tree, place = self._cell(name, text)
        QTest.mouseClick(tree.viewport(), LEFT, pos=QPoint(8, place.center().y()))

    def tick_row(self, name, text):
        tree, place = self._cell(name, text)
        QTest.mouseClick(tree.viewport(), LEFT, pos=QPoint(14, place.center().y()))

    def right_click(self, name, text):
        table, place = self._cell(name, text)
        QTest.mouseClick(table.viewport(), Qt.MouseButton.RightButton, pos=place.center())
        event = QContextMenuEvent(
            QContextMenuEvent.Reason.Mouse, place.center(), table.mapToGlobal(place.center())
        )
        QApplication.sendEvent(table.viewport(), event)

    def pick(self, path):
        """Answers the file picker."""
        dialog = self.until(lambda: isinstance(self.front, FilePicker) and self.front, "a file picker")
        self.type("Name", str(path))
        press(next(button for button in dialog.buttons.buttons() if button.isDefault()))
        self.until(lambda: self.front is not dialog, "the picker to close")

    def log(self):
        if not self.find("Show the log").isChecked():
            self.click("Show the log")
        return self.find("Log", QPlainTextEdit).toPlainText()

    def select_part(self, start):
        """Selects a row of the Packet Builder's tree."""
        tree = self.find("Parts")
        item = tree.findItems(start, Qt.MatchFlag.MatchStartsWith | Qt.MatchFlag.MatchRecursive)[0]
        tree.scrollToItem(item)
        QTest.mouseClick(tree.viewport(), LEFT, pos=tree.visualItemRect(item).center())

    def shows_no_markup(self):
        assert {label.textFormat() for label in self.all(QLabel)} == {Qt.TextFormat.PlainText}
