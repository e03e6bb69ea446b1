"""The trials run here in the test's own process. tests/ui/test_steps_tab.py runs them in theirs."""

import io
import random
import tomllib
import zipfile
from contextlib import closing
from datetime import date

import openpyxl
import pytest

from dispatcher_gui.app.recipes import recipes
from dispatcher_gui.app.window.column_choices import ColumnChoice, choices_of, with_choices
from dispatcher_gui.app.window.samples import questions, trials
from dispatcher_gui.app.window.samples.service import SampleService, origin_of
from dispatcher_gui.app.window.step_summaries import step_summary
from dispatcher_gui.model import plugins
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.recipes import Options, Rules

REPORT = "Account: A1\n\fAccount: A2\n\fAccount: A1\n"
READ = {"type": "fields", "read": [{"name": "account", "after": "Account:"}]}
SPLIT = {"type": "split", "by": "account"}
LOOKUP = {"type": "lookup", "name": "customer", "file": "list.csv", "match": {"account": "Account"}}


@pytest.fixture
def service(home):
    with closing(home.home_service()) as home_service, closing(SampleService(home_service)) as service:
        yield service


@pytest.fixture
def tried(home, service, tmp_path):
    """Gives the sample as it arrives, and after each step."""

    def trying(name, content, *steps, **keys):
        home.drop(f"inbox/{name}", content)
        data = {"source": {"type": "folder", "path": "inbox"}, "steps": [*steps], **keys}
        plan = service.plan("p", data, service.find("p", origin_of(data), None, connect=False))
        (folder := tmp_path / "trials").mkdir()
        return [trials.run(trial, [each.key for each in plan], folder, Rules(), 10**9) for trial in plan]

    return trying


def values(sample):
    return {".".join(field.path): field.values for field in sample.fields.fields}


def test_parts_get_their_fields_with_failures_first_and_passwords_masked(home, tried):
    home.write("list.csv", "Account,Email,Password\nA1,a@example.org,swordfish\n")
    unfinished_target = {"type": "email", "protect": "{{ customer.Password }}"}
    _, read, split, found = tried("run.txt", REPORT, READ, SPLIT, LOOKUP, targets=[unfinished_target])
    assert values(read) == {"account": ("A1", "A2")}
    assert [part.file.read().count(b"Account") for part in split.parts] == [2, 1]
    assert [(part.name, bool(part.problem)) for part in found.parts] == [
        ("run-A2.txt", True),
        ("run-A1.txt", False),
    ]
    assert values(found)["customer.Email"] == ("a@example.org",)
    assert "swordfish" not in repr(found)
    assert home.names("inbox") == ["run.txt"]


def test_pages_that_disagree_fail_without_a_split_and_still_show_their_values(tried):
    _, read = tried("run.txt", REPORT, READ)
    assert '"A1" on page 1 and "A2" on page 2' in read.problem
    assert read.page_fields["account"].values == (("A1",), ("A2",), ("A1",))


def test_a_failing_table_step_names_the_files_own_line_and_shows_what_reached_it(tried):
    steps = {"type": "rows", "where": "Code <> 'A'"}, {"type": "check", "required": ["Price"]}
    _, _, checked = tried("a.csv", "List\n\nCode,Price\nA,1\nB,2\nC,\n", *steps)
    assert '"Price" is blank in line 6' in checked.problem
    assert checked.table.rows == [["B", "2"], ["C", ""]]


def test_the_steps_before_a_wrong_one_are_tried_whatever_else_is_wrong(tried):
    steps = {"type": "rows", "sort": ["N desc"]}, {"type": "rows", "where": "N >"}, {"type": "approve"}
    samples = tried(
        "a.csv", "N,M\n1,a\n2,b\n", *steps, cron="never", targets=[{"type": "nothing", "sheet": []}]
    )
    assert [sample.table.rows[0][0] for sample in samples] == ["1", "2"]


def test_a_chosen_file_is_read_as_a_source_says_that_has_no_folder_yet(home, service):
    path = home.write("a.csv", "Kód;Cena\nčep;1\n".encode("cp1250"))
    data = {"source": {"type": "folder", "encoding": "cp1250"}}
    [arrival] = service.plan("p", data, service.find("p", origin_of(data), home / path, connect=False))
    assert questions.first_rows(arrival.given.whole.file, Options(), Rules()).rows == [["čep", "1"]]


def test_an_archives_files_are_unpacked_and_split_before_the_first_step(tried):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        writer.writestr("a.csv", "Depot,N\nLeeds,1\nYork,2\nLeeds,3\n")
    totals = {"type": "totals", "keep": [{"name": "All", "formula": "sum(N)"}]}
    arrived, added = tried("a.zip", archive.getvalue(), totals, unpack=True, split_by="Depot")
    assert (arrived.part_count, values(added)["row.All"]) == (2, ("4", "2"))


