"""Writes a mail's bytes. The `email` package encodes the headers, and the parts are put together here.

An `EmailMessage` would hold each attachment in memory several times over, and with it the `mail` benchmark takes
about four times the processor time.
"""

import codecs
import re
from binascii import b2a_qp
from collections.abc import Iterator, Sequence
from email.header import Header
from email.utils import encode_rfc2231, formataddr, formatdate, quote
from functools import lru_cache
from hashlib import blake2s

import pybase64

from dispatcher_gui.connectors.mail.messages import Letter, MailRequest
from dispatcher_gui.formats import registry, text_streams
from dispatcher_gui.model.addresses import Mailbox, parse_mailbox
from dispatcher_gui.model.bounces import message_id
from dispatcher_gui.model.deliveries import Shipment
from dispatcher_gui.model.errors import printable
from dispatcher_gui.model.files import File
from dispatcher_gui.model.recipes import Rules

Part = bytes | File
"""Whole lines, or a file that is yet to be written as base64."""

_BYTES_IN_LINE = 57
_READ_SIZE = _BYTES_IN_LINE * 4096
_CONTROLS = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]+")
_FIRST_LINE = 64
"""What fits on one line after the longest header name that has free text, Thread-Topic."""
_LONGEST_WORD = 900
"""A line may have 998 characters."""
_AUTOMATIC = "Auto-Submitted: auto-generated\r\nX-Auto-Response-Suppress: OOF, AutoReply\r\n"
"""Asks for no out-of-office replies: by RFC 3834, and in Exchange's way. Bounces and receipts still come."""
_IMPORTANCE = {0: "Importance: low\r\nX-Priority: 5\r\n", 2: "Importance: high\r\nX-Priority: 1\r\n"}


def message_parts(
    post: MailRequest, shipment: Shipment, sender: Mailbox, rules: Rules, utf8: bool
) -> list[Part]:
    """The whole message. Without `utf8` it is all ASCII."""
    letter = post.letter
    token, bodies = _token(letter, shipment), bodies_of(post, shipment, rules)
    content: list[Part] = [_text_part(bodies[0], "plain")]
    if len(bodies) > 1:
        content = _multipart("alternative", token, [content, [_text_part(bodies[1], "html")]])
    if attachments := shipment.files[post.bodies :]:
        attached: list[list[Part]] = [[_file_head(file), file] for file in attachments]
        content = _multipart("mixed", token, [content, *attached])
    identity = f"Date: {_date(post.date)}\r\nMessage-ID: {_message_id(token, shipment, sender)}\r\n"
    return [(identity + _headers(letter, sender, utf8)).encode(), *content]


@lru_cache(maxsize=16)
def _date(seconds: int) -> str:
    """A backlog's mails are planned within a few seconds."""
    return formatdate(seconds, localtime=True)


def _token(letter: Letter, shipment: Shipment) -> str:
    everyone = "\n".join((shipment.key, *letter.to, *letter.cc, *letter.bcc))
    return blake2s(everyone.encode(), digest_size=16).hexdigest()


def message_id_of(letter: Letter, shipment: Shipment, sender: Mailbox) -> str:
    return _message_id(_token(letter, shipment), shipment, sender)


def _message_id(token: str, shipment: Shipment, sender: Mailbox) -> str:
    return message_id(shipment, token, sender.wire.rpartition("@")[2])


def bodies_of(post: MailRequest, shipment: Shipment, rules: Rules) -> list[str]:
    """The plain body, and then the HTML one if there is one."""
    return [text_streams.decode(file, rules) for file in shipment.files[: post.bodies]] or [post.letter.text]


def one_line(text: str) -> str:
    return _CONTROLS.sub(" ", text)


def attachment_name(file: File) -> str:
    return one_line(printable(file.name.rpartition("/")[2]))


def size_of(parts: Sequence[Part]) -> int:
    return sum([len(part) if isinstance(part, bytes) else _base64_size(part.size) for part in parts])


def chunks_of(parts: Sequence[Part]) -> Iterator[bytes]:
    for part in parts:
        if isinstance(part, bytes):
            yield part
        else:
            with part.open() as stream:
                while data := stream.read(_READ_SIZE):
                    yield pybase64.encodebytes(data).replace(b"\n", b"\r\n")


