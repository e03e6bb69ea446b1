"""The `amqp` source."""

import hashlib
import mimetypes
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property

from msgspec.structs import replace

from dispatcher_gui.connectors.amqp.client import AmqpClient, ReceivedMessage
from dispatcher_gui.connectors.amqp.settings import AmqpSourceSettings
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import split_name
from dispatcher_gui.model.names import fit_name, without_separators
from dispatcher_gui.model.packets import Item, Kind
from dispatcher_gui.model.patterns import NamePattern
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.sources.contract import Found, Look, Source, Taken

_REMEMBERED_BATCHES = 256
"""Batches. A server that crashes can forget acknowledgements, so more than the last one is needed."""
_BATCH_NUMBER_KEY = "batches"
_EXTENSIONS = {"application/xml": ".xml", "application/octet-stream": ""}


class AmqpSource(Source[AmqpSourceSettings]):
    """Takes the messages of a RabbitMQ queue: as files, or as task packets if there are no targets."""

    title = "Message queue"
    settings_model = AmqpSourceSettings
    scan_only_lists = True
    default_poll = 5
    """The server announces messages, so this only paces reconnection."""
    _wake: Callable[[], None] | None = None
    _last_tag = 0

    @property
    def address(self) -> str:
        return f"{self.settings.queue} at {self.settings.shown_url}"

    @property
    def needs_targets(self) -> bool:
        return self.has_targets

    @property
    def grace(self) -> float:
        return self.settings.grace

    @cached_property
    def _client(self) -> AmqpClient:
        return AmqpClient(self.settings, self.context.home)

    def watch(self, wake: Callable[[], None]) -> None:
        self._wake = wake

    def _listen(self) -> None:
        if self._wake:
            self._client.listen(self.settings.queue, self._wake)

    def scan(self, look: Look) -> Iterable[Found]:
        """A message can't be seen without being taken, so this gives one placeholder for each."""
        count = self._client.count(self.settings.queue)
        if not count:
            self._listen()
        return (Found(f"message {number}") for number in range(1, count + 1))

    def take(self, batch: Sequence[Found], look: Look) -> Taken:
        items, fingerprints = [], []
        recent: set[str] | None = None
        self._last_tag = 0
        for message in self._client.get(self.settings.queue, len(batch)):
            self._last_tag, fingerprint = message.tag, _fingerprint(message)
            if fingerprint and message.redelivered:
                recent = _recent(look.memos) if recent is None else recent
                if fingerprint in recent:
                    continue
            items.append(self._item(message, look.pattern))
            fingerprints += [fingerprint] if fingerprint else []
        if not items:  # any messages that came are repeats, which the ledger has already
            self.accepted(items)
        batch_number = (int(look.memos.get(_BATCH_NUMBER_KEY, 0)) + 1) % _REMEMBERED_BATCHES
        return Taken(
            items,
            {_BATCH_NUMBER_KEY: str(batch_number), str(batch_number): " ".join(fingerprints)}
            if fingerprints
            else {},
        )

    def accepted(self, items: Sequence[Item]) -> None:
        tag, self._last_tag = self._last_tag, 0
        if tag:
            self._client.acknowledge(tag)
        self._listen()

    def _item(self, message: ReceivedMessage, pattern: NamePattern) -> Item:
        properties, name = message.properties, self._name(message)
        groups = pattern.fullmatch(name)
        fields = {
            "message_id": _text(properties.message_id),
            "correlation_id": _text(properties.correlation_id),
            "headers": {_text(key): _text(value) for key, value in (properties.headers or {}).items()},
            **(groups.groupdict("") if groups else {}),
        }
        # Some senders write milliseconds.
        date = properties.timestamp if 0 < (properties.timestamp or 0) < 2**33 else None
        item = Item(name, (), Kind.DATA if self.has_targets else Kind.TASK, date, fields)
        try:
            file = self.context.spool.hold(name, message.body, self.settings.data_type)
        except DispatcherError as error:  # the queue has the only copy, so it is kept despite the limit
            file = replace(self.context.spool, limit=len(message.body)).hold(name, message.body)
            item = replace(item, problem=str(error))
        return replace(item, files=(replace(file, encoding=self.settings.encoding),))

    def _name(self, message: ReceivedMessage) -> str:
        properties = message.properties
        headers = {_text(key).lower(): value for key, value in (properties.headers or {}).items()}
        name = re.split(r"[/\\]", _text(headers.get("filename")))[-1].strip(". ")
        if not split_name(name)[1]:
            stem = name or _text(properties.message_id).strip(". ")
            stem = stem or f"message-{datetime.now():%Y%m%d-%H%M%S}"
            kind = _text(properties.content_type).partition(";")[0].strip().lower()
            usual = _EXTENSIONS.get(kind, mimetypes.guess_extension(kind) or "")
            extension = usual if self.has_targets else ".xml"
            name = stem.removesuffix(extension) + extension
        return fit_name(unicodedata.normalize("NFC", without_separators(name)))

    def inherit(self, earlier: Mapping[str, str], own: Mapping[str, str]) -> Mapping[str, str]:
        return earlier

    def test(self) -> str:
        self.close()
        waiting = counted(self._client.count(self.settings.queue), "message")
        return f'{self._client.server} accepts the login. "{self.settings.queue}" holds {waiting}.'

    def close(self) -> None:
        self._wake, self._last_tag = None, 0
        self._client.close()


def _text(value: object) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return "" if value is None else str(value).replace("\0", "")


def _fingerprint(message: ReceivedMessage) -> str:
    """The content counts too, since some senders give every message the same id."""
    if not (id := _text(message.properties.message_id)):
        return ""
    digest = hashlib.sha256(f"{id}\0".encode())
    digest.update(message.body)
    return digest.hexdigest()[:24]


def _recent(memos: Mapping[str, str]) -> set[str]:
    return {
        fingerprint
        for key, fingerprints in memos.items()
        if key.isdecimal()
        for fingerprint in fingerprints.split()
    }
