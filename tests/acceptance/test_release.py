"""What is shipped: the wheel, the licences and the desktop's files. packaging/ has the slow trials."""

import configparser
import email
import importlib
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.homes import dispatcher, environment

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.fixture
def licences(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "packaging")
    yield importlib.import_module("licences")
    del sys.modules["licences"], sys.modules["dependencies"]


def shipped(folder):
    files = (path for path in (ROOT / folder).rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(ROOT).as_posix() for path in files}


def test_the_wheel_holds_everything_and_converts_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    bundled = {f"dispatcher_gui/bundled/{name}" for name in shipped("resources") | shipped("profiles")}
    manual = {name for name in held if name.startswith("dispatcher_gui/bundled/manual/")}
    assert held - manual == shipped("dispatcher_gui") | bundled
    assert "dispatcher_gui/bundled/manual/index.html" in manual

    (about,) = site.glob("*.dist-info")
    stated = email.message_from_string((about / "METADATA").read_text("utf-8"))
    assert all((about / "licenses" / name).exists() for name in stated.get_all("License-File"))
    assert "MIT" in stated["License-Expression"]

    (tmp_path / "a.csv").write_text("town,total\nŘeka,12.50\n", "utf-8")
    outside = {"env": {"PYTHONPATH": str(site)}, "cwd": tmp_path}
    where = "from dispatcher_gui.model.bundled import RESOURCES; print(RESOURCES)"
    assert dispatcher("-c", where, command=[sys.executable], **outside).stdout.startswith(str(site))
    dispatcher("--home", "home", "convert", "a.csv", "a.pdf", **outside)
    assert b"DejaVu" in (tmp_path / "a.pdf").read_bytes()


def test_the_changelog_names_this_version():
    assert f"\n## {PROJECT['version']}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_no_library_is_only_under_the_gpl_and_each_has_its_text(licences):
    needed = licences.dependencies.installed("all")
    assert {"pyside6-essentials", "paramiko"} < {*needed}
    named = {name: licences.name_of(name, found) for name, found in needed.items()}
    assert {name: licence for name, licence in named.items() if not licences.may_be_linked(licence)} == {}
    assert [name for name, found in needed.items() if not licences.texts(name, found)] == []


@pytest.mark.parametrize(
    ("licence", "allowed"),
    [
        ("LGPL-3.0-only OR GPL-2.0-only", True),
        ("GNU Library or Lesser General Public License (LGPL)", True),
        ("GPL-3.0-or-later", False),
        ("AGPL-3.0-only OR GPL-2.0-only", False),
        ("MIT AND GPL-2.0-only", False),
        ("GNU General Public License v2 (GPLv2)", False),
        ("", False),
    ],
)
def test_a_licence_must_offer_something_other_than_the_gpl(licences, licence, allowed):
    assert licences.may_be_linked(licence) == allowed


def test_the_page_of_licences_lists_every_library_that_is_asked_for():
    page = (ROOT / "docs/admin/licences.md").read_text("utf-8")
    extras = PROJECT["optional-dependencies"]
    lines = [
        *PROJECT["dependencies"],
        *(need for name in {*extras} - {"all", "app", "test"} for need in extras[name]),
    ]
    needs = [need for need in map(Requirement, lines) if need.marker is None]
    unlisted = [need.name for need in needs if f"| {canonicalize_name(need.name)} |" not in page]
    assert unlisted == [], "run packaging/licences.py"


def test_the_menu_entry_starts_the_app_where_it_is_and_can_be_removed(tmp_path):
    shutil.copytree(ROOT / "packaging/app", app := tmp_path / "100% $ure")
    shutil.copy(ROOT / "resources/icons/dispatcher.svg", app)
    own = {"env": environment(XDG_DATA_HOME=str(data := tmp_path / "data")), "check": True}
    subprocess.run([app / "add-to-menu"], **own)
    (entries := configparser.RawConfigParser()).read(data / "applications/dispatcher.desktop")
    assert entries["Desktop Entry"]["Exec"] == rf'"{tmp_path}/100%% \\$ure/dispatcher"'
    assert [icon.stem for icon in data.rglob("*.svg")] == [entries["Desktop Entry"]["Icon"]]
    subprocess.run([app / "add-to-menu", "--remove"], **own)
    assert not any(path.is_file() for path in data.rglob("*"))
