"""An edit repeats nothing, reaches all that hasn't gone, and doesn't change how a crash is recovered from."""

import os
import sqlite3
import sys
import threading
import time
from collections import Counter
from contextlib import closing

import pytest

from dispatcher_gui.connectors.mail.target import EmailTarget
from dispatcher_gui.engine.intake import intake
from tests.support.homes import wait_for
from tests.support.postgres import new_database

PDF = {"type": "folder", "path": "out", "convert": "pdf"}
JSON = PDF | {"convert": "json"}
COPY = {"type": "folder", "path": "out"}
KEEP = {"path": "in", "after": "keep"}
ROWS = "account,amount\nA,1\nB,2\n"


def mail(*names, **keys):
    return {"type": "email", "to": [f"{name}@example.com" for name in names], **keys}


def recipients(mail_server):
    return Counter(address.partition("@")[0] for each in mail_server.mails for address in each.recipients)


def rename(home, old, new):
    (home / f"profiles/{old}.toml").rename(home / f"profiles/{new}.toml")


def switch(home, key, running):
    with home.home_service() as home_service:
        home_service.switch(key, running)


@pytest.fixture
def home(home, mail_server):
    home.settings(mail=mail_server.settings())
    return home


@pytest.fixture
def leave_waiting(home, mail_server):
    """Runs the profile `p` once while the mail server is down."""

    def run(targets, files=("a.csv",), source=None, **keys):
        mail_server.stop()
        home.profile("p", source, targets, **keys)
        for name in files:
            home.drop(f"p/{name}", ROWS)
        home.once()
        assert {*home.states()} == {"waiting"}
        mail_server.start()

    return run


@pytest.fixture
def slow_mail(monkeypatch):
    """Each mail waits until the event is set. `begun` counts those that have got so far."""
    gate, send = threading.Event(), EmailTarget.send
    gate.begun = []

    def slow_send(self, shipment):
        gate.begun.append(shipment.packet)
        gate.wait(60)
        return send(self, shipment)

    monkeypatch.setattr(EmailTarget, "send", slow_send)
    yield gate
    gate.set()


@pytest.mark.parametrize(
    ("before", "after", "files"),
    [
        ([JSON], [PDF, JSON], ["a.json", "a.pdf"]),
        ([JSON, COPY], [COPY | {"name": "copy"}], ["a.csv", "a.json"]),
        ([JSON | {"name": "a"}, COPY | {"name": "b"}], [COPY | {"name": "a"}, JSON | {"name": "b"}], None),
        ([JSON, COPY], [COPY | {"path": "./out/"}, JSON | {"filename": "{{ stem }}-2.json"}], None),
        ([JSON | {"name": "a"}], [COPY | {"name": "new"}, JSON | {"name": "b", "when": "size"}], None),
    ],
    ids=["inserted", "removed", "names swapped", "reordered and edited", "renamed beside a new one"],
)
def test_only_a_new_target_gets_what_the_others_have_had(home, leave_waiting, before, after, files):
    leave_waiting([*before, mail("c")])
    home.profile("p", targets=[mail("c"), *after])
    home.once()
    assert (home.names("out"), home.states()) == (files or ["a.csv", "a.json"], ["done"])


def test_a_target_that_is_removed_and_put_back_repeats_nothing(home, leave_waiting, mail_server):
    leave_waiting([COPY, mail("c")])
    mail_server.stop()
    for targets in [mail("c")], [COPY, mail("c")]:
        home.profile("p", targets=targets)
        home.once()
    assert home.names("out") == ["a.csv"]


def test_recipients_who_have_had_a_mail_are_known_in_any_target_and_letter_case(home, mail_server):
    mail_server.always("late@example.com", "550 5.1.1 Unknown")
    home.profile("p", targets=[mail("ann", "bob", "late")])
    home.drop("p/a.csv")
    home.once()
    mail_server.always("late@example.com", None)
    home.profile("p", targets=[mail("Ann", "late", "new"), mail("bob")])
    home.run("resubmit", 1)
    home.once()
    assert recipients(mail_server) == {"ann": 1, "bob": 1, "late": 1, "new": 1}


