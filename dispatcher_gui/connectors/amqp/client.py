"""A connection to RabbitMQ. pika's own thread answers heartbeats while it is idle."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote, urlsplit

from dispatcher_gui.connectors.amqp.channel_close import on_channel_close
from dispatcher_gui.connectors.amqp.settings import URL_HELP, BrokerSettings
from dispatcher_gui.model.errors import DispatcherError, LoginRefusedError, SetupError, UnreachableError
from dispatcher_gui.model.files import CHUNK
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.outcomes import Done, Failed, Outcome, Retry
from dispatcher_gui.model.plugins import missing_extra
from dispatcher_gui.system import secrets
from dispatcher_gui.system.logins import guard_for
from dispatcher_gui.system.tls import verified_context, why_unreachable

T = TypeVar("T")
_NOT_FOUND = 404
_MIN_BYTES_PER_SECOND = 250_000
"""Bytes a second. A large message gets the time that it needs at this speed, on top of the time-out."""
_MOST_AT_ONCE = 32
"""Messages that are asked for together. Their sizes aren't known beforehand, so more could fill the memory."""


class ReceivedMessage(NamedTuple):
    """A message that the server has handed out."""

    tag: int
    redelivered: bool
    properties: Any
    body: bytes


class NoQueueError(SetupError):
    """The server has no queue of that name."""


