"""The step `table`, on text reports and on PDFs that other programs have made."""

import io
import random
import subprocess
from decimal import Decimal

import openpyxl
import pytest
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.notes import collecting_notes
from tests.support import programs
from tests.support.conversions import convert, file
from tests.support.table_steps import cells, check, computed, report_table, run

NAMES = ["Date", "Invoice no", "Details", "Debit", "Credit"]
WORDS = ["bolts", "zinc nuts", "washers", "hinge", "cable ties", "gasket", "valve", "Größe M"]
LEDGER = """\
Northfield Supplies Ltd        Sales ledger          Page 1
Run on 31/03/2027

Date        Invoice  Details               Debit     Credit
----------  -------  ---------------  ----------  ---------
Customer: 0041 Mill & Co
02/03/2027  A-101    Bolts, zinc        1,200.00
                     plated, M8
25/03/2027  A-102    Returns                          15.50
                                      ----------  ---------
            Total for Mill & Co         1,200.00      15.50

Customer: 0007 Quay
26/03/2027  A-103    Washers                4.25

            Carried forward                 4.25

In confidence
\fNorthfield Supplies Ltd        Sales ledger          Page 2
Run on 31/03/2027

Date        Invoice  Details               Debit     Credit
----------  -------  ---------------  ----------  ---------
            Brought forward                 4.25
27/03/2027  A-104    Total care kit        30.00
            Total for Quay                 34.25

Grand total                             1,234.25      15.50
*** End of report ***

In confidence
"""
LEDGER_ROWS = [
    ["Date", "Invoice", "Details", "Debit", "Credit"],
    ["02/03/2027", "A-101", "Bolts, zinc plated, M8", "1,200.00", ""],
    ["25/03/2027", "A-102", "Returns", "", "15.50"],
    ["26/03/2027", "A-103", "Washers", "4.25", ""],
    ["27/03/2027", "A-104", "Total care kit", "30.00", ""],
]
LEDGER_COLUMNS = [
    {"name": name, "start": start, "width": width}
    for name, start, width in zip(LEDGER_ROWS[0], [1, 13, 22, 39, 51], [10, 7, 15, 10, 9], strict=True)
]


def table_of(report, **keys):
    return cells(run(file("report.txt", report) if isinstance(report, str) else report, report_table(**keys)))


def through_ghostscript(report, tmp_path):
    program = ["%!PS", "/Courier findfont 9 scalefont setfont"]
    for page in report.split("\f"):
        program += [f"40 {780 - 11 * n} moveto ({line}) show" for n, line in enumerate(page.split("\n"))]
        program.append("showpage")
    (tmp_path / "a.ps").write_text("\n".join(program))
    subprocess.run(
        [programs.program("gs"), "-q", "-sDEVICE=pdfwrite", "-o", "a.pdf", "a.ps"], cwd=tmp_path, check=True
    )
    return file("a.pdf", (tmp_path / "a.pdf").read_bytes())


@pytest.mark.parametrize("columns", [[], LEDGER_COLUMNS], ids=["found", "given"])
@pytest.mark.parametrize("maker", ["text", "text without form feeds", "Ghostscript", "Dispatcher"])
def test_a_ledger_loses_its_headings_rules_totals_and_footers(maker, columns, tmp_path):
    report = {
        "text": lambda: LEDGER,
        "text without form feeds": lambda: LEDGER.replace("\f", "\n\n").replace("\n", "\r\n"),
        "Ghostscript": lambda: through_ghostscript(LEDGER, tmp_path),
        "Dispatcher": lambda: convert(file("a.txt", LEDGER), "pdf"),
    }[maker]()
    customers = ["Customer", "0041 Mill & Co", "0041 Mill & Co", "0007 Quay", "0007 Quay"]
    assert table_of(report, columns=columns) == LEDGER_ROWS
    carried = table_of(report, columns=columns, carry="Customer")
    assert carried == [[customer, *row] for customer, row in zip(customers, LEDGER_ROWS, strict=True)]


def test_the_timeline_says_what_was_left_out():
    with collecting_notes() as notes:
        table_of(LEDGER)
    assert '"Customer: 0041 Mill & Co"' in " ".join(notes)
    assert "lines 11, 26, 28" in " ".join(notes)


def test_the_reports_total_serves_a_check():
    assert run(run(file("a.txt", LEDGER), report_table()), check(totals=["Debit", "Credit"])).name == "a.csv"
    with pytest.raises(DispatcherError, match=r"adds up to 1234.25, and its totals row says 1,234.26"):
        run(run(file("a.txt", LEDGER.replace("1,234.25", "1,234.26")), report_table()), check(totals="Debit"))


