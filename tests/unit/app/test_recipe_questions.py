"""Each recipe's questions, answered as a user with files of their own would."""

import json
import re
from contextlib import closing

import pypdfium2
import pytest
from PIL import Image

from dispatcher_gui.app.dry_run import open_dry_run
from dispatcher_gui.app.questions.own_files import likeliest
from dispatcher_gui.app.questions.recipe_setup import RecipeSetup
from dispatcher_gui.app.recipes import recipes

BY_KEY = {recipe.key: recipe for recipe in recipes()}
MAIL = {"mail_sender": "us@ourfirm.test", "mail_host": "mail.ourfirm.test"}
TEXTS = {
    "url": "sftp://bank.test/in",
    "supplier_url": "sftp://supplier.test/out",
    "share_url": "smb://files.test/share",
    **dict.fromkeys(("page", "partner", "carrier"), "https://partner.test/here"),
    "history": "past",
    **MAIL,
}


@pytest.fixture
def setup_of(home):
    home.model.create()
    with home.home_service() as home_service:
        yield lambda key: RecipeSetup(BY_KEY[key], home_service)


def typed(setup):
    return [question for question in setup.questions if question.kind != "sign_in"]


def answer_to(question, home):
    bank_key = BY_KEY["bank-file"].folder / "samples/bank/bank-public-key.asc"
    ending = {"letterhead": "pdf", "picture": "png"}.get(question.kind, "dat")
    by_kind = {
        "text": TEXTS.get(question.key, "ours"),
        "number": 7,
        "flag": True,
        "addresses": "them@theirs.test",
        "password": "env:OURS",
        "folder": f"our {question.key}",
        "public_key": str(bank_key),
        "field": {"name": question.key, "after": "Ours:"},
        "column": f"Our {question.key}",
        "printer": "socket://127.0.0.1:9100",
        "database": "postgresql://db.test/ours",
        "query": "SELECT 1",
        "shares": {"//ours/share": {"path": "shared"}},
        "encryption": "tls",
    }
    return by_kind.get(question.kind) or str(home.write(f"ours/{question.key}.{ending}", "ours"))


@pytest.mark.parametrize("leaves_blank", [False, True], ids=["all", "the required"])
@pytest.mark.parametrize("key", BY_KEY)
def test_the_answers_give_a_valid_profile_with_nothing_left_of_the_example(home, setup_of, key, leaves_blank):
    setup = setup_of(key)
    is_login = re.compile("username|(?<!mail_)password").search
    answers = {
        question.key: answer_to(question, home)
        for question in typed(setup)
        if question.is_required or not leaves_blank or (is_login(question.key) and question.kind != "column")
    }
    assert answers and setup.mistakes(answers, setup.questions) == setup.problems(answers) == []
    assert not home.names("templates") and not (home / "keys").exists()

    profile = setup.save(answers, [])
    templates = [path.read_text() for path in home.model.templates.glob("*.tml")]
    written = json.dumps({**profile, "description": ""}) + "".join(templates)
    assert not re.search(r'(?i)example|keyring:|sqlite:|"office"|Depot|Account no|£', written)
    for folder in (value for name, value in answers.items() if name in ("folder", "output")):
        assert folder in written


def preview_of(setup, home, answers):
    assert setup.mistakes(answers, setup.questions) == setup.problems(answers) == []
    with open_dry_run(home.model) as dry_run:
        preview = setup.preview(answers, dry_run, None)
        return preview.all_problems(), [
            (message, message.outputs[0].read()) for message in preview.all_messages()
        ]


def text_of(pdf):
    return " ".join(pypdfium2.PdfDocument(pdf)[0].get_textpage().get_text_range().split())


def test_statements_come_of_other_columns_with_the_firms_own_name_and_logo(home, setup_of):
    rows = "Nr;Firma;E-Mail;Tag;Betrag\n7;Alt;a@x.test;31.03.2026;1.200,50\n9;Neu;n@x.test;30.03.2026;3,00\n"
    Image.new("RGB", (60, 20), "red").save(home.write("logo #1.png", ""))
    firm = 'O\'Neil "{{ 1/0 }}" <b>& Co'
    answers = MAIL | {
        "folder": "in",
        "output": "out {{ x }}",
        "sample": str(home.write("in/Auszug.csv", rows + "7;Alt;a@x.test;31.03.2026;-200,00\n")),
        "account": "Nr",
        "customer": "Firma",
        "email": "E-Mail",
        "date": "Tag",
        "charge": "Betrag",
        "firm": firm,
        "logo": "logo #1.png",
        "currency": "€",
    }
    problems, sent = preview_of(setup_of("customer-statements"), home, answers)
    mails = {message.recipients[0]: (message, pdf) for message, pdf in sent if message.type == "email"}
    assert not problems and [*mails] == ["a@x.test", "n@x.test"]
    message, pdf = mails["a@x.test"]
    assert firm in text_of(pdf) and "Please pay €1,000.50" in text_of(pdf) and "Neu" not in text_of(pdf)
    assert any(
        each.type == pypdfium2.raw.FPDF_PAGEOBJ_IMAGE for each in pypdfium2.PdfDocument(pdf)[0].get_objects()
    )
    assert firm.encode() in message.copies[0].read()
    assert "out {{ x }}" in str(sent[0][0].lines)


