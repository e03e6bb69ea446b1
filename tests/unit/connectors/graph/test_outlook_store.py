"""The `mailbox` source through Graph."""

import re
from contextlib import closing

import pytest

from dispatcher_gui.connectors.mail.settings import MailboxSettings
from dispatcher_gui.connectors.mail.source import MailboxSource
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.packets import State
from dispatcher_gui.sources.contract import Ending, Look
from tests.support.deliveries import context_in
from tests.support.dovecot import letter
from tests.support.graph.outlook import SHARED
from tests.support.graph.server import Request


class Reader:
    """Polls as the engine does, with the memos in a dict."""

    def __init__(self, cloud, folder):
        self.context, self.memos = context_in(folder, account=cloud.account(folder)), {}
        self.open()

    def open(self, **keys):
        self.source = MailboxSource(MailboxSettings(**keys), self.context)

    def poll(self, at_most=None):
        look = Look(memos=self.memos)
        self.items, self.notices = [], []
        if found := self.source.scan(look)[:at_most]:
            taken = self.source.take(found, look)
            self.items, self.notices = taken.items, taken.notices
            self.memos = {key: memo for key, memo in (self.memos | taken.memos).items() if memo is not None}
        return [item.name for item in self.items]

    def finish(self):
        self.source.settle([Ending(item.receipts[0], State.DONE) for item in self.items])

    def close(self):
        self.source.close()


@pytest.fixture
def reader(cloud, tmp_path):
    with closing(Reader(cloud, tmp_path)) as reader:
        yield reader


def put(cloud, *names, **where):
    return [cloud.outlook.put(letter({name: "text"}, subject=name), **where) for name in names]


def test_a_mail_is_fetched_once_though_it_is_opened_and_the_link_expires(cloud, reader):
    first, *_ = put(cloud, *"abcdefg")
    assert reader.poll() == [*"abcdefg"]
    cloud.outlook.change(first, isRead=True)
    put(cloud, "h")
    assert reader.poll() == ["h"]
    before = len(cloud.made("delta"))
    assert (reader.poll(), len(cloud.made("delta"))) == ([], before + 1)
    cloud.outlook.expire_links()
    put(cloud, "i")
    assert reader.poll() == ["i"]
    assert len(cloud.made(r"\$value")) == 9


def test_a_round_that_is_cut_off_loses_and_repeats_nothing(cloud, reader):
    put(cloud, *"abcde")
    assert (reader.poll(2), reader.poll(), reader.poll()) == ([*"ab"], [*"cde"], [])


def test_a_changed_filter_takes_only_what_was_left(cloud, reader):
    put(cloud, "order", "invoice")
    reader.open(subject="order")
    assert reader.poll() == ["order"]
    reader.open()
    assert reader.poll() == ["invoice"]


def test_an_archived_mail_is_forgotten_and_taken_again_when_it_is_put_back(cloud, reader):
    reader.open(after="archive", username=SHARED)
    [mail] = put(cloud, "a", owner=SHARED)
    inbox = mail.folder
    assert reader.poll() == ["a"]
    reader.finish()
    assert (cloud.outlook.held("Processed", SHARED), reader.poll(), len(reader.memos)) == ([mail], [], 1)
    cloud.outlook.replay_arrival(mail, inbox)
    assert reader.poll() == []
    cloud.outlook.move(mail, inbox)
    assert reader.poll() == ["a"]


@pytest.mark.parametrize("after", ["delete", "mark_read"])
def test_a_mail_that_somebody_has_filed_meanwhile_is_left_alone(cloud, reader, after):
    reader.open(after=after)
    filed, other = put(cloud, "a", "b")
    reader.poll()
    cloud.outlook.move(filed, cloud.outlook.folder_id(filed.owner, "Junk"))
    reader.finish()
    reader.finish()
    assert cloud.outlook.held("Junk") == [filed] and not filed.fields["isRead"]
    assert other.fields["isRead"] if after == "mark_read" else cloud.outlook.held() == []


def test_a_mail_that_is_too_large_or_unreadable_is_told_once_and_stops_no_other(cloud, reader):
    reader.open(largest="5KB")
    damaged, _ = put(cloud, "damaged", "good")
    cloud.outlook.put(letter({"large": "x" * 100_000}, subject="Large"))
    cloud.refuse(rf"{re.escape(damaged.id)}/\$value", 500, "ErrorMimeContentConversionFailed")
    assert reader.poll() == ["good"]
    assert ["can't be read" in reader.notices[0], '"Large"' in reader.notices[1]] == [True, True]
    assert (reader.poll(), reader.notices) == ([], [])
    reader.open()
    assert reader.poll() == ["damaged", "large"]


@pytest.mark.parametrize("status", [404, 500])
def test_a_mail_that_is_listed_but_withheld_is_not_passed_over(cloud, reader, status):
    put(cloud, "a")
    cloud.refuse(r"\$value", status, "ErrorItemNotFound")
    with pytest.raises(DispatcherError):
        reader.poll()
    assert reader.poll() == ["a"]


def test_a_link_to_another_server_is_not_followed(cloud, reader, monkeypatch):
    elsewhere = {"value": [], "@odata.nextLink": f"{cloud.content_url}/v1.0/me/messages"}
    monkeypatch.setattr(Request, "page", lambda *_, **__: elsewhere)
    with pytest.raises(DispatcherError, match="another server"):
        reader.poll()
    assert cloud.requests[-1].endswith("/delta")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"folder": "Orders"}, "Its folders are: Entwürfe, Gesendet, Junk, Posteingang"),
        ({"username": "x@example.com"}, "is invalid"),
    ],
)
def test_a_wrong_folder_or_mailbox_is_explained(reader, keys, words):
    reader.open(**keys)
    with pytest.raises(DispatcherError, match=words):
        reader.source.test()


def test_an_ended_sign_in_says_what_to_do_and_is_tried_three_times(cloud, reader):
    cloud.identity.refresh_tokens.clear()
    for _ in range(5):
        with pytest.raises(DispatcherError, match="sign in again"):
            reader.poll()
    assert len(cloud.identity.grants) == 3


def test_a_mailbox_with_no_server_and_no_account_says_to_sign_in(tmp_path):
    source = MailboxSource(MailboxSettings(), context_in(tmp_path))
    assert "sign in" in source.advice()[0]
    with pytest.raises(DispatcherError, match="sign in"):
        source.test()
