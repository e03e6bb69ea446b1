"""Draws under or over a PDF's page, as the page is seen: upright, and within its visible area."""

from itertools import accumulate

import pikepdf
from pikepdf import Array, Dictionary, Matrix, Name, Object, Page, Rectangle


def visible_area(page: Page) -> Rectangle:
    return _rectangle(page.cropbox) & _rectangle(page.mediabox)


def _rectangle(box: Object) -> Rectangle:
    """A box may be given by either pair of opposite corners."""
    x1, y1, x2, y2 = map(float, box.as_list())
    return Rectangle(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))


def upright_frame(page: Page) -> tuple[float, float, Matrix]:
    """The page's width and height as it is seen, and the matrix from those coordinates to its own."""
    area, quarter_turns = visible_area(page), int(page.obj.get("/Rotate", 0)) // 90 % 4
    matrix = (
        Matrix(1, 0, 0, 1, area.llx, area.lly),
        Matrix(0, 1, -1, 0, area.urx, area.lly),
        Matrix(-1, 0, 0, -1, area.urx, area.ury),
        Matrix(0, -1, 1, 0, area.llx, area.ury),
    )[quarter_turns]
    return (area.height, area.width, matrix) if quarter_turns % 2 else (area.width, area.height, matrix)


def upright_form(page: Page) -> Object:
    """The page as a drawing that other pages can show, with its bottom left corner at the origin."""
    page.contents_coalesce()
    form = page.as_form_xobject(handle_transformations=False)
    form.write(
        form.read_bytes()
    )  # a stream that is still tied to its page can't be copied to other documents
    form.BBox = visible_area(page).as_array()
    form.Matrix = upright_frame(page)[2].inverse().as_array()
    return form


def new_form(pdf: pikepdf.Pdf, width: float, height: float, content: bytes, resources: Dictionary) -> Object:
    box = Array([0, 0, width, height])
    return pdf.make_stream(content, Type=Name.XObject, Subtype=Name.Form, BBox=box, Resources=resources)


def draw_under(page: Page, form: Object, matrix: Matrix) -> None:
    page.contents_add(_drawing(page, form, matrix), prepend=True)


def transform(page: Page, matrix: Matrix) -> None:
    """For a page whose content restores each state that it saves, as Dispatcher's own do."""
    page.contents_add(f"q {_numbers(matrix)} cm\n".encode(), prepend=True)
    page.contents_add(b"\nQ")


def draw_over(page: Page, form: Object, matrix: Matrix) -> None:
    """The page's own content is enclosed first, since it may leave the coordinates or the clipping changed."""
    operators = (str(each.operator) for each in pikepdf.parse_content_stream(page, "q Q"))
    depths = [0, *accumulate(1 if operator == "q" else -1 for operator in operators)]
    saves = 1 - min(depths)
    page.contents_add(b"q\n" * saves, prepend=True)
    page.contents_add(b"\nQ" * (saves + depths[-1]) + _drawing(page, form, matrix))


def _drawing(page: Page, form: Object, matrix: Matrix) -> bytes:
    """Pages may share their resources, so a form has the same name on all of them."""
    name = Name(f"/Layer{form.objgen[0]}")
    taken = page.resources.get("/XObject", Dictionary())
    while name in taken and taken[name].objgen != form.objgen:
        name = Name(f"{name}x")
    page.add_resource(form, Name.XObject, name)
    return f"\n/Artifact BMC q {_numbers(matrix)} cm {name} Do Q EMC\n".encode()


def _numbers(matrix: Matrix) -> str:
    return " ".join(f"{number:.5f}" for number in matrix.shorthand)
