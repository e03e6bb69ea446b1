"""The amqp source and target, against a real RabbitMQ."""

import signal
import time
from contextlib import closing

import pytest

from dispatcher_gui.connectors.amqp.client import AmqpClient
from dispatcher_gui.connectors.amqp.settings import AmqpTargetSettings
from dispatcher_gui.connectors.amqp.source import AmqpSource
from dispatcher_gui.connectors.amqp.target import AmqpTarget
from dispatcher_gui.model.files import File
from dispatcher_gui.model.outcomes import Done, Failed, Retry
from tests.support.deliveries import context_in, deliver, ship
from tests.support.homes import wait_for
from tests.support.rabbitmq import LARGEST, PASSWORD, USER, Queue, RabbitMq
from tests.support.switchboard import Switchboard

PACKET = """<Packet Date="today" User="sales" Source="orders"><Segment Description="Note">
<Source Reference="//server/share/note.txt"><Output><Target Type="path">
<Location>//server/share/copy.txt</Location></Target></Output></Source></Segment></Packet>"""


@pytest.fixture
def queue(home):
    return Queue(home.root)


@pytest.fixture
def publish(home):
    targets = {}

    def send(settings, data=b"a,b"):
        model = AmqpTargetSettings(**settings)
        target = targets.setdefault(repr(settings), AmqpTarget(model, context_in(home.root)))
        [outcome] = deliver(target, ship(target, File.of("a.csv", data)))
        return outcome

    yield send
    for target in targets.values():
        target.close()


def test_a_file_keeps_its_name_and_bytes_on_its_way_through_a_queue(home, queue):
    home.profile("in", targets=[queue.settings(type="amqp")])
    home.drop("in/Größe 表.csv", b"a;b\r\n\xff")
    home.once()
    [(properties, _)] = queue.messages()
    assert (properties.delivery_mode, properties.content_type) == (2, "text/csv")
    assert properties.message_id
    home.profile("bus", source=queue.settings(type="amqp"))
    home.once("bus")
    assert (home / "out/Größe 表.csv").read_bytes() == b"a;b\r\n\xff"
    assert queue.count() == 0


def test_a_backlog_is_read_in_order_and_only_what_was_read_is_acknowledged(home, queue):
    bodies = [b"%d" % number for number in range(150)]
    queue.put(*bodies[:100])
    settings = AmqpTargetSettings(**queue.settings())
    with closing(AmqpClient(settings, home.model)) as client:
        assert client.count(settings.queue) == 100
        first = [*client.get(settings.queue, 120)]  # as if another reader had taken 20
        client.acknowledge(first[-1].tag)
        queue.put(*bodies[100:])
        second = [*client.get(settings.queue, 10)]
        client.acknowledge(second[-1].tag)
        client.count(settings.queue)
    assert [message.body for message in first + second] == bodies[:110]
    wait_for(lambda: queue.count() == 40)


def test_a_profile_without_targets_takes_task_packets_and_a_bad_one_hurts_only_itself(home, queue):
    home.settings(shares={"//server/share": "share"})
    home.drop("share/note.txt", "words")
    home.profile("bus", source=queue.settings(type="amqp", grace=0), targets=[])
    queue.put(b"not XML", PACKET.encode())
    home.once()
    assert home.states() == ["error", "done"]
    assert (home / "share/copy.txt").read_text() == "words"


@pytest.mark.parametrize(
    ("properties", "name"),
    [
        ({"headers": {"FileName": "..\\../up/a.csv"}}, "a.csv"),
        ({"message_id": "../7", "content_type": "application/json; charset=utf-8"}, "_7.json"),
        ({"headers": {"filename": b"caf\xe9.txt", "n": [1, None]}, "timestamp": 2**62}, "caf\ufffd.txt"),
    ],
)
def test_a_message_gets_a_harmless_name(home, queue, properties, name):
    home.profile("bus", source=queue.settings(type="amqp"))
    queue.put(b"{}", **properties)
    home.once()
    assert home.names("out") == [name]


def test_a_redelivery_after_a_crash_is_no_second_packet_but_a_message_sent_again_is(home, queue, monkeypatch):
    def die(*_):
        raise OSError("the process ends here")

    home.profile("bus", source=queue.settings(type="amqp"))
    queue.put(b"one", b"two", message_id="same")
    with monkeypatch.context() as patch:
        patch.setattr(AmqpSource, "accepted", die)
        home.once()
    wait_for(lambda: queue.count() == 2)
    home.once()
    assert (home.states(), queue.count()) == (["done"] * 2, 0)
    queue.put(b"one", message_id="same")
    home.once()
    assert home.states() == ["done"] * 3


