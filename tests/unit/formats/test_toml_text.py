import pytest

from dispatcher_gui.model.validation import InvalidError, read_toml


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_settings_read_the_same_however_they_were_saved(tmp_path, encoding, end):
    (path := tmp_path / "a.toml").write_bytes(f'a="£5 ½"{end}b=1'.encode(encoding))
    assert read_toml(path) == {"a": "£5 ½", "b": 1}


def test_a_pasted_no_break_space_is_named(tmp_path):
    (path := tmp_path / "a.toml").write_bytes("a =\xa01".encode())
    with pytest.raises(InvalidError, match=r"line 1.*no-break"):
        read_toml(path)
