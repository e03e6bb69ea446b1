import random

import pytest

from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.window import differences, file_history
from dispatcher_gui.app.window.toml_edit import revised
from dispatcher_gui.engine.edits import versions
from dispatcher_gui.engine.edits.versions import VersionStore
from dispatcher_gui.model.validation import InvalidError

MAIL, FOLDER = {"type": "email", "to": ["a@example.com"]}, {"type": "folder", "path": "out"}


def between(old, new):
    return differences.between_profiles(revised("", old).encode(), revised("", new).encode())


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ([MAIL, FOLDER], [FOLDER], "Target 1 (E-mail) was removed, with To: “a@example.com”."),
        ([MAIL, FOLDER], [FOLDER, MAIL], "The targets were put in another order."),
        (
            [MAIL],
            [{**MAIL, "to": ["a@example.com", "b@example.com"]}],
            "Target 1 (E-mail): “To” gained “b@example.com”.",
        ),
        (
            [MAIL],
            [{**MAIL, "subject": "For {{ name }}"}],
            "Target 1 (E-mail): “Subject” was set to “For ‹file name›”.",
        ),
        ([FOLDER], [{**FOLDER, "path": "new"}, FOLDER], "Target 1 (Folder) was added, with Folder: “new”."),
    ],
)
def test_a_change_to_the_targets_is_said_in_words(old, new, words):
    assert between({"targets": old}, {"targets": new}) == [words]


def test_no_change_to_a_profile_is_called_a_change_of_layout():
    chance = random.Random(1)

    def profile():
        tables = [{**FOLDER, "path": chance.choice("ab")}, MAIL, {**MAIL, "cc": [chance.choice("xy")]}]
        return {"targets": chance.choices(tables, k=chance.randint(1, 3))}

    for _ in range(200):
        old, new = profile(), profile()
        assert (between(old, new) == ["Only comments or layout changed."]) == (old == new)


def test_a_change_far_into_a_templates_line_is_shown():
    [words] = differences.between_templates(b"a\n" + b"x" * 500 + b" 10%", b"a\n" + b"x" * 500 + b" 12%")
    assert words.startswith("Line 2 was changed from “…") and words.endswith("12%”.")


def test_a_running_engine_keeps_the_edits_of_a_template_and_one_is_restored(home):
    home.profile("inbox", targets=[{**FOLDER, "template": "note.txt.tml"}])
    for text in "Dear {{ name }}", "Hello {{ name }}":
        home.write("templates/note.txt.tml", text)
        home.run("run", "--once")
    path = home / "templates/note.txt.tml"
    first, _ = VersionStore(home.model).versions_of(path)
    with HomeService(home.model) as service:
        assert path in file_history.files_of_profile(service, "inbox")
        file_history.restore(service, first)
    assert path.read_text() == "Dear {{ name }}"


@pytest.mark.parametrize("line", ['password = "hunter2"', "url = 'sftp://ann:hunter2@example.com/in'"])
def test_a_password_typed_into_a_profile_is_not_kept_and_that_version_is_not_restored(home, line):
    path = home.write("profiles/a.toml", f'[source]\ntype = "remote"\n{line}\n')
    [entry] = file_history.entries(home.model, [path])
    assert b"***" in entry.version.content() and b"hunter2" not in entry.version.content()
    with HomeService(home.model) as service, pytest.raises(InvalidError):
        file_history.restore(service, entry.version)


def test_the_history_follows_a_renamed_profile_and_drops_the_oldest_versions(home, monkeypatch):
    monkeypatch.setattr(versions, "MOST_VERSIONS", 3)
    store = VersionStore(home.model)
    for number in range(5):
        path = home.write("profiles/a.toml", f'name = "{"x" * number}"')
        store.notice_edits()
    renamed = path.rename(path.with_name("b.toml"))
    store.notice_edits()
    assert [version.content().count(b"x") for version in store.versions_of(renamed)] == [2, 3, 4]
