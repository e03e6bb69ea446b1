"""A real SMTP server on loopback that a test can script.

with MailServer(security="starttls", login=("dispatch", "sesame"), folder=tmp_path) as server:
    server.answer("full@example.org", "450 4.2.2 Mailbox full")  # once; it is accepted after that
    settings = {"mail": server.settings()}  # or server.toml() for a settings.toml
    ...
    (mail,) = server.wait_for(1)
"""

import asyncio
import email
import email.policy
import re
import ssl
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from functools import cache, cached_property

import tomlkit
import trustme
from aiosmtpd.smtp import SMTP, AuthResult

from tests.support.ports import free_port

HANG_UP = "hang up"
SILENCE = "silence"
"""These two may stand wherever a reply is scripted."""


@cache
def authority():
    return trustme.CA()


def server_context(name="127.0.0.1"):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority().issue_cert(name).configure_cert(context)
    return context


@dataclass
class Mail:
    sender: str
    recipients: list
    data: bytes
    sender_options: list
    recipient_options: dict
    encrypted: bool

    @cached_property
    def message(self):
        return email.message_from_bytes(self.data, policy=email.policy.default)

    def body(self, kind="plain"):
        part = self.message.get_body((kind,))
        return part and part.get_content().replace("\r\n", "\n")

    @property
    def attachments(self):
        return {
            part.get_filename(): part.get_payload(decode=True) for part in self.message.iter_attachments()
        }


class MailServer:
    """`folder` gets the authority's certificate and the password, for `settings` to point at."""

    def __init__(
        self,
        *,
        security="none",
        login=None,
        folder=None,
        dsn=True,
        pipelining=True,
        utf8=True,
        size=0,
        methods=("PLAIN", "LOGIN", "XOAUTH2"),
        certificate_for="127.0.0.1",
    ):
        self.security, self.login, self.folder, self.methods = security, login, folder, methods
        self.dsn, self.pipelining, self.utf8, self.size = dsn, pipelining, utf8, size
        self.certificate_for = certificate_for
        self.port = free_port()
        self.mails = []
        self.connections = 0
        self.logins = 0
        self.reads = []
        """What arrived in each read, which shows what was pipelined."""
        self.greeting = None
        self.hang_up_after_each = False
        self.most_recipients = None
        self.accepts_token = lambda user, token: False
        self._script = defaultdict(deque)
        self._standing = {}
        self._sessions = set()
        self._thread = None

    def answer(self, what, *replies):
        """The next replies to a recipient's address, or to "MAIL", "DATA" or "." (the message's end).

        At ".", HANG_UP and SILENCE store the message first.
        """
        self._script[what].extend(replies)

    def always(self, what, reply):
        """As `answer`, until it is set to None."""
        self._standing[what] = reply

    def settings(self, **changes):
        mail = {"host": "127.0.0.1", "port": self.port, "security": self.security}
        if self.security != "none":
            mail["ca_file"] = str(self.folder / "authority.pem")
        if self.login:
            mail |= {"username": self.login[0], "password": f"file:{self.folder / 'mail-password'}"}
        return mail | {"sender": "dispatch@example.com"} | changes

    def toml(self, **changes):
        return tomlkit.dumps({"mail": self.settings(**changes)})

    def wait_for(self, count, timeout=20):
        deadline = time.monotonic() + timeout
        while len(self.mails) < count:
            assert time.monotonic() < deadline, f"{len(self.mails)} of {count} mails came"
            time.sleep(0.01)
        return list(self.mails)

    def __enter__(self):
        if self.security != "none":
            authority().cert_pem.write_to_path(self.folder / "authority.pem")
        if self.login:
            (self.folder / "mail-password").write_text(self.login[1], "utf-8")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """After `stop`, on the same port."""
        self._tls = None if self.security == "none" else server_context(self.certificate_for)
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        loop = self._loop = self._runner.get_loop()
        implicit = self._tls if self.security == "tls" else None
        self._listener = loop.run_until_complete(
            loop.create_server(lambda: _Session(self), "127.0.0.1", self.port, ssl=implicit)
        )
        self.port = self._listener.sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=loop.run_forever, daemon=True)
        self._thread.start()

    def stop(self):
        if self._thread:
            self._loop.call_soon_threadsafe(self._listener.close)
            self.hang_up()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._runner.close()
            self._thread = None

    def hang_up(self, goodbye=None):
        """Ends every open connection, as a server does with idle ones."""

        async def end_all():
            for session in list(self._sessions):
                # Python 3.11.2 fails to abort a TLS connection that has been closed twice.
                if session.transport and not session.transport.is_closing():
                    session.transport.write(f"{goodbye}\r\n".encode() if goodbye else b"")
                    session.transport.abort()
            for _ in range(3):
                await asyncio.sleep(0)

        asyncio.run_coroutine_threadsafe(end_all(), self._loop).result()

    def _reply_to(self, what):
        return self._script[what].popleft() if self._script[what] else self._standing.get(what)

    def _authenticate(self, server, session, envelope, method, given):
        self.logins += 1
        return AuthResult(
            success=(given.login.decode(), given.password.decode()) == self.login, handled=False
        )

    async def auth_XOAUTH2(self, server, arguments):
        self.logins += 1
        given = await server.challenge_auth("")
        user, token = re.fullmatch("user=(.*)\1auth=Bearer (.*)\1\1", given.decode()).groups()
        if not self.accepts_token(user, token):
            await server.challenge_auth('{"status":"401"}')  # as Gmail does; it wants an empty line back
            return AuthResult(success=False, handled=False)
        return AuthResult(success=True)

    async def handle_EHLO(self, server, session, envelope, hostname, lines):
        session.host_name = hostname
        offers = ["250-DSN"] * self.dsn + ["250-PIPELINING"] * self.pipelining
        return [lines[0], *offers, *lines[1:]]

    async def handle_MAIL(self, server, session, envelope, address, options):
        if self.login and not session.authenticated:
            return "530 5.7.0 Authentication required"
        if reply := self._reply_to("MAIL"):
            return reply
        envelope.mail_from, envelope.mail_options, envelope.by_recipient = address, server.options, {}
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if len(envelope.rcpt_tos) == self.most_recipients:
            return "452 4.5.3 Too many recipients"
        reply = self._reply_to(address) or "250 OK"
        if reply.startswith("2"):
            envelope.rcpt_tos.append(address)
            envelope.by_recipient[address] = server.options
        return reply

    async def handle_DATA(self, server, session, envelope):
        reply = self._reply_to(".") or "250 Stored"
        if reply in (HANG_UP, SILENCE) or reply.startswith("2"):
            self.mails.append(
                Mail(
                    envelope.mail_from,
                    envelope.rcpt_tos,
                    envelope.original_content,
                    envelope.mail_options,
                    envelope.by_recipient,
                    server.transport.get_extra_info("ssl_object") is not None,
                )
            )
        return reply


