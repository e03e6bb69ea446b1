import stat
from urllib.parse import quote, quote_plus

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.backends import fail, null

from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.home import Home
from dispatcher_gui.system.secrets import keyring_available, redact, resolve, store


class KeyringInMemory(KeyringBackend):
    priority = -1

    def __init__(self):
        super().__init__()
        self.values = {}

    def get_password(self, service, username):
        return self.values.get((service, username))

    def set_password(self, service, username, password):
        self.values[service, username] = password


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", KeyringInMemory())
    return Home(tmp_path)


@pytest.mark.parametrize("reference", ["keyring:smtp", "file:secrets/smtp"])
def test_what_is_stored_is_resolved(home, reference):
    for value in "first-pässword", " second password ":
        store(reference, value, home)
        assert resolve(reference, home) == value


def test_a_stored_file_is_private_and_stands_alone(home):
    (home.root / "smtp").write_text("older-password")
    store("file:smtp", "newer-password", home)
    (path,) = home.root.iterdir()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("saved", [b"typed-in\n", b"typed-in\r\n", b"\xef\xbb\xbftyped-in\r\n\r\n"])
def test_a_file_may_be_saved_by_any_editor(home, saved):
    (home.root / "smtp").write_bytes(saved)
    assert resolve("file:smtp", home) == "typed-in"


@pytest.mark.parametrize("saved", ["typed-in".encode("utf-16"), "typed-in".encode("utf-16-le")])
def test_a_file_in_another_encoding_is_refused(home, saved):
    (home.root / "smtp").write_bytes(saved)
    with pytest.raises(SetupError, match="UTF-8"):
        resolve("file:smtp", home)


@pytest.mark.parametrize(
    ("reference", "cure"),
    [
        ("keyring:smtp", "dispatcher secret set smtp"),
        ("env:NOT_SET", "variable NOT_SET"),
        ("file:smtp", "Save it"),
    ],
)
def test_a_missing_secret_says_how_to_set_it(home, reference, cure):
    with pytest.raises(SetupError, match=cure):
        resolve(reference, home)


def test_a_blank_reference_is_no_secret(home):
    assert resolve("", home) == ""


def test_a_password_given_in_place_of_a_reference_is_not_repeated(home):
    with pytest.raises(SetupError) as raised:
        resolve("written:out", home)
    assert "written" not in str(raised.value)


def test_an_environment_variable_cannot_be_stored(home):
    with pytest.raises(SetupError, match="keyring:NAME"):
        store("env:SMTP", "some-password", home)


@pytest.mark.parametrize("backend", [fail.Keyring, null.Keyring])
def test_with_no_keyring_the_message_says_what_to_use(home, backend):
    assert keyring_available()
    keyring.set_keyring(backend())
    assert not keyring_available()
    with pytest.raises(SetupError, match="file:PATH"):
        store("keyring:smtp", "some-password", home)
    with pytest.raises(SetupError):
        resolve("keyring:smtp", home)


def test_resolved_secrets_are_blanked_also_in_urls(home, monkeypatch):
    short, long = "p@ss/wö rd", "p@ss/wö rd and more"
    for value in short, long:
        monkeypatch.setenv("SMTP", value)
        assert resolve("env:SMTP", home) == value
    text = f"{long}, {short}, {quote(short)}, {quote(short, safe='')}, ?key={quote_plus(long)}"
    assert redact(text) == "***, ***, ***, ***, ?key=***"


class CredentialManager(KeyringInMemory):
    """It has Windows' limit on an entry, and fails once `writes_left` is used up."""

    writes_left = 1000

    def set_password(self, service, username, password):
        self.writes_left -= 1
        if len(password.encode("utf-16-le")) > 2560 or self.writes_left < 0:
            raise OSError(1783, "The stub received bad data")
        super().set_password(service, username, password)

    def delete_password(self, service, username):
        del self.values[service, username]


def test_a_secret_of_any_length_fits_credential_manager_and_leaves_no_old_pieces(home, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", manager := CredentialManager())
    for value in (
        "a" * 1280,
        "b" * 1281,
        "𝄞" * 1280,
        "dispatcher-pieces:0123abcd:2",
        "cd" * 3000,
        "the short one",
    ):
        store("keyring:token", value, home)
        assert resolve("keyring:token", home) == value
    assert len(manager.values) == 1


@pytest.mark.parametrize("writes", range(5))
def test_a_long_secret_that_is_half_replaced_is_still_the_old_one(home, monkeypatch, writes):
    monkeypatch.setattr(keyring.core, "_keyring_backend", manager := CredentialManager())
    store("keyring:token", "old" * 800, home)
    manager.writes_left = writes
    with pytest.raises(SetupError):
        store("keyring:token", "new" * 800, home)
    assert resolve("keyring:token", home) == "old" * 800
