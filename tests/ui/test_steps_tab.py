import io
import sqlite3
from contextlib import closing

import openpyxl
import psutil
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from dispatcher_gui.app.window.connector_info import kinds, title_of
from dispatcher_gui.model import plugins
from dispatcher_gui.model.field_shapes import fields_of
from dispatcher_gui.ui.widgets.picker import FilePicker
from tests.ui.driver import pause
from tests.ui.mouse_user import MouseUser
from tests.ui.steps_driver import (
    add_step,
    drag,
    drag_heading,
    open_card,
    open_form,
    rename_heading,
    saved_profile,
    shows_columns,
    tick_heading,
    wait_for_sample,
)

READ = {"type": "fields", "read": [{"name": "account", "after": "Account no:"}]}
REPORT = "".join(f"Account no: {account}\n\f" for account in ("K1", "K2", "K2", "K3"))


def price_list(*rows):
    book = openpyxl.Workbook()
    title = [["Müller & Söhne GmbH"], ["Price list, valid from 1 March"], []]
    for row in *title, ["Description", "Art. no.", "List price", "Discount %", "Status"], *rows:
        book.active.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def words_on(user, card):
    return "\n".join(label.text() for label in user.find(card).findChildren(QLabel) if label.isVisible())


def test_a_suppliers_price_list_is_reshaped_and_checked_for_the_erp(home, open_window, tmp_path, monkeypatch):
    for name in "From supplier", "ERP import":
        (tmp_path / "Documents" / name).mkdir(parents=True)
    monkeypatch.setattr(FilePicker, "last_folder", documents := tmp_path / "Documents")
    rows = (
        ["Bolt", "0041", 12.5, 10, "active"],
        ["Nut", "0042", 3, 5, "discontinued"],
        ["Washer", "0043", 0.99, None, "new"],
    )
    home.write(documents / "From supplier/March.xlsx", price_list(*rows), age=3600)
    user = MouseUser(open_window())
    user.click("New")
    user.fill("Name", "Prices")
    user.finish("Next")
    user.browse("Folder", documents / "From supplier")
    user.tab("Steps")
    user.sees("As it arrives: 3 rows")

    add_step(user, "Filter and sort rows")
    user.click("Add to Keep rows where")
    user.take("Field to compare", "Status")
    user.take("Comparison", "is not")
    user.fill("Value to compare with", "discontinued")
    user.sees("After step 1: 2 rows")

    add_step(user, "Check the table")
    user.click("Never blank: List price")
    user.click("Never repeated: Art. no.")
    wait_for_sample(user)

    tick_heading(user, "Status")
    rename_heading(user, "Art. no.", "SKU")
    drag_heading(user, "SKU", onto="Description")
    tick_heading(user, "List price")
    tick_heading(user, "Discount %")
    user.click("Add formula")
    user.fill("Column name", "Net")
    user.select("Columns", "List price")
    user.click("×")
    user.click("( )")
    QTest.keyClicks(user.find("Formula"), "100 - ")
    user.select("Columns", "Discount %")
    user.select("Functions", "Count a blank as 0")
    QTest.keyClick(user.find("Formula"), Qt.Key.Key_End)
    QTest.keyClicks(user.find("Formula"), " / 100")
    user.select("Functions", "Round to 2 decimals")
    user.shows_rows("Results", [["12.5", "10", "11.25"], ["0.99", "", "0.99"]], slice(3))
    user.finish("Keep")
    shows_columns(
        user, {"SKU": ["0041", "0043"], "Description": ["Bolt", "Washer"], "Net": ["11.25", "0.99"]}
    )
    user.sees("Keeps SKU and Description; works out Net.")

    user.tab("Target Setup")
    user.click("Add target")
    user.browse("Folder", documents / "ERP import")
    user.take("Convert to", "Comma")
    user.click("Save")
    user.click("Start")
    user.sees("will be taken")
    user.finish("Start")
    print(user.clicks, "clicks")
    assert user.clicks <= 45
    user.until((documents / "ERP import/March.csv").exists)
    lines = (documents / "ERP import/March.csv").read_text("utf-8-sig").splitlines()
    assert lines == ["SKU,Description,Net", "0041,Bolt,11.25", "0043,Washer,0.99"]

    home.write(documents / "From supplier/April.xlsx", price_list(rows[0], rows[0]), age=3600)
    user.until(lambda: "Packets (1 error)" in user.tabs())
    assert [path.name for path in (documents / "ERP import").iterdir()] == ["March.csv"]


