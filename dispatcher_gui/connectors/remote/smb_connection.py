"""The one use of a private name of smbprotocol. pyproject.toml bounds its version.

tests/unit/connectors/remote/test_smb_connection.py tests it.
"""

import errno
import socket
import uuid
from typing import Any

from smbprotocol.connection import Connection


class TimedConnection(Connection):  # type: ignore[misc]
    """An SMB connection with a time-out. smbprotocol's own waits for ever for most answers, and for writes."""

    def __init__(self, host: str, port: int, timeout: float) -> None:
        super().__init__(uuid.uuid4(), host, port)
        self._time_limit = timeout

    def open(self) -> None:
        try:
            self.connect(timeout=self._time_limit)
        except ValueError as error:  # which smbprotocol raises when the socket won't connect
            raise ConnectionError(str(error)) from error
        self.transport._sock.settimeout(self._time_limit)
        self.transport._sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def receive(self, request: Any, wait: bool = True, timeout: float | None = None, **_: Any) -> Any:
        if not request.response_event.wait(self._time_limit):
            raise TimeoutError
        if request.response is None:
            raise ConnectionResetError(errno.ECONNRESET, "it closed the connection")
        return super().receive(request, wait, self._time_limit, resolve_symlinks=False)
