"""Fetches one address, with its further pages, and reduces it to what is wanted."""

import codecs
import hashlib
import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import msgspec

from dispatcher_gui.connectors.http import request_templates as templates
from dispatcher_gui.connectors.http.client import (
    HttpCall,
    HttpClient,
    NoAnswerError,
    complaint,
    is_same_server,
    retry_after,
)
from dispatcher_gui.connectors.http.request_templates import Sealed
from dispatcher_gui.connectors.http.selection import JsonPage, page_of
from dispatcher_gui.connectors.http.settings import HttpSourceSettings
from dispatcher_gui.formats import registry
from dispatcher_gui.formats.photos.format import PHOTO_TYPES
from dispatcher_gui.model.errors import DispatcherError, LoginRefusedError
from dispatcher_gui.model.expressions import Escape
from dispatcher_gui.model.files import CHUNK, File
from dispatcher_gui.model.units import format_size
from dispatcher_gui.system.context import Context

if TYPE_CHECKING:
    import httpx

_LARGEST_PARSED = 50 * 1000**2
LARGEST_VALUE = 256 * 1000
_TYPES = {"text/html": "htm", "application/xhtml+xml": "htm"}


class TooManyRequestsError(DispatcherError):
    """The server asks for fewer requests."""

    after: float | None = None


@dataclass(frozen=True)
class FetchResult:
    """What was fetched or selected from one address."""

    content: BinaryIO
    """A temporary file with no name, so that clearing the spool between two batches doesn't delete it."""
    data_type: str
    encoding: str
    digest: str
    value: Any
    is_nothing: bool = False
    """The answer was 204, by which an API says that it has nothing to give."""


@dataclass(frozen=True)
class _FetchedPage:
    """One page of an answer, with the link to the next."""

    result: FetchResult
    url: "httpx.URL"
    next: str


def _in_json(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)[1:-1]


