from PySide6.QtWidgets import QPlainTextEdit

from dispatcher_gui.formats.pages import programs

PDF = {"type": "folder", "path": "out", "convert": "pdf"}


def test_saving_a_profile_says_that_libreoffice_is_missing(home, open_window, monkeypatch):
    monkeypatch.setattr(programs, "libreoffice", lambda: None)
    path = home.profile("letters", name="Letters", targets=[PDF], pattern=r".*\.docx")
    user = open_window()
    user.tab("Source Setup")
    user.type("Folder", "post")
    user.click("Save")
    user.sees("Letters is saved, but needs another program")
    user.sees("Making pages of Word documents needs LibreOffice Writer")
    user.finish("Close")
    assert '"post"' in path.read_text()


def test_saving_a_profile_as_text_says_that_ghostscript_is_missing(home, open_window, monkeypatch):
    monkeypatch.setattr(programs, "ghostscript", lambda: None)
    path = home.profile("prints", targets=[PDF], pattern=r".*\.csv")
    user = open_window()
    user.click("Edit as text")
    user.front.findChild(QPlainTextEdit).setPlainText(path.read_text().replace("csv", "ps"))
    user.click("Save")
    user.sees("Reading PostScript files needs Ghostscript")
