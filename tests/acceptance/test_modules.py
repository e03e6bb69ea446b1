"""Chains of modules, with real processes and a real RabbitMQ."""

import json
import random
import signal
import time
from contextlib import closing

import pytest
from lxml import etree

from dispatcher_gui.model.bundled import RESOURCES
from tests.support.homes import TrialHome, wait_for
from tests.support.jobs import DRIVER, INNER, OUTER, Service, ledger_settings, member, sha256, zipped
from tests.support.rabbitmq import Queue

ARCHIVES = "-m", "dispatcher_gui", "job", "archive-module", "--queue"
IDENTIFY = """
import sys, time
from pathlib import Path
from dispatcher_gui.app.modules import serve

def identify(job):
    job.progress(40, f"Looking at {job.path.stat().st_size} bytes from {job.origin['site']}")
    while not Path("go on").exists():
        time.sleep(0.02)
    job.notes.update(family="Printer tools", vendor="Example Ltd")

serve(sys.argv[1], identify, then=sys.argv[2])
"""
STALL = """
import sys, time
from dispatcher_gui.app.modules import serve

def stall(job):
    if job.name == "bad.zip":
        raise ValueError("no such dialect")
    job.sub_job("half done")
    job.progress(10, "Stalling")
    time.sleep(600)

serve(sys.argv[1], stall)
"""
UNTIDY = """
import os, sys
from dispatcher_gui.app.modules import serve

def untidy(job):
    name = os.fsdecode(b"caf" + bytes([0xE9]))
    if job.name == "bad.zip":
        raise ValueError(name)
    job.progress(100.0001, name)
    job.sub_job(name).finish()
    job.notes["pages"] = 3

serve(sys.argv[1], untidy, then=sys.argv[2])
"""
SPLIT = """
import sys
from dispatcher_gui.app.modules import serve

def split(job):
    for name in "part", "part", "cover":
        job.sub_job(name).finish()

serve(sys.argv[1], split, then=sys.argv[2])
"""


@pytest.fixture
def queue(tmp_path):
    return Queue(tmp_path)


@pytest.fixture
def service(home, queue, request):
    home.profile("packages", {"type": "manual"}, [{"type": "module"} | queue.settings()])
    with Service(home, **ledger_settings(getattr(request, "param", "sqlite"))) as service:
        yield service


on_both_ledgers = pytest.mark.parametrize("service", ["sqlite", "postgresql"], indirect=True)


def handed_over(queue, count=1):
    """The job and attempt of the newest process message, which must be valid."""
    wait_for(lambda: queue.count() == count)
    message = etree.fromstring(queue.messages()[-1][1])
    etree.XMLSchema(file=RESOURCES / "jobs.xsd").assertValid(message)
    return {"jobId": message.findtext("{*}jobId"), "attempt": int(message.findtext("{*}attempt"))}


@on_both_ledgers
def test_two_chained_modules_catalog_an_archive_within_an_archive(home, service, queue, tmp_path):
    second = Queue(tmp_path)
    modules = (
        service.module(queue, "-c", IDENTIFY, queue.name, second.name),
        service.module(second, *ARCHIVES, second.name),
    )
    engine = home.monitor()
    origin = {"fact": [{"name": "site", "_value_1": "example.com"}]}
    id = service.soap.startJob(profile="packages", name="outer.zip", content=OUTER, origin=origin)

    service.wait_for(
        id, state="running", progress=40, message=f"Looking at {len(OUTER)} bytes from example.com"
    )
    shown = home.run("show", "1").stdout
    assert all(words in shown for words in ("40% done.", "Looking at", "if its module is silent until"))
    assert "Next try" not in shown
    home.write("go on", "")
    service.wait_for(id, state="done")

    tree = service.soap.getJobTree(id)
    assert (tree.message, tree.progress) == ("Files inside: 3.", 100)
    assert [(below.name, below.state) for below in tree.subJob] == [("parts/inner.zip", "done")]
    holders = json.loads(home.run("job", "holders", home.write("any name", DRIVER), "--json").stdout)
    assert [(each["name"], each["sha256"], each["path"]) for each in holders] == [
        ("inner.zip", sha256(INNER), ["bin/driver.dll"]),
        ("outer.zip", sha256(OUTER), ["parts/inner.zip", "bin/driver.dll"]),
    ]
    assert service.soap.findHolders("DRIVER.dll")[1].packageFamily.vendor == "Example Ltd"
    for module in modules:
        module.send_signal(signal.SIGTERM)
    assert [module.wait(60) for module in modules] == [0, 0]
    assert engine.stop() == 0


