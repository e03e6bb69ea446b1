"""The package in docs/admin/plugins.md, installed where only this test's commands see it."""

import os
import re
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.homes import dispatcher

CHECKOUT = Path(__file__).parents[2]
FILES = dict(
    re.findall(
        r"^`(\S+)`\n\n```\w+\n(.*?)```", (CHECKOUT / "docs/admin/plugins.md").read_text("utf-8"), re.M | re.S
    )
)
FILL_IN_THE_FORMS = """
import sys
from PySide6.QtWidgets import QApplication
from dispatcher_gui.model.home import Home
from dispatcher_gui.ui.main_window.safeguards import gui_thread_gc
from tests.ui.driver import Driver

application, home = QApplication([]), Home.locate(sys.argv[1])
with gui_thread_gc():
    user = Driver(home).opened()
    try:
        user.tab("Source Setup")
        user.choose("Select a source type", "Scanner log")
        user.sees("It must only ever grow.")
        user.find("Browse for Log file")
        user.type("Log file", "scanners.log")
        user.tab("Target Setup")
        user.choose("Select a target type", "Vault")
        user.sees("Keeps each output in a database file.")
        user.type("Database file", "vault.db")
        user.choose("Convert to", "Scanner pairs")
        user.click("Save")
        user.until(lambda: "vault.db" in (home.profiles / "scans.toml").read_text())
    finally:
        user.quit()
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    for name, text in FILES.items():
        (folder / "package" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "package" / name).write_text(text, "utf-8")
    install = (
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--disable-pip-version-check",
    )
    subprocess.run(
        [sys.executable, "-m", "pip", *install, "--target", folder / "site", folder / "package"], check=True
    )
    return {"PYTHONPATH": os.pathsep.join([str(folder / "site"), str(CHECKOUT)])}


def kept(home):
    with closing(sqlite3.connect(home / "vault.db")) as vault:
        return vault.execute("SELECT shelf, content FROM kept ORDER BY rowid").fetchall()


def test_a_profile_uses_all_four_and_takes_each_line_once(home, installed):
    home.write("profiles/scans.toml", FILES["profiles/scans.toml"])
    assert "is not a source type" in home.run("check", status=2).output
    home.write("scanners.log", "sku=A17;count=4\nsku=B")
    home.run("run", "--once", env=installed)
    home.write("scanners.log", "sku=A17;count=4\nsku=B2;count=1\n")
    home.run("run", "--once", env=installed)
    assert kept(home) == [("Scans", b"sku,count\r\nA17,4\r\n"), ("Scans", b"sku,count\r\nB2,1\r\n")]


def test_its_step_sets_a_field_or_fails_the_packet(home, installed):
    home.write("profiles/scans.toml", FILES["profiles/scans.toml"])
    home.write("scanners.log", "sku=A17;count=0\nsku=B2;count=5000\n")
    shown = home.run("run", "--once", env=installed, status=1).output
    assert "Step 1 (count-items): scan-2.pairs counts 5000 items" in shown
    assert home.states() == ["skipped", "error"]


def test_its_keys_are_checked_as_a_built_in_ones_are(home, installed):
    home.write("profiles/scans.toml", FILES["profiles/scans.toml"].replace("database =", "databse ="))
    assert 'Did you mean "database"?' in home.run("check", status=2, env=installed).output


def test_its_data_type_joins_the_matrix(home, installed):
    home.run("convert", home.write("a.csv", "sku,note\nA,x;y\n"), home / "a.pairs", env=installed)
    home.run("convert", home / "a.pairs", home / "a.tab", env=installed)
    assert (home / "a.tab").read_text() == "sku\tnote\nA\tx;y\n"


def test_the_window_makes_its_forms(home, installed, tmp_path):
    home.profile("scans")
    private = {"XDG_CONFIG_HOME": str(tmp_path / "config"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    env = installed | private | {"QT_QPA_PLATFORM": "offscreen"}
    dispatcher("-c", FILL_IN_THE_FORMS, home.root, command=[sys.executable], env=env)
    saved = tomllib.loads((home / "profiles/scans.toml").read_text())
    assert saved["source"] == {"type": "scanner-log", "log": "scanners.log"}
    assert saved["targets"] == [{"type": "vault", "database": "vault.db", "convert": "pairs"}]
