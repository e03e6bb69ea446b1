"""The step `split` on pages: each page reaches its owner, and a part holds nothing of the others."""

import base64
import io
import random
import re

import pikepdf
import pytest
from pikepdf import Array, Dictionary, Name
from PIL import ImageChops
from reportlab.lib.utils import ImageReader

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.expressions import holds, render
from dispatcher_gui.model.notes import collecting_notes
from dispatcher_gui.model.packets import OTHER_VALUES
from tests.support.conversions import convert, file
from tests.support.page_steps import (
    ACCOUNT,
    by_chromium,
    by_ghostscript,
    by_libreoffice,
    drawn,
    edited,
    everything_in,
    noise,
    recognised,
    scan,
    split,
)
from tests.support.pages import frames, page_texts, photograph, saved

BY_ACCOUNT = {"by": "account"}


def page(account, *more):
    return [(50, 100, f"Account no: {account}"), *more]


def texts(parts):
    return [[" ".join(text.split()) for text in page_texts(part.file)] for part in parts]


def pictures_in(document):
    """The sizes of all the pictures that it holds, whether or not it shows them."""
    with pikepdf.open(document.open()) as pdf:
        streams = [each for each in pdf.objects if isinstance(each, pikepdf.Stream)]
        return {(each.Width, each.Height) for each in streams if each.get("/Subtype") == "/Image"}


def look_alike(part, number, whole, number_in_whole):
    one, other = photograph(part, 40, number), photograph(whole, 40, number_in_whole)
    return one.size == other.size and not ImageChops.difference(one, other).getbbox()


def share_one_resource_list(pdf):
    """As LibreOffice and FPDF do."""
    shared = pdf.make_indirect(Dictionary(Font=Dictionary(), XObject=Dictionary()))
    for each in pdf.pages:
        for category in "/Font", "/XObject":
            for name, resource in each.Resources.get(category, {}).items():
                shared[category][name] = resource
        each.Resources = shared
    for resource in shared.XObject.values():
        if resource.Subtype == "/Form":
            resource.Resources = shared


def wrap_pages_in_forms(pdf):
    """As programs that scale or overlay pages do."""
    forms = Dictionary({f"/P {n}": each.as_form_xobject(False) for n, each in enumerate(pdf.pages)})
    for form in forms.values():
        form.write(form.read_bytes())
    for n, each in enumerate(pdf.pages):
        each.Resources, each.Contents = Dictionary(XObject=forms), pdf.make_stream(b"/P#20%d %% page\nDo" % n)


@pytest.mark.parametrize("seed", range(25))
def test_the_parts_are_exactly_the_pages_each_with_its_owner(seed):
    rng = random.Random(seed)
    accounts, pages, wanted, owner = [f"AC{n:03}" for n in rng.sample(range(999), 4)], [], {}, None
    for number in range(rng.randint(1, 14)):
        kind = rng.choice(["marked"] * 3 + ["blank", "unmarked"]) if owner else "marked"
        owner = rng.choice(accounts) if kind == "marked" else owner
        wanted.setdefault(owner, []).append(None if kind == "blank" else number)

        def private(canvas, number=number):
            canvas.drawImage(ImageReader(noise(number, (10 + number, 7))), 50, 50)
            canvas.bookmarkPage(f"p{number}")
            canvas.addOutlineEntry(f"private{number}x", f"p{number}")
            canvas.linkAbsolute("", "p0", (0, 0, 9, 9), thickness=0)
            canvas.linkURL(f"https://example.com/private{number}x", (20, 0, 29, 9))

        items = [(50, 400, f"private{number}x"), private] if kind != "blank" else []
        if kind == "marked":
            left, top = rng.randrange(30, 300), rng.randrange(40, 300)
            across, down = rng.choice([(56, 0), (90, 0), (240, 0), (0, 13)])
            items += [
                (left, top, "Account no:"),
                (left + across, top + down, rng.choice([owner, owner.lower()])),
            ]
        pages.append(rng.sample(items, len(items)))
    whole = drawn(*pages, turn=rng.choice([0, 90, 180, 270]), font=rng.choice(["Helvetica", "Times-Roman"]))
    for edit in share_one_resource_list, wrap_pages_in_forms:
        whole = edited(whole, edit) if rng.random() < 0.5 else whole

    parts = split(whole, ACCOUNT, by="account", unmarked="continue")

    assert [part.fields["account"].upper() for part in parts] == [*wanted]
    for part, numbers in zip(parts, wanted.values(), strict=True):
        shown = [re.findall(r"private(\d+)x", text) for text in page_texts(part.file)]
        assert shown == [[] if number is None else [str(number)] for number in numbers]
        own = set(numbers) - {None}
        assert set(map(int, re.findall(rb"private(\d+)x", everything_in(part.file)))) == own
        assert pictures_in(part.file) == {(10 + number, 7) for number in own}
        others = part.fields.get(OTHER_VALUES, {}).get("account", [])
        assert not part.problem and {each.upper() for each in others} <= {part.fields["account"].upper()}


