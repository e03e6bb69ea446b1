"""A stored mail as it is sent again: the same text and files, for the chosen addresses alone."""

import time
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from dispatcher_gui.connectors.mail.messages import MailRequest, parse_address
from dispatcher_gui.model.addresses import parse_mailbox


def addressees(request: Any) -> list[str]:
    """The addresses after To, without those who only got a copy."""
    return [*map(parse_address, msgspec.convert(request, MailRequest).letter.to)]


def readdressed(request: Any, entries: Sequence[str]) -> tuple[MailRequest, tuple[str, ...]]:
    """The new request, and its recipients. Raises `DispatcherError` for an entry that isn't an address."""
    mail = msgspec.convert(request, MailRequest)
    old = mail.letter
    with_names = {parse_address(entry).lower(): entry for entry in (*old.bcc, *old.cc, *old.to)}
    mailboxes = {mailbox.address.lower(): mailbox for mailbox in map(parse_mailbox, entries)}
    to = tuple(
        str(mailbox) if mailbox.name else with_names.get(address, str(mailbox))
        for address, mailbox in mailboxes.items()
    )
    letter = replace(old, to=to, cc=(), bcc=(), delivery_receipts=to if old.delivery_receipts else ())
    recipients = tuple(mailbox.address for mailbox in mailboxes.values())
    return replace(mail, letter=letter, date=int(time.time())), recipients