def test_an_invoice_has_the_rate_of_vat_that_was_given_even_if_it_is_nothing(home, setup_of):
    sample = home.write("in/a.csv", "No,On,By,To,What,N,Each\n5,2026-03-02,2026-04-01,Us,Tea,4,2.50\n")
    keys = "invoice", "date", "due", "customer", "item", "quantity", "price"
    answers = dict(zip(keys, ["No", "On", "By", "To", "What", "N", "Each"], strict=True))
    answers |= {"folder": "in", "output": "out", "sample": str(sample), "firm": "Us", "currency": "$"}
    for rate, total in (0, "10.00"), (7.7, "10.77"):
        _, [(_, pdf)] = preview_of(setup_of("pdf-invoices"), home, answers | {"tax_rate": rate})
        assert f"VAT at {rate}%" in text_of(pdf) and f"Total due ${total}" in text_of(pdf)


def test_a_price_list_needs_no_status_or_discount(home, setup_of):
    sample = home.write("in/a.csv", "Spring prices\n\nArt,Text,EUR\n007,Tea,2.50\n008,Rice,1.25\n")
    answers = {"folder": "in", "output": "out", "sample": str(sample)}
    answers |= {"code": "Art", "description": "Text", "list_price": "EUR"}
    _, [(_, csv)] = preview_of(setup_of("price-list"), home, answers)
    assert csv.decode("utf-8-sig").split("\r\n")[:3] == [
        "SKU,Name,Net price",
        "007,Tea,2.50",
        "008,Rice,1.25",
    ]


def test_without_a_printer_a_customer_with_no_address_is_an_error(home, setup_of):
    answers = MAIL | {
        "folder": "in",
        "output": "out",
        "sample": str(home.write("in/run.txt", "No: 1\n\fNo: 2\n")),
        "list": str(home.write("list.csv", "n,items\n1,a@x.test\n2,\n")),
        "account": {"name": "account", "after": "No:"},
        "list_account": "n",
        "email": "items",
        "firm": "Us",
    }
    problems, sent = preview_of(setup_of("month-end-report"), home, answers)
    assert len(problems) == 1
    assert [message.recipients for message, _ in sent if message.type == "email"] == [["a@x.test"]]


def test_a_list_in_the_watched_folder_is_refused_if_it_would_be_taken(home, setup_of):
    setup = setup_of("month-end-report")
    answers = {question.key: answer_to(question, home) for question in typed(setup)}
    answers |= {"folder": "in", "sample": "in/run.txt", "list": "in/list.txt"}
    assert [problem.where for problem in setup.problems(answers)] == [("list",)]


def test_a_second_profile_leaves_the_first_ones_letterhead_alone(home, setup_of):
    setup = setup_of("month-end-report")
    answers = {question.key: answer_to(question, home) for question in typed(setup)}
    first = setup.save(answers, [])
    home.write(answers["letterhead"], "another")
    second = setup.save(answers, [first["name"]])
    names = [profile["targets"][0]["letterhead"] for profile in (first, second)]
    assert [(home / "templates" / name).read_text() for name in names] == ["ours", "another"]
    assert second["name"] == f"{first['name']} (2)"


def test_the_columns_of_a_list_come_from_under_its_title(home, setup_of):
    home.write("list.csv", "Our customers\n\nAccount,E-mail,Town\n1,a@x.test,Ely\n2,b@x.test,Rye\n")
    with closing(setup_of("payslips").own_files) as files:
        assert files.columns("list.csv") == ["Account", "E-mail", "Town"]


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        (["Invoice no:", "Account no:"], "Account no:"),
        (["Bank account", "Customer"], "Customer"),
        (["Account", "Account no"], None),
        (["Account manager", "Town"], None),
    ],
)
def test_a_name_is_suggested_only_when_there_is_no_doubt(names, wanted):
    assert likeliest(names, ["account", "customer"]) == wanted


@pytest.mark.parametrize("key", ["month-end-invoices", "month-end-report"])
def test_month_end_statements_are_not_called_invoices(home, setup_of, key):
    setup = setup_of(key)
    profile = setup.save({question.key: answer_to(question, home) for question in typed(setup)}, [])
    assert "invoice" not in json.dumps(profile).replace(str(home.root), "").lower()
    assert profile["targets"][0]["subject"].startswith("Your statement for")


def test_the_folder_for_each_year_is_written_with_the_separator_of_the_chosen_folder(home, setup_of):
    answers = MAIL | {"folder": "in", "output": str(home / "Filed"), "to": "them@theirs.test"}
    profile = setup_of("file-and-mail").save(answers, [])
    assert profile["targets"][0]["path"] == str(home / "Filed" / "{{ date.year }}")
