"""The steps of docs/guides/tutorial.md, for its test and for its pictures."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/guides/tutorial.md"
_IN_USE = "Its setup is now in use."


def follow(user, documents, mail_server, look):
    """`look` is called wherever the reader has something new to see, with a name if the page pictures it."""
    monday, tuesday = re.findall(r"```csv\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    inbox, outbox = documents / "Orders in", documents / "Orders out"
    for folder in inbox, outbox:
        folder.mkdir(parents=True)
    (inbox / "monday.csv").write_text(monday)

    user.click("New")
    user.type("Name", "Orders")
    user.click("Browse for Folder")
    user.pick(inbox)
    user.click("Choose File pattern")
    look()
    user.pick_from_menu("CSV files")
    user.until(
        lambda: [row[1::2] for row in user.rows("Files in the folder")] == [["monday.csv", "No date in name"]]
    )
    look("profile")
    user.finish("Next")
    user.sees("Orders is new")

    user.tab("Target Setup")
    user.click("Add target")
    user.click("Browse for Folder")
    user.pick(outbox)
    user.choose("Convert to", "PDF")
    look()
    user.click("Preview")
    user.find("Pages")
    look("preview")
    user.finish("Close")
    user.click("Save")
    user.sees("Saved Orders")

    user.click("Start")
    user.sees("1 file will be taken")
    user.finish("Start")
    user.until((inbox / "processed/monday.csv").exists)

    (inbox / "tuesday.csv").write_text(tuesday)
    user.until(lambda: "Packets (1 error)" in user.tabs() and (inbox / "failed/tuesday.csv").exists())
    user.tab("Packets")
    user.select("Packets", "tuesday.csv")
    assert "quot" in user.find("Cause").text()
    look("error")
    (inbox / "failed/tuesday.csv").write_text(tuesday.replace('"', ""))
    user.click("Resubmit")
    user.shows_rows("Packets", [["Done", "tuesday.csv"], ["Done", "monday.csv"]])
    look()

    user.click("Settings")
    user.select("Pages", "Mail")
    user.type("Mail server", "127.0.0.1")
    user.type("Send as", "dispatch@example.com")
    user.type("Port", str(mail_server.port))
    user.choose("Encryption", "None")
    user.type("Send a test to", "office@example.com")
    user.click("Send a test")
    user.until(lambda: mail_server.mails)
    look()
    user.finish("Save")
    user.until(lambda: _IN_USE in user.log())
    user.tab("Target Setup")
    user.click("Add target")
    user.choose("Select a target type", "E-mail")
    user.type("To", "accounts@example.com")
    user.choose("Convert to", "Excel workbook (xlsx)")
    look()
    user.click("Save")
    user.until(lambda: user.log().count(_IN_USE) == 2)
    (inbox / "wednesday.csv").write_text(monday)
    user.until((inbox / "processed/wednesday.csv").exists)

    user.click("Settings")
    user.select("Pages", "Service")
    look()
    user.finish("Cancel")
