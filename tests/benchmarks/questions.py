"""Times the window's pauses while a recipe's questions are answered with a sample of 6,000 pages.

python -m tests.benchmarks.questions

The exit status is 1 if a pause is too long.
"""

import os
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.window import longest_pause
from tests.support.homes import TrialHome

CUSTOMERS = 6000


def answering(home):
    from tests.ui.driver import Driver, pause
    from tests.ui.test_jobs_by_mouse import pdf_of

    home.drop("in/run.pdf", pdf_of([[(60, 700, f"Account no: K{n}")] for n in range(CUSTOMERS)]))
    home.write("list.csv", "Account,Email\n" + "".join(f"K{n},{n}@example.org\n" for n in range(CUSTOMERS)))
    results, user = [], Driver(home.model).opened()
    user.find("Payslips")
    with longest_pause("while the questions open", results):
        pause(50)
        user.click("Month-end invoices from one PDF")
        user.find("Folder to watch")
        pause(200)
    with longest_pause("while the sample and the list are read", results):
        user.type("Folder to watch", "in")
        user.sees(f"{CUSTOMERS:,} numbers")
        user.click("Next")
        user.type("Customer list", "list.csv")
        user.until(lambda: user.find("Address column").currentText() == "Email")
    user.front.done(0)
    user.quit()
    return results


def main():
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtWidgets import QApplication

    from dispatcher_gui.ui.main_window.safeguards import gui_thread_gc, short_switch_interval

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_CACHE_HOME"] = name
        app = QApplication([])
        with gui_thread_gc(), short_switch_interval():
            results = answering(TrialHome(Path(name, "home")))
        app.quit()
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
