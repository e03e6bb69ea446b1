"""Runs Windows programs on Debian, under Wine: python3 packaging/wine.py [--program EXE] [arguments]

Without --program it runs Windows Python, which has this checkout's source and every extra. From a script:

    with wine.Prefix() as windows:
        windows.run(wine.python(), "-m", "dispatcher_gui", "demo")

Everything is installed on first use, in ~/.cache/dispatcher-wine or in the folder that DISPATCHER_WINE names.
"""

import fcntl
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path

import environment
import system

CACHE = Path(os.environ.get("DISPATCHER_WINE") or Path.home() / ".cache" / "dispatcher-wine").resolve()
_WINE, _SERVER = "/usr/lib/wine/wine64", "/usr/lib/wine/wineserver64"

_RELEASE = "trixie"
"""Debian 13 has Wine 10. Debian 12's Wine 8 can load neither Qt nor extensions written in Rust."""
_PYTHON_VERSION = "3.11"
_QT = "PySide6-Essentials<6.10"
"""Later versions need the ICU library that comes with Windows, which Wine lacks."""
_UNPINNED = ("pyside6-essentials==", "shiboken6==")
_PACKAGES = ",".join(system.listed("wine-root"))
_FONTS = {"arial": "Sans", "cour": "Mono", "times": "Serif"}
_FONT_STYLES = {"": "Regular", "bd": "Bold", "i": "Italic", "bi": "BoldItalic"}
"""Some programs look for Windows' fonts by their files' names, so the Liberation fonts are given those."""
_FONT_KEY = r"HKEY_LOCAL_MACHINE\Software\Microsoft\Windows NT\CurrentVersion\Fonts"
"""Qt draws only with the fonts that are listed there."""
_DISABLED = "mscoree,mshtml,winedbg.exe,winemenubuilder.exe"
"""Parts of Wine that would wait for an answer, or leave files behind."""
_LIST_DRIVES = """
import ctypes
for number, drive in enumerate(("C:", "Z:"), 1):
    assert ctypes.windll.kernel32.DefineDosDeviceW(1, drive, rf"\\Device\\HarddiskVolume{number}")
"""
_HOST_FILES = ("/etc/hosts", "/etc/resolv.conf", "/etc/passwd", "/etc/ssl/certs")


def _folder(kind, recipe):
    """Checkouts that ask for different things get different folders."""
    return CACHE / f"{kind}-{hashlib.sha256(os.fsencode(recipe)).hexdigest()[:8]}"


_DEBIAN, _TEMPLATE = (
    _folder("debian", _RELEASE + _PACKAGES),
    _folder("windows", _RELEASE + _PACKAGES + _FONT_KEY),
)
_PYTHON, _CHECKOUT = _folder("python", _PYTHON_VERSION), _folder("checkout", environment.ROOT)
_UV = CACHE / "uv"


