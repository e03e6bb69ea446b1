"""One kept connection to RabbitMQ. pika isn't thread-safe, so a thread of its own does all the talking.

That thread also answers heartbeats while nobody asks for anything, and lets a caller give up on a hung server.
"""

import socket
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import Annotated, Any, NamedTuple, TypeVar
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field

from dispatcher_gui.connections import secrets
from dispatcher_gui.connections.tls import verified_context, why_unreachable
from dispatcher_gui.model.errors import DispatcherError, SetupError, UnreachableError
from dispatcher_gui.model.forms import RARE, Duration, Secret, Section, Url
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.mail_settings import CaFile
from dispatcher_gui.model.outcomes import Done, Failed, Outcome, Retry
from dispatcher_gui.model.plugins import missing_extra

T = TypeVar("T")
_NOT_FOUND = 404
_SLOWEST = 250_000
"""Bytes a second that a large message is allowed, on top of the time-out."""
_FORM = "write it as amqp://user@host/vhost, or amqps:// for TLS"


def _amqp_url(url: str) -> str:
    bare = secrets.IN_URL.sub("", url)
    if bare and not secrets.REFERENCE.fullmatch(url):
        parts = urlsplit(bare)
        if parts.scheme not in ("amqp", "amqps") or not parts.hostname or "{" in bare or parts.port == 0:
            raise ValueError(_FORM)
        if parts.query:
            raise ValueError("options don't go in the address. See the keys timeout, heartbeat and ca_file")
    return url


class BrokerSettings(Section):
    url: Annotated[Url, AfterValidator(_amqp_url)] = Field(
        title="Server", description="Such as amqps://bus.example.com/sales, where sales is the virtual host."
    )
    username: str = Field("", title="User name", description="Blank: the one in the address, or guest.")
    password: Secret = Field("", title="Password")
    timeout: Annotated[Duration, RARE] = Field(60, gt=0, title="Time-out")
    heartbeat: Annotated[Duration, RARE] = Field(
        30,
        ge=1,
        le=3600,
        title="Heartbeat",
        description="How often an idle connection proves that it is alive.",
    )
    ca_file: CaFile = ""

    @property
    def shown_url(self) -> str:
        scheme, separator, rest = secrets.IN_URL.sub(r"\2", self.url).rpartition("://")
        return scheme + separator + rest.rpartition("@")[2].rstrip("/")


class Received(NamedTuple):
    tag: int
    redelivered: bool
    properties: Any
    body: bytes


class NoQueueError(SetupError):
    pass


