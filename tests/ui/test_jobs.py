from PySide6.QtWidgets import QProgressBar

from tests.support.jobs import DRIVER, OUTER, Service
from tests.support.rabbitmq import Queue
from tests.support.switchboard import is_listening


def test_the_windows_engine_serves_jobs_and_shows_a_modules_progress(home, open_window, tmp_path):
    queue = Queue(tmp_path)
    home.profile("packages", {"type": "manual"}, [{"type": "module", "name": "Identify"} | queue.settings()])
    with Service(home) as service:
        user = open_window()
        user.click("Start")
        user.until(lambda: is_listening(service.port))
        id = service.start("packages")
        user.until(queue.count)
        user.tab("Packets")
        user.select("Packets", "outer.zip")
        for percent, message in (10, "Unpacking"), (65, "Reading <b>part</b> 13 of 20"):
            service.web.patch(f"/jobs/{id}", json={"progress": percent, "message": message})
            user.shows_rows("Packets", [[f"{percent}%", "outer.zip"]])
            user.sees(message)
            assert user.find("Progress", QProgressBar).value() == percent
        user.shows_no_markup()
        service.store({"jobId": id})
        user.shows_rows("Packets", [["Done", "outer.zip"]])
        user.click("Stop")
        user.until(lambda: not is_listening(service.port))


def test_the_catalog_says_which_packages_hold_a_file(home, open_window):
    home.profile("in", targets=[{"type": "catalog", "family": "Tools", "vendor": "Example Ltd"}])
    home.drop("in/outer.zip", OUTER)
    home.once()
    user = open_window()
    user.menu("Search the catalog…")
    user.type("File name or hash", "Readme.TXT")
    user.shows_rows("Packages", [["outer.zip", "Tools (Example Ltd)"]])
    user.click("Choose a file")
    user.pick(home.write("renamed.bin", DRIVER))
    user.shows_rows("Packages", [["bin/driver.dll"], ["parts/inner.zip › bin/driver.dll"]], slice(2, 3))
    user.sees("the content of renamed.bin in 2 packages")
    user.type("File name or hash", "other.txt")
    user.sees("No package holds")
