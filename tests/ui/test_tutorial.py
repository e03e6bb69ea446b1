import re

import pypdfium2
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QLabel, QTableWidget, QTreeView

from tests.ui import tutorial


def words_shown(user):
    menu = QApplication.activePopupWidget()
    yield from user.tabs()
    yield from (each.text() for each in (menu.actions() if menu else ()))
    yield from (each.text().strip() for kind in (QLabel, QAbstractButton) for each in user.all(kind))
    yield from (each.currentText() for each in user.all(QComboBox))
    for table in user.all(QTableWidget) + user.all(QTreeView):
        yield from (cell for row in user.rows(table.accessibleName()) for cell in row)


def test_the_tutorial_works_as_written(open_window, mail_server, tmp_path):
    user, shown, pictures = open_window(), set(), []

    def look(picture=None):
        shown.update(words_shown(user))
        pictures.extend([f"../images/tutorial-{picture}.png"] if picture else [])

    tutorial.follow(user, tmp_path / "Documents", mail_server, look)

    filed, page = tmp_path / "Documents/Orders out", tutorial.PAGE.read_text("utf-8")
    assert sorted(each.name for each in filed.iterdir()) == ["monday.pdf", "tuesday.pdf", "wednesday.pdf"]
    assert (
        "Quayside Cafe" in pypdfium2.PdfDocument(filed / "tuesday.pdf")[0].get_textpage().get_text_bounded()
    )
    mail = mail_server.mails[-1]
    assert (mail.recipients, [*mail.attachments]) == (["accounts@example.com"], ["wednesday.xlsx"])
    assert {*re.findall(r"\*\*(.+?)\*\*", page)} - shown == set()
    assert re.findall(r"\((\.\./images/.+?)\)", page) == pictures
    assert all((tutorial.PAGE.parent / each).exists() for each in pictures)
