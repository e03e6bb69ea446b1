import io
import struct
import zipfile
import zlib

import pytest
from msgspec.structs import replace

from dispatcher_gui.formats.text_streams import decode, lines_of
from dispatcher_gui.formats.zip.archives import walk
from dispatcher_gui.model import text_encodings
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.recipes import Rules
from tests.support.conversions import SPOOL, file, grid

FOREIGN = [
    ("Michał Wąsik;Białystok", "cp1250"),
    ("Łucja Bąk", "cp1250"),
    ("PAWEŁ NOWAK", "cp1250"),
    ("Wiśniewski", "cp1250"),
    ("Gdańsk", "iso8859_2"),
    ("Częstochowa;zapłata", "cp852"),
    ("Jiří Dvořák", "cp1250"),
    ("Němec", "cp1250"),
    *(
        (word, "cp1250")
        for word in ("dostęp", "są", "żądanie", "mieć", "vytvořit", "účtu", "výdělků", "dĺžka")
    ),
    ("Černý", "cp1250"),
    ("Ľubomír Kováč", "cp1250"),
    ("Petrović", "cp1250"),
    ("Győr;Petőfi", "cp1250"),
    ("Bucureşti", "cp1250"),
    ("Ayşe Yılmaz", "cp1254"),
    ("Doğan", "cp1254"),
    ("İstanbul", "cp1254"),
    ("Kęstutis Žukauskas", "cp1257"),
    ("Rīga", "cp1257"),
    ("Ольга", "cp1251"),
    ("Ольга Смирнова", "koi8_r"),
    ("Ольга Смирнова", "cp866"),
    ("Αθήνα", "cp1253"),
    ("דוד כהן", "cp1255"),
    ("شركة النور", "cp1256"),
    ("株式会社;東京", "cp932"),
    ("北京有限公司", "gbk"),
    ("Köln;Straße", "cp850"),
    ("Société Générale", "cp437"),
    ("España;Málaga", "cp850"),
    ("São Paulo", "cp850"),
]
WESTERN = [
    "£1.20",
    "Müller",
    "Total £;£m;£bn;GB£;12 m³;m³/h;5 m²;½ kg;¼in;20°C;5µm;Ø12;±0,5;§ 14;Acme®;Widget™;Price¹;10×20",
    "äöüß ÄÖÜ;Größe;„groß“;Straße;Fußgängerübergang;KundenÄnderung",
    "L’été à Besançon;«\xa0créée\xa0»;cœur;Œuvre;Noël;où;août;ÉTÉ;Ève;poème;L'Haÿ;1ère;n°5;bœuf",
    "¿Cuánto?;¡Sí!;Muñoz;ESPAÑA;Nº 5;1ª;Mª José;2ºB;pingüino;Peña",
    "São João;informações;Guimarães;maçã;você;ciência;“IRMÃ”;põe;n.º 3",
    "Søren Ærø;Bjørn Høie;Tromsø;Åsa Öberg;Hääyö;”PÅ”;Næstved;blåbær;Læsø",
    "Þórður Guðmundsson;Sigurður;Ýr",
    "Køie;miljøadministration;guêpe;prevê;¿adónde?;Cantù;finì;såpa;ståplats;pròxim",
    "perché;così;più;città;Niccolò;è",
    "Novotný;Škoda;Tõnu;Zoë;ruïne",
]


@pytest.mark.parametrize(("text", "encoding"), FOREIGN)
def test_text_in_another_code_page_is_refused_until_its_encoding_is_set(text, encoding):
    source = file("a.txt", f"Name\n{text}\n".encode(encoding))
    with pytest.raises(DispatcherError, match="`encoding`"):
        decode(source, Rules())
    assert decode(replace(source, encoding=encoding), Rules()) == f"Name\n{text}\n"


@pytest.mark.parametrize("text", [*WESTERN, "\n".join(WESTERN)])
def test_western_text_is_read(text):
    assert decode(file("a.txt", text.encode("cp1252")), Rules()) == text


@pytest.mark.parametrize("good", ["Müller", "voilà", "CAFÉ", "£5", "5 €", "it’s", "Łódź", "Ольга", "東京"])
def test_utf_8_with_a_bad_byte_is_never_read_as_a_code_page(good):
    with pytest.raises(DispatcherError, match="`encoding`"):
        decode(file("a.txt", f"{good}\n".encode() + b"caf\xe9\n"), Rules())


