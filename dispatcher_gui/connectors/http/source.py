"""The `http` source."""

import hashlib
import json
import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar
from urllib.parse import unquote

from msgspec.structs import replace

from dispatcher_gui.connectors.http import request_templates as templates
from dispatcher_gui.connectors.http.client import HttpCall, NoAnswerError
from dispatcher_gui.connectors.http.fetcher import (
    LARGEST_VALUE,
    FetchResult,
    PageFetcher,
    TooManyRequestsError,
)
from dispatcher_gui.connectors.http.settings import HttpSourceSettings, ItemQuery
from dispatcher_gui.connectors.overlapped_requests import RequestGroups
from dispatcher_gui.connectors.sql.client import SqlClient
from dispatcher_gui.connectors.sql.table_schema import fields_of_row
from dispatcher_gui.formats import registry
from dispatcher_gui.model.chunks import chunked
from dispatcher_gui.model.errors import DispatcherError, LoginRefusedError, SetupError, UnreachableError
from dispatcher_gui.model.expressions import render
from dispatcher_gui.model.files import File, split_name
from dispatcher_gui.model.loose_names import find_name
from dispatcher_gui.model.names import for_windows, without_separators
from dispatcher_gui.model.notification_causes import Notice
from dispatcher_gui.model.packets import Item
from dispatcher_gui.sources.contract import Found, Look, Source, Taken
from dispatcher_gui.system.secrets import redact

log = logging.getLogger(__name__)
_NOTIFY_AT = 3
_GROUP_SIZE = 64
_MAX_FAILURES_IN_A_ROW = 12
"""When the server has failed for this many items in a row, the rest of the scan fails without asking it."""


@dataclass
class _ItemRequest:
    """One item's request, and how it failed if it did."""

    label: str
    stem: str
    fields: dict[str, Any]
    memo: str = ""
    """The key of the memo that holds its last result."""
    call: HttpCall | None = None
    body: list[str] = field(default_factory=list)
    problem: str = ""
    server_failed: bool = False
    """Whether the whole server failed, and not just this item."""
    login_failed: bool = False
    """Whether it failed for lack of a login or a secret."""
    alias: str = ""
    """The key of a memo that names `memo`, which changes when the address or a header is edited."""


@dataclass
class _FailureStreak:
    """The server's failures in a row during one scan, with the last one's details."""

    failures: int = 0
    reason: str = ""
    login_failed: bool = False


