"""Each table step and each type of table at one size and at ten times that, and the steps on ten million rows."""

import json
import time
from functools import partial
from itertools import chain, cycle, islice

from dispatcher_gui.model.files import File
from tests.benchmarks.peers.trials import Result
from tests.benchmarks.table_steps import WORDS, price_list
from tests.support.conversions import convert
from tests.support.homes import wait_for
from tests.support.jobs import Service

from .bench import Bench, Row
from .documents import MOST_MEGABYTES, is_listening
from .tenfold import tenfold

_DELETE = {"after": "delete"}
_CURRENT = {"type": "rows", "where": "status <> 'discontinued'"}
_GROSS = {"type": "columns", "keep": ["code", {"name": "Gross", "formula": "round(price * 1.2, 2)"}]}
_STEPS = {
    "rows, then columns": [_CURRENT, _GROSS],
    "sort": [{"type": "rows", "sort": "price desc"}],
    "distinct": [{"type": "rows", "distinct": True}],
    "totals": [
        {"type": "totals", "by": "family", "keep": [{"name": "Sum", "formula": "sum(price * stock)"}]}
    ],
    "check": [{"type": "check", "required": "code", "unique": "code", "rules": [{"holds": "price >= 0"}]}],
    "lookup": [{"type": "lookup", "name": "bin", "file": "bins.csv", "match": {"family": "Family"}}],
    "split": [{"type": "split", "by": "family"}],
}


def _price_list(count):
    """As CSV. All but the codes repeat after 100,000 rows, which makes millions quick to write."""
    header, *rows = price_list(min(count, 100_000))
    tails = [",".join(map(str, row[1:])) for row in rows]
    lines = (f"{number:08},{tail}\n" for number, tail in enumerate(islice(cycle(tails), count)))
    return "".join(chain([",".join(header), "\n"], lines)).encode()


def _run(options, name, content, steps):
    with Bench(options) as bench:
        bench.write("bins.csv", "Family,Bin\n" + "".join(f"{word},B-{n}\n" for n, word in enumerate(WORDS)))
        bench.profile("in", _DELETE, steps=steps)
        bench.backlog([(f"in/{name}", content)])
        return bench.dispatch(len(WORDS) if steps[0]["type"] == "split" else 1)


def _each_step(options, count):
    content = _price_list(count)
    return {name: _run(options, "prices.csv", content, steps) for name, steps in _STEPS.items()}


@tenfold(200_000, "rows")
def table_steps(bench, count):
    return _each_step(bench.options, count)


@tenfold(50_000, "rows")
def table_types(bench, count):
    content, results = _price_list(count), {}
    for data_type in "tab", "dsa", "json", "xml", "ador", "htm", "xlsx":
        file = convert(File.of("prices.csv", content), data_type)
        results[data_type] = _run(bench.options, f"prices.{data_type}", file.read(), [_CURRENT, _GROSS])
    report = "".join("{:10}{:26}{:14}{:>8}{:>7}  {:9}{}\n".format(*row) for row in price_list(count))
    results["a text report"] = _run(bench.options, "prices.txt", report.encode(), [{"type": "table"}])
    return results


@tenfold(200_000, "rows")
def table_jobs(bench, count):
    """From the call to the job's end, on an engine that has done the same job with ten rows."""
    keys, results = {name: f"profile{number}" for number, name in enumerate(_STEPS)}, {}
    bench.write("bins.csv", "Family,Bin\n" + "".join(f"{word},B-{n}\n" for n, word in enumerate(WORDS)))
    for name, steps in _STEPS.items():
        bench.profile(keys[name], {"type": "manual"}, steps=steps)
    with Service(bench) as service:
        engine, contents = bench.launch("run"), [_price_list(10), _price_list(count)]
        wait_for(partial(is_listening, service.port))
        for name, key in keys.items():
            for content in contents:
                engine.sample()
                started, used = time.monotonic(), engine.processor_seconds
                service.wait_for(service.start(key, content, f"{key}-{len(content)}.csv"), state="done")
            engine.sample()
            results[f"a job, {name}"] = Result(
                time.monotonic() - started, engine.megabytes, engine.processor_seconds - used
            )
    return results


def ten_million(options):
    count = round(10_000_000 * options.scale)
    content = _price_list(count)
    for name, steps in _STEPS.items():
        result = _run(options, "prices.csv", content, steps)
        yield Row(f"{name}: {count:,} rows", result, "", "1 GB", result.megabytes < MOST_MEGABYTES)
    with Bench(options) as bench:
        header, row = price_list(1)
        record = json.dumps(dict(zip(header, row, strict=True))).encode()
        bench.profile("in", _DELETE, steps=[_CURRENT])
        bench.backlog([("in/prices.json", b"[%b]" % b",\n".join([record] * count))])
        result = bench.timed("run", "--once", status=None)
        outcome = "done" if bench.names("out") else "refused"
    yield Row(f"rows: {count:,} rows of JSON", result, outcome, "1 GB", result.megabytes < MOST_MEGABYTES)


CASES = {"ten-million": ten_million}
