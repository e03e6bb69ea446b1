"""Some pages of a PDF, written as a PDF of their own."""

import io
import random
from decimal import Decimal

import pikepdf
import pytest
from pikepdf import Array, Dictionary, Name, String

from dispatcher_gui.formats.pdf.excerpts import ExcerptWriter
from tests.support.page_steps import drawn


def two_pages():
    return pikepdf.open(io.BytesIO(drawn([(50, 60, "first")], [(50, 60, "second")]).read()))


def first_page_of(whole):
    page, out = whole.pages[0].obj, io.BytesIO()
    del page["/Parent"]
    ExcerptWriter(whole).write([page], lambda _: Dictionary(), out)
    excerpt = pikepdf.open(out, attempt_recovery=False)
    assert not excerpt.check_pdf_syntax() and len(excerpt.pages) == 1
    return excerpt


def any_value(chance, whole, depth):
    """Its texts look like the references, brackets and placeholders that they must not be taken for."""
    text = "".join(chance.choices([" 3 0 R ", "(", ")", "\\", "%d", "%", "\n", "é", ">>", "#"], k=4))
    value = chance.choice([3, 0, True, Decimal("-0.00005"), String(text), Name(f"/{text}")])
    if depth and chance.random() < 0.8:
        inner = [any_value(chance, whole, depth - 1) for _ in range(3)]
        keys = {f"/{text}{number}": each for number, each in enumerate(inner)}
        value = chance.choice([Array(inner), Dictionary(keys), whole.make_stream(text.encode(), keys)])
    return whole.make_indirect(value) if chance.random() < 0.5 else value


def plain(value):
    if isinstance(value, pikepdf.Stream | Dictionary):
        keys = {key: plain(each) for key, each in value.items() if key != "/Length"}
        return (keys, value.read_bytes()) if isinstance(value, pikepdf.Stream) else keys
    if isinstance(value, Array):
        return [*map(plain, value)]
    return value.unparse(resolved=True) if isinstance(value, pikepdf.Object) else value


@pytest.mark.parametrize("seed", range(20))
def test_whatever_a_page_points_to_is_copied_as_it_is(seed):
    whole = two_pages()
    whole.pages[0].obj.Group = Array([any_value(random.Random(seed), whole, 4)])
    excerpt = first_page_of(whole)
    assert plain(excerpt.pages[0].Group) == plain(whole.pages[0].Group)


def test_a_pointer_to_another_page_or_to_the_whole_document_leads_nowhere():
    whole = two_pages()
    own, other = (page.obj for page in whole.pages)
    unlisted = whole.make_indirect(Dictionary(Type=Name.Page, Contents=other.Contents))
    own.Group = Array([own, other, unlisted, whole.Root.Pages, whole.Root])
    del other["/Type"]
    excerpt = first_page_of(whole)
    first, *others = excerpt.pages[0].Group
    assert first.objgen == excerpt.pages[0].obj.objgen and others == [None] * 4
    streams = [each.read_bytes() for each in excerpt.objects if isinstance(each, pikepdf.Stream)]
    assert own.Contents.read_bytes() in streams and other.Contents.read_bytes() not in streams


def test_a_pdf_that_is_encrypted_without_a_password_gives_readable_pages():
    original, saved = two_pages(), io.BytesIO()
    original.pages[0].obj.Group = Dictionary(Title="Invoice")
    original.save(saved, encryption=pikepdf.Encryption(owner="owner"))
    excerpt = first_page_of(pikepdf.open(saved))
    assert excerpt.pages[0].Contents.read_bytes() == original.pages[0].Contents.read_bytes()
    assert excerpt.pages[0].Group.Title == "Invoice"
