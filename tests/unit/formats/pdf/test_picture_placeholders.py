"""A template's picture looks the same whether PlutoPrint compresses it or we do."""

import io

import pypdfium2
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageStat

from dispatcher_gui.formats.pdf import from_html, picture_placeholders
from dispatcher_gui.formats.templates.barcodes import as_html, barcode_filters
from dispatcher_gui.model.recipes import Options, Template

BOX = "width: 300px; height: 170px"
USES = {
    "at its own size": '<p>Before <img src="logo.png"> after',
    "scaled, twice": '<img src="logo.png" width="90"><img src="logo.png" style="width: 100%">',
    "stretched": f'<img src="logo.png" style="{BOX}">',
    "cropped": f'<img src="logo.png" style="{BOX}; object-fit: cover; border-radius: 30px">',
    "faint and turned": '<img src="logo.png" style="opacity: 0.4; transform: rotate(20deg)">',
    "as a background": f'<div style="{BOX}; background: #cde url(logo.png) center / contain no-repeat">Text</div>',
    "tiled": f'<div style="{BOX}; background: url(logo.png)"></div>',
    "in the margin": "<style>@page { margin: 120px; @top-left { content: url(logo.png) } }</style>Text",
    "in a drawing": '<svg width="300" height="300"><image href="logo.png" width="300" height="300"/></svg>',
    "in a drawing's file": '<img src="logo.png"><img src="drawing.svg">',
    "beside others": '<img src="logo.png"><img src="other.png"><img src="photo.jpg">',
    "beside another kind": '<img src="logo.png"><img src="old.gif">',
    "hidden": 'Text <img src="logo.png" style="visibility: hidden">',
}


def template_with(folder, mode):
    logo = Image.new("RGBA", (200, 80))
    ImageDraw.Draw(logo).ellipse((0, 0, 120, 79), (200, 30, 30, 255))
    ImageDraw.Draw(logo).rectangle((130, 10, 199, 50), (20, 60, 200, 128))
    logo.convert(mode).save(folder / "logo.png")
    for name in "other.png", "photo.jpg", "old.gif":
        logo.rotate(180).convert("RGB").save(folder / name)
    drawing = USES["in a drawing"].replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"')
    (folder / "drawing.svg").write_text(drawing)
    return Template("letter.tml", b"", str(folder))


def seen(html, template):
    from_html.print_html(html, "letter", template, Options(), out := io.BytesIO())
    return pypdfium2.PdfDocument(out.getvalue())[0].render(1).to_pil().convert("RGB")


@pytest.mark.parametrize(
    ("use", "mode"),
    [*((use, "RGBA") for use in USES), *(("stretched", mode) for mode in ("1", "L", "LA", "P", "RGB"))],
)
def test_a_picture_is_shown_as_plutoprint_would_show_it(use, mode, tmp_path, monkeypatch):
    template = template_with(tmp_path, mode)
    ours = seen(USES[use], template)
    monkeypatch.setattr(picture_placeholders, "_compressed", lambda png: None)
    difference = ImageChops.difference(ours, seen(USES[use], template))
    assert max(ImageStat.Stat(difference).mean) < 0.15


def test_a_page_with_a_logo_and_a_barcode_is_laid_out_once(tmp_path, monkeypatch):
    monkeypatch.delattr(from_html, "TemplateFetcher")
    page = seen(
        USES["stretched"] + str(barcode_filters(as_html)["qr"]("0041")), template_with(tmp_path, "RGBA")
    )
    assert (200, 30, 30) in {colour for _, colour in page.getcolors(10**6)}
