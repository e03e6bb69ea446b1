"""Ports for servers that must be told their number."""

import random
import socket
from contextlib import suppress


def free_port():
    """From below the range that the system hands out, so that no client takes it before the server does."""
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
