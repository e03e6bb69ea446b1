"""The `email` target."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import msgspec

from dispatcher_gui.connectors.graph.limits import AT_ONCE
from dispatcher_gui.connectors.mail import mime
from dispatcher_gui.connectors.mail.messages import Letter, MailRequest, compose
from dispatcher_gui.connectors.mail.settings import IMPORTANCE, EmailSettings, MailFolderSettings
from dispatcher_gui.formats import registry
from dispatcher_gui.model.addresses import Mailbox, parse_mailbox, split_list
from dispatcher_gui.model.deliveries import Message, Shipment
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.expressions import render
from dispatcher_gui.model.files import File
from dispatcher_gui.model.mail_settings import NO_HOST, NO_SENDER
from dispatcher_gui.model.names import fit_name, for_windows, without_separators
from dispatcher_gui.model.outcomes import Failed, Outcome, Retry, Throttled, Unreachable
from dispatcher_gui.model.rates import interval_of
from dispatcher_gui.model.recipes import Piece, Recipe
from dispatcher_gui.system.context import Context
from dispatcher_gui.targets.contract import MessageTarget

if TYPE_CHECKING:
    from dispatcher_gui.connectors.mail.outlook.mailbox import OutlookMailbox
    from dispatcher_gui.connectors.mail.smtp import Envelope, SmtpConnection

_EXCHANGE_RATE = "30/m"
"""What Microsoft 365 lets one mailbox send."""
_FIELDS = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_PUNCTUATION, _PLACEHOLDERS = ',;<>"\\', "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5"
_SHIELD, _UNSHIELD = str.maketrans(_PUNCTUATION, _PLACEHOLDERS), str.maketrans(_PLACEHOLDERS, _PUNCTUATION)


class _PreparedMail(msgspec.Struct, frozen=True):
    """A mail that is ready to be sent."""

    shipment: Shipment
    recipients: Sequence[str]
    refused: dict[str, Outcome]
    """The outcomes of the recipients whom this server can't carry mail to."""
    envelope: "Envelope"