@pytest.mark.parametrize("seed", range(10))
def test_the_parts_of_a_text_report_are_exactly_its_pages(seed):
    rng = random.Random(seed)
    encoding, line_end = rng.choice(["utf-8", "cp1252", "utf-16"]), rng.choice(["\n", "\r\n"])
    owners = rng.choices(["0041", "0042", "41"], k=rng.randint(2, 12))
    pages = [
        f"Café{line_end}Account no:{' ' * rng.randrange(7)}{o}    p{n}{line_end}\f"
        for n, o in enumerate(owners)
    ]
    parts = split(file("r.txt", "".join(pages).encode(encoding)), ACCOUNT, **BY_ACCOUNT)
    assert [part.name for part in parts] == [f"r-{owner}.txt" for owner in dict.fromkeys(owners)]
    for part in parts:
        own = [text for text, owner in zip(pages, owners, strict=True) if owner == part.identity]
        assert part.file.read().decode(encoding) == "".join(own)


def invoices_html():
    def picture(seed, size):
        noise(seed, size).save(out := io.BytesIO(), "PNG")
        return f'<img src="data:image/png;base64,{base64.b64encode(out.getvalue()).decode()}">'

    sheets = [
        f'<h1 id="p{n}" style="page-break-before: {"always" if n else "auto"}">Invoice private{n}x</h1>'
        f"<table width=500><tr><td><b>Account no:</b><td>{account}<td>Page {n}</table>"
        f'<p>{picture(99, (40, 40))}<p style="opacity: 0.5">{picture(n, (150 + n, 150))}<p><a href="#p0">First</a>'
        for n, account in enumerate(["0041", "0042", "0041", "0043", "0043", "0044"])
    ]
    return "<!doctype html><meta charset=utf-8><title>private99x</title>" + "".join(sheets)


MAKERS = {
    "Chromium": by_chromium,
    "LibreOffice": by_libreoffice,
    "PlutoPrint": lambda html: convert(file("run.html", html), "pdf"),
    "Ghostscript": lambda html: by_ghostscript(MAKERS["PlutoPrint"](html)),
}


@pytest.mark.parametrize("maker", MAKERS)
def test_other_programs_documents_split_into_parts_that_look_the_same_and_are_small(maker):
    whole = MAKERS[maker](invoices_html())
    parts = split(whole, ACCOUNT, **BY_ACCOUNT)
    assert [part.identity for part in parts] == ["0041", "0042", "0043", "0044"]
    for part, numbers in zip(parts, [[0, 2], [1], [3, 4], [5]], strict=True):
        assert len(page_texts(part.file)) == len(numbers)
        assert all(look_alike(part.file, at, whole, number + 1) for at, number in enumerate(numbers, 1))
        assert pictures_in(part.file) == {(40, 40), *((150 + number, 150) for number in numbers)}
        assert not re.search(rb"/(Outlines|StructTreeRoot|Dests?|Title)\b", everything_in(part.file))
        assert part.file.size < whole.size * len(numbers) / 6 + 40_000


