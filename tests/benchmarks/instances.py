"""Dispatch with 1, 2 and 4 instances on PostgreSQL, to a web service that takes 100 ms over each request.

python -m tests.benchmarks.instances
"""

import tempfile
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.homes import TrialHome, wait_for
from tests.support.postgres import new_database

FILES, DELAY = 1200, 0.1


class Slow(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(DELAY)
        self.server.answered.append(time.monotonic())
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


def measure(instances):
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(TrialHome(folder)) as home,
        ThreadingHTTPServer(("127.0.0.1", 0), Slow) as server,
    ):
        server.answered = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home.settings(ledger=new_database())
        home.profile(
            "in", targets=[{"type": "http", "url": f"http://127.0.0.1:{server.server_port}/"}], ordered=False
        )
        for _ in range(instances):
            home.monitor()
        time.sleep(1)
        started = time.monotonic()
        for number in range(FILES):
            home.write(f"in/{number}.txt", "words")
        wait_for(lambda: len(server.answered) >= FILES, timeout=300)
        server.shutdown()
        return FILES / (server.answered[-1] - started)


if __name__ == "__main__":
    for count in 1, 2, 4:
        print(f"{count} instances: {measure(count):.0f} deliveries a second", flush=True)
