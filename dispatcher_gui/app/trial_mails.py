"""Mails a held part to the person who is checking it. That goes outside the queue, so it is never a delivery."""

import time
from uuid import uuid4

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from dispatcher_gui.app.held_outputs import mask_of
from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.connectors.mail.messages import Letter, MailRequest
from dispatcher_gui.connectors.mail.target import send_at_once
from dispatcher_gui.ledger import memos
from dispatcher_gui.ledger.history import held_runs
from dispatcher_gui.ledger.store import note
from dispatcher_gui.model.addresses import Mailbox, parse_mailbox, parse_typed_mailbox, split_list
from dispatcher_gui.model.deliveries import Shipment
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.held_runs import HeldMessage
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.model.run_totals import MAIL
from dispatcher_gui.system.accounts import current_person

_ADDRESSES = "test addresses"


def usual_address(home_service: HomeService) -> str:
    """The address that this person's last test went to."""
    person = current_person()
    with home_service.read() as connection:
        return memos.recall(connection, _ADDRESSES, [person]).get(person, "")


def send_trial(home_service: HomeService, run: int, part: int, to: str) -> str:
    """Mails each of the part's held messages to `to` alone, and says so. Nothing of the run changes."""
    if len(addresses := split_list(to)) != 1:
        raise SetupError("Type one address: your own.")
    mailbox = parse_typed_mailbox(addresses[0])
    _refuse_real_recipient(home_service, run, mailbox)
    messages = [each for each in home_service.held_messages(part) if each.shipment.packet == part]
    if not messages:
        raise SetupError("This part has nothing held, so there is nothing to send.")
    mask = mask_of(home_service, part)
    shipments = [_as_trial(message, mailbox.address, mask(message.route.name)) for message in messages]
    send_at_once(home_service.context, shipments)
    person = current_person()

    def record(connection: Connection) -> None:
        memos.remember(connection, _ADDRESSES, {person: mailbox.address})
        note(connection, time.time(), [(part, f"{person} sent a test of it to {mailbox.address}.")])

    home_service.ledger.db.write(record)
    return f"{counted(len(shipments), 'test mail')} went to {mailbox.address}. The run is still held."


def _refuse_real_recipient(home_service: HomeService, run: int, mailbox: Mailbox) -> None:
    """The office's own addresses are allowed, since a run often sends them a copy."""
    settings = home_service.settings
    own = [each for each in (settings.usual_sender, *settings.notifications.to) if "@" in each]
    with home_service.read() as connection:
        real = held_runs.mail_recipients(connection, run)
    if _wire(mailbox.address) in {*map(_wire, real)} - {*map(_wire, own)}:
        raise SetupError(
            f"{mailbox.address} is one of this run's real recipients, so no test goes there. "
            "Use another address of your own."
        )


def _wire(address: str) -> str:
    return parse_mailbox(address).wire.lower()


def _as_trial(message: HeldMessage, address: str, target: str) -> Shipment:
    """A new key gives it a Message-ID of its own, so that a bounce of the test isn't taken for the real mail's."""
    shipment = message.shipment
    if message.route.type == MAIL:
        real = msgspec.convert(shipment.request, MailRequest)
        letter = replace(real.letter, cc=(), bcc=(), delivery_receipts=(), read_receipt=False)
        bodies = real.bodies
    else:
        letter = Letter(
            subject=f"For {target}", text=f"This is what {target} gets once the run is approved.\n"
        )
        bodies = 0
    letter = replace(letter, to=(address,), subject=f"[Test] {letter.subject}")
    return Shipment(uuid4().hex, 0, MailRequest(letter, int(time.time()), bodies), shipment.files, (address,))
