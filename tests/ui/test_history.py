"""Undoing an edit, and passing a profile to a colleague."""

import tomllib
import zipfile

from dispatcher_gui.model.home import Home
from dispatcher_gui.system import secrets
from dispatcher_gui.system.accounts import current_person
from tests.ui import guides
from tests.ui.driver import Driver


def test_an_edit_in_the_window_and_one_in_the_file_are_listed_and_the_first_version_is_restored(
    home, open_window
):
    path = home.profile("inbox", targets=[{"type": "folder", "path": "out"}])
    original = path.read_text()
    user = open_window()
    user.click("Edit")
    user.type("Check every", "2m")
    user.finish("Save")
    user.sees("Saved inbox")
    path.write_text(path.read_text().replace('"out"', '"elsewhere"'))
    user.click("History")
    changes = [
        ["Target 1 (Folder): “Folder” was changed from “out” to “elsewhere”."],
        ["“Check every” was set to “2m”."],
        ["The first version."],
    ]
    user.shows_rows("Versions", changes, slice(3, 4))
    people = [row[2] for row in user.rows("Versions")]
    assert people[0].startswith("In the file") and people[1] == current_person()
    guides.restore_version(user, "The first version.", "from “elsewhere” to “out”")
    assert path.read_text() == original
    user.click("History")
    user.until(lambda: len(user.rows("Versions")) == 4)
    assert user.rows("Versions")[0][3].startswith("Restored the version of")


def test_a_profile_is_exported_and_imported_into_another_home(home, open_window, tmp_path):
    home.write("templates/letter.htm.tml", '<img src="logo.svg">{{ name }}')
    home.write("templates/logo.svg", "<svg/>")
    home.write("secrets/bank", "hunter2")
    remote = {"type": "remote", "url": "sftp://ann@127.0.0.1/in", "password": "file:secrets/bank"}
    home.profile("letters", targets=[{**remote, "template": "letter.htm.tml"}])
    user = open_window()
    guides.export_profile(user, exported := tmp_path / "letters.profile.zip")
    user.sees("Exported letters, letter.htm.tml, logo.svg")
    with zipfile.ZipFile(exported) as archive:
        assert b"bank" not in archive.read("profile.toml")
    user.quit()

    (other := Home(tmp_path / "other")).create()
    colleague = Driver(other).opened()
    try:
        guides.import_profile(colleague, exported)
        colleague.type("Source (Folder): Folder", "theirs")
        colleague.click("Set Target 1 (Folder on a server): Password")
        colleague.choose("Keep it", "In a file")
        colleague.type("Target 1 (Folder on a server): Password", "their own")
        colleague.finish("Keep")
        colleague.finish("Import")
        colleague.shows_rows("Profiles", [["letters", "off"]])
    finally:
        colleague.quit()
    profile = tomllib.loads((other.profiles / "letters.toml").read_text())
    assert profile["source"]["path"] == "theirs"
    assert secrets.resolve(profile["targets"][0]["password"], other) == "their own"
    assert sorted(path.name for path in other.templates.iterdir()) == ["letter.htm.tml", "logo.svg"]
