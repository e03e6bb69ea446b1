"""Setting up steps by pointing at a sample, and two whole jobs from an empty home, with and without a recipe."""

import openpyxl
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from dispatcher_gui.ui.widgets.picker import FilePicker
from tests.support.page_steps import drawn, scan
from tests.support.pages import saved
from tests.ui.driver import LEFT, column_titles, settle
from tests.ui.mouse_user import MouseUser
from tests.ui.steps_driver import drag, saved_profile

STOCK = [(f"A{n}0", f"Bolt M{n}", 10 * n, n + 0.25) for n in range(1, 9)]


def invoice(account, page="Page 1 of 2"):
    return [
        (60, 70, f"Firm {account}"),
        (60, 82, "Leeds"),
        (350, 70, f"Account no: {account}"),
        (350, 100, page),
    ]


RUN = [
    invoice("0041"),
    invoice("0041", "Page 2 of 2"),
    [(60, 70, "Terms of sale")],
    invoice("0042", "Page 1 of 1"),
]


def listed(user):
    model = user.find("Value on each page").model()
    return [[model.index(r, c).data() for c in range(model.columnCount())] for r in range(model.rowCount())]


def lists(user, wanted):
    user.until(lambda: listed(user) == wanted, f"the values {wanted}")


def click_ruler(user, character):
    ruler = user.find("Ruler")
    user.until(lambda: ruler.top.lines, "the report")
    settle()
    QTest.mouseClick(ruler, LEFT, pos=QPoint(round(ruler.x_of(character)), 38))


def shows_headings(user, wanted):
    table = user.find("Rows of the report")
    user.until(lambda: column_titles(table) == wanted)


@pytest.fixture
def user_at_run(home, open_window):
    home.drop("inbox/run.pdf", drawn(*RUN).read())
    home.profile("inbox")
    user = MouseUser(open_window())
    user.tab("Steps")
    return user


def test_clicked_and_boxed_values_are_listed_for_every_page_and_the_file_is_split(home, user_at_run):
    user = user_at_run
    user.click_word("no:")
    lists(user, [["3", "Not found"], ["1", "0041"], ["2", "0041"], ["4", "0042"]])
    user.click("Split here")
    user.sees("on page 3 of run.pdf")
    user.click("A page with no value belongs to the page before")
    lists(
        user,
        [["3", "1", "Not found"], ["1", "1 starts", "0041"], ["2", "1", "0041"], ["4", "2 starts", "0042"]],
    )
    user.select("Value on each page", "0042")
    user.sees("Part 2 starts here")
    user.type("Field's name", "our ref")
    QTest.keyClick(user.find("Field's name"), Qt.Key.Key_Return)
    assert saved_profile(user, home, "inbox")["steps"] == [
        {"type": "fields", "read": [{"name": "our_ref", "after": "Account no:"}]},
        {"type": "split", "by": "our_ref", "unmarked": "continue"},
    ]

    user.click("Don't split")
    user.click("Remove the field")
    canvas = user.find("Page")
    user.until(lambda: canvas.page)
    first, last = (canvas.on_screen(canvas.page.box_of(text)).toRect() for text in ("Firm", "Leeds"))
    drag(canvas, first.topLeft() - QPoint(4, 2), last.bottomRight() + QPoint(120, 2))
    user.until(lambda: ["4", "Firm 0042 Leeds"] in listed(user))
    user.click("Split at a heading")
    user.click_word("Page")
    user.sees("It is split into 2 parts.")
    fields, split = saved_profile(user, home, "inbox")["steps"]
    assert [*fields["read"][0]] == ["name", "area"]
    assert split == {"type": "split", "starts_at": "Page 1 of"}


@pytest.fixture
def documents(tmp_path, monkeypatch):
    for name in "Incoming", "Filed":
        (tmp_path / "Documents" / name).mkdir(parents=True)
    monkeypatch.setattr(FilePicker, "last_folder", tmp_path / "Documents")
    return tmp_path / "Documents"


def write_scans(home, documents):
    sheets = [
        scan((60, 60, "Goods received"), (300, 100, f"Your order: {number}")) for number in (58214, 77301)
    ]
    home.write(documents / "Incoming/scan0001.pdf", saved("s.pdf", *sheets, resolution=200).read(), age=3600)


def write_report(home, documents):
    rows = "".join(f"{code} {item:14}{count:5}{price:10}\r\n" for code, item, count, price in STOCK)
    report = (
        f"STOCK LIST                Page 1\r\n\r\nItem                Qty     Price\r\n{'-' * 33}\r\n{rows}\f"
    )
    home.write(documents / "Incoming/stock.txt", report.encode(), age=3600)


def open_recipe(open_window, documents, name):
    user = MouseUser(open_window())
    user.select("Recipes", name)
    user.click("Use this recipe")
    user.browse("Folder to watch", documents / "Incoming")
    return user