def test_a_part_shows_its_own_form_values_and_holds_no_others():
    def field(text):
        return lambda canvas: canvas.acroForm.textfield(name=text[:4], value=text, x=50, y=500, width=200)

    whole = drawn(page(1, field("iban ONE-111")), page(2, field("iban TWO-222")))
    parts = split(whole, ACCOUNT, **BY_ACCOUNT)
    assert texts(parts) == [["Account no: 1 iban ONE-111"], ["Account no: 2 iban TWO-222"]]
    assert b"TWO" not in everything_in(parts[0].file) and b"ONE" not in everything_in(parts[1].file)


def test_attachments_thumbnails_and_replies_stay_behind():
    def add(pdf):
        pdf.attachments["all.xml"] = b"private data"
        first, second = pdf.pages
        other = pdf.make_indirect(Dictionary(Subtype=Name.Text, Rect=[0, 0, 9, 9], Contents="private remark"))
        reply = Dictionary(
            Subtype=Name.Text, Rect=[0, 0, 9, 9], Contents="own remark", IRT=other, P=second.obj
        )
        first.Annots, second.Annots = [pdf.make_indirect(reply)], [other]
        first.PieceInfo = Dictionary(Maker=Dictionary(Private=pdf.make_stream(b"private source")))
        first.AF, first.Thumb = [pdf.attachments["all.xml"].obj], pdf.make_stream(b"private thumbnail")

    with collecting_notes() as notes:
        first, _ = split(edited(drawn(page(1), page(2)), add), ACCOUNT, **BY_ACCOUNT)
    assert b"own remark" in everything_in(first.file) and b"private" not in everything_in(first.file)
    assert "attached" in notes[0]


def test_a_hidden_layer_stays_hidden():
    def add(pdf):
        layers = [pdf.make_indirect(Dictionary(Type=Name.OCG, Name=f"layer of {n}")) for n in (1, 2)]
        pdf.Root.OCProperties = Dictionary(OCGs=layers, D=Dictionary(OFF=layers))
        for n, each in enumerate(pdf.pages):
            each.Resources.Properties = Dictionary(L0=layers[0], L1=layers[1])
            each.contents_add(b"/OC /L%d BDC 0 0 500 500 re f EMC" % n)

    whole = edited(drawn(page(1), page(2)), add)
    first, _ = split(whole, ACCOUNT, **BY_ACCOUNT)
    assert look_alike(first.file, 1, whole, 1) and b"layer of 2" not in everything_in(first.file)


def test_patterns_masks_and_drawn_fonts_bring_no_other_pages_pictures():
    def add(pdf):
        share_one_resource_list(pdf)
        shared, box = pdf.pages[0].Resources, [0, 0, 50, 50]
        tile = {"PatternType": 1, "PaintType": 1, "TilingType": 1, "XStep": 50, "YStep": 50}
        shared.Pattern = Dictionary(T=pdf.make_stream(b"0 0 9 9 re f", BBox=box, Resources=shared, **tile))
        group = {"Subtype": Name.Form, "Group": Dictionary(S=Name.Transparency)}
        mask = pdf.make_stream(b"0 0 40 40 re f", BBox=box, Resources=shared, **group)
        shared.ExtGState = Dictionary(M=Dictionary(SMask=Dictionary(S=Name.Alpha, G=mask)))
        glyphs = Dictionary(a=pdf.make_stream(b"9 0 d0 0 0 9 9 re f"))
        font = Dictionary(
            Type=Name.Font, Subtype=Name.Type3, CharProcs=glyphs, Resources=shared, FontBBox=box
        )
        font.FontMatrix, font.FirstChar, font.LastChar, font.Widths = [0.1, 0, 0, 0.1, 0, 0], 97, 97, [9]
        font.Encoding = Dictionary(Differences=[97, Name.a])
        shared.Font.D = pdf.make_indirect(font)
        pdf.pages[0].contents_add(
            b"BT/D 40 Tf 99 99 Td(a)Tj ET/Pattern cs/T scn 0 200 99 99 re f/M gs 0 0 99 99 re f"
        )

    whole = edited(drawn(page(1), page(2, lambda canvas: canvas.drawImage(ImageReader(noise(1)), 9, 9))), add)
    first, second = split(whole, ACCOUNT, **BY_ACCOUNT)
    assert look_alike(first.file, 1, whole, 1)
    assert (pictures_in(first.file), pictures_in(second.file)) == (set(), {(60, 60)})


