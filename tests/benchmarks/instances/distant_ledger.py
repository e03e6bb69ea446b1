"""A PostgreSQL server behind a relay that adds 2 ms to each round trip, and what the server has spent."""

import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import psutil
import psycopg

from tests.support.homes import TrialHome
from tests.support.postgres import Postgres
from tests.support.remote.gate import Gate


class DistantLedger(ExitStack):
    def __init__(self, delay=0.002):
        super().__init__()
        self._server = self.enter_context(closing(Postgres("-N 1000")))
        self._gate = self.enter_context(closing(Gate(self._server.port, delay)))
        self._observer = self.enter_context(psycopg.connect(self._server.url(), autocommit=True))

    @contextmanager
    def home(self):
        """With an empty ledger."""
        self._database = self._server.new_database().rpartition("/")[2]
        with tempfile.TemporaryDirectory() as folder, closing(TrialHome(folder)) as home:
            home.settings(ledger=self._url)
            yield home

    @property
    def _url(self):
        return f"postgresql://postgres@127.0.0.1:{self._gate.port}/{self._database}"

    def round_trip(self):
        """In seconds."""
        with psycopg.connect(self._url, autocommit=True) as connection:
            started = time.perf_counter()
            for _ in range(100):
                connection.execute("SELECT 1")
            return (time.perf_counter() - started) / 100

    def _statistic(self, expression):
        query = f"SELECT {expression} FROM pg_stat_database WHERE datname = %s"
        return self._observer.execute(query, [self._database]).fetchone()[0]

    def transactions(self):
        """A connection reports its count up to ten seconds late."""
        return self._statistic("xact_commit + xact_rollback")

    def connections(self):
        return self._statistic("numbackends")

    def logins(self):
        return self._statistic("sessions")

    def processor_seconds(self):
        main = psutil.Process(int((self._server.data / "postmaster.pid").read_text().split()[0]))
        total = sum(main.cpu_times()[:4])
        for process in main.children():
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:2])
        return total

    def query(self, sql):
        return self._server.execute(sql, self._database)