class HttpSource(Source[HttpSourceSettings]):
    """Fetches a web page or an API, or just tells you when a part of it changes."""

    title = "Web page or API"
    settings_model = HttpSourceSettings
    only_reading: ClassVar = {"only_changed": False}

    @cached_property
    def _fetcher(self) -> PageFetcher:
        return PageFetcher(self.settings, self.context)

    @cached_property
    def _database(self) -> SqlClient | None:
        items = self.settings.items
        return SqlClient(items, self.context) if isinstance(items, ItemQuery) else None

    @cached_property
    def _failing(self) -> set[str]:
        """The items that the server failed on. They are fetched last, so that they can't hold up the others."""
        return set()

    @property
    def address(self) -> str:
        return self.settings.shown_url

    def problems(self) -> list[str]:
        return self._database.problems() if self._database else []

    def advice(self) -> list[str]:
        return self.settings.advice()

    def _requests(self) -> list[_ItemRequest]:
        items = self.settings.items
        if self._database and isinstance(items, ItemQuery):
            with self._database.query(items.query) as (columns, rows):
                items = [fields_of_row(zip(columns, row, strict=True)) for row in rows]
        all_fields = [{"item": item} for item in items] if isinstance(items, list) else [{}]
        requests = [*map(self._request_for, all_fields)]
        # Two items with one key, as for two receivers of one parcel, each have their own memo.
        counts: Counter[str] = Counter()
        for request in requests:
            counts[request.memo] += 1
            numbered = f"{request.memo} {counts[request.memo]}"
            request.memo = hashlib.blake2s(numbered.encode(), digest_size=16).hexdigest()
            if request.fields:
                item = ascii(request.fields)
                counts[item] += 1
                request.alias = f"item {hashlib.blake2s(f'{item} {counts[item]}'.encode()).hexdigest()[:32]}"
        return requests

    def _request_for(self, fields: dict[str, Any]) -> _ItemRequest:
        settings = self.settings
        try:
            known = fields | {"now": datetime.now()}
            call, body = HttpCall.of(settings, known), self._fetcher.body_for(known)
            key = self._key(fields) if fields and settings.item_key else ""
        except DispatcherError as error:
            label = str(fields.get("item", self.address))[:80]
            return _ItemRequest(label, "", fields, ascii(fields), problem=str(error))
        url = templates.shown(call.url)
        last = unquote(url.partition("?")[0].rstrip("/").rpartition("/")[2].rpartition("@")[2])
        # The time may be part of the address, so the item is what tells one request from another.
        identity = key or (repr(self._identity(fields, call, body)) if fields else "")
        memo = ascii((identity, settings.select, settings.body))
        return _ItemRequest(
            key or url, for_windows(without_separators(key or last)), fields, memo, call, body
        )

    def _identity(self, fields: dict[str, Any], call: HttpCall, body: list[str]) -> object:
        settings = self.settings
        if not any(
            "now" in template for template in (settings.url, settings.body, *settings.headers.values())
        ):
            return call, body
        timeless = fields | {"now": datetime(2000, 1, 1)}
        return HttpCall.of(settings, timeless), self._fetcher.body_for(timeless)

    def _key(self, fields: dict[str, Any]) -> str:
        item, written = fields["item"], self.settings.item_key
        if "{" in written:
            return render(written, fields)
        if isinstance(item, dict) and (column := find_name(written.removeprefix("item."), item)):
            return str(item[column])
        raise DispatcherError(f'It has no "{written}" to identify it. Check `item_key`.')

    def inherit(self, earlier: Mapping[str, str], own: Mapping[str, str]) -> Mapping[str, str]:
        return earlier

    def survey(self, look: Look) -> list[Found]:
        return [Found(item.label, why=item.problem, wanted=not item.problem) for item in self._requests()]

    def scan(self, look: Look) -> Iterator[Found]:
        """The fetching is done here, since only that shows whether there is anything to take."""
        requests, streak = self._requests(), _FailureStreak()
        requests.sort(key=lambda request: request.memo in self._failing)
        failed: list[_ItemRequest] = []
        with ThreadPoolExecutor(self.settings.connections, "fetch") as pool:
            groups = RequestGroups(pool)
            for group in chunked(requests, _GROUP_SIZE):
                results = groups.run(lambda request: self._fetch(request, streak), group)
                for request, result in zip(group, results, strict=True):
                    if request.server_failed:
                        self._failing.add(request.memo)
                    else:
                        self._failing.discard(request.memo)
                    if result is None:
                        failed.append(request)
                        yield Found(request.label, wait=math.inf, why=request.problem)
                    else:
                        yield self._compare(request, result, look)
        if requests and all(
            request.login_failed for request in requests
        ):  # trying again won't help, so say it now
            raise UnreachableError(requests[0].problem)
        if failed:
            yield Found("failures", _count_failures(failed, look))

    def _fetch(self, request: _ItemRequest, streak: _FailureStreak) -> FetchResult | None:
        if request.call is None:
            return None
        if streak.failures >= _MAX_FAILURES_IN_A_ROW:
            request.problem, request.login_failed = streak.reason, streak.login_failed
            return None
        try:
            result = self._fetcher.fetch(request.call, request.body)
        except DispatcherError as error:
            request.problem = redact(str(error))
            request.server_failed = isinstance(
                error, UnreachableError | SetupError | NoAnswerError | TooManyRequestsError
            )
            request.login_failed = streak.login_failed = isinstance(error, LoginRefusedError | SetupError)
            streak.failures = streak.failures + 1 if request.server_failed else 0
            streak.reason = request.problem
            return None
        streak.failures = 0
        return result

    def _compare(self, request: _ItemRequest, result: FetchResult, look: Look) -> Found:
        memos: dict[str, str | None] = {}
        known = look.memos.get(request.memo)
        if request.alias and (earlier := look.memos.get(request.alias)) != request.memo:
            known = look.memos.get(earlier or "", known)
            memos |= {request.alias: request.memo, request.memo: known}
        if f"failures {request.memo}" in look.memos:
            memos[f"failures {request.memo}"] = None
        if result.is_nothing:
            # It is a baseline too, so that the first thing to come after it is delivered.
            is_first = self.settings.only_changed and known is None
            return Found(request.label, Taken(memos=memos | ({request.memo: "nothing"} if is_first else {})))
        stored = json.dumps(result.value)
        stored, current = (stored, result.value) if len(stored) <= LARGEST_VALUE else ("null", None)
        digest, _, previous = (known or "").partition(" ")
        if self.settings.only_changed and digest != result.digest:
            memos[request.memo] = f"{result.digest} {stored}"
        with result.content as content:
            if self.settings.only_changed and digest in ("", result.digest):
                return Found(request.label, Taken(memos=memos))
            name = _name(request.stem, result.data_type)
            file = self.context.spool.copy(name, content, result.data_type)
        file = replace(file, encoding=result.encoding)
        fields = request.fields | {"current": current, "previous": json.loads(previous or "null")}
        return Found(name, Taken([Item(name, (file,), date=time.time(), fields=fields)], memos), file.size)

    def take(self, batch: Sequence[Found], look: Look) -> Taken:
        parts: list[Taken] = [found.handle for found in batch]
        return Taken(
            [item for part in parts for item in part.items],
            {key: value for part in parts for key, value in part.memos.items()},
            [notice for part in parts for notice in part.notices],
        )

    def still_troubled(self, subjects: Collection[str], look: Look) -> Iterable[str]:
        """The items that are still asked for, and haven't been fetched since."""
        failing = [memo for memo in subjects if f"failures {memo}" in look.memos]
        return {request.memo for request in self._requests()}.intersection(failing) if failing else ()

    def test(self) -> str:
        requests = self._requests()
        if not requests:
            return "There are no items to fetch at the moment."
        result = self._fetch(requests[0], _FailureStreak())
        if result is None:
            raise DispatcherError(f"{requests[0].label}: {requests[0].problem}")
        result.content.close()
        gives = "nothing at the moment" if result.is_nothing else registry.title(result.data_type)
        message = f"{requests[0].label} gives: {gives}."
        if self.settings.select and not result.is_nothing:
            message += f" Selected: {redact(json.dumps(result.value, ensure_ascii=False))[:200]}"
        return f"There are {len(requests):,} items. {message}" if len(requests) > 1 else message

    def close(self) -> None:
        self._fetcher.web.close()
        if self._database:
            self._database.close()


