"""The job service's two faces: what they accept, and what they refuse."""

import base64
import random
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx
import pytest
from lxml import etree
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families
from zeep.exceptions import Fault

from dispatcher_gui.api import middleware
from dispatcher_gui.app.jobs import jobs_of
from dispatcher_gui.engine.profiles import parse_settings
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.model.bundled import RESOURCES
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.jobs import Arrival, JobError
from tests.support.homes import TrialHome, wait_for
from tests.support.jobs import TOKEN, Service, ledger_settings
from tests.support.mail import authority
from tests.support.switchboard import is_listening

UNKNOWN = "00000000-0000-4000-8000-000000000001"
PACKET = """<?xml version="1.0" encoding="windows-1252"?>
<Packet Date="today" User="Stores" Source="Stock"><Segment Description="Count">
  <Source Reference="//pc/in/note.txt"><Output><Target Type="file">
    <Location>//pc/in/größe.txt</Location></Target></Output></Source></Segment></Packet>"""
FILE = {"profile": "filing", "name": "a.txt", "content": base64.b64encode(b"words").decode()}


def envelope(call):
    return (
        '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">'
        f'<s:Body xmlns="urn:dispatcher:jobs">{call}</s:Body></s:Envelope>'
    )


@pytest.fixture
def service(home):
    home.profile("filing", {"type": "manual"})
    with Service(home, shares={"//pc/in": "share"}) as service:
        yield service


@pytest.fixture(scope="module")
def settled(tmp_path_factory):
    """`dispatcher run`, with one job that has ended."""
    limits = {"api": {"max_message": "100KB"}, "limits": {"file": "200KB", "packet": "2KB"}}
    with closing(TrialHome(tmp_path_factory.mktemp("home"))) as home, Service(home, **limits) as service:
        home.profile("filing", {"type": "manual"})
        home.monitor()
        service.finished = service.web.post("/jobs", json=FILE, headers={"Idempotency-Key": "used"}).json()[
            "jobId"
        ]
        service.wait_for(service.finished, state="done")
        yield service


