"""One kept SMTP connection. smtplib connects and reads replies; the pipelined transaction is ours."""

import re
import smtplib
import socket
import time
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from dispatcher_gui.connectors.mail.smtp_replies import CLOSING, SIGN_IN, SmtpReply, outcome_of_refusal
from dispatcher_gui.model.errors import LoginRefusedError, SetupError, UnreachableError
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.mail_settings import NO_HOST, MailSettings, OAuthSettings
from dispatcher_gui.model.outcomes import Done, Failed, Outcome, Unreachable
from dispatcher_gui.system import oauth, secrets
from dispatcher_gui.system.logins import guard_for
from dispatcher_gui.system.socket_timeouts import require_minimum_speed
from dispatcher_gui.system.tls import HUNG_UP, verified_context, why_unreachable

_PIPELINED = 100
"""Commands written before their replies are read. With no limit, both sides could block on writing."""
_WRITE_SIZE = 256 * 1024
_BEGUN_LIFETIME = 5
"""Seconds for which a message whose commands were sent early can still be continued."""
_FINAL_REPLY_TIMEOUTS = 5
"""The answer to a whole message may take this many time-outs.

A server may scan a mail before it answers, and giving up would send it twice (RFC 5321 4.5.3.2.6).
"""


class Envelope(NamedTuple):
    """One message, with the addresses that SMTP sends it from and to. Their domains are in ASCII."""

    sender: str
    recipients: Sequence[str]
    receipts: frozenset[str]
    """The recipients who ask for a delivery receipt."""
    size: int
    content: Callable[[], Iterable[bytes]]
    """The message, in chunks of whole lines that end in CRLF."""
    utf8: bool = False
    """Its headers or addresses need SMTPUTF8."""


class _StaleConnection(Exception):
    """A kept connection ended before its message was complete, so the message can safely go on a new one."""


class _MinimumSpeedSmtp(smtplib.SMTP):
    """An unencrypted connection whose socket has a minimum speed, from the greeting on."""

    def getreply(self) -> tuple[int, bytes]:
        if self.sock and not self.file:  # the first reply on this socket
            require_minimum_speed(self.sock)
        return super().getreply()