@pytest.mark.parametrize(("before", "after"), [(COPY, PDF), (PDF, COPY)], ids=["joined", "parted"])
def test_a_batch_that_is_joined_or_parted_by_an_edit_is_not_filed_again(home, leave_waiting, before, after):
    leave_waiting([before, mail("c")], ["a.csv", "b.csv"], batch=True)
    filed = home.names("out")
    home.profile("p", targets=[after, mail("c")], batch=True)
    home.once()
    assert (home.names("out"), home.states()) == (filed, ["done"])


def test_a_file_that_an_edit_splits_is_not_filed_again_in_parts(home, leave_waiting, mail_server):
    leave_waiting([COPY, mail("c")])
    home.profile("p", targets=[COPY, mail("{{ row.account }}")], split_by="account")
    home.once()
    assert (home.names("out"), recipients(mail_server)) == (["a.csv"], {"A": 1, "B": 1})


@pytest.mark.parametrize(
    ("keys", "names"),
    [({"split_by": "amount"}, ["a-1.csv", "a-2.csv"]), ({}, ["a.csv"])],
    ids=["other", "none"],
)
def test_an_edit_to_the_split_reaches_a_file_none_of_whose_parts_has_gone(
    home, leave_waiting, mail_server, keys, names
):
    leave_waiting([mail("c")], split_by="account")
    home.profile("p", targets=[mail("c")], **keys)
    home.once()
    assert sorted(name for each in mail_server.mails for name in each.attachments) == names
    assert home.states()[0] == "done"


def test_the_parts_that_wait_follow_an_edit_and_those_that_went_are_not_repeated(home, mail_server):
    mail_server.always("B@example.com", "451 4.2.0 Later")
    home.profile("p", targets=[COPY, mail("{{ row.account }}")], split_by="account")
    home.drop("p/a.csv", ROWS)
    home.once()
    home.profile("p", targets=[mail("{{ row.account }}2"), COPY | {"name": "copy"}], split_by="account")
    home.once()
    assert (home.names("out"), recipients(mail_server)) == (["a-A.csv", "a-B.csv"], {"A": 1, "B2": 1})


def test_an_edit_does_not_run_a_failed_command_again(home, leave_waiting):
    script = "print('ran', file=open('log', 'a'), flush=True); raise SystemExit(3)"
    failing = {"type": "command", "args": [sys.executable, "-c", script]}
    leave_waiting([failing, mail("c")])
    home.profile("p", targets=[failing, mail("d")])
    home.once()
    assert ((home / "log").read_text(), home.states()) == ("ran\n", ["error"])


def test_an_edited_template_reaches_what_waits(home, leave_waiting, mail_server):
    home.write("templates/letter.txt.tml", "wrong")
    leave_waiting([mail("c", template="letter.txt.tml")])
    home.write("templates/letter.txt.tml", "right")
    home.once()
    assert [*mail_server.mails[0].attachments.values()] == [b"right"]


def test_an_edit_to_a_file_that_a_template_names_has_what_waits_planned_again(home, leave_waiting):
    home.write("templates/letter.htm.tml", '<link rel="stylesheet" href="look.css">')
    home.write("templates/look.css", "p { color: red }")
    leave_waiting([mail("c", template="letter.htm.tml")])
    home.write("templates/look.css", "p { color: blue }")
    home.once()
    assert "Prepared again" in home.run("show", 1).stdout


def test_a_template_that_is_edited_while_monitoring_reaches_what_waits(home, leave_waiting, mail_server):
    home.write("templates/letter.txt.tml", "wrong")
    leave_waiting([mail("c", template="letter.txt.tml")])
    mail_server.stop()
    with home.engine(), home.home_service() as home_service:
        home.write("templates/letter.txt.tml", "right")
        wait_for(lambda: any("Prepared again" in event.message for event in home_service.detail(1).events))
        mail_server.start()
        assert [*mail_server.wait_for(1)[0].attachments.values()] == [b"right"]


def test_a_renamed_mail_server_gets_what_waits_and_nothing_else(home, leave_waiting, mail_server):
    leave_waiting([COPY, mail("c")])
    home.settings(mail=mail_server.settings(host="localhost"), encodings=["utf-8"])
    home.once()
    assert (home.names("out"), recipients(mail_server)) == (["a.csv"], {"c": 1})


def start_backlog(home):
    home.profile("p", targets=[mail("wrong")])
    for number in range(20):
        home.drop(f"p/{number:02}.csv")
    return home.engine()


