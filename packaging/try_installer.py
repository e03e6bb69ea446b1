"""Tries the Windows installer in a new Wine prefix: python3 packaging/try_installer.py

Run packaging/build_installer.py first. Pictures of the window are left in build/windows.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import build_installer
import system
import wine
from build_app import BUILD
from build_installer import APP, INSTALLER, VERSION

_ENTRY = r"HKLM\Software\Microsoft\Windows\CurrentVersion\Uninstall\Dispatcher"
_STALE = Path("_internal", "only-in-the-older-version.txt")
_IN_USE, _FOLDER_NOT_EMPTY = 3, 4
_PROFILE = r"""
name = "Invoices"
pattern = '.*\.csv'
poll = "1s"
source = { type = "folder", path = "inbox" }
targets = [{ type = "folder", path = "filed", convert = "pdf" }]
"""


class Computer:
    """A Windows installation, with what its user and its administrator can do and see."""

    def __init__(self, windows):
        self.windows, self.drive = windows, windows.drive_c
        self.app = self.drive / "Program Files" / "Dispatcher"
        self.menu = self.drive / "ProgramData/Microsoft/Windows/Start Menu/Programs/Dispatcher"
        self.home = next(self.drive.glob("users/*/AppData/Local")) / "dispatcher"

    def run(self, program, *arguments, typed=""):
        """Gives the exit status and the output."""
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE) | {"stderr": subprocess.STDOUT}
        process = self.windows.start(program, *arguments, cwd=self.drive, **pipes)
        output = process.communicate(typed.encode(), timeout=900)[0]
        return process.returncode, output.decode(errors="replace")

    def dispatcher(self, *arguments, typed=""):
        status, output = self.run(self.app / "dispatcher.exe", *arguments, typed=typed)
        if status:
            sys.exit(f"`dispatcher {' '.join(map(str, arguments))}` failed:\n{output}")
        return output

    def install(self, installer, *options):
        return self.run(installer, "/S", *options)[0]

    def listed_version(self):
        """As Windows' list of installed apps has it."""
        status, output = self.run("reg", "query", _ENTRY, "/v", "DisplayVersion")
        return None if status else output.split()[-1]

    def service(self):
        return json.loads(self.run(self.app / "dispatcher.exe", "service", "status", "--json")[1])

    def files(self, name):
        """Says whether a CSV file that is put in the inbox is filed as a PDF."""
        (self.home / "inbox" / f"{name}.csv").write_text(f"invoice,total\n{name},12.50\n")
        filed = self.home / "filed" / f"{name}.pdf"
        return soon(filed.exists) and filed.read_bytes().startswith(b"%PDF")

    def open_from_menu(self, name):
        silent = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        self.windows.start("start", self.menu / f"{name}.lnk", cwd=self.drive, **silent).wait()

    def on_screen(self, *command):
        variables = os.environ | {"DISPLAY": self.windows.display}
        return subprocess.run(command, env=variables, capture_output=True, text=True).stdout.split()

    def shown(self, program):
        """The ids of its windows."""
        return self.on_screen("xdotool", "search", "--onlyvisible", "--class", program)

    def press(self, keys):
        self.on_screen("xdotool", "mousemove", "700", "400", "key", keys)

    def take_picture(self, name):
        self.on_screen("scrot", "--overwrite", BUILD / "windows" / f"{name}.png")


def expect(what, holds):
    if not holds:
        sys.exit(f"Not so: {what}")
    print(f"ok  {what}", flush=True)


