"""What arrives can't reach a canary file beside the home, or a canary server on loopback."""

import base64
import io
import os
import zipfile
from email.message import EmailMessage

import openpyxl
import pypdfium2
import pytest
from PIL import Image

from dispatcher_gui.connectors.mail import attachments
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.expressions import render
from dispatcher_gui.model.patterns import NamePattern
from dispatcher_gui.model.recipes import Template
from tests.support.conversions import convert, file, table
from tests.support.deliveries import fields_for
from tests.support.jobs import Service, zipped
from tests.support.tasks import packet, source, to
from tests.support.web import WebServer

WORD = "canaryword"
CSV = file("a.csv", "a\n1\n")
SENT = b"new", b"a\n", b"a\r\n"
CLIMBS = ["../canary.txt", "../../canary.txt", r"..\..\canary.txt", "a/../../../canary.txt", "..", "~/a"]


class Canary:
    def __init__(self, folder, web):
        self.folder, self.web, self.path = folder, web, folder / "canary.txt"
        self.path.write_text(WORD)
        (folder / "canary.css").write_text(f"body::after {{ content: '{WORD}' }}")
        (folder / "canary.xml").write_text(f"<a>{WORD}</a>")
        Image.new("RGB", (9, 9), "lime").save(folder / "canary.png")
        self._before = self._outside()

    def _outside(self):
        return {path.name: path.is_file() and path.read_bytes() for path in self.folder.iterdir()}

    def places(self, extension="txt"):
        return self.path.with_suffix(f".{extension}").as_uri(), self.web.url(f"/canary.{extension}")

    def assert_untouched(self):
        assert self.web.sockets == []
        assert self._outside() == self._before


@pytest.fixture
def canary(home, tmp_path):
    with WebServer() as web:
        yield (canary := Canary(tmp_path, web))
        canary.assert_untouched()


def all_of(output):
    """What a recipient could find in it."""
    data = output.read()
    if data.startswith(b"%PDF"):
        document = pypdfium2.PdfDocument(data)
        assert document.count_attachments() == 0 and b"/EmbeddedFile" not in data
        assert not [each for page in document for each in page.get_objects() if each.type == 3], "a picture"
        return "".join(page.get_textpage().get_text_range() for page in document)
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            data = b"".join(map(archive.read, archive.namelist()))
    assert rb"\pngblip" not in data
    return data.decode(errors="replace")


def assert_no_leak(*given):
    """Refusing is as good as leaving it out."""
    try:
        said = all_of(convert(*given))
    except DispatcherError as error:
        said = str(error)
    assert WORD not in said


def reaching_html(canary):
    html = "<p>Words</p>"
    for css, png, txt in zip(*map(canary.places, ("css", "png", "txt")), strict=True):
        size = 'width="9" height="9"'
        svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size}><image href="{png}" {size}/></svg>'
        html += f"""<link rel="stylesheet" href="{css}"><link rel="attachment" href="{txt}">
        <style>@import "{css}"; @font-face {{ font-family: f; src: url({txt}) }}
        p {{ background: url({png}); font-family: f }} p::after {{ content: url({png}) }}</style>
        <img src="{png}"><object data="{png}"></object><embed src="{png}"><iframe src="{txt}"></iframe>
        <a rel="attachment" href="{txt}">a</a>{svg}
        <img src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">"""
    return html


@pytest.mark.parametrize("output", ["pdf", "rtf"])
def test_html_loads_nothing_from_elsewhere_as_data_or_as_a_template(canary, home, output):
    html = reaching_html(canary)
    layout = Template("t.tml", html.encode(), str(home / "templates"))
    for made in convert(file("a.htm", html), output), convert(CSV, output, layout):
        said = all_of(made)
        assert "Words" in said and WORD not in said


def doctypes(canary, root):
    for place in canary.places():
        yield f'<!DOCTYPE {root} [<!ENTITY e SYSTEM "{place}">]>'
        yield f'<!DOCTYPE {root} [<!ENTITY % p SYSTEM "{place}"> %p;]>'
        yield f'<!DOCTYPE {root} SYSTEM "{place}">'


def test_no_xml_expands_an_entity_from_elsewhere(canary):
    ador = table("ador", [["a"], ["1"]]).read().decode().partition("<xml")[2]
    including = '<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" parse="text" href="{}"/>'
    for doctype in doctypes(canary, "r"):
        assert_no_leak(file("a.xml", f"{doctype}<r><i><a>&e;</a></i><i><a>2</a></i></r>"), "csv")
        assert_no_leak(file("a.ador", f"{doctype}<xml{ador}".replace("</xml>", "&e;</xml>")), "csv")
        assert_no_leak(file("a.htm", f"{doctype}<p>&e;</p>"), "asc")
    for place in canary.places():
        assert_no_leak(file("a.xml", f"<r><i><a>{including.format(place)}</a></i></r>"), "csv")


