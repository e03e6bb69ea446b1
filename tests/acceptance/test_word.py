"""Word documents and Word templates in profiles and task packets."""

import docx
from PIL import Image

from tests.support.conversions import convert, file
from tests.support.homes import wait_for
from tests.support.pages import page_texts, photograph
from tests.support.printers import RawPort
from tests.support.tasks import packet, source, to
from tests.support.web import WebServer
from tests.support.word import codes_on, with_markup, word_field, word_file, word_template

LETTERS = {"type": "folder", "path": "out", "template": "letter.docx"}


def test_a_run_gives_each_customer_their_own_letter_as_word_and_as_pdf(home):
    rows = [["{%tr for row in rows %}"], ["{{ row.amount | money }}"], ["{%tr endfor %}"]]
    letter = word_template("Dear {{ customer.Name }}", rows, "{{ customer.Name | qr }}")
    home.write("templates/letter.docx", letter.data)
    home.write("customers.csv", "Account,Name\nA1,Ann\nB2,Bob\nC3,Cy\n")
    lookup = {"type": "lookup", "name": "customer", "file": "customers.csv", "match": {"account": "Account"}}
    targets = [
        LETTERS | {"filename": "{{ customer.Name }}.docx"},
        LETTERS | {"filename": "{{ customer.Name }}.pdf", "convert": "pdf", "stamp": "COPY"},
    ]
    home.profile("in", targets=targets, steps=[{"type": "split", "by": "account"}, lookup])
    home.drop("in/due.csv", "account,amount\nA1,1\nB2,2\nA1,3\nC3,4\n")
    home.run("check")
    assert not home.once().failed
    for name, amounts in {"Ann": "1.00 3.00", "Bob": "2.00", "Cy": "4.00"}.items():
        pdf = file("a.pdf", (home / f"out/{name}.pdf").read_bytes())
        assert " ".join(page_texts(pdf)[0].split()) == f"COPY Dear {name} {amounts}"
        assert codes_on(pdf) == [name]
        assert docx.Document(home / f"out/{name}.docx").paragraphs[0].text == f"Dear {name}"


def test_a_task_packet_takes_a_word_template_and_a_word_document(home):
    home.write("templates/letter.docx", word_template("For {{ user }}: {{ rows[0].a }}").data)
    home.settings(shares={"//pc/out": "out"})
    (home / "out").mkdir()
    home.profile("in", {"type": "packets"})
    home.drop("in/a.csv", "a\n7\n")
    home.drop("in/b.docx", word_file("Terms").read())
    letter = {"Template": "letter.docx", "OutputDataType": "docx"}
    sources = (
        source("a.csv", to("file", "//pc/out/a.docx"), output=letter, SourceDataType="csv"),
        source(
            "b.docx", to("file", "//pc/out/b.pdf"), output={"OutputDataType": "pdf"}, SourceDataType="docx"
        ),
    )
    home.drop("in/p.xml", packet(*sources))
    assert not home.once().failed
    assert docx.Document(home / "out/a.docx").paragraphs[0].text == "For u: 7"
    assert page_texts(file("b.pdf", (home / "out/b.pdf").read_bytes()))[0].strip() == "Terms"


def test_a_word_document_is_printed_as_pages(home):
    with RawPort() as printer:
        home.profile("in", targets=[{"type": "printer", "printer": printer.url, "format": "pdf"}])
        home.drop("in/a.docx", word_file("Terms").read())
        assert not home.once().failed
        (job,) = wait_for(lambda: printer.jobs)
    assert page_texts(file("a.pdf", job))[0].strip() == "Terms"


def test_check_reports_a_mistake_in_a_word_template(home):
    home.write("templates/letter.docx", word_template("{{ total | mony }}").data)
    home.profile("in", targets=[LETTERS])
    assert "letter.docx, at {{ total | mony }}: No filter" in " ".join(
        home.run("check", status=None).output.split()
    )


def linking_document(place):
    """Each way in which a document can name a picture or a text, for those that are at `place`."""
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    png, txt = f"{place}/private.png", f"{place}/private.txt"
    relationships = (
        f'<Relationship Id="linked" Type="{kinds}/image" Target="{png}" TargetMode="External"/>'
        f'<Relationship Id="unmarked" Type="{kinds}/image" Target="{png}"/>'
        f'<Relationship Id="clicked" Type="{kinds}/hyperlink" Target="{png}" TargetMode="External"/>'
        f'<Relationship Id="drawing" Type="{kinds}/image" Target="svg"/>'
    )
    references = 'r:link="linked"', 'r:link="unmarked"', 'r:link="clicked"', 'r:embed="drawing"'
    inline = docx.oxml.shape.CT_Inline.new_pic_inline(1, "x", "a.png", 900_000, 900_000).xml
    shape = '<w:r><w:pict><v:shape style="width:90pt;height:90pt"><v:imagedata {}/></v:shape></w:pict></w:r>'
    paragraphs = [
        *(f"<w:r><w:drawing>{inline}</w:drawing></w:r>".replace('r:embed="x"', each) for each in references),
        *(shape.format(each) for each in ('r:id="linked"', 'r:id="clicked"', f'src="{png}"')),
        word_field(["INCLUDE", f'PICTURE "{png}" \\d'], "saved"),
        word_field([f'INCLUDETEXT "{txt}"'], "saved"),
        f"<w:fldSimple w:instr='INCLUDEPICTURE \"{png}\"'><w:r><w:t>saved</w:t></w:r></w:fldSimple>",
        '<w:hyperlink r:id="clicked"><w:r><w:rPr><w:rStyle w:val="Strong"/></w:rPr><w:t>link</w:t></w:r></w:hyperlink>',
    ]
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink" width="90" height="90">'
        f'<image x:href="{png}" width="90" height="90"/></svg>'
    )
    body = "".join(f"<w:p>{each}</w:p>" for each in paragraphs)
    return file("a.docx", with_markup(word_file("Words").read(), body, relationships, svg=svg))


def test_libreoffice_fetches_no_file_or_address_that_a_document_links_to(tmp_path):
    Image.new("RGB", (90, 90), "lime").save(tmp_path / "private.png")
    (tmp_path / "private.txt").write_text("secret")
    with WebServer() as web:
        for place in tmp_path.as_uri(), web.url("/files"):
            output = convert(linking_document(place), "pdf")
            texts = page_texts(output)
            assert " ".join(texts).split() == ["Words", "saved", "saved", "saved", "link"]
            for page in range(1, len(texts) + 1):
                assert not any(
                    g > 200 and r < 50 for _, (r, g, _) in photograph(output, page=page).getcolors(1 << 24)
                )
        assert web.url("/files/private.png").encode() in output.read(), "the link can still be clicked"
        assert web.sockets == []