def _base64_size(size: int) -> int:
    return -(-size // 3) * 4 + -(-size // _BYTES_IN_LINE) * 2


def _multipart(kind: str, token: str, members: list[list[Part]]) -> list[Part]:
    # Neither base64 nor quoted-printable can hold "=_", so no content is ever taken for the boundary.
    boundary = f"=_{kind}_{token}"
    parts: list[Part] = [f'Content-Type: multipart/{kind};\r\n boundary="{boundary}"\r\n'.encode()]
    between = f"\r\n--{boundary}\r\n".encode()
    for member in members:
        parts += between, *member
    return [*parts, f"\r\n--{boundary}--\r\n".encode()]


def _text_part(content: str, kind: str) -> bytes:
    lines = content.replace("\r\n", "\n").replace("\r", "\n").encode()
    encoded = b2a_qp(lines).replace(b"\n", b"\r\n")
    if encoded and not encoded.endswith(b"\n"):
        encoded += b"=\r\n"  # ends the line for SMTP, and adds nothing to the text
    head = f"Content-Type: text/{kind}; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n"
    return head.encode() + encoded


def media_type_of(file: File) -> str:
    media_type = registry.media_type(file)
    if media_type.startswith(("message/", "multipart/")):  # these may not be base64
        media_type = "application/octet-stream"
    elif media_type.startswith("text/") and _starts_as_utf8(file):
        media_type += "; charset=utf-8"
    return media_type


def _file_head(file: File) -> bytes:
    return (
        f"Content-Type: {media_type_of(file)}\r\nContent-Transfer-Encoding: base64\r\n"
        f"{_disposition(attachment_name(file))}\r\n"
    ).encode()


def _starts_as_utf8(file: File) -> bool:
    """Readers take unlabelled text for ASCII, and a wrong label is worse than none."""
    with file.open() as stream:
        try:
            return not codecs.utf_8_decode(stream.read(_READ_SIZE))[0].isascii()
        except UnicodeError:
            return False


def _disposition(name: str) -> str:
    parameter = (
        f'filename="{quote(name)}"' if _is_plain(name) else f"filename*={encode_rfc2231(name, 'utf-8')}"
    )
    if len(parameter) < _LONGEST_WORD:  # some mail programs can't join a name that is continued
        return f"Content-Disposition: attachment;\r\n {parameter}\r\n"
    from email.policy import SMTP

    return str(SMTP.fold(*SMTP.header_store_parse("Content-Disposition", f"attachment; {parameter}")))


def _headers(letter: Letter, sender: Mailbox, utf8: bool) -> str:
    author = _mailbox(sender, utf8)
    lines = f"From: {author}\r\n"
    for header, entries in ("To", letter.to), ("Cc", letter.cc):
        if entries:
            listed = ",\r\n ".join([_mailbox(parse_mailbox(entry), utf8) for entry in entries])
            lines += f"{header}: {listed}\r\n"
    if not letter.to and not letter.cc:
        lines += "To: undisclosed-recipients:;\r\n"
    lines += f"Subject: {_unstructured(letter.subject)}\r\n"
    if letter.topic:
        lines += f"Thread-Topic: {_unstructured(letter.topic)}\r\n"
    if letter.read_receipt:
        lines += f"Disposition-Notification-To: {author}\r\n"
    return f"{lines}{_IMPORTANCE.get(letter.importance, '')}{_AUTOMATIC}MIME-Version: 1.0\r\n"


def _mailbox(mailbox: Mailbox, utf8: bool) -> str:
    if not utf8 and not mailbox.wire.isascii():
        return f"{_encoded_words(mailbox.address)} :;"  # RFC 6857: shown to the others, as an empty group
    if not mailbox.name:
        return mailbox.wire
    name = one_line(mailbox.name)
    if _is_plain(name) and len(name) < _LONGEST_WORD // 3 and mailbox.wire.isascii():
        return formataddr((name, mailbox.wire))
    return f"{_encoded_words(name)} <{mailbox.wire}>"


def _unstructured(value: str) -> str:
    value = one_line(value).strip()
    if _is_plain(value) and len(value) < _FIRST_LINE:
        return value
    can_fold = _is_plain(value) and all(0 < len(word) < _FIRST_LINE - 2 for word in value.split(" "))
    return _folded(value, "us-ascii") if can_fold else _encoded_words(value)


def _is_plain(value: str) -> bool:
    """Whether the text can go in a header without being encoded."""
    return value.isascii() and "=?" not in value


def _encoded_words(value: str) -> str:
    return _folded(value, "utf-8")


def _folded(value: str, charset: str) -> str:
    return Header(value, charset, header_name="Thread-Topic").encode(
        splitchars=" ", maxlinelen=76, linesep="\r\n"
    )
