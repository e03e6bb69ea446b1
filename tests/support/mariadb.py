"""A real MariaDB server on loopback: one for each test process, stopped when that ends."""

import atexit
import getpass
import shutil
import subprocess
import tempfile
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import pymysql

from tests.support.homes import wait_for
from tests.support.mail import authority
from tests.support.ports import free_port
from tests.support.programs import program


class MariadbServer:
    """`root` needs no password, and comes in by a socket in the server's own folder. TLS is offered."""

    def __init__(self):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="mariadb-")), free_port()
        pem = self.folder / "server.pem"
        authority().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
        common = "--no-defaults", f"--datadir={self.folder}/data", f"--user={getpass.getuser()}"
        small = "--innodb-log-file-size=4M", "--innodb-flush-log-at-trx-commit=0", "--skip-name-resolve"
        accounts = "--auth-root-authentication-method=normal", "--skip-test-db"
        subprocess.run(
            [program("mariadb-install-db"), *common, *small, *accounts], check=True, capture_output=True
        )
        network = "--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/socket"
        tls = f"--ssl-cert={pem}", f"--ssl-key={pem}"
        with open(self.folder / "log", "w") as log:
            command = [
                program("mariadbd"),
                *common,
                *small,
                *network,
                *tls,
                "--character-set-server=utf8mb4",
            ]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for(self._answers, what="MariaDB")

    def _answers(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with suppress(pymysql.OperationalError):
            self.execute("SELECT 1")
            return True

    def connect(self, database=None):
        return pymysql.connect(
            unix_socket=f"{self.folder}/socket", user="root", database=database, ssl_disabled=True
        )

    def execute(self, *statements):
        with closing(self.connect()) as connection:
            for statement in statements:
                connection.query(statement)

    def close(self):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


@cache
def mariadb_server():
    server = MariadbServer()
    atexit.register(server.close)
    return server