def test_a_lookup_is_set_up_from_drop_downs_and_names_the_parts_that_would_fail(home, open_window):
    home.drop("inbox/run.txt", REPORT)
    home.write("Customers.csv", "No,Email\nK1,one@example.org\nK2,two@example.org\n")
    home.profile("inbox", steps=[READ])
    user = open_window()
    user.tab("Steps")
    user.until(lambda: "split it after this step" in words_on(user, "Step 1"))
    add_step(user, "Split")
    user.sees("After step 2: 3 parts")
    assert "split it after" not in user.text()

    add_step(user, "Look up in a list")
    user.click("Browse for List")
    user.pick(home / "Customers.csv")
    user.choose("Column of the list", "No")
    user.choose("Find the row where", "account")
    user.until(
        lambda: '1 of 3 parts would fail. Customers.csv has no row for No "K3"' in words_on(user, "Step 3")
    )
    user.select("Parts of the sample", "two@example.org")
    user.until(lambda: user.find("Contents").toPlainText().count("K2") == 2)
    add_step(user, "Wait for approval")
    assert saved_profile(user, home, "inbox")["steps"][1:] == [
        {"type": "split", "by": "account"},
        {"type": "lookup", "file": "Customers.csv", "name": "customer", "match": {"account": "No"}},
        {"type": "approve"},
    ]


def test_a_database_is_asked_only_when_the_user_says_so_and_a_column_of_the_same_name_is_matched(
    home, open_window
):
    home.drop("inbox/order.csv", "sku,qty\nA1,2\n")
    home.profile("inbox")
    with closing(sqlite3.connect(home / "erp.db")) as database:
        database.executescript("CREATE TABLE items (SKU, name); INSERT INTO items VALUES ('A1', 'Bolt')")
    user = open_window()
    user.tab("Steps")
    add_step(user, "Look up in a list")
    user.choose("How", "In a database")
    user.type("Database", "sqlite:///erp.db")
    user.type("Query", "SELECT * FROM items")
    wait_for_sample(user)
    pause(300)
    assert not user.find("Column of the list").count()
    user.click("Ask the database")
    shows_columns(user, {"sku": ["A1"], "qty": ["2"], "name": ["Bolt"]})


def test_a_checks_rule_and_control_total_are_chosen_and_a_failure_shows_on_its_card(home, open_window):
    home.drop("inbox/pay.csv", "Payee,Town,Amount\nAnn,York,5.00\nBob,Hull,0.00\nTotal,,5.00\n")
    home.profile("inbox")
    user = open_window()
    user.tab("Steps")
    add_step(user, "Check the table")
    user.click("Add rule")
    user.click("Add to In every row")
    user.choose("Field to compare", "Amount")
    user.until(lambda: user.window.workspace.drafts.current.problems)
    assert "?" not in words_on(user, "Step 1")
    user.choose("Comparison", "is more than")
    user.type("Value to compare with", "0")
    user.click("Add control total")
    user.choose("Add up", "Amount")
    user.until(lambda: "“Amount is more than 0” doesn't hold: line 3." in words_on(user, "Step 1"))
    [check] = saved_profile(user, home, "inbox")["steps"]
    assert (check["rules"], check["totals"]) == ([{"holds": '"Amount" > 0'}], [{"column": "Amount"}])


def test_steps_are_reordered_by_buttons_and_by_dragging_and_removed(home, open_window):
    home.profile("inbox", steps=[READ, {"type": "split", "pages": 2}, {"type": "approve"}])
    user = open_window()
    user.tab("Steps")
    user.sees("Reads account after “Account no:”.")
    steps = user.window.workspace.drafts.current

    def order():
        return [step["type"] for step in steps.data["steps"]]

    last, first = user.find("Step 3"), user.find("Step 1")
    drag(last, QPoint(20, 14), last.mapFromGlobal(first.mapToGlobal(QPoint(20, 2))))
    assert order() == ["approve", "fields", "split"]
    user.click("Move step 1 down")
    user.click("Move step 3 up")
    assert order() == ["fields", "split", "approve"]
    assert user.find("Every so many pages").text() == "2"
    user.click("Remove step 1")
    add_step(user, "Unpack archives")
    assert [step["type"] for step in saved_profile(user, home, "inbox")["steps"]] == [
        "unpack",
        "split",
        "approve",
    ]


def test_a_card_has_room_for_the_columns_that_its_sample_adds(home, open_window):
    home.drop("inbox/a.csv", "A,B,C,D,E\n1,2,3,4,5\n")
    home.profile("inbox", steps=[{"type": "columns", "keep": ["A"]}])
    user = open_window()
    user.tab("Steps")
    wait_for_sample(user)
    open_card(user, "Step 1")
    columns = open_form(user).form.editor("keep")
    assert columns.list.topLevelItemCount() == 5
    user.until(lambda: columns.list.geometry().bottom() < columns.add.y())


def test_saving_leads_to_the_step_that_is_unfinished(home, open_window):
    home.profile("inbox")
    user = open_window()
    user.tab("Steps")
    add_step(user, "Check the table")
    add_step(user, "Wait for approval")
    user.tab("Target Setup")
    user.click("Save")
    user.until(lambda: "Fill in this step, or remove it." in words_on(user, "Step 1"))
    user.find("Never blank")