def test_an_edit_reaches_the_mails_that_a_running_profile_has_in_hand(home, slow_mail, mail_server):
    with start_backlog(home), home.home_service() as home_service:
        wait_for(lambda: slow_mail.begun)
        home.profile("p", targets=[mail("right")])
        wait_for(lambda: any("Prepared again" in event.message for event in home_service.detail(20).events))
        under_way = 2 * len(slow_mail.begun)  # each connection may have announced its next
        slow_mail.set()
        home.wait_for_states(*["done"] * 20)
    assert recipients(mail_server)["wrong"] <= under_way < 20
    assert len(mail_server.mails) == 20


def test_a_mail_that_is_turned_away_during_an_edit_goes_to_the_corrected_address(
    home, slow_mail, mail_server
):
    mail_server.always("wrong@example.com", "451 4.2.0 Later")
    home.profile("p", targets=[mail("wrong")])
    home.drop("p/a.csv")
    with home.engine():
        wait_for(lambda: slow_mail.begun)
        home.profile("p", targets=[mail("right")])
        home.run("start", "p")  # which waits for the engine to have looked
        slow_mail.set()
        home.wait_for_states("done")
    assert recipients(mail_server) == {"right": 1}


def test_a_mail_that_a_running_profile_has_in_hand_can_be_discarded(home, slow_mail, mail_server):
    with start_backlog(home):
        wait_for(lambda: slow_mail.begun)
        home.run("discard", 20)
        wait_for(lambda: home.names("p/failed") == ["19.csv"])
        slow_mail.set()
        home.wait_for_states(*["done"] * 19, "discarded")
    assert len(mail_server.mails) == 19


def test_a_stopped_profiles_queue_can_be_discarded_at_once(home, mail_server):
    home.profile("p", {"type": "manual"}, [mail("wrong")])
    switch(home, "p", False)
    home.run("submit", "--profile", "p", home.write("a.csv", ROWS), home.write("b.csv", ROWS))
    home.run("discard", "--all", "--state", "queued", "--profile", "p")
    switch(home, "p", True)
    home.once()
    assert (home.states(), mail_server.mails) == (["discarded"] * 2, [])


@pytest.mark.parametrize("ledger", [None, new_database], ids=["sqlite", "postgresql"])
def test_a_profile_that_is_renamed_in_mid_backlog_sends_each_mail_once(home, slow_mail, mail_server, ledger):
    if ledger:
        home.settings(mail=mail_server.settings(), ledger=ledger())
    home.profile("p", KEEP, [mail("c")])
    for number in range(20):
        home.drop(f"in/{number:02}.csv")
    with home.engine():
        wait_for(lambda: slow_mail.begun)
        rename(home, "p", "q")
        wait_for(lambda: "queued" in home.states()[-1:])
        slow_mail.set()
        # A packet may have been queued before the engine saw the new name.
        wait_for(lambda: {packet.profile for packet in home.packets()} == {"q"})
        home.drop("in/new.csv")
        home.wait_for_states(*["done"] * 21)
    assert (len(mail_server.mails), {packet.profile for packet in home.packets()}) == (21, {"q"})


def test_a_renamed_profile_stays_stopped_and_can_be_started(home):
    home.profile("p")
    home.run("stop", "p")
    home.drop("p/a.csv")
    rename(home, "p", "q")
    assert [(each["key"], each["state"]) for each in home.json("status")["profiles"]] == [("q", "stopped")]
    home.once()
    assert home.names("out") == []
    home.run("start", "q")
    home.once()
    assert home.names("out") == ["a.csv"]


def test_a_renamed_profile_still_knows_duplicates(home):
    home.profile("p", skip_duplicates="1d")
    home.drop("p/a.csv")
    home.once()
    rename(home, "p", "q")
    home.drop("p/b.csv")
    home.once()
    assert home.states() == ["done", "skipped"]


def test_a_renamed_schedule_still_makes_up_for_its_missed_tick(home):
    home.profile("p", {"type": "schedule"}, [mail("c")], cron="0 0 0 1 1 ?")
    home.once()
    with closing(sqlite3.connect(home / "ledger.db")) as ledger, ledger:
        ledger.execute("UPDATE memos SET value = '1 0 0 0 1 1 ? ' WHERE scope = 'ticks p'")
    rename(home, "p", "q")
    with home.engine():
        home.wait_for_states("done")


