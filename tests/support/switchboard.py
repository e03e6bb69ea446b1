"""Stands between one test and a server that tests share, so that the test can have outages of its own."""

import socket
import threading
from contextlib import suppress

from tests.support.ports import free_port, is_listening

__all__ = "Switchboard", "is_listening"


class Switchboard:
    def __init__(self, server_port):
        self.server_port, self.port = server_port, free_port()
        self.connections = 0
        self.sent = bytearray()
        """All that clients have said."""
        self.silent = False
        self._sockets = []

    def __enter__(self):
        self.come_back()
        return self

    def __exit__(self, *_):
        self.go_down()

    def hang(self):
        self.silent = True

    def come_back(self):
        self.go_down()
        self.silent = False
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self._sockets.append(listener)
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def go_down(self):
        while self._sockets:
            _end(each := self._sockets.pop(0))
            each.close()

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                client = listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self.server_port))
                self.connections += 1
                self._sockets += client, server
                for ends in (client, server, self.sent), (server, client, None):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, record):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if record is not None:
                    record += data
                if not self.silent:
                    sink.sendall(data)
        _end(sink)


def _end(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