def _count_failures(failed: Sequence[_ItemRequest], look: Look) -> Taken:
    """Counts each item's failures in a row. The third gives a notification, which is one for each cause."""
    memos: dict[str, str | None] = {}
    causes: dict[str, list[_ItemRequest]] = defaultdict(list)
    for request in failed:
        count = int(look.memos.get(f"failures {request.memo}", 0)) + 1
        if count <= _NOTIFY_AT:
            memos[f"failures {request.memo}"] = str(count)
        if count == _NOTIFY_AT:
            causes[request.problem].append(request)
    # An outage that began in mid-scan reached some items one scan later. They get no second notification.
    for request in failed:
        key = f"failures {request.memo}"
        if request.server_failed and request.problem in causes and memos.get(key) == str(_NOTIFY_AT - 1):
            memos[key] = str(_NOTIFY_AT)
    if first := [request for request in failed if memos.get(f"failures {request.memo}") == "1"]:
        log.warning(
            "%s can't be fetched: %s", _first_few([request.label for request in first]), first[0].problem
        )
    notices = [
        Notice.about(
            [request.memo for request in same],
            f"{_first_few([request.label for request in same])} couldn't be fetched three times in a row: {reason}",
        )
        for reason, same in causes.items()
    ]
    return Taken((), memos, notices)


def _first_few(labels: Sequence[str]) -> str:
    return ", ".join(labels[:3]) + (f" and {len(labels) - 3:,} more" if len(labels) > 3 else "")


def _name(last: str, data_type: str) -> str:
    if not data_type or registry.type_of(File(last, 0)) == data_type:
        return last
    stem = split_name(last)[0] if registry.type_of(File(last, 0)) else last
    return f"{stem}.{registry.extension(data_type)}"