@pytest.mark.xdist_group("job faults")
class TestRefusals:
    @pytest.fixture(autouse=True)
    def _changes_nothing(self, settled):
        before = settled.everything()
        yield
        assert settled.everything() == before

    @pytest.mark.parametrize("given", [None, "Bearer wrong", "Bearer", f"Basic {TOKEN}", f"Bearer {TOKEN}x"])
    def test_every_call_needs_the_token(self, settled, given):
        paths = settled.web.get("/openapi.json").json()["paths"]
        calls = [
            (method, path.replace("{job}", settled.finished)) for path in paths for method in paths[path]
        ]
        headers = {"Authorization": given} if given else {}
        with httpx.Client(base_url=settled.url, headers=headers, trust_env=False) as stranger:
            for method, path in [*calls, ("get", "/openapi.json"), ("get", "/nothing"), ("post", "/soap")]:
                reply = stranger.request(method, path, json=FILE)
                assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer"), path
        assert b"soap:Client.Unauthorized" in reply.content

    @pytest.mark.parametrize(
        ("path", "body", "words"),
        [
            ("/jobs", {"content": b"{", "headers": {"content-type": "application/json"}}, "JSON"),
            ("/jobs", {"content": b'{"a": "\xff"}', "headers": {"content-type": "application/json"}}, "JSON"),
            ("/jobs", {"content": b"[" * 50_000, "headers": {"content-type": "application/json"}}, "JSON"),
            ("/jobs", {"content": PACKET}, "Content-Type"),
            ("/jobs", {"json": {}}, "either `packet` or `content`"),
            ("/jobs", {"json": FILE | {"content": "not base64!"}}, "content"),
            ("/jobs", {"json": FILE | {"colour": "red"}}, "colour"),
            ("/jobs", {"json": FILE | {"name": None}}, "needs a `name`"),
            ("/jobs", {"json": FILE | {"name": ".."}}, "name of a file"),
            ("/jobs", {"json": {"packet": PACKET[:-5]}}, "line 4"),
            ("/jobs", {"json": {"packet": PACKET.replace('"file"', '"fax"')}}, "fax"),
            ("/jobs", {"json": {"packet": PACKET, "profile": "filing"}}, "takes files"),
            ("/jobs/upload?profile=filing&name=a.txt&origin=x", {"content": b"a"}, "NAME=VALUE"),
            ("/jobs/upload?profile=filing&name=a.txt", {"files": {"file": b"a"}}, "not as a form"),
            (
                "/jobs/results",
                {"json": {"result": [{"jobId": UNKNOWN, "package": {"sha256": "x"}}]}},
                "sha256",
            ),
            ("/catalog/packages", {"content": b"<packages><parcel/></packages>"}, "parcel"),
        ],
    )
    def test_a_malformed_message_is_told_what_is_wrong(self, settled, path, body, words):
        reply = settled.web.post(path, **body)
        assert (reply.status_code, reply.json()["fault"]) == (400, "Malformed")
        assert words in reply.json()["message"]

    @pytest.mark.parametrize(
        ("body", "words"),
        [
            ("", "not well-formed"),
            (envelope("<startJob>"), "not well-formed"),
            ("<startJob/>", "SOAP 1.1 Envelope"),
            (envelope("<stopJob/>"), "no operation stopJob"),
            (envelope("<updateJob/>"), "jobId"),
            (
                envelope(f"<updateJob><jobId>{UNKNOWN}</jobId><progress>101</progress></updateJob>"),
                "progress",
            ),
            ('<!DOCTYPE a [<!ENTITY x "y">]>' + envelope("<getJob><jobId>&x;</jobId></getJob>"), "DOCTYPE"),
        ],
    )
    def test_malformed_soap_gets_a_soap_fault(self, settled, body, words):
        reply = settled.web.post("/soap", content=body)
        fault = etree.fromstring(reply.content).find(".//{*}Fault")
        assert (reply.status_code, fault.findtext("faultcode")) == (500, "soap:Client.Malformed")
        assert words in fault.findtext("faultstring")

    @pytest.mark.parametrize("says_its_length", [True, False])
    @pytest.mark.parametrize(
        ("path", "size", "limit"),
        [
            ("/jobs", 100_001, "max_message"),
            ("/soap", 100_001, "max_message"),
            ("/jobs/upload?profile=filing&name=a.txt", 200_001, "file"),
            ("/jobs/upload", 2001, "packet"),
        ],
    )
    def test_an_oversized_message_is_told_the_limit(self, settled, path, size, limit, says_its_length):
        body = b" " * size
        reply = settled.web.post(path, content=body if says_its_length else iter([body[:-1], body[-1:]]))
        assert reply.status_code == 413
        assert "TooLarge" in reply.text and f"`{limit}`" in reply.text

    @pytest.mark.parametrize(
        ("which", "status", "fault"),
        [(UNKNOWN, 404, "UnknownJob"), ("1", 404, "UnknownJob"), (None, 409, "JobFinished")],
    )
    def test_an_unknown_or_finished_job_takes_no_word(self, settled, which, status, fault):
        id, web, soap = which or settled.finished, settled.web, settled.soap
        replies = [web.patch(f"/jobs/{id}", json={"failure": "x"}), settled.store({"jobId": id})]
        replies += [web.post(f"/jobs/{id}/{action}") for action in ("sub-jobs", "resubmit")]
        assert {(reply.status_code, reply.json()["fault"]) for reply in replies} == {(status, fault)}
        storing = soap.storeProcessingResultsAndFinalizeJobs
        for call, given in (soap.updateJob, id), (soap.prepareSubJob, id), (storing, [{"jobId": id}]):
            with pytest.raises(Fault) as raised:
                call(given)
            assert raised.value.code == f"soap:Client.{fault}"

    def test_an_unknown_profile_is_named(self, settled):
        reply = settled.web.post("/jobs", json=FILE | {"profile": "filling"})
        assert (reply.status_code, reply.json()["fault"]) == (404, "UnknownProfile")
        assert 'Did you mean "filing"?' in reply.json()["message"]

    def test_a_key_is_not_good_for_another_file(self, settled):
        reply = settled.web.post(
            "/jobs/upload?profile=filing&name=a.txt",
            content=b"x" * 100_000,
            headers={"Idempotency-Key": "used"},
        )
        assert (reply.status_code, reply.json()["fault"]) == (409, "KeyReused")

    def test_an_upload_that_breaks_off_is_no_job(self, settled):
        head = "POST /jobs/upload?profile=filing&name=a.txt HTTP/1.1\r\nHost: a\r\nContent-Length: 150000\r\n"
        with socket.create_connection(("127.0.0.1", settled.port)) as line:
            line.sendall(f"{head}Authorization: Bearer {TOKEN}\r\n\r\n".encode() + b"x" * 100_000)
            wait_for(lambda: [*(settled.home / "spool/work").glob("office-*/*")])
        wait_for(lambda: not [*(settled.home / "spool/work").glob("office-*")])
        assert len(settled.web.get("/jobs").json()) == 1

    def test_it_describes_itself_and_gives_its_wsdl_to_anyone(self, settled):
        description = settled.web.get("/openapi.json").json()
        validate(description)
        assert description["paths"]["/jobs"]["post"]["operationId"] == "startJob"
        assert f'"{settled.url}/soap"' in httpx.get(f"{settled.url}/soap?wsdl", trust_env=False).text

    def test_soap_answers_fit_the_schema(self, settled):
        schema = etree.XMLSchema(file=RESOURCES / "jobs.xsd")
        about = f"<jobId>{settled.finished}</jobId>"
        for name, inside in (
            ("getJob", about),
            ("getJobTree", about),
            ("getJobContent", about),
            ("listJobs", ""),
        ):
            reply = settled.web.post("/soap", content=envelope(f"<{name}>{inside}</{name}>"))
            assert schema.validate(etree.fromstring(reply.content)[0][0]), schema.error_log

    def test_health_and_metrics_say_how_it_stands(self, settled):
        assert settled.web.get("/health").json() == {"status": "ok"}
        families = text_string_to_metric_families(settled.web.get("/metrics").text)
        values = {
            (each.name, *each.labels.values()): each.value for family in families for each in family.samples
        }
        assert (
            values["dispatcher_packets", "filing", "done"]
            == values["dispatcher_packets_accepted_total",]
            == 1
        )


