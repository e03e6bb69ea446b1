"""A task packet's template loads what is beside it, but none of Dispatcher's own files."""

import pypdfium2

from tests.support.converting import convert, file
from tests.support.tasks import Site, packet, source, to

ATTACHING = '<p>Words</p><link rel="attachment" href="{}">'


def attached(pdf):
    document = pypdfium2.PdfDocument(pdf)
    return [bytes(document.get_attachment(n).get_data()) for n in range(document.count_attachments())]


def test_what_a_packet_may_not_name_its_template_may_not_attach(home):
    home.settings(shares={"//pc/home": "."}, api={"token": "file:token"})
    home.profile("in", {"type": "packets"})
    private = ["token", "in/processed/old.xml", "in/.dispatcher-other/claimed.xml"]
    for path in "terms.txt", *private:
        home.drop(path, path)
    home.drop("t.tml", "".join(map(ATTACHING.format, ["terms.txt", "settings.toml", "ledger.db", *private])))
    output = {"OutputDataType": "pdf", "Template": "//pc/home/t.tml"}
    home.drop("in/a.xml", packet(source("//pc/home/terms.txt", to("folder", "//pc/home/out"), output=output)))
    assert not home.once().failed
    assert attached((home / "out/terms.pdf").read_bytes()) == [b"terms.txt"]


def test_a_templates_folder_that_becomes_a_link_leads_nowhere(tmp_path):
    site = Site(tmp_path)
    site.put("in/a.txt")
    site.put("in/form/t.tml", ATTACHING.format("private.txt"))
    site.put("elsewhere/private.txt")
    output = {"OutputDataType": "pdf", "Template": "//pc/in/form/t.tml"}
    [(_, message)] = site.plan(
        packet(source("//pc/in/a.txt", to("folder", "//pc/out"), output=output))
    ).messages
    (tmp_path / "in/form").rename(tmp_path / "in/old")
    (tmp_path / "in/form").symlink_to(tmp_path / "elsewhere")
    made = convert(file("a.txt", "text"), "pdf", message.outputs[0].pieces[0].template)
    assert attached(made.read()) == []
