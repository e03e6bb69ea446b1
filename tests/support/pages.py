"""Reads pages back with programs that aren't ours: Poppler, Ghostscript and Pillow."""

import io
import re
import subprocess

from PIL import Image, ImageSequence

from tests.support.conversions import file
from tests.support.programs import program

_GHOSTSCRIPT = ["gs", "-q", "-dSAFER", "-sDEVICE=pdfwrite", "-dAutoRotatePages=/None", "-o", "-", "-"]


def _run(command, data):
    done = subprocess.run([program(command[0]), *command[1:]], input=data, capture_output=True, check=True)
    # Poppler for Windows lists the standard fonts that the computer lacks, whether or not a file uses them.
    complaints = [line for line in done.stderr.splitlines() if b"No display font for" not in line]
    assert not complaints, complaints  # both of them mend a faulty file, and only grumble
    return done.stdout


def pdf_bytes(output):
    data = output.read()
    return _run(_GHOSTSCRIPT, data) if data.startswith(b"%!") else data


def page_texts(output):
    """Of a PDF or PostScript file."""
    return (
        _run(["pdftotext", "-layout", "-", "-"], pdf_bytes(output))
        .decode()
        .replace("\r", "")
        .split("\f")[:-1]
    )


def page_sizes(output):
    said = _run(["pdfinfo", "-l", "9999", "-"], pdf_bytes(output)).decode()
    return [(round(float(w)), round(float(h))) for w, h in re.findall(r"size: +([\d.]+) x ([\d.]+)", said)]


def word_boxes(output):
    """Each word with its left, top, right and bottom."""
    said = _run(["pdftotext", "-bbox", "-", "-"], pdf_bytes(output)).decode()
    found = re.findall(r'<word xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<', said)
    return [(word, *map(float, box)) for *box, word in found]


def photograph(output, dpi=72, page=1):
    command = ["pdftoppm", "-r", str(dpi), "-f", str(page), "-l", str(page), "-"]
    return Image.open(io.BytesIO(_run(command, pdf_bytes(output))))


def frames(output):
    return [frame.copy() for frame in ImageSequence.Iterator(Image.open(io.BytesIO(output.read())))]


def saved(name, *images, **options):
    """A TIFF or PDF of these pictures, as Pillow writes it."""
    kind = "PDF" if name.endswith(".pdf") else "TIFF"
    images[0].save(out := io.BytesIO(), kind, save_all=True, append_images=images[1:], **options)
    return file(name, out.getvalue())


def typeset(name, *pages, **options):
    """A PDF with a line of Helvetica on each page."""
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(out := io.BytesIO(), **options)
    for text in pages:
        canvas.drawString(72, 700, text)
        canvas.showPage()
    canvas.save()
    return file(name, out.getvalue())


def postscript(name, *pages):
    shown = "".join(f"72 700 moveto ({text}) show showpage\n" for text in pages)
    return file(name, f"%!PS\n/Helvetica 12 selectfont\n{shown}")
