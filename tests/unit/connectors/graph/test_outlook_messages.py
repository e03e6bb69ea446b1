"""Mail through Graph, beyond what the contract suite asks of every target."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from msgspec.structs import replace

from dispatcher_gui.connectors.graph.limits import limits_of
from dispatcher_gui.connectors.mail.folder_target import MailFolderTarget
from dispatcher_gui.connectors.mail.target import EmailTarget
from dispatcher_gui.model.bounces import OWN_MESSAGE_ID
from dispatcher_gui.model.files import File
from dispatcher_gui.model.outcomes import Done, Failed, Retry, Throttled, Unreachable
from tests.support.deliveries import context_in, deliver, ship
from tests.support.graph.identity import USER
from tests.support.graph.outlook import SHARED

SMALL = File.of("a.csv", b"a,b\r\n")
MB = 1024**2


@pytest.fixture
def opened(cloud, tmp_path):
    with ExitStack() as stack:

        def open_target(kind=EmailTarget, as_application=False, **keys):
            context = context_in(tmp_path, account=cloud.account(tmp_path, as_application))
            usual = {"to": "stores@example.org"} if kind is EmailTarget else {}
            return stack.enter_context(closing(kind(kind.settings_model(**usual | keys), context)))

        yield open_target


def kinds(outcomes):
    return [type(outcome) for outcome in outcomes]


def large(name, size):
    return File.of(name, random.Random(size).randbytes(size))


def test_a_mail_keeps_its_addresses_receipts_and_importance(cloud, opened):
    keys = {"cc": "Ann Lee <ann@example.org>", "bcc": "audit@example.org", "sender": f"Accounts <{SHARED}>"}
    keys |= {
        "subject": "Größe\n{{ name }}",
        "importance": "high",
        "read_receipt": True,
        "delivery_receipt": True,
    }
    target = opened(**keys)
    assert kinds(deliver(target, ship(target, SMALL))) == [Done] * 3
    [mail] = cloud.outlook.sent
    assert mail.addresses("to", "cc", "bcc") == ["stores@example.org", "ann@example.org", "audit@example.org"]
    assert mail.addresses("bcc") == ["audit@example.org"]
    wanted = {"subject": "Größe a.csv", "importance": "high", "sender": SHARED}
    assert (
        mail.fields.items()
        >= (wanted | {"isReadReceiptRequested": True, "isDeliveryReceiptRequested": True}).items()
    )
    assert OWN_MESSAGE_ID.match(mail.fields["internetMessageId"])
    assert (target.connections, target.interval) == (4, 2)


def test_a_resubmitted_mail_goes_only_to_those_who_missed_it(cloud, opened):
    target = opened(to=["a@example.org", "b@example.org"], cc=["B@example.org", "c@example.org"])
    deliver(target, replace(ship(target, SMALL), recipients=("b@example.org",)))
    assert cloud.outlook.sent[0].addresses("to", "cc", "bcc") == ["b@example.org"]


def test_recipients_beyond_500_get_a_further_copy(cloud, opened):
    target = opened(to=[f"r{number}@example.org" for number in range(501)])
    assert kinds(deliver(target, ship(target, SMALL))) == [Done] * 501
    assert [len(mail.addresses("to")) for mail in cloud.outlook.sent] == [500, 1]


def test_files_on_both_sides_of_3_mb_arrive_whole_from_a_shared_mailbox(cloud, opened):
    target, files = (
        opened(sender=SHARED),
        [large("a.bin", 3 * MB - 1), large("b.bin", 3 * MB), large("c.bin", 4 * MB)],
    )
    assert kinds(deliver(target, ship(target, *files, SMALL))) == [Done]
    assert cloud.outlook.sent[0].files == {file.name: file.read() for file in (*files, SMALL)}
    assert (len(cloud.made("PUT /upload")), cloud.outlook.held("drafts")) == (3, [])


def test_the_second_copy_of_a_large_mail_leaves_the_first_waiting_in_drafts(cloud, opened):
    target, cloud.outlook.is_slow = opened(to=[f"r{number}@example.org" for number in range(501)]), True
    assert kinds(deliver(target, ship(target, large("a.bin", 3 * MB)))) == [Done] * 501
    assert len(cloud.outlook.held("drafts")) == 2


@pytest.mark.parametrize(
    "trouble",
    [
        lambda cloud: cloud.lose_answer("POST /v1.0/me/messages$"),
        lambda cloud: cloud.lose_answer("PUT /upload"),
        lambda cloud: cloud.refuse("PUT /upload", 401, "InvalidAuthenticationToken"),
        lambda cloud: cloud.refuse("/send$", 500, "ErrorInternalServerError"),
    ],
)
def test_a_large_mail_that_is_broken_off_is_sent_once_and_leaves_no_draft(cloud, opened, trouble):
    target, file = opened(), large("a.bin", 3 * MB)
    shipment = ship(target, file)
    trouble(cloud)
    assert kinds(deliver(target, shipment, shipment)) == [Retry, Done]
    assert ([mail.files for mail in cloud.outlook.sent], cloud.outlook.held("drafts")) == (
        [{"a.bin": file.read()}],
        [],
    )


def test_a_mail_whose_answer_is_lost_costs_a_try_and_keeps_its_message_id(cloud, opened):
    target = opened()
    shipment = ship(target, SMALL)
    cloud.lose_answer("sendMail")
    assert kinds(deliver(target, shipment, shipment)) == [Retry, Done]
    assert len({mail.fields["internetMessageId"] for mail in cloud.outlook.sent}) == 1


@pytest.mark.parametrize("as_application", [False, True])
def test_a_sender_without_the_send_as_right_fails_with_advice(cloud, opened, as_application):
    target = opened(sender="director@example.com", as_application=as_application)
    [outcome] = deliver(target, ship(target, SMALL))
    assert isinstance(outcome, Failed) and "Send As" in outcome.why


@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [
        (403, "ErrorAccessDenied", Unreachable),
        (403, "ErrorQuotaExceeded", Unreachable),
        (400, "ErrorExceededMessageLimit", Unreachable),
        (404, "MailboxNotEnabledForRESTAPI", Unreachable),
        (503, "ServiceUnavailable", Throttled),
        (413, "ErrorMessageSizeExceeded", Failed),
    ],
)
def test_only_a_refusal_that_is_about_the_mail_uses_a_try(cloud, opened, status, code, kind):
    target = opened()
    cloud.refuse("sendMail", status, code)
    [outcome] = deliver(target, ship(target, SMALL))
    assert type(outcome) is kind and code in outcome.why


@pytest.mark.parametrize("status", [429, 503])
def test_a_short_pause_is_waited_out(cloud, opened, status):
    target = opened()
    cloud.throttle("sendMail", 0.2, status)
    assert kinds(deliver(target, ship(target, SMALL))) == [Done]
    assert (len(cloud.outlook.sent), len(cloud.made("sendMail"))) == (1, 2)


def test_a_long_pause_holds_back_every_request_to_the_mailbox(cloud, opened):
    sending, filing = opened(), opened(MailFolderTarget, folder="Reports")
    cloud.throttle("sendMail", 120)
    outcomes = deliver(sending, ship(sending, SMALL)) + deliver(filing, ship(filing, SMALL))
    assert kinds(outcomes) == [Throttled] * 2
    assert all(60 < outcome.after <= 120 for outcome in outcomes)


def test_four_requests_at_most_are_under_way_and_share_each_token(cloud, opened):
    targets = [opened() for _ in range(8)]

    def send(target):
        return kinds(deliver(target, ship(target, SMALL)))

    for round in 1, 2:
        cloud.delay = 0.1
        with ThreadPoolExecutor(8) as pool:
            assert [*pool.map(send, targets)] == [[Done]] * 8
        assert cloud.identity.grants == ["refresh_token"] * round
        cloud.identity.access_tokens.clear()
    assert 1 < cloud.most_at_once <= 4


def test_a_token_is_renewed_before_it_expires(cloud, opened, monkeypatch, tmp_path):
    target, now = opened(), time.time()
    deliver(target, ship(target, SMALL))
    monkeypatch.setattr("dispatcher_gui.system.oauth.time", type("Later", (), {"time": lambda: now + 3500}))
    deliver(target, ship(target, SMALL))
    assert (len(cloud.identity.grants), len(cloud.made("sendMail"))) == (2, 2)
    assert (tmp_path / "refresh_token").read_text() in cloud.identity.refresh_tokens - {"refresh-sesame"}


@pytest.mark.parametrize("size", [10, 4 * MB])
def test_a_filed_mail_is_unread_and_no_draft_and_appears_whole(cloud, opened, size):
    target, file = (
        opened(MailFolderTarget, folder="Inbox\\Reports/2025", subject="Run {{ id }}"),
        large("a.bin", size),
    )
    assert kinds(deliver(target, ship(target, file))) == [Done]
    [mail] = cloud.outlook.held("2025", USER)
    assert mail.fields.items() >= {"subject": "Run 1", "isDraft": False, "isRead": False}.items()
    assert (mail.files, cloud.outlook.sent) == ({"a.bin": file.read()}, [])
    assert size == 10 or cloud.requests[-1].endswith("/move")


def test_a_large_mail_for_a_shared_folder_needs_the_application_and_says_so(cloud, opened):
    keys, file = {"username": SHARED, "folder": "Reports"}, large("a.bin", 4 * MB)
    as_person = opened(MailFolderTarget, **keys)
    [outcome] = deliver(as_person, ship(as_person, file))
    assert isinstance(outcome, Failed) and "as the application" in outcome.why
    assert cloud.outlook.held("drafts", SHARED) == []
    as_application = opened(MailFolderTarget, as_application=True, **keys)
    assert kinds(deliver(as_application, ship(as_application, file))) == [Done]


def test_a_mail_that_would_pass_the_limit_on_uploads_waits_before_it_begins(cloud, opened):
    limits_of(f"{cloud.url}/v1.0", USER).uploads.use(149_000_000)
    target = opened()
    [outcome] = deliver(target, ship(target, large("a.bin", 2 * MB)))
    assert isinstance(outcome, Throttled) and 200 < outcome.after <= 300
    assert cloud.requests == []
    assert kinds(deliver(target, ship(target, SMALL))) == [Done]