class AmqpClient:
    """A connection that is kept open between uses.

    Its methods raise `UnreachableError` or `SetupError`. Unacknowledged messages return to the queue when it
    closes.
    """

    def __init__(self, settings: BrokerSettings, home: Home) -> None:
        self._settings, self._home, self._timeout = settings, home, settings.timeout
        self.server = f"The message server {settings.shown_url}"
        self._connection: Any = None
        self._channel: Any = None
        self._answers: SimpleQueue[Any] | None = None
        """What the server says of published messages, once it has been asked to confirm them."""
        self._inbox = _Inbox()
        self._consumer: _Consumer | None = None
        self._prefetch = 0
        self._created: set[str] = set()

    def count(self, queue: str) -> int:
        """How many messages are ready. It also notices a stale connection, and replaces it."""
        ready = self._with_connection(queue, lambda: self._declare(queue, passive=True))
        return ready + self._inbox.arrivals.qsize()

    def _declare(self, queue: str, **options: bool) -> int:
        return int(self._channel.queue_declare(queue, timeout=self._timeout, **options).method.message_count)

    def listen(self, queue: str, wake: Callable[[], None]) -> None:
        """Calls `wake` when a message comes or the connection ends. The next `get` gives that message first."""
        with self._translated_errors(queue):
            self._inbox.wake = wake
            self._consumer = self._consumer or self._consume(queue, 1)
        if not self._inbox.arrivals.empty():
            wake()

    def get(self, queue: str, limit: int) -> Iterator[ReceivedMessage]:
        """It asks for several at a time while they are small, and for large ones singly."""
        self._inbox.wake, at_once = None, 1
        with self._translated_errors(queue):
            for left in range(limit, 0, -1):
                consumer = self._consumer = self._consumer or self._consume(queue, min(left, at_once))
                if not (message := self._next_arrival(queue)):
                    return
                consumer.due -= 1
                if not consumer.due:
                    self._consumer = None
                    self._channel.basic_cancel(consumer.tag, timeout=self._timeout)
                at_once = min(at_once * 4, _MOST_AT_ONCE) if len(message.body) < CHUNK else 1
                yield message

    def _consume(self, queue: str, count: int) -> "_Consumer":
        """The server sends a consumer the oldest `count` messages, and no more until those are acknowledged."""
        if count != self._prefetch:
            self._channel.basic_qos(prefetch_count=count, timeout=self._timeout)
            self._prefetch = count
        return _Consumer(
            self._channel.basic_consume(queue, self._inbox.arrived, timeout=self._timeout), count
        )

    def _next_arrival(self, queue: str) -> ReceivedMessage | None:
        """None if another reader has emptied the queue."""
        with suppress(Empty):
            return self._inbox.arrivals.get(timeout=0.5)
        self._declare(queue, passive=True)  # its answer comes behind any message that is still on its way
        with suppress(Empty):
            return self._inbox.arrivals.get(timeout=0.5)
        return None

    def acknowledge(self, up_to: int) -> None:
        with self._translated_errors(""):
            self._channel.basic_ack(up_to, multiple=True)

    def publish(self, queue: str, body: bytes, create: bool = False, **properties: Any) -> Outcome:
        """Done only once the server has confirmed that a queue holds it."""
        if create and queue not in self._created:
            try:
                self.count(queue)
            except NoQueueError:
                self._with_connection(queue, lambda: self._declare(queue, durable=True))
            self._created.add(queue)
        return self._with_connection(queue, lambda: self._publish(queue, body, properties))

    def _publish(self, queue: str, body: bytes, properties: dict[str, Any]) -> Outcome:
        pika, answers = _pika(), self._confirmations()
        persistent = pika.BasicProperties(delivery_mode=2, **properties)
        self._channel.basic_publish("", queue, body, persistent, mandatory=True)
        answer = answers.get(timeout=self._timeout + len(body) / _MIN_BYTES_PER_SECOND)
        if isinstance(answer, pika.spec.Basic.Ack):
            return Done()
        if isinstance(answer, pika.spec.Basic.Nack):
            return Retry(
                f'{self.server} can\'t take the message at the moment. The queue "{queue}" may be full.'
            )
        self.close()  # a returned message is confirmed as well, which must not count for the next
        if isinstance(answer, pika.spec.Basic.Return):
            self._created.discard(queue)
            return Retry(f"{self._no_queue(queue)} Or set create = true.")
        if getattr(answer, "reply_code", 0) == pika.spec.PRECONDITION_FAILED:
            return Failed(f"{self.server} refused the message: {answer.reply_text}.")
        raise answer

    def _confirmations(self) -> SimpleQueue[Any]:
        if self._answers is None:
            self._answers = answers = SimpleQueue[Any]()
            self._channel.add_on_return_callback(lambda _, method, *rest: answers.put(method))
            on_channel_close(self._connection, self._channel, answers.put)
            self._channel.confirm_delivery(lambda frame: answers.put(frame.method), timeout=self._timeout)
        return self._answers

    def _with_connection(self, queue: str, work: Callable[[], T]) -> T:
        """Runs `work` on the kept connection, or on a new one if that has been lost."""
        exceptions = _pika().exceptions
        with self._translated_errors(queue):
            if self._channel and self._channel.is_open and not self._inbox.lost:
                with suppress(
                    exceptions.StreamLostError, exceptions.ConnectionClosedByBroker, ConnectionError
                ):
                    return work()
            self.close()
            self._connect()
            self._channel = self._connection.channel(self._timeout)
            self._channel.add_on_cancel_callback(self._inbox.lose)
            return work()

    def _connect(self) -> None:
        parameters = self._parameters()
        user, secret = (getattr(parameters.credentials, name, "") for name in ("username", "password"))
        guard = guard_for(
            self._home, f"{parameters.host}:{parameters.port}", user, secret or self._settings.key_file
        )
        with guard.attempt(), self._translated_errors(""):
            self._connection = _pika().Connection(parameters, None, self._inbox.lose, self._timeout + 1)

    @contextmanager
    def _translated_errors(self, queue: str) -> Iterator[None]:
        pika = _pika()
        connecting = pika.adapters.utils.connection_workflow.AMQPConnectorException
        try:
            yield
        except (OSError, Empty, pika.exceptions.AMQPError, connecting) as error:
            self.close()
            raise self._translate(error, queue) from None

    def _no_queue(self, queue: str) -> str:
        return f'{self.server} has no queue "{queue}". Check its name, or create it there.'

    def _translate(self, error: BaseException, queue: str) -> DispatcherError:
        exceptions = _pika().exceptions
        error = _innermost(error)
        if isinstance(error, exceptions.ChannelClosedByBroker) and error.reply_code == _NOT_FOUND:
            return NoQueueError(self._no_queue(queue))
        probable = exceptions.ProbableAuthenticationError, exceptions.ProbableAccessDeniedError
        # pika guesses these from any end during the login, and keeps the real one only as text.
        if isinstance(error, probable) and exceptions.ConnectionClosedByBroker.__name__ not in repr(error):
            reason = (
                "closed the connection during the login. If this keeps happening, check the login and the "
                "virtual host."
            )
        elif isinstance(error, exceptions.ProbableAuthenticationError | exceptions.AuthenticationError):
            settings = self._settings
            credentials = "the token" if settings.token else "the user name and the password"
            credentials += ", and key_file" if settings.key_file else ""
            return LoginRefusedError(f"{self.server} refused the login. Check {credentials}.")
        elif isinstance(error, exceptions.ProbableAccessDeniedError):
            reason = "refused the login to this virtual host. Check its name, and the user's permissions."
        elif isinstance(error, exceptions.ChannelClosedByBroker | exceptions.ConnectionClosedByBroker):
            reason = f"refused: {error.reply_text}."
        elif isinstance(error, exceptions.ConnectionBlockedTimeout):
            reason = "is short of memory or disk space, and takes no messages for now."
        elif isinstance(error, OSError):
            reason = why_unreachable(error)
        elif isinstance(error, exceptions.AMQPError):
            reason = (
                "closed the connection. Check that it is running, and that the port and amqp:// or "
                "amqps:// match."
            )
        else:
            reason = why_unreachable(TimeoutError())
        return UnreachableError(f"{self.server} {reason}")

    def _parameters(self) -> Any:
        pika, settings = _pika(), self._settings
        try:
            url = urlsplit(secrets.resolve_url(settings.url, self._home))
            host, port = url.hostname, url.port
        except ValueError:
            host = None
        if not host or url.scheme not in ("amqp", "amqps"):
            raise SetupError(f"{settings.shown_url} is not a message server's address: {URL_HELP}.")
        password = secrets.resolve(settings.password or settings.token, self._home) or unquote(
            url.password or ""
        )
        secure = url.scheme == "amqps"
        if settings.key_file and not secure:
            raise SetupError(f"key_file needs encryption, so start {settings.shown_url} with amqps://.")
        login = pika.PlainCredentials(
            settings.username or unquote(url.username or "guest"), password or "guest"
        )
        tls = secure and verified_context(settings.ca_file, self._home, settings.key_file)
        return pika.ConnectionParameters(
            host,
            port or (5671 if secure else 5672),
            unquote(url.path[1:]) or "/",
            pika.credentials.ExternalCredentials() if settings.key_file and not password else login,
            ssl_options=pika.SSLOptions(tls, host) if tls else None,
            heartbeat=int(settings.heartbeat),
            socket_timeout=settings.timeout,
            stack_timeout=settings.timeout,
            # Shorter, so that the reason is known before we give up.
            blocked_connection_timeout=settings.timeout * 0.9,
            client_properties={"connection_name": f"Dispatcher on {socket.gethostname()}"},
        )

    def close(self) -> None:
        connection = self._connection
        self._connection = self._channel = self._answers = self._consumer = None
        self._inbox.wake = None
        self._inbox, self._prefetch = _Inbox(), 0
        if connection:
            connection.abort(timeout=1)