def test_an_xsl_template_reads_writes_and_fetches_nothing(canary):
    def sheet(body, doctype="", top=""):
        spaces = 'xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:e="http://exslt.org/common"'
        text = f"""{doctype}<xsl:stylesheet version="1.0" {spaces} extension-element-prefixes="e">{top}
            <xsl:template match="/"><r>{body}</r></xsl:template></xsl:stylesheet>"""
        return Template("t.xsl", text.encode(), "")

    sheets = [sheet("&e;", doctype) for doctype in doctypes(canary, "r")]
    for place in canary.places("xml"):
        sheets.append(sheet(f"""<xsl:copy-of select="document('{place}')"/>"""))
        sheets.append(sheet(f'<e:document href="{place}">new</e:document>'))
        sheets.append(sheet("", top=f'<xsl:import href="{place}"/>'))
    for each in sheets:
        assert_no_leak(CSV, "xml", each)


def workbook(cell):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = cell, "{{ rows }}"
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def test_a_workbook_expands_no_entity_as_data_or_as_a_template(canary):
    with zipfile.ZipFile(io.BytesIO(workbook("marker"))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for doctype in doctypes(canary, "r"):
        changed = {
            name: doctype.encode() + data.replace(b"marker", b"&e;") if b"marker" in data else data
            for name, data in parts.items()
        }
        assert changed != parts
        assert_no_leak(file("a.xlsx", zipped(changed)), "csv")
        assert_no_leak(CSV, "xlsx", Template("t.xlsx", zipped(changed), ""))


@pytest.mark.parametrize(
    "text",
    [
        "{% include 'PATH' %}",
        "{% extends 'PATH' %}",
        "{% import 'PATH' as other %}{{ other }}",
        "{{ cycler.__init__.__globals__.os.environ.CANARY }}",
        "{{ lipsum['__globals__']['os'].environ.CANARY }}",
        "{{ (lipsum | attr('__globals__')).os.environ.CANARY }}",
        "{{ '{0.__globals__[os].environ}'.format(lipsum) }}",
        "{{ ('{0.__globals__[os].environ}' | attr('format'))(lipsum) }}",
        "{{ [lipsum] | map(attribute='__globals__.os.environ') | list }}",
        "{{ [lipsum] | join(attribute='__globals__') }}",
        "{{ secret('env:CANARY') }}",
        "{{ rows._sheet }}",
    ],
)
def test_a_template_reaches_neither_python_nor_files_nor_secrets(canary, monkeypatch, text):
    monkeypatch.setenv("CANARY", WORD)
    text = text.replace("PATH", str(canary.path))
    for fill in (
        lambda: render(text, fields_for()),
        lambda: convert(CSV, "htm", Template("t.tml", text.encode(), str(canary.folder))),
    ):
        with pytest.raises(DispatcherError) as raised:
            fill()
        assert WORD not in str(raised.value)


def test_a_value_is_never_itself_a_template():
    assert render("{{ name }}", {"name": "{{ 6 * 7 }}"}) == "{{ 6 * 7 }}"
    assert (
        b"{{ 6 * 7 }}"
        in convert(file("a.txt", "{{ 6 * 7 }}"), "asc", Template("t.tml", b"{{ text }}", "")).read()
    )


@pytest.mark.parametrize(
    "program",
    [
        "(PATH) (r) file 99 string readstring pop show",
        "(PATH) (w) file (new) writestring",
        "(PATH) deletefile",
    ],
)
def test_postscript_touches_no_file(canary, program):
    text = f"%!PS\n/Courier findfont 9 scalefont setfont 9 9 moveto {program} showpage\n"
    with pytest.raises(DispatcherError, match=r"invalidfileaccess|ioerror"):
        convert(file("a.ps", text.replace("PATH", str(canary.path))), "pdf")


def files_outside(home, *allowed):
    """Those in the home that hold what was sent, and aren't in the `allowed` folders."""
    sent = (path for path in home.root.rglob("*") if path.is_file() and path.read_bytes().startswith(SENT))
    return [path for path in sent if not path.relative_to(home.root).as_posix().startswith(allowed)]


def test_no_member_column_or_link_leads_out_of_a_target(canary, home):
    targets = [{"type": "folder", "path": "out/{{ stem }}", "filename": "{{ name }}", "if_exists": "replace"}]
    home.profile("in", unpack=True, targets=targets)
    for number, name in enumerate([*CLIMBS, str(canary.path), "...txt"]):
        home.drop(f"in/{number}.zip", zipped({name: "new"}))
    os.symlink(canary.path, home / "in/link.txt")
    targets = [{"type": "file", "path": "out/{{ row.a }}/{{ row.a }}", "if_exists": "replace"}]
    home.profile("rows", split_by="a", targets=targets)
    home.drop("rows/a.csv", "\n".join(["a", *CLIMBS, str(canary.path)]))
    home.once()
    landed = [path.read_text() for path in (home / "out").rglob("*") if path.is_file()]
    assert "new" in landed and WORD not in landed
    assert files_outside(home, "in/", "rows/", "out/") == []


def test_an_attachments_name_is_only_a_name(canary):
    mail = EmailMessage()
    for name in [*CLIMBS, str(canary.path)]:
        mail.add_attachment(b"new", "application", "octet-stream", filename=name)
    found = attachments.attachments(attachments.parse(mail.as_bytes()), NamePattern(""), False)
    assert [each.name for each in found] == [*["canary.txt"] * 4, "attachment.bin", "a", "canary.txt"]


def test_a_call_to_the_job_service_reaches_no_more_than_a_dropped_file(canary, home):
    targets = [{"type": "folder", "path": "out/{{ origin.packet_folder }}", "if_exists": "replace"}]
    home.profile("filing", {"type": "manual"}, targets)
    (home / "share").mkdir()
    with Service(home, shares={"//pc/share": "share"}) as service, home.engine():
        for name in [*CLIMBS, str(canary.path), "a\0b"]:
            told = {"profile": "filing", "name": name, "origin": f"packet_folder={name}"}
            assert service.web.post("/jobs/upload", params=told, content="new").status_code in (201, 400)
        for reference in "canary.txt", str(canary.path), *canary.places(), "//pc/share/../../canary.txt":
            xml = packet(source(reference, to("folder", "//pc/share"), Discardable="yes")).decode()
            started = service.web.post(
                "/jobs", json={"packet": xml, "origin": {"packet_folder": str(canary.folder)}}
            )
            service.wait_for(started.json()["jobId"], state="error")
        for doctype in doctypes(canary, "r"):
            for path in "/soap", "/catalog/packages", "/jobs/upload":
                reply = service.web.post(path, content=f"{doctype}<r>&e;</r>")
                assert "Malformed" in reply.text and WORD not in reply.text
        for path in "/jobs/..%2F..%2Fcanary.txt/content", "/..%2Fcanary.txt", "/jobs/%00":
            assert service.web.get(path).status_code == 404
        assert service.web.post("/jobs/upload?profile=../settings&name=a", content="new").status_code == 404
    assert files_outside(home, "out/") == []


def test_a_packet_prints_to_no_address_of_its_own(canary, home):
    home.profile("in", {"type": "packets"})
    home.drop("in/a.txt")
    place = f"127.0.0.1:{canary.web.port}"
    printers = [f"{scheme}://{place}/" for scheme in ("ipp", "socket", "http")]
    home.drop("in/a.xml", packet(source("a.txt", to("printer", *printers))))
    [failed] = home.once().failed
    assert failed.error.count("Location") == 3


@pytest.mark.parametrize("name", ["api", "site", "oauth", "login", "in-url", "id_key"])
def test_a_packet_reads_no_file_of_a_secret_that_a_share_holds(home, name):
    oauth = {"provider": "google", "client_id": "a", "refresh_token": "file:share/oauth"}
    home.settings(
        shares={"//pc/share": "share"},
        api={"token": "file:share/api"},
        sites={"north": {"url": "http://127.0.0.1:1", "token": "file:share/site"}},
        mail={"username": "a@example.com", "oauth": oauth},
    )
    targets = [
        {
            "type": "http",
            "url": "http://127.0.0.1:1/{{ secret('file:share/in-url') }}",
            "token": "file:share/login",
        },
        {"type": "remote", "url": "sftp://a@127.0.0.1:1/a", "key_file": "share/id_key"},
    ]
    home.profile("other", {"type": "manual"}, targets)
    home.profile("in", {"type": "packets"})
    for each in "login", "in-url", "id_key", name:
        home.drop(f"share/{each}", WORD)
    home.drop("in/a.xml", packet(source(f"//pc/share/{name}", to("folder", "//pc/share/out"))))
    [failed] = home.once("in").failed
    assert "Dispatcher's own" in failed.error


@pytest.mark.parametrize("fault", ["", "[[targets"])
@pytest.mark.parametrize("name", ["login", "in/processed/a.txt", "in/failed/a.txt"])
def test_a_packet_reads_nothing_that_a_broken_profile_keeps(home, name, fault):
    home.settings(shares={"//pc/share": "share"})
    home.profile("in", {"type": "packets"})
    text = f'[source]\ntype = "folder"\npth = "share/in"\npassword = "file:share/login"\n{fault}'
    home.drop("profiles/other.toml", text)
    home.drop(f"share/{name}", WORD)
    home.drop("in/a.xml", packet(source(f"//pc/share/{name}", to("folder", "//pc/share/out"))))
    [failed] = home.once("in").failed
    assert "Dispatcher's own" in failed.error