def test_a_chosen_sample_gets_its_encoding_and_header_row_by_clicks(home, open_window):
    home.write("stock.csv", "Sklad;Brno\nZboží;2027\nšroub;1\nčep;2\nšroub;4\n".encode("cp852"))
    home.profile("inbox")
    user = open_window()
    user.tab("Steps")
    user.click("Choose a sample")
    user.pick(home / "stock.csv")
    user.click("Encoding")
    user.select("Encoding", "šroub   čep")
    user.click("Header row")
    user.select("Header row", "Zboží")
    shows_columns(user, {"Zboží": ["šroub", "čep", "šroub"], "2027": ["1", "2", "4"]})

    add_step(user, "Add up rows")
    user.click("One row for each: Zboží")
    user.click("Add total")
    user.pick_from_menu("Total 2027")
    wait_for_sample(user)
    add_step(user, "Filter and sort rows")
    user.choose("Sort by", "Total 2027")
    shows_columns(user, {"Zboží": ["čep", "šroub"], "Total 2027": ["2", "5"]})

    add_step(user, "Choose columns")
    user.select("Columns", "Total 2027")
    user.click("Move this column up")
    user.click("Change this column")
    user.type_in(name := user.find("Columns").focusWidget(), "All")
    QTest.keyClick(name, Qt.Key.Key_Return)
    shows_columns(user, {"All": ["2", "5"], "Zboží": ["čep", "šroub"]})
    user.tick_row("Columns", "Zboží")
    shows_columns(user, {"All": ["2", "5"]})

    user.click("Add formula")
    user.type("Formula", '"Zboží" * 2')
    user.sees('"čep"')
    user.click("Keep")
    user.sees("Give the column a name.")
    user.front.done(0)
    source = saved_profile(user, home, "inbox")["source"]
    assert (source["encoding"], source["header"]) == ("cp852", 2)


def test_every_step_has_a_field_for_each_key(home, open_window):
    home.profile("inbox")
    user = open_window()
    user.tab("Steps")
    for name, kind in kinds("steps").items():
        add_step(user, title_of("steps", name))
        form, offered = open_form(user), set()
        for way in range(form.way.count() or 1):
            if form.way.count():
                user.choose_in(form.way, way)
            offered |= {*form.form.titles}
        assert offered == {field.key for field in fields_of(kind.settings_model)}
        user.click("Remove step 1")


_WAITING_STEP = '''
import os, time
from pydantic import Field
from dispatcher_gui.steps.contract import Step, StepSettings

class Wait(Step):
    """Waits while a file exists."""
    title = "Wait for a file"

    class settings_model(StepSettings):
        path: str = Field(title="Its path")

    def run(self, packet):
        while packet.fields["account"] == "K2" and os.path.exists(self.settings.path):
            with open(self.settings.path, "w") as file:
                file.write(str(os.getpid()))
            time.sleep(0.2)
        return packet.with_fields({"waited": "yes"})
'''


@pytest.fixture
def waiting_step(tmp_path, monkeypatch):
    (info := tmp_path / "site/waiting-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: waiting\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[dispatcher.steps]\nwait = waiting_step:Wait\n")
    (info.parent / "waiting_step.py").write_text(_WAITING_STEP)
    monkeypatch.syspath_prepend(info.parent)
    caches = plugins._installed, plugins._points, plugins.load, kinds
    for cached in caches:
        cached.cache_clear()
    yield
    for cached in caches:
        cached.cache_clear()


def test_a_slow_plug_in_step_shows_its_progress_and_can_be_cancelled(home, waiting_step, open_window):
    home.drop("inbox/run.txt", REPORT)
    home.write("busy", "")
    home.profile("inbox", steps=[READ, {"type": "split", "by": "account"}])
    user = open_window()
    user.tab("Steps")
    add_step(user, "Wait for a file")
    user.find("Its path").insert(str(home / "busy"))
    user.sees("Its path: ")
    user.sees("Step 3: Wait for a file, 1 of 3 parts")
    process = int(user.until((home / "busy").read_text))
    user.click("Cancel")
    user.sees("Cancelled.")
    user.until(lambda: not psutil.pid_exists(process))
    (home / "busy").unlink()
    user.click("Go on")
    user.sees("After step 3: 3 parts")
    user.select("Parts of the sample", "yes")


