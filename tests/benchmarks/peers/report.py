"""The results as Markdown. They are given as {workload: {peer: Result}}."""

import os
import platform
import re
from pathlib import Path

import psutil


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


def verdict(met):
    return "met" if met else "**missed**"
