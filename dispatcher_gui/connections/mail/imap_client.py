"""IMAPClient on a connection of ours. It is a module of its own since the library is slow to import."""

import imaplib
import socket
import ssl

from imapclient import IMAPClient

from dispatcher_gui.connections.pacing import connect_to


class _Imap(imaplib.IMAP4):
    def __init__(self, host: str, port: int, timeout: float, tls: ssl.SSLContext | None) -> None:
        self._tls = tls
        super().__init__(host, port, timeout)

    def _create_socket(self, timeout: float) -> socket.socket:
        connection = connect_to(self.host, self.port, timeout)
        return self._tls.wrap_socket(connection, server_hostname=self.host) if self._tls else connection


class PacedClient(IMAPClient):  # type: ignore[misc]
    def _create_IMAP4(self) -> imaplib.IMAP4:
        return _Imap(self.host, self.port, self._timeout.connect, self.ssl_context if self.ssl else None)
