"""`dispatcher service`, in a scratch root. The only systemctl and launchctl on the path are stand-ins."""

import os
import plistlib
import shlex
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from unittest.mock import MagicMock

import pytest

from dispatcher_gui.app.os_service import service, windows
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.home import Home
from tests.support.homes import wait_for

STAND_IN = """#!/bin/sh
echo "${0##*/} $*" >> "$SCRATCH/calls"
read -r state < "$SCRATCH/state"
case "$state $*" in
  broken*) echo "Failed to connect to bus" >&2; exit 1 ;;
  *restart* | *bootstrap*) echo running > "$SCRATCH/state" ;;
  *disable* | *bootout*) echo stopped > "$SCRATCH/state" ;;
  running*print*) echo "state = running" ;;
  stopped*is-active* | stopped*print*) exit 3 ;;
esac
"""
ANALYZE = shutil.which("systemd-analyze")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for name in "systemctl", "launchctl", "loginctl":
        (tmp_path / "bin" / name).write_text(STAND_IN)
        (tmp_path / "bin" / name).chmod(0o755)
    (tmp_path / "state").write_text("stopped\n")
    (tmp_path / "calls").touch()
    places = {"PATH": "bin", "SCRATCH": "", "HOME": "user", "XDG_CONFIG_HOME": "user/.config"}
    for name, place in places.items():
        monkeypatch.setenv(name, str(tmp_path / place))
    return tmp_path


def shared(home, scratch, system="systemd", account=""):
    return replace(service.service_for(home.model, account, False, system), root=scratch / "root")


def calls(scratch):
    return (scratch / "calls").read_text().splitlines()


def test_the_commands_install_report_and_remove_a_personal_service(home, scratch):
    assert "No service" in home.run("service", "status", status=1).stdout
    assert "installed and running" in home.run("service", "install", "--personal").stdout
    (unit,) = (scratch / "user/.config/systemd/user").iterdir()
    assert unit.read_text() == home.run("service", "print", "--personal").stdout
    assert home.json("service", "status")["place"] == str(unit)
    assert f"systemctl --user enable {unit.name}" in calls(scratch)
    assert any(call.startswith("loginctl enable-linger") for call in calls(scratch))
    home.run("service", "uninstall")
    assert not unit.exists() and f"systemctl --user disable --now {unit.name}" in calls(scratch)


@pytest.mark.parametrize(
    ("system", "folder"), [("systemd", "etc/systemd/system"), ("launchd", "Library/LaunchDaemons")]
)
def test_the_computers_service_is_installed_updated_and_removed(home, scratch, system, folder):
    home.profile("inbox")
    chosen = shared(home, scratch, system)
    assert service.install(chosen) == service.install(chosen) == []
    (file,) = (scratch / "root" / folder).iterdir()
    assert service.status(chosen) == service.ServiceStatus(chosen.name, True, True, str(file))
    (scratch / "state").write_text("stopped\n")
    assert "but not running" in service.status(chosen).sentence
    assert (service.uninstall(chosen), service.uninstall(chosen), file.exists()) == (True, False, False)


def test_the_units_command_runs_this_home_and_stops_cleanly(home, scratch):
    home.profile("inbox")
    home.drop("inbox/a.txt")
    keys = dict(
        line.split("=", 1) for line in service.definition(shared(home, scratch)).split("\n") if "=" in line
    )
    assert keys["KillMode"] == "mixed"
    with subprocess.Popen(shlex.split(keys["ExecStart"]), cwd="/", env={}) as process:
        try:
            wait_for(lambda: home.names("out") == ["a.txt"])
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.parametrize("personal", [True, False])
def test_an_awkward_home_is_pinned_as_it_is_written(scratch, personal):
    awkward = Home(scratch / 'Größe 100%i "$HOME"')
    chosen = service.service_for(awkward, "", personal, "systemd")
    unit = scratch / f"{chosen.name}.service"
    unit.write_text(service.definition(chosen), "utf-8")
    assert r'/Größe 100%%i \"$$HOME\"" run' in unit.read_text("utf-8")
    keys = plistlib.loads(service.definition(replace(chosen, system="launchd")).encode())
    assert keys["ProgramArguments"][-2:] == [str(awkward.root), "run"] and ("UserName" in keys) != personal
    if ANALYZE:
        verdict = subprocess.run([ANALYZE, "verify", "--man=no", unit], capture_output=True, text=True)
        assert verdict.returncode == 0 and unit.name not in verdict.stderr, verdict.stderr