def test_a_workbooks_columns_are_known_as_numbers_and_dates(tried):
    book = openpyxl.Workbook()
    for row in ["Code", "Price", "Due"], ["0041", 2.5, date(2027, 3, 31)], ["0042", None, date(2027, 4, 1)]:
        book.active.append(row)
    book.save(out := io.BytesIO())
    [arrived] = tried("a.xlsx", out.getvalue())
    assert [column.kind for column in arrived.fields.columns] == ["text", "number", "date"]


def test_an_edit_repeats_only_the_steps_from_there_on_and_so_does_a_changed_list(home, service):
    home.drop("inbox/run.txt", REPORT)
    home.write("list.csv", "Account\nA1\n")
    data = {"source": {"type": "folder", "path": "inbox"}}
    packet = service.find("p", data, None, connect=False)

    def keys(*steps):
        return [trial.key for trial in service.plan("p", data | {"steps": [*steps]}, packet)]

    before = keys(READ, SPLIT, LOOKUP)
    edited = keys(READ, SPLIT | {"unmarked": "continue"}, LOOKUP)
    home.write("list.csv", "Account\nA1\nA2\n")
    for after, kept in (edited, 2), (keys(READ, SPLIT, LOOKUP), 3):
        assert after[:kept] == before[:kept] and not {*after[kept:]} & {*before}


@pytest.mark.parametrize("top", ["Prices;\n\n", '"Prices\nof March";\n', "sep=;\nPrices;\n"])
def test_the_number_beside_a_row_is_the_one_that_makes_it_the_header(tried, tmp_path, top):
    content = f"{top}2026;2027\n1;2\n"
    rows = questions.top_rows(File.of("a.csv", content.encode()), Options(), Rules(), Spool(str(tmp_path)))
    [number] = [row.number for row in rows if row.cells == ["2026", "2027"]]
    [arrived] = tried("a.csv", content, source={"type": "folder", "path": "inbox", "header": number})
    assert ([each.name for each in arrived.table.columns], arrived.table.rows) == (
        ["2026", "2027"],
        [["1", "2"]],
    )


@pytest.mark.parametrize("encoding", ["cp1250", "cp852", "utf-8", "utf-16", "utf-16-le"])
def test_a_files_own_encoding_is_among_the_previews_however_late_its_first_accent(encoding):
    file = File.of(
        "a.csv", ("a;1\n" * (40_000 if "16" not in encoding else 5) + "Šroub;2\n").encode(encoding)
    )
    previews = {each.encoding: each.words for each in questions.encoding_previews(file, Rules(), Spool(""))}
    assert previews[encoding] == "Šroub"


def test_any_choice_of_columns_reads_back_as_it_was_made():
    chance, columns = random.Random(4), ["A", "B", "C", "D"]
    for _ in range(300):
        choices = [ColumnChoice(chance.choice([name, name, f"{name}2"]), name) for name in columns]
        choices.append(ColumnChoice("Sum", formula="A + B"))
        kept = chance.sample(choices, chance.randint(1, 5))
        kept = kept if chance.random() < 0.5 else [each for each in choices if each in kept]
        step = with_choices(chance.choice([{}, {"drop": ["A"]}]), kept, columns)
        read = choices_of(step, columns)
        assert [each for each in read if each.is_kept] == kept
        assert sorted(each.source for each in read if each.source) == columns


def test_a_step_that_drops_columns_stays_one_when_another_is_unticked():
    choices = [ColumnChoice("A", "A"), ColumnChoice("B", "B", is_kept=False)]
    assert with_choices({"drop": ["C"]}, choices, ["A", "B", "C"]) == {"drop": ["B", "C"]}


def test_each_recipes_steps_have_a_summary_without_code():
    steps = [
        step
        for recipe in recipes()
        for step in tomllib.loads(recipe.profile.read_text("utf-8")).get("steps", [])
    ]
    assert steps
    for summary in map(step_summary, steps):
        assert summary != "Not set up yet." and not {*summary} & {*"{}[]=<>\n"}, summary


def test_a_summary_is_given_whatever_a_steps_keys_hold():
    chance = random.Random(7)
    odd = [None, 0, 3, True, "", "x", [], [""], [3], [{}], [{"name": 1}], [[1]], {}, {"a": []}]
    for name in plugins.names("steps"):
        keys = [
            field.alias or key
            for key, field in plugins.load("steps", name).settings_model.model_fields.items()
        ]
        for _ in range(100):
            table = {key: chance.choice(odd) for key in chance.sample(keys, chance.randint(0, len(keys)))}
            assert step_summary({"type": name, **table}).endswith(".")
