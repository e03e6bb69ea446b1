"""`dispatcher ledger backup`, `restore` and `reset`."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.faults import Faults
from tests.support.homes import TrialHome, wait_for
from tests.support.ports import free_port
from tests.support.postgres import new_database

OUT = {"type": "folder", "path": "out"}
MAIL = {"type": "email", "to": "{{ stem }}@example.com"}
LARGE = "large " * 20_000


@pytest.fixture
def backup_folder(tmp_path):
    return tmp_path / "backups"


def with_a_large_failure(home):
    home.profile("in", targets=[OUT | {"if_exists": "error"}])
    home.write("out/b.txt", "in the way")
    home.drop("in/a.txt"), home.drop("in/b.txt", LARGE)
    home.once()
    (home / "out/b.txt").unlink()


def spool_files(folder):
    return {path.name for path in (folder / "spool").iterdir() if path.is_file()}


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_backup_brings_back_a_home_that_was_lost_whole(home, backup_folder, kind):
    if kind == "postgresql":
        home.settings(ledger=new_database())
    with_a_large_failure(home)
    before = home.packets()
    with home.engine():
        assert str(backup_folder) in home.run("ledger", "backup", backup_folder).stdout
    shutil.rmtree(home.root)
    if kind == "postgresql":
        assert "already in use" in home.run("ledger", "restore", backup_folder, status=2).stderr
        home.settings(ledger=new_database())
    home.run("ledger", "restore", backup_folder)
    assert home.packets() == before
    home.run("resubmit", "--all")
    home.drop("in/c.txt"), (home / "out").mkdir()
    home.once()
    assert [(packet.id, packet.state) for packet in home.packets()] == [(1, "done"), (2, "done"), (3, "done")]
    assert (home / "out/b.txt").read_text() == LARGE


def test_after_a_restore_work_that_was_in_hand_is_neither_lost_nor_repeated(home, backup_folder, mail_server):
    home.settings(mail=mail_server.settings(), retry={"wait": "1h"})
    home.profile("in", targets=[OUT, MAIL])
    for name in "sent", "stuck", "later":
        mail_server.answer(f"{name}@example.com", "450 Not now")
    home.drop("in/sent.txt"), home.drop("in/stuck.txt", LARGE)
    running = home.monitor()
    wait_for(lambda: home.states() == ["waiting"] * 2 and len(home.names("out")) == 2)
    home.run("ledger", "backup", backup_folder)
    home.run("resubmit", "1")
    home.drop("in/quick.txt")
    home.wait_for_states("done", "waiting", "done")
    home.drop("in/later.txt")
    wait_for(lambda: home.states()[3:] == ["waiting"] and "later.txt" in home.names("out"))
    assert "Stop it" in home.run("ledger", "restore", backup_folder, status=2).stderr
    running.kill()
    home.model.ledger.write_bytes(b"garbage" * 1000)

    said = home.run("ledger", "restore", backup_folder).stdout
    assert "not sent again: 1 packet" in said and "now in error: 1 packet" in said
    home.once()
    assert [(p.id, p.name, p.state) for p in home.packets()] == [
        (1, "sent.txt", "done"),
        (2, "stuck.txt", "error"),
        (4, "later.txt", "done"),
    ]
    home.run("resubmit", "--all", "--search", "the backup")
    home.once()
    names = ["later", "quick", "sent", "stuck"]
    assert sorted(mail.recipients for mail in mail_server.mails) == [[f"{n}@example.com"] for n in names]
    assert home.names("in/processed") == [f"{name}.txt" for name in names]
    # The backup knew nothing of later.txt, which was therefore taken afresh.
    assert home.names("out") == ["later (2).txt", *home.names("in/processed")]
    assert sorted(path.name for path in (home / "in").iterdir()) == ["failed", "processed"]


def test_a_print_that_was_in_hand_is_left_out_of_resubmitting_all(home, backup_folder):
    home.profile("in", targets=[{"type": "printer", "printer": f"socket://127.0.0.1:{free_port()}"}])
    home.drop("in/cheque.txt")
    home.once()
    home.run("ledger", "backup", backup_folder)
    home.run("ledger", "restore", backup_folder)
    home.run("resubmit", "--all", status=None)
    assert home.states() == ["error"]


def test_a_file_that_is_purged_during_a_backup_is_not_named_by_it(home, backup_folder, monkeypatch):
    from dispatcher_gui.app.backup import backups
    from dispatcher_gui.ledger.maintenance import retention

    with_a_large_failure(home)
    snapshot, calls = backups._snapshot, []

    def amid_work(*arguments):
        if not calls:
            home.drop("in/passing.txt", LARGE)
            home.once()
        calls.append(snapshot(*arguments))
        with home.home_service() as home_service:
            retention.expire_some(home_service.ledger, float("inf"))

    monkeypatch.setattr(backups, "_snapshot", amid_work)
    made = backups.back_up(home.model, backup_folder)
    with closing(sqlite3.connect(made.folder / "ledger.db")) as ledger:
        named = {name for (name,) in ledger.execute("SELECT file FROM contents WHERE file IS NOT NULL")}
    assert (spool_files(made.folder), len(named), made.missing) == (named, 1, 0)


def test_a_restore_is_undone_by_restoring_what_it_set_aside(home, backup_folder):
    home.once()
    home.run("ledger", "backup", backup_folder)
    with_a_large_failure(home)
    aside = home.run("ledger", "restore", backup_folder).stdout.partition("kept in ")[2].strip()
    assert (home.states(), spool_files(home.root)) == ([], set())
    home.run("ledger", "restore", aside)
    assert (home.states(), len(spool_files(home.root))) == (["done", "error"], 1)


def test_old_backups_go_only_after_a_whole_new_one(home, backup_folder, tmp_path):
    with_a_large_failure(home)
    for _ in range(3):
        newest = (
            home.run("ledger", "backup", backup_folder, "--keep", "2").stdout.partition(" to ")[2].strip()
        )
    kept = {*map(str, backup_folder.iterdir())}
    assert len(kept) == 2 and newest in kept
    faults = Faults(tmp_path)
    faults.fill(backup_folder, room=150_000)
    refused = home.run("ledger", "backup", backup_folder, "--keep", "1", env=faults.env, status=1)
    assert (
        f"No backup was made in {backup_folder}" in refused.stderr
        and {*map(str, backup_folder.iterdir())} == kept
    )
    (home / "spool" / spool_files(home.root).pop()).unlink()
    assert "lacks 1 file" in home.run("ledger", "backup", backup_folder, "--keep", "1", status=1).stderr
    assert kept < {*map(str, backup_folder.iterdir())}


def test_a_restore_that_is_refused_changes_nothing(home, backup_folder):
    with_a_large_failure(home)
    assert "no backup in" in home.run("ledger", "restore", backup_folder, status=2).stderr
    home.run("ledger", "backup", backup_folder)
    with home.home_service():
        assert "Close Dispatcher's window" in home.run("ledger", "restore", backup_folder, status=2).stderr
    (copy,) = backup_folder.glob("*/ledger.db")
    copy.write_bytes(copy.read_bytes()[:100_000])
    assert "is damaged" in home.run("ledger", "restore", backup_folder, status=2).stderr
    assert (home.states(), len(spool_files(home.root))) == (["done", "error"], 1)


def test_a_backup_of_a_shared_ledger_restores_to_a_home_of_its_own(home, backup_folder, tmp_path):
    home.settings(ledger=new_database())
    with_a_large_failure(home)
    home.run("ledger", "backup", backup_folder)
    other = TrialHome(tmp_path / "other")
    other.settings()
    other.run("ledger", "restore", backup_folder)
    assert other.packets() == home.packets()
