"""The results as Markdown. They are given as {workload: {peer: Result}}."""

import os
import platform
import re
from pathlib import Path

import psutil

from .contenders import family

# For each workload, the goal and then the one beyond it: how many times as fast as which peer, or as the best.
GOALS = {
    "move": ((2.5, "huey"), (1, "rclone")),
    "html": ((2, None), (2.5, None)),
    "xlsx": ((3, None), (5, None)),
    "pdf": ((3, None), (5, None)),
    "mail": ((2.5, None), (4, None)),
    "far-mail": ((1.7, "huey"), (2, "huey")),
    "latency": ((10, "nodered"), (2, "huey")),
}


def markdown(heading, rows):
    return "\n".join(map(line, [heading, ["---"] * len(heading), *rows]))


def line(cells):
    return f"| {' | '.join(cells)} |"


def costs(result):
    return f"{result.processor_seconds:.1f} s", f"{result.megabytes:.0f} MB"


def machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, Python {platform.python_version()}"
    )


def measurements(results):
    rows = []
    for workload, peers in results.items():
        ours = peers.get("dispatcher")
        for peer, result in peers.items():
            took = f"{result.seconds * 1000:.1f} ms" if workload == "latency" else f"{result.seconds:.2f} s"
            ratio = f"{result.seconds / ours.seconds:.2f}×" if ours and result is not ours else ""
            rows.append([workload, peer, took, ratio, *costs(result)])
    return markdown(["workload", "program", "time", "against Dispatcher", "processor", "peak memory"], rows)


def goals(results):
    rows = [
        [workload, *(_speed(peers, *goal) for goal in GOALS[workload]), _memory(workload, results)]
        for workload, peers in results.items()
        if workload in GOALS and "dispatcher" in peers
    ]
    return markdown(["workload", "goal", "further goal", "memory goal: half of Node-RED's"], rows)


def _speed(peers, times, against):
    rivals = [peer for peer in peers if peer != "dispatcher" and against in (None, family(peer))]
    if not rivals:
        return "not measured"
    best = min(rivals, key=lambda peer: peers[peer].seconds)
    ratio = peers[best].seconds / peers["dispatcher"].seconds
    return f"{ratio:.2f}× {best}: {times}× {verdict(ratio >= times)}"


def _memory(workload, results):
    """Where Node-RED can't do the work, its lowest peak in any other backlog stands in."""
    backlogs = [name for name in results if name not in ("latency", "start")]
    theirs = _node_red_peaks(results, [workload]) or _node_red_peaks(results, backlogs)
    if not theirs:
        return "not measured"
    ours = results[workload]["dispatcher"].megabytes
    return f"{ours:.0f} of {min(theirs):.0f} MB: {verdict(ours <= min(theirs) / 2)}"


def _node_red_peaks(results, names):
    return [
        result.megabytes
        for name in names
        for peer, result in results[name].items()
        if family(peer) == "nodered"
    ]


def verdict(met):
    return "met" if met else "**missed**"
