"""Child programs, certificates, the proxy, mapped drives, the keyring and access lists, as Windows treats them."""

import ctypes
import getpass
import socket
import ssl
import subprocess
import sys
from contextlib import suppress

import httpx
import psutil
import pytest
import trustme

from dispatcher_gui.app.os_service import service
from dispatcher_gui.engine.workers import worker
from dispatcher_gui.model import access_lists
from dispatcher_gui.model.errors import UnreachableError
from dispatcher_gui.system import accounts, mapped_drives, system_proxy
from dispatcher_gui.system.http_client import open_client
from dispatcher_gui.system.mounts import RootFolder
from dispatcher_gui.system.processes import run_program
from tests.support.homes import dispatcher, is_alive, wait_for
from tests.support.windows import UNDER_WINE, windows_only

pytestmark = windows_only

SLEEPER = [sys.executable, "-S", "-c", "import time; time.sleep(300)"]
START_SLEEPER = f"import subprocess; print(subprocess.Popen({SLEEPER!r}).pid, flush=True)"
CONNECT = """
import socket, sys
from dispatcher_gui.system.system_trust import system_context
system_context().wrap_socket(socket.create_connection(("127.0.0.1", sys.argv[1])), server_hostname="localhost")
"""


def has_ended(process_id):
    return not (psutil.pid_exists(process_id) and is_alive(psutil.Process(process_id)))


