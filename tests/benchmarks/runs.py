"""Times the window on large runs: Preview of 300 invoices, and a held run of 3,000 parts among a million packets.

python -m tests.benchmarks.runs [preview|held]

It draws on the display if there is one, and off screen otherwise. The exit status is 1 if a target is missed.
"""

import os
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.benchmarks.window import FILTER, longest_pause, report

FIRST_PART, ALL_PARTS = 1.0, 3.0
_PARTS = "Parts of the run"
_STEPS = [
    {"type": "fields", "read": [{"name": "account", "after": "Account no:"}]},
    {"type": "split", "by": "account"},
    {"type": "lookup", "name": "customer", "file": "customers.csv", "match": {"account": "Account"}},
    {"type": "approve"},
]
_MAIL = {"type": "email", "to": ["{{ customer.Email }}"], "filename": "Invoice {{ account }}.pdf"}
_FINISHED = {"letterhead": "letterhead.pdf", "protect": "{{ customer.Password }}"}
_OLDER_RUNS = """
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999999)
INSERT INTO packets (id, uid, root, parent, has_children, profile, kind, name, state, accepted, finished, date, files)
SELECT i + 1, printf('%036d', i), i - i % 3001 + 1, iif(i % 3001, i - i % 3001 + 1, NULL), i % 3001 = 0, 'in',
    iif(i % 3001, 'part', 'data'), iif(i % 3001, printf('old-%04d.pdf', i % 3001), 'old.pdf'), 'done',
    :then, :then, :then, '[]'
FROM n
"""


def month_end(home, parts, target):
    # Each conversion process imports this module, so what only the set-up needs is imported here.
    from tests.support.finishing import RED, band, pdf_of
    from tests.support.page_steps import drawn

    accounts = [f"{number:04}" for number in range(1, parts + 1)]
    rows = [f"{account},accounts@firm-{account}.example,word{account}x\n" for account in accounts]
    home.write("customers.csv", "Account,Email,Password\n" + "".join(rows))
    home.write("templates/letterhead.pdf", pdf_of(band(RED)))
    home.profile("in", steps=_STEPS, targets=[target])
    lines = [(50, 140 + 14 * line, f"Hex bolt M{line}    120    14.50") for line in range(20)]
    home.drop(
        "in/invoices.pdf", drawn(*([(50, 100, f"Account no: {each}"), *lines] for each in accounts)).read()
    )


def previewing(home):
    from tests.ui.driver import Driver

    month_end(home, 300, _MAIL | _FINISHED)
    user, results, times = Driver(home.model).opened(), [], {}

    def note_times():
        names = {widget.accessibleName() for widget in user.all()}
        reached = {_PARTS: _PARTS in names, "Pages": "Pages" in names, "all": "would go" in user.text()}
        for name in [name for name, is_reached in reached.items() if is_reached]:
            times.setdefault(name, time.perf_counter() - started)
        return len(times) == len(reached)

    with longest_pause("in Preview of 300 parts", results):
        started = time.perf_counter()
        user.click("Preview")
        user.until(note_times)
    results.append(report("the first part, with its recipient and subject", times[_PARTS], FIRST_PART))
    results.append(report("the first part's page", times["Pages"], FIRST_PART))
    results.append(report("all 300 parts", times["all"], ALL_PARTS))
    user.finish("Close")
    user.quit()
    return results


def holding(home):
    from dispatcher_gui.ui.widgets import background
    from tests.ui.driver import Driver, pause

    month_end(home, 3000, _MAIL)
    home.home_service().close()
    with closing(sqlite3.connect(home.model.ledger)) as ledger, ledger:
        ledger.execute(_OLDER_RUNS, {"then": time.time() - 2 * 86400})
        ledger.execute("UPDATE counters SET value = 1000001 WHERE name = 'packet'")
    home.once()
    user, results = Driver(home.model).opened(), []
    user.tab("Packets")
    user.sees("1–100 of")
    tree, tab = user.find("Packets"), user.window.workspace.tabs.currentWidget()

    def timed(what, change):
        user.until(lambda: not background.is_busy(tab, "page") and not background.is_busy(tab, "count"))
        started = time.perf_counter()
        change()
        while background.is_busy(tab, "page"):
            pause(2)
        results.append(report(what, time.perf_counter() - started, FILTER))

    for state in "Done", "Held", "Errors first":
        timed(f"a million parts, {state.lower()}", lambda state=state: user.choose("State", state))
    timed("opening a run of 3,000 parts", lambda: user.open_row("Packets", "invoices.pdf"))
    run = tree.topLevelItem(0)
    with longest_pause("scrolling through its parts", results):
        while run.childCount() < 3000:
            tree.scrollToItem(run.child(run.childCount() - 1))
            pause(50)
    with longest_pause("in its approval", results):
        user.click("Review")
        user.until(lambda: user.find(_PARTS).topLevelItemCount() == 3000)
        user.type("Find a part", "2999")
        user.until(lambda: user.find(_PARTS).topLevelItemCount() == 1)
        user.finish("Close")
    with longest_pause("while all 3,000 rows change", results):
        user.select("Packets", "invoices.pdf")
        user.click("Discard")
        user.finish("Discard")
        user.until(lambda: run.child(2999).text(0) == "Discarded")
    user.quit()
    return results


def main():
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtWidgets import QApplication

    from dispatcher_gui.ui.main_window.safeguards import gui_thread_gc, short_switch_interval
    from tests.support.homes import TrialHome

    cases, results = {"preview": previewing, "held": holding}, []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_CACHE_HOME"] = folder
        app = QApplication([])
        with gui_thread_gc(), short_switch_interval():
            for name in sys.argv[1:] or cases:
                results += cases[name](TrialHome(Path(folder, name)))
        app.quit()
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