class EmailTarget(MessageTarget[EmailSettings]):
    """Sends a mail for each packet, with the file attached or as its body."""

    title = "E-mail"
    settings_model = EmailSettings
    overtakes = True
    _announced: Shipment | None = None
    _prepared_next: _PreparedMail | None = None

    @property
    def address(self) -> str:
        return ", ".join(self.settings.to or self.settings.cc or self.settings.bcc)

    @property
    def destination(self) -> str:
        # Not the host's name: mail that waits must go out when that is corrected.
        return "mail server"

    @property
    def connections(self) -> int:
        settings = self.context.settings
        return (
            min(settings.mail.connections, AT_ONCE) if settings.sends_by_graph else settings.mail.connections
        )

    @property
    def interval(self) -> float:
        settings = self.context.settings
        return interval_of(settings.mail.rate or (_EXCHANGE_RATE if settings.sends_by_graph else ""))

    def route_settings(self) -> dict[str, Any]:
        return {}

    def problems(self) -> list[str]:
        settings = self.settings
        found = [] if self.address.strip(", ") else ["to: name at least one recipient"]
        senders = [settings.sender] if "@" in settings.sender else []
        lists = {"to": settings.to, "cc": settings.cc, "bcc": settings.bcc, "sender": senders}
        for key, entries in lists.items():
            for entry in entries:
                try:
                    if "{" not in entry:
                        _addresses([entry], {})
                except DispatcherError as error:
                    found.append(f"{key}: {error}")
        return found

    def advice(self) -> list[str]:
        mail = self.context.settings.smtp
        if self.context.settings.sends_by_graph:
            return []
        if not mail.host:
            return [NO_HOST]
        found = [] if mail.usual_sender or re.search("[@{]", self.settings.sender) else [NO_SENDER]
        from dispatcher_gui.system.oauth import login_advice

        return found + login_advice(mail.password, mail.oauth, self.context.home)

    def plan(self, outputs: Sequence[Recipe], fields: Mapping[str, Any]) -> list[Message]:
        settings = self.settings
        to, cc, bcc = [_addresses(entries, fields) for entries in (settings.to, settings.cc, settings.bcc)]
        sender = _sender(settings.sender, fields)
        letter = Letter(
            sender=sender.address,
            sender_name=sender.name,
            to=to,
            cc=cc,
            bcc=bcc,
            subject=render(settings.subject, fields) if settings.subject else str(fields.get("name", "")),
            text=render(settings.body, fields),
            delivery_receipts=(*to, *cc, *bcc) if settings.delivery_receipt else (),
            read_receipt=settings.read_receipt,
            importance=IMPORTANCE.index(settings.importance),
            topic=render(settings.topic, fields),
        )
        return [message_with(letter, outputs, fields, settings, settings.archive)]

    @cached_property
    def _connection(self) -> "SmtpConnection":
        # Imported late, since planning and checking need no TLS.
        from dispatcher_gui.connectors.mail.smtp import SmtpConnection

        return SmtpConnection(self.context.settings.smtp, self.context.home)

    @cached_property
    def _outlook(self) -> "OutlookMailbox":
        from dispatcher_gui.connectors.mail.outlook.mailbox import OutlookMailbox

        # Always the account's own, so that Exchange's Send As rights decide whom a mail may be from.
        return OutlookMailbox(self.context, "", self.context.settings.account.timeout)

    def _send_by_graph(self, shipment: Shipment) -> list[Outcome]:
        from dispatcher_gui.connectors.mail.outlook.messages import OutlookMessage

        post, rules = _post(shipment), self.context.settings.rules
        message = OutlookMessage(self._outlook, post, shipment, self._from(post.letter), rules)
        return message.send(shipment.recipients)

    def announce(self, following: Shipment) -> None:
        self._announced = following

    def send(self, shipment: Shipment) -> list[Outcome]:
        following, self._announced = self._announced, None
        if self.context.settings.sends_by_graph:
            return self._send_by_graph(shipment)
        mail = (
            self._prepared_next
            if self._prepared_next and self._prepared_next.shipment is shipment
            else self._prepare(shipment)
        )
        self._prepared_next = None
        with suppress(Exception):  # the error comes again when that mail is sent
            self._prepared_next = self._prepare(following) if following else None
        answers = self._connection.send(
            mail.envelope, self._prepared_next.envelope if self._prepared_next else None
        )
        outcomes = mail.refused | dict(zip(mail.envelope.recipients, answers, strict=True))
        return [outcomes[address] for address in mail.recipients]

    def _prepare(self, shipment: Shipment) -> _PreparedMail:
        from dispatcher_gui.connectors.mail.smtp import Envelope

        post, connection = _post(shipment), self._connection
        connection.open()
        letter, sender = post.letter, self._from(post.letter)
        if not sender.address:
            raise DispatcherError(NO_SENDER)
        recipients = [parse_mailbox(address).wire for address in shipment.recipients]
        everyone = (
            sender.wire,
            *[parse_mailbox(address).wire for address in (*letter.to, *letter.cc)],
            *recipients,
        )
        utf8 = not all(map(str.isascii, everyone)) and connection.offers("smtputf8")
        refused: dict[str, Outcome] = {
            address: Failed(
                f"{connection.server} can't carry mail from {sender.address} to {address}: it doesn't "
                "accept accented or non-Latin letters before the @ (SMTPUTF8). Use another address."
            )
            for address in recipients
            if not utf8 and not (address.isascii() and sender.wire.isascii())
        }
        parts = mime.message_parts(post, shipment, sender, self.context.settings.rules, utf8)
        wants_receipt = {parse_mailbox(address).wire.lower() for address in letter.delivery_receipts}
        envelope = Envelope(
            sender.wire,
            [address for address in recipients if address not in refused],
            frozenset([address for address in recipients if address.lower() in wants_receipt]),
            mime.size_of(parts),
            lambda: mime.chunks_of(parts),
            utf8,
        )
        return _PreparedMail(shipment, recipients, refused, envelope)

    def _from(self, letter: Letter) -> Mailbox:
        written = letter.sender or self.context.settings.usual_sender
        sender = parse_mailbox(written) if written else Mailbox("", "", "unknown@sender.invalid")
        return sender._replace(name=letter.sender_name) if letter.sender_name else sender

    def describe(self, shipment: Shipment) -> dict[str, str]:
        post = _post(shipment)
        letter = post.letter
        lines = {
            "From": str(self._from(letter)),
            "To": ", ".join(letter.to),
            "Cc": ", ".join(letter.cc),
            "Bcc": ", ".join(letter.bcc),
            "Subject": letter.subject,
            "Attachments": ", ".join([file.name for file in shipment.files[post.bodies :]]),
            "Delivery receipt": ", ".join(letter.delivery_receipts),
            "Read receipt": "yes" if letter.read_receipt else "",
            "Importance": "" if letter.importance == 1 else IMPORTANCE[letter.importance],
        }
        return {label: value for label, value in lines.items() if value}

    def approved_details(self, request: Any) -> Any:
        return request.letter, request.bodies

    def copies(self, shipment: Shipment) -> Sequence[File]:
        post = _post(shipment)
        parts = mime.message_parts(post, shipment, self._from(post.letter), self.context.settings.rules, True)
        stem = for_windows(without_separators(post.letter.subject[:80]).strip(". ")) or "mail"
        return [
            self.context.spool.create(
                fit_name(f"{stem}.eml"), lambda out: out.writelines(mime.chunks_of(parts))
            )
        ]

    def test(self) -> str:
        self.close()
        if self.context.settings.sends_by_graph:
            self._outlook.folder("INBOX")
            return f"Microsoft 365 accepts the login of {self._outlook.owner}."
        self._connection.open()
        mail = self.context.settings.smtp
        login = f"accepts the login of {mail.username}" if mail.username else "answers"
        encryption = "in clear text" if mail.security == "none" else "over TLS"
        return f"{self._connection.server} {login}, {encryption}."

    def close(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()
        if "_outlook" in vars(self):
            self._outlook.session.close()


def message_with(
    letter: Letter,
    outputs: Sequence[Recipe],
    fields: Mapping[str, Any],
    settings: EmailSettings | MailFolderSettings,
    archive: bool = False,
) -> Message:
    """The letter with each output attached, or as its body."""
    body: list[Piece] = []
    attachments = []
    for output in outputs:
        if settings.makeup == "body" and _can_be_body(output):
            body += output.pieces
        else:
            attachments.append(output)
    return compose(
        letter, body=body, attachments=attachments, fields=fields, archive=archive, options=settings.options
    )


def send_test(context: Context, to: str) -> str:
    """Mails a short test to `to` at once, outside the ledger. Says so, or raises `DispatcherError`."""
    letter = Letter(
        to=tuple(split_list(to)),
        subject="A test from Dispatcher",
        text="If you can read this, Dispatcher's mail settings work.\n",
    )
    message = compose(letter)
    send_at_once(context, [Shipment(uuid4().hex, 0, message.request, (), message.recipients)])
    return f"The mail server accepted a test for {', '.join(message.recipients)}."


def send_at_once(context: Context, shipments: Sequence[Shipment]) -> None:
    """Sends mails outside the ledger, with no retry. Raises `DispatcherError` at the first that isn't accepted."""
    with closing(EmailTarget(EmailSettings(), context)) as target:
        for shipment in shipments:
            for outcome in target.send(shipment):
                if isinstance(outcome, Retry | Throttled | Unreachable | Failed):
                    raise DispatcherError(outcome.why)


def _post(shipment: Shipment) -> MailRequest:
    return msgspec.convert(shipment.request, MailRequest)


def _can_be_body(output: Recipe) -> bool:
    """A body is built afresh from the pieces, so an output that is to be encrypted or finished stays a file."""
    if output.finishing:
        return False
    types = [output.to] if output.to else map(registry.output_type, output.pieces)
    return all(map(registry.can_be_body, types))


def _addresses(templates: Sequence[str], fields: Mapping[str, Any]) -> tuple[str, ...]:
    """A field that stands alone may be a list. One that is part of an address can't make it into two."""
    entries = [entry for template in templates for entry in split_list(_filled(template, fields))]
    return tuple(str(_unshielded(entry)) for entry in entries)


def _sender(template: str, fields: Mapping[str, Any]) -> Mailbox:
    text = _filled(template, fields)
    return _unshielded(text) if "@" in text else Mailbox(text.translate(_UNSHIELD).strip(), "", "")


def _filled(template: str, fields: Mapping[str, Any]) -> str:
    if "{" not in template:
        return template
    return render(template, fields, _shield if re.search("[@<]", _FIELDS.sub("", template)) else None)


def _shield(value: str) -> str:
    """Replaces the punctuation of address lists with placeholders, so that a value can't add an address."""
    return value.translate(_SHIELD)


def _unshielded(entry: str) -> Mailbox:
    try:
        mailbox = parse_mailbox(entry)  # the stand-ins aren't printable, so no address holds one
    except DispatcherError as error:
        raise DispatcherError(str(error).translate(_UNSHIELD)) from None
    return mailbox._replace(name=mailbox.name.translate(_UNSHIELD)) if mailbox.name else mailbox
