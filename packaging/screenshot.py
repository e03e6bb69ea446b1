"""Makes the pictures in docs/images/ from the real window.

python packaging/screenshot.py             # all of them
python packaging/screenshot.py payslips    # those of one guide

The guides' steps are those of their tests, on the recipes' samples. Their servers run on this computer,
and a picture shows an office's names in place of those addresses, of the scratch folder and of the user's account.
"""

import os
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

CHECKOUT = Path(__file__).resolve().parent.parent
PICTURES = CHECKOUT / "docs/images"
RECIPES = CHECKOUT / "profiles"
FIRM = "Example Supplies Ltd"


def main() -> None:
    sys.path.insert(0, str(CHECKOUT))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        screen = folder / "screen.json"
        screen.write_text('{"screens": [{"width": 2400, "height": 1500}]}')
        os.environ.update(
            QT_QPA_PLATFORM=f"offscreen:configfile={screen}",
            QT_SCALE_FACTOR="1.5",
            XDG_CONFIG_HOME=name,
            XDG_CACHE_HOME=name,
        )
        from PySide6.QtGui import QFont, QFontDatabase
        from PySide6.QtWidgets import QApplication

        from dispatcher_gui.ui.main_window.safeguards import gui_thread_gc

        app = QApplication([])
        if "Inter" in QFontDatabase.families():
            app.setFont(QFont("Inter", 10))
        with gui_thread_gc():
            for scene in sys.argv[1:] or SCENES:
                SCENES[scene](folder / scene)


def _take(user, name: str, shown_as=None) -> None:
    from tests.ui.driver import pause, settle

    pause(1000)
    with ExitStack() as undo:
        for real, shown in (shown_as or {}).items():
            _reword(user, real, shown, undo)
        _trim_questions(user, undo)
        settle()
        user.front.grab().save(str(path := PICTURES / f"{name}.png"))
    print(path)


def _trim_questions(user, undo: ExitStack) -> None:
    """Takes the empty room below a short page of a recipe's questions out of its dialog."""
    from PySide6.QtWidgets import QScrollArea

    from dispatcher_gui.ui.forms.form import SettingsForm
    from dispatcher_gui.ui.profiles.questions.dialog import QuestionsDialog

    if isinstance(dialog := user.front, QuestionsDialog):
        empty = user.all(QScrollArea)[0].height() - user.all(SettingsForm)[0].height()
        undo.callback(dialog.resize, dialog.size())
        dialog.resize(dialog.width(), dialog.height() - max(0, empty - 16))


def _reword(user, real: str, shown: str, undo: ExitStack) -> None:
    """Changes what is on the screen until `undo` ends, and tells the window's code nothing of it."""
    from PySide6.QtCore import QSignalBlocker
    from PySide6.QtWidgets import QLabel, QLineEdit, QTableWidget

    cells = [
        table.item(row, column)
        for table in user.all(QTableWidget)
        for row in range(table.rowCount())
        for column in range(table.columnCount())
    ]
    for each in *user.all(QLabel), *user.all(QLineEdit), *filter(None, cells):
        if real in (text := each.text()):
            if isinstance(each, QLineEdit):
                undo.enter_context(QSignalBlocker(each))
            each.setText(text.replace(real, shown))
            undo.callback(each.setText, text)


class Office:
    """The window on an empty home, with a Documents folder in it and a mail server that wants a login."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        from dispatcher_gui.app.window.log_tail import append_to_log
        from dispatcher_gui.model.home import Home
        from dispatcher_gui.system import secrets
        from dispatcher_gui.system.accounts import current_person
        from dispatcher_gui.ui.widgets.picker import FilePicker
        from tests.support.mail import MailServer, authority
        from tests.ui.driver import Driver
        from tests.ui.guides import MailAccount
        from tests.ui.mouse_user import MouseUser

        self.home, self.documents = Home(folder), folder / "Documents"
        self.home.create()
        self.documents.mkdir()
        login = "accounts@example.com", "correct horse"
        self.mail = stack.enter_context(MailServer(security="starttls", login=login, folder=folder))
        self.account = MailAccount(*login, f"127.0.0.1:{self.mail.port}")
        authority().cert_pem.write_to_path(trusted := folder.parent / "trusted.pem")
        stack.enter_context(patch.dict(os.environ, SSL_CERT_FILE=str(trusted)))
        stack.enter_context(patch.object(FilePicker, "last_folder", self.documents))
        stack.enter_context(patch.object(secrets, "keyring_available", lambda: False))
        stack.enter_context(append_to_log(self.home.log))
        self.shown_as = {
            f"{folder}{os.sep}": "",
            self.account.server: "mail.example.com",
            current_person(): "accounts on OFFICE-PC",
        }
        self.user = MouseUser(Driver(self.home).opened())
        stack.callback(self._quit)

    def _quit(self) -> None:
        while (dialog := self.user.front) is not self.user.window:
            dialog.accept()
        self.user.quit()

    def copy(self, sample: str, name: str) -> Path:
        """Puts one of the recipes' files into Documents, as if it had been there for an hour."""
        (path := self.documents / name).parent.mkdir(exist_ok=True)
        [original] = RECIPES.glob(sample)
        shutil.copy(original, path)
        os.utime(path, (time.time() - 3600,) * 2)
        return path

    def inbox(self, recipe: str, name: str) -> Path:
        """A folder in Documents with the recipe's sample in it."""
        [sample] = RECIPES.glob(f"{recipe}/samples/*/*/*")
        return self.copy(sample.relative_to(RECIPES).as_posix(), f"{name}/{sample.name}").parent

    def camera(self, guide: str, *wanted: str):
        """A `look` that takes the wanted pictures, or all of them."""

        def look(name: str) -> None:
            if name in wanted or not wanted:
                _take(self.user, f"{guide}-{name}", self.shown_as)

        return look


