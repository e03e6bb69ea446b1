"""A home that 1.0.0 left in the middle of its work opens whole, and that work is finished.

`released_home/` holds what 1.0.0 stored after one `run --once` while its mail server was down:

| packet | profile | file | state |
| 1 | prices, which keeps its originals | list.csv | done |
| 2 | filing | bad.xlsx | error |
| 3 | filing | good.csv | done |
| 4 | statements, split by account into packets 6 and 7 | march.csv | filed, and waiting to be mailed |
| 5 | reports | large.txt, which is in the spool | filed, and waiting to be mailed |
"""

import json
import os
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest
import tomlkit

from tests.support.postgres import new_database

STORED = Path(__file__).with_name("released_home")
MODIFIED = 1772000000
"""The modification time of every original. The ledger knows them by it."""
LARGE = "".join(f"line {n % 10}\n" for n in range(12000)).encode()


@pytest.fixture
def released(home, mail_server):
    with zipfile.ZipFile(STORED / "files.zip") as files:
        for name in files.namelist():
            os.utime(files.extract(name, home.root), (MODIFIED, MODIFIED))
    with closing(sqlite3.connect(home / "ledger.db")) as ledger:
        ledger.executescript((STORED / "ledger.sql").read_text("utf-8").replace("{home}", str(home.root)))
    settings = tomlkit.parse((home / "settings.toml").read_text())
    settings["mail"]["port"] = mail_server.port
    home.write("settings.toml", tomlkit.dumps(settings))
    return home


def states(home):
    return {packet["name"]: packet["state"] for packet in home.json("list")}


def attachments(mail_server):
    return sorted(
        (mail.recipients, part.get_filename(), part.get_payload(decode=True))
        for mail in mail_server.mails
        for part in mail.message.iter_attachments()
    )


def test_its_history_is_whole(released):
    assert states(released) == {
        "list.csv": "done",
        "bad.xlsx": "error",
        "good.csv": "done",
        "march.csv": "waiting",
        "large.txt": "waiting",
        "march-A1.csv": "waiting",
        "march-B2.csv": "waiting",
    }
    assert "good.json" in released.run("show", 3).stdout
    assert "bad.xlsx can't be read" in released.run("show", 2).stdout


def test_what_was_waiting_is_sent_and_nothing_else_is_repeated(released, mail_server):
    released.run("run", "--once")

    header = b"account,email,amount\r\n"
    assert attachments(mail_server) == [
        (
            ["a1@example.com"],
            "march-A1.csv",
            header + b"A1,a1@example.com,10.00\r\nA1,a1@example.com,5.00\r\n",
        ),
        (["b2@example.com"], "march-B2.csv", header + b"B2,b2@example.com,20.00\r\n"),
        (["manager@example.com"], "large.txt", LARGE),
    ]
    assert [name for name, state in states(released).items() if state != "done"] == ["bad.xlsx"]
    assert {folder: released.names(folder) for folder in ("copied", "filed", "kept", "sent")} == {
        "copied": ["list.csv"],
        "filed": ["good.json"],
        "kept": ["large.txt"],
        "sent": ["march-A1.csv", "march-B2.csv"],
    }
    assert released.names("statements/processed") == ["march.csv"]
    assert (released / "reports/processed/large.txt").read_bytes() == LARGE


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_its_backup_is_restored_to_either_kind_of_ledger(released, mail_server, tmp_path, kind):
    """A backup of 1.0.0 is a folder with the ledger, as a SQLite file, and the spool."""
    (backup := tmp_path / "backup").mkdir()
    for name in "ledger.db", "spool":
        (released / name).rename(backup / name)
    (released / "ledger.id").unlink(missing_ok=True)
    if kind == "postgresql":
        released.write(
            "settings.toml", f'ledger = "{new_database()}"\n{(released / "settings.toml").read_text()}'
        )
    released.run("ledger", "restore", backup)
    assert len(states(released)) == 7 and "good.json" in released.run("show", 3).stdout
    released.run("resubmit", 5)
    released.run("run", "--once", status=None)
    assert (["manager@example.com"], "large.txt", LARGE) in attachments(mail_server)


def test_its_failed_file_can_be_corrected_and_resubmitted(released):
    workbook = openpyxl.Workbook()
    workbook.active.append(["item", "note"])
    workbook.active.append(["nut", "corrected"])
    workbook.save(released / "filing/failed/bad.xlsx")

    released.run("resubmit", 2)
    released.run("run", "--once")

    assert json.loads((released / "filed/bad.json").read_text()) == [{"item": "nut", "note": "corrected"}]
    assert set(states(released).values()) == {"done"}
