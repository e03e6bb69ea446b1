"""The subject and text of a mail, read from its stored request."""

import msgspec
from msgspec import Struct

from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.model.history import MAIL


class MailText(Struct, frozen=True, omit_defaults=True, gc=False):
    """What the history shows of a mail's letter."""

    subject: str = ""
    text: str = ""


class StoredMail(Struct, frozen=True, array_like=True, gc=False):
    """What the history needs of the request that `connectors.mail.messages` makes."""

    letter: MailText = MailText()
    date: int = 0
    bodies: int = 0
    """How many of its first files are bodies. The first is the plain one, which includes the letter's text."""


_decode = msgspec.json.Decoder(StoredMail).decode
_NO_MAIL = StoredMail()


def stored_mail(type: str, request: str | None) -> StoredMail:
    """It is blank for any other type of target."""
    return _decode(request) if type == MAIL and request else _NO_MAIL


def subject_only(subject: str) -> str:
    """The request that stays on record for a mail."""
    return to_json(StoredMail(MailText(subject)))