def test_halves_of_one_sheet_are_refused():
    def halve(pdf):
        pdf.pages[0].CropBox, pdf.pages[1].CropBox = Array([0, 421, 595, 842]), Array([0, 0, 595, 421])

    sheet = [(50, 100, "Payslip of Ann"), (50, 600, "Payslip of Bob")]
    with pytest.raises(DispatcherError, match=r"Pages 1 and 2 .* cropped from one sheet"):
        split(edited(drawn(sheet, sheet), halve), pages=1)


def test_a_pdf_with_a_broken_index_splits_and_one_cut_short_does_not():
    data = drawn(page(1), page(2)).read()
    broken = file("run.pdf", re.sub(rb"startxref\s+\d+", b"startxref\n7", data))
    assert texts(split(broken, ACCOUNT, **BY_ACCOUNT)) == [["Account no: 1"], ["Account no: 2"]]
    with pytest.raises(DispatcherError, match="damaged"):
        split(file("run.pdf", data[:-300]), pages=1)


@pytest.mark.parametrize("damaged_page", range(3))
def test_a_page_whose_content_states_a_wrong_length_is_not_left_blank(damaged_page):
    data = drawn(page(1), page(2), page(3)).read()
    length = [*re.finditer(rb"/Length (\d+)", data)][damaged_page]
    wrong = data[: length.start(1)] + b"9".zfill(len(length[1])) + data[length.end(1) :]
    parts = split(file("run.pdf", wrong), ACCOUNT, **BY_ACCOUNT)
    assert texts(parts) == [["Account no: 1"], ["Account no: 2"], ["Account no: 3"]]


def test_pages_with_no_value_fail_the_file_and_are_named():
    picture = [lambda canvas: canvas.rect(50, 50, 30, 30)]
    whole = drawn(page(1), [(50, 100, "Terms")], [], page(2), picture)
    with pytest.raises(DispatcherError, match=r'on pages 2 and 5 of run\.pdf.*"continue"'):
        split(whole, ACCOUNT, **BY_ACCOUNT)
    assert [len(each) for each in texts(split(whole, ACCOUNT, by="account", unmarked="continue"))] == [3, 2]


@pytest.mark.parametrize(
    ("pages", "complaint"),
    [
        ([page(1), page(2, (50, 700, "Account no: 3"))], 'On page 2 .* two values .* "2" and "3"'),
        ([page(1), page("")], "On page 2 .* no value"),
        ([page(1), page(1, (50, 700, "Account no:"))], "On page 2 .* no value"),
        ([[(50, 100, "Cover sheet")], page(1)], "on page 1 of"),
        ([[], []], "holds no text|only blank"),
    ],
)
def test_some_pages_fail_the_file_whatever_the_settings(pages, complaint):
    with pytest.raises(DispatcherError, match=complaint):
        split(drawn(*pages), ACCOUNT | {"required": False}, by="account", unmarked="continue")


def test_a_scanned_page_whose_label_was_misread_never_joins_the_page_before():
    first, misread, terms = page(1), [(50, 100, "Acc0unt no: 2")], [(50, 100, "Terms of your account")]
    scans = [recognised(each, 1, tilts_words=True) for each in (first, terms, misread)]
    assert len(split(drawn(*scans[:2]), ACCOUNT, by="account", unmarked="continue")) == 1
    with pytest.raises(DispatcherError, match="On page 3"):
        split(drawn(*scans), ACCOUNT, by="account", unmarked="continue")


@pytest.mark.parametrize("line", ["ACCOUNT NO: 52", "Account No.: 52", "Account no 52", "account no. 152"])
def test_a_page_with_the_label_spelled_otherwise_never_joins_somebody_else(line):
    whole = drawn(page(41), [(50, 100, line)], page(43))
    with pytest.raises(DispatcherError, match=r'Page 2 .* "1?52" after .* nearly the label'):
        split(whole, ACCOUNT, by="account", unmarked="continue")


