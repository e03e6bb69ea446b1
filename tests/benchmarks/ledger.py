"""The processor time that the ledger spends on the plainest packet, step by step, on SQLite and in one thread.

python -m tests.benchmarks.ledger [--size 2048]
"""

import argparse
import gc
import os
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from sqlalchemy import event

from dispatcher_gui.engine.context import BATCH
from dispatcher_gui.ledger.queue import deliveries, finish, intake, packet_plans, plan_storage
from dispatcher_gui.ledger.queue.new_deliveries import FreeLanes
from dispatcher_gui.ledger.queue.packet_plans import Outgoing, Planned
from dispatcher_gui.ledger.store import Ledger
from dispatcher_gui.model.deliveries import Message, Route
from dispatcher_gui.model.files import File
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.packets import Item
from dispatcher_gui.model.settings import Settings
from tests.benchmarks.peers.report import markdown

ROUNDS = 10
PROFILE, ROUTE, NOW = "bench", Route("out", "folder"), 1000.0


class Stopwatch:
    """Runs steps against a ledger, and keeps the time and the number of statements of each."""

    def __init__(self, ledger):
        self.db, self.seconds, self.statements = ledger.db, defaultdict(list), {}
        event.listen(ledger.db.engine, "before_cursor_execute", self._count)

    def _count(self, *_):
        self.statements[self._step] += 1

    def write(self, step, work, *arguments):
        self._step, self.statements[step], started = step, 0, time.thread_time()
        result = self.db.write(lambda connection: work(connection, *arguments))
        self.seconds[step].append(time.thread_time() - started)
        return result


def one_batch(watch, spool, lane, origin, size):
    names = [f"f{number:05}.bin" for number in range(BATCH)]
    items = [Item(name, (File.of(name, os.urandom(size)),), receipts=(name * 8,)) for name in names]
    claimed = watch.write(
        "accept it, with its bytes", intake.accept_for_planning, spool, PROFILE, items, NOW, origin, 1
    )
    plans = [
        Planned(
            each, [Outgoing(lane, each.packet.uid, Message((name, "number"), ()), each.packet.files, True)]
        )
        for each, name in zip(claimed, names, strict=True)
    ]
    free = FreeLanes({lane: deliveries.ClaimRequest(1, BATCH)}, spool)
    messages = watch.write("store its plan", plan_storage.store, plans, NOW, 0, free)[lane]
    notes = [(message.claims[0], message.shipment.key * 2) for message in messages]
    watch.write("record the intent", deliveries.set_intents, notes)
    watch.write("record the delivery", deliveries.mark_delivered, notes)
    batch, _ = watch.write("read it for closing", finish.next_to_close, PROFILE, NOW, BATCH)
    assert len(batch) == BATCH
    receipts = dict.fromkeys(packet.id for packet in batch)
    watch.write("end it", finish.finish, PROFILE, batch, receipts, True, 0, NOW)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", type=int, default=2048, help="of each file, in bytes")
    size = parser.parse_args().size
    gc.disable()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Ledger.open(Home(Path(folder)), Settings())) as ledger,
    ):
        id = ledger.db.write(lambda connection: packet_plans.register_lane(connection, PROFILE, ROUTE, "out"))
        origin = ledger.db.write(
            lambda connection: intake.register_origin(connection, PROFILE, "folder", "in", "{}")
        )
        watch = Stopwatch(ledger)
        for _ in range(ROUNDS):
            one_batch(watch, ledger.spool, id, origin, size)
    rows = [(step, min(seconds), watch.statements[step]) for step, seconds in watch.seconds.items()]
    rows.append(("in all", sum(row[1] for row in rows), sum(row[2] for row in rows)))
    cells = [[step, f"{seconds / BATCH * 1e6:.1f} µs", str(count)] for step, seconds, count in rows]
    print(markdown(["step", "for each packet", f"statements for {BATCH:,} packets"], cells))


if __name__ == "__main__":
    main()