def test_a_killed_module_leaves_no_orphan_and_its_late_result_changes_nothing(home, service, queue):
    module = service.module(queue, "-c", STALL, queue.name)
    home.monitor()
    bad = service.start("packages", name="bad.zip")
    assert service.wait_for(bad, state="error")["error"] == "ValueError: no such dialect"
    home.profile("brief", {"type": "manual"}, [{"type": "module"} | queue.settings(timeout="4s")])
    wait_for(lambda: service.web.get("/jobs?profile=brief").is_success)
    id = service.start("brief")
    late = {"jobId": id, "attempt": service.wait_for(id, message="Stalling")["attempt"]}
    module.kill()

    assert "silent for 4s" in service.wait_for(id, state="error")["error"]
    [below] = service.web.get(f"/jobs/{id}/tree").json()["subJob"]
    assert below["state"] == "error"
    home.profile("brief", {"type": "manual"}, [{"type": "module"} | queue.settings()])
    home.run("job", "resubmit", id)
    fresh = handed_over(queue)
    assert fresh["attempt"] != late["attempt"]
    package = member("wrong.zip", b"wrong") | {"packageMember": [member("late.txt", b"late")]}
    for result, fault in (
        (late, "StaleAttempt"),
        ({"jobId": id}, "StaleAttempt"),
        ({"jobId": below["jobId"]}, "JobFinished"),
    ):
        assert service.store(result | {"package": package}).json()["fault"] == fault
    assert service.web.post(f"/jobs/{id}/sub-jobs", json={"attempt": late["attempt"]}).status_code == 409
    assert service.job(id)["state"] == "running"
    assert service.soap.findHolders("late.txt") == []

    service.module(queue, *ARCHIVES, queue.name)
    service.wait_for(id, state="done")
    assert [each.state for each in service.soap.getJobTree(id).subJob] == ["discarded", "done"]


def test_a_module_drops_what_is_no_job_and_waits_out_a_restart(home, service, queue, tmp_path):
    second = Queue(tmp_path)
    queue.put(b"not a process message")
    service.module(queue, "-c", IDENTIFY, queue.name, second.name)
    service.module(second, *ARCHIVES, second.name)
    with home.engine():
        id = service.start("packages", origin="site=north")
        service.wait_for(id, progress=40)
    home.write("go on", "")
    wait_for(lambda: second.count())
    with home.engine():
        service.wait_for(id, state="done")
    assert (queue.count(), second.count()) == (0, 0)


def test_a_message_that_comes_twice_opens_its_sub_jobs_once(home, service, queue, tmp_path):
    second = Queue(tmp_path)
    with home.engine():
        id = service.start("packages", INNER)
        handed_over(queue)
        queue.put(queue.messages()[0][1])
        service.module(queue, "-c", SPLIT, queue.name, second.name)
        wait_for(lambda: second.count() == 2)
        assert [each.name for each in service.soap.getJobTree(id).subJob] == ["part", "part", "cover"]
        service.module(second, *ARCHIVES, second.name)
        service.wait_for(id, state="done")


def test_an_undecodable_name_or_a_rounding_error_costs_neither_job_nor_module(home, service, queue, tmp_path):
    second = Queue(tmp_path)
    service.module(queue, "-c", UNTIDY, queue.name, second.name)
    with home.engine():
        assert "caf" in service.wait_for(service.start("packages", name="bad.zip"), state="error")["error"]
        service.wait_for(service.start("packages"), progress=100, message="caf\ufffd")
        wait_for(second.count)
    assert b'<fact name="pages">3</fact>' in second.messages()[0][1]


def test_a_job_outlives_the_instance_that_took_it_and_handed_it_over(home, queue, tmp_path):
    shared, second = ledger_settings("postgresql") | {"spool": str(tmp_path / "spool")}, Queue(tmp_path)
    with (
        closing(TrialHome(tmp_path / "other")) as other_home,
        Service(home, **shared) as first,
        Service(other_home, **shared) as other,
    ):
        for each in home, other_home:
            each.profile("packages", {"type": "manual"}, [{"type": "module"} | queue.settings()])
        first.module(queue, "-c", IDENTIFY, queue.name, second.name, others=[other])
        first.module(second, *ARCHIVES, second.name, others=[other])
        doomed, large = home.monitor(), zipped({"noise.bin": random.Random(1).randbytes(100_000)})
        id = first.start("packages", large, origin="site=north")
        first.wait_for(id, progress=40)
        other_home.monitor()
        doomed.kill()
        home.write("go on", "")
        other.wait_for(id, state="done")
        assert [each.sha256 for each in other.soap.findHolders("noise.bin")] == [sha256(large)]