class Broker:
    """Its methods raise `UnreachableError` or `SetupError`. What isn't acknowledged goes back on closing."""

    def __init__(self, settings: BrokerSettings, home: Home) -> None:
        self._settings, self._home = settings, home
        self._session: _Session | None = None
        self.server = f"The message server {settings.shown_url}"

    def count(self, queue: str, create: bool = False) -> int:
        """How many messages are ready. It is the call that notices a stale connection, and replaces it."""
        return self._freshly(lambda session: session.count(queue, create), queue)

    def get(self, queue: str, most: int) -> Iterator[Received]:
        while most > 0 and (some := self._call(lambda session: session.get(queue, most), queue)):  # noqa: B023
            most -= len(some)
            yield from some

    def acknowledge(self, up_to: int) -> None:
        self._call(lambda session: session.channel.basic_ack(up_to, multiple=True))

    def listen(self, queue: str, wake: Callable[[], None]) -> None:
        """Calls `wake` once, when a message comes or the connection ends. That message leads the next `get`."""
        self._freshly(lambda session: session.listen(queue, wake), queue)

    def publish(self, queue: str, body: bytes, create: bool = False, **properties: Any) -> Outcome:
        """Done only once the server has confirmed that a queue holds it."""
        pika = _pika()

        def publish(session: _Session) -> Outcome:
            try:
                session.publish(queue, body, create, pika.BasicProperties(delivery_mode=2, **properties))
            except pika.exceptions.UnroutableError:
                session.known_queues.discard(queue)
                return Retry(f"{self._no_queue(queue)} Or set create = true.")
            except pika.exceptions.NackError:
                return Retry(
                    f'{self.server} turned the message away for now. The queue "{queue}" may be full.'
                )
            except pika.exceptions.ChannelClosedByBroker as error:
                if error.reply_code == pika.spec.ACCESS_REFUSED:
                    raise
                return Failed(f"{self.server} refused the message: {error.reply_text}.")
            return Done()

        return self._freshly(publish, queue, len(body) / _SLOWEST)

    def _freshly(self, work: Callable[["_Session"], T], queue: str, longer: float = 0) -> T:
        if self._session and not self._session.ended:
            session = self._session
            try:
                return self._call(work, queue, longer)
            except UnreachableError:
                if session.hung:
                    raise
        self.close()
        self._session = _Session(self._parameters())
        return self._call(work, queue, longer)

    def _call(self, work: Callable[["_Session"], T], queue: str = "", longer: float = 0) -> T:
        if not self._session:
            raise UnreachableError(f"{self.server} hung up. Check that it is running.")
        try:
            return self._session.call(work, self._settings.timeout + longer)
        except (
            OSError,
            _pika().exceptions.AMQPError,
            _pika().adapters.utils.connection_workflow.AMQPConnectorException,
        ) as error:
            self.close()
            raise self._explained(error, queue) from None

    def _no_queue(self, queue: str) -> str:
        return f'{self.server} has no queue "{queue}". Check its name, or create it there.'

    def _explained(self, error: BaseException, queue: str) -> DispatcherError:
        known = _pika().exceptions
        error = _innermost(error)
        if isinstance(error, known.ChannelClosedByBroker) and error.reply_code == _NOT_FOUND:
            return NoQueueError(self._no_queue(queue))
        if isinstance(error, known.ProbableAuthenticationError | known.AuthenticationError):
            why = "refused the login. Check the user name and the password."
        elif isinstance(error, known.ProbableAccessDeniedError):
            why = "refused the login to this virtual host. Check its name, and the user's permissions."
        elif isinstance(error, known.ChannelClosedByBroker | known.ConnectionClosedByBroker):
            why = f"refused: {error.reply_text}."
        elif isinstance(error, known.ConnectionBlockedTimeout):
            why = "is short of memory or disk space, and takes no messages for now."
        elif isinstance(error, OSError):
            why = why_unreachable(error)
        elif isinstance(error, known.AMQPError):
            why = "hung up. Check that it is running, and that the port and amqp:// or amqps:// match."
        else:
            why = why_unreachable(TimeoutError())
        return UnreachableError(f"{self.server} {why}")

    def _parameters(self) -> Any:
        pika, settings = _pika(), self._settings
        try:
            url = urlsplit(secrets.resolve_url(settings.url, self._home))
            host, port = url.hostname, url.port
        except ValueError:
            host = None
        if not host or url.scheme not in ("amqp", "amqps"):
            raise SetupError(f"{settings.shown_url} is not a message server's address: {_FORM}.")
        password = secrets.resolve(settings.password, self._home) or unquote(url.password or "")
        secure = url.scheme == "amqps"
        return pika.ConnectionParameters(
            host,
            port or (5671 if secure else 5672),
            unquote(url.path[1:]) or "/",
            pika.PlainCredentials(settings.username or unquote(url.username or "guest"), password or "guest"),
            ssl_options=pika.SSLOptions(verified_context(settings.ca_file, self._home), host)
            if secure
            else None,
            heartbeat=int(settings.heartbeat),
            socket_timeout=settings.timeout,
            stack_timeout=settings.timeout,
            blocked_connection_timeout=settings.timeout
            * 0.9,  # so that the reason is known before we give up
            client_properties={"connection_name": f"Dispatcher on {socket.gethostname()}"},
        )

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None


def _pika() -> Any:
    try:
        import pika
    except ImportError:
        raise missing_extra("amqp", "RabbitMQ") from None
    return pika


def _innermost(error: BaseException) -> BaseException:
    """pika keeps the cause of a failure to connect in its errors' arguments and attributes."""
    held = (*getattr(error, "exceptions", ()), getattr(error, "exception", None), *error.args)
    inner = [each for each in held if isinstance(each, BaseException)]
    return _innermost(inner[-1]) if inner else error