@pytest.mark.parametrize("rows", [50, 150_000])
@pytest.mark.parametrize(
    "stretch", ["Michał Wąsik".encode("cp1250"), "Müller".encode(), b"\xce\xeb\xfc\xe3\xe0"]
)
def test_a_foreign_stretch_far_down_is_refused_with_its_line(rows, stretch):
    source = file("a.txt", "Müller,12.50\n".encode("cp1252") * rows + stretch + b",3.00\n")
    with pytest.raises(DispatcherError, match=f"line {rows + 1}: .*`encoding`"):
        [*lines_of(source, Rules())()]


def test_a_listed_code_page_is_used_where_the_western_one_would_garble():
    rules = Rules(("utf_8", "cp1252", "cp1250"))
    for text, encoding in ("Michał Wąsik", "cp1250"), ("£1.20 crème", "cp1252"):
        assert decode(file("a.txt", text.encode(encoding)), rules) == text


@pytest.mark.parametrize(
    ("system", "own"), [("cp1250", "cp1250"), ("UTF-8", "cp1252"), ("cp65001", "cp1252")]
)
def test_the_code_page_is_the_computers_own(monkeypatch, system, own):
    monkeypatch.setattr("locale.getencoding", lambda: system)
    assert text_encodings.own_code_page() == own


def test_a_cyrillic_computer_reads_its_own_text_and_refuses_other_text():
    rules = Rules(("utf_8", "utf_16", "cp1251"))
    assert (
        decode(file("a.txt", "ООО «Ромашка», №5, Acme".encode("cp1251")), rules) == "ООО «Ромашка», №5, Acme"
    )
    for data in "Müller".encode("cp1252"), "Ольга Смирнова".encode() + b"\xe9":
        with pytest.raises(DispatcherError, match="`encoding`"):
            decode(file("a.txt", data), rules)


def test_a_byte_order_mark_outweighs_the_sources_encoding():
    source = replace(file("a.csv", "name,n\nŁucja,1\n".encode("utf-8-sig")), encoding="cp1250")
    assert grid(source) == [["name", "n"], ["Łucja", "1"]]


def member_names(written, encoding="", extra=b""):
    """Of an archive whose one member has these bytes as its name, and no mark that they are UTF-8."""
    entry = zipfile.ZipInfo("#" * len(written))
    entry.extra = extra
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(entry, "x")
    packed = file("a.zip", stream.getvalue().replace(b"#" * len(written), written))
    return [each.file.name for each in walk(replace(packed, encoding=encoding), Rules(), SPOOL)]


@pytest.mark.parametrize(
    ("name", "written_in", "setting"),
    [
        ("資料/一覧表.csv", "cp932", "shift_jis"),
        ("Счёт 5.csv", "cp866", "cp866"),
        ("Счёт за май.csv", "cp866", "cp1251"),
        ("Счёт 5.csv", "cp1251", "cp1251"),
        ("Opłata Łódź.csv", "cp852", "cp1250"),
        ("Größe.csv", "cp437", "cp1252"),
        ("Größe.csv", "cp437", "utf-8"),
        ("Søren été.csv", "cp850", ""),
        ("一覧表.csv", "utf-8", "cp932"),
    ],
)
def test_a_zips_names_follow_the_sources_encoding(name, written_in, setting):
    assert member_names(name.encode(written_in), setting) == [name]


@pytest.mark.parametrize(("name", "written_in"), [("一覧表.csv", "cp932"), ("Счёт за май.csv", "cp866")])
def test_a_zip_whose_names_would_be_garbled_is_refused(name, written_in):
    with pytest.raises(DispatcherError, match="`encoding`"):
        member_names(name.encode(written_in))


def test_a_zips_second_name_in_unicode_is_preferred():
    written = "Счёт.csv".encode("cp866")
    field = struct.pack("<BI", 1, zlib.crc32(written)) + "Счёт.csv".encode()
    assert member_names(written, extra=struct.pack("<HH", 0x7075, len(field)) + field) == ["Счёт.csv"]