def test_a_word_about_a_sub_job_keeps_the_whole_job_alive(home, service, queue):
    home.profile("packages", {"type": "manual"}, [{"type": "module"} | queue.settings(timeout="3s")])
    with home.engine():
        id = service.start("packages")
        handed_over(queue)
        below, idle = (service.web.post(f"/jobs/{id}/sub-jobs").json()["jobId"] for _ in range(2))
        until = time.monotonic() + 4.5
        while time.monotonic() < until:
            assert service.web.patch(f"/jobs/{below}").status_code == 204
            time.sleep(0.1)
        assert service.store({"jobId": id}, {"jobId": below}).json() == {"stored": 2}
        service.wait_for(below, state="done")
        assert service.job(id)["state"] == "running"
        service.store({"jobId": idle})
        service.wait_for(id, state="done")


@on_both_ledgers
def test_sub_jobs_nest_fifty_deep(home, service, queue):
    with home.engine():
        id = top = service.start("packages")
        handed_over(queue)
        for _ in range(50):
            id = service.web.post(f"/jobs/{id}/sub-jobs").json()["jobId"]
        assert service.web.post(f"/jobs/{id}/sub-jobs").json()["fault"] == "TooLarge"
        assert id in service.web.get(f"/jobs/{top}/tree").text


@on_both_ledgers
def test_a_failed_sub_job_fails_its_parent_and_is_repeated_with_it(home, service, queue):
    with home.engine():
        id = service.start("packages")
        first = handed_over(queue)
        below = service.soap.prepareSubJob(id, name="inner.zip", idempotencyKey="one")
        assert service.soap.prepareSubJob(id, name="inner.zip", idempotencyKey="one").jobId == below.jobId
        deepest = service.soap.prepareSubJob(below.jobId)
        assert service.soap.storeProcessingResultsAndFinalizeJobs([first]) == 1
        service.soap.updateJob(below.jobId, failure="It is encrypted.")
        assert "inner.zip: It is encrypted." in service.wait_for(id, state="error")["error"]
        assert service.job(deepest.jobId)["state"] == "error"

        service.soap.resubmitJob(deepest.jobId)
        second = handed_over(queue, 2)
        assert service.store(first).json()["fault"] == "StaleAttempt"
        service.store(second)
        service.wait_for(id, state="done")
        assert [job.state for job in service.soap.listJobs()] == ["done", "discarded", "discarded"]


def test_results_are_stored_all_or_none_and_again_changes_nothing(home, service, queue):
    with home.engine():
        id = service.start("packages")
        result = handed_over(queue) | {
            "package": member("outer.zip", OUTER) | {"packageMember": [member("a", b"a")]}
        }
        unknown = {"jobId": "00000000-0000-4000-8000-000000000009"}
        assert service.store(result, unknown).status_code == 404
        assert (service.job(id)["state"], service.soap.findHolders("a")) == ("running", [])
        assert service.store(result).json() == {"stored": 1}
        service.wait_for(id, state="done")
        before = service.everything()
        assert service.store(result).json() == {"stored": 0}
        assert service.store(result | {"package": member("other.zip", b"")}).json()["fault"] == "JobFinished"
        assert service.everything() == before


def test_a_module_gets_the_converted_file_by_its_link(home, service, queue):
    home.profile("packages", {"type": "manual"}, [{"type": "module", "convert": "json"} | queue.settings()])
    with home.engine():
        id = service.start("packages", b"sku,count\nA,1\n", "stock.csv")
        handed_over(queue)
        message = etree.fromstring(queue.messages()[0][1])
        content = service.web.get(message.findtext(".//{*}link"))
        assert content.json() == [{"sku": "A", "count": "1"}]
        assert sha256(content.content) == message.findtext(".//{*}sha256")
        assert service.soap.getJobContent(id).content == b"sku,count\nA,1\n"


def test_legacy_files_enter_at_a_later_step_and_the_shell_can_finish_them(home, service, queue, tmp_path):
    later = Queue(tmp_path)
    old = home.write("old.zip", zipped({"a.txt": b"a"}))
    id = home.run("job", "import", "--queue", later.name, "--origin", "tape=7", old).stdout.strip()
    assert [job["jobId"] for job in home.json("job", "list", "--search", "old.zip")] == [id]
    with home.engine():
        assert handed_over(later)["jobId"] == id
    assert b'<fact name="tape">7</fact>' in later.messages()[0][1]
    assert queue.count() == 0

    home.run("job", "update", id, "--progress", "30", "--message", "Reading")
    below = home.run("job", "sub-job", id, "--name", "part").stdout.strip()
    assert [line.split() for line in home.run("job", "tree", "1").stdout.splitlines()] == [
        [id, "running", "30%", "old.zip", "Reading"],
        [below, "running", "part"],
    ]
    results = "".join(f"<result><jobId>{each}</jobId></result>" for each in (id, below))
    assert (
        "Stored 2 results."
        in home.run("job", "store", home.write("r.xml", f"<results>{results}</results>")).stdout
    )
    home.once()
    assert [job["state"] for job in home.json("job", "list")] == ["done", "done"]
