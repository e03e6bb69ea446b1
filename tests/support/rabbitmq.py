"""A real RabbitMQ on loopback. It is slow to start, so all the processes of one test run share it."""

import atexit
import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from uuid import uuid4

import pika
import psutil
from filelock import FileLock

from tests.support.homes import wait_for
from tests.support.mail import authority
from tests.support.ports import free_port, is_listening
from tests.support.windows import needs_unix

USER, PASSWORD = "dispatch", "bus/se@same"
LARGEST = 2_000_000
_SERVER = "/usr/lib/rabbitmq/bin/rabbitmq-server"


class RabbitMq:
    """All that it knows is in its folder, so any process can stop it."""

    def __init__(self, folder):
        needs_unix("needs RabbitMQ, which the tests have only on Unix")
        self.folder, self._state = folder, folder / "state.json"
        folder.mkdir(exist_ok=True)
        if not self._state.exists():
            self._state.write_text(json.dumps([free_port() for _ in range(4)]))
        self.port, self.tls_port, self._mapper_port, self._node_port = json.loads(self._state.read_text())
        if not (folder / "pids").exists():
            self.start()

    def start(self):
        assert os.path.exists(_SERVER), "RabbitMQ is not installed: run packaging/test.py"
        folder = self.folder
        authority().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            folder / "server.pem"
        )
        client = authority().issue_cert("client.example.com", common_name=USER)
        client.private_key_and_cert_chain_pem.write_to_path(folder / "client.pem")
        authority().cert_pem.write_to_path(folder / "authority.pem")
        (folder / "plugins").write_text("[rabbitmq_auth_mechanism_ssl].")
        (folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = 127.0.0.1:{self.port}\nlisteners.ssl.1 = 127.0.0.1:{self.tls_port}\n"
            f"ssl_options.certfile = {folder}/server.pem\nssl_options.keyfile = {folder}/server.pem\n"
            f"ssl_options.cacertfile = {folder}/authority.pem\nssl_options.verify = verify_peer\n"
            "ssl_options.fail_if_no_peer_cert = false\nssl_cert_login_from = common_name\n"
            "auth_mechanisms.1 = PLAIN\nauth_mechanisms.2 = EXTERNAL\n"
            f"default_user = {USER}\ndefault_pass = {PASSWORD}\nmax_message_size = {LARGEST}\n"
        )
        environment = os.environ | {
            "HOME": str(folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(self._mapper_port),
            "RABBITMQ_NODENAME": "rabbit@localhost",
            "RABBITMQ_DIST_PORT": str(self._node_port),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_CONF_ENV_FILE": str(folder / "none"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder / "logs"),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+S 2 +sbwt none -kernel inet_dist_use_interface {127,0,0,1}",
        }
        with open(folder / "output", "w") as output:
            options = {"env": environment, "cwd": folder, "stdout": output, "stderr": output}
            # Erlang would otherwise start a port mapper that never ends.
            mapper = subprocess.Popen(["epmd"], start_new_session=True, **options)
            wait_for(lambda: is_listening(self._mapper_port))
            server = subprocess.Popen([_SERVER], stdin=subprocess.DEVNULL, start_new_session=True, **options)
        (folder / "pids").write_text(f"{server.pid} {mapper.pid}")
        wait_for(
            lambda: server.poll() is not None or all(map(is_listening, (self.port, self.tls_port))),
            timeout=150,
        )
        if server.poll() is not None:
            self.kill()
            raise AssertionError((folder / "output").read_text())

    def kill(self):
        for pid in (self.folder / "pids").read_text().split():
            with suppress(ProcessLookupError):
                os.killpg(int(pid), signal.SIGKILL)
        (self.folder / "pids").unlink()
        ports = self.port, self.tls_port, self._mapper_port, self._node_port
        wait_for(lambda: not any(map(is_listening, ports)))

    def close(self):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    @contextmanager
    def channel(self):
        where = pika.ConnectionParameters("127.0.0.1", self.port, "/", pika.PlainCredentials(USER, PASSWORD))
        with pika.Connection(where) as connection:
            yield connection.channel()


@cache
def rabbitmq():
    """The last process to leave stops it."""
    run = os.environ.get("PYTEST_XDIST_TESTRUNUID") or uuid4().hex
    folder = Path(tempfile.gettempdir(), f"rabbitmq-{run}")
    lock = FileLock(folder.with_suffix(".lock"))
    with lock:
        server = RabbitMq(folder)
        (mine := folder / f"{os.getpid()}.user").touch()

    @atexit.register
    def leave():
        with lock:
            mine.unlink()
            if not any(psutil.pid_exists(int(user.stem)) for user in folder.glob("*.user")):
                server.close()
                Path(lock.lock_file).unlink()

    return server


class Queue:
    """A new, durable queue. `folder` gets the password."""

    def __init__(self, folder, server=None, **arguments):
        self.server, self.name = server or rabbitmq(), f"orders-{uuid4().hex[:8]}"
        self.password_file = folder / "bus-password"
        self.password_file.write_text(PASSWORD)
        with self.server.channel() as channel:
            channel.queue_declare(self.name, durable=True, arguments=arguments)

    def settings(self, port=None, scheme="amqp", **changes):
        return {
            "url": f"{scheme}://{USER}@127.0.0.1:{port or self.server.port}",
            "password": f"file:{self.password_file}",
            "queue": self.name,
        } | changes

    def put(self, *bodies, **properties):
        with self.server.channel() as channel:
            confirmed = [0]
            channel.confirm_delivery(lambda frame: confirmed.append(frame.method.delivery_tag))
            for body in bodies:
                channel.basic_publish("", self.name, body, pika.BasicProperties(**properties))
            wait_for(lambda: max(confirmed) == len(bodies))

    def count(self):
        with self.server.channel() as channel:
            return channel.queue_declare(self.name, passive=True).method.message_count

    def messages(self):
        """The properties and body of each, which stays in the queue."""
        with self.server.channel() as channel:
            return [got[1:] for got in iter(lambda: channel.basic_get(self.name), (None, None, None))]
