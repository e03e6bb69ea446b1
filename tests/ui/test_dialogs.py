import sys
import threading
import tomllib

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.backends import fail
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QTextBrowser

from dispatcher_gui.model import task_xml
from dispatcher_gui.system import secrets
from tests.support.mail import MailServer
from tests.support.windows import WINDOWS
from tests.ui.driver import LEFT, column_titles


class MemoryKeyring(KeyringBackend):
    priority = 0

    def __init__(self):
        self.kept = {}

    def get_password(self, service, name):
        return self.kept.get(name)

    def set_password(self, service, name, value):
        self.kept[name] = value


@pytest.fixture
def use_keyring(monkeypatch):
    return lambda backend: monkeypatch.setattr(keyring.core, "_keyring_backend", backend) or backend


def settings_of(home):
    return tomllib.loads((home / "settings.toml").read_text())


def test_a_typed_secret_stays_when_the_dialog_learns_that_there_is_no_keyring(home, open_window, monkeypatch):
    answered = threading.Event()
    monkeypatch.setattr(secrets, "keyring_available", lambda: not answered.wait(60))
    user = open_window()
    user.click("Settings")
    user.select("Pages", "Mail")
    user.click("Set Password")
    user.choose("Keep it", "In an environment variable")
    user.type("Password", "SMTP_PASSWORD")
    answered.set()
    user.sees("no keyring")
    assert user.find("Password").text() == "SMTP_PASSWORD"


def test_mail_is_set_up_and_tested_with_its_password_in_the_keyring(home, open_window, use_keyring, tmp_path):
    ring = use_keyring(MemoryKeyring())
    with MailServer(security="starttls", login=("dispatch", "sesame"), folder=tmp_path) as server:
        user = open_window()
        user.click("Settings")
        user.select("Pages", "Mail")
        user.type("Mail server", "127.0.0.1")
        user.type("Port", str(server.port))
        user.type("Send as", "dispatch@example.com")
        user.type("User name", "dispatch")
        user.click("Set Password")
        user.type("Password", "sesame")
        user.finish("Keep")
        user.click("More options")
        user.type("Certificate authority", server.settings()["ca_file"])
        user.type("Send a test to", "ops@example.com")
        user.click("Send a test")
        user.sees("accepted a test for ops@example.com")
        assert server.mails[0].recipients == ["ops@example.com"]
        user.finish("Save")
    assert ring.kept == {settings_of(home)["mail"]["password"].removeprefix("keyring:"): "sesame"}
    assert "sesame" not in (home / "settings.toml").read_text()


def test_without_a_keyring_the_form_says_what_to_use(home, open_window, use_keyring):
    use_keyring(fail.Keyring())
    user = open_window()
    user.click("Settings")
    user.select("Pages", "Mail")
    user.click("Set Password")
    user.sees("This account has no keyring")
    user.type("Password", "sesame")
    user.finish("Keep")
    user.finish("Save")
    kept = home / settings_of(home)["mail"]["password"].removeprefix("file:")
    assert kept.read_text() == "sesame"
    assert WINDOWS or kept.stat().st_mode & 0o077 == 0


def test_shares_printers_retries_and_conversions_are_set(home, open_window):
    home.write("settings.toml", '# Ours.\n[shares]\n"//old/share" = "old"  # since 2019\n')
    user = open_window()
    user.click("Settings")
    user.select("Pages", "Shares")
    user.click("Add to Shares")
    user.type("Shares: name", "//server/exchange", nth=1)
    user.select("Pages", "Printers")
    user.click("Add to Printers")
    user.type("Printers: name", "accounts")
    user.type("Printers: value", "ipp://printer.example.com/ipp/print")
    user.select("Pages", "Retries")
    user.type("Tries", "5")
    user.select("Pages", "Conversions")
    grid = user.find("Valid conversions")
    types = column_titles(grid)
    cell = grid.visualItemRect(grid.item(types.index("csv"), types.index("htm")))
    QTest.mouseClick(
        grid.viewport(), LEFT, Qt.KeyboardModifier.NoModifier, QPoint(cell.left() + 13, cell.center().y())
    )
    user.click("Save")
    user.sees("This is required.")
    user.type("Folder", "exchange", nth=1)
    user.click("Read only", nth=1)
    user.finish("Save")
    settings = settings_of(home)
    assert settings["shares"] == {
        "//old/share": "old",
        "//server/exchange": {"path": "exchange", "read_only": True},
    }
    assert (settings["retry"], [*settings["printers"]]) == ({"attempts": 5}, ["accounts"])
    assert {"htm", "xls"} & {*settings["conversions"]["csv"]} == {"xls"}
    assert "# since 2019" in (home / "settings.toml").read_text()