@dataclass
class _Consumer:
    """A request to the server for some messages. It is cancelled when that many have been read."""

    tag: str
    due: int


class _Inbox:
    """What has come over one connection. It is read in order, since one tag acknowledges all before it."""

    def __init__(self) -> None:
        self.arrivals: SimpleQueue[ReceivedMessage] = SimpleQueue()
        self.wake: Callable[[], None] | None = None
        self.lost = False

    def arrived(self, _: object, method: Any, properties: Any, body: bytes) -> None:
        self.arrivals.put(ReceivedMessage(method.delivery_tag, method.redelivered, properties, body))
        if wake := self.wake:
            wake()

    def lose(self, *_: object) -> None:
        """The connection has ended, or the queue was deleted."""
        self.lost = True
        if wake := self.wake:
            wake()


def _pika() -> Any:
    try:
        import pika
    except ImportError:
        raise missing_extra("amqp", "RabbitMQ") from None
    return pika


def _innermost(error: BaseException) -> BaseException:
    """pika keeps the cause of a failure to connect in its errors' arguments and attributes."""
    held = (*getattr(error, "exceptions", ()), getattr(error, "exception", None), *error.args)
    inner = [value for value in held if isinstance(value, BaseException)]
    return _innermost(inner[-1]) if inner else error