def soon(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return result


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def names_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def older_installer(scratch):
    """The same app under a lower number, with one more file."""
    shutil.copytree(APP, older := scratch / "older", copy_function=os.link)
    (older / _STALE).write_text("stale")
    build_installer.pack(older, scratch / "older.exe", "0.0.1", fast=True)
    return scratch / "older.exe"


def try_installing(computer):
    (own := computer.drive / "Mine" / "licences" / "mine.txt").parent.mkdir(parents=True)
    own.write_text("mine")
    status = computer.install(INSTALLER, r"/D=C:\Mine")
    expect("a folder with other files is refused", status == _FOLDER_NOT_EMPTY and own.exists())
    expect("it installs silently", computer.install(INSTALLER) == 0)
    expect("Windows lists it", computer.listed_version() == VERSION)
    shortcuts = {"Dispatcher.lnk", "Dispatcher commands.lnk", "Dispatcher manual.lnk"}
    expect("it is in the Start menu", {*os.listdir(computer.menu)} == shortcuts)
    expect(
        "it has the manual", (computer.app / "_internal/dispatcher_gui/bundled/manual/index.html").exists()
    )
    qt_licence = computer.app / "licences/pyside6-essentials/LICENSE.txt"
    expect("it has the licences", "LESSER GENERAL PUBLIC" in qt_licence.read_text("utf-8"))


def try_demo(computer):
    output = computer.dispatcher("demo", "--no-window", "--folder", demo := computer.drive / "The demo")
    print(*re.findall(r"\d+ packets: .*", output))
    expect("the demo runs, and reads scans", (demo / "scans/filed/Order 58214.pdf").exists())
    expect(
        "no recipe of the demo needs another program",
        "Install" not in computer.dispatcher("--home", demo, "check"),
    )


def try_window(computer):
    for folder in "profiles", "inbox":
        (computer.home / folder).mkdir(parents=True, exist_ok=True)
    (computer.home / "profiles" / "invoices.toml").write_text(_PROFILE)
    computer.open_from_menu("Dispatcher")
    expect("the Start menu opens the window", soon(lambda: computer.shown("dispatcher-window.exe")))

    def press_start():
        computer.press("F5")  # It does nothing until the window has opened the home.
        return soon(lambda: log.exists() and b"Started" in log.read_bytes(), 3)

    log = computer.home / "logs" / "dispatcher.log"
    soon(press_start)
    expect("Start in the window files a CSV as a PDF", computer.files("by-the-window"))
    time.sleep(3)
    computer.take_picture("window")
    expect("no console window is open", not computer.shown("conhost.exe"))
    expect("an upgrade is refused while the window is open", computer.install(INSTALLER) == _IN_USE)
    computer.press("ctrl+q")
    expect("the window quits", soon(lambda: not computer.shown("dispatcher-window.exe")))


def try_prompt(computer):
    """This also shows that a console window would have been seen."""
    computer.open_from_menu("Dispatcher commands")
    expect("the Start menu opens a prompt", prompt := soon(lambda: computer.shown("conhost.exe")))
    computer.on_screen("xdotool", "mousemove", "--window", prompt[0], "50", "50")
    computer.on_screen("xdotool", "type", "dispatcher --version > C:\\version.txt\rexit\r")
    soon(lambda: not computer.shown("conhost.exe"))
    expect("it knows `dispatcher`", VERSION in (computer.drive / "version.txt").read_text())


def try_service(computer):
    computer.dispatcher("service", "install", typed="password\n")
    expect("the service is installed and starts", soon(lambda: computer.service()["running"]))
    expect("the service files a CSV", computer.files("by-the-service"))
    expect("it shows no console window", not computer.shown("conhost.exe"))
    name = computer.service()["name"]
    computer.run("net", "stop", name)
    expect("Windows stops it", soon(lambda: not computer.service()["running"]))
    expect(
        "an upgrade leaves it stopped", computer.install(INSTALLER) == 0 and not computer.service()["running"]
    )
    computer.run("net", "start", name)
    expect("Windows starts it", computer.files("after-a-restart"))


def try_upgrade(computer, older):
    expect("an older version replaces it", computer.install(older) == 0 and (computer.app / _STALE).exists())
    expect("Windows lists that", computer.listed_version() == "0.0.1")
    expect("the upgrade succeeds", computer.install(INSTALLER) == 0 and computer.listed_version() == VERSION)
    left = names_in(computer.app) ^ names_in(APP)
    expect("no file of the older version is left", left == {Path("uninstall-dispatcher.exe")})
    expect("the service has been started again", computer.files("after-the-upgrade"))
    expect("the history is kept", "by-the-window.csv" in computer.dispatcher("list"))


def try_uninstalling(computer):
    name = computer.service()["name"]
    kept = {folder: contents(computer.home / folder) for folder in ("profiles", "filed")}
    computer.run(computer.app / "uninstall-dispatcher.exe", "/S")
    expect("uninstalling removes the app", soon(lambda: not computer.app.exists()))
    expect("and its entries", not computer.menu.exists() and computer.listed_version() is None)
    expect("and the service", computer.run("sc", "query", name)[0] != 0)
    expect("the home is kept", kept == {folder: contents(computer.home / folder) for folder in kept})
    computer.install(INSTALLER)
    expect("a new installation has its history", "after-the-upgrade.csv" in computer.dispatcher("list"))


if __name__ == "__main__":
    if not INSTALLER.exists():
        sys.exit("There is no installer yet. Run: python3 packaging/build_installer.py")
    system.provide(system.listed("installer-trial"))
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch, wine.Prefix() as windows:
        computer = Computer(windows)
        try:
            try_installing(computer)
            try_demo(computer)
            try_window(computer)
            try_prompt(computer)
            try_service(computer)
            try_upgrade(computer, older_installer(Path(scratch)))
            try_uninstalling(computer)
        finally:
            computer.take_picture("last")
