"""Steps, finishings and appends at one size and at ten times that, and the inputs that could fill the memory."""

import base64
import io
import json
import random
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.benchmarks import start_job
from tests.benchmarks.peers import document_workloads
from tests.benchmarks.peers.trials import Result
from tests.benchmarks.peers.workloads import table
from tests.support.finishing import RED, band, pdf_of
from tests.support.homes import wait_for
from tests.support.jobs import Service

from .bench import Bench, Row, seconds_for
from .tenfold import tenfold

_DELETE = {"after": "delete"}
_OUT = {"type": "folder", "path": "out"}
MOST_MEGABYTES = 1000
_CALLS = 20


def _run(bench, job, **target):
    bench.profile("in", _DELETE, [_OUT | job.target | target], **job.profile)
    bench.backlog(job.files.items())
    return bench.dispatch(len(job.outputs))


@tenfold(3_000, "accounts")
def statements(bench, count):
    return {"statements": _run(bench, document_workloads.statements(random.Random(1), count))}


@tenfold(10_000, "accounts")
def burst(bench, count):
    return {"a PDF split, two pages each": _run(bench, document_workloads.burst(random.Random(1), count))}


@tenfold(3_000, "accounts")
def burst_job(bench, count):
    """From the upload until the job service says that the job is done."""
    job = document_workloads.burst(random.Random(1), count)
    with Service(bench) as service:
        bench.profile("in", {"type": "manual"}, [_OUT | job.target], **job.profile)
        engine = bench.launch("run")
        wait_for(partial(is_listening, service.port))
        start = partial(service.start, "in", *job.files.values(), "invoices.pdf")
        took = seconds_for(lambda: service.wait_for(start(), state="done"))
        engine.sample()
    assert not job.fault_in(bench / "out")
    return {"a PDF split as a job": Result(took, engine.megabytes, engine.processor_seconds)}


@tenfold(2_000, "accounts")
def month_end(bench, count):
    job = document_workloads.burst(random.Random(1), count)
    accounts = [name.removesuffix(".pdf") for name in job.outputs]
    bench.write("customers.csv", "Account,Password\n" + "".join(f"{each},word{each}\n" for each in accounts))
    bench.write("templates/head.pdf", pdf_of(band(RED)))
    lookup = {"type": "lookup", "name": "customer", "file": "customers.csv", "match": {"account": "Account"}}
    job.profile["steps"].append(lookup)
    result = _run(bench, job, letterhead="head.pdf", stamp="COPY", protect="{{ customer.Password }}")
    return {"split, looked up, on a letterhead, stamped and protected": result}


@tenfold(2_000, "tables")
def rewrites(bench, count):
    chance, results = random.Random(1), {}
    for data_type in "pdf", "json", "xlsx":
        target = {"type": "file", "path": f"out/all.{data_type}", "convert": data_type, "if_exists": "append"}
        bench.profile("in", _DELETE, [target])
        bench.backlog((f"in/{number}.csv", table(chance, rows=10)) for number in range(count))
        results[f"appended to one {data_type}"] = bench.dispatch(len(results) + 1)
    assert len(json.loads((bench / "out/all.json").read_bytes())) == count * 10
    assert zipfile.is_zipfile(io.BytesIO((bench / "out/all.xlsx").read_bytes()))
    return results


def long_line(options):
    megabytes = max(round(300 * options.scale), 1)
    for name, convert in ("line.csv", "xlsx"), ("line.txt", "pdf"), ("line.txt", "htm"), ("line.json", "csv"):
        with Bench(options) as bench:
            bench.profile("in", _DELETE, [_OUT | {"convert": convert}])
            line = b"some words," * (megabytes * 1_000_000 // 11)
            bench.backlog([(f"in/{name}", b'[{"a": "%b"}]' % line if name.endswith("json") else line)])
            result = bench.timed("run", "--once", status=None)
            outcome = "converted" if bench.names("out") else "refused"
        is_met = result.megabytes < MOST_MEGABYTES
        yield Row(f"a line of {megabytes} MB, {name} to {convert}", result, outcome, "1 GB", is_met)


def large_calls(options):
    megabytes = max(round(60 * options.scale), 1)
    content = base64.b64encode(random.Random(1).randbytes(megabytes * 750_000)).decode()
    for face in start_job.FACES:
        with Bench(options) as bench, Service(bench) as service, ThreadPoolExecutor(_CALLS) as clients:
            bench.profile("filing", {"type": "manual"})
            engine = bench.launch("run")
            wait_for(partial(is_listening, service.port))
            call = partial(start_job.client, service.port, face, content=content)
            took = max(seconds for [seconds] in clients.map(call, [[number] for number in range(_CALLS)]))
            engine.sample()
            result = Result(took, engine.megabytes, engine.processor_seconds)
        what = f"{_CALLS} calls of {megabytes} MB at once, in {face}"
        yield Row(what, result, "", "1 GB", result.megabytes < MOST_MEGABYTES)


def is_listening(port):
    with socket.socket() as line:
        return line.connect_ex(("127.0.0.1", port)) == 0


CASES = {"long-line": long_line, "large-calls": large_calls}