class PageFetcher:
    """The client of an `http` source, which follows further pages and selects from them."""

    def __init__(self, settings: HttpSourceSettings, context: Context) -> None:
        self._settings, self._context, self._server = settings, context, settings.server
        self.web = HttpClient(settings, context)
        stated = {name.lower(): value for name, value in settings.headers.items()}.get("content-type")
        body = re.sub(r"\{\{.*?\}\}|\{%.*?%\}", "", settings.body).lstrip()
        usual = {"{": "json", "[": "json", "<": "xml"}.get(body[:1], "x-www-form-urlencoded")
        self._body_type = stated or f"application/{usual}"
        escapes: dict[str, Escape] = {"json": _in_json, "xml": escape, "urlencoded": templates.in_url}
        self._escape: Escape = next(
            (escaper for word, escaper in escapes.items() if word in self._body_type), str
        )
        self._parses = bool(settings.select or settings.next_page)
        usual_limit = _LARGEST_PARSED if self._parses else context.spool.limit
        self._size_limit = min(settings.max_size or usual_limit, context.spool.limit)

    def body_for(self, fields: Mapping[str, Any]) -> Sealed:
        return templates.seal(self._settings.body, fields, self._escape)

    def fetch(self, call: HttpCall, body: Sealed) -> FetchResult:
        settings, web = self._settings, self.web
        data = templates.unseal(body, web.secret, self._escape).encode()
        headers = ({"content-type": self._body_type} if data else {}) | web.headers_of(call)
        first = reply = self._get(web.url_of(call), headers, data, self._size_limit)
        if not self._parses or reply.result.is_nothing:
            return reply.result
        import httpx

        seen, bytes_left = {reply.url}, self._size_limit
        found: list[Any] = []
        while True:
            with reply.result.content as content:
                raw = content.read()
            file = File("The reply", len(raw), raw, None, reply.result.data_type, reply.result.encoding)
            page, bytes_left = page_of(file, self._context.settings.rules), bytes_left - len(raw)
            if file.data_type != first.result.data_type:
                raise DispatcherError(f"Page {len(seen)} is of another type than the first.")
            found += page.find(settings.select)
            link = ""
            if settings.next_page:
                link = reply.next if settings.next_page == "header" else page.link(settings.next_page)
            url = _joined(reply.url, link)
            if url in seen:
                break
            if not is_same_server(httpx.URL(web.url_of(call)), url):
                raise DispatcherError(f"The next page is on another server, {url.host}, so it isn't fetched.")
            if len(seen) >= settings.max_pages:
                raise DispatcherError(f"There are more than {settings.max_pages} pages. Raise `max_pages`.")
            reply = self._get(str(url), headers, data, bytes_left)
            if reply.result.is_nothing:
                break
            reply = _FetchedPage(reply.result, url if reply.url in seen else reply.url, reply.next)
            seen.add(reply.url)
        if not found and isinstance(page, JsonPage) and page.is_null(settings.select):
            found = [None]  # such as the progress of a parcel that hasn't set out
        if not found:  # a page that is down for maintenance is no change
            raise DispatcherError(f'"{settings.select}" selects nothing in the reply. Check `select`.')
        selection, content = page.join(found), self._temporary_file()
        content.write(selection.data)
        content.seek(0)
        digest = hashlib.sha256(selection.fingerprint.encode()).hexdigest()
        return FetchResult(content, selection.data_type, "utf_8", digest, selection.value)

    def _temporary_file(self) -> BinaryIO:
        return cast(BinaryIO, SpooledTemporaryFile(CHUNK, dir=self._context.spool.folder))

    def _get(self, url: str, headers: dict[str, str], body: bytes, bytes_left: int) -> _FetchedPage:
        try:
            return self._get_once(url, headers, body, bytes_left)
        except TooManyRequestsError as error:
            if error.after is None or error.after > self._settings.timeout:
                raise
            time.sleep(error.after)
        except NoAnswerError as error:
            # A kept connection may be closed just as the request sets out.
            if not isinstance(error.__cause__, ConnectionError):
                raise
        return self._get_once(url, headers, body, bytes_left)

    def _get_once(self, url: str, headers: dict[str, str], body: bytes, bytes_left: int) -> _FetchedPage:
        with self.web.request(self._settings.method, url, headers, body) as reply:
            if reply.status_code == 429:
                error = TooManyRequestsError(complaint(self._server, reply))
                error.after = retry_after(reply)
                raise error
            if not reply.is_success:
                kind = LoginRefusedError if reply.status_code in (401, 407) else DispatcherError
                raise kind(complaint(self._server, reply))
            if reply.status_code == 204:
                return _FetchedPage(FetchResult(BytesIO(reply.read()), "", "", "", None, True), reply.url, "")
            content, digest = self._temporary_file(), hashlib.sha256()
            try:
                self._check_size(int(reply.headers.get("content-length", 0)), bytes_left)
                for chunk in reply.iter_bytes():
                    self._check_size(content.tell() + len(chunk), bytes_left)
                    content.write(chunk)
                    digest.update(chunk)
            except BaseException:
                content.close()
                raise
        data_type, encoding = self._data_type(reply), self._settings.encoding or _encoding(reply)
        is_small, value = content.tell() <= LARGEST_VALUE and not self._parses, None
        content.seek(0)
        if is_small and data_type and registry.format_of(data_type).textual:
            value = content.read().decode(encoding or "utf-8-sig", "replace")
            content.seek(0)
            with suppress(ValueError, RecursionError):
                value = msgspec.json.decode(value) if data_type == "json" else value
        result = FetchResult(content, data_type, encoding, digest.hexdigest(), value)
        return _FetchedPage(result, reply.url, reply.links.get("next", {}).get("url", ""))

    def _check_size(self, size: int, bytes_left: int) -> None:
        if size > bytes_left:
            raise DispatcherError(
                f"The reply is larger than the limit of {format_size(self._size_limit)}. Raise `max_size`, "
                "which can't be more than `file` under [limits] in settings.toml."
            )

    def _data_type(self, reply: "httpx.Response") -> str:
        if self._settings.data_type:
            return registry.canonical(self._settings.data_type)
        media_type = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
        if named := _TYPES.get(media_type) or "".join(re.findall(r"[/+](json|xml)$", media_type)):
            return named
        by_name = registry.type_of(File(reply.url.path.rpartition("/")[2], 0))
        if media_type in ("", "application/octet-stream") or (media_type == "text/plain" and by_name):
            return by_name
        usable = (name for name in registry.names() if registry.format_of(name).media_type == media_type)
        # A picture or a Word document keeps the name that its address gives it.
        return next((name for name in usable if name not in (*PHOTO_TYPES, "docx")), by_name)


def _joined(url: "httpx.URL", link: str) -> "httpx.URL":
    import httpx

    try:
        return url.join(link.partition("#")[0]) if link.partition("#")[0] else url
    except httpx.InvalidURL:
        raise DispatcherError(f'`next_page` gives "{link[:100]}", which is not an address.') from None


def _encoding(reply: "httpx.Response") -> str:
    try:
        name = codecs.lookup(reply.charset_encoding or "?").name
        "a".encode(name)  # some codecs aren't for text
    except LookupError:
        return ""
    return "cp1252" if name in ("iso8859-1", "ascii") else name  # as browsers read these