def test_profiles_that_swap_their_names_keep_their_own_pasts(home):
    for key in "a", "b":
        home.profile(key, {"after": "keep"}, [COPY | {"path": f"out-{key}"}])
        home.drop(f"{key}/{key}.csv")
    home.once()
    rename(home, "a", "x"), rename(home, "b", "a"), rename(home, "x", "b")
    home.once()
    assert sorted((each.name, each.profile) for each in home.packets()) == [("a.csv", "b"), ("b.csv", "a")]


def test_a_rename_with_a_slip_in_it_is_followed_once_the_file_is_mended(home):
    good = home.profile("p", KEEP).read_text()
    home.drop("in/a.csv")
    home.once()
    rename(home, "p", "q")
    for text in good + "[", 'name = "Orders"\n' + good:
        home.write("profiles/q.toml", text)
        home.once()
    assert home.names("out") == ["a.csv"]


def test_kept_files_are_not_taken_again_when_their_folder_moves_or_they_are_no_longer_kept(home):
    home.profile("p", KEEP)
    home.drop("in/a.csv")
    home.once()
    (home / "in").rename(home / "moved")
    home.profile("p", {"path": "moved", "after": "archive"})
    home.once()
    assert home.names("out") == ["a.csv"]


def test_another_folders_file_of_the_same_name_is_taken_and_neither_is_repeated(home):
    home.drop("in/a.csv", "first\n"), home.drop("other/a.csv", "second\n")
    for path in "in", "other", "in":
        home.profile("p", KEEP | {"path": path})
        home.once()
    assert home.names("out") == ["a (2).csv", "a.csv"]


def test_a_query_whose_database_is_respelled_delivers_only_a_changed_result(home):
    with closing(sqlite3.connect(home / "shop.db")) as shop:
        shop.execute("CREATE TABLE stock AS SELECT 1 AS count")
    (home / "link").symlink_to(home.root)
    for path in "shop.db", "link/shop.db":
        query = {"type": "sql-query", "url": f"sqlite:///{home / path}", "query": "SELECT * FROM stock"}
        home.profile("p", query | {"only_changed": True}, poll="1h")
        home.once()
    assert home.states() == ["done"]


def test_originals_are_put_away_in_the_folder_that_has_moved_with_them(home, leave_waiting):
    leave_waiting([mail("c")])
    (home / "p").rename(home / "moved")
    home.profile("p", {"path": "moved"}, [mail("c")])
    home.once()
    assert (os.listdir(home / "moved"), home.names("moved/processed")) == (["processed"], ["a.csv"])


def test_a_deleted_profiles_packets_wait_to_be_resubmitted_or_discarded(home, leave_waiting, mail_server):
    leave_waiting([COPY, mail("c")], ["a.csv", "b.csv", "c.csv"])
    (home / "profiles/p.toml").unlink()
    home.once()
    assert (home.states(), mail_server.mails) == (["waiting"] * 3, [])
    assert "deleted with 3 packets unsent" in home.run("notifications").stdout
    home.run("resubmit", 2)
    home.once()
    home.run("discard", "--all", "--profile", "p")
    home.once()
    assert home.states() == ["discarded", "done", "discarded"]
    assert (len(mail_server.mails), len(home.names("out"))) == (1, 3)
    assert (home.names("p/processed"), home.names("p/failed")) == (["b.csv"], ["a.csv", "c.csv"])


def test_deleting_a_running_profile_holds_what_it_has_in_hand(home, slow_mail, mail_server):
    with start_backlog(home):
        wait_for(lambda: slow_mail.begun)
        (home / "profiles/p.toml").unlink()
        wait_for(lambda: "queued" in home.states()[-1:])
        slow_mail.set()
        wait_for(lambda: {*home.states()} == {"done", "waiting"})
        assert len(mail_server.mails) == len(slow_mail.begun) < 20
        home.run("start", "p")
        home.wait_for_states(*["done"] * 20)
    assert len(mail_server.mails) == 20


def test_another_folders_profile_is_not_taken_for_a_deleted_one(home, leave_waiting, mail_server):
    leave_waiting([mail("c")])
    (home / "profiles/p.toml").unlink()
    home.profile("other", targets=[mail("c")])
    home.once()
    assert ([(each.profile, each.state) for each in home.packets()], mail_server.mails) == (
        [("p", "waiting")],
        [],
    )


