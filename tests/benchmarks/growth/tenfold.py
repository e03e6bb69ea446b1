"""Cases that are run at one size, and at ten times that. Each gives its results by name."""

import io
import random
import zipfile

from tests.benchmarks.peers.contenders import mail_settings
from tests.benchmarks.peers.workloads import table
from tests.support.ports import free_port

from .bench import Bench, Row

CASES = {}
_DELETE = {"after": "delete"}
_MAIL = {"type": "email", "to": ["to@example.com"]}
_TASK = """<Packet Date="today" User="accounts" Source="ledger"><Segment Description="Statement {0}">
<Source Reference="{0}.csv" SourceDataType="csv" Discardable="yes"><Output OutputDataType="htm">
<Target Type="folder"><Location>//server/out</Location></Target>
<Target Type="email" DocumentMakeup="attachment"><Location>to{0}@example.com</Location></Target>
</Output></Source></Segment></Packet>"""
_TEMPLATE = """<html><body><h1>{{ stem }}</h1><table>
{% for row in rows %}<tr><td>{{ row.customer }}</td><td>{{ row.city }}</td><td>{{ row.price }}</td></tr>
{% endfor %}</table></body></html>"""


def tenfold(size, unit):
    def register(case):
        def run(options):
            small, results = max(round(size * options.scale / 10), 1), []
            for count in small, small * 10:
                with Bench(options) as bench:
                    results.append(case(bench, count))
            for name, less in results[0].items():
                more = results[1][name]
                times = more.seconds / less.seconds
                yield Row(f"{name}: {small:,} {unit}", less)
                yield Row(
                    f"{name}: {small * 10:,} {unit}", more, f"{times:.1f}× the time", "12×", times <= 12
                )

        CASES[case.__name__.rstrip("_").replace("_", "-")] = run
        return case

    return register


def small_files(count, size=2048):
    return ((f"in/{number:07}.bin", number.to_bytes(8).ljust(size)) for number in range(count))


def _tables(count, folder="in"):
    chance = random.Random(1)
    return ((f"{folder}/{number}.csv", table(chance)) for number in range(count))


@tenfold(100_000, "files")
def backlog(bench, count):
    bench.profile("in", _DELETE)
    bench.backlog(small_files(count))
    return {"moving": bench.dispatch(count)}


@tenfold(30_000, "files")
def archiving(bench, count):
    bench.profile("in")
    bench.backlog(small_files(count))
    return {"copying, with the originals archived": bench.dispatch(count)}


@tenfold(30_000, "files")
def tree(bench, count):
    bench.profile("in", {"recursive": True})
    bench.backlog((f"in/{'/'.join(f'{number // 3:08o}')}/{number}.txt", b"tiny") for number in range(count))
    return {"three to a folder, eight deep": bench.dispatch(count)}


@tenfold(20_000, "files")
def same_name(bench, count):
    bench.profile("in", _DELETE, [{"type": "folder", "path": "out", "filename": "export.bin"}])
    bench.backlog(small_files(count))
    return {"numbered, since all take one name": bench.dispatch(count)}


@tenfold(5_000, "tables")
def append(bench, count):
    bench.profile("in", _DELETE, [{"type": "file", "path": "out/all.csv", "if_exists": "append"}])
    bench.backlog(_tables(count))
    return {"appended to one file": bench.dispatch(1)}


@tenfold(20_000, "recipients")
def recipients(bench, count):
    server = bench.mail_server()
    bench.profile("in", _DELETE, [_MAIL | {"to": [f"to{number}@example.com" for number in range(count)]}])
    bench.backlog(small_files(1))
    result = bench.dispatch()
    assert server.counts()["recipients"] == count
    return {"one mail": result}


@tenfold(3_000, "packets")
def tasks(bench, count):
    server = bench.mail_server()
    (bench / "out").mkdir()
    bench.settings(mail=mail_settings(server.port), shares={"//server/out": "out"})
    bench.profile("in", {"type": "packets"})
    bench.backlog(_tables(count))
    bench.backlog((f"in/{number}.xml", _TASK.format(number).encode()) for number in range(count))
    result = bench.dispatch(count)
    assert server.counts()["mails"] == count
    return {"XML task packets, each to a folder and by mail": result}


@tenfold(10_000, "customers")
def split_by(bench, count):
    target = {"type": "folder", "path": "out", "convert": "htm", "filename": "{{ row.customer }}.htm"}
    bench.profile("in", _DELETE, [target], split_by="customer")
    rows = (f"C{number % count},{number},{number * 1.25:.2f}\n" for number in range(count * 10))
    bench.backlog([("in/sales.csv", ("customer,invoice,amount\n" + "".join(rows)).encode())])
    return {"split_by, ten rows each": bench.dispatch(count)}


@tenfold(5_000, "tables")
def batch(bench, count):
    target = {"type": "file", "path": "out/all.csv", "convert": "csv"}
    bench.profile("in", _DELETE, [target], batch=True)
    bench.backlog(_tables(count))
    return {"a batch, joined in one file": bench.dispatch(1)}


@tenfold(20_000, "members")
def unpack(bench, count):
    bench.profile("in", _DELETE, unpack=True)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in small_files(count):
            archive.writestr(name, content)
    bench.backlog([("in/all.zip", packed.getvalue())])
    return {"unpacking": bench.dispatch(count)}


@tenfold(8_000, "tables")
def templates(bench, count):
    bench.write("templates/sales.tml", _TEMPLATE)
    bench.profile(
        "in", _DELETE, [{"type": "folder", "path": "out", "convert": "htm", "template": "sales.tml"}]
    )
    bench.backlog(_tables(count))
    return {"through a template": bench.dispatch(count)}


@tenfold(50_000, "mails")
def outage(bench, count):
    bench.settings(mail=mail_settings(port := free_port()))
    bench.profile("in", _DELETE, [_MAIL])
    bench.backlog(small_files(count))
    results = {"taken in while the server is down": bench.dispatch(status=1)}
    results["started again while it is down"] = bench.dispatch(status=1)
    server = bench.mail_server(port)
    results["sent when it is back"] = bench.dispatch()
    assert server.counts()["mails"] == count
    assert len(bench.json("notifications")) == 1
    return results


@tenfold(20_000, "packets")
def resubmit(bench, count):
    bench.profile("in", targets=[{"type": "folder", "path": "out", "filename": "{{ row.missing }}"}])
    bench.backlog(small_files(count))
    results = {"failing": bench.dispatch(status=1), "notifications": bench.timed("notifications")}
    results["discard of half, by id"] = bench.timed("discard", *range(1, count // 2 + 1))
    bench.profile("in")
    results["resubmit --all of the rest"] = bench.timed("resubmit", "--all")
    results["dispatching after those"] = bench.dispatch(count - count // 2)
    return results


@tenfold(20_000, "files")
def submit(bench, count):
    bench.profile("in", {"type": "manual"})
    bench.backlog(small_files(count))
    names = [bench / name for name, _ in small_files(count, size=0)]
    return {"submit --wait": bench.timed("submit", "--profile", "in", "--wait", *names)}
