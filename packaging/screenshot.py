"""Makes docs/images/window.png: the real window, on the demo's home, with one packet gone wrong.

python packaging/screenshot.py
"""

import os
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
PICTURE = CHECKOUT / "docs/images/window.png"


def main() -> None:
    sys.path.insert(0, str(CHECKOUT))
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(QT_QPA_PLATFORM="offscreen", QT_SCALE_FACTOR="1.5", XDG_CONFIG_HOME=folder)
        _draw(Path(folder, "home"))
    print(PICTURE)


def _draw(folder: Path) -> None:
    from PySide6.QtGui import QFont, QFontDatabase
    from PySide6.QtWidgets import QApplication

    from dispatcher_gui.app.demo import demo_home
    from dispatcher_gui.app.logs import logging_to
    from dispatcher_gui.app.office import Office
    from dispatcher_gui.app.running import run_once
    from dispatcher_gui.ui.frame.safeguards import collecting_here
    from tests.ui.driving import Driver, pause

    app = QApplication([])
    if "Inter" in QFontDatabase.families():
        app.setFont(QFont("Inter", 10))
    with demo_home(folder) as home, logging_to(home, terminal=False), collecting_here():
        faulty = home.root / "stock/inbox/stock_2026-03-13.csv"
        faulty.write_text("Item,Quantity\nHex bolt M8,120\n")
        os.utime(faulty, (time.time() - 3600,) * 2)
        with Office(home) as office:
            run_once(office)
        user = Driver(home).opened()
        try:
            user.window.resize(1480, 830)
            user.click("Start")
            user.sees("Monitoring")
            user.select("Profiles", "Stock reports")
            user.tab("Packets")
            user.select("Packets", faulty.name)
            pause(1000)
            PICTURE.parent.mkdir(exist_ok=True)
            user.window.grab().save(str(PICTURE))
        finally:
            user.quit()


if __name__ == "__main__":
    main()