def test_a_task_packet_is_carried_out_by_either_face(home, service):
    home.write("share/note.txt", "words")
    with home.engine():
        for id in (
            service.web.post("/jobs", json={"packet": PACKET}).json()["jobId"],
            service.soap.startJob(packet=PACKET),
        ):
            service.wait_for(id, state="done")
    assert (home / "share/größe.txt").read_text() == "words"


def test_an_upload_arrives_whole_with_its_origin_and_survives_a_kill(home, service):
    data = random.Random(1).randbytes(3_000_000)
    home.profile(
        "filing",
        {"type": "manual"},
        [{"type": "folder", "path": "out", "filename": "{{ origin.shop }} {{ name }}"}],
    )
    engine = home.monitor()
    id = service.start("filing", data, "../größe.bin", origin="shop=a=b")
    engine.process.kill()
    engine.process.wait()
    with home.engine():
        assert service.wait_for(id, state="done")["origin"] == {"shop": "a=b"}
        assert service.web.get(f"/jobs/{id}/content").content == data
    assert (home / "out/a=b .._größe.bin").read_bytes() == data


def test_a_repeated_key_gives_the_same_job_even_at_the_same_moment(home, service):
    def start(number):
        return service.web.post("/jobs", json=FILE, headers={"Idempotency-Key": str(number // 12)}).json()[
            "jobId"
        ]

    with home.engine(), ThreadPoolExecutor(12) as clients:
        ids = [*clients.map(start, range(36))]
        assert service.soap.startJob("filing", "a.txt", idempotencyKey="2", content=b"words") == ids[-1]
        first, second = (service.web.get("/jobs", params={"limit": 2, "after": n}).json() for n in (0, 2))
    assert [len({*ids[start : start + 12]}) for start in (0, 12, 24)] == [1, 1, 1]
    assert (len(first), {job["jobId"] for job in first + second}) == (2, {*ids})
    again = home.run("job", "start", home.write("a.txt", "words"), "--profile", "filing", "--key", "0")
    assert again.stdout.strip() == ids[0]
    assert home.run("job", "content", ids[0]).stdout == "words"


def test_it_follows_edits_of_the_settings_the_token_and_the_profiles(home, service):
    home.settings()
    with home.engine():
        assert not is_listening(service.port)
        service.configure()
        wait_for(lambda: is_listening(service.port))
        home.profile("added", {"type": "manual"})
        wait_for(lambda: service.web.post("/jobs", json=FILE | {"profile": "added"}).is_success)
        service.configure(limits={"free_space": "900TB"})
        wait_for(lambda: service.web.get("/health").status_code == 503)
        assert service.web.post("/jobs", json=FILE).json()["fault"] == "Unavailable"
        home.write("token", "another")
        wait_for(lambda: service.web.get("/health").status_code == 401)
        home.settings()
        wait_for(lambda: not is_listening(service.port))


def test_a_port_in_use_is_an_outage_that_stops_no_dispatching(home, service):
    home.profile("inbox")
    home.drop("inbox/a.txt")
    with (
        socket.create_server(("127.0.0.1", service.port)) as squatter,
        home.engine(),
        home.home_service() as home_service,
    ):
        home.wait_for_states("done")
        [told] = home_service.notifications()
        assert f"can't listen on 127.0.0.1:{service.port}" in told.message
        squatter.close()
        wait_for(lambda: is_listening(service.port))
        wait_for(lambda: "dispatcher_outages 0" in service.web.get("/metrics").text)


def test_instances_on_one_machine_take_turns_at_the_port_with_no_outage(home):
    home.profile("filing", {"type": "manual"})
    with Service(home, **ledger_settings("postgresql")) as service:
        first, second = home.monitor(), home.monitor()
        second.wait_to_say("takes over if it stops")
        id = service.start("filing", idempotencyKey="once")
        first.kill()
        second.wait_to_say("The job service is at")
        assert service.start("filing", idempotencyKey="once") == id
        service.wait_for(id, state="done")
        assert home.json("notifications") == []


def test_on_a_shared_ledger_a_port_that_a_stranger_has_is_still_an_outage(home):
    with (
        Service(home, **ledger_settings("postgresql")) as service,
        socket.create_server(("127.0.0.1", service.port)),
        home.engine(),
        home.home_service() as home_service,
    ):
        [told] = wait_for(home_service.notifications)
        assert f"on {socket.gethostname()} is not running: it can't listen" in told.message


def stalled_upload(service):
    line = socket.create_connection(("127.0.0.1", service.port), timeout=60)
    line.sendall(
        "POST /jobs/upload?profile=filing&name=a.bin HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {TOKEN}\r\nContent-Length: 1000\r\n\r\nthe start".encode()
    )
    return line


def test_stalled_uploads_hold_up_neither_other_calls_nor_a_stop(home, service):
    engine = home.monitor()
    with ExitStack() as stack:
        lines = [stack.enter_context(stalled_upload(service)) for _ in range(45)]
        wait_for(lambda: len([*(home / "spool/work").glob("office-*")]) == len(lines))
        service.wait_for(service.start("filing"), state="done")
        assert engine.stop() == 0
        assert all(line.recv(100).startswith(b"HTTP/1.1 503") for line in lines)
    assert "Traceback" not in engine.output
    assert home.states() == ["done"]


def test_an_upload_that_falls_silent_is_given_up_and_leaves_nothing(home, service, monkeypatch):
    monkeypatch.setattr(middleware, "SILENCE", 1)
    with home.engine(), stalled_upload(service) as line:
        assert line.recv(100).startswith(b"HTTP/1.1 503")
        assert ([*(home / "spool/work").glob("office-*")], home.states()) == ([], [])


def test_an_upload_of_untold_size_stops_before_it_fills_the_disk(home, service, monkeypatch):
    room = iter([10**12])
    monkeypatch.setattr(SpoolFolder, "free_space", lambda _: next(room, 0))
    with home.home_service() as home_service, pytest.raises(JobError, match="nearly full"):
        jobs_of(home_service).upload(Arrival(profile="filing", name="a.bin"), [bytes(1_000_000)] * 10)
    assert (home.names("spool"), home.states()) == ([], [])


def test_a_misspelt_parameter_of_an_upload_is_named(settled):
    reply = settled.web.post("/jobs/upload?profile=filing&name=a.txt&orign=shop=north", content=b"words")
    assert (reply.status_code, "orign" in reply.json()["message"]) == (400, True)


def test_with_a_certificate_it_speaks_only_tls(home, service):
    authority().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(home / "server.pem")
    authority().configure_trust(trusting := ssl.create_default_context())
    service.configure({"cert_file": "server.pem"})
    url = f"https://127.0.0.1:{service.port}"
    with home.engine(), httpx.Client(verify=trusting, headers=service.web.headers, trust_env=False) as client:
        assert client.get(f"{url}/health").is_success
        assert f'"{url}/soap"' in client.get(f"{url}/soap?wsdl").text
        with pytest.raises(httpx.TransportError):
            service.web.get("/health")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"api": {"listen": "0.0.0.0:8470", "token": "env:T"}}, "needs TLS"),
        ({"api": {"listen": "127.0.0.1:8470"}}, "needs a token"),
        ({"api": {"listen": "8470", "token": "env:T"}}, "with a port"),
        ({"sites": {"paris": {"url": "http://paris.example.com", "token": "env:T"}}}, "clear text"),
    ],
)
def test_unsafe_settings_are_refused(settings, words):
    with pytest.raises(SetupError, match=words):
        parse_settings(settings)


def test_an_engine_without_the_service_loads_none_of_it(home):
    script = (
        "import pathlib, sys, time; from dispatcher_gui.app.runs import Home, monitoring\n"
        f"with monitoring(Home(pathlib.Path({str(home.root)!r}))): time.sleep(0.7); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"fastapi", "uvicorn", "dispatcher_gui.model.jobs"} & {*loaded}
