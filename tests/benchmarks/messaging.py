"""Times `dispatcher run --once` for the mailbox, amqp and notify connectors, against servers on loopback.

python -m tests.benchmarks.messaging [--items 100 10000] [CASE...]
"""

import argparse
import os
import resource
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from tests.support.dovecot import Account, letter
from tests.support.homes import COMMAND, TrialHome
from tests.support.rabbitmq import Queue
from tests.support.webhook import Webhook

CONTENT = b"sku,count\r\n" + b"A100,12\r\n" * 220


def backlog(home, count, target, **keys):
    home.profile("in", targets=[target], **keys)
    for number in range(count):
        home.drop(f"in/{number:05}.csv", CONTENT)


def mailbox(home, count, stack):
    account = Account(home)
    account.mails()  # makes the Maildir, which is far quicker to fill than the server is
    for number in range(count):
        path = account.server.folder / "users" / account.user / "Maildir" / "new" / f"{number:05}.example"
        path.write_bytes(bytes(letter({f"{number}.csv": CONTENT})))
        os.chown(path, path.parent.stat().st_uid, -1)
    account.mails()
    home.profile("p", account.source(after="archive"), poll="1m")
    return lambda: len(home.names("out"))


def amqp_source(home, count, stack):
    queue = Queue(home.root)
    for number in range(0, count, 1000):
        queue.put(*[CONTENT] * min(1000, count - number), delivery_mode=2, message_id="m")
    home.profile(
        "p", queue.settings(type="amqp"), [{"type": "folder", "path": "out", "filename": "{{ id }}"}]
    )
    return lambda: len(home.names("out"))


def amqp_target(home, count, stack, **keys):
    queue = Queue(home.root)
    backlog(home, count, queue.settings(type="amqp"), **keys)
    return queue.count


def amqp_target_unordered(home, count, stack):
    return amqp_target(home, count, stack, ordered=False)


def notify(home, count, stack):
    hook = stack.enter_context(Webhook())
    backlog(home, count, {"type": "notify", "urls": [f"json://127.0.0.1:{hook.port}/"]})
    return lambda: len(hook.posts)


CASES = {case.__name__: case for case in (mailbox, amqp_source, amqp_target, amqp_target_unordered, notify)}


def measure(case, count):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        home = stack.enter_context(closing(TrialHome(Path(folder))))
        arrived = case(home, count, stack)
        started, used = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([*COMMAND, "--home", folder, "run", "--once"], check=True, capture_output=True)
        took, used = time.monotonic() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
        assert arrived() == count
    print(f"{case.__name__:22} {count:>7,} items {took:7.2f} s, {used:6.2f} s of CPU", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--items", nargs="+", type=int, default=[100, 10_000])
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    for name in arguments.cases or CASES:
        for count in arguments.items:
            measure(CASES[name], count)
