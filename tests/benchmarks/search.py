"""Times indexing, searching and exporting on a ledger of a million mailed statements.

python -m tests.benchmarks.search [--packets 1000000] [--ledger URL] [--home DIR]

A `--home` that has been filled before is used as it is. The exit status is 1 if a search misses its target.
"""

import argparse
import statistics
import sys
import tempfile
import time

from sqlalchemy import text

from dispatcher_gui.app.record_export import export
from dispatcher_gui.app.window import packet_list
from dispatcher_gui.app.window.packet_list import PacketListQuery
from dispatcher_gui.model.history import PacketFilter
from tests.benchmarks.window import FILTER, report
from tests.support.homes import TrialHome

CUSTOMERS = 10_000
_NUMBERED = f"""
WITH RECURSIVE n(i) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i < :packets),
s AS (SELECT i, substr(CAST({CUSTOMERS} + i % {CUSTOMERS} AS TEXT), 2) AS account, 'run ' || (i / {CUSTOMERS}) AS run,
    :now - (:packets - i) * 2.5 AS at FROM n)
"""
_FILL = (
    "INSERT INTO lanes VALUES (1, 'statements', 'mail', 'email', '{}', 'mail server', 'mail')",
    """INSERT INTO packets (id, uid, root, profile, kind, name, state, error, accepted, finished, date, files, fields)
    SELECT i, CAST(i AS TEXT), i, 'statements', 'part', 'statements-' || account || '.pdf',
        CASE WHEN i % 1000 = 0 THEN 'error' ELSE 'done' END, CASE WHEN i % 1000 = 0 THEN 'The mailbox is full.' END,
        at, at, at, '[]', '{"account": "' || account || '", "invoice": "INV' || (1000000 + i * 7919 % 1000003) ||
        '", "customer": {"Firm": "Müller ' || account || ' Ltd", "Total": "' || (i * 31 % 9973) || '.50"}}'
    FROM s""",
    """INSERT INTO deliveries
        (id, packet, root, lane, message, key, recipient, archive, state, finished, request, files)
    SELECT i, i, i, 1, i, CAST(i AS TEXT), 'accounts@firm' || account || '.example', false, 'done', at,
        '[{"subject": "Your statement, ' || run || '", "text": "It is attached."}, 0, 0]',
        '[[' || i || ', "Statement ' || account || '.pdf", 2048, "", "", "", ""]]'
    FROM s""",
)
SEARCHES = {
    "an address": "accounts@firm0107.example",
    "a customer's number": "0107",
    "two digits": "01",
    "three digits": "107",
    "a field of one packet": "INV1007919",
    "a number that nobody has": "98765432",
    "the oldest run's subject": "statement, run 0",
    "an accent that all have": "MÜLLER",
    "a cause": "mailbox is full",
    "no match": "nothing like it",
    "no match, in common words": "ltd statement",
    "two letters that none has": "zq",
}


def fill(service, packets):
    def write(connection):
        for statement in _FILL:
            start = _NUMBERED if "FROM s" in statement else ""
            connection.execute(text(start + statement), {"packets": packets, "now": time.time()})

    service.ledger.db.write(write)
    started = time.process_time()
    service.update_search_index()
    print(f"indexing: {(time.process_time() - started) / packets * 1e6:.0f} µs of this process for a packet")
    if not service.ledger.db.is_sqlite:
        service.ledger.db.write(lambda connection: connection.exec_driver_sql("ANALYZE"))


def first_page(service, search):
    times = []
    for _ in range(3):
        started = time.perf_counter()
        packet_list.page(service, PacketListQuery(PacketFilter(search=search), errors_first=True))
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--packets", type=int, default=1_000_000)
    options.add_argument("--ledger", help="an empty PostgreSQL database")
    options.add_argument("--home")
    given = options.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = TrialHome(given.home or folder)
        if given.ledger:
            home.settings(ledger=given.ledger)
        with home.home_service() as service:
            if not packet_list.count(service, PacketFilter()):
                fill(service, given.packets)
            results = [report(what, first_page(service, search), FILTER) for what, search in SEARCHES.items()]
            started = time.perf_counter()
            export(service, PacketFilter(ids=range(1, CUSTOMERS + 1)), home / "run.xlsx", keep_old=False)
            report(f"exporting {CUSTOMERS:,} deliveries", time.perf_counter() - started)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
