"""Whole jobs from an empty home, on files that are nothing like the recipes' samples."""

import io
import re
import tomllib
from contextlib import closing

import openpyxl
import pypdfium2
import pytest
from reportlab.pdfgen.canvas import Canvas

from dispatcher_gui.app.demo_sftp_server import demo_sftp_server
from dispatcher_gui.system import secrets, tls
from dispatcher_gui.ui.widgets.picker import FilePicker
from tests.support.finishing import GnuPG
from tests.support.mail import MailServer, authority
from tests.support.printers import RawPort
from tests.support.windows import let_openssl_judge_certificates
from tests.ui import guides
from tests.ui.mouse_user import MouseUser

LOGIN = "accounts@ourfirm.example", "correct horse"


@pytest.fixture
def documents(home, tmp_path, monkeypatch):
    (folder := tmp_path / "Documents/Outgoing").mkdir(parents=True)
    monkeypatch.setattr(FilePicker, "last_folder", folder.parent)
    monkeypatch.setattr(secrets, "keyring_available", lambda: False)
    return folder.parent


@pytest.fixture
def firm_mail(tmp_path, monkeypatch):
    """A server that wants STARTTLS and a login, and whose authority this computer trusts."""
    with MailServer(security="starttls", login=LOGIN, folder=tmp_path) as server:
        authority().cert_pem.write_to_path(trusted := tmp_path / "trusted.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
        let_openssl_judge_certificates(monkeypatch)
        tls._openssl_context.cache_clear()
        yield server
    tls._openssl_context.cache_clear()


@pytest.fixture
def account(firm_mail):
    return guides.MailAccount(*LOGIN, f"127.0.0.1:{firm_mail.port}")


@pytest.fixture
def user(open_window, documents, firm_mail):
    return MouseUser(open_window())


def drop(home, path, content):
    home.write(path, content, age=3600)
    return path


def pdf_of(pages):
    """Each page is a list of (x, y, text)."""
    canvas = Canvas(out := io.BytesIO())
    for page in pages:
        for x, y, text in page:
            canvas.drawString(x, y, text)
        canvas.showPage()
    canvas.save()
    return out.getvalue()


def texts_of(pdf, password=None):
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(pdf, password)]


def test_a_csv_is_filed_as_pdf_and_mailed_in_ten_clicks(home, user, documents, firm_mail, account):
    drop(home, documents / "Outgoing/Week 12.csv", "Part;Stück\nBolt;12\n")
    guides.file_and_mail(user, documents / "Outgoing", "boss@example.org; audit@example.org", account)
    user.sees("Week 12.csv")
    assert not home.names("profiles") and not firm_mail.mails
    guides.start(user)

    [mail] = user.until(lambda: firm_mail.mails)
    [filed] = user.until(lambda: [*documents.glob("Outgoing/Filed/*/Week 12.pdf")])
    assert mail.recipients == ["boss@example.org", "audit@example.org"]
    assert "Bolt" in texts_of(filed)[0] and "Bolt" in texts_of(mail.attachments["Week 12.pdf"])[0]
    assert LOGIN[1] not in (home / "settings.toml").read_text()
    print(user.clicks, "clicks")
    assert user.clicks <= 10


def invoices_as_pdf(numbers):
    """Every tenth customer has a second page, without their number."""
    pages = []
    for number in numbers:
        heading = [(60, 700, f"Bill to Firm {number}"), (350, 700, "Client ref"), (430, 700, f"K{number}")]
        pages.append([*heading, (350, 680, f"Invoice: {number + 5000}"), (60, 80, "Bank account: 12345678")])
        if number % 10 == 0:
            pages.append([(60, 700, f"Carried forward for Firm {number}")])
    return "March run.pdf", pdf_of(pages)


def invoices_as_report(numbers):
    page = "\r\n" * 6 + "Firm {0:<30}  CUSTOMER NO.  K{0}\r\n\r\nTOTAL        {0}.50\r\n\f"
    return "INV0326.LST", "".join(map(page.format, numbers)).encode()


@pytest.mark.parametrize(
    ("recipe", "invoices", "customers"),
    [("from one PDF", invoices_as_pdf, 300), ("from a text report", invoices_as_report, 30)],
)
def test_the_month_end_run_is_approved_in_thirty_clicks(
    home, user, documents, firm_mail, account, recipe, invoices, customers
):
    numbers = range(101, 101 + customers)
    on_paper = [number for number in numbers if number % 25 == 0]
    name, content = invoices(numbers)
    drop(home, documents / "Outgoing" / name, content)
    book = openpyxl.Workbook()
    book.active.append(["Company", "Client code", "Bills go to"])
    for number in numbers:
        book.active.append(
            [f"Firm {number}", f"K{number}", "" if number in on_paper else f"{number}@example.org"]
        )
    book.save(documents / "Clients.xlsx")
    (documents / "Headed paper.pdf").write_bytes(pdf_of([[(60, 810, "Smith & Daughters")]]))

    with RawPort() as printer:
        guides.month_end_invoices(user, f"Month-end invoices {recipe}", documents / "Outgoing", customers)
        guides.month_end_customers(user, documents / "Clients.xlsx", "Client code", "Bills go to")
        guides.month_end_sending(
            user, "Smith & Daughters", documents / "Headed paper.pdf", printer.url, account
        )
        guides.start(user)
        user.find("Review")
        assert firm_mail.mails == printer.jobs == []
        guides.approve(user)
        print(user.clicks, "clicks")
        assert user.clicks <= 30
        user.until(lambda: len(firm_mail.mails) + len(printer.jobs) == customers)

    def firms_in(pdf):
        texts = texts_of(pdf)
        assert all("Smith & Daughters" in text for text in texts)
        return {int(number) for text in texts for number in re.findall(r"Firm (\d+)", text)}

    mailed = {mail.recipients[0]: firms_in(*mail.attachments.values()) for mail in firm_mail.mails}
    assert mailed == {f"{number}@example.org": {number} for number in numbers if number not in on_paper}
    assert sorted(min(firms_in(job[job.index(b"%PDF") :])) for job in printer.jobs) == on_paper
    body = next(mail for mail in firm_mail.mails if mail.recipients == ["101@example.org"]).body()
    assert body.split() == [
        "Dear",
        "Firm",
        "101,",
        "Your",
        "invoice",
        "is",
        "attached.",
        "Smith",
        "&",
        "Daughters",
    ]


