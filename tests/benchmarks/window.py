"""Times the window: its first paint, its pauses under load, and its filters on a million packets.

python -m tests.benchmarks.window [--files 20000] [--packets 1000000]

It draws on the display if there is one, and off screen otherwise. The exit status is 1 if a target is missed.
"""

import argparse
import gc
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path

FIRST_PAINT, PAUSE, FILTER = 1.07, 0.1, 0.3
_STARTING = """
import sys, time
from dispatcher_gui.cli import main
from dispatcher_gui.ui.main_window.window import MainWindow
painting, times = MainWindow.paintEvent, []
def paint(self, event):
    painting(self, event)
    if not times:
        times.append(time.time())
        self.opened.connect(lambda: (print(times[0], time.time()), self.end()))
MainWindow.paintEvent = paint
main()
"""
_LOGGED = "2026-03-01 09:30:00 INFO    [inbox]"
_FILL = """
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :packets)
INSERT INTO packets (id, uid, root, profile, kind, name, state, error, accepted, finished, date, files)
SELECT i, printf('%036d', i), i, 'profile' || (i % 5), 'data', printf('invoice-%07d.csv', i * 7919 % 1000003),
    iif(i % 1000, 'done', 'error'), iif(i % 1000, NULL, 'The template is broken.'),
    :now - (:packets - i) * 2.5, :now - (:packets - i) * 2.5, :now,
    printf('[[%d,"invoice-%07d.csv",2048,"","","",""]]', i, i)
FROM n
"""


def report(what, seconds, most=None):
    verdict = "" if most is None else f"  (at most {most * 1000:.0f}{'' if seconds <= most else ': MISSED'})"
    print(f"{what:52}{seconds * 1000:7.0f} ms{verdict}", flush=True)
    return most is None or seconds <= most


def starting(home):
    home.profile("inbox")
    runs = []
    for _ in range(3):
        started = time.time()
        said = subprocess.check_output([sys.executable, "-c", _STARTING, "--home", home.root], text=True)
        runs.append([float(each) - started for each in said.split()])
    painted, ready = map(statistics.median, zip(*runs, strict=True))
    return [report("first paint", painted, FIRST_PAINT), report("ready for use", ready)]


@contextmanager
def longest_pause(what, results):
    from PySide6.QtCore import Qt, QTimer

    from tests.ui.driver import pause

    gc.freeze()
    pause(300)
    beats, heart = [], QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    heart.timeout.connect(lambda: beats.append(time.perf_counter()))
    heart.start()
    yield
    heart.stop()
    longest = max(later - earlier for earlier, later in pairwise(beats))
    results.append(report(f"longest pause {what}", longest, PAUSE))


def flooded(home):
    from tests.ui.driver import Driver, pause

    def write():
        with open(home.model.log, "a") as file:
            for first in range(0, 500_000, 5000):
                file.writelines(f"{_LOGGED} Took {n}.csv (packet {n})\n" for n in range(first, first + 5000))
                if first == 250_000:
                    file.write(f"{_LOGGED} {'x' * 5_000_000}\n")
                file.flush()
                time.sleep(0.04)

    user, results = Driver(home.model).opened(), []
    user.log()
    shown = user.find("Log").document()
    with longest_pause("in 500,000 log lines, one of 5 MB", results):
        threading.Thread(target=write).start()
        while "499999" not in shown.lastBlock().text():
            pause(50)
    user.quit()
    return results


def under_load(home, files):
    from tests.ui.driver import Driver, pause

    home.profile("inbox")
    (home / "inbox").mkdir()
    for number in range(files):
        (path := home / f"inbox/{number:06}.txt").write_bytes(b"x" * 2048)
        os.utime(path, (time.time() - 3600,) * 2)
    user, results = Driver(home.model).opened(), []
    with longest_pause(f"while {files:,} files go through", results):
        user.click("Start")
        user.sees("will be taken")
        user.finish("Start")
        context, turn = user.window.workspace.context, 0
        while context.snapshot.counts["done"] < files:
            user.tab(("Packets", "Packets", "Overview", "Source Setup")[(turn := turn + 1) % 4])
            pause(400)
    user.quit()
    return results


def finding(user, home, search, name):
    results = []
    with longest_pause("in a search, a detail and an export", results):
        user.type("Search packets", search)
        user.select("Packets", name)
        user.sees("Timeline")
        user.type("Search packets", "")
        user.choose("Dates", "Today")
        user.click("Export")
        user.pick(home / "today.xlsx")
        user.until((home / "today.xlsx").exists)
    return results


def filtering(home, packets):
    from PySide6.QtCore import Qt

    from dispatcher_gui.ui.widgets import background
    from tests.ui.driver import Driver, pause

    for number in range(5):
        home.profile(f"profile{number}")
    home.home_service().close()
    with closing(sqlite3.connect(home.model.ledger)) as ledger, ledger:
        ledger.execute(_FILL, {"packets": packets, "now": time.time()})
    with home.home_service() as home_service:
        home_service.update_search_index()
    user = Driver(home.model).opened()
    user.tab("Packets")
    user.sees(f"of {packets:,}")
    table = user.find("Packets")
    tab = user.window.workspace.tabs.currentWidget()

    def timed(what, change):
        """From the moment that the filter is applied until its rows are in the table."""
        change()
        pause(200)
        times = []
        for _ in range(3):
            user.until(lambda: not background.is_busy(tab, "page") and not background.is_busy(tab, "count"))
            started = time.perf_counter()
            tab.filters.changed.emit()
            while background.is_busy(tab, "page"):
                pause(2)
            times.append(time.perf_counter() - started)
        return report(what, statistics.median(times), FILTER)

    def sort(column, order):
        return lambda: table.header().setSortIndicator(column, Qt.SortOrder(order))

    steps = {
        "errors first": lambda: None,
        "search: one match": lambda: user.type("Search packets", "0123456"),
        "search: no match": lambda: user.type("Search packets", "nothing like it"),
        "search: no match, with accents": lambda: user.type("Search packets", "größe"),
        "search: a cause": lambda: user.type("Search packets", "template"),
        "search: all match": lambda: user.type("Search packets", "INVOICE"),
        "sorted by name": lambda: (
            user.type("Search packets", ""),
            user.choose("State", "All"),
            sort(1, 0)(),
        ),
        "sorted by profile": sort(3, 1),
        "sorted by state": sort(0, 1),
        "state: done": lambda: (sort(4, 1)(), user.choose("State", "Done")),
        "and one profile": lambda: user.choose("Profile", "profile3"),
        "and today": lambda: user.choose("Dates", "Today"),
        "and a search with no match": lambda: user.type("Search packets", "zzz"),
        "state: errors": lambda: user.choose("State", "Errors only"),
    }
    results = finding(user, home, "invoice-0007919", "0007919")
    user.choose("Dates", "Any date")
    results += [timed(f"{packets:,} packets, {what}", change) for what, change in steps.items()]
    user.quit()
    return results


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--files", type=int, default=20_000)
    options.add_argument("--packets", type=int, default=1_000_000)
    sizes = options.parse_args()
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtWidgets import QApplication

    from dispatcher_gui.ui.main_window.safeguards import gui_thread_gc, short_switch_interval
    from tests.support.homes import TrialHome  # not at the top, since each worker imports this module

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_CACHE_HOME"] = name
        results = starting(TrialHome(folder / "start"))
        app = QApplication([])
        with gui_thread_gc(), short_switch_interval():
            results += under_load(TrialHome(folder / "load"), sizes.files)
            results += flooded(TrialHome(folder / "log"))
            results += filtering(TrialHome(folder / "large"), sizes.packets)
        app.quit()
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