def test_a_heading_that_is_changed_on_a_filter_goes_into_the_later_choice_of_columns(home, open_window):
    home.drop("inbox/prices.csv", "Item,Price,Status\na,1,Old\nb,2,OLD\nc,3,new\nd,4,\n")
    chosen = {"type": "columns", "keep": [{"name": "Price"}, {"name": "Item"}]}
    home.profile("inbox", steps=[{"type": "rows", "where": "Status <> 'x'"}, chosen])
    user = open_window()
    user.tab("Steps")
    open_card(user, "Step 1")
    user.type("Value to compare with", "Old")
    user.click("Capitals must match")
    shows_columns(user, {"Item": ["c", "d"], "Price": ["3", "4"], "Status": ["new", ""]})
    wait_for_sample(user)
    rename_heading(user, "Item", "SKU")
    shows_columns(user, {"Price": ["3", "4"], "SKU": ["c", "d"]})
    assert saved_profile(user, home, "inbox")["steps"][1:] == [
        {"type": "columns", "keep": [{"name": "Price"}, {"name": "SKU", "from": "Item"}]}
    ]


def test_a_workbooks_sheet_is_chosen_by_a_click_and_is_the_one_delivered(home, open_window):
    book = openpyxl.Workbook()
    for title, price in ("Last year", 1), ("This year", 2):
        sheet = book.create_sheet(title)
        sheet.append(["Item", "Price"])
        sheet.append(["Bolt", price])
    book.save(out := io.BytesIO())
    home.drop("inbox/prices.xlsx", out.getvalue())
    home.profile("inbox", targets=[{"type": "folder", "path": "out", "convert": "csv"}])
    user = open_window()
    user.tab("Steps")
    user.click("Sheet")
    user.select("Sheet", "This year")
    shows_columns(user, {"Item": ["Bolt"], "Price": ["2"]})
    assert saved_profile(user, home, "inbox")["source"]["sheet"] == "This year"
    user.click("Run now")
    user.sees("will be taken")
    user.finish("Run now")
    user.until((home / "out/prices.csv").exists)
    assert (home / "out/prices.csv").read_text("utf-8-sig").split() == ["Item,Price", "Bolt,2"]


def test_a_renamed_field_is_renamed_in_later_steps_and_targets(home, open_window):
    def users_of(field):
        steps = [
            {"type": "split", "by": field},
            {"type": "lookup", "name": "customer", "file": "list.csv", "match": {field: "account"}},
        ]
        target = {"type": "folder", "path": "account/{{ customer.account }}", "when": f"{field} != 'account'"}
        return steps, [target | {"filename": f"{{{{ {field} | upper }}}} {{{{ name }}}}"}]

    home.write("list.csv", "account,Email\nK1,a@example.com\n")
    steps, targets = users_of("account")
    home.profile("inbox", steps=[READ, *steps], targets=targets)
    user = open_window()
    user.tab("Steps")
    open_card(user, "Step 1")
    user.click("Open one of Values to read")
    name = user.find("Name")
    name.selectAll()
    QTest.keyClicks(name, "customer_no")  # On the way, it is the name of the lookup's row.
    saved = saved_profile(user, home, "inbox")
    assert (saved["steps"][1:], saved["targets"]) == users_of("customer_no")


def test_the_header_row_that_was_found_is_marked(home, open_window):
    home.write("stock.csv", "Stock list,\n\nItem,Count\nbolt,1\npin,2\n")
    home.profile("inbox")
    user = open_window()
    user.tab("Steps")
    user.click("Choose a sample")
    user.pick(home / "stock.csv")
    user.click("Header row")
    user.until(lambda: user.rows("Header row"))
    assert [item.text() for item in user.find("Header row").selectedItems()] == ["3", "Item", "Count"]


def test_a_web_sources_items_are_inserted_as_a_field(home, open_window):
    source = {"type": "http", "url": "http://127.0.0.1:9/parcels/", "items": ["A1", "B2"]}
    home.profile("web", source=source, poll="1h", enabled=False)
    user = open_window()
    user.tab("Source Setup")
    user.sees("can use the item as a field")
    user.click("Insert Address")
    user.pick_from_menu("item\tA1, B2")
    assert "{{ item }}" in user.window.workspace.drafts.current.data["source"]["url"]


def test_a_column_that_is_renamed_by_its_heading_is_renamed_in_later_steps(home, open_window):
    home.write("stock.csv", "Item,Count\nbolt,1\npin,2\n")
    target = {"type": "folder", "path": "out/{{ row.Item }}"}
    home.profile("inbox", steps=[{"type": "split", "by": "Item"}], targets=[target])
    user = open_window()
    user.tab("Steps")
    user.click("Choose a sample")
    user.pick(home / "stock.csv")
    shows_columns(user, {"Item": ["bolt", "pin"], "Count": ["1", "2"]})
    user.find("Sample table").horizontalHeader().opened.emit(0)
    QTest.keyClicks(user.find("New name"), "Part\r")
    saved = saved_profile(user, home, "inbox")
    assert (saved["steps"][1]["by"], saved["targets"][0]["path"]) == ("Part", "out/{{ row.Part }}")