def test_a_deleted_profile_that_is_put_back_goes_on(home, leave_waiting, mail_server):
    leave_waiting([mail("c")])
    (home / "profiles/p.toml").rename(home / "p.toml")
    home.once()
    (home / "p.toml").rename(home / "profiles/p.toml")
    home.once()
    assert (home.states(), len(mail_server.mails)) == (["done"], 1)


@pytest.mark.parametrize("source", [None, {"path": "elsewhere"}], ids=["same source", "another source"])
def test_a_new_profile_does_not_send_a_deleted_namesakes_packets(home, leave_waiting, mail_server, source):
    leave_waiting([mail("c")])
    (home / "profiles/p.toml").unlink()
    home.once()
    home.profile("p", source, [mail("stranger")])
    home.once()
    assert (home.states(), mail_server.mails) == (["waiting"], [])


def test_an_edit_while_a_batch_is_being_recorded_keeps_the_order(home, monkeypatch):
    recording, go_on, accept = threading.Event(), threading.Event(), intake.Intake._accept

    def locked_at_first(self, *arguments):
        if not recording.is_set():
            recording.set()
            go_on.wait(60)
        accept(self, *arguments)

    def edited_after_the_first_batch(self, sweep, is_wanted, look=intake.Intake._scan):
        is_first = not recording.is_set()
        look(self, sweep, lambda: is_wanted() and not (is_first and batches and recording.wait(60)))

    def draw(*arguments, draw=intake._next_batch):
        batches.append(draw(*arguments))
        return batches[-1]

    batches, names = [], [f"{number}.csv" for number in range(4)]
    monkeypatch.setattr(intake, "BATCH", 2)
    monkeypatch.setattr(intake, "_next_batch", draw)
    monkeypatch.setattr(intake.Intake, "_accept", locked_at_first)
    monkeypatch.setattr(intake.Intake, "_scan", edited_after_the_first_batch)
    home.profile("p")
    for name in names:
        home.drop(f"p/{name}")
    with home.engine():
        recording.wait(60)
        home.profile("p", description="edited")
        time.sleep(2)  # for the edit to be taken up
        go_on.set()
        home.wait_for_states(*["done"] * 4)
    assert [packet.name for packet in home.packets()] == names


def test_commands_that_were_running_at_a_crash_are_not_repeated_after_an_edit(home):
    script = "import sys, time; print(sys.argv[1], file=open('log', 'a'), flush=True); time.sleep(5)"
    targets = [{"type": "command", "args": [sys.executable, "-S", "-c", script, "{{ stem }}"]}]
    home.profile("p", targets=targets, ordered=False)
    log = home.write("log", "")
    for number in range(3):
        home.drop(f"p/{number}.txt")
    engine = home.monitor()
    wait_for(lambda: len(log.read_text().split()) == 3)
    engine.kill()
    home.profile("p", targets=[*targets, COPY])
    rename(home, "p", "q")
    home.once()
    assert (sorted(log.read_text().split()), home.states()) == (["0", "1", "2"], ["error"] * 3)


@pytest.mark.parametrize("fate", ["discarded", "sent elsewhere"])
def test_a_file_that_a_crash_left_half_written_is_removed(home, leave_waiting, fate):
    leave_waiting([mail("c"), COPY])
    (home / "out/a.csv").unlink()
    with closing(sqlite3.connect(home / "ledger.db")) as ledger, ledger:
        ledger.execute("INSERT INTO instances VALUES (99, 'dead', '[]')")
        [(key,)] = ledger.execute(
            "UPDATE deliveries SET state = 'running', finished = NULL, holder = 99 WHERE id = 2 RETURNING key"
        )
    home.write(f"out/.{key}.tmp", "account,am")
    if fate == "discarded":
        home.run("discard", 1)
    else:
        home.profile("p", targets=[mail("c"), COPY | {"path": "elsewhere"}])
    with home.engine():
        wait_for(lambda: not home.names("out"))
        home.wait_for_states("discarded" if fate == "discarded" else "done")
    assert home.names("elsewhere") == ([] if fate == "discarded" else ["a.csv"])
