"""Target Setup: its summaries, the options that it shows, and new templates."""

import io
import json

import docx
import openpyxl
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QLineEdit

from dispatcher_gui.app.window import template_files
from dispatcher_gui.formats import builder
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.recipes import Piece, Recipe, Rules, Template
from tests.ui.driver import pause, settle

TARGETS = [
    {"type": "email", "to": ["{{ row.Email }}"], "when": "row.Email", "convert": "pdf", "stamp": "COPY"},
    {"type": "printer", "printer": "office", "when": "not row.Email"},
]


def open_targets(open_window):
    user = open_window()
    user.tab("Target Setup")
    user.find("Remove this target")
    return user


def boxes(user):
    return {box.accessibleName() for box in user.all(QLineEdit)}


def test_targets_are_lines_with_their_conditions_until_one_is_opened(home, open_window):
    home.profile("inbox", targets=TARGETS)
    user = open_targets(open_window)
    for words in "E-mail: ‹row's Email›", "as PDF, stamped", "only when row's Email is filled in":
        user.sees(words)
    user.sees("every target whose condition it meets")
    assert "{{" not in user.text() and not boxes(user)
    user.click("Open or close this target", nth=1)
    user.type("Printer", "upstairs")
    user.sees("Printer: upstairs")
    user.click("Open or close this target", nth=1)
    assert not boxes(user)


def test_a_form_shows_only_the_options_that_apply(home, open_window):
    home.profile("inbox")
    user = open_targets(open_window)
    user.click("More options")
    user.choose("Convert to", "PDF")
    assert "Letterhead" in boxes(user) and "Delimiter" not in boxes(user)
    user.type("Stamp", "COPY")
    user.choose("Convert to", "Comma")
    assert {"Delimiter", "Stamp"} <= boxes(user) and "Letterhead" not in boxes(user)
    user.choose("Convert to", "No conversion")
    user.choose("Select a target type", "Printer")
    user.click("More options")
    assert "Letterhead" in boxes(user) and not {"Delimiter", "Protect with password"} & boxes(user)


def test_nothing_moves_while_a_mistake_is_typed_and_corrected(home, open_window):
    home.profile("inbox", targets=[{"type": "email", "to": ["a@example.com"]}])
    user = open_targets(open_window)

    def places():
        settle()
        return [user.find(name).mapTo(user.window, QPoint()) for name in ("To", "Cc", "Subject", "Template")]

    pause(50)
    before = places()
    for text, is_wrong in ("not an address " * 9, True), ("a@example.com", False):
        user.type("Cc", text)
        user.until(lambda is_wrong=is_wrong: bool(user.find("Cc").property("wrong")) == is_wrong)
        assert places() == before


def test_a_mail_target_offers_to_set_the_server_until_there_is_one(home, open_window):
    home.profile("inbox", targets=TARGETS)
    user = open_targets(open_window)
    user.sees("No mail server is set")
    user.click("Set the mail server")
    user.type("Mail server", "127.0.0.1")
    user.finish("Save")
    user.until(lambda: "No mail server is set" not in user.text())


def test_a_mails_text_starts_as_plain_words_and_has_a_history(home, open_window):
    home.profile("inbox", targets=[{"type": "email", "to": ["a@example.com"], "makeup": "body"}])
    user = open_targets(open_window)
    user.click("Edit Template")
    assert user.find("Text").toPlainText() == "‹title›\n\n‹text›\n"
    user.type("Text", "Hello\n‹text›")
    user.finish("Save")
    assert (home / "templates" / user.find("Template").text()).read_text() == "Hello\n{{ text }}"
    user.click("Edit Template")
    user.click("History")
    user.until(lambda: user.rows("Versions"))


def test_a_pdfs_layout_can_be_written_in_word_with_the_samples_columns(home, open_window, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: not opened.append(url.fileName()))
    home.profile("inbox", targets=[{"type": "folder", "path": "out", "convert": "pdf"}])
    home.drop("inbox/a.csv", "Part,Unit price\nBolt,1.50\n")
    user = open_targets(open_window)
    user.until(lambda: user.window.workspace.context.sample.latest())
    user.click("Edit Template")
    user.finish("In Word")
    user.until(lambda: opened)
    assert opened == [user.find("Template").text()] == ["template-1.docx"]
    [table] = docx.Document(home / "templates/template-1.docx").tables
    assert [cell.text for cell in table.rows[0].cells] == ["Part", "Unit price"]


CELLS = {
    "csv": lambda data: data.decode("utf-8-sig").splitlines() == ["Part,Unit price", '"Bolt, <M8>",1.50'],
    "tab": lambda data: data.decode("utf-8-sig").splitlines()[1].endswith("\t1.50"),
    "json": lambda data: json.loads(data) == [{"Part": "Bolt, <M8>", "Unit price": "1.50"}],
    "xml": lambda data: b'<cell column="Part">Bolt, &lt;M8&gt;</cell>' in data,
    "asc": lambda data: b"Bolt, <M8>" in data and b"<t" not in data,
    "htm": lambda data: b"<td>Bolt, &lt;M8&gt;</td>" in data,
    "docx": lambda data: docx.Document(io.BytesIO(data)).tables[0].cell(1, 0).text == "Bolt, <M8>",
    "xlsx": lambda data: openpyxl.load_workbook(io.BytesIO(data)).active["B4"].value == 1.5,
}


@pytest.mark.parametrize("output", CELLS)
def test_a_new_template_starts_in_its_outputs_type_and_works_as_it_is(home, tmp_path, output):
    home.model.create()
    if output in template_files.OFFICE_TYPES:
        path = template_files.create_office_template(home.model, output, ["Part", "Unit price"])
        template = Template(path.name, path.read_bytes(), "")
    else:
        document, text = template_files.read_text_template(home.model, "", output)
        template = Template(document.path.name, text.encode(), "")
    table = File.of("a.csv", b'Part,Unit price\n"Bolt, <M8>",1.50\n')
    made = builder.build(Recipe("out", (Piece(table, "", template),)), Rules(), Spool(str(tmp_path)))
    assert CELLS[output](made.read()), made.read()
