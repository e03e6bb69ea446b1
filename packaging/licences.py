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

This page lists the licences of Dispatcher and of the libraries that it uses. Read it before you pass Dispatcher on to
others.

Dispatcher is under the [MIT licence](../../LICENSE). The DejaVu fonts that come with it have [a licence of their
own](../../resources/fonts/LICENSE).

Dispatcher uses no library that is available only under the GPL or the AGPL. Where a library offers a choice of
licences, Dispatcher uses it under one of the others. Ghostscript and LibreOffice are never included. If you have
installed them, Dispatcher runs them as separate programs.

## In the app

[The app](installing.md#the-app) has a folder named `licences`, with the text of each licence and an index of the
libraries' versions.

- The libraries that are under the LGPL, such as Qt, are separate files in the folder `_internal`. You may replace
  them.
- Besides the libraries in the table below, the app contains Python, the C libraries that Python uses, and a few
  libraries of X11. It also contains PyInstaller's start-up program, whose licence allows it to be used in any
  program.
- The Python packages of Qt, psycopg and PlutoPrint contain C libraries, such as ICU, libpq, cairo and PlutoBook (MPL
  2.0), but not the texts of their licences. The Windows app has those texts in `licences\\c-libraries`. PlutoPrint's
  C libraries are built into one file, so we listed them from its build instructions and from the names that appear in
  that file.
- On Linux and macOS, those packages contain further C libraries, such as Kerberos. Add the texts of their licences
  before you pass on an app for either system.
- The app leaves out Qt's GPL modules, readline, and reportlab's sample fonts. It also leaves out JBIG-KIT, which
  comes with tesserocr on Linux, and which Dispatcher doesn't use.
- Building the app fails if a Python library has no licence or only a GPL, or if it finds a Qt module that it doesn't
  know.

## Libraries

`packaging/licences.py` writes this page from what the libraries say about themselves, as they are installed on Linux.
The last column says whether a library is always installed, or only with an [extra](installing.md).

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
