"""Times `startJob` against `dispatcher run`, which delivers each job to a folder meanwhile.

python -m tests.benchmarks.start_job [--clients 1 16] [--jobs 2000] [--size 2000] [--ledger postgresql]
"""

import argparse
import base64
import json
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import psutil

from tests.support.homes import TrialHome, wait_for
from tests.support.jobs import TOKEN, Service, ledger_settings

SOAP = (
    '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body><startJob xmlns="urn:dispatcher:jobs">'
    "<profile>{profile}</profile><name>{name}</name><content>{content}</content></startJob></s:Body></s:Envelope>"
)
FACES = {"json": ("/jobs", "application/json", json.dumps), "soap": ("/soap", "text/xml", SOAP.format_map)}


def client(port, face, numbers, content):
    """The seconds that each call took, on one kept connection."""
    path, media_type, write = FACES[face]
    took = []
    with closing(HTTPConnection("127.0.0.1", port)) as line:
        for number in numbers:
            body = write({"profile": "filing", "name": f"{number}.bin", "content": content}).encode()
            headers = {
                "Authorization": f"Bearer {TOKEN}",
                "Content-Type": media_type,
                "Idempotency-Key": number,
            }
            started = time.perf_counter()
            line.request("POST", path, body, headers)
            reply = line.getresponse()
            assert b"jobId" in reply.read(), reply.status
            took.append(time.perf_counter() - started)
    return took


def measure(face, clients, options):
    content = base64.b64encode(os.urandom(options.size)).decode()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(TrialHome(folder)) as home,
        Service(home, **ledger_settings(options.ledger)) as service,
        ThreadPoolExecutor(clients) as pool,
    ):
        home.profile("filing", {"type": "manual"})
        engine = psutil.Process(home.monitor().process.pid)
        client(service.port, face, [-1], content)
        wait_for(lambda: home.names("out"))
        started, used = time.perf_counter(), sum(engine.cpu_times()[:2])
        shares = [range(first, options.jobs, clients) for first in range(clients)]
        took = [
            t
            for each in pool.map(lambda some: client(service.port, face, some, content), shares)
            for t in each
        ]
        seconds = time.perf_counter() - started
        wait_for(lambda: len(os.listdir(home / "out")) > options.jobs)
        used, cuts = sum(engine.cpu_times()[:2]) - used, statistics.quantiles(took, n=100)
    return (
        f"{face:4} {clients:3} clients {options.jobs / seconds:6.0f} jobs/s  median {cuts[49] * 1000:6.1f} ms"
        f"  p99 {cuts[98] * 1000:6.1f} ms  {used / options.jobs * 1000:5.2f} ms of processor a job"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 16])
    parser.add_argument("--faces", nargs="+", default=[*FACES], choices=[*FACES])
    parser.add_argument("--jobs", type=int, default=2000)
    parser.add_argument("--size", type=int, default=2000)
    parser.add_argument("--ledger", default="sqlite", choices=["sqlite", "postgresql"])
    options = parser.parse_args()
    for face in options.faces:
        for clients in options.clients:
            print(measure(face, clients, options), flush=True)
