import tomllib
import zipfile

import pytest

from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.window import profile_transfer as transfer
from dispatcher_gui.model.errors import SetupError

FOLDER = {"type": "folder", "path": "out"}


def exported(home, path):
    with HomeService(home.model) as service:
        transfer.export_profile(service, "a", path)
    return transfer.read_exported(path)


def imported(home, profile, answers=None):
    with HomeService(home.model) as service:
        key = transfer.import_profile(service, profile, answers or {})
    return tomllib.loads((home / f"profiles/{key}.toml").read_text())


@pytest.mark.parametrize(
    "target",
    [
        {"type": "http", "url": "https://example.com/in", "token": "env:HUNTER2"},
        {"type": "http", "url": "https://example.com/in?x=1&api_key=HUNTER2"},
        {"type": "http", "url": "https://example.com/hooks/HUNTER2abcdefghijklmnopqrst"},
        {
            "type": "http",
            "url": "https://example.com/in",
            "headers": {"X-Client": "HUNTER2", "Accept": "text/csv"},
        },
        {"type": "http", "url": "https://example.com/{{ secret('keyring:HUNTER2') }}"},
        {"type": "notify", "urls": "keyring:HUNTER2"},
        {**FOLDER, "convert": "pdf", "protect": "HUNTER2"},
        {**FOLDER, "convert": "pdf", "protect": "file:HUNTER2"},
    ],
)
def test_no_secret_is_exported_and_each_is_asked_for(home, tmp_path, target):
    path = home.profile("a", targets=[target])
    path.write_text("# The password is HUNTER2\n" + path.read_text())
    profile = exported(home, tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert b"HUNTER2" not in archive.read("profile.toml")
    [asked] = [field for field in transfer.questions(profile) if field.shape.widget == "secret"]
    assert "env:MINE" in str(imported(home, profile, {asked.key: "env:MINE"})["targets"])


def test_an_imported_profile_cannot_name_a_secret_of_its_new_home(home):
    target = {
        "type": "http",
        "url": "https://example.com/{{ secret('env:BANK') }}",
        "token": "file:secrets/bank",
    }
    profile = transfer.ExportedProfile({"source": {"type": "manual"}, "targets": [target]}, {})
    written = imported(home, profile)
    assert "bank" not in str(written).lower() and written["enabled"] is False


def test_a_template_whose_name_is_taken_goes_into_its_own_folder_with_its_pictures(home, tmp_path):
    home.write("templates/t.htm.tml", '<img src="logo.svg"> "../settings.toml"')
    home.write("templates/logo.svg", "<svg>ours</svg>")
    home.write("settings.toml", "workers = 1")
    home.profile("a", targets=[{**FOLDER, "template": "t.htm.tml"}])
    profile = exported(home, tmp_path / "a.zip")
    assert sorted(map(str, profile.templates)) == ["logo.svg", "t.htm.tml"]
    home.write("templates/logo.svg", "<svg>theirs</svg>")
    written = imported(home, profile)
    assert (written["name"], written["targets"][0]["template"]) == ("a (2)", "a-2/t.htm.tml")
    assert "ours" in (home / "templates/a-2/logo.svg").read_text()
    assert "theirs" in (home / "templates/logo.svg").read_text()


def test_a_template_from_outside_the_home_travels_too(home, tmp_path):
    (template := tmp_path / "t.txt.tml").write_text("{{ name }}")
    home.profile("a", targets=[{**FOLDER, "template": str(template)}])
    written = imported(home, exported(home, tmp_path / "a.zip"))
    assert (home / "templates" / written["targets"][0]["template"]).read_text() == "{{ name }}"


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ({"notes.txt": ""}, "isn't a profile"),
        ({"profile.toml": "", "templates/../settings.toml": ""}, "unusable name"),
        ({"profile.toml": '[[targets]]\ntype = "folder"\ntemplate = "t.tml"'}, "lacks t.tml"),
    ],
)
def test_a_file_that_is_not_an_export_is_refused_with_the_reason(tmp_path, members, reason):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    with pytest.raises(SetupError, match=reason):
        transfer.read_exported(tmp_path / "a.zip")