def test_an_idle_connection_stays_up_and_messages_are_taken_in_order_without_a_poll(home, queue):
    with Switchboard(queue.server.port) as line:
        log = {"type": "file", "path": "log.txt", "if_exists": "append"}
        home.profile("bus", queue.settings(line.port, type="amqp", heartbeat=1), [log], poll="1h")
        with home.engine():
            time.sleep(4)  # the server hangs up after two missed beats
            for number in range(0, 60, 3):
                queue.put(*[f"{number + more}\n".encode() for more in range(3)], content_type="text/plain")
            home.wait_for_states(*["done"] * 60)
        assert (home / "log.txt").read_text().split() == [str(number) for number in range(60)]
        assert (line.connections, queue.count()) == (1, 0)


def test_a_missing_queue_is_named(home, queue):
    home.profile("bus", source=queue.settings(type="amqp", queue="odrers"))
    assert 'has no queue "odrers"' in home.run("run", "--once", status=1).output


def test_a_message_that_no_queue_took_is_never_done(queue, publish):
    missing = queue.settings(queue=queue.name + "-new")
    for _ in range(2):
        outcome = publish(missing)
        assert isinstance(outcome, Retry)
        assert "has no queue" in outcome.why
    assert publish(missing | {"create": True}) == Done()
    queue.name += "-new"
    assert queue.count() == 1


def test_a_full_queue_is_retried(home, publish):
    queue = Queue(home.root, **{"x-max-length": 1, "x-overflow": "reject-publish"})
    assert [type(publish(queue.settings(create=True))) for _ in range(2)] == [Done, Retry]


def test_a_message_over_the_servers_limit_fails_alone(queue, publish):
    outcome = publish(queue.settings(), bytes(LARGEST + 1))
    assert isinstance(outcome, Failed)
    assert "larger than" in outcome.why
    assert publish(queue.settings()) == Done()


def test_the_password_may_be_a_secret_in_the_url(queue, publish, monkeypatch):
    monkeypatch.setenv("BUS", PASSWORD)
    url = f"amqp://{USER}:{{{{ secret('env:BUS') }}}}@127.0.0.1:{queue.server.port}/%2F"
    assert publish({"url": url, "queue": queue.name}) == Done()


def test_each_way_of_not_getting_in_has_its_own_words(home, queue, publish):
    server, trusted = queue.server, str(queue.server.folder / "authority.pem")
    wrong = f"file:{home.write('wrong', 'not the one')}"
    for settings, why in (
        (queue.settings(password=wrong), "Check the user name and the password"),
        (queue.settings(url=queue.settings()["url"] + "/sales"), "virtual host"),
        (queue.settings(server.tls_port, "amqps"), "certificate that can't be trusted"),
        (queue.settings(url=f"amqps://{USER}@localhost:{server.tls_port}", ca_file=trusted), "certificate"),
        (queue.settings(server.tls_port), "amqps://"),
        (queue.settings(server.port, "amqps"), "encryption"),
    ):
        assert why in publish(settings).why


def test_nothing_is_lost_when_the_server_is_killed_and_started_again(home, tmp_path):
    with closing(RabbitMq(tmp_path / "server")) as server:
        source, sink = Queue(home.root, server), Queue(home.root, server)
        home.profile("bus", source.settings(type="amqp"), [sink.settings(type="amqp")], poll="200ms")
        running = home.monitor()
        source.put(b"before", message_id="1", delivery_mode=2)
        home.wait_for_states("done")
        server.kill()
        running.wait_to_say("refused the connection")
        server.start()
        source.put(b"after", message_id="2", delivery_mode=2)
        home.wait_for_states("done", "done")
        assert running.stop(signal.SIGTERM) == 0
        assert [body for _, body in sink.messages()] == [b"before", b"after"]


def test_a_client_certificate_or_a_token_logs_in(queue, publish):
    keys = queue.server.folder
    url, trust = f"amqps://127.0.0.1:{queue.server.tls_port}", str(keys / "authority.pem")
    bare = {"url": url, "queue": queue.name, "ca_file": trust}
    assert "refused the login" in publish(bare).why
    assert publish(bare | {"key_file": str(keys / "client.pem")}) == Done()
    assert publish(bare | {"username": USER, "token": f"file:{queue.password_file}"}) == Done()
    assert "amqps://" in publish(queue.settings(key_file=str(keys / "client.pem"))).why
    assert queue.count() == 2