def test_terms_that_mention_an_account_or_repeat_its_number_join_the_page_before():
    lines = "Quote your account no. when paying", "Bank account no: 12345678", "ACCOUNT NO: 41"
    whole = drawn(page(41), *([(50, 100, line)] for line in lines), page(43))
    assert [len(each) for each in texts(split(whole, ACCOUNT, by="account", unmarked="continue"))] == [4, 1]


def test_blank_pages_join_the_page_before_or_else_the_first_part():
    parts = split(drawn([], page(1), page(2), [], page(1)), ACCOUNT, **BY_ACCOUNT)
    assert texts(parts) == [["", "Account no: 1", "Account no: 1"], ["Account no: 2", ""]]


def test_a_figure_on_which_a_parts_pages_disagree_is_never_shown():
    total = {"name": "total", "after": "Total:", "as": "number"}
    amounts = (1, "10.00"), (1, "25.00"), (2, "7.50"), (2, "7.5"), (2, "")
    pages = (page(account, (50, 700, f"Total: {amount}")) for account, amount in amounts)
    two_invoices, one_invoice = split(drawn(*pages), ACCOUNT, total, **BY_ACCOUNT)
    with pytest.raises(DispatcherError, match='different figures for "total"'):
        render("You owe {{ total | money }}", two_invoices.fields)
    assert render("{{ account }}", two_invoices.fields) == "1" and holds("total > 0", two_invoices.fields)
    assert render("You owe {{ total | money }}", one_invoice.fields) == "You owe 7.50"


def test_required_is_judged_for_each_part():
    total = {"name": "total", "after": "Total:", "as": "number"}
    pages = page(1), page(1, (50, 700, "Total: 5.00")), page(2), page(3, (50, 700, "Total: TBC"))
    first, second, third = split(drawn(*pages), ACCOUNT, total, **BY_ACCOUNT)
    assert (first.problem, first.fields["total"]) == (None, 5)
    assert 'no value for the field "total" in page 3 of run.pdf' in second.problem
    assert re.match('On page 4 .* "TBC" is not a number', third.problem)


