from dispatcher_gui.model import task_xml


def packet(*names):
    segments = "".join(
        f'<Segment Description="{name}"><Source Reference="//office/files/a.txt"><Output><Target Type="file">'
        f"<Location>//office/files/{name}.txt</Location></Target></Output></Source></Segment>"
        for name in names
    )
    return f'<Packet Date="today" User="clerk" Source="Sales">{segments}</Packet>'


def opened(user, path):
    user.menu("Build packet…")
    user.click("Open")
    user.pick(path)
    user.sees(f"{path.name} holds")


def saved(user, path):
    user.click("Save as")
    user.pick(path)
    user.sees("Saved as")
    return [[segment.description for segment in each.segments] for each in task_xml.parse(path.read_bytes())]


def test_every_packet_of_a_file_is_edited_saved_and_submitted(home, open_window):
    home.settings(shares={"//office/files": "share"})
    home.drop("share/a.txt")
    home.write("two.xml", f"<xml>{packet('first')}{packet('second')}</xml>")
    user = open_window()
    opened(user, home / "two.xml")
    user.select_part("Segment: second")
    user.type("Description", "other")
    assert saved(user, home / "again.xml") == [["first"], ["other"]]
    user.click("Check")
    user.sees("It gives 2 outputs")
    user.click("Submit")
    user.until(lambda: home.names("share") == ["a.txt", "first.txt", "second.txt"])


def test_a_new_template_starts_in_the_type_of_its_output(home, open_window):
    home.write("one.xml", packet("first").replace("<Output>", '<Output OutputDataType="json">'))
    user = open_window()
    opened(user, home / "one.xml")
    user.select_part("Output")
    user.click("Edit Template")
    user.finish("Save")
    assert home.names("templates") == ["template-1.json.tml"]


def test_a_large_packet_is_shown_in_parts_and_saved_whole(home, open_window):
    names = [f"part{number}" for number in range(2500)]
    home.write("large.xml", packet(*names))
    user = open_window()
    opened(user, home / "large.xml")
    user.find("Parts").currentItem().setExpanded(True)
    user.select_part("Show later (2,300)")
    user.type("Description", "changed")
    assert user.find("XML").toPlainText().count("<Segment") == 1
    names[200] = "changed"
    assert saved(user, home / "again.xml") == [names]
