"""The morning after: did they get it, send it again, and show the auditor."""

from datetime import date

from PySide6.QtWidgets import QAbstractButton

from tests.support import statements
from tests.support.statements import DAY, expire
from tests.ui import guides


def test_last_months_statement_is_found_sent_to_a_new_address_and_exported(
    home, mail_server, open_window, tmp_path
):
    statements.set_up(home, mail_server)
    home.once()
    statements.make_older(home, (date.today().day + 5) * DAY)
    home.drop("statements/april.csv", statements.BALANCES.replace("120.50", "99.00"))
    home.once()
    user = open_window()

    guides.find_packet(user, "Last month", "yard@example.com", "0107")
    user.sees("Statement for Müller Yard")
    user.sees("Your balance is 120.50.")
    user.click("Send again")
    user.type("To", "new at example.org")
    user.click("Send")
    user.sees("is not a mail address")
    user.type("To", "new@example")
    user.click("Send")
    user.sees("is not a complete mail address")
    guides.send_again(user, "new@example.org")
    user.until(lambda: len(mail_server.mails) == 5)
    assert (mail_server.mails[4].recipients, mail_server.mails[4].body().strip()) == (
        ["new@example.org"],
        "Your balance is 120.50.",
    )
    user.sees("asked to send it again to new@example.org")

    guides.export_record(user, tmp_path / "audit.xlsx")
    rows = statements.exported_rows(tmp_path / "audit.xlsx")
    assert sorted(row["Name"] for row in rows) == ["march-0003.csv"] * 4 + ["march-0107.csv"] * 4
    assert len(home.names("out")) == 4


def test_a_packet_whose_files_have_gone_is_found_and_says_so(home, mail_server, open_window):
    statements.set_up(home, mail_server)
    home.once()
    user = open_window()
    user.tab("Packets")
    user.type("Search packets", "mill@")
    user.until(lambda: "0003" in str(user.rows("Packets")))
    user.right_click("Packets", "0003")
    user.pick_from_menu("Send again to filed…")
    expire(home)
    user.click("Send")
    user.sees("its files have been deleted")
    user.finish("Cancel")
    user.type("Search packets", "yard@")
    user.select("Packets", "0107")
    user.sees("Its files have been deleted")
    user.sees("Statement for Müller Yard")
    offered = {button.text() for button in user.all(QAbstractButton)}
    assert not offered & {"Send again…", "Open", "Save…", "Run through again…"}