class SmtpConnection:
    """A connection that is kept open between mails."""

    def __init__(self, settings: MailSettings, home: Home) -> None:
        self._settings, self._home = settings, home
        self._smtp: smtplib.SMTP | None = None
        self._used = False
        self._begun: Envelope | None = None
        """A message whose commands were sent with the end of the last one. Their replies are still unread."""
        self._begun_at = 0.0
        self.server = f"The mail server {settings.host}:{settings.usual_port}"

    def offers(self, extension: str) -> bool:
        return extension in self.open().esmtp_features

    def open(self) -> smtplib.SMTP:
        """Connects and logs in, unless it has. Raises `UnreachableError` or `SetupError`."""
        if self._smtp is None:
            if not self._settings.host:
                raise SetupError(NO_HOST)
            try:
                self._greet(self._connect())
            except BaseException as error:
                self._disconnect()
                if isinstance(error, smtplib.SMTPResponseException):
                    reply = SmtpReply(error.smtp_code, _as_bytes(error.smtp_error))
                    raise UnreachableError(f"{self.server} refused the connection: {reply}") from None
                if isinstance(error, OSError | UnicodeError):
                    ended = HUNG_UP if isinstance(error, smtplib.SMTPServerDisconnected) else ""
                    raise UnreachableError(f"{self.server} {why_unreachable(error, ended)}") from None
                raise
        assert self._smtp
        return self._smtp

    def _connect(self) -> smtplib.SMTP:
        mail = self._settings
        # The name is given because smtplib would otherwise wait for a look-up of this computer's.
        where = mail.host, mail.usual_port, "localhost"
        if mail.security == "tls":
            context = verified_context(mail.ca_file, self._home)
            self._smtp = smtplib.SMTP_SSL(*where, timeout=mail.timeout, context=context)
        else:
            self._smtp = _MinimumSpeedSmtp(*where, timeout=mail.timeout)
        assert self._smtp.sock
        self._smtp.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._smtp.local_hostname = _own_name(self._smtp.sock)
        self._used = False
        return self._smtp

    def _greet(self, smtp: smtplib.SMTP) -> None:
        mail = self._settings
        smtp.ehlo_or_helo_if_needed()
        if mail.security == "starttls":
            if not smtp.has_extn("starttls"):
                raise UnreachableError(
                    f"{self.server} doesn't offer STARTTLS, so nothing is sent. Check the port. If it is "
                    'safe for this server to get mail in clear text, set security = "none" under [mail].'
                )
            smtp.starttls(context=verified_context(mail.ca_file, self._home))
            smtp.ehlo_or_helo_if_needed()
        if mail.oauth:
            self._log_in_by_token(smtp, mail.oauth)
        elif mail.username:
            self._log_in(smtp)

    def _log_in_by_token(self, smtp: smtplib.SMTP, settings: OAuthSettings) -> None:
        mail = self._settings
        if "XOAUTH2" not in smtp.esmtp_features.get("auth", "").upper().split():
            raise UnreachableError(
                f"{self.server} offers no login by OAuth2. Check its name and the encryption under [mail]."
            )

        def log_in(token: str) -> None:
            # A refusal comes as a challenge, which must be answered with an empty line to get the error.
            reply = _authenticate(smtp, "XOAUTH2", [oauth.xoauth2(mail.username, token), ""])
            self._require_login(
                reply,
                "Check that the application may send as this user, and that SMTP logins are switched on for "
                "the mailbox.",
            )

        login = oauth.OAuthLogin(settings, self._home, mail.username, mail.ca_file, mail.timeout)
        oauth.log_in(login, self.server, log_in)

    def _require_login(self, reply: SmtpReply, advice: str) -> None:
        user, detail = self._settings.username, str(reply).rstrip(".")
        if reply.accepts:
            return
        if not reply.refuses_login:
            raise UnreachableError(f"{self.server} can't log {user} in for now: {detail}.")
        advice = SIGN_IN if reply.wants_sign_in and not self._settings.oauth else advice
        raise LoginRefusedError(f"{self.server} refused the login of {user}: {detail}. {advice}")

    def _log_in(self, smtp: smtplib.SMTP) -> None:
        """smtplib's own login takes only ASCII, and tries a wrong password once for each method."""
        user = self._settings.username
        password = secrets.resolve(self._settings.password, self._home)
        offered = smtp.esmtp_features.get("auth", "").upper().split()
        if "PLAIN" in offered:
            method, answers = "PLAIN", [f"\0{user}\0{password}"]
        elif "LOGIN" in offered:
            method, answers = "LOGIN", [user, password]
        else:
            advice = "Check the encryption under [mail], or leave username blank if it needs no login."
            raise UnreachableError(
                f"{self.server} offers no login by password ({', '.join(offered) or 'none at all'}). "
                + (SIGN_IN if "XOAUTH2" in offered else advice)
            )
        with guard_for(self._home, self.server, user, password).attempt():
            reply = _authenticate(smtp, method, answers)
            self._require_login(reply, "Check the user name and the password under [mail].")

    def send(self, envelope: Envelope, following: Envelope | None = None) -> list[Outcome]:
        """An outcome for each recipient. It takes several transactions where the server limits them."""
        if self._begun and (
            self._begun is not envelope or time.monotonic() > self._begun_at + _BEGUN_LIFETIME
        ):
            self._disconnect()
        outcomes: dict[str, Outcome] = {}
        waiting = list(envelope.recipients)
        max_recipients = len(waiting)
        while waiting:
            offered = waiting[:max_recipients]
            try:
                ended = self._transact(envelope, offered, following if len(offered) == len(waiting) else None)
            except _StaleConnection:
                continue
            except (UnreachableError, SetupError) as error:
                ended = dict.fromkeys(waiting, Unreachable(str(error)))
            except BaseException:
                self._disconnect()
                raise
            outcomes |= ended
            waiting[: max(max_recipients, len(ended))] = [
                address for address in offered if address not in ended
            ]
            max_recipients = len(ended)
        return [outcomes[address] for address in envelope.recipients]

    def _transact(
        self, envelope: Envelope, recipients: list[str], following: Envelope | None
    ) -> dict[str, Outcome]:
        """The outcomes of at least one recipient. Those left out are for another transaction."""
        smtp = self.open()
        if limit := _exceeded_size_limit(smtp, envelope):
            message = (
                f"{self.server} takes mail of up to {limit:,} bytes. This one has {envelope.size:,}. "
                "Send less at once, or convert it to zip."
            )
            return dict.fromkeys(recipients, Failed(message))
        is_reused, self._used = self._used, True
        sender, *answers = self._send_commands(smtp, envelope, recipients, is_reused)
        if not sender.accepts:
            if sender.code == 0:
                raise UnreachableError(f"{self.server} {sender.text.decode()}")
            if sender.throttles:
                self._reset(smtp, answers[-1] if answers else sender)
            else:
                self._disconnect()
            return dict.fromkeys(recipients, self._refusal(sender, f"the sender {envelope.sender}"))

        answered = list(zip(recipients, answers, strict=False))
        accepted = [address for address, reply in answered if reply.accepts]
        ended = {
            address: self._refusal(reply, address)
            for address, reply in answered
            if not reply.accepts and not (accepted and reply.too_many_recipients)
        }
        go_ahead = answers[len(recipients)] if len(answers) > len(recipients) else None
        if accepted and go_ahead:
            # The next message isn't begun on a new connection, in case the server hangs up after each one.
            following = following if is_reused and len(accepted) + len(ended) == len(recipients) else None
            last = (
                self._send_content(smtp, envelope, is_reused, following) if go_ahead.code == 354 else go_ahead
            )
            if last.accepts and last is not go_ahead:
                return ended | {address: self._done(address, envelope) for address in accepted}
            ended |= dict.fromkeys(accepted, self._refusal(last, "the message"))
            if last is not go_ahead and last.throttles:  # that answer has ended the transaction
                return ended
        self._reset(smtp, answers[-1])
        return ended or dict.fromkeys(recipients, self._refusal(answers[-1], "the message"))

    def _send_commands(
        self, smtp: smtplib.SMTP, envelope: Envelope, to: list[str], is_reused: bool
    ) -> list[SmtpReply]:
        """The replies to MAIL, each RCPT and DATA, as far as it got. A lost connection is a reply of 0."""
        commands = _commands(envelope, to, smtp.esmtp_features)
        step = _PIPELINED if "pipelining" in smtp.esmtp_features else 1
        replies: list[SmtpReply] = []
        are_sent, self._begun = self._begun is not None, None
        try:
            for index in range(len(commands)):
                if index % step == 0 and not are_sent:
                    smtp.send("".join(commands[index : index + step]).encode())
                replies.append(SmtpReply(*smtp.getreply()))
                if replies[-1].code == CLOSING:
                    break
                # A connection that is throttled is kept, so the commands that went with MAIL need their answers.
                if not replies[0].accepts and (not replies[0].throttles or (index + 1) % step == 0):
                    break
        except smtplib.SMTPException as error:
            replies.append(_lost_connection_reply(error))
        if replies[-1].code in (0, CLOSING):
            self._disconnect()
            if is_reused:
                raise _StaleConnection
        return replies

    def _send_content(
        self, smtp: smtplib.SMTP, envelope: Envelope, is_reused: bool, following: Envelope | None
    ) -> SmtpReply:
        chunks: list[bytes] = []
        size = 0
        try:
            for chunk in envelope.content():
                if size > _WRITE_SIZE:
                    smtp.send(b"".join(chunks))
                    chunks, size = [], 0
                chunks.append(_dot_stuffed(chunk))
                size += len(chunk)
            smtp.send(b"".join([*chunks, b".\r\n", self._begin(smtp, following) if following else b""]))
        except smtplib.SMTPException as error:
            self._disconnect()
            if is_reused:
                raise _StaleConnection from None
            return _lost_connection_reply(error)
        try:
            _wait_at_most(smtp, self._settings.timeout * _FINAL_REPLY_TIMEOUTS)
            reply = SmtpReply(*smtp.getreply())
            if not self._begun:
                _wait_at_most(smtp, self._settings.timeout)
        except smtplib.SMTPException as error:
            reply = _lost_connection_reply(error)
        if reply.code in (0, CLOSING):
            self._disconnect()
        return reply

    def _begin(self, smtp: smtplib.SMTP, envelope: Envelope) -> bytes:
        """RFC 2920 3.1 lets a message's commands follow the end of the one before, which halves the waiting."""
        features, recipients = smtp.esmtp_features, [*envelope.recipients]
        if (
            "pipelining" not in features
            or not 0 < len(recipients) <= _PIPELINED - 2
            or _exceeded_size_limit(smtp, envelope)
        ):
            return b""
        self._begun, self._begun_at = envelope, time.monotonic()
        return "".join(_commands(envelope, recipients, features)).encode()

    def _reset(self, smtp: smtplib.SMTP, last: SmtpReply) -> None:
        """After a 354 the only way to send nothing is to hang up."""
        with suppress(smtplib.SMTPException):
            if self._smtp and last.code != 354 and smtp.rset()[0] == 250:
                return
        self._disconnect()

    def _done(self, address: str, envelope: Envelope) -> Done:
        if address in envelope.receipts and not self.offers("dsn"):
            return Done("Sent with no delivery receipt, because the mail server doesn't offer them (DSN).")
        return Done()

    def _refusal(self, reply: SmtpReply, what: str) -> Outcome:
        return outcome_of_refusal(reply, self.server, what)

    def _disconnect(self) -> None:
        if self._smtp:
            self._smtp.close()
        self._smtp = self._begun = None

    def close(self) -> None:
        if self._smtp and self._smtp.sock and not self._begun:
            with suppress(OSError):
                self._smtp.sock.settimeout(0.2)
                self._smtp.quit()
        self._disconnect()


