"""Ports for servers that must be told their number."""

import random
import socket
from collections import deque
from contextlib import suppress

_reserved = deque()


def free_port():
    """From below the range that the system hands out, so that no client takes it before the server does.

    The UDP port of that number is held, so that no other test picks it while its server starts or is down.
    """
    while len(_reserved) > 50:
        _reserved.popleft().close()
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        _reserved.append(reservation := socket.socket(type=socket.SOCK_DGRAM))
        with suppress(OSError):
            reservation.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            return port


def is_listening(where):
    """On a port of loopback, or a local socket's path, which exists a moment before it listens."""
    is_port = isinstance(where, int)
    with socket.socket(socket.AF_INET if is_port else socket.AF_UNIX) as probe:
        return probe.connect_ex(("127.0.0.1", where) if is_port else str(where)) == 0


def stop_listening(listener):
    """Closing is not enough while a process that is being started has a copy."""
    with suppress(OSError):
        socket.socket.shutdown(listener, socket.SHUT_RDWR)
    listener.close()
