"""Makes the pictures in docs/images/ from the real window.

python packaging/screenshot.py
"""

import os
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
PICTURES = CHECKOUT / "docs/images"


def main() -> None:
    sys.path.insert(0, str(CHECKOUT))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        screen = folder / "screen.json"
        screen.write_text('{"screens": [{"width": 2400, "height": 1500}]}')
        os.environ.update(
            QT_QPA_PLATFORM=f"offscreen:configfile={screen}", QT_SCALE_FACTOR="1.5", XDG_CONFIG_HOME=name
        )
        from PySide6.QtGui import QFont, QFontDatabase
        from PySide6.QtWidgets import QApplication

        from dispatcher_gui.ui.main_window.safeguards import gui_thread_gc

        app = QApplication([])
        if "Inter" in QFontDatabase.families():
            app.setFont(QFont("Inter", 10))
        with gui_thread_gc():
            _demo(folder / "demo")
            _tutorial(folder)


def _take(user, name: str) -> None:
    from tests.ui.driver import pause

    pause(1000)
    user.front.grab().save(str(path := PICTURES / f"{name}.png"))
    print(path)


def _demo(folder: Path) -> None:
    """The demo's home, with one packet gone wrong."""
    from dispatcher_gui.app.demo import demo_home, dispatch_samples
    from dispatcher_gui.app.home_service import HomeService
    from dispatcher_gui.app.logs import logging_to
    from tests.ui.driver import Driver
    from tests.ui.steps_driver import open_card, wait_for_sample

    with demo_home(folder) as home, logging_to(home, terminal=False):
        faulty = home.root / "stock/inbox/stock_2026-03-13.csv"
        faulty.write_text("Item,Quantity\nHex bolt M8,120\n")
        os.utime(faulty, (time.time() - 3600,) * 2)
        with HomeService(home) as home_service:
            dispatch_samples(home_service)
        user = Driver(home).opened()
        try:
            user.window.resize(1480, 830)
            user.click("Start")
            user.sees("Monitoring")
            user.select("Profiles", "Stock reports")
            user.tab("Packets")
            user.select("Packets", faulty.name)
            _take(user, "window")
            user.select("Profiles", "Price list for the ERP")
            user.tab("Steps")
            wait_for_sample(user)
            open_card(user, "Step 3")
            _take(user, "steps")
            user.select("Profiles", "Month-end invoices from one PDF")
            wait_for_sample(user)
            open_card(user, "Step 1")
            user.sees("It is split into")
            _take(user, "pointing")
        finally:
            user.quit()


def _tutorial(folder: Path) -> None:
    from dispatcher_gui.app.window.log_tail import append_to_log
    from dispatcher_gui.model.home import Home
    from tests.support.mail import MailServer
    from tests.ui import tutorial
    from tests.ui.driver import Driver

    home = Home(folder)
    home.create()
    with MailServer() as mail, append_to_log(home.log):
        user = Driver(home).opened()
        try:
            # Inside the home, folders are shown without the scratch folder's name.
            documents = home.root / "Documents"
            tutorial.follow(user, documents, mail, lambda name="": name and _take(user, f"tutorial-{name}"))
        finally:
            user.quit()


if __name__ == "__main__":
    main()
