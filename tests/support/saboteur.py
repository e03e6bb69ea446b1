"""A relay on loopback that spoils one of a server's answers, and rigs that are led through it."""

import json
import re
import selectors
import socket
import socketserver
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.metadata import entry_points
from itertools import count
from typing import NamedTuple

from tests.support.homes import TrialHome, wait_for
from tests.support.mail import server_context
from tests.support.ports import free_port, stop_listening

HANG_UP, CUT, HANG, DRIP = FAULTS = "hang-up", "cut", "hang", "drip"
"""The server has done what it was asked, but its answer is lost, cut in half, withheld or trickles."""
_PORT = re.compile(r'(?<=127\.0\.0\.1:)\d+|(?<=localhost:)\d+|(?<="port": )\d+')


class Saboteur:
    def __init__(self, server_port):
        self._server_port, self.port = server_port, free_port()
        self._listener = socket.create_server(("127.0.0.1", self.port))
        self.arm(None, None)
        threading.Thread(target=self._accept, daemon=True).start()

    def arm(self, fault, answer, pause=0.2):
        """Answers count from 0, across connections."""
        self._fault, self._answer, self._pause, self._answers = fault, answer, pause, count()
        self.struck = False

    def close(self):
        stop_listening(self._listener)

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._server_port)) as server:
            poll, asked, fault = selectors.DefaultSelector(), True, None
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                poll.register(end, selectors.EVENT_READ)
            while end := poll.select()[0][0].fileobj:
                if not (data := end.recv(1 << 16)):
                    if end is server:
                        return
                    server.shutdown(socket.SHUT_WR)
                    poll.unregister(client)
                elif end is client:
                    asked = True
                    server.sendall(data)
                else:
                    if asked and next(self._answers) == self._answer:
                        fault, self.struck = self._fault, True
                    asked = False
                    if not self._pass_on(data, client, fault):
                        return

    def _pass_on(self, data, client, fault):
        if fault == DRIP:
            for at in range(len(data)):
                time.sleep(self._pause if self._fault else 0)
                client.sendall(data[at : at + 1])
        elif fault == HANG:
            while client.recv(1 << 16):
                pass
        elif fault != HANG_UP:
            client.sendall(data[: len(data) // 2] if fault == CUT else data)
        return fault in (None, DRIP)


@contextmanager
def dripping(start, tls=False, drop=b"a"):
    """The port of a server that never ends its first answer."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), ExitStack() as stack:
                line = self.request
                if tls:
                    line = stack.enter_context(server_context().wrap_socket(line, server_side=True))
                line.sendall(start)
                while True:
                    line.sendall(drop)
                    time.sleep(0.02)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextmanager
def _in_the_way(home, *tables):
    """A saboteur before the server that the tables name, and the tables with its port in them."""
    texts, hook = [json.dumps(table) for table in tables], home.root.parent / "hook"
    port = _PORT.search(" ".join([*texts, hook.read_text() if hook.exists() else ""]))[0]
    with closing(Saboteur(int(port))) as saboteur:
        for file in filter(lambda file: file.exists(), (hook, home / "known_hosts")):
            file.write_text(file.read_text().replace(f":{port}", f":{saboteur.port}"))
        yield saboteur, *[json.loads(_PORT.sub(str(saboteur.port), text)) for text in texts]


class Round(NamedTuple):
    seconds: float
    """That the spoilt run took."""
    said: list
    copies: int


def _spoil(home, saboteur, fault, answer, timeout, configure):
    configure(timeout)
    saboteur.arm(fault, answer, timeout * 0.6)
    started = time.monotonic()
    ended = home.once()
    seconds, struck = time.monotonic() - started, saboteur.struck
    saboteur.arm(None, None)
    configure(60)
    return struck, seconds, [*ended.problems, *[each.error for each in home.packets() if each.error]]


def sabotage_target(rig, fault, timeout, answers=None):
    """Delivers a file while each answer in turn is spoilt, and sees it through afterwards."""
    home = TrialHome(rig.folder / "home")
    [kind] = [each.name for each in entry_points(group="dispatcher.targets") if each.load() is rig.target]
    with _in_the_way(home, rig.settings(), rig.home_settings()) as (saboteur, target, settings):

        def configure(seconds):
            mail = {"mail": settings["mail"] | {"timeout": seconds}} if kind == "email" else {}
            home.settings(**settings | mail, retry={"wait": "1ms"})
            home.profile("p", targets=[target | {"type": kind} | ({} if mail else {"timeout": seconds})])

        for answer in answers or count():
            file, before = rig.sample(answer), len(rig.received())
            home.drop(f"p/{file.name}", file.read())
            struck, seconds, said = _spoil(home, saboteur, fault, answer, timeout, configure)
            if (last := home.packets()[-1]).state == "error":
                assert not rig.target.repeatable and "may have been" in last.error, last.error
                home.run("resubmit", last.id)
            wait_for(lambda: set(home.states()) == {"done"} or not home.once(), what=f"answer {answer}")
            assert not hasattr(rig, "litter") or rig.litter() == []
            assert not rig.any_bytes or file.read() in rig.received()
            yield Round(seconds, said, len(rig.received()) - before)
            if not struck:
                return


def sabotage_source(rig, fault, timeout, answers=None):
    """Takes an item while each answer in turn is spoilt, and sees it through afterwards."""
    home, log = rig.home, {"type": "folder", "path": "out", "filename": "{{ id }}"}
    with _in_the_way(home, rig.source()) as (saboteur, source):

        def configure(seconds):
            home.profile("p", source | {"timeout": seconds}, [log], **rig.profile)

        def copies(label):
            return [path.read_text() for path in home.root.glob("out/*")].count(label)

        def is_through(label):
            home.once()
            return copies(label) and (not hasattr(rig, "fate") or rig.fate(label) == "done")

        for answer in answers or count():
            rig.put(label := f"item{answer}", label)
            struck, seconds, said = _spoil(home, saboteur, fault, answer, timeout, configure)
            wait_for(lambda: is_through(label), what=f"answer {answer}: {said}")
            assert set(home.states()) == {"done"}, home.packets()
            yield Round(seconds, said, copies(label))
            if not struck:
                return