def test_cancelling_edited_settings_asks_first(home, open_window):
    user = open_window()
    user.click("Settings")
    user.type("Workers", "3")
    user.click("Cancel")
    user.finish("Keep editing")
    assert user.find("Workers").text() == "3"


def test_the_preview_shows_each_output_and_who_would_get_it_and_sends_nothing(home, open_window, mail_server):
    home.settings(mail=mail_server.settings())
    mail = {"type": "email", "to": "stores@example.org", "body": "Here is {{ name }}.", "convert": "htm"}
    home.profile("inbox", targets=[mail, {"type": "folder", "path": "out", "convert": "pdf"}])
    home.drop("inbox/a.csv", "sku,cost\nBolt,1\n")
    user = open_window()
    user.click("Preview")
    wanted = [["The mail", "stores@example.org"], ["↳ a.htm", "stores@example.org"], ["a.pdf", "folder out"]]
    user.shows_rows("Outputs", wanted)
    user.sees("Subject: a.csv")
    assert user.find("Contents").toPlainText().strip() == "Here is a.csv."
    user.select("Outputs", "a.htm")
    assert "Bolt" in user.find("Contents", QTextBrowser).toPlainText()
    user.select("Outputs", "a.pdf")
    user.find("Pages")
    user.finish("Close")
    assert (mail_server.mails, home.packets(), home.names("inbox"), home.names("out")) == (
        [],
        [],
        ["a.csv"],
        [],
    )


def test_a_packet_is_built_checked_saved_opened_and_submitted(home, open_window, tmp_path):
    home.settings(shares={"//office/files": "share"})
    home.drop("share/orders.csv", "sku,cost\nBolt,1\n")
    user = open_window()
    user.menu("Build packet…")
    user.select_part("Source")
    user.type("File", "//office/files/missing.csv")
    user.select_part("Output: csv")
    user.choose("Convert to", "Web page")
    user.select_part("Target")
    user.choose("Send to", "File")
    user.select_part("Location")
    user.type("File", "//office/files/orders.htm")
    user.click("Add")
    user.type("File", "//office/files/second.htm")
    user.click("Check")
    user.sees("missing.csv")
    user.select_part("Source")
    user.type("File", "//office/files/orders.csv")
    xml = user.find("XML").toPlainText()
    user.click("Save as")
    user.pick(tmp_path / "made.xml")
    user.sees("Saved as")
    assert task_xml.parse((tmp_path / "made.xml").read_bytes()) == task_xml.parse(xml.encode())
    user.finish("Close")

    user.menu("Build packet…")
    user.click("Open")
    user.pick(tmp_path / "made.xml")
    user.until(lambda: user.find("XML").toPlainText() == xml)
    user.click("Submit")
    user.sees("Submitted as packet 1.")
    user.until(lambda: home.names("share") == ["orders.csv", "orders.htm", "second.htm"])


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in is for systemd")
def test_the_service_is_installed_and_removed_from_settings(home, open_window, tmp_path, monkeypatch):
    (programs := tmp_path / "programs").mkdir()
    for name in "systemctl", "loginctl":
        (programs / name).write_text(f'#!/bin/sh\necho "$@" >> "{tmp_path}/calls"\n')
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs))
    user = open_window()
    user.click("Settings")
    user.select("Pages", "Service")
    user.sees("No service is installed")
    assert user.find("For my account only").isChecked()
    user.click("Install and start")
    user.sees("is installed and running")
    [unit] = (tmp_path / "config/systemd/user").iterdir()
    assert str(home.root) in unit.read_text()
    assert f"--user restart {unit.name}" in (tmp_path / "calls").read_text()
    user.click("Remove")
    user.finish("Remove")
    user.sees("No service is installed")
    assert not unit.exists()
