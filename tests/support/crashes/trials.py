"""One trial: a source and targets, some stops, a last run to the end, and then the promises are checked."""

import json
import sqlite3
import tempfile
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.crashes.runs import Machine, Victim
from tests.support.crashes.sources import SOURCES
from tests.support.crashes.targets import TARGETS, Promise
from tests.support.homes import TrialHome

SITE = "site:"


@dataclass
class Scene:
    """`files` is on another disk than the home, so that syncing the whole of one doesn't cover for the other."""

    home: TrialHome
    files: Path
    scratch: Path
    stack: ExitStack
    machine: Machine
    items: dict
    settings: dict = field(default_factory=dict)
    cloud: object = None


@contextmanager
def new_scene(count=0, seed=0, on_site=False):
    with ExitStack() as stack:
        scratch, files = (
            Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crash-", dir=disk))).resolve()
            for disk in (None, "/dev/shm")
        )
        home = stack.enter_context(closing(TrialHome(scratch / "home")))
        items = {f"item{n:04}": text_of(n) for n in range(count)}
        if on_site:
            from tests.support.crashes.site import Site

            machine = stack.enter_context(closing(Site(home, scratch, files)))
            home.settings(**machine.settings)  # a source's rig may run it once, for a baseline
        else:
            machine = Machine(home.root, scratch, files, seed)
        try:
            yield Scene(home, files, scratch, stack, machine, items, {**machine.settings})
        except AssertionError as error:
            error.add_note(f"It was stopped {', and '.join(machine.history)}.")
            raise


def text_of(number):
    """The second is too large to live in the ledger."""
    return f"sku,note\nitem{number:04},{'words ' * (12_000 if number == 1 else 1)}end\n"


def delivery_trial(case, stops, seed=0):
    """`case` is like "archive>folder+email*12": a source, its targets and how many items. Gives each stop's run.

    After "site:", it runs on three instances and PostgreSQL.
    """
    on_site, case = case.startswith(SITE), case.removeprefix(SITE)
    source_name, _, rest = case.partition(">")
    target_names, _, count = rest.partition("*")
    with new_scene(int(count or 3), seed, on_site) as scene:
        source = SOURCES[source_name](scene)
        targets = [TARGETS[name](scene) for name in target_names.split("+")]
        scene.home.settings(**scene.settings)
        tables = [] if source_name == "packets" else [target.table for target in targets]
        scene.home.profile("p", {"type": "folder"} | source.table, tables, **source.keys)
        runs = [_stop(scene, targets, stop, is_last=n == len(stops)) for n, stop in enumerate(stops, 1)]
        last = scene.machine.run("run", "--once")
        _check(scene, source, targets, max(len(stops), scene.machine.interruptions), last)
    return runs


def _stop(scene, targets, stop, is_last):
    run = scene.machine.run("run", "--once", stop=stop)
    if stop.victim is Victim.HELPER:
        assert run.status == 0 and "WARNING" not in run.output, (
            f"a helper's death showed: {run.output[-500:]}"
        )
    if stop.loss or is_last:  # otherwise what isn't synced stays so, for the next stop to lose
        for target in targets:
            target.consume()
        scene.machine.sync()
    return run


def _check(scene, source, targets, stops, last):
    with scene.home.home_service() as home_service:
        details = [home_service.detail(packet.id) for packet in scene.home.packets()]
    asked = [detail for detail in details if detail.summary.state != "done"]
    for detail in asked:
        assert any(delivery.uncertain for delivery in detail.deliveries), (
            f"a packet is {detail.summary.state}: {detail.summary.error}"
        )
    assert len(asked) <= stops * sum(target.promise is Promise.ASKS for target in targets)
    assert last.status in (0, bool(asked)), last.output
    failed = {Path(detail.summary.name).stem for detail in asked}
    marked = sum(any("may arrive twice" in event.message for event in each.events) for each in details)
    for target in targets:
        _check_arrivals(scene.items, target, failed, min(stops, marked and stops))
    source.check(failed)
    assert sum(detail.summary.parent is None for detail in details) == len(scene.items), (
        "packets and items differ"
    )
    check_records(scene.home, [detail.summary for detail in details])


def _check_arrivals(items, target, failed, most_repeats):
    labels, arrivals = {text: label for label, text in items.items()}, target.arrivals()
    name, counts = target.table["type"], Counter(labels.get(text, "a broken file") for text, _ in arrivals)
    assert "a broken file" not in counts, f"{name} got a file that isn't whole"
    lost = {*items} - {*counts} - (failed if target.promise is Promise.ASKS else set())
    assert not lost, f"{name} never got {sorted(lost)}"
    repeated = counts - Counter(items.keys())
    allowed = most_repeats if target.promise is Promise.AGAIN else 0
    assert repeated.total() <= allowed, f"{name} got {sorted(repeated)} again"
    assert len({*arrivals}) == len(counts), f"{name} got a repeat with a new key"


def check_records(home, packets):
    lines = [line for log in home.root.glob("logs/completed/*") for line in log.read_text().splitlines()]
    logged = sorted(json.loads(line)["uid"] for line in lines if "\0" not in line)
    assert logged == sorted(packet.uid for packet in packets if packet.state == "done"), (
        "the completed log is wrong"
    )
    assert not any("\0" in line for line in lines), "the completed log has a hole"
    if home.model.ledger.exists():
        with closing(sqlite3.connect(home.model.ledger)) as ledger:
            assert ledger.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
