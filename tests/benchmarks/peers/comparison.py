"""Has the contenders take turns at each workload."""

import argparse
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from . import installs, report, trials
from .contenders import CONTENDERS, family
from .workloads import WORKLOADS


def main():
    options = _options()
    results, troubles = {}, []
    try:
        options.environment = installs.slow_sync(options.slow_sync / 1000) if options.slow_sync else {}
    except installs.Missing as reason:
        return f"--slow-sync needs a C compiler: {reason}"
    missing = _install(options, troubles)
    for name in options.workloads:
        workload = replace(WORKLOADS[name], count=max(round(WORKLOADS[name].count * options.scale), 1))
        if workload.action == "mail" and "huey" in missing:
            troubles.append(f"{name} wasn't run: the mail server is installed with Huey")
            continue
        peers = [peer for peer in _peers(name, options) if family(peer) not in missing]
        results[name] = _compare(name, workload, peers, options, troubles)
    print(_method(options), report.measurements(results), sep="\n\n")
    print("".join(f"\n- {trouble}" for trouble in troubles))
    return 1 if troubles else 0


def add_shared_options(parser):
    ours = shlex.quote(str(Path(sys.executable).with_name("dispatcher")))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the work")
    parser.add_argument("--dispatcher", default=ours, metavar="COMMAND", help="another build, or a profiler")


def _options():
    parser = argparse.ArgumentParser("python3 -m tests.benchmarks.peers")
    add_shared_options(parser)
    add = parser.add_argument
    add("--workloads", nargs="+", choices=WORKLOADS, default=[*WORKLOADS])
    add(
        "--peers",
        nargs="*",
        type=_peer,
        help="such as huey+k=process+w=2, huey+durable, nodered+tuned, organize",
    )
    add("--repeats", type=int, default=3, help="turns for each; latency has one")
    add(
        "--slow-sync",
        type=_milliseconds,
        default=0,
        metavar="5ms",
        help="added to every sync of every process",
    )
    add("--seed", type=int, default=1, help="changes the inputs")
    add("--keep", action="store_true", help=f"leave each trial's folder in {installs.CACHE / 'runs'}")
    return parser.parse_args()


def _milliseconds(text):
    return float(text.removesuffix("ms"))


def _peer(text):
    if family(text) not in CONTENDERS:
        raise argparse.ArgumentTypeError(f"choose from {', '.join(CONTENDERS)}")
    return text


def _peers(name, options):
    """Dispatcher, and those of the chosen peers that can do this work."""
    workload = WORKLOADS[name]
    chosen = dict.fromkeys(["dispatcher", *(workload.peers if options.peers is None else options.peers)])
    return [
        peer
        for peer in chosen
        if workload.action in CONTENDERS[family(peer)].actions
        and (name != "latency" or CONTENDERS[family(peer)].watches)
    ]


def _install(options, troubles):
    """Gives the names of those that couldn't be installed."""
    wanted = {family(peer) for name in options.workloads for peer in _peers(name, options)}
    if any(WORKLOADS[name].action == "mail" for name in options.workloads):
        wanted.add("huey")
    missing = set()
    for name in sorted(wanted):
        try:
            CONTENDERS[name].install()
        except installs.Missing as reason:
            missing.add(name)
            troubles.append(f"{name} was left out: {reason}")
            print(troubles[-1], file=sys.stderr)
    return missing


def _compare(name, workload, peers, options, troubles):
    if name == "latency":
        try:
            return trials.latency(peers, workload, options)
        except trials.Failure as reason:
            troubles.append(f"latency: {reason}")
            return {}
    turns = {peer: [] for peer in peers}
    for _ in range(options.repeats):
        for peer in list(turns):
            try:
                turns[peer].append(trials.throughput(peer, workload, options))
                print(f"{name}, {peer}: {turns[peer][-1].seconds:.2f} s", file=sys.stderr)
            except trials.Failure as reason:
                troubles.append(f"{name}, {peer}: {reason}")
                del turns[peer]
    return {peer: trials.median(results) for peer, results in turns.items()}


def _method(options):
    return (
        f"{report.machine()}. Times are from start to last output, or to exit for the document workloads, "
        f"the median of {options.repeats}. "
        "Latency is the 99th percentile, from a rename to its output. Memory is the sum of each process's peak."
        + (f" Every sync took {options.slow_sync:g} ms longer." if options.slow_sync else "")
        + (f" The workloads had {options.scale:g} times their usual files." if options.scale != 1 else "")
    )
