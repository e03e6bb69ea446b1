import sqlite3
import tomllib
from contextlib import closing

import pytest
from PySide6.QtWidgets import QAbstractButton

from dispatcher_gui.app.recipes import recipes
from dispatcher_gui.app.window.connector_info import kinds, title_of
from dispatcher_gui.app.window.step_summaries import as_records
from dispatcher_gui.engine.profiles import TABLE_KEYS
from dispatcher_gui.model import plugins
from dispatcher_gui.model.profiles import ProfileSettings
from dispatcher_gui.ui.forms import editors, form, rows, union_editor
from dispatcher_gui.ui.forms.conditions import ConditionEditor
from dispatcher_gui.ui.forms.schedule import ScheduleEditor
from dispatcher_gui.ui.forms.secret import SecretEditor
from dispatcher_gui.ui.profiles.connector import ConnectorPanel
from dispatcher_gui.ui.steps.forms.columns import ColumnsEditor
from dispatcher_gui.ui.steps.forms.names import NameEditor, TicksEditor
from dispatcher_gui.ui.steps.forms.pairs import MatchEditor
from dispatcher_gui.ui.steps.forms.records import RecordsEditor
from tests.ui.driver import press
from tests.ui.steps_driver import add_step, open_form


def new_profile(user, name):
    user.click("New")
    user.type("Name", name)
    user.finish("Next")
    user.sees(f"{name} is new")


def test_the_first_start_offers_recipes_that_work_on_their_samples(home, open_window):
    user = open_window()
    user.sees("Welcome to Dispatcher")
    user.find("Try the demo")
    user.select("Recipes", "Stock reports")
    user.click("Just try it")
    user.click("Use this recipe")
    user.click("Start")
    user.sees("2 files will be taken")
    user.finish("Start")
    user.shows_rows("Profiles", [["Stock reports", "2 today"]])


def test_a_folder_profile_with_a_template_is_made_from_nothing(home, open_window):
    home.drop("inbox/stock_2026-02-27.csv", "sku,cost\nBolt,1\n")
    user = open_window()
    new_profile(user, "Stock")
    user.type("Folder", "inbox")
    user.type("Date decoding", "stock_YYYY-MM-DD")
    user.tab("Target Setup")
    user.click("Add target")
    user.type("Folder", "reports/{{ date.strftime('%Y-%m') }}")
    user.choose("Convert to", "Web page")
    user.click("Edit Template")
    user.type("Text", "<p>First: {{ rows[0].sku }}</p>")
    user.finish("Save")
    user.click("Save")
    user.click("Run now")
    user.sees("1 file will be taken")
    user.finish("Run now")
    user.until(lambda: home.names("reports/2026-02") == ["stock_2026-02-27.htm"])
    assert "First: Bolt" in (home / "reports/2026-02/stock_2026-02-27.htm").read_text()


def test_a_mail_profile_is_made_from_nothing(home, open_window, mail_server):
    user = open_window()
    user.click("Settings")
    user.select("Pages", "Mail")
    user.type("Mail server", "127.0.0.1")
    user.type("Port", str(mail_server.port))
    user.choose("Encryption", "None")
    user.type("Send as", "dispatch@example.com")
    user.finish("Save")
    new_profile(user, "Mail files")
    user.type("Folder", "outgoing")
    user.tab("Target Setup")
    user.click("Add target")
    user.choose("Select a target type", "E-mail")
    user.type("To", "accounts@example.org\nstores@example.org")
    user.type("Subject", "New file: {{ name }}")
    user.click("Save")
    user.click("Start")
    user.sees("Monitoring 1 of 1")
    home.drop("outgoing/a.txt", "hello")
    [mail] = user.until(lambda: mail_server.mails)
    assert (mail.message["Subject"], mail.attachments) == ("New file: a.txt", {"a.txt": b"hello"})
    assert mail.recipients == ["accounts@example.org", "stores@example.org"]


