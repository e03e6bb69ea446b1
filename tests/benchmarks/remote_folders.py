"""Times `dispatcher run --once` to and from each kind of server, on loopback.

python -m tests.benchmarks.remote_folders [KIND...] [--files 100 10000] [--size 2000]
python -m tests.benchmarks.remote_folders --files 1 --size 2000000000 sftp
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.support.homes import COMMAND, TrialHome
from tests.support.remote.folders import KINDS, remote_folder
from tests.support.remote.servers import Server


def timed(home):
    """Seconds on the clock and of Dispatcher's own processor time, and its peak memory in MB."""
    started = time.perf_counter()
    with open(home / "output", "wb") as output:
        process = subprocess.Popen(
            [*COMMAND, "--home", home.root, "run", "--once"], stdout=output, stderr=output
        )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, (home / "output").read_text()[-2000:]
    seconds, processor = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return f"{seconds:7.1f} s ({processor:5.1f} cpu, {usage.ru_maxrss // 1024:3} MB)"


def fill(folder, count, size):
    folder.mkdir()
    block = os.urandom(min(size, 1_000_000))
    for number in range(count):
        with open(folder / f"{number:05}.bin", "wb") as file:
            file.writelines(block for _ in range(size // len(block)))
        os.utime(file.name, (time.time() - 3600,) * 2)


def measure(server, count, size, scratch):
    """The files go up, come down and are kept, and come down and are archived."""
    with closing(remote_folder(server.kind, scratch / "keys", server, gated=False)) as remote:
        there = remote.settings(type="remote")
        for step in "up", "keep", "archive":
            home = TrialHome(shutil.copytree(scratch / "keys", scratch / step))
            if step == "up":
                fill(home / "p", count, size)
                home.profile("p", targets=[there])
            else:
                home.profile("p", there | {"after": step, "quiet": "1s"}, poll="1m")
                time.sleep(1)
            print(f"{server.kind:8}{count:6} {step:8}{timed(home)}", flush=True)
            assert len(remote.names() if step == "up" else home.names("out")) == count
            shutil.rmtree(home.root)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=KINDS)
    parser.add_argument("--files", nargs="+", type=int, default=[100, 10_000])
    parser.add_argument("--size", type=int, default=2000)
    options = parser.parse_args()
    for kind in options.kinds:
        for count in options.files:
            with closing(Server(kind)) as server, tempfile.TemporaryDirectory() as scratch:
                measure(server, count, options.size, Path(scratch))


if __name__ == "__main__":
    main()
