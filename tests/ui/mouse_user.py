"""A user who does everything but the typing with the mouse, and whose clicks are counted."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit

from dispatcher_gui.ui.pages.canvas import PageCanvas
from dispatcher_gui.ui.widgets.picker import FilePicker
from tests.ui.driver import LEFT, pause, settle


class MouseUser(QObject):
    """Counts every press of the mouse's button that the application gets, in the file picker too."""

    def __init__(self, driver):
        super().__init__(driver.window)
        self.driver, self.clicks, self._last = driver, 0, None
        driver.window.resize(1366, 728)
        QApplication.instance().installEventFilter(self)

    def __getattr__(self, name):
        return getattr(self.driver, name)

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.MouseButtonPress and event.timestamp() != self._last:
            self.clicks, self._last = self.clicks + 1, event.timestamp()  # A press may reach several widgets.
        return False

    def fill(self, name, text):
        """Clicks in the box unless the cursor is there already."""
        box = self.find(name, QLineEdit)
        if self.front.focusWidget() is not box:
            settle()
            QTest.mouseClick(box, LEFT)
            box.setFocus()
        self.type_in(box, str(text))

    def browse(self, name, path):
        """The picker opens in the folder that was last used, which must be that of `path`."""
        self.click(f"Browse for {name}")
        self.until(lambda: isinstance(self.front, FilePicker))
        self.select("Files", path.name)
        self.front.parentWidget().activateWindow()
        self.finish("Choose")

    def take(self, name, start):
        combo = self.find(name, QComboBox)
        position = self.until(lambda: combo.findText(start, Qt.MatchFlag.MatchStartsWith) + 1, start) - 1
        settle()
        QTest.mouseClick(combo, LEFT)
        view, index = combo.view(), combo.model().index(position, 0)
        # For a double click's time, by a coarse timer, a combo box ignores a click in its list.
        pause(QApplication.doubleClickInterval() * 3 // 2)
        QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(index).center())
        assert combo.currentText().startswith(start)

    def has_answer(self, name, start):
        self.until(lambda: self.find(name, QComboBox).currentText().startswith(start), f"{name}: {start}")

    def click_word(self, text):
        canvas = self.until(lambda: [each for each in self.all(PageCanvas) if each.page], "a page")[0]
        settle()
        [word] = [word for word in canvas.page.words if word.text == text]
        QTest.mouseClick(canvas, LEFT, pos=canvas.on_screen(word.box).center().toPoint())