def test_a_sql_profile_is_made_from_nothing(home, open_window):
    with closing(sqlite3.connect(home / "orders.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE queue (id INTEGER PRIMARY KEY, xml_message, status, error_message)")
        database.execute("INSERT INTO queue VALUES (1, '<order/>', 'NONE', NULL)")
        user = open_window()
        new_profile(user, "Orders")
        user.choose("Select a source type", title_of("sources", "sql-queue"))
        fill(
            user, user.all(form.SettingsForm)[0], {"url": f"sqlite:///{home / 'orders.db'}", "table": "queue"}
        )
        user.tab("Target Setup")
        user.click("Add target")
        user.type("Folder", "out")
        user.click("Save")
        user.click("Start")
        user.until(lambda: database.execute("SELECT status FROM queue").fetchall() == [("DONE",)])
    assert [(home / "out" / name).read_text() for name in home.names("out")] == ["<order/>"]


def fill(user, shown, table):
    """Enters a table of a profile's file into a form, with keys and clicks."""
    for key, value in table.items():
        if shown.editor(key) is None:
            press(
                [
                    each
                    for each in shown.findChildren(QAbstractButton)
                    if each.accessibleName() == "More options"
                ][-1]
            )
        enter(user, shown.editor(key), value)


def enter(user, editor, value):
    if isinstance(editor, RecordsEditor):
        for record in as_records(value):
            press(editor.input)
            fill(user, editor.boxes[-1].form.form, record)
    elif isinstance(editor, TicksEditor):
        for name in value:
            user.type_in(editor.line, f"{name}\n")
    elif isinstance(editor, NameEditor):
        user.type_in(editor.box.lineEdit(), value)
    elif isinstance(editor, MatchEditor):
        [(ours, theirs)] = value.items()
        user.type_in(editor.lines[0].name.lineEdit(), ours)
        user.type_in(editor.lines[0].other.lineEdit(), theirs)
    elif isinstance(editor, ColumnsEditor):
        for entry in value:
            press(editor.add)
            user.type("Column name", entry["name"])
            user.type("Formula", entry.get("formula") or f'"{entry["from"]}"')
            user.finish("Keep")
    elif isinstance(editor, editors.FlagEditor):
        if editor.box.isChecked() != value:
            press(editor.box)
    elif isinstance(editor, editors.ChoiceEditor) and not editor.combo.isEditable():
        user.choose_in(editor.combo, editor.combo.values.index(value))
    elif isinstance(editor, SecretEditor):
        press(editor.findChildren(QAbstractButton)[0])
        user.choose("Keep it", "In an environment variable")
        user.type(editor.field.title, value.partition(":")[2])
        user.finish("Keep")
    elif isinstance(editor, form.SectionEditor):
        if editor.field.shape.optional:
            press(editor.input)
        fill(user, editor.form, value)
    elif isinstance(editor, union_editor.UnionEditor):
        position = [union_editor.fits(part, value) for part in editor.field.shape.parts].index(True)
        user.choose_in(editor.input, position)
        enter(user, editor.editors[position], value)
    elif isinstance(editor, rows.RowsEditor):
        for name, each in value.items() if isinstance(value, dict) else [(None, each) for each in value]:
            press(editor.input)
            if name is not None:
                enter(user, editor.rows[-1].name, name)
            enter(user, editor.rows[-1].editor, each)
    else:
        assert isinstance(editor, editors.LineEditor | editors.LinesEditor | ScheduleEditor | ConditionEditor)
        user.type_in(editor.input, "\n".join(map(str, value)) if isinstance(value, list) else str(value))


def meaning(profile):
    """What its keys come to. A secret is entered as an environment variable, whatever the recipe has."""

    def dumped(model, table):
        values = model.model_validate({k: v for k, v in table.items() if k not in ("type", *TABLE_KEYS)})
        return table.get("type"), values.model_dump_json().replace('"keyring:', '"env:').replace(
            '"file:', '"env:'
        )

    tables = [("sources", profile["source"])]
    tables += [(group, each) for group in ("steps", "targets") for each in profile.get(group, [])]
    connectors = [dumped(plugins.load(group, table["type"]).settings_model, table) for group, table in tables]
    return [dumped(ProfileSettings, profile), *connectors]


@pytest.mark.parametrize("recipe", recipes(), ids=lambda recipe: recipe.key)
def test_each_recipe_can_be_made_from_nothing(home, open_window, recipe):
    wanted = tomllib.loads(recipe.profile.read_text("utf-8"))
    for table in wanted.get("targets", []):
        if table["type"] == "profile":
            home.profile(table["profile"], source={"type": "manual"})
    others = home.names("profiles")
    user = open_window()
    user.click("New")
    fill(
        user,
        user.front.form,
        {key: value for key, value in wanted.items() if key not in TABLE_KEYS},
    )
    user.finish("Next")
    user.sees("is new")
    for number, table in enumerate([wanted["source"], *wanted.get("targets", [])]):
        if number:
            user.tab("Target Setup")
            user.click("Add target")
        panel = user.until(lambda: user.all(ConnectorPanel))[-1]
        user.choose_in(panel.combo, panel.combo.values.index(table["type"]))
        fill(user, panel.form, {key: value for key, value in table.items() if key != "type"})
    for table in wanted.get("steps", []):
        user.tab("Steps")
        add_step(user, title_of("steps", table["type"]))
        fill(user, open_form(user).form, {key: value for key, value in table.items() if key != "type"})
    user.click("Save")
    user.sees("Saved")
    [made] = {*home.names("profiles")} - {*others}
    assert meaning(tomllib.loads((home / "profiles" / made).read_text("utf-8"))) == meaning(wanted)


@pytest.mark.parametrize("group", ["sources", "targets"])
def test_every_connector_has_a_form_with_a_field_for_each_key(home, open_window, group):
    home.profile("inbox")
    user = open_window()
    user.tab(f"{group[:-1].capitalize()} Setup")
    user.find("Folder")
    [panel] = user.all(ConnectorPanel)
    for name, kind in kinds(group).items():
        user.choose_in(panel.combo, panel.combo.values.index(name))
        for fold in [each for each in user.all(QAbstractButton) if each.accessibleName() == "More options"]:
            press(fold)
        fields = kind.settings_model.model_fields
        assert [key for key, field in fields.items() if not panel.form.editor(field.alias or key)] == []
