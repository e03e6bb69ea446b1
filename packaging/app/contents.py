"""What goes into the app that PyInstaller wouldn't find, and what it finds that must stay out."""

import re
import sys
from importlib import metadata
from pathlib import Path

from PyInstaller.depend.bindepend import get_imports
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

UNUSED_MODULES = [
    *("readline", "dbm", "_gdbm"),  # GPL libraries are behind these
    *("tkinter", "curses", "pydoc_data", "setuptools", "pkg_resources", "pip", "PyInstaller"),
    *("PIL.ImageQt", "PIL.ImageTk", "alembic.testing", "sqlalchemy.testing", "pydantic.mypy"),
]

# Apprise lists its folder to find its services. The others are under the LGPL, so users must be able to replace them.
AS_FILES = {"apprise": "pyz+py"} | dict.fromkeys(
    ("docxtpl", "paramiko", "pebble", "psycopg", "psycopg_pool", "xlwt"), "py"
)

_BY_NAME = (
    "apprise",
    "oracledb",
    "psycopg",
    "pymysql",
    "fontTools.ttLib.tables",
    "cryptography.hazmat.primitives",  # oracledb's compiled part imports these
)

_WITH_DATA_FILES = {"apprise", "cron_descriptor", "plutoprint", "procrastinate"}

_UNUSED_FILES = re.compile(
    r"""
      PySide6/(Qt/)?translations/
    | PySide6/(Qt/)?plugins/(?!
          iconengines/ | styles/ | platformthemes/.*xdg | platforminputcontexts/.*(compose|ibus)
        | imageformats/.*q(gif|ico|jpeg|svg)\. | platforms/.*q(cocoa|offscreen|wayland|windows|xcb)\.
        | wayland-decoration-client/ | wayland-shell-integration/.*xdg
      )
    | botocore/data/(?!(s3|signin|sso|sso-oidc|sts)/)[^/]+/ | boto3/(examples|data/(?!s3/))
    | babel/locale-data/(?!(root|en|en_US)\.dat)   # schedules are described in English
    | reportlab/fonts/                  # one of them is under the GPL alone
    | api-ms-win- | ucrtbase\.dll       # Windows 10 uses its own
    | PySide6/opengl32sw\.dll           # the window doesn't use OpenGL
    | etc/fonts/                        # this computer's settings
    | .*\.dist-info/direct_url\.json    # the folder that it was built in
    """,
    re.VERBOSE,
)

# On Linux the desktop's libraries (X11, OpenGL, GLib, fontconfig, the C++ runtime) must be those of the
# computer that runs the app. It takes only those that Python needs, and the parts of X11 that are often missing.
_CARRIED = re.compile(
    r"lib(python3|ssl|crypto|sqlite3|ffi|z|zstd|bz2|lzma|expat|uuid|mpdec"
    r"|xcb-(cursor|icccm|image|keysyms|render-util|util))\."
)


def imported_by_name():
    own = collect_submodules("dispatcher_gui", lambda name: ".migrations" not in name, on_error="raise")
    named = [module for package in _BY_NAME for module in collect_submodules(package, on_error="ignore")]
    alone = ["pyodbc", "tzdata", *(["win32timezone"] if sys.platform == "win32" else [])]
    return [*own, *named, *alone, *(point.module for point in plug_ins())]


def data():
    """Alembic reads the migrations as files, and plug-ins are found through their metadata."""
    found = collect_data_files("dispatcher_gui", include_py_files=True, includes=["**/migrations/**/*.py"])
    for package in {point.module.partition(".")[0] for point in plug_ins()} | _WITH_DATA_FILES:
        found += collect_data_files(package)
    for name in {
        "procrastinate",
        *(point.dist.name for point in plug_ins()),
    }:  # it reads its own when imported
        found += copy_metadata(name)
    return found


def plug_ins():
    """The built-in ones too."""
    points = metadata.entry_points()
    groups = [group for group in points.groups if group.startswith("dispatcher.")]
    return [point for group in groups for point in points.select(group=group)]


def from_the_system(source):
    return sys.platform == "linux" and not {"site-packages", "lib-dynload"} & {*Path(source).parts}


def trimmed(binaries, datas):
    """Each is a list of (place in the app, source, kind). A link's source is a place in the app."""
    binaries = [
        entry
        for entry in _used(binaries)
        if entry[2] == "SYMLINK" or not from_the_system(entry[1]) or _CARRIED.match(entry[0])
    ]
    binaries = _without_idle_qt(binaries)
    datas = _used(datas)
    places = {place for place, _, kind in binaries + datas if kind != "SYMLINK"}
    return [
        [entry for entry in entries if entry[2] != "SYMLINK" or entry[1] in places]
        for entries in (binaries, datas)
    ]


def _used(entries):
    return [entry for entry in entries if not _UNUSED_FILES.match(Path(entry[0]).as_posix())]


def _without_idle_qt(binaries):
    """Drops the Qt libraries that only a dropped plug-in needed."""
    files = {Path(place).name: source for place, source, kind in binaries if kind != "SYMLINK"}
    idle = {name for name in files if re.match(r"(lib)?Qt6", name)}
    waiting = [source for name, source in files.items() if name not in idle and "PySide6" in source]
    while waiting:
        needed = idle & {Path(name).name for name, _ in get_imports(waiting.pop())}
        idle -= needed
        waiting += [files[name] for name in needed]
    return [entry for entry in binaries if Path(entry[0]).name not in idle]
