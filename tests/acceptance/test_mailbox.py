"""The mailbox source, against a real Dovecot."""

from contextlib import closing

import pytest
from imapclient import IMAPClient

from dispatcher_gui.model.patterns import NamePattern
from dispatcher_gui.sources.contract import Look
from tests.support.dovecot import Account, Dovecot, letter
from tests.support.outlook import winmail
from tests.support.switchboard import Switchboard
from tests.support.tokens import TokenService

CSV = r".*\.csv"
OUT = {"type": "folder", "path": "out"}
FAILS_FOR_B = OUT | {"filename": "{{ name if stem != 'b' else undefined }}"}


@pytest.fixture
def account(home):
    return Account(home)


def watch(home, account, target=OUT, pattern="", **source):
    home.profile("mail", account.source(**source), [target], poll="100ms", pattern=pattern)


def test_each_matching_attachment_is_a_packet_with_its_mails_fields(home, account):
    name = "{{ sender }} {{ sender_name }} {{ subject }} {{ date.year }} {{ kind }}.txt"
    watch(home, account, OUT | {"filename": name}, r"(?P<kind>.*)\.csv")
    files = {"a.csv": "1", "terms.pdf": "2", "B.CSV": "3"}
    account.put(letter(files, "Jörg GmbH <orders@example.com>", "Größe"))
    home.once()
    assert home.names("out") == [f"orders@example.com Jörg GmbH Größe 2025 {kind}.txt" for kind in "Ba"]
    assert [*account.mails().values()] == [set()]


def test_filters_go_by_the_address_and_not_by_a_name_that_looks_like_one(home, account):
    watch(home, account, sender="*@EXAMPLE.com", subject="[order] * größe")
    account.put(
        letter({"1.csv": ""}, "a@example.com", "Re: [Order] 7 Größe XL"),
        letter({"2.csv": ""}, '"a@example.com" <a@example.org>', "[order] 7 größe"),
        letter({"3.csv": ""}, "a@example.com.example.org", "[order] 7 größe"),
        letter({"4.csv": ""}, "a@example.com", "o 7 größe"),
    )
    home.once()
    assert home.names("out") == ["1.csv"]


def test_a_mail_with_nothing_wanted_is_fetched_once_until_the_pattern_changes(home, account):
    with Switchboard(account.server.port) as line:
        watch(home, account, pattern=CSV, port=line.port, security="none")
        account.put(letter(), letter({"a.csv": "1", "b.pdf": "2"}), letter({"c.pdf": "3"}))
        home.once()
        assert b"FETCH" in line.sent
        line.sent.clear()
        home.once()
        assert b"FETCH" not in line.sent
        watch(home, account, port=line.port, security="none")
        home.once()
    assert home.names("out") == ["a.csv", "b.pdf", "c.pdf"]


@pytest.mark.parametrize(
    ("after", "inbox", "processed"),
    [("archive", {}, {"two": set()}), ("delete", {}, {}), ("mark_read", {"two": {"\\Seen"}}, {})],
)
def test_a_mail_is_put_away_only_when_all_its_packets_are_done(home, account, after, inbox, processed):
    watch(home, account, FAILS_FOR_B, after=after)
    account.put(letter({"a.csv": "1", "b.csv": "2"}, subject="two"), letter(subject="chat"))
    home.once()
    assert account.mails() == {"two": {"\\Flagged"}, "chat": set()}
    watch(home, account, after=after)
    home.run("resubmit", "--all")
    home.once()
    assert home.states() == ["done", "done"]
    assert (account.mails(), account.mails("Processed")) == (inbox | {"chat": set()}, processed)


def test_a_mail_that_no_target_wanted_is_archived_and_never_deleted(home, account):
    watch(home, account, OUT | {"when": "stem == 'a'"}, after="delete")
    account.put(letter({"a.csv": "1", "b.csv": "2"}, subject="half"))
    home.once()
    assert account.mails("Processed") == {"half": set()}


def test_after_a_renumbering_nothing_is_taken_twice_and_no_other_mail_is_put_away(home, account):
    def refill(*mails):
        with account.client() as client:
            if client.folder_exists("Orders"):
                client.delete_folder("Orders")
            client.create_folder("Orders")
        account.put(*mails, folder="Orders")

    failing = letter({"b.csv": "1"}, subject="old")
    refill(failing)
    watch(home, account, FAILS_FOR_B, folder="Orders", after="delete")
    home.once()
    refill(letter(subject="innocent"), failing, letter({"c.csv": "2"}, subject="new"))
    watch(home, account, folder="Orders", after="delete")
    home.run("resubmit", "--all")
    home.once()
    assert home.names("out") == ["b.csv", "c.csv"]
    assert set(account.mails("Orders")) == {"innocent", "old"}


