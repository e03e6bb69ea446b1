"""What every call passes first: the token check, the size limit, and the turning of errors into responses."""

import hmac
import logging
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from threading import Event
from typing import IO

from anyio import Lock, move_on_after
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dispatcher_gui.api import soap
from dispatcher_gui.engine.jobs import JobOperations
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.model.errors import explain
from dispatcher_gui.model.jobs import Fault, JobError
from dispatcher_gui.model.packages import storable
from dispatcher_gui.model.units import format_size
from dispatcher_gui.system.secrets import redact

log = logging.getLogger(__name__)
UPLOAD = "/jobs/upload"
SILENCE = 60
"""Seconds to wait for more of a body. A caller whose network has failed never closes the connection."""
_LARGE = 1_000_000
"""Bytes. Parsing takes several times a message's size, so larger ones wait on the disk, and are answered in turn."""
_WSDL = "GET", "/soap"
"""This request needs no token: the WSDL holds no secret, and SOAP clients fetch it before they log in."""
_STATUS = {
    Fault.UNAUTHORIZED: 401,
    Fault.MALFORMED: 400,
    Fault.TOO_LARGE: 413,
    Fault.UNKNOWN_JOB: 404,
    Fault.UNKNOWN_PROFILE: 404,
    Fault.NO_CONTENT: 404,
    Fault.UNAVAILABLE: 503,
}


@dataclass(frozen=True)
class ServiceAccess:
    """What the service works with at one moment. It is replaced when the settings or a profile change."""

    jobs: JobOperations
    token: str


class RequestGuard:
    """The ASGI middleware that checks each request's token and size, and answers its errors."""

    def __init__(self, app: ASGIApp, get_access: Callable[[], ServiceAccess], closed: Event) -> None:
        self._app, self._get_access, self._closed = app, get_access, closed
        self._large_message = Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        access, headers, has_responded = self._get_access(), Headers(scope=scope), False

        async def tracked_send(message: Message) -> None:
            nonlocal has_responded
            has_responded = True
            await send(message)

        if scope["method"] not in ("GET", "HEAD"):
            receive = _with_idle_timeout(receive, self._closed)
        try:
            if (scope["method"], scope["path"]) != _WSDL:
                _check_token(headers, access.token)
            scope["jobs"] = access.jobs
            if scope["method"] == "GET" or scope["path"] == UPLOAD:
                return await self._app(scope, receive, tracked_send)
            with SpooledTemporaryFile(_LARGE) as body:
                await _read_limited_body(access.jobs.settings.api.max_message, Request(scope, receive), body)
                async with self._large_message if body.tell() > _LARGE else nullcontext():
                    await self._app(scope, _replaying(body, receive), tracked_send)
        except ClientDisconnect:
            pass
        except Exception as error:
            if has_responded:
                raise
            await _error_response(_as_job_error(error), scope["path"] == "/soap")(scope, receive, send)


def _check_token(headers: Headers, token: str) -> None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode("latin-1"), token.encode()):
        raise JobError(
            Fault.UNAUTHORIZED, "The token is missing or wrong. Send `Authorization: Bearer TOKEN`."
        )


def _with_idle_timeout(receive: Receive, closed: Event) -> Receive:
    async def next_part() -> Message:
        for _ in range(SILENCE):
            if closed.is_set():
                raise JobError(Fault.UNAVAILABLE, "The job service is stopping. Send it again later.")
            with move_on_after(1):
                return await receive()
        raise JobError(Fault.UNAVAILABLE, f"Nothing more of the message came for {SILENCE} s. Send it again.")

    return next_part


async def _read_limited_body(limit: int, request: Request, body: IO[bytes]) -> None:
    def check(size: int) -> None:
        if size > limit:
            raise JobError(
                Fault.TOO_LARGE,
                f"The message is larger than {format_size(limit)}, which is `max_message` under [api]. "
                f"A large file goes to {UPLOAD}.",
            )

    check(int(request.headers.get("content-length", 0)))
    async for chunk in request.stream():
        body.write(chunk)
        check(body.tell())


def _replaying(body: IO[bytes], receive: Receive) -> Receive:
    """A `receive` that first gives the whole body, which has been read from it."""
    body.seek(0)
    unread: list[Message] = [{"type": "http.request", "body": body.read()}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _as_job_error(error: Exception) -> JobError:
    if isinstance(error, JobError):
        return error
    is_known = isinstance(error, LedgerError | OSError)
    log.error("The job service failed a call: %s", explain(error), exc_info=None if is_known else error)
    return JobError(
        Fault.UNAVAILABLE, "Dispatcher can't do this just now, and its log says why. Try again later."
    )


def _error_response(error: JobError, in_soap: bool) -> Response:
    status, message = _STATUS.get(error.fault, 409), storable(redact(str(error)))
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}.get(status)
    if in_soap:  # SOAP faults have the status 500, but 401 and 413 are given before any SOAP is read.
        body = soap.fault(error.fault, message)
        return Response(body, status if status in (401, 413) else 500, headers, soap.MEDIA_TYPE)
    return JSONResponse({"fault": error.fault, "message": message}, status, headers)