@contextmanager
def _office(folder: Path):
    with ExitStack() as stack:
        yield Office(folder, stack)


def _file_and_mail(folder: Path) -> None:
    from tests.ui import guides

    with _office(folder) as office:
        inbox, look = office.inbox("file-and-mail", "Orders"), office.camera("file-and-mail")
        guides.file_and_mail(
            office.user, inbox, "stores@example.com, sales@example.com", office.account, look
        )


def _set_up_month_end(office: Office, recipe: str, title: str, printer: str, look) -> None:
    from dispatcher_gui.app.recipes import add_settings
    from tests.ui import guides

    add_settings(office.home, {"printers": {"Post room": printer}})
    user, inbox = office.user, office.inbox(recipe, "Invoices")
    customers = office.copy(f"{recipe}/samples/*/customers.xlsx", "Customers.xlsx")
    letterhead = office.copy(f"{recipe}/templates/letterhead.pdf", "Letterhead.pdf")
    guides.month_end_invoices(user, title, inbox, 4, look)
    guides.month_end_customers(user, customers, "Account", "Email", look)
    guides.month_end_sending(user, FIRM, letterhead, "Post room", office.account, look)


def _month_end(folder: Path) -> None:
    """The run, and then the questions of the morning after."""
    from tests.support.printers import RawPort
    from tests.ui import guides

    with RawPort() as printer, _office(folder) as office:
        user, look = office.user, office.camera("month-end")
        _set_up_month_end(office, "month-end-invoices", "Month-end invoices from one PDF", printer.url, look)
        guides.start(user)
        guides.approve(user, look)
        user.until(lambda: len(office.mail.mails) + len(printer.jobs) == 4)

        look = office.camera("did-they-get-it")
        guides.find_packet(user, "This month", "office@mill-lane.example", "0107")
        user.find("Send again")
        look("found")
        guides.send_again(user, "accounts@mill-lane.example", look)
        user.until(lambda: len(office.mail.mails) == 4)
        user.tab("Profile Setup")
        for box, text in ("Name", "Monthly invoices"), ("Check every", "2h"):
            user.click("Edit")
            user.type(box, text)
            user.finish("Save")
            user.sees("Saved Monthly invoices")
        user.until(
            lambda: any("2h" in path.read_text("utf-8") for path in office.home.profiles.glob("*.toml"))
        )
        user.click("History")
        guides.restore_version(user, "Monthly invoices", "Check every", look)
        guides.export_profile(user, exported := office.documents / "Monthly invoices.profile.zip")
    with _office(folder.with_name("colleague")) as office:
        guides.import_profile(office.user, exported)
        office.camera("did-they-get-it")("import")


def _month_end_report(folder: Path) -> None:
    from tests.support.printers import RawPort

    with RawPort() as printer, _office(folder) as office:
        title = "Month-end invoices from a text report"
        _set_up_month_end(office, "month-end-report", title, printer.url, lambda name: None)
        office.camera("month-end")("report")


def _payslips(folder: Path) -> None:
    from tests.ui import guides

    with _office(folder) as office:
        inbox, look = office.inbox("payslips", "Payroll"), office.camera("payslips")
        staff = office.copy("payslips/samples/payroll/staff.xlsx", "Staff.xlsx")
        guides.payslips(
            office.user, inbox, ["E1001", "E1002", "E1003"], staff, "Password", office.account, look
        )
        guides.start(office.user)
        guides.approve(office.user, look)


def _price_list(folder: Path) -> None:
    from tests.ui import guides

    with _office(folder) as office:
        inbox = office.inbox("price-list", "Price lists")
        guides.price_list(office.user, inbox, {"Price": "List price"}, office.camera("price-list"))


def _name_scans(folder: Path) -> None:
    from tests.ui import guides

    with _office(folder) as office:
        guides.name_scans(
            office.user, office.inbox("delivery-notes", "Scans"), 2, office.camera("name-scans")
        )


def _report_to_excel(folder: Path) -> None:
    from tests.ui import guides

    with _office(folder) as office:
        inbox = office.inbox("report-to-excel", "Reports")
        guides.report_to_excel(office.user, inbox, "Depot", office.camera("report-to-excel"))


def _bank_file(folder: Path) -> None:
    from dispatcher_gui.app.demo_sftp_server import demo_sftp_server
    from tests.ui import guides

    with demo_sftp_server(folder.with_name("bank")) as login, _office(folder) as office:
        office.shown_as[login.url] = "sftp://files.bank.example/incoming"
        inbox, look = office.inbox("bank-file", "Payments"), office.camera("bank-file")
        key = office.copy("bank-file/samples/bank/bank-public-key.asc", "Bank key.asc")
        guides.bank_file(office.user, inbox, key, "example-supplies", login, look)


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


SCENES = {
    "file-and-mail": _file_and_mail,
    "month-end": _month_end,
    "month-end-report": _month_end_report,
    "payslips": _payslips,
    "price-list": _price_list,
    "name-scans": _name_scans,
    "report-to-excel": _report_to_excel,
    "bank-file": _bank_file,
    "demo": _demo,
    "tutorial": _tutorial,
}

if __name__ == "__main__":
    main()
