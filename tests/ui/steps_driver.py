"""What a user does on the Steps tab."""

import tomllib

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from dispatcher_gui.ui.steps.card import StepCard
from tests.ui.driver import LEFT, pause, settle


def add_step(user, title):
    user.click("Add step")
    user.pick_from_menu(title)


def wait_for_sample(user):
    """Until the steps have all been tried on it."""
    session = user.window.workspace.context.sample
    user.until(lambda: session.packet and not session.is_busy, "the sample")


def open_card(user, name):
    card = user.find(name)
    settle()
    QTest.mouseClick(card, LEFT, pos=QPoint(14, 14))


def drag(widget, start, end):
    settle()
    QTest.mousePress(widget, LEFT, pos=start)
    for share in 1, 2, 3, 4:
        QTest.mouseMove(widget, start + (end - start) * share / 4)
    QTest.mouseRelease(widget, LEFT, pos=end)
    pause(1)


def saved_profile(user, home, key):
    user.click("Save")
    user.until(lambda: not user.window.workspace.drafts.unsaved, "the profile to be saved")
    return tomllib.loads((home / f"profiles/{key}.toml").read_text("utf-8"))


def ticked_columns(user):
    return {each.name: [*each.cells] for each in user.find("Sample table").columns if each.is_ticked}


def shows_columns(user, wanted):
    user.until(lambda: [*ticked_columns(user).items()] == [*wanted.items()], f"the columns {wanted}")


def _heading(user, name, offset):
    """The table's headings, and a point in one of them."""
    table = user.find("Sample table")
    user.until(lambda: name in [each.name for each in table.columns] and table.horizontalHeader().isEnabled())
    position, headings = [each.name for each in table.columns].index(name), table.horizontalHeader()
    table.scrollTo(table.model().index(0, position))
    return headings.viewport(), QPoint(headings.sectionViewportPosition(position) + offset, 12)


def tick_heading(user, name):
    headings, point = _heading(user, name, 15)
    QTest.mouseClick(headings, LEFT, pos=point)


def rename_heading(user, name, new_name):
    headings, point = _heading(user, name, 40)
    QTest.mouseDClick(headings, LEFT, pos=point)
    user.type("New name", new_name)
    QTest.keyClick(user.find("New name"), Qt.Key.Key_Return)


def drag_heading(user, name, onto):
    """Leftwards."""
    headings, end = _heading(user, onto, 6)
    drag(headings, _heading(user, name, 40)[1], end)
    QApplication.processEvents()


def open_form(user):
    """That of the selected step."""
    return user.until(lambda: [card.form for card in user.all(StepCard) if card.form])[0]
