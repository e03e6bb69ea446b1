"""Runs the steps `fields` and `split`, and has other programs make documents for them."""

import io
import random
import subprocess
from math import cos, radians, sin
from pathlib import Path
from tempfile import TemporaryDirectory

import pikepdf
import zxingcpp
from PIL import Image, ImageChops, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from dispatcher_gui.model.home import Home
from dispatcher_gui.model.packets import Kind, Packet
from dispatcher_gui.model.recipes import Rules
from dispatcher_gui.steps.contract import StepContext, StepPacket
from dispatcher_gui.steps.fields.step import FieldsStep
from dispatcher_gui.steps.split.step import Split
from tests.support.conversions import SPOOL, file
from tests.support.programs import program

ACCOUNT = {"name": "account", "after": "Account no:"}
A4 = 595, 842


def run_fields(document, rules, before_split, **settings):
    packet = StepPacket(Packet(1, "u", "p", Kind.DATA, document.name, 0, 0, {}, (document,)))
    if not rules:
        return packet
    context = StepContext(Home(Path(SPOOL.folder)), Rules(), SPOOL, before_split=before_split)
    return FieldsStep(FieldsStep.settings_model(read=list(rules), **settings), context).run(packet)


def fields(document, *rules, **settings):
    """What templates see of a document that isn't split."""
    return run_fields(document, rules, False, **settings).fields


def value(document, **rule):
    return fields(document, {"name": "value", **rule})["value"]


def split(document, *rules, lines_per_page=None, **settings):
    return run_split(run_fields(document, rules, True, lines_per_page=lines_per_page), **settings)


def run_split(packet, **settings):
    context = StepContext(Home(Path(SPOOL.folder)), Rules(), SPOOL)
    return list(Split(Split.settings_model(**settings), context).split(packet))


def drawn(*pages, turn=0, font="Helvetica"):
    """A reportlab PDF. A page lists texts as (left, top, text), or is a function that draws on the canvas.

    With `turn`, each page is drawn on its side or head, and marked to be displayed upright.
    """
    canvas = Canvas(out := io.BytesIO(), A4[::-1] if turn % 180 else A4, invariant=True)
    for page in pages:
        canvas.translate(*{0: (0, 0), 90: (A4[1], 0), 180: A4, 270: (0, A4[0])}[turn])
        canvas.rotate(turn)
        canvas.setFont(font, 10)
        for item in [page] if callable(page) else page:
            item(canvas) if callable(item) else canvas.drawString(item[0], A4[1] - item[1], item[2])
        canvas.showPage()
    canvas.save()
    document = file("run.pdf", out.getvalue())
    return (
        edited(document, lambda pdf: [page.rotate(turn, relative=False) for page in pdf.pages])
        if turn
        else document
    )


def edited(document, edit):
    with pikepdf.open(document.open()) as pdf:
        edit(pdf)
        pdf.save(out := io.BytesIO())
    return file(document.name, out.getvalue())


def everything_in(document):
    """All of a PDF's objects and streams, unpacked. It must be sound."""
    with pikepdf.open(document.open()) as pdf:
        assert not pdf.check_pdf_syntax()
        pdf.save(out := io.BytesIO(), qdf=True, compress_streams=False)
    return out.getvalue()


def _made_by(command, name, content):
    with TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(file(name, content).read())
        arguments = [each.replace("FOLDER", folder) for each in command[1:]]
        subprocess.run([program(command[0]), *arguments, name], cwd=folder, check=True, capture_output=True)
        return file("run.pdf", Path(folder, "run.pdf").read_bytes())


def by_chromium(html):
    # It has no sandbox for root, as tests in a container run. No name resolves, so it calls nobody.
    options = "--headless --no-sandbox --disable-gpu --no-pdf-header-footer --disable-background-networking"
    command = ["chromium", *options.split(), "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += ["--user-data-dir=FOLDER/profile", "--generate-pdf-document-outline", "--print-to-pdf=run.pdf"]
    return _made_by(command, "./run.html", html)


def by_libreoffice(html):
    command = ["soffice", "-env:UserInstallation=file://FOLDER/profile", "--headless", "--writer"]
    return _made_by([*command, "--convert-to", "pdf:writer_pdf_Export"], "run.html", html)


def by_ghostscript(document):
    return _made_by(["gs", "-q", "-sDEVICE=pdfwrite", "-o", "run.pdf"], "in", document.read())


def noise(seed, size=(60, 60)):
    """A picture that can't be compressed, and whose bytes can be looked for."""
    return Image.frombytes("RGB", size, random.Random(seed).randbytes(3 * size[0] * size[1]))


def scan(*texts, ink=0, paper=245, grain=6, dust=40, skew=0.0, barcodes=(), marks=None, seed=1):
    """An A4 sheet at 200 dpi, as a scanner gives it. Texts are (left, top, text), in points."""
    rng, size = random.Random(seed), (1653, 2339)
    sheet = Image.new("L", size, paper)
    pen = ImageDraw.Draw(sheet)
    for left, top, text in texts:
        pen.text((left / 0.36, top / 0.36), text, ink, ImageFont.load_default(28), anchor="ls")
    for number, (kind, text) in enumerate(barcodes):
        code = zxingcpp.create_barcode(text, getattr(zxingcpp.BarcodeFormat, kind)).to_image(scale=5)
        sheet.paste(
            Image.frombytes("L", code.shape[::-1], bytes(memoryview(code))), (300, 400 + 900 * number)
        )
    sheet = sheet.rotate(skew, Image.Resampling.BILINEAR, fillcolor=paper)
    pen = ImageDraw.Draw(sheet)
    for _ in range(dust):
        x, y, side = rng.randrange(size[0]), rng.randrange(size[1]), rng.randint(1, 4)
        pen.ellipse((x, y, x + side, y + side), rng.randrange(120))
    if marks:
        marks(pen)
    speckle = Image.frombytes("L", size, rng.randbytes(size[0] * size[1]))
    return ImageChops.add(
        sheet, speckle.point(lambda level: level * grain * 3.5 / 255), offset=-round(grain * 1.75)
    )


def recognised(texts, skew, tilts_words):
    """For `drawn`: a skewed scan under invisible words. Some programs tilt each word, and some only place it."""

    def draw(canvas):
        canvas.drawImage(ImageReader(Image.new("L", (60, 85), 240)), 0, 0, *A4)
        c, s = cos(radians(skew)), sin(radians(skew))
        for left, top, text in texts:
            for word in text.split():
                x, y = left - 297, 421 - top
                layer = canvas.beginText()
                layer.setTextRenderMode(3)
                matrix = (c, s, -s, c) if tilts_words else (1, 0, 0, 1)
                layer.setTextTransform(*matrix, 297 + x * c - y * s, 421 + x * s + y * c)
                layer.textOut(word)
                canvas.drawText(layer)
                left += canvas.stringWidth(word + " ")

    return draw