def test_secrets_and_shares_out_of_reach_stop_the_installation(home, scratch, monkeypatch):
    monkeypatch.setenv("ONLY_IN_THIS_SHELL", "x")
    mail = {"host": "mail.example.com", "sender": "a@example.com", "username": "a", "password": "file:smtp"}
    home.settings(shares={"//pc/in": "unmounted"}, mail=mail)
    home.profile("inbox", targets=[{"type": "http", "url": "{{ secret('env:ONLY_IN_THIS_SHELL') }}"}])
    chosen = shared(home, scratch)
    with pytest.raises(SetupError, match=r"(?s)//pc/in.*file:smtp.*ONLY_IN_THIS_SHELL"):
        service.install(chosen)
    assert calls(scratch) == [] and not service.status(chosen).installed
    home.write("smtp", "x")
    (home / "unmounted").mkdir()
    (note,) = service.install(chosen, force=True)
    assert "ONLY_IN_THIS_SHELL" in note and service.status(chosen).running


@pytest.mark.parametrize("account", ["nobody", "no-such-account", "root\nExecStartPre=/bin/true"])
def test_an_account_that_cannot_use_the_home_is_refused(home, scratch, account):
    with pytest.raises(SetupError, match=account.split()[0]):
        service.install(shared(home, scratch, account=account))
    assert not (scratch / "root").exists()


def test_installing_for_a_home_without_profiles_asks_whether_it_is_the_right_one(home, scratch):
    (note,) = service.install(shared(home, scratch))
    assert f"{home.root} has no profiles" in note and "--home" in note


@pytest.mark.parametrize(
    ("running", "pinned"), [("dispatcher", "dispatcher"), ("dispatcher-window.exe", "dispatcher.exe")]
)
def test_the_app_pins_its_own_console_program(home, scratch, monkeypatch, running, pinned):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "executable", f"/opt/dispatcher/{running}")
    unit = service.definition(shared(home, scratch))
    assert f"ExecStart=/opt/dispatcher/{pinned} --home {home.root} run\n" in unit


def test_a_failed_installation_leaves_no_file(home, scratch):
    (scratch / "state").write_text("broken\n")
    with pytest.raises(SetupError, match="Failed to connect to bus"):
        service.install(shared(home, scratch))
    assert os.listdir(scratch / "root/etc/systemd/system") == []


def test_a_home_gets_no_second_service(home, scratch):
    service.install(shared(home, scratch))
    with pytest.raises(SetupError, match="already has a service"):
        service.install(replace(shared(home, scratch), personal=True))


class WindowsFault(Exception):
    def __init__(self, winerror):
        self.winerror, self.funcname, self.strerror = winerror, "Function", "It failed."


@pytest.fixture
def pywin32(monkeypatch):
    fake = MagicMock()
    fake.pywintypes.error = WindowsFault
    for name in "pywintypes", "win32service", "win32serviceutil", "win32security":
        monkeypatch.setitem(sys.modules, name, getattr(fake, name))
    return fake


@pytest.mark.parametrize(
    ("function", "code", "advice"),
    [("LookupAccountName", 1332, "account's name"), ("LogonUser", 1326, "PIN")],
)
def test_a_mistyped_windows_account_or_password_leaves_the_installed_service(
    home, scratch, pywin32, function, code, advice
):
    getattr(pywin32.win32security, function).side_effect = WindowsFault(code)
    with pytest.raises(SetupError, match=f"clerk.*{advice}"):
        windows.WindowsServices(shared(home, scratch, "windows", "clerk")).install("1234")
    pywin32.win32serviceutil.StopService.assert_not_called()
    pywin32.win32serviceutil.RemoveService.assert_not_called()


def test_windows_is_given_the_pinned_command_and_the_account(home, scratch, pywin32):
    pywin32.win32serviceutil.QueryServiceStatus.side_effect = WindowsFault(1060)
    chosen = shared(home, scratch, "windows", "clerk")
    supervisor = windows.WindowsServices(chosen)
    supervisor.install("sesame")
    *_, command, _, _, _, account, password = pywin32.win32service.CreateService.call_args.args
    assert command.endswith(f"--home {home.root} service host {chosen.name}")
    assert (account, password) == (".\\clerk", "sesame")
    pywin32.win32serviceutil.StartService.assert_called_once_with(chosen.name)


def test_the_windows_host_waits_out_bad_settings(home, monkeypatch):
    monkeypatch.setattr(windows, "RESTART_SECONDS", 0.05)
    home.settings(no_such_key=1)
    home.profile("inbox")
    home.drop("inbox/a.txt")
    stop = threading.Event()
    (thread := threading.Thread(target=windows.monitor_until, args=(home.model, stop))).start()
    try:
        wait_for(lambda: home.model.log.exists() and "no_such_key" in home.model.log.read_text())
        home.settings()
        wait_for(lambda: home.names("out") == ["a.txt"])
    finally:
        stop.set()
        thread.join()
    assert home.model.log.read_text().count("can't start yet") == 1
