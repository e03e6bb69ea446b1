"""A module's calls to the job service. Each is safe to repeat, so it waits out a restart of Dispatcher."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import httpx

from dispatcher_gui.connections.context import Context
from dispatcher_gui.connections.http import Call, NoAnswerError, Web, WebSettings, complaint
from dispatcher_gui.model.errors import DispatcherError, UnreachableError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.jobs import Fault, JobError, Process
from dispatcher_gui.model.packages import Wire

log = logging.getLogger(__name__)
T = TypeVar("T")


class Client:
    """It calls only the service that it was given, whatever link a message holds, so the token goes nowhere else."""

    def __init__(self, settings: WebSettings, context: Context) -> None:
        self._settings, self._web = settings, Web(settings, context)

    def call(self, method: str, path: str, message: Wire | None, patience: float) -> Any:
        body = message.model_dump_json(by_alias=True, exclude_none=True).encode() if message else b""
        return self._insist(method, path, body, lambda reply: reply.read() and reply.json(), patience)

    def download(self, process: Process, path: Path) -> None:
        def save(reply: httpx.Response) -> None:
            with open(path, "wb") as out:
                out.writelines(reply.iter_bytes())

        self._insist(
            "GET", f"/jobs/{process.job_id}/content?attempt={process.attempt}", b"", save, process.timeout
        )
        if File.at(path).digest() != process.content.sha256:
            raise DispatcherError(f"{process.name} doesn't have the hash that its process message gives.")

    def _insist(
        self, method: str, path: str, body: bytes, read: Callable[[httpx.Response], T], patience: float
    ) -> T:
        deadline, said = time.monotonic() + patience, ""
        while True:
            try:
                return self._once(method, path, body, read)
            except (UnreachableError, NoAnswerError) as error:
                if time.monotonic() >= deadline:
                    raise UnreachableError(str(error)) from None
                if said != (said := str(error)):
                    log.warning("%s Trying again.", said)
                time.sleep(1)

    def _once(self, method: str, path: str, body: bytes, read: Callable[[httpx.Response], T]) -> T:
        web, settings = self._web, self._settings
        headers = web.headers_of(Call.of(settings, {})) | {"content-type": "application/json"}
        with web.request(method, settings.url + path, headers, body, delivers=True) as reply:
            if reply.is_success:
                return read(reply)
            if reply.status_code not in (400, 404, 409, 413) or b'"fault"' not in reply.read():
                raise UnreachableError(complaint(settings.server, reply))
            raise JobError(Fault(reply.json()["fault"]), reply.json()["message"])

    def close(self) -> None:
        self._web.close()
