"""Word documents as pages, through the real LibreOffice."""

import io
import subprocess
import sys
import zipfile

import psutil
import pytest
from PIL import Image

from dispatcher_gui.formats.pages import libreoffice, programs
from dispatcher_gui.model.errors import DispatcherError
from tests.support.conversions import convert, file, join
from tests.support.homes import is_alive, wait_for
from tests.support.pages import page_texts, photograph
from tests.support.word import document, saved, with_markup, word_field, word_file


def test_a_document_keeps_its_pages_header_and_pictures():
    made = document("Grüße, Zoë", header="Head office")
    Image.new("RGB", (90, 90), "red").save(picture := io.BytesIO(), "PNG")
    made.add_picture(picture)
    made.add_page_break()
    made.add_paragraph("Second")
    output = convert(file("a.docx", saved(made)), "pdf")
    assert [text.split() for text in page_texts(output)] == [
        ["Head", "office", "Grüße,", "Zoë"],
        ["Head", "office", "Second"],
    ]
    assert any(r > 240 and g < 20 for _, (r, g, _) in photograph(output).getcolors(1 << 24))


def test_page_numbers_are_counted_and_other_fields_show_what_was_saved():
    body = f"<w:p>{word_field([' PA', 'GE '], '9')}</w:p><w:p>{word_field(['FILENAME'], 'offer.docx')}</w:p>"
    output = convert(file("a.docx", with_markup(word_file("Page").read(), body)), "pdf")
    assert page_texts(output)[0].split() == ["Page", "1", "offer.docx"]


def test_tracked_changes_are_printed_as_accepted():
    body = (
        '<w:p><w:del w:id="1" w:author="a"><w:r><w:delText>90</w:delText></w:r></w:del>'
        '<w:ins w:id="2" w:author="a"><w:r><w:t>70</w:t></w:r></w:ins></w:p>'
    )
    output = convert(file("a.docx", with_markup(word_file("pay").read(), body)), "pdf")
    assert page_texts(output)[0].split() == ["pay", "70"]


def test_documents_join_as_pages_and_not_as_a_word_document():
    letters = [word_file(name, name=f"{name}.docx") for name in ("one", "two", "three")]
    assert [text.strip() for text in page_texts(join("all.pdf", *letters, to="pdf"))] == [
        "one",
        "two",
        "three",
    ]
    with pytest.raises(DispatcherError, match="can't be joined"):
        join("all.docx", *letters)


def test_without_libreoffice_pages_are_refused_and_any_docx_is_still_passed_on_and_zipped(monkeypatch):
    monkeypatch.setattr(programs, "libreoffice", lambda: None)
    with pytest.raises(DispatcherError, match=r"in\.docx needs LibreOffice Writer"):
        convert(word_file("words"), "pdf")
    odd = file("a.docx", "not Word at all")
    assert convert(odd, "").read() == odd.read()
    assert zipfile.ZipFile(io.BytesIO(convert(odd, "zip").read())).read("a.docx") == odd.read()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (lambda: b"", "is empty"),
        (lambda: b"%PDF-1.4", "is not a Word document"),
        (lambda: convert(file("a.csv", "a\n1\n"), "xlsx").read(), "is not a Word document"),
        (lambda: b"\xd0\xcf\x11\xe0", "has a password"),
        (lambda: word_file("words").read()[:-200], "is damaged"),
        (lambda: with_markup(word_file("words").read(), "<w:p>"), "is damaged"),
        (lambda: with_markup(word_file("words").read(), "<w:altChunk/>"), "holds another document"),
    ],
)
def test_a_file_that_cannot_be_laid_out_is_refused_with_the_cause(content, reason):
    with pytest.raises(DispatcherError, match=rf"a\.docx {reason}"):
        convert(file("a.docx", content()), "pdf")


def offices(parent):
    return [child for child in parent.children(recursive=True) if child.name() == "soffice.bin"]


def test_one_libreoffice_serves_a_run_survives_a_crash_and_ends_when_idle():
    office, others = libreoffice.LibreOffice(programs.libreoffice()), offices(psutil.Process())

    def running_after(word):
        assert page_texts(office.as_pdf("a", word_file(word).read(), "docx"))[0].strip() == word
        return [each for each in offices(psutil.Process()) if each not in others]

    assert running_after("alone") == []
    (kept,) = running_after("second")
    assert running_after("third") == [kept]
    kept.kill()
    running_after("after a crash")
    office.idle_seconds = 0.5
    (kept,) = running_after("last")
    wait_for(lambda: not is_alive(kept))


def test_libreoffice_ends_when_the_process_that_keeps_it_is_killed(tmp_path):
    script = (
        "import sys, tempfile; tempfile.tempdir = sys.argv[1]\n"
        "from dispatcher_gui.formats.pages import libreoffice, programs\n"
        "office = libreoffice.LibreOffice(programs.libreoffice(), idle_seconds=600)\n"
        "for _ in range(2): office.as_pdf('a', b'{\\\\rtf1 a}', 'rtf')\n"
        "print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        (kept,) = offices(psutil.Process(process.pid))
        process.kill()
    wait_for(lambda: not is_alive(kept))
