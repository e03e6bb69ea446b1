import pytest

from dispatcher_gui.app.checks import check_home
from dispatcher_gui.app.dry_run import open_dry_run
from dispatcher_gui.formats.pages import programs
from tests.support.word import word_template

FOLDER, PRINTER = {"type": "folder", "path": "out"}, {"type": "printer", "printer": "socket://127.0.0.1:9"}
PDF, LETTERS = FOLDER | {"convert": "pdf"}, FOLDER | {"template": "letter.docx"}
FIELDS = [{"type": "fields", "read": [{"name": "order", "after": "Order:"}]}]


@pytest.mark.parametrize(
    ("pattern", "steps", "target", "needed"),
    [
        (".*", [], LETTERS, ""),
        (".*", [], LETTERS | {"convert": "pdf"}, "LibreOffice"),
        (".*", [], PDF, ""),
        (r".*\.docx", [], FOLDER | {"convert": "zip"}, ""),
        (r".*\.docx?", [], PDF, "LibreOffice"),
        (r".*\.(pdf|DOCX)", FIELDS, FOLDER, "LibreOffice"),
        (r".*\.docx", [], PRINTER, "LibreOffice"),
        (r".*\.rtf", [], PDF, "LibreOffice"),
        (r".*\.rtf", [], FOLDER | {"convert": "asc"}, ""),
        (r".*\.ps", [], PDF, "Ghostscript"),
        (r".*\.csv|.*[.]ps", [], FOLDER | {"convert": "asc"}, "Ghostscript"),
        (r".*\.ps", FIELDS, FOLDER, "Ghostscript"),
        (r".*\.ps", [], PRINTER, "Ghostscript"),
        (r".*\.ps", [], PRINTER | {"format": "ps"}, ""),
        (r".*\.ps", [], FOLDER | {"convert": "zip"}, ""),
        (r"ps-slips.*\.psv", [], PDF, ""),
    ],
)
def test_check_names_a_needed_program_only_while_it_is_missing(
    home, monkeypatch, pattern, steps, target, needed
):
    def named(found):
        for program in "libreoffice", "ghostscript":
            monkeypatch.setattr(programs, program, lambda: found)
        with open_dry_run(home.model) as trial:
            assert "in" in trial.profiles.good
            said = repr(list(check_home(trial)))
        return "".join(name for name in ("LibreOffice", "Ghostscript") if f"needs {name}" in said)

    home.write("templates/letter.docx", word_template("words").data)
    home.profile("in", targets=[target], pattern=pattern, steps=steps)
    assert named(found=None) == needed
    assert named(found="the program") == ""
