"""One statements file, split by customer."""

import pypdfium2
import pytest

from dispatcher_gui.app import recipes

SAMPLE = "statements/inbox/statements_2026-03-31.csv"


@pytest.fixture(autouse=True)
def _installed(home, mail_server):
    home.settings(mail=mail_server.settings())
    (recipe,) = [each for each in recipes.recipes() if each.key == "customer-statements"]
    recipes.install(recipe, home.model, samples=True)


def statements(mail_server):
    return {
        recipient.partition("@")[2]: pypdfium2.PdfDocument(pdf)[0].get_textpage().get_text_range()
        for mail in mail_server.mails
        for recipient in mail.recipients
        for pdf in mail.attachments.values()
    }


def test_each_customer_gets_their_own_statement_and_no_other(home, mail_server):
    home.once()
    texts = statements(mail_server)
    own = {
        "harbour.example.com": ("Harbour Café", "INV-2041", "pay £1,152.66"),
        "joinery.example.com": ("Mill & Yard", "INV-2052", "pay £412.80"),
        "print.example.com": ("Northgate Print", "INV-2046", "nothing to pay"),
    }
    for domain, phrases in own.items():
        for phrase in phrases:
            assert [each for each, text in texts.items() if phrase in text] == [domain]
    assert home.names("statements/pdf/2026-03") == ["0041.pdf", "0107.pdf", "0212.pdf"]


def test_an_account_with_two_addresses_is_held_back_until_it_is_corrected(home, mail_server):
    right = (home / SAMPLE).read_text("utf-8")
    home.drop(SAMPLE, right.replace("office@joinery", "ledger@print", 1))
    home.once()
    assert sorted(statements(mail_server)) == ["harbour.example.com", "print.example.com"]
    home.drop(SAMPLE.replace("inbox", "inbox/failed"), right)
    home.run("resubmit", "--all")
    home.once()
    assert len(mail_server.mails) == 3 and "Mill & Yard" in statements(mail_server)["joinery.example.com"]
