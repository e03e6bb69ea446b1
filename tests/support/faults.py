"""Disks and clocks that go wrong under a real `dispatcher` process, with no mount and no privilege.

running = home.monitor(env=faults.env)
faults.fill(home / "out", room=1000)  # it takes effect at once, in that process and those that it starts
...
faults.mend()
"""

import atexit
import ctypes
import errno
import mmap
import shutil
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

from tests.support.homes import wait_for
from tests.support.windows import needs_unix


class _Plan(ctypes.Structure):
    _fields_ = (
        *[(name, ctypes.c_int64) for name in ("error", "room", "announced", "refusals", "jumps")],
        *[(name, ctypes.c_int64 * 8) for name in ("jumped_at", "offset")],
        *[(name, ctypes.c_char * 1024) for name in ("folder", "mounted", "mount_table")],
    )


@cache
def _library():
    needs_unix("faults are injected through LD_PRELOAD, which Windows lacks")
    folder = tempfile.mkdtemp(prefix="faults-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    source, built = Path(__file__).with_suffix(".c"), f"{folder}/faults.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", built, source, "-ldl"], check=True)
    return built


class Faults:
    def __init__(self, folder):
        self._folder = folder
        with open(folder / "fault-plan", "wb+") as file:
            file.truncate(ctypes.sizeof(_Plan))
            self._plan = _Plan.from_buffer(mmap.mmap(file.fileno(), 0))
        self.env = {"LD_PRELOAD": _library(), "FAULT_PLAN": file.name}

    def fill(self, folder, room=0, announced=False):
        """Its files can grow by `room` bytes in all. Unless `announced`, the disk still says that it has space."""
        self._plan.room, self._plan.announced = room, announced
        self.seal(folder, errno.ENOSPC)

    def seal(self, folder, error=errno.EROFS):
        """Nothing in it can be changed."""
        self._plan.folder, self._plan.refusals, self._plan.error = bytes(folder), 0, error

    def wait_for_refusals(self, count=1):
        wait_for(lambda: self._plan.refusals >= count, what="a write to be refused")

    def mend(self):
        self._plan.error = 0

    def mount(self, folder):
        """Makes it a disk of its own, with what it held when it was unmounted."""
        table, away = self._folder / "mounts", self._folder / "unmounted"
        table.write_text(Path("/proc/self/mounts").read_text() + f"disk {folder} ext4 rw 0 0\n")
        folder.mkdir(exist_ok=True)
        if away.exists():
            away.replace(folder)  # it fails if anything was written to the bare mount point
        self._plan.mount_table, self._plan.mounted = bytes(table), bytes(folder)

    def unmount(self, folder):
        self._plan.mounted = b""
        folder.rename(self._folder / "unmounted")
        folder.mkdir()

    def set_clock(self, offset):
        """To this many seconds from the true time."""
        plan = self._plan
        plan.jumped_at[plan.jumps], plan.offset[plan.jumps] = time.time_ns(), offset
        plan.jumps += 1


def task(reference, location, more=""):
    return (
        f'<Packet Date="d" User="u" Source="s"><Segment Description="d"><Source Reference="{reference}"><Output>'
        f'<Target Type="file"><Location {more}>{location}</Location></Target></Output></Source></Segment></Packet>'
    )


def warmed_up(home, faults, source=None, targets=None, **keys):
    """An engine that has delivered one file, and so knows its folders."""
    home.profile("in", source, targets, poll="50ms", **keys)
    home.drop("in/first.csv", "a,b\n1,2\n")
    running = home.monitor(env=faults.env)
    running.wait_to_say("Delivered")
    return running


def told(home):
    with home.home_service() as home_service:
        return [each.message for each in home_service.notifications()]


def ends_well(home, running, count):
    home.wait_for_states(*["done"] * count)
    assert running.stop() == 0
    assert "Traceback" not in running.output + home.model.log.read_text()
