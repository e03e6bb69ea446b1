"""Times the pauses of the Steps tab on a 6,000-page PDF and on a table of a million rows.

python -m tests.benchmarks.steps_tab [--pages 6000] [--rows 1000000]

It draws on the display if there is one, and off screen otherwise. The exit status is 1 if a target is missed.
"""

import argparse
import io
import os
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.window import longest_pause, report
from tests.support.homes import TrialHome


def invoices(home, pages):
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(out := io.BytesIO())
    for number in range(pages):
        canvas.drawString(60, 760, f"Account no: K{number // 2}")
        canvas.showPage()
    canvas.save()
    home.drop("inbox/march.pdf", out.getvalue())
    home.write("list.csv", "Account,Email\n" + "".join(f"K{n},{n}@example.org\n" for n in range(9, pages)))
    return [
        {"type": "fields", "read": [{"name": "account", "after": "Account no:"}]},
        {"type": "split", "by": "account"},
        {"type": "lookup", "file": "list.csv", "match": {"account": "Account"}},
    ]


def prices(home, rows):
    home.drop(
        "inbox/prices.csv", "Code,Name,Price\n" + "".join(f"A{n},Bolt,{n % 90}.50\n" for n in range(rows))
    )
    return [
        {"type": "rows", "where": "Price > 1"},
        {"type": "check", "unique": ["Code"]},
        {"type": "columns", "keep": ["Code", {"name": "Gross", "formula": "round(Price * 1.2, 2)"}]},
    ]


def measured(home, what, steps):
    from tests.ui.driver import Driver, pause
    from tests.ui.steps_driver import open_card

    home.profile("inbox", steps=steps)
    user, results = Driver(home.model).opened(), []
    user.find("Edit")
    session, started = user.window.workspace.context.sample, time.perf_counter()
    with longest_pause(f"while {what} go through", results):
        user.tab("Steps")
        while not session.after(len(steps) - 1):
            assert not session.problem, session.problem
            pause(50)
    report("until the last step's result", time.perf_counter() - started)
    for number in range(1, len(steps) + 1):
        with longest_pause(f"on opening step {number}", results):
            pause(10)
            open_card(user, f"Step {number}")
            pause(1500)
    user.quit()
    return results


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--pages", type=int, default=6000)
    options.add_argument("--rows", type=int, default=1_000_000)
    sizes = options.parse_args()
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtWidgets import QApplication

    from dispatcher_gui.ui.main_window.safeguards import gui_thread_gc, short_switch_interval

    results, _app = [], QApplication([])
    with tempfile.TemporaryDirectory() as name, gui_thread_gc(), short_switch_interval():
        os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_CACHE_HOME"] = name
        for make, size, unit in (invoices, sizes.pages, "pages"), (prices, sizes.rows, "rows"):
            if size:
                home = TrialHome(Path(name, unit))
                results += measured(home, f"{size:,} {unit}", make(home, size))
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