def test_a_mail_that_is_too_large_or_damaged_is_reported_and_stops_no_other(home, account):
    watch(home, account, largest="10KB")
    cut = bytes(letter({"cut.csv": "abcdef"})).replace(b"YWJjZGVm", b"YWJjZ")
    account.put(letter({"big.csv": bytes(20_000)}, subject="Big one"), cut, letter({"a.csv": "1"}))
    home.once()
    assert home.states() == ["error", "done"]
    assert any('"Big one"' in each["message"] for each in home.json("notifications"))
    watch(home, account)
    home.once()
    assert home.names("out") == ["a.csv", "big.csv"]


def test_the_survey_lists_attachments_and_why_they_would_be_left(home, account):
    watch(home, account, sender="@example.com")
    account.put(letter({"a.csv": "1", "b.pdf": "2"}), letter({"c.csv": "3"}, "x@example.org"))
    with (
        home.home_service() as home_service,
        closing(home_service.profiles.require("mail").open_source(home_service.context)) as source,
    ):
        found = [(each.name, each.wanted) for each in source.survey(Look(NamePattern(CSV)))]
    assert found == [("a.csv", True), ("b.pdf", False), ("c.csv", False)]


@pytest.mark.parametrize(
    ("changes", "why"),
    [({"ca_file": ""}, "certificate that can't be trusted"), ({"folder": "Inbx"}, "Its folders are: INBOX")],
)
def test_a_bad_certificate_and_a_missing_folder_are_explained(home, account, changes, why):
    watch(home, account, **changes)
    assert why in home.run("run", "--once", status=1).output


def test_it_logs_in_by_oauth_and_replaces_a_revoked_token(home, account, monkeypatch):
    with TokenService(account.user) as tokens:
        monkeypatch.setattr(account.server, "accepts_token", tokens.valid.__contains__)
        watch(home, account, password="", oauth=tokens.settings(home.root))
        for name in "a.csv", "b.csv":
            account.put(letter({name: "1"}))
            assert not home.once().problems
            tokens.valid.clear()
        assert home.names("out") == ["a.csv", "b.csv"]
        assert (home / "refresh").read_text() == tokens.refresh_token


def test_a_plain_server_that_restarts_loses_nothing(home):
    with closing(Dovecot("imap_capability = IMAP4rev1")) as server:  # it has neither MOVE nor UIDPLUS
        account = Account(home, server)
        watch(home, account, after="archive")
        account.put(letter({"a.csv": "1"}, subject="before"))
        with home.engine():
            home.wait_for_states("done")
            server.stop()
            server.start()
            account.put(letter({"b.csv": "2"}, subject="after"))
            home.wait_for_states("done", "done")
        home.once()
        assert set(account.mails("Processed")) == {"before", "after"}
        assert account.mails() == {"before": {"\\Deleted"}, "after": {"\\Deleted"}}


def test_a_ready_access_token_is_a_login(home, account, monkeypatch):
    home.write("token", token := f"access-ready-{account.user}")
    monkeypatch.setattr(account.server, "accepts_token", token.__eq__)
    watch(home, account, password="", token="file:token")
    account.put(letter({"a.csv": "1"}))
    home.once()
    assert home.names("out") == ["a.csv"]


def test_a_domain_stands_for_its_senders_and_a_regular_expression_is_pointed_out(home, account):
    watch(home, account, sender="example.com")
    account.put(letter({"1.csv": ""}, "a@example.com"), letter({"2.csv": ""}, "a@not-example.com"))
    home.once()
    assert home.names("out") == ["1.csv"]
    watch(home, account, subject="^Order")
    assert "only * is special" in home.run("check").stdout


def test_a_mail_that_the_server_lists_but_does_not_describe_is_not_passed_over(home, account, monkeypatch):
    watch(home, account)
    account.put(letter({"a.csv": "1"}), letter({"b.csv": "2"}))
    fetch = IMAPClient.fetch
    with monkeypatch.context() as patch:
        patch.setattr(IMAPClient, "fetch", lambda *asked: fetch(*asked) | {1: {b"FLAGS": ()}})
        assert "won't hand it over" in home.once().problems[0]
    home.once()
    assert home.names("out") == ["a.csv", "b.csv"]


def test_a_mail_with_a_part_that_cannot_be_opened_is_told_of_and_not_deleted(home, account):
    watch(home, account, pattern=CSV, after="delete")
    packed = winmail({"a.csv": b"1"})
    account.put(letter({"winmail.dat": packed}), letter({"b.csv": "2", "winmail.dat": packed[:-9]}))
    home.once()
    assert (home.names("out"), len(account.mails())) == (["a.csv", "b.csv"], 1)
    assert "holds winmail.dat, which is damaged" in str(home.json("notifications"))