class _Session:
    """One connection and its thread. Only `call` and `close` are for other threads."""

    def __init__(self, parameters: Any) -> None:
        self.ended: BaseException | None = None
        self.hung = False
        self.known_queues: set[str] = set()
        self.channel: Any = None
        self._connection: Any = None
        self._jobs: deque[tuple[Callable[[_Session], Any], Future[Any]]] = deque()
        self._closing = self._confirming = False
        self._wake: Callable[[], None] | None = None
        self._consumer = ""
        self._early: list[Received] = []
        self._thread = threading.Thread(target=self._run, args=(parameters,), name="amqp", daemon=True)
        self._thread.start()

    def call(self, work: Callable[["_Session"], T], timeout: float) -> T:
        future: Future[T] = Future()
        self._jobs.append((work, future))
        if self.ended:  # its last look at the jobs may have come before this one
            raise self.ended
        self._nudge()
        try:
            return future.result(timeout)
        except TimeoutError:
            self.hung = True
            raise

    def close(self) -> None:
        self._closing, self._wake = True, None
        self._nudge()
        self._thread.join(0 if self.hung else 1)

    def _nudge(self) -> None:
        with suppress(Exception):  # it isn't open yet, or no longer
            self._connection.add_callback_threadsafe(lambda: None)

    def _run(self, parameters: Any) -> None:
        try:
            self._connection = _pika().BlockingConnection(parameters)
            self._open_channel()
            while not self._closing:
                if self._jobs:
                    self._serve(*self._jobs.popleft())
                else:
                    self._connection.process_data_events(None)
            raise ConnectionAbortedError
        except Exception as error:
            self.ended = error
        while self._jobs:
            self._jobs.popleft()[1].set_exception(self.ended)
        with suppress(Exception):
            self._connection.close()
        if self._wake:
            self._wake()

    def _open_channel(self) -> None:
        self.channel, self._confirming = self._connection.channel(), False

    def _serve(self, work: Callable[["_Session"], Any], future: Future[Any]) -> None:
        try:
            future.set_result(work(self))
        except Exception as error:
            future.set_exception(error)

    def count(self, queue: str, create: bool) -> int:
        try:
            declared = self.channel.queue_declare(queue, passive=True)
        except _pika().exceptions.ChannelClosedByBroker as error:
            if not create or error.reply_code != _NOT_FOUND:
                raise
            self._open_channel()
            declared = self.channel.queue_declare(queue, durable=True)
        return int(declared.method.message_count) + len(self._early)

    def publish(self, queue: str, body: bytes, create: bool, properties: Any) -> None:
        if self.channel.is_closed:  # the server closes it to refuse a message
            self._open_channel()
        if create and queue not in self.known_queues:
            self.count(queue, create)
            self.known_queues.add(queue)
        if not self._confirming:
            self.channel.confirm_delivery()
            self._confirming = True
        self.channel.basic_publish("", queue, body, properties, mandatory=True)

    def listen(self, queue: str, wake: Callable[[], None]) -> None:
        def arrived(_: Any, method: Any, properties: Any, body: bytes) -> None:
            self._early.append(Received(method.delivery_tag, method.redelivered, properties, body))
            wake()

        self._wake = wake
        if self._consumer not in self.channel.consumer_tags and not self._early:
            self.channel.basic_qos(prefetch_count=1)
            self._consumer = self.channel.basic_consume(queue, arrived)

    def get(self, queue: str, most: int) -> list[Received]:
        """A few, so that large ones don't fill the memory."""
        if self._consumer in self.channel.consumer_tags:
            self._connection.process_data_events(0)
            self.channel.basic_cancel(self._consumer)
        some, self._early, load = self._early, [], 0
        while len(some) < min(most, 64) and load < 4_000_000:
            method, properties, body = self.channel.basic_get(queue)
            if method is None:
                break
            some.append(Received(method.delivery_tag, method.redelivered, properties, body))
            load += len(body)
        return some