def test_each_payslip_opens_only_with_its_own_password(home, user, documents, firm_mail, account):
    staff = {"0007": "Ann", "0012": "Bob", "0031": "Cem"}
    pages = [[(60, 760, "Pay advice"), (60, 700, name), (400, 760, number)] for number, name in staff.items()]
    drop(home, documents / "Outgoing/pay.pdf", pdf_of(pages))
    rows = [f"{number};{name}@example.org;secret of {name}\n" for number, name in staff.items()]
    (documents / "Staff.csv").write_text("Payroll No;E-Mail;Date of birth\n" + "".join(rows))

    guides.payslips(user, documents / "Outgoing", [*staff], documents / "Staff.csv", "Date of birth", account)
    guides.start(user)
    guides.approve(user)
    print(user.clicks, "clicks")

    user.until(lambda: len(firm_mail.mails) == 3)
    for mail in firm_mail.mails:
        name, slip = mail.recipients[0].partition("@")[0], mail.attachments["Payslip.pdf"]
        [text] = texts_of(slip, f"secret of {name}")
        assert [each for each in staff.values() if each in text] == [name]
        with pytest.raises(pypdfium2.PdfiumError, match="password"):
            texts_of(slip)
    assert "secret of" not in home.run("show", 2, "--json").output


def test_a_price_list_with_a_title_and_its_own_headings_is_reshaped_for_the_erp(home, user, documents):
    book = openpyxl.Workbook()
    title = [["Northern Timber"], ["Prices from 1 May"], []]
    for row in (
        *title,
        ["Ref", "Goods", "Each", "Off"],
        ["T1", "Oak board", 20, 10],
        ["T2", "Post", 4.5, None],
    ):
        book.active.append(row)
    book.save(content := io.BytesIO())
    drop(home, documents / "Outgoing/May.xlsx", content.getvalue())
    columns = {"Item code": "Ref", "Description": "Goods", "Price": "Each", "Discount in %": "Off"}
    guides.price_list(user, documents / "Outgoing", columns)
    guides.start(user)
    print(user.clicks, "clicks")
    [made] = user.until(lambda: [*documents.glob("Outgoing/For the ERP/May.csv")])
    headings, *rows = (line.split(",") for line in made.read_text("utf-8-sig").splitlines())
    assert headings == ["SKU", "Name", "Net price"]
    assert [(sku, name, float(price)) for sku, name, price in rows] == [
        ("T1", "Oak board", 18),
        ("T2", "Post", 4.5),
    ]


def test_a_report_s_table_becomes_a_workbook_with_a_column_for_its_groups(home, user, documents):
    lines = ["SALES BY REGION", "", "ITEM      SOLD      VALUE", "-" * 25]
    lines += ["Region: North", "Bolt        12      30.00", "Nut        140      14.00"]
    lines += ["Region: South", "Bolt         7      17.50", "Washer      90       4.50"]
    drop(home, documents / "Outgoing/sales.txt", "\n".join(lines))
    guides.report_to_excel(user, documents / "Outgoing", "Region")
    guides.start(user)
    print(user.clicks, "clicks")
    [made] = user.until(lambda: [*documents.glob("Outgoing/Excel/sales.xlsx")])
    headings, *rows = openpyxl.load_workbook(made).active.values
    sold = [dict(zip(headings, row, strict=True)) for row in rows]
    assert [(row["Region"], row["VALUE"]) for row in sold] == [
        ("North", 30),
        ("North", 14),
        ("South", 17.5),
        ("South", 4.5),
    ]


def test_a_file_goes_to_the_bank_encrypted_for_its_key(home, user, documents, tmp_path):
    payments = b'<?xml version="1.0"?>\n<Document><Amt>12.50</Amt></Document>\n'
    drop(home, documents / "Outgoing/pain001.xml", payments)
    with closing(GnuPG()) as bank, demo_sftp_server(tmp_path / "bank") as login:
        bank.new_key("bank")
        (documents / "Bank.asc").write_bytes(bank.public_key("bank"))
        guides.bank_file(user, documents / "Outgoing", documents / "Bank.asc", "ourfirm", login)
        guides.start(user)
        guides.approve(user)
        print(user.clicks, "clicks")
        user.until((tmp_path / "bank/pain001.xml.pgp").exists)
        assert bank.run("--decrypt", tmp_path / "bank/pain001.xml.pgp").stdout == payments
    [profile] = home.model.profiles.iterdir()
    assert tomllib.loads(profile.read_text())["targets"][0]["encrypt_for"] == ["keys/Bank.asc"]
