"""A real PostgreSQL server on loopback: one for each test process, stopped when that ends."""

import atexit
import os
import shutil
import subprocess
import tempfile
from functools import cache
from itertools import count
from pathlib import Path

import psycopg

from tests.support.ports import free_port
from tests.support.programs import program
from tests.support.windows import needs_unix

_numbers = count(1)


def _program(name):
    installed = Path("/usr/lib/postgresql").glob("*/bin")
    return program(name, *sorted(installed, key=lambda path: -float(path.parent.name)))


class Postgres:
    """The user `postgres` needs no password. Any other needs theirs."""

    def __init__(self, options="-F"):
        """`options` are the server's. By default it syncs nothing."""
        self._options = options
        needs_unix("needs PostgreSQL, which the tests have only on Unix")
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self.folder, self._user)
        self.port = free_port()
        self.data = self.folder / "data"
        self._run("initdb", "-D", self.data, "-U", "postgres", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")
        rules = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        (self.data / "pg_hba.conf").write_text(rules)
        self.start()

    def _run(self, name, *arguments, check=True):
        command = [_program(name), *map(str, arguments)]
        subprocess.run(command, user=self._user, cwd=self.folder, check=check, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} {self._options}"
        self._run("pg_ctl", "start", "-w", "-D", self.data, "-l", self.folder / "log", "-o", options)

    def stop(self, mode="fast"):
        """The mode `immediate` is a crash, which loses the commits that were not to be synced."""
        self._run("pg_ctl", "stop", "-w", "-m", mode, "-D", self.data, check=False)

    def close(self):
        if (self.data / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def execute(self, sql, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        name = f"test_{next(_numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)


@cache
def postgres_server():
    server = Postgres()
    atexit.register(server.close)
    return server


def new_database():
    return postgres_server().new_database()
