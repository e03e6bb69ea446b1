"""The table settings in the forms of a source and a target."""

import tomllib


def test_a_sources_table_settings_are_chosen_in_words_and_saved_as_keys(home, open_window):
    path = home.profile("inbox", {"header": False})
    user = open_window()
    user.tab("Source Setup")
    user.click("More options")
    assert user.find("Header row").text() == "false"
    user.choose("Decimal mark", "Comma")
    user.choose("Hidden cells", "Omit")
    user.type("Header row", "3")
    user.type("Delimiter", ";")
    user.keys("Ctrl+S")
    user.sees("Saved inbox.")
    source = tomllib.loads(path.read_text())["source"]
    assert [source[key] for key in ("decimal", "hidden", "header", "delimiter")] == [",", "omit", 3, ";"]


def test_an_outputs_decimal_mark_is_chosen_in_words(home, open_window):
    path = home.profile("inbox", targets=[{"type": "folder", "path": "out", "convert": "csv"}])
    user = open_window()
    user.tab("Target")
    user.click("More options")
    user.choose("Output decimal mark", "Comma")
    user.keys("Ctrl+S")
    user.sees("Saved inbox.")
    assert tomllib.loads(path.read_text())["targets"][0]["decimal"] == ","
