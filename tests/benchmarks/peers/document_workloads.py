"""The workloads that are one large file: each has its input, Dispatcher's profile, and the texts of its outputs."""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal

import pypdfium2
from reportlab.pdfbase import pdfmetrics, ttfonts
from reportlab.pdfgen.canvas import Canvas

from dispatcher_gui.formats.pages.fonts import BUNDLED

_GOODS = "oak birch walnut plank veneer dowel batten skirting sanded oiled rough planed".split()  # noqa: SIM905
_CHECKED = 25
"""How many of the PDFs are read back."""
_STATEMENT = """<!DOCTYPE html>
<meta charset="utf-8">
<style>
  @page { size: A4; margin: 18mm; @bottom-right { content: counter(page) " / " counter(pages) } }
  body { font: 10pt "DejaVu Sans" }
  h1 { color: #24523b }
  table { border-collapse: collapse; width: 100% }
  th, td { border-bottom: 0.5pt solid #ccc; padding: 5pt; text-align: left }
  .figure { text-align: right }
</style>
<h1>Statement of account {{ rows[0].account }}</h1>
<p>For <b>{{ rows[0].name }}</b></p>
<table>
  <thead><tr><th>Date</th><th>Invoice</th><th>Goods</th><th class="figure">Amount</th></tr></thead>
  {% for row in rows %}
  <tr><td>{{ row.date }}</td><td>{{ row.invoice }}</td><td>{{ row.goods }}</td>
    <td class="figure">{{ row.amount }}</td></tr>
  {% endfor %}
</table>
"""


@dataclass(frozen=True)
class DocumentJob:
    """What a contender is given, and what it must leave in the folder `out`."""

    files: dict[str, bytes]
    """By their paths from the trial's folder."""
    outputs: list[str]
    is_right: Callable[[str, bytes], bool]
    """For an output's name and bytes."""
    target: dict
    """The keys of Dispatcher's folder target."""
    profile: dict = field(default_factory=dict)

    def fault_in(self, folder):
        if strays := {path.name for path in folder.iterdir()} ^ {*self.outputs}:
            return f"{min(strays)} is missing, or shouldn't be there"
        checked = self.outputs[:: len(self.outputs) // _CHECKED + 1]
        wrong = (name for name in checked if not self.is_right(name, (folder / name).read_bytes()))
        return next((f"{name} is wrong" for name in wrong), None)


def statements(chance, count):
    """A ledger with 5 to 40 lines for each account becomes a PDF for each, through an HTML template."""
    lines = {f"{number + 10000}": chance.randint(5, 40) for number in range(count)}
    rows = [
        [
            account,
            f"Müller & Sons {account}",
            _day(chance),
            f"S-{account}-{line}",
            _goods(chance, 3),
            _amount(chance),
        ]
        for account, length in lines.items()
        for line in range(length)
    ]

    def is_right(name, pdf):
        account = name.removesuffix(".pdf")
        return "".join(_page_texts(pdf)).count(f"S-{account}-") == lines[account]

    files = {
        "in/ledger.csv": _csv("account name date invoice goods amount", rows),
        "templates/statement.tml": _STATEMENT.encode(),
    }
    target = {"convert": "pdf", "template": "statement.tml", "filename": "{{ row.account }}.pdf"}
    return DocumentJob(files, [f"{each}.pdf" for each in lines], is_right, target, {"split_by": "account"})


def burst(chance, count):
    """A PDF with one to three pages for each account, in an embedded font, becomes a PDF for each."""
    lengths = {f"{number + 10000}": chance.randint(1, 3) for number in range(count)}
    pdfmetrics.registerFont(ttfonts.TTFont("invoices", BUNDLED["regular"]))
    canvas = Canvas(pdf := io.BytesIO(), invariant=True)
    for account, length in lengths.items():
        for page in range(length):
            canvas.setFont("invoices", 10)
            canvas.drawString(60, 780, f"Timber invoice, sheet {page + 1}")
            canvas.drawString(380, 780, f"Customer no: {account}")
            for height in range(730, 90, -16):
                canvas.drawString(60, height, _goods(chance, 4))
                canvas.drawRightString(530, height, _amount(chance))
            canvas.showPage()
    canvas.save()

    def is_right(name, part):
        account = name.removesuffix(".pdf")
        return [f"Customer no: {account}" in text for text in _page_texts(part)] == [True] * lengths[account]

    steps = [
        {"type": "fields", "read": [{"name": "account", "after": "Customer no:"}]},
        {"type": "split", "by": "account"},
    ]
    files, outputs = {"in/invoices.pdf": pdf.getvalue()}, [f"{each}.pdf" for each in lengths]
    return DocumentJob(files, outputs, is_right, {"filename": "{{ account }}.pdf"}, {"steps": steps})


def reshape(chance, count):
    """A stock list of eight columns loses a quarter of its rows, and becomes three columns, one of them computed."""
    states = "stocked", "stocked", "ordered", "withdrawn"
    rows = [
        [
            *(f"{number:07}", _goods(chance, 3), chance.choice(states), _amount(chance)),
            *(chance.randint(0, 999), chance.choice(_GOODS), _day(chance), "north yard"),
        ]
        for number in range(count)
    ]
    kept = [row for row in rows if row[2] != "withdrawn"]

    def is_right(name, table):
        """A cent is allowed, since pandas computes in binary fractions."""
        header, *found = csv.reader(table.decode().splitlines())
        return (header, len(found)) == (["Item", "Title", "With tax"], len(kept)) and all(
            got[:2] == row[:2] and abs(Decimal(got[2]) - Decimal(row[3]) * Decimal("1.19")) < Decimal("0.01")
            for got, row in zip(found, kept, strict=True)
        )

    keep = [
        {"name": "Item", "from": "item"},
        {"name": "Title", "from": "goods"},
        {"name": "With tax", "formula": "round(net * 1.19, 2)"},
    ]
    steps = [{"type": "rows", "where": "state <> 'withdrawn'"}, {"type": "columns", "keep": keep}]
    files = {"in/stock.csv": _csv("item goods state net count wood counted place", rows)}
    return DocumentJob(files, ["stock.csv"], is_right, {"convert": "csv"}, {"steps": steps})


JOBS = {"statements": statements, "burst": burst, "reshape": reshape}


def _goods(chance, words):
    return " ".join(chance.sample(_GOODS, words))


def _amount(chance):
    return f"{chance.randrange(100_000) / 100:.2f}"


def _day(chance):
    return f"2026-11-{chance.randint(1, 30):02}"


def _csv(header, rows):
    csv.writer(text := io.StringIO()).writerows([header.split(), *rows])
    return text.getvalue().encode()


def _page_texts(pdf):
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(pdf)]
