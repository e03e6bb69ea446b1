import re
from base64 import encodebytes

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dispatcher_gui.sources.attachments import attachments, heading, parse
from tests.support.dovecot import letter


def files(mail, pattern=".*", pictures=False):
    return [
        (each.name, each.read()) for each in attachments(parse(bytes(mail)), re.compile(pattern), pictures)
    ]


def with_part(headers, body=b"data"):
    start = b"Content-Type: multipart/mixed; boundary=x\r\n\r\n--x\r\n\r\nHello\r\n--x\r\n"
    return start + headers + b"\r\n\r\n" + body + b"\r\n--x--\r\n"


@pytest.mark.parametrize(
    ("written", "name"),
    [
        (b'filename="=?utf-8?B?R3LDtsOfZQ==?=\r\n =?utf-8?Q?=2Ecsv?="', "Größe.csv"),
        (b"filename*0*=iso-8859-1''Gr%F6;\r\n filename*1*=%DFe.csv", "Größe.csv"),
        ('filename="Größe.csv"'.encode(), "Größe.csv"),
        ('filename="cafe\u0301.csv"'.encode(), "café.csv"),
        (b'filename="caf\xe9.csv"', "caf\ufffd.csv"),
        (b"filename*=no-such-charset''a.csv", "a.csv"),
        (b'filename="two\r\n words.csv"', "two words.csv"),
        (b"filename=two words.csv", "two words.csv"),
        (b'filename="../../settings.toml"', "settings.toml"),
        (rb'filename="C:\\Orders\\a.csv"', "a.csv"),
        (b'filename=".."', "attachment.pdf"),
        (b"filename*=utf-8''a%0D%0Ab%00.csv", "a__b.csv"),
        ('filename="bill\u202efdp.exe"'.encode(), "billfdp.exe"),
        (b'filename="' + b"n" * 900 + b'.csv"', "n" * 251 + ".csv"),
        (b"size=4", "attachment.pdf"),
    ],
)
def test_a_name_is_read_however_it_is_written_and_is_one_harmless_name(written, name):
    mail = with_part(b"Content-Type: application/pdf\r\nContent-Disposition: attachment; " + written)
    assert files(mail) == [(name, b"data")]


def test_a_document_shown_inline_is_taken_but_logos_signatures_and_the_text_are_not():
    assert files(with_part(b"Content-Type: application/pdf; name=a.pdf\r\nContent-Disposition: inline"))
    logo = with_part(b"Content-Type: image/png; name=logo.png\r\nContent-ID: <1>")
    assert (files(logo), files(logo, pictures=True)) == ([], [("logo.png", b"data")])
    assert files(with_part(b"Content-Type: application/pkcs7-signature; name=smime.p7s")) == []
    assert files(with_part(b"Content-Type: text/html")) == []


def test_a_mail_that_is_nothing_but_a_file_gives_that_file():
    assert files(b"Content-Type: text/csv; name=a.csv\r\n\r\n1,2\r\n") == [("a.csv", b"1,2\r\n")]


def test_a_forwarded_mail_gives_its_attachments_or_else_itself():
    inner = bytes(letter({"a.csv": "1"}, subject="Orders 1/2"))
    forward = with_part(b"Content-Type: message/rfc822", inner)
    encoded = with_part(
        b"Content-Type: message/rfc822\r\nContent-Transfer-Encoding: base64", encodebytes(inner)
    )
    assert files(forward) == files(encoded) == [("a.csv", b"1")]
    assert files(forward, r".*\.eml") == [("Orders 1_2.eml", inner)]


def test_a_mail_with_no_sender_and_an_impossible_date_is_still_read():
    assert heading(parse(b"Date: 31 Feb 2025 10:00\r\nSubject: =?x?q?a?=\r\n\r\n")) == ("", "", "a", None)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.binary(max_size=30) | st.text("a./\\\"'*=?%;0 é", max_size=30).map(str.encode),
    st.sampled_from(["=", "*="]),
)
def test_no_name_can_leave_a_folder_or_lose_its_file(written, sign):
    value = re.sub(b"[\r\n]", b"", written)
    [(name, data)] = files(with_part(b"Content-Disposition: attachment; filename" + sign.encode() + value))
    assert data == b"data"
    assert name.strip(".") and not re.search(r"[/\\\x00-\x1f]", name) and len(name.encode()) <= 255


@pytest.mark.parametrize("encoding", [b"base64 ", b"BASE64", b"\r\n base64\t"])
def test_the_encoding_is_recognised_however_its_line_is_spaced(encoding):
    headers = b"Content-Type: text/csv; name=a.csv\r\nContent-Transfer-Encoding: " + encoding
    assert files(with_part(headers, b"YSxi \r\n")) == [("a.csv", b"a,b")]