@pytest.mark.parametrize("columns", [[], LEDGER_COLUMNS], ids=["found", "given"])
@pytest.mark.parametrize(
    "line",
    [
        "26/03/2027  A-103    Washers of a very large size 4.25",
        "26/03/2027  A-103    Washers                 1,004.25",
        "26/03/2027 A-103 Washers 4.25",
        "26/03/2027  A-103    Washers                4.25 each",
        "   26/03/2027  A-103    Washers                4.25",
    ],
)
def test_a_row_that_does_not_fit_is_an_error_that_names_its_line(line, columns):
    report = LEDGER.replace("26/03/2027  A-103    Washers                4.25", line)
    with pytest.raises(DispatcherError, match="page 1, line 14: this may be a row"):
        table_of(report, columns=columns)
    assert len(table_of(report, columns=columns, skip="A-103", carry="Customer")) == 4


def test_headings_without_a_label_are_carried_and_blank_cells_filled_down():
    report = (
        "Rep    Item      Units\n\nNorth\nAnn    bolts        10\n"
        "       nuts         20\n\nSouth\nBo     bolts         5\n"
    )
    assert table_of(report, carry=["Region", "Rep"]) == [
        ["Region", "Rep", "Item", "Units"],
        ["North", "Ann", "bolts", "10"],
        ["North", "Ann", "nuts", "20"],
        ["South", "Bo", "bolts", "5"],
    ]


def test_a_row_with_no_heading_above_it_is_an_error():
    with pytest.raises(DispatcherError, match='line 7: there is no heading for "Branch"'):
        table_of(LEDGER, carry=[{"name": "Branch", "after": "Branch:"}])


def test_a_lone_name_between_rows_is_not_guessed_at():
    report = (
        "Customer        Balance\nHarbour Marine    10.00\n"
        "Services\nMill              20.50\nQuay               3.10\n"
    )
    with pytest.raises(DispatcherError, match="line 3: this could be a heading, or part of the row"):
        table_of(report)
    assert table_of(report, wrapped="below")[1] == ["Harbour Marine Services", "10.00"]
    assert table_of(report, wrapped="never")[2] == ["Services", ""]


@pytest.mark.parametrize(
    ("report", "rows"),
    [
        (
            "Stock         Unit   On\ncode          price  hand\n"
            "0041       1 234,50     3\n0042           9,00    12\n",
            [["Stock code", "Unit price", "On hand"], ["0041", "1 234,50", "3"], ["0042", "9,00", "12"]],
        ),
        (
            "+------+-------+\n| Name | Town  |\n+------+-------+\n"
            "| Ann  | Leeds |\n| Bo   | York  |\n+------+-------+\n",
            [["Name", "Town"], ["Ann", "Leeds"], ["Bo", "York"]],
        ),
        (
            "Name       Town\nAnn Lee    Leeds\nBo Diaz    New York\n",
            [["Name", "Town"], ["Ann Lee", "Leeds"], ["Bo Diaz", "New York"]],
        ),
        (
            "Item    Debit       Credit\nrent         10.00\nsale                     20.00 CR\nfee           1.50\n",
            [
                ["Item", "Debit", "Credit"],
                ["rent", "10.00", ""],
                ["sale", "", "20.00 CR"],
                ["fee", "1.50", ""],
            ],
        ),
        (
            "Account     Current   31-60     90+\n"
            "Total Oil     10.00    5.00    1.00\nMill           2.00    1.00    0.00\n",
            [
                ["Account", "Current", "31-60", "90+"],
                ["Total Oil", "10.00", "5.00", "1.00"],
                ["Mill", "2.00", "1.00", "0.00"],
            ],
        ),
        (
            "DATE       REF    QTY PRICE\n4 Mar 2027 A-1001   5 10.00\n5 Mar 2027 A-1002  12  9.50\n",
            [
                ["DATE", "REF", "QTY", "PRICE"],
                ["4 Mar 2027", "A-1001", "5", "10.00"],
                ["5 Mar 2027", "A-1002", "12", "9.50"],
            ],
        ),
        (
            "品名      数量\nボルト      10\nナット       5\n",
            [["品名", "数量"], ["ボルト", "10"], ["ナット", "5"]],
        ),
        (
            "Qty  Item     Unit price   Amount\n  2  Bolts          5.00    10.00\n"
            " 10  Nuts           0.50     5.00\n\n"
            "                Subtotal    15.00\n                 VAT 20%     3.00\n                   Total    18.00\n",
            [
                ["Qty", "Item", "Unit price", "Amount"],
                ["2", "Bolts", "5.00", "10.00"],
                ["10", "Nuts", "0.50", "5.00"],
            ],
        ),
        ("Stock list\n\nItem     Qty\n------   ---\n", [["Item", "Qty"]]),
    ],
)
def test_columns_are_found_however_they_are_set(report, rows):
    assert table_of(report) == rows


