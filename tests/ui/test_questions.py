"""The dialog of a recipe's questions."""

import shutil
import tomllib

from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QLineEdit

from dispatcher_gui.app.recipes import recipes
from dispatcher_gui.model.bundled import RECIPES
from tests.support.graph.identity import USER
from tests.support.graph.server import MicrosoftCloud
from tests.support.page_steps import drawn
from tests.support.ports import free_port


def test_every_recipe_asks_questions_and_names_those_that_are_left_blank(home, open_window):
    user = open_window()
    for recipe in recipes():
        user.select("Recipes", recipe.name)
        user.click("Use this recipe")
        user.until(lambda: user.all(QLineEdit))
        user.click("Next" if " 1 of " in f" {user.text()}".replace("\n", " ") else "Preview")
        user.sees("Fill this in")
        assert "{{" not in user.text()
        user.finish("Cancel")
    assert not home.names("profiles")


def test_a_server_that_fails_its_test_is_named_and_can_be_kept_anyway(home, open_window):
    user = open_window()
    user.click("File as PDF and mail")
    user.type("Folder to watch", "in")
    user.type("Send to", "boss at example.org")
    user.type("Send from", "us@example.com")
    user.type("Mail server", f"127.0.0.1:{free_port()}")
    user.click("Preview")
    user.sees("is not a mail address")
    user.type("Send to", "boss@example.org")
    user.click("Preview")
    user.sees("refused the connection")
    user.click("Preview")
    user.sees("No file is waiting")
    user.finish("Change the answers")
    assert user.find("Send to").text() == "boss@example.org" and not home.names("profiles")
    user.click("Preview")
    user.finish("Finish without starting")
    user.shows_rows("Profiles", [["File as PDF and mail", "stopped"]])


def test_a_recipe_that_is_added_while_monitoring_stays_off_unless_it_is_started(
    home, open_window, mail_server
):
    home.settings(mail=mail_server.settings())
    home.profile("inbox")
    home.drop("old/a.txt")
    user = open_window()
    user.click("Start")
    user.sees("Monitoring 1 of 1")
    user.menu("New from a recipe…")
    user.select("Recipes", "Mail files")
    user.click("Use this recipe")
    user.type("Folder to watch", "old")
    user.type("Send to", "boss@example.org")
    assert "Mail server" not in user.text()
    user.click("Preview")
    user.finish("Finish without starting")
    user.sees("Monitoring 1 of 2")
    assert tomllib.loads((home / "profiles/mail-files.toml").read_text())["enabled"] is False


def test_the_order_number_is_found_on_a_scan(home, open_window):
    shutil.copytree(RECIPES / "delivery-notes/samples/scans/in", home / "scanner")
    user = open_window()
    user.select("Recipes", "Scanned delivery notes")
    user.click("Use this recipe")
    user.type("Folder to watch", "scanner")
    user.sees("2 numbers on 2 pages: 58214, 58230.")
    assert user.find("Order number").currentText() == "Order no: 58214"


def test_signing_in_with_microsoft_takes_the_place_of_a_mail_server(home, open_window, monkeypatch):
    home.drop("in/a.csv", "Part\nBolt\n")
    with MicrosoftCloud() as cloud:
        monkeypatch.setattr(
            QDesktopServices, "openUrl", lambda url: cloud.identity.agree(url.toString()) or True
        )
        home.settings(account=cloud.application())
        user = open_window()
        user.click("File as PDF and mail")
        user.type("Folder to watch", "in")
        user.type("Send to", "boss@example.org")
        user.type("Mail server", "half typed")
        user.click("Sign in with Microsoft")
        user.finish("Sign in")
        user.sees(f"Signed in as {USER}")
        user.until(lambda: "Mail server" not in user.text())
        user.click("Preview")
        user.finish("Finish and start")
        user.sees("will be taken straight away")
        user.finish("Start")
        [mail] = user.until(lambda: cloud.outlook.sent)
    assert mail.addresses("to") == ["boss@example.org"]
    assert "mail" not in tomllib.loads((home / "settings.toml").read_text())


def test_a_sample_that_cannot_be_split_is_pointed_out_before_the_next_page(home, open_window):
    pages = [(50, 100, "Account no: 0041")], [(50, 100, "Continued")], [(50, 100, "Account no: 0042")]
    home.drop("in/all.pdf", drawn(*pages).read())
    user = open_window()
    user.select("Recipes", "Month-end invoices from one PDF")
    user.click("Use this recipe")
    user.type("Folder to watch", "in")
    user.sees("tick the box below")
    user.click("Next")
    user.sees("press Next again")
    user.click("A page with no number belongs to the page before")
    user.click("Next")
    user.sees("2 of 3")


def test_a_mail_server_without_encryption_leads_to_that_question(home, open_window, mail_server):
    user = open_window()
    user.click("File as PDF and mail")
    user.type("Folder to watch", "in")
    user.front.resize(820, 450)
    user.type("Send to", "boss@example.org")
    user.type("Send from", "us@example.com")
    user.type("Mail server", f"127.0.0.1:{mail_server.settings()['port']}")
    user.click("Preview")
    user.sees("choose None here")
    user.until(lambda: not user.find("Encryption").visibleRegion().isEmpty())
    user.choose("Encryption", "None")
    user.click("Preview")
    user.sees("No file is waiting")