class Prefix:
    """A new Windows installation, with its own drive C:, registry and screen. It is deleted after the `with`.

    Drive Z: shows the checkout, the cache, /tmp, the current folder and any `shared` folders, at their own paths.

    Wine asks its mount manager about the drive at each look at a file, which doubles the time that Python takes to
    start. Without the `mount_manager`, the drives are still listed, but they have no label or serial number.
    """

    def __init__(self, *shared, mount_manager=True):
        self._shared, self._has_mount_manager = [environment.ROOT, Path.cwd(), *shared], mount_manager

    def __enter__(self):
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # or its programs would be left running
        _set_up_wine()
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="prefix-", dir=CACHE)))
            self.drive_c = self.folder / "drive_c"
            shutil.copytree(_TEMPLATE, self.folder, True, copy_function=_link_or_copy, dirs_exist_ok=True)
            self.display = stack.enter_context(_screen())
            disabled = _DISABLED if self._has_mount_manager else f"{_DISABLED},mountmgr.sys"
            stack.enter_context(_server(self.folder, self.display, self._shared, disabled))
            if not self._has_mount_manager and self.run(bare_python(), "-S", "-c", _LIST_DRIVES):
                sys.exit("Wine's drives couldn't be listed.")
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *error):
        self._close()

    def start(self, program, *arguments, variables=None, cwd=None, **options):
        """Gives the `Popen`, which takes the `options`. Its output must be a pipe or nothing, and never a file.

        A `Path` among the arguments is given as Windows writes it. `variables` are added to its environment.
        """
        command = [self.path(each) if isinstance(each, Path) else each for each in (program, *arguments)]
        variables = {"PYTHONPYCACHEPREFIX": self.path(_CHECKOUT / "bytecode"), **(variables or {})}
        sandbox = _sandbox(self.folder, self.display, self._shared, variables, cwd or Path.cwd())
        return subprocess.Popen([*sandbox, _WINE, *command], **{"stdin": subprocess.DEVNULL, **options})

    def run(self, program, *arguments, **options):
        """Shows what it prints, and gives its exit status."""
        process = self.start(program, *arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
        printer = threading.Thread(target=_print_all, args=[process.stdout], daemon=True)
        printer.start()
        process.wait()
        printer.join(2)  # a program that it left running may keep the pipe open
        return process.returncode

    def path(self, path):
        """As Windows writes it."""
        path = Path(path).absolute()
        drive, root = ("C:", self.drive_c) if path.is_relative_to(self.drive_c) else ("Z:", "/")
        return "\\".join([drive, *(path.relative_to(root).parts or [""])])


def bare_python():
    """Windows Python's python.exe, with nothing installed in it. All checkouts share it."""
    with _made_once(_PYTHON) as needed:
        if needed:
            _install_python()
    return _PYTHON / "python.exe"


def python():
    """This checkout's own python.exe, with its source and all that the tests and the app's build need."""
    folder = _CHECKOUT / "python"
    recipe = "".join(
        file.read_text("utf-8") for file in (environment.ROOT / "pyproject.toml", environment.PINS)
    )
    with _made_once(folder, recipe + _QT + "pip") as needed:
        if needed:  # the tests install a plug-in with pip
            _copy_python(folder, "pip", "--editable", f"{environment.ROOT}[test,app]")
    return folder / "python.exe"


def new_python(*wanted):
    """A python.exe with only what is `wanted`, as `pip install` takes it. It replaces the checkout's last one."""
    shutil.rmtree(folder := _CHECKOUT / "new-python", ignore_errors=True)
    _copy_python(folder, "--refresh-package", "dispatcher-gui", *wanted)
    return folder / "python.exe"


def programs(package):
    """The folder with the Windows programs of one of conda-forge's packages."""
    with _made_once(CACHE / "programs" / package) as needed:
        if needed:
            _install_from_conda_forge(CACHE / "programs" / package, package)
    return CACHE / "programs" / package / "Library" / "bin"


@contextmanager
def _made_once(folder, recipe=""):
    """Says whether the folder is still to be made from this recipe. Others who want it wait meanwhile."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    wanted = hashlib.sha256(recipe.encode()).hexdigest()
    with open(folder.with_suffix(".made"), "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if needed := stamp.read() != wanted or not folder.exists():
            print(f"Setting up {folder}", flush=True)
            stamp.truncate(0)
            shutil.rmtree(folder, ignore_errors=True)
        yield needed
        if needed:
            stamp.write(wanted)


def _set_up_wine():
    system.provide(system.listed("wine"))
    with _made_once(_DEBIAN) as needed:
        if needed:
            if (as_root := system.as_root()) is None:
                sys.exit("Installing Wine needs root or sudo, once.")
            environment.must("The old Wine couldn't be removed", *as_root, "rm", "-rf", _DEBIAN)
            options = "--variant=minbase", f"--include={_PACKAGES}"
            command = [*as_root, "debootstrap", *options, _RELEASE, _DEBIAN]
            if subprocess.call(command, stdout=subprocess.DEVNULL):
                sys.exit(
                    f"Wine couldn't be installed. The reason is in {_DEBIAN}/debootstrap/debootstrap.log."
                )
    with _made_once(_TEMPLATE) as needed:
        if needed:
            _install_fonts(_TEMPLATE / "drive_c" / "windows" / "Fonts", _TEMPLATE / "drive_c" / "fonts.reg")
            (_TEMPLATE / "fonts.conf").write_text("<fontconfig><cachedir>~/fonts</cachedir></fontconfig>")
            # Starting Wine in an empty folder installs Windows there.
            with _screen() as display, _server(_TEMPLATE, display, []):
                register = *_sandbox(_TEMPLATE, display, [], {}, "/"), _WINE, "reg", "import", r"C:\fonts.reg"
                environment.must("The fonts couldn't be installed", *register)


def _install_fonts(folder, registry_file):
    folder.mkdir(parents=True)
    for font in (_DEBIAN / "usr" / "share" / "fonts").rglob("*.ttf"):
        shutil.copy(font, folder)
    for (name, family), (ending, style) in product(_FONTS.items(), _FONT_STYLES.items()):
        (folder / f"Liberation{family}-{style}.ttf").rename(folder / f"{name}{ending}.ttf")
    values = [f'"{font.stem} (TrueType)"="{font.name}"' for font in folder.iterdir()]
    registry_file.write_text("\n".join(["REGEDIT4", "", f"[{_FONT_KEY}]", *values, ""]))


def _install_from_conda_forge(folder, *packages):
    if not shutil.which("micromamba"):
        sys.exit("Windows Python comes from conda-forge. Install micromamba, and run this again.")
    channel = "--override-channels", "--channel", "conda-forge", "--platform", "win-64"
    create = "micromamba", "create", "--yes", "--quiet", "--prefix", folder, *channel
    environment.must(f"{' and '.join(packages)} couldn't be installed", *create, *packages)


def _install_python():
    _install_from_conda_forge(_PYTHON, f"python={_PYTHON_VERSION}")
    # The rest gives it the layout of the Python that Windows users install, which needs nothing on the PATH.
    for unix_folder in "bin", "lib":
        shutil.rmtree(_PYTHON / unix_folder, ignore_errors=True)
    for library in (_PYTHON / "Library" / "bin").glob("*.dll"):
        if not (_PYTHON / library.name).exists():
            library.rename(_PYTHON / "DLLs" / library.name)


def _copy_python(folder, *wanted):
    """The copy gets the `wanted` libraries. uv can choose wheels for another system than its own, which pip can't."""
    shutil.copytree(bare_python().parent, folder, copy_function=_link_or_copy)
    pins = environment.PINS.read_text("utf-8").splitlines(keepends=True)
    (folder / "pins.txt").write_text("".join(pin for pin in pins if not pin.startswith(_UNPINNED)))
    with _made_once(_UV) as needed:
        if needed:
            environment.check_python([])
            environment.install(_UV, "uv", pinned=False)
    libraries = folder / "Lib" / "site-packages"
    install = environment.program("uv", _UV), "pip", "install", "--quiet", "--target", libraries
    windows = "--python-platform", "x86_64-pc-windows-msvc", "--python-version", _PYTHON_VERSION
    wanted = "--constraint", folder / "pins.txt", *wanted, _QT
    environment.must("The libraries couldn't be installed", *install, *windows, *wanted)
    shutil.copytree(libraries / "share", folder / "share", dirs_exist_ok=True)  # where pip puts data files


def _link_or_copy(source, copy):
    """Programs are never changed in place, so copies can share them."""
    (os.link if source.endswith((".dll", ".exe", ".pdb", ".pyd", ".ttf")) else shutil.copy2)(source, copy)


@contextmanager
def _screen():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as screen:
        try:
            yield f":{screen.stdout.readline().strip()}"
        finally:
            screen.terminate()


@contextmanager
def _server(prefix, display, shared, disabled=_DISABLED):
    """Keeps the prefix's wineserver and system services running, and ends all its programs afterwards."""
    sandbox = _sandbox(prefix, display, shared, {"WINEDLLOVERRIDES": f"{disabled}="}, "/")
    silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.run([*sandbox, _SERVER, "--persistent"], **silent)
    try:
        if subprocess.call([*sandbox, _WINE, "cmd", "/c", "exit"], **silent):
            subprocess.call([*sandbox, _WINE, "--version"])  # shows the reason, if it is the sandbox's
            sys.exit("Wine couldn't be started.")
        yield
    finally:
        for option in "--kill", "--wait":
            subprocess.run([*sandbox, _SERVER, option], **silent)


def _sandbox(prefix, display, shared, variables, cwd):
    """The start of a command that sees Debian 13's programs in place of this system's."""
    command = ["bwrap", "--clearenv", "--dev", "/dev", "--proc", "/proc", "--ro-bind", "/sys", "/sys"]
    for name in "bin", "etc", "lib", "lib64", "usr", "var":
        command += "--ro-bind", _DEBIAN / name, f"/{name}"
    for path in _HOST_FILES:
        command += "--ro-bind-try", path, path
    command += "--ro-bind", prefix / "fonts.conf", "/etc/fonts/fonts.conf"  # fonts come only from drive C:
    for folder in ("/tmp", CACHE, *shared):
        command += "--bind", folder, folder
    variables = {
        "DISPLAY": display,
        "HOME": prefix,
        "LANG": "C.UTF-8",
        "PATH": "/usr/bin",
        "WINEDEBUG": os.environ.get("WINEDEBUG", "-all"),
        "WINEDLLOVERRIDES": f"{_DISABLED}=",
        "WINEPREFIX": prefix,
        "XDG_RUNTIME_DIR": prefix,  # where the wineserver listens
        **variables,
    }
    for name, value in variables.items():
        command += "--setenv", name, value
    return [*command, "--chdir", cwd]


def _print_all(pipe):
    while chunk := os.read(pipe.fileno(), 65536):
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    command = sys.argv[2:] if sys.argv[1:2] == ["--program"] else [python(), *sys.argv[1:]]
    with Prefix() as windows:
        sys.exit(windows.run(*command))