def test_given_columns_cut_a_file_that_has_no_header_and_no_gaps():
    columns = [
        {"name": "Code", "start": 1, "width": 4},
        {"name": "Name", "start": 5, "width": 8},
        {"name": "Cents", "start": 13, "width": 6},
    ]
    report = "0041Harbours001050X\n0007Mill    000099Y\n"
    assert table_of(report, columns=columns)[1:] == [
        ["0041", "Harbours", "001050"],
        ["0007", "Mill", "000099"],
    ]
    with pytest.raises(DispatcherError, match="Give `columns`"):
        table_of(report)


def test_a_number_in_doubt_stays_so_although_the_table_is_a_csv_file():
    with pytest.raises(DispatcherError, match="could be"):
        computed(
            run(file("a.txt", "Item    Weight\nbolt     1.250\nnut      2.500\n"), report_table()),
            "weight * 2",
        )


def random_rows(rng, count, most_words=2):
    def row(n):
        amount = f"{Decimal(rng.randrange(1, 10 ** rng.randint(3, 7))).scaleb(-2):,}"
        details = " ".join(rng.sample(WORDS, rng.randint(1, most_words)))
        return [
            f"{rng.randint(1, 28):02}/03/2027",
            f"INV-{n + 100}",
            details,
            *rng.choice([(amount, ""), ("", amount)]),
        ]

    return [row(n) for n in range(count)]


def test_a_random_report_gives_exactly_its_rows():
    for seed in range(150):
        rng = random.Random(seed)
        rows, order = (
            random_rows(rng, rng.randint(6, 60)),
            rng.choice([range(5), [1, 0, 2, 3, 4], [2, 0, 1, 4, 3]]),
        )
        names, *rows = ([row[n] for n in order] for row in [NAMES, *rows])
        widths = [max(map(len, column)) + rng.randint(0, 4) for column in zip(names, *rows, strict=True)]
        gap, name_side = " " * rng.randint(2, 4), rng.choice("<^>")

        def line(row, sides, gap=gap, widths=widths):
            return gap.join(
                f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)
            )

        rule = rng.choice([[], ["=" * 70], [line(["-" * width for width in widths], "<<<<<")]])
        header, length = [line(names, rng.choice("<^") * 3 + name_side * 2), *rule], rng.randint(5, 40)
        title, footer = (
            rng.choice(["Mill Ltd     Ledger     Page {}", "Ledger at 31/03/2027"]),
            rng.choice(["", "- {} -", "Page {} of 9"]),
        )
        pages = [
            [
                title.format(n),
                "",
                *header,
                *(line(row, "<<<>>") for row in rows[start : start + length]),
                "",
                footer.format(n).center(70),
                "",
            ]
            for n, start in enumerate(range(0, len(rows), length), 1)
        ]
        assert table_of(rng.choice("\f\n").join(map("\n".join, pages))) == [names, *rows], seed


@pytest.mark.parametrize("side", ["TOP", "MIDDLE", "BOTTOM"])
def test_a_reportlab_table_with_wrapped_cells_gives_exactly_its_rows(side):
    rows = random_rows(random.Random(side), 70, most_words=6)
    grid = [NAMES, *([*row[:2], Paragraph(row[2]), *row[3:]] for row in rows)]
    style = [("ALIGN", (3, 0), (-1, -1), "RIGHT"), ("VALIGN", (0, 0), (-1, -1), side)]

    def frame(canvas, document):
        canvas.drawString(60, 800, "Northfield Supplies Ltd")
        canvas.drawRightString(530, 40, f"Page {document.page}")

    table = Table(grid, [70, 70, 110, 80, 80], repeatRows=1, style=style)
    SimpleDocTemplate(out := io.BytesIO()).build([table], onFirstPage=frame, onLaterPages=frame)
    assert table_of(file("a.pdf", out.getvalue())) == [NAMES, *rows]