def test_a_program_that_a_conversion_started_ends_when_the_conversion_is_killed(tmp_path):
    script = (
        f"from {worker.__name__} import *; threading.Thread.start = print; start(10**9, '.'); "
        f"{START_SLEEPER}; input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as conversion:
        child = next(int(line) for line in conversion.stdout if line.strip().isdigit())
        assert not has_ended(child)
        conversion.kill()
    wait_for(lambda: has_ended(child), 20)


def test_a_program_that_runs_out_of_time_ends_with_one_whose_parent_has_gone(tmp_path):
    script = f"import subprocess, sys, time; subprocess.run([sys.executable, '-c', {START_SLEEPER!r}]); time.sleep(300)"
    result = run_program([sys.executable, "-S", "-c", script], tmp_path, None, timeout=8)
    assert result.status is None
    wait_for(lambda: has_ended(int(result.last_words)), 20)


@pytest.mark.skipif(not UNDER_WINE, reason="it would add an authority to a real computer")
def test_a_server_is_trusted_once_windows_trusts_its_authority(home, monkeypatch):
    """The server sends its authority too, since Wine 10 finds no fault with a chain that is incomplete."""
    monkeypatch.delenv("PYTHONPATH")  # which has the stand-in for truststore
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    chain = (
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.bytes() + authority.cert_pem.bytes()
    )
    context.load_cert_chain(home.write("server.pem", chain))

    def complaint():
        """In a new process, since Wine reads the authorities only once."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            command = [sys.executable, "-c", CONNECT, str(listener.getsockname()[1])]
            with subprocess.Popen(command, stderr=subprocess.PIPE) as client, listener.accept()[0] as plain:
                with suppress(OSError), context.wrap_socket(plain, server_side=True) as connection:
                    connection.recv(1)
                return client.stderr.read()

    assert b"SSLCertVerificationError" in complaint()
    certificate = ssl.PEM_cert_to_DER_cert(authority.cert_pem.bytes().decode())
    assert ctypes.WinDLL("crypt32").CertAddEncodedCertificateToSystemStoreW(
        "Root", certificate, len(certificate)
    )
    assert complaint() == b""


@pytest.fixture
def registry(monkeypatch):
    """Sets values of the current user, as this process sees them. The real ones are left alone."""
    import winreg

    import win32api

    keys = {}

    def open_key(root, path):
        if path not in keys:
            raise FileNotFoundError(path)
        return winreg.CreateKey(root, keys[path])

    def set_values(path, **values):
        keys[path] = rf"Software\Dispatcher test {win32api.GetCurrentProcessId()} {len(keys)}"
        with open_key(winreg.HKEY_CURRENT_USER, path) as key:
            for name, value in values.items():
                winreg.SetValueEx(
                    key, name, 0, winreg.REG_SZ if isinstance(value, str) else winreg.REG_DWORD, value
                )

    monkeypatch.setattr(winreg, "OpenKey", open_key)
    yield set_values
    for path in keys.values():
        winreg.DeleteKey(winreg.HKEY_CURRENT_USER, path)


@pytest.mark.parametrize(
    ("host", "route"),
    [
        ("supplier.example", "http://proxy.example:8080"),
        ("erp.office.example", "direct"),
        ("ledger", "direct"),
        ("127.0.0.1", "direct"),
    ],
)
def test_the_systems_proxy_is_used_but_not_for_its_exceptions(home, registry, monkeypatch, host, route):
    def transport(proxy="direct", **_):
        return httpx.MockTransport(lambda request: httpx.Response(200, text=proxy))

    monkeypatch.setattr(system_proxy.httpx, "HTTPTransport", transport)
    settings = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"
    registry(
        settings, ProxyEnable=1, ProxyServer="proxy.example:8080", ProxyOverride="*.office.example;<local>"
    )
    with open_client("", home.model, timeout=5) as client:
        assert isinstance(client._transport, system_proxy.SystemProxyTransport)
        assert client.get(f"https://{host}/orders").text == route


def test_a_folder_on_a_drive_that_is_not_mapped_here_is_named_by_its_share(registry):
    registry(r"Network\Q", RemotePath=r"\\server\accounts")
    with pytest.raises(UnreachableError, match=r"Write the path as \\\\server\\accounts\\in\\new\.$"):
        RootFolder("q:/in/new", {}, create=True).check()
    assert mapped_drives.by_share_name(r"C:\in") is None


def test_a_service_is_not_installed_for_a_profile_on_a_mapped_drive(home, registry):
    from dispatcher_gui.app.os_service.access_check import obstacles

    registry(r"Network\Q", RemotePath=r"\\server\accounts")
    home.profile("in", {"path": r"Q:\in"})
    [obstacle] = obstacles(home.model)
    assert obstacle.endswith(r"which a service can't see. Write the path as \\server\accounts\in.")


def test_a_service_under_another_account_is_told_that_it_has_another_keyring(home):
    home.profile("in", targets=[{"type": "notify", "urls": ["keyring:dispatcher-test-unset"]}])
    [other] = service.obstacles(service.service_for(home.model, r"OFFICE\dispatch"))
    [own] = service.obstacles(service.service_for(home.model, rf"OFFICE\{getpass.getuser()}"))
    assert ("its own keyring" in other, "is not set" in own) == (True, True)


def test_a_home_that_an_administrator_makes_belongs_to_the_person_and_not_to_the_group(tmp_path):
    dispatcher("--home", tmp_path / "new", "run", "--once")
    assert accounts.owner_of(tmp_path / "new/spool").lower() == getpass.getuser().lower()


def admitted(path):
    import win32security

    security = win32security.GetFileSecurity(str(path), win32security.DACL_SECURITY_INFORMATION)
    found = security.GetSecurityDescriptorDacl()
    return {win32security.ConvertSidToStringSid(found.GetAce(i)[-1]) for i in range(found.GetAceCount())}


def parsed_list(text):
    import win32security

    return win32security.ConvertStringSecurityDescriptorToSecurityDescriptor(text, 1)


def test_a_home_that_was_open_to_all_keeps_only_its_inbox_and_targets_so(home):
    import win32security

    everyone = "S-1-1-0"
    own = (
        "ledger.db",
        "ledger.db-wal",
        "ledger.db-shm",
        "spool",
        "logs",
        "archive",
        "profiles",
        "settings.toml",
    )
    home.settings(keep_days=3)
    home.profile("in")
    home.drop("in/a.txt")
    home.once()
    # Wine always adds a folder's entries to a list that is set inside it, so there the root stays closed.
    roots = [] if UNDER_WINE else [home.root]
    for path in *roots, *home.root.rglob("*"):
        open_to_all = parsed_list("D:(A;OICI;FA;;;WD)")
        win32security.SetFileSecurity(str(path), win32security.DACL_SECURITY_INFORMATION, open_to_all)
    assert everyone in admitted(home / "ledger.db")
    home.monitor()
    assert [name for name in own if everyone in admitted(home / name)] == []
    assert all(everyone in admitted(path) for path in (*roots, home / "in", home / "out"))
    home.drop("in/b.txt")
    wait_for(lambda: home.names("out") == ["a.txt", "b.txt"])


def test_a_closed_list_keeps_those_who_were_named_in_it_and_gains_those_who_run_dispatcher():
    import win32security

    payroll, temps, all_staff, runner = (f"S-1-5-21-1-2-3-{number}" for number in (1513, 1200, 513, 1001))
    inherited = parsed_list(
        f"D:(A;OICI;FR;;;{payroll})(D;OICIID;FA;;;{temps})(A;OICIID;FA;;;AU)(A;ID;FR;;;BU)(A;ID;FR;;;{all_staff})"
    ).GetSecurityDescriptorDacl()
    closed = access_lists.without_all_users(inherited, [win32security.ConvertStringSidToSid(runner)], True)
    entries = [closed.GetAce(index) for index in range(closed.GetAceCount())]
    allowed, denied, read, full = (0, 3), (1, 3), 0x120089, 0x1F01FF
    assert [(kind, rights, win32security.ConvertSidToStringSid(who)) for kind, rights, who in entries] == [
        (denied, full, temps),
        (allowed, read, payroll),
        (allowed, full, "S-1-5-18"),
        (allowed, full, runner),
        (allowed, full, "S-1-5-32-544"),
    ]


@pytest.mark.parametrize(
    ("account", "is_closed"), [(r"NT AUTHORITY\LOCAL SERVICE", True), (r"GONE\nobody", False)]
)
def test_closing_a_home_never_locks_its_service_out(home, registry, monkeypatch, account, is_closed):
    import winreg

    import win32security

    given = []
    settings = home.settings(keep_days=3)
    open_to_all = parsed_list("D:(A;;FA;;;WD)")
    win32security.SetFileSecurity(str(settings), win32security.DACL_SECURITY_INFORMATION, open_to_all)
    monkeypatch.setattr(winreg, "HKEY_LOCAL_MACHINE", winreg.HKEY_CURRENT_USER)
    registry(rf"SYSTEM\CurrentControlSet\Services\{home.model.service_name}", ObjectName=account)
    # Wine can't store the entry of another account, so this looks at the list on its way to the file.
    monkeypatch.setattr(win32security, "SetNamedSecurityInfo", lambda *arguments: given.append(arguments[5]))
    home.model.create()
    accounts = [str(each.GetAce(index)[-1]) for each in given for index in range(each.GetAceCount())]
    assert (bool(given), "PySID:S-1-5-19" in accounts) == (is_closed, is_closed)
