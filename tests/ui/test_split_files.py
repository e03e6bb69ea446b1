"""A split file in the list of packets, and what every row offers."""

from unittest.mock import ANY

from PySide6.QtGui import QGuiApplication


def test_a_split_file_is_one_row_that_opens_into_its_parts_as_they_are_scrolled_to(home, open_window):
    target = {"type": "folder", "name": "Archive", "path": "out", "filename": "{{ row.cost | money }}.csv"}
    home.profile("in", split_by="account", targets=[target])
    lines = [f"{number:04},{'lots' if number == 107 else number}\n" for number in range(1, 151)]
    home.drop("in/statements.csv", "account,cost\n" + "".join(lines))
    home.once()
    user = open_window()
    user.tab("Packets")
    user.shows_rows("Packets", [["Error", "statements.csv", "149 of 150, 1 failed"]], slice(0, 3))
    user.open_row("Packets", "statements.csv")
    user.until(lambda: user.rows("Packets")[-1][1] == "50 more…")
    assert [row[:3] for row in user.rows("Packets")[1:3]] == [
        ["Error", "0107", ANY],
        ["Done", "0001", "Archive"],
    ]
    user.find("Packets").scrollToBottom()
    user.until(lambda: user.rows("Packets")[-1][1] == "0150")

    user.choose("State", "Errors only")
    user.shows_rows("Packets", [["Error", "statements.csv"], ["Error", "0107"]])
    user.choose("State", "Done")
    user.sees("1–100 of 149")
    user.choose("State", "All states")
    user.open_row("Packets", "statements.csv")
    user.shows_rows("Packets", [["Error", "statements.csv"]])
    user.window.workspace.context.packet_wanted.emit(141)
    user.until(lambda: [item.text(1) for item in user.find("Packets").selectedItems()] == ["0140"])

    user.type("Search packets", "statements-0033")
    user.shows_rows("Packets", [["Done", "statements-0033.csv", "Archive"]], slice(0, 3))
    user.select("Packets", "0033")
    user.sees("Delivered to")
    user.type("Search packets", "nothing like it")
    user.sees("Select a packet to see")


def test_rows_are_copied_as_cells_that_are_no_formulas_and_have_a_menu(home, open_window):
    home.profile("in", targets=[{"type": "folder", "path": "out", "template": "gone.tml"}])
    home.drop("in/=1+1.txt")
    home.once()
    user, clipboard = open_window(), QGuiApplication.clipboard()
    user.tab("Packets")
    user.select("Packets", "1+1")
    user.keys("Ctrl+C")
    assert clipboard.text().startswith("Error\t'=1+1.txt\t\tin\t")
    user.tab("Notifications")
    user.right_click("Notifications", "gone.tml")
    user.pick_from_menu("Copy “Message” only")
    assert clipboard.text().startswith("'=1+1.txt failed:")
    user.tab("Packets")
    user.right_click("Packets", "1+1")
    user.pick_from_menu("Discard…")
    user.finish("Discard")
    user.shows_rows("Packets", [["Discarded", "=1+1.txt"]])