class _Session(SMTP):
    def __init__(self, script):
        self.script = script
        super().__init__(
            script,
            hostname="mail.example.com",
            data_size_limit=script.size,
            enable_SMTPUTF8=script.utf8,
            tls_context=script._tls if script.security == "starttls" else None,
            authenticator=script._authenticate,
            auth_require_tls=script.security == "starttls",
            auth_exclude_mechanism={"PLAIN", "LOGIN", "XOAUTH2"} - set(script.methods),
            loop=script._loop,
        )

    def connection_made(self, transport):
        if self not in self.script._sessions:
            self.script._sessions.add(self)
            self.script.connections += 1
        super().connection_made(transport)

    def connection_lost(self, error):
        self.script._sessions.discard(self)
        super().connection_lost(error)

    def data_received(self, data):
        self.script.reads.append(data[:200])
        super().data_received(data)

    async def push(self, status):
        if status == "220 mail.example.com " + self.__ident__:
            status = self.script.greeting or status
        if status == SILENCE:
            await asyncio.Event().wait()
        if status != HANG_UP:
            await super().push(status)
        if (
            status == HANG_UP
            or status[:3] == "421"
            or (status == "250 Stored" and self.script.hang_up_after_each)
        ):
            self.transport.close()
            raise asyncio.CancelledError

    def _without_dsn(self, argument):
        """aiosmtpd knows nothing of DSN, and so refuses its options as a server without it would."""
        self.options = argument.rpartition(">")[2].split()
        return re.sub(r" (RET|ENVID|NOTIFY|ORCPT)=\S+", "", argument) if self.script.dsn else argument

    async def smtp_MAIL(self, argument):
        await super().smtp_MAIL(self._without_dsn(argument))

    async def smtp_RCPT(self, argument):
        await super().smtp_RCPT(self._without_dsn(argument))

    async def smtp_DATA(self, argument):
        reply = self.script._reply_to("DATA")
        await (self.push(reply) if reply else super().smtp_DATA(argument))