def test_a_page_that_is_moved_sideways_keeps_its_columns():
    canvas, rows = Canvas(out := io.BytesIO()), random_rows(random.Random(1), 20)
    for margin, page in (40, rows[:10]), (110, rows[10:]):
        for n, row in enumerate([NAMES, *page]):
            for x, cell in zip([0, 80, 160, 370, 440], row, strict=True):
                (canvas.drawString if x < 300 else canvas.drawRightString)(margin + x, 780 - 16 * n, cell)
        canvas.showPage()
    canvas.save()
    assert table_of(file("a.pdf", out.getvalue())) == [NAMES, *rows]


def test_tables_that_libreoffice_prints_give_exactly_their_rows(tmp_path):
    rows, book = random_rows(random.Random(2), 90, most_words=4), openpyxl.Workbook()
    sheet = book.active
    for row in [NAMES, *rows]:
        sheet.append(
            [*row[:3], *(Decimal(c.replace(",", "")) if c[:1].isdigit() else c or None for c in row[3:])]
        )
    for letter, width in zip("ABCDE", [12, 11, 18, 11, 11], strict=True):
        sheet.column_dimensions[letter].width = width
        for cell in sheet[letter]:
            cell.number_format, cell.alignment = "#,##0.00", openpyxl.styles.Alignment(wrap_text=True)
    sheet.print_title_rows, sheet.oddFooter.center.text = "1:1", "Page &P"
    book.save(tmp_path / "clipped.xlsx")
    for number in range(2, len(rows) + 2):
        sheet.row_dimensions[number].height = 44
    book.save(tmp_path / "calc.xlsx")
    markup = [
        "".join(f"<td align={'left' if n < 3 else 'right'}>{c}</td>" for n, c in enumerate(row))
        for row in rows
    ]
    names = "".join(f"<th width=20%>{name}" for name in NAMES)
    head = f"<meta charset=utf-8><h1>Ledger</h1><table width=100%><thead><tr>{names}</thead>"
    (tmp_path / "writer.html").write_text(head + "".join(f"<tr>{row}" for row in markup), encoding="utf_8")
    narrow = (tmp_path / "writer.html").read_text("utf_8").replace("width=100%", "width=45%")
    (tmp_path / "narrow.html").write_text(narrow, encoding="utf_8")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(
        [
            programs.program("soffice"),
            profile,
            "--convert-to",
            "pdf",
            "calc.xlsx",
            "clipped.xlsx",
            "writer.html",
            "narrow.html",
        ],
        cwd=tmp_path,
        check=True,
    )
    for name in "calc.pdf", "writer.pdf":
        assert table_of(file(name, (tmp_path / name).read_bytes())) == [NAMES, *rows], name
    with pytest.raises(DispatcherError, match="doesn't fit"):  # a row's hidden lines lie over the row above
        table_of(file("a.pdf", (tmp_path / "clipped.pdf").read_bytes()))
    with pytest.raises(DispatcherError, match=r"page \d, line"):  # its dates are broken over two lines
        table_of(file("a.pdf", (tmp_path / "narrow.pdf").read_bytes()))


@pytest.mark.parametrize("padding", [0, 1, 3])
@pytest.mark.parametrize(("side", "wrapped"), [("TOP", "below"), ("BOTTOM", "above")])
def test_wrapped_cells_in_a_fixed_pitch_pdf_join_their_own_row_or_are_refused(side, wrapped, padding):
    courier = ParagraphStyle("cell", fontName="Courier")
    style = [("ALIGN", (3, 0), (-1, -1), "RIGHT"), ("VALIGN", (0, 0), (-1, -1), side)]
    style += [("FONT", (0, 0), (-1, -1), "Courier", 10, 12)]
    style += [(edge, (0, 0), (-1, -1), padding) for edge in ("TOPPADDING", "BOTTOMPADDING")]
    for seed in range(8):
        rng = random.Random(seed)
        rows = random_rows(rng, 2, most_words=1) + random_rows(rng, 12, most_words=5)
        grid = [NAMES, *([*row[:2], Paragraph(row[2], courier), *row[3:]] for row in rows)]
        SimpleDocTemplate(out := io.BytesIO()).build([Table(grid, [80, 70, 120, 80, 80], style=style)])
        report = file("a.pdf", out.getvalue())
        try:
            found = table_of(report)
        except DispatcherError:
            found = table_of(report, wrapped=wrapped)
        assert found == [NAMES, *rows], seed
