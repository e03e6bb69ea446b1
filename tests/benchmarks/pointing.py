"""Times pointing at a PDF and a text report of 6,000 pages: the window's pauses, and how long each answer takes.

python -m tests.benchmarks.pointing [--pages 6000]

It draws on the display if there is one, and off screen otherwise. The exit status is 1 if a target is missed.
"""

import argparse
import io
import os
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.window import longest_pause, report
from tests.support.homes import TrialHome


def lines_of(page):
    items = (f"A{n:03}  Hex bolt M{n:<20}{page % 90 + n:8}.50" for n in range(38))
    return [f"Account no: K{page // 2}", "", f"Code  Item{'Amount':>37}", *items]


def as_pdf(pages):
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(out := io.BytesIO())
    for page in range(pages):
        text = canvas.beginText(60, 780)
        text.setFont("Courier", 10)
        text.textLines(lines_of(page))
        canvas.drawText(text)
        canvas.showPage()
    canvas.save()
    return out.getvalue()


def as_report(pages):
    return "".join("\n".join(lines_of(page)) + "\n\f" for page in range(pages))


def measured(home, pages):
    from tests.ui.driver import Driver, pause
    from tests.ui.mouse_user import MouseUser

    @contextmanager
    def timed(what):
        with longest_pause(what, results):
            pause(10)
            started = time.perf_counter()
            yield
            report(f"time {what}", time.perf_counter() - started)

    home.profile("inbox")
    user, results = MouseUser(Driver(home.model).opened()), []
    user.find("Edit")
    with timed("until the first page"):
        user.tab("Steps")
        canvas = user.find("Page")
        user.until(lambda: canvas.page)
    with timed("until a click is a field"):
        user.click_word("K0")
        user.find("Split here")
    with timed("until all values are listed"):
        user.sees(f"Found on {pages:,} of")
    with timed("until the parts are shown"):
        user.click("Split here")
        user.sees("It is split into")
    with timed("in turning to ten far pages"):
        table = user.find("Value on each page")
        for page in range(pages - 1, 0, -pages // 10):
            table.setCurrentIndex(table.model().index(page, 0))
            user.until(lambda page=page: canvas.page.words[2].text == f"K{page // 2}")
    user.window.workspace.drafts.revert()
    user.quit()
    return results


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--pages", type=int, default=6000)
    pages = options.parse_args().pages
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtWidgets import QApplication

    from dispatcher_gui.ui.main_window.safeguards import gui_thread_gc, short_switch_interval

    results, _app = [], QApplication([])
    with tempfile.TemporaryDirectory() as folder, gui_thread_gc(), short_switch_interval():
        os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_CACHE_HOME"] = folder
        for name, make in ("run.pdf", as_pdf), ("run.txt", as_report):
            print(name)
            home = TrialHome(Path(folder, name))
            home.drop(f"inbox/{name}", make(pages))
            results += measured(home, pages)
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
