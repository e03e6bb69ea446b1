"""The steps of the "How do I…" pages in docs/guides/, for their tests and for their pictures.

`look` is called with a picture's name wherever a page shows one. The watched folder, the lists and the keys of one job
must lie in one folder, in which the file picker opens.
"""

import re
from dataclasses import dataclass

from PySide6.QtWidgets import QComboBox


@dataclass(frozen=True)
class MailAccount:
    """The answers to a recipe's questions about mail."""

    address: str
    password: str
    server: str


def _no_picture(name):
    pass


def _use_recipe(user, name, inbox):
    user.select("Recipes", name)
    user.click("Use this recipe")
    user.browse("Folder to watch", inbox)


def _give_mail_account(user, account):
    user.fill("Send from", account.address)
    user.fill("Mail server", account.server)
    user.fill("Mail password", account.password)


def _choose_columns(user, columns):
    """Leaves the mouse alone where the right column has been suggested."""
    for question, column in columns.items():
        if user.find(question, QComboBox).currentText() != column:
            user.take(question, column)


def _wait_for_preview(user):
    user.until(lambda: re.search(r" gives \d", user.text()), "the preview")
    assert "{{" not in user.text()


def preview(user):
    user.click("Preview")
    _wait_for_preview(user)


def start(user):
    user.finish("Finish and start")
    user.sees("will be taken straight away")  # until then, Start is the main window's
    user.finish("Start")


def approve(user, look=_no_picture):
    user.click("Review")
    user.sees("To send:")
    look("approval")
    user.finish("Approve")


def file_and_mail(user, inbox, recipients, account, look=_no_picture):
    look("recipes")
    user.click("File as PDF and mail")
    user.browse("Folder to watch", inbox)
    user.fill("Send to", recipients)
    _give_mail_account(user, account)
    look("questions")
    preview(user)
    look("preview")


def month_end_invoices(user, recipe, inbox, customers, look=_no_picture):
    """The first of the recipe's three pages."""
    user.click(recipe)
    user.browse("Folder to watch", inbox)
    user.sees(f"{customers} numbers on")
    if "There is none on page" in user.text():
        user.click("A page with no number belongs to the page before")
    look("invoices")
    user.click("Next")


def month_end_customers(user, customer_list, number_column, address_column, look=_no_picture):
    user.browse("Customer list", customer_list)
    user.has_answer("Number column", number_column)
    _choose_columns(user, {"Address column": address_column})
    look("customers")
    user.click("Next")


def month_end_sending(user, firm, letterhead, printer, account, look=_no_picture):
    user.fill("Your firm's name", firm)
    user.browse("Letterhead", letterhead)
    user.fill("Printer", printer)
    _give_mail_account(user, account)
    look("sending")
    preview(user)


def payslips(user, inbox, numbers, staff_list, password_column, account, look=_no_picture):
    """`numbers` are those of the employees, who have a page each."""
    user.click("Payslips")
    user.browse("Folder to watch", inbox)
    user.click("Point at Employee number")
    user.click_word(numbers[0])
    user.find("Use this value")
    look("pointing")
    user.finish("Use this value")
    user.sees(f"{len(numbers)} numbers on {len(numbers)} pages: {', '.join(numbers)}.")
    user.click("Next")
    user.browse("Staff list", staff_list)
    _choose_columns(user, {"Password column": password_column})
    _give_mail_account(user, account)
    look("staff")
    preview(user)


def price_list(user, inbox, columns, look=_no_picture):
    _use_recipe(user, "Price list for the ERP", inbox)
    _choose_columns(user, columns)
    look("questions")
    preview(user)
    look("preview")


def name_scans(user, inbox, notes, look=_no_picture):
    _use_recipe(user, "Scanned delivery notes", inbox)
    user.sees(f"{notes} numbers on")
    look("questions")
    preview(user)
    look("preview")


def report_to_excel(user, inbox, group_heading, look=_no_picture):
    _use_recipe(user, "Report to Excel", inbox)
    user.fill("Group heading", group_heading)
    look("questions")
    preview(user)
    look("preview")


def bank_file(user, inbox, key, user_name, login, look=_no_picture):
    _use_recipe(user, "Bank file", inbox)
    look("payments")
    user.click("Next")
    user.browse("The bank's key", key)
    user.fill("The bank's server", login.url)
    user.fill("User name", user_name)
    user.fill("Password", login.password)
    look("questions")
    user.click("Preview")
    user.finish("Trust")
    _wait_for_preview(user)


def find_packet(user, dates, words, name):
    user.tab("Packets")
    user.choose("Dates", dates)
    user.type("Search packets", words)
    user.until(lambda: [name in str(row) for row in user.rows("Packets")] == [True])
    user.select("Packets", name)


def send_again(user, address, look=_no_picture):
    """The dialog may be open already."""
    if user.front is user.window:
        user.click("Send again")
    user.type("To", address)
    look("send-again")
    user.finish("Send")


def export_record(user, workbook):
    user.type("Search packets", "")
    user.click("Export")
    user.pick(workbook.with_suffix(""))
    user.until(workbook.exists)


def restore_version(user, version, change, look=_no_picture):
    """In the open History dialog, which must say that restoring makes this change."""
    user.select("Versions", version)
    user.until(lambda: change in user.find("Changes").toPlainText())
    look("history")
    user.finish("Restore this version")


def export_profile(user, path):
    user.click("Export")
    user.pick(path)
    user.sees("Exported ")


def import_profile(user, path):
    """Up to the dialog's questions."""
    user.menu("Import…")
    user.pick(path)
    user.sees("It is switched off at first")
