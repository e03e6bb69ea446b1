"""A relay on loopback, so that one test can make a shared server go down or hang."""

import socket
import threading
import time
from contextlib import suppress
from queue import SimpleQueue


def _received(source):
    with suppress(OSError):
        while data := source.recv(1 << 18):
            yield data


def _delayed(source, delay):
    """Each piece comes `delay` after it was sent, however many are under way, as on a long line."""
    pieces = SimpleQueue()

    def read():
        for data in _received(source):
            pieces.put((time.monotonic() + delay, data))
        pieces.put((time.monotonic() + delay, b""))

    threading.Thread(target=read, daemon=True).start()
    while True:
        due, data = pieces.get()
        time.sleep(max(0, due - time.monotonic()))
        if not data:
            return
        yield data


class Gate:
    def __init__(self, server_port, delay=0):
        """`delay` is the seconds that it adds to each round trip."""
        self._delay = delay
        self._server_port, self._sockets = server_port, []
        self.connections, self.hangs = 0, False
        self.cut_after = None
        """Bytes, in either direction, after which the connection that carries them is dropped once."""
        self._down = False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                self.connections += 1
                self._sockets.append(client)
                if self._down:  # the port is kept, or another test might be given it
                    self._drop(client)
                elif not self.hangs:
                    server = socket.create_connection(("127.0.0.1", self._server_port))
                    for ends in (client, server, self._delay), (server, client, 0):
                        threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, sink, delay):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for data in _delayed(source, delay) if delay else _received(source):
                if self.cut_after is not None:
                    self.cut_after -= len(data)
                    if self.cut_after < 0:
                        self.cut_after = None
                        break
                if not self.hangs:
                    sink.sendall(data)
        self._drop(source, sink)

    def _drop(self, *sockets):
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _drop_all(self):
        sockets, self._sockets = self._sockets, []
        self._drop(*sockets)

    def go_down(self):
        self._down = True
        self._drop_all()

    def hang(self):
        self.hangs = True

    def come_back(self):
        self._drop_all()
        self._down = self.hangs = False

    def close(self):
        self._drop(self._listener)
        self._drop_all()
