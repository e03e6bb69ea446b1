"""PySide isn't told when Qt deletes an item that Qt made, so its wrapper stays registered at the item's address.

When another object is later made and deleted at that address, PySide writes to freed memory.
"""

import re
from pathlib import Path

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QTreeWidgetItem
from shiboken6 import Shiboken

from dispatcher_gui import ui
from dispatcher_gui.ui.widgets.tree import TreeRow, TreeWidget

RETURNS_AN_ITEM_OF_QT = re.compile(
    r"\.(invisibleRootItem|headerItem|(horizontal|vertical)HeaderItem|itemAt|itemAtPosition|takeAt)\("
)


def item_wrappers():
    return [wrapper for wrapper in Shiboken.getAllValidWrappers() if isinstance(wrapper, QTreeWidgetItem)]


def test_a_deleted_tree_leaves_no_wrapper_of_an_item(qapp):
    before = item_wrappers()
    tree = TreeWidget("Parts", [("Name", 0)])
    tree.fill([TreeRow(1, ["a"], [TreeRow(2, ["b"])]), TreeRow(3, ["c"])])
    tree.fill([TreeRow(2, ["b"]), TreeRow(3, ["c"], [TreeRow(1, ["a"])])])
    tree.deleteLater()
    QApplication.sendPostedEvents(tree, QEvent.Type.DeferredDelete)
    assert {*map(id, item_wrappers())} <= {*map(id, before)}


def test_neither_the_window_nor_its_tests_ask_for_an_item_that_qt_made():
    files = [*Path(ui.__file__).parent.rglob("*.py"), *Path(__file__).parent.glob("*.py")]
    calls = [
        f"{file.name}: {call[1]}"
        for file in files
        for call in RETURNS_AN_ITEM_OF_QT.finditer(file.read_text("utf-8"))
    ]
    assert calls == []