def start_from_nothing(open_window, documents):
    user = MouseUser(open_window())
    user.click("Start from nothing")
    user.browse("Folder", documents / "Incoming")
    user.finish("Next")
    user.tab("Steps")
    return user


def add_folder_target(user, documents):
    user.tab("Target Setup")
    user.click("Add target")
    user.browse("Folder", documents / "Filed")


def save_and_start(user):
    user.click("Save")
    user.sees("Saved Incoming")
    user.click("Start")
    user.sees("will be taken straight away")
    user.finish("Start")
    print(user.clicks, "clicks")


def test_scans_are_named_by_their_order_number(home, open_window, documents):
    write_scans(home, documents)
    user = start_from_nothing(open_window, documents)
    user.click("Recognise the text")
    user.until(lambda: (page := user.find("Page").page) and page.words, "the recognised text")
    user.click_word("58214")
    user.click("Split here")
    lists(user, [["1", "1 starts", "58214"], ["2", "2 starts", "77301"]])
    add_folder_target(user, documents)
    user.click("Insert File name")
    user.pick_from_menu("your_order\t58214, 77301")
    user.tab("Steps")
    user.type("Field's name", "order\n")
    assert user.window.workspace.drafts.current.data["targets"][0]["filename"] == "{{ order }}.{{ ext }}"
    save_and_start(user)
    user.until(
        lambda: sorted(path.name for path in documents.glob("Filed/[!.]*")) == ["58214.pdf", "77301.pdf"]
    )
    assert user.clicks <= 20


def test_a_reports_table_goes_into_excel_with_the_columns_set_on_the_ruler(home, open_window, documents):
    write_report(home, documents)
    user = start_from_nothing(open_window, documents)
    user.click("Make a table of it")
    shows_headings(user, ["Item", "Qty", "Price"])
    click_ruler(user, 4)
    user.fill("Name of column 2", "Description")
    shows_headings(user, ["Item", "Description", "Qty", "Price"])
    add_folder_target(user, documents)
    user.take("Convert to", "Excel")
    save_and_start(user)
    workbook = documents / "Filed/stock.xlsx"
    user.until(workbook.exists)
    assert [*openpyxl.load_workbook(workbook).active.values] == [
        ("Item", "Description", "Qty", "Price"),
        *STOCK,
    ]
    assert user.clicks <= 20


def finish_recipe(user):
    user.click("Preview")
    user.sees(" gives ")
    user.finish("Finish and start")
    user.sees("will be taken straight away")
    user.finish("Start")
    print(user.clicks, "clicks")


def test_the_recipe_names_scans_by_their_order_number(home, open_window, documents):
    write_scans(home, documents)
    user = open_recipe(open_window, documents, "Scanned delivery notes")
    user.sees("58214, 77301")
    finish_recipe(user)
    user.until(lambda: len([*documents.glob("Incoming/Filed/Order *.pdf")]) == 2)
    assert (documents / "Incoming/Filed/Order 77301.pdf").exists() and user.clicks <= 10


def test_the_recipe_puts_a_reports_table_into_excel(home, open_window, documents):
    write_report(home, documents)
    user = open_recipe(open_window, documents, "Report to Excel")
    finish_recipe(user)
    workbook = documents / "Incoming/Excel/stock.xlsx"
    user.until(workbook.exists)
    assert [*openpyxl.load_workbook(workbook).active.values][1:] == [
        (f"{a} {b}", c, d) for a, b, c, d in STOCK
    ]
    assert user.clicks <= 10


def test_a_cut_on_the_ruler_is_dragged_and_removed(home, open_window):
    home.drop("inbox/stock.txt", "".join(f"{code}{count:03}  {item}\n" for code, item, count, _ in STOCK))
    columns = [{"name": "Code", "start": 1, "width": 2}, {"name": "Count", "start": 3, "width": 5}]
    home.profile(
        "inbox", steps=[{"type": "table", "columns": [*columns, {"name": "Item", "start": 9, "width": 9}]}]
    )
    user = MouseUser(open_window())
    user.tab("Steps")
    QTest.mouseClick(user.find("Step 1"), LEFT, pos=QPoint(14, 14))
    click_ruler(user, 7)
    ruler = user.find("Ruler")
    drag(ruler, QPoint(round(ruler.x_of(2)), 70), QPoint(round(ruler.x_of(3)), 70))
    user.until(lambda: user.rows("Rows of the report")[:1] == [["A10", "010", "Bolt M1"]])
    assert saved_profile(user, home, "inbox")["steps"][0]["columns"] == [
        {"name": "Code", "start": 1, "width": 3},
        {"name": "Count", "start": 4, "width": 5},
        {"name": "Item", "start": 9, "width": 9},
    ]
