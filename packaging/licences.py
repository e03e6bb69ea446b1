"""Writes docs/admin/licences.md from the installed libraries' metadata: .venv/bin/python packaging/licences.py"""

import re
from pathlib import Path

import dependencies

PAGE = Path(__file__).resolve().parent.parent / "docs/admin/licences.md"
_KEPT_HERE = Path(__file__).with_name("app") / "licences"  # the texts that a library's wheel lacks
_UNSTATED = {"imapclient": "BSD-3-Clause", "xlwt": "BSD AND LGPL-2.1-or-later"}  # read from their texts
_SAME_TEXT = {"shiboken6": "pyside6-essentials"}
_HEAD = """\
# Licences

Dispatcher is under the [MIT licence](../LICENSE). The DejaVu fonts that come with it are under
[their own](../resources/fonts/LICENSE). It links nothing that is only under the GPL or AGPL: where a library offers a
choice, Dispatcher takes one of the others. Ghostscript and LibreOffice are run as programs if they are installed,
and are never bundled.

## In the app

The `licences` folder of [the app](installing.md#the-app) has each text, and an index with the versions.

- The libraries under the LGPL, Qt among them, are separate files in `_internal`, and may be replaced.
- Besides the libraries below, it holds Python, the C libraries that Python uses, a few of X11's, and PyInstaller's
  starter, whose licence allows it in any program.
- The wheels of Qt, psycopg and PlutoPrint bring C libraries of their own, such as ICU, libpq, cairo and PlutoBook
  (MPL 2.0), without their texts. The Windows app has those in `licences\\c-libraries`. PlutoPrint's are built into one
  file, so that list comes from its build instructions and the names in the file. The wheels for Linux and macOS bring
  others, such as Kerberos: add their texts before you pass such an app on.
- It leaves out Qt's GPL modules, readline, reportlab's sample fonts, and JBIG-KIT, which tesserocr's wheel for Linux
  brings and Dispatcher doesn't use.
  The build stops at a Python library with no licence or only a GPL, and at an unknown Qt module.

## Libraries

`packaging/licences.py` writes this page from the metadata of what is installed on Linux.

| library | licence | comes with |
| --- | --- | --- |
"""


def name_of(name, distribution):
    """The licence, as the metadata best states it."""
    stated = distribution.metadata
    classes = [line for line in stated.get_all("Classifier", ()) if line.startswith("License ::")]
    named = [name for line in classes if (name := line.rpartition(" :: ")[2]) != "OSI Approved"]
    brief = stated.get("License", "").strip().partition("\n")[0]
    return _UNSTATED.get(name) or stated.get("License-Expression") or " OR ".join(named) or brief


def may_be_linked(licence):
    """Whether it is known, and offers a choice other than the GPL and AGPL."""
    strong = re.compile(r"(?<!L)GPL|GNU (Affero )?General")
    return all(
        any(choice and not strong.search(choice) for choice in part.split(" OR "))
        for part in licence.split(" AND ")
    )


def texts(name, distribution):
    """Its licence files, each by a name of its own."""
    wording = re.compile(r"licen[sc]e|copying|notice", re.IGNORECASE)
    found = {
        "/".join(file.parts[1:]).removeprefix("licenses/"): Path(file.locate())
        for file in distribution.files or ()
        if file.parts[0].endswith(".dist-info") and wording.search("/".join(file.parts[1:]))
    }
    kept = _KEPT_HERE / f"{_SAME_TEXT.get(name, name)}.txt"
    return (
        {"LICENSE.txt": kept} if kept.exists() else {}
    ) | found  # Qt's wheel may have only its commercial one


def page():
    extras = sorted({*dependencies.extras()} - {"all", "app", "test"})
    plain, added = dependencies.installed(), {extra: dependencies.installed(extra) for extra in extras}
    rows = []
    for name, distribution in dependencies.installed("all").items():
        reason = (
            "always" if name in plain else ", ".join(f"`{each}`" for each in extras if name in added[each])
        )
        rows.append(f"| {name} | {name_of(name, distribution)} | {reason} |\n")
    return "".join([_HEAD, *rows])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