def test_a_part_records_the_values_on_which_its_pages_disagree():
    mails = ["a@example.com", "b@example.com", "c@example.com", "C@example.com", "d@example.com", ""]
    whole = drawn(*[page(n // 2, (50, 200, f"Mail: {mail}")) for n, mail in enumerate(mails)])
    parts = split(whole, ACCOUNT, {"name": "mail", "after": "Mail:"}, **BY_ACCOUNT)
    assert [part.fields.get(OTHER_VALUES) for part in parts] == [
        {"mail": ["b@example.com"]},
        {"mail": ["C@example.com"]},  # the same address, but it wouldn't be the same password
        {"mail": [""]},
    ]


def test_a_key_never_names_another_folder():
    assert [part.name for part in split(drawn(page("../A/1")), ACCOUNT, **BY_ACCOUNT)] == ["run-.._A_1.pdf"]


def test_a_count_of_pages_includes_blank_backs_and_notes_a_short_last_part():
    with collecting_notes() as notes:
        parts = split(drawn(page(1), [], page(2), page(2), page(3)), pages=2)
    assert [len(each) for each in texts(parts)] == [2, 2, 1] and "only 1 of the 2" in notes[0]
    assert [part.name for part in parts] == ["run-1.pdf", "run-2.pdf", "run-3.pdf"]


def test_a_part_starts_at_a_text_in_whole_words():
    pages = [[(80, 50, str(number)), (50, 300, "Text"), (50, 50, "Page")] for number in (1, 10, 11, 1)]
    assert [len(each) for each in texts(split(drawn(*pages), starts_at="Page 1"))] == [3, 1]
    with pytest.raises(DispatcherError, match="comes after pages 1 and 2"):
        split(drawn(*pages[1:]), starts_at="Page 1")
    with pytest.raises(DispatcherError, match="a picture and no text on page 2"):
        split(drawn(pages[0], [lambda canvas: canvas.rect(50, 50, 30, 30)]), starts_at="Page 1")


def test_a_report_without_form_feeds_needs_the_length_of_its_pages():
    report = file("r.txt", "Account no: 1\n\nA\nAccount no: 2\n\nB\n")
    for rules, settings in ([ACCOUNT], BY_ACCOUNT), ([], {"starts_at": "Account no"}), ([], {"pages": 1}):
        with pytest.raises(DispatcherError, match="`lines_per_page`"):
            split(report, *rules, **settings)
    parts = split(report, ACCOUNT, lines_per_page=3, **BY_ACCOUNT)
    assert [part.file.read() for part in parts] == [b"Account no: 1\n\nA\n\f", b"Account no: 2\n\nB\n\f"]


def test_a_part_keeps_its_identity_when_another_is_added_before_it():
    def identities(*rules, pages):
        return [part.identity for part in split(drawn(*pages), *rules, pages=1)]

    total = {"name": "total", "after": "Total:"}
    old = identities(ACCOUNT, total, pages=[page(n, (50, 300, "Total: 5")) for n in (1, 2)])
    assert identities(ACCOUNT, total, pages=[page(n, (50, 300, "Total: 6")) for n in (0, 1, 2)])[1:] == old
    assert identities(pages=[page(0), page(1), page(2)])[1:] == identities(pages=[page(1), page(2)])
    assert len(set(identities(ACCOUNT, pages=[page(1), page(1), page(1, (9, 9, "Copy"))]))) == 3


def punched(pen):
    pen.rectangle((0, 0, 25, 2339), 20)
    pen.line((900, 0, 900, 2339), 170, 2)
    for top in 850, 1480:
        pen.ellipse((70, top, 118, top + 48), 10)


LETTER = [
    (60, 100 + 14 * n, "The goods below were received in good order and condition. " * 2) for n in range(50)
]
BLANK = {
    "clean": {"grain": 0, "dust": 0},
    "dusty": {"dust": 400},
    "grainy": {"grain": 25, "paper": 205},
    "punched, streaked and shadowed": {"marks": punched},
}
PRINTED = {
    "one faint word": ([(300, 400, "Continued")], {"ink": 215}),
    "a faint line on grain": ([(60, 400, "Received with thanks")], {"ink": 190, "grain": 14, "paper": 225}),
    "faint all over": (LETTER, {"ink": 225}),
    "only a footer": ([(280, 815, "Page 2")], {}),
    "two letters": ([(300, 800, "OK")], {}),
    "a signature": ([], {"marks": lambda pen: pen.arc((900, 1900, 1200, 2000), 0, 300, 120, 2)}),
    "a dark sheet": ([], {"paper": 40}),
}


@pytest.mark.parametrize("name", ["s.tif", "s.pdf"])
def test_noisy_blank_sheets_are_dropped_and_faint_pages_are_not(name):
    blanks = [scan(seed=n, **options) for n, options in enumerate(BLANK.values())]
    blanks.append(scan(dust=150, seed=5))
    blanks.append(scan(dust=3000).point(lambda level: 255 * (level > 60), "1"))
    printed = [scan(*lines, **options) for lines, options in PRINTED.values()]
    sheets = [sheet for pair in zip(printed, blanks, strict=False) for sheet in pair] + printed[len(blanks) :]
    with collecting_notes() as notes:
        parts = split(saved(name, *sheets, dpi=(200, 200)), separator="blank")
    assert notes == [f"Separator sheets were left out of {name}: pages 2, 4, 6, 8, 10 and 12."]
    assert len(parts) == len(printed)
    if name == "s.tif":
        assert [frames(part.file)[0].tobytes() for part in parts] == [sheet.tobytes() for sheet in printed]


def test_a_barcode_sheet_separates_and_is_dropped_with_its_blank_back():
    sheet, note = scan(barcodes=[("Code39", "NEXT")], skew=-2), scan(barcodes=[("Code128", "NEXT-1")])
    sheets = sheet, scan(), note, scan(), sheet, sheet, note
    parts = split(
        saved("s.pdf", *sheets, resolution=200), {"name": "order", "barcode": True}, separator="next"
    )
    assert [(len(page_texts(part.file)), part.fields["order"]) for part in parts] == [
        (2, "NEXT-1"),
        (1, "NEXT-1"),
    ]


def test_splitting_by_a_field_that_was_not_read_says_what_to_do():
    with pytest.raises(DispatcherError, match=r'no field "customer".*: account'):
        split(drawn(page(1)), ACCOUNT, by="customer")