def _authenticate(smtp: smtplib.SMTP, method: str, answers: list[str]) -> SmtpReply:
    reply = SmtpReply(*smtp.docmd("AUTH", method))
    for answer in answers:
        if reply.code == 334:
            reply = SmtpReply(*smtp.docmd(b64encode(answer.encode()).decode()))
    return reply


def _wait_at_most(smtp: smtplib.SMTP, seconds: float) -> None:
    if smtp.sock and smtp.sock.gettimeout() != seconds:
        smtp.sock.settimeout(seconds)


def _exceeded_size_limit(smtp: smtplib.SMTP, envelope: Envelope) -> int:
    """The server's limit on size, if this message is over it."""
    limit = smtp.esmtp_features.get("size", "")
    return int(limit) if limit.isdecimal() and int(limit) < envelope.size else 0


def _commands(envelope: Envelope, recipients: list[str], features: dict[str, str]) -> list[str]:
    receipts = envelope.receipts if "dsn" in features else frozenset()
    options = f" SIZE={envelope.size}" if "size" in features else ""
    if envelope.utf8:
        options += " SMTPUTF8 BODY=8BITMIME"
    if receipts:
        options += " RET=HDRS"
    return [
        f"MAIL FROM:<{envelope.sender}>{options}\r\n",
        *[f"RCPT TO:<{to}>{' NOTIFY=SUCCESS,FAILURE' if to in receipts else ''}\r\n" for to in recipients],
        "DATA\r\n",
    ]


def _dot_stuffed(chunk: bytes) -> bytes:
    """Doubles the dots that start lines (RFC 5321 4.5.2)."""
    if b"." not in chunk:  # base64 has none, and one byte is found far more quickly than two
        return chunk
    return (b"." if chunk.startswith(b".") else b"") + chunk.replace(b"\n.", b"\n..")


def _lost_connection_reply(error: Exception) -> SmtpReply:
    timed_out = isinstance(error.__context__, TimeoutError)
    return SmtpReply(0, b"didn't answer in time." if timed_out else b"hung up.")


def _as_bytes(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def _own_name(connection: socket.socket) -> str:
    """Strict servers want a full name, or else an address in brackets."""
    name, address = socket.gethostname(), connection.getsockname()[0].partition("%")[0]
    if re.fullmatch(r"[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+", name):
        return name
    return f"[IPv6:{address}]" if ":" in address else f"[{address}]"
