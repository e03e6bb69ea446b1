from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from dispatcher_gui import PacketBuilder
from tests.support.windows import WINDOWS
from tests.ui.driver import LEFT


def names(user):
    return [row[1] for row in user.rows("Packets")]


def test_packets_are_paged_filtered_searched_and_sorted(home, open_window):
    home.profile("good")
    home.profile("bad", targets=[{"type": "folder", "path": "out", "template": "gone.tml"}])
    home.drop("bad/oldest.txt")
    home.once("bad")
    for number in range(120):
        home.drop(f"good/{number:03}.txt")
    home.once("good")
    user = open_window()
    user.tab("Packets")
    user.sees("1–100 of 121")
    assert names(user)[:2] == ["oldest.txt", "119.txt"]
    user.click("Next page")
    user.sees("101–121 of 121")
    assert names(user) == [f"{number:03}.txt" for number in range(20, -1, -1)]
    user.type("Search packets", "GONE.tml")
    user.shows_rows("Packets", [["Error", "oldest.txt"]])
    user.choose("Profile", "good")
    user.sees("No packet matches")
    user.type("Search packets", "")
    user.choose("Dates", "Today")
    header = user.find("Packets").header()
    QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionViewportPosition(1) + 20, 8))
    user.until(lambda: names(user)[:2] == ["000.txt", "001.txt"])


def test_a_bad_source_file_is_replaced_and_resubmitted(home, open_window, tmp_path):
    home.profile("inbox", targets=[{"type": "folder", "path": "out", "convert": "htm"}])
    home.drop("inbox/a.csv", 'sku,cost\n"A,1\nB,2\n')
    home.once()
    (tmp_path / "corrected.csv").write_text("sku,cost\nMended,1\n")
    user = open_window()
    user.tab("Packets")
    user.select("Packets", "a.csv")
    user.click("Replace file")
    user.pick(tmp_path / "corrected.csv")
    user.sees("was replaced by hand")
    user.click("Resubmit")
    user.shows_rows("Packets", [["Done", "a.csv"]])
    assert "Mended" in (home / "out/a.htm").read_text()


def test_a_packets_xml_is_edited_and_resubmitted_whatever_its_encoding(home, open_window):
    home.settings(shares={"//office/files": "share"})
    home.drop("share/größe.txt", "hello")
    home.profile("orders", source={"type": "packets", "grace": "0s"})
    packet = PacketBuilder().segment("Größe").source("//office/files/größe.txt").file("//elsewhere/x/out.txt")
    home.drop("orders/p.xml", packet.to_xml().decode().replace("utf-8", "ISO-8859-1").encode("latin-1"))
    home.once()
    user = open_window()
    user.tab("Packets")
    user.select("Packets", "p.xml")
    user.click("Edit XML")
    text = user.find("Text").toPlainText()
    user.find("Text").setPlainText(text.replace("<Segment", "<Segmnt"))
    user.click("Save and resubmit")
    user.sees("not well-formed")
    user.find("Text").setPlainText(text.replace("//elsewhere/x", "//office/files"))
    user.finish("Save and resubmit")
    user.shows_rows("Packets", [["Done", "p.xml"]])
    assert (home / "share/out.txt").read_text() == "hello"


def test_a_finished_packet_is_opened_saved_and_sent_again(home, open_window, tmp_path):
    home.profile("inbox", targets=[{"type": "folder", "path": "out", "convert": "xls"}])
    home.drop("inbox/a.csv", "sku,cost\n007,1\n" + "filler,2\n" * 9000)
    home.once()
    user = open_window()
    user.tab("Packets")
    user.select("Packets", "a.csv")
    user.sees("Delivered to")
    user.click("Open a.xls")
    assert user.rows("Contents")[0] == ["007", "1"]
    user.finish("Close")
    user.click("Save a.xls")
    user.pick(tmp_path / "copy.xls")
    user.until((tmp_path / "copy.xls").exists)
    assert (tmp_path / "copy.xls").read_bytes() == (home / "out/a.xls").read_bytes()
    user.click("Run through again")
    user.finish("Run again")
    user.shows_rows("Packets", [["Done", "a.csv"]] * 2)
    assert home.names("out") == ["a (2).xls", "a.xls"]


def test_sub_jobs_lead_to_their_packets_and_back(home, open_window):
    home.profile("inbox", split_by="customer")
    home.drop("inbox/all.csv", "customer,cost\nNorth,1\nSouth,2\n")
    home.once()
    user = open_window()
    user.tab("Packets")
    user.select("Packets", "all.csv")
    user.select("Parts", "South")
    user.click("Show its parent")
    assert len(user.rows("Parts")) == 2


def test_a_notification_is_counted_until_read_and_leads_to_its_packet(home, open_window):
    home.profile("inbox", targets=[{"type": "folder", "path": "out", "template": "gone.tml"}])
    name = "&amp;a.txt" if WINDOWS else "<b>a.txt"  # Windows allows no < in a name
    home.drop(f"inbox/{name}")
    home.once()
    user = open_window()
    assert "Notifications (1)" in user.tabs()
    user.tab("Notifications")
    user.select("Notifications", name)
    user.until(lambda: "Notifications" in user.tabs())
    user.click("Show its packet")
    assert "gone.tml" in user.find("Cause").text()
    user.sees(name)
    user.shows_no_markup()


def test_the_overview_has_the_days_figures_and_each_destinations_health(home, open_window, mail_server):
    mail_server.greeting = "421 Closed for the night"
    home.settings(mail=mail_server.settings())
    home.profile("files")
    home.profile("mail", targets=[{"type": "email", "to": "a@example.org"}])
    for path in "files/a.txt", "files/b.txt", "mail/c.txt":
        home.drop(path)
    home.once()
    user = open_window()
    user.tab("Overview")
    user.shows_rows("Destinations", [["mail server", "1"], ["out", "0"]])
    assert "Closed for the night" in user.rows("Destinations")[0][2]
    assert (user.find("Done today").text(), user.find("Waiting to retry").text()) == ("2", "1")
    assert sum(period.done for period in user.find("Packets over time").periods) == 2
