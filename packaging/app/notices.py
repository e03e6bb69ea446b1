"""Checks the licences of what the app holds, and puts their texts in it."""

import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import contents
import dependencies
import licences
from packaging.utils import canonicalize_name

# Qt's other modules are either unused or only under the GPL.
_LGPL_QT = {"Core", "DBus", "Gui", "Network", "OpenGL", "Svg", "WaylandClient", "Widgets", "XcbQpa"}
_QT_SOURCE = "Qt and PySide6 are used under the LGPL, version 3. Their source is at https://download.qt.io."


def check(modules, binaries):
    faults = []
    for name, distribution in _distributions(modules, binaries).items():
        if not licences.may_be_linked(stated := licences.name_of(name, distribution)):
            faults.append(f"{name} is under {stated or 'no stated licence'}")
        elif not licences.texts(name, distribution):
            faults.append(f"{name} has no licence text: save it as packaging/app/licences/{name}.txt")
    for place, _, _ in binaries:
        if (qt := re.match(r"(?:lib)?Qt6(\w+)", Path(place).name)) and qt[1] not in _LGPL_QT:
            faults.append(f"{place} may be under the GPL")
    if faults:
        sys.exit("\n- ".join(["The app can't hold these:", *faults]))


def write(folder, modules, binaries):
    parts = {
        name: (f"{found.version}: {licences.name_of(name, found)}", licences.texts(name, found))
        for name, found in _distributions(modules, binaries).items()
    }
    starter = metadata.distribution("pyinstaller")
    about = f"{starter.version}: only its starter, which any program may hold"
    parts["pyinstaller"] = about, licences.texts("pyinstaller", starter)
    parts["python"] = f"{sys.version.split()[0]}: PSF-2.0", {"LICENSE.txt": _pythons_licence()}
    for place, source, kind in binaries:
        if kind == "BINARY" and contents.from_the_system(source) and not place.startswith("libpython"):
            package = _debian_package(Path(source))
            parts[package] = "see its text", {"copyright": Path("/usr/share/doc", package, "copyright")}
    for name, (_, texts) in parts.items():
        for place, text in texts.items():
            (folder / name / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, folder / name / place)
    if sys.platform == "linux":  # Debian's texts refer to these
        for common in "Apache-2.0", "BSD":
            shutil.copyfile(Path("/usr/share/common-licenses", common), folder / f"{common}.txt")
    if sys.platform == "win32":
        _add_c_libraries(folder)
        parts["c-libraries"] = "inside Python and the wheels: see its README.txt", {}
    index = [f"{name} {about}" for name, (about, _) in sorted(parts.items())]
    lines = [
        "What this app holds. Each one's licence is in the folder of its name.",
        _QT_SOURCE,
        "",
        *index,
        "",
    ]
    (folder / "README.txt").write_text("\n".join(lines), "utf-8")


def _add_c_libraries(folder):
    shutil.copytree(Path(__file__).with_name("licences") / "c-libraries", folder / "c-libraries")
    index = (folder / "c-libraries" / "README.txt").read_text("utf-8")
    if missing := [place for place in re.findall(r"  (\S+)$", index, re.M) if not (folder / place).exists()]:
        sys.exit(
            f"packaging/app/licences/c-libraries/README.txt names texts that are gone: {', '.join(missing)}"
        )


def _distributions(modules, binaries):
    """Those that the app was given, and any other whose code PyInstaller took."""
    taken = {Path(source) for _, source, _ in [*modules, *binaries] if source}
    found = {
        canonicalize_name(each.name): each
        for each in metadata.distributions()
        if any(Path(file.locate()) in taken for file in each.files or ())
    }
    found.pop("pyinstaller", None)
    return found | dependencies.installed("all")


def _pythons_licence():
    places = Path(shutil.__file__).with_name("LICENSE.txt"), *Path(sys.base_prefix).glob("LICENSE*.txt")
    return next(place for place in places if place.exists())


def _debian_package(library):
    """dpkg may know the file by its place before /lib and /usr/lib were merged."""
    query = ["dpkg-query", "--search", f"*/{library.parent.name}/{library.resolve().name}"]
    owner = subprocess.run(query, capture_output=True, text=True).stdout if shutil.which(query[0]) else ""
    return owner.partition(":")[0] or sys.exit(f"{library} has no known licence. Build on Debian or Ubuntu.")
