"""Finds what a profile needs LibreOffice or Ghostscript for, on a computer that lacks them."""

import re
from collections.abc import Iterator

from dispatcher_gui.engine.profiles import ConfiguredTarget, Profile
from dispatcher_gui.formats import registry
from dispatcher_gui.formats.pages import programs

_STEPS_THAT_READ_PAGES = "fields", "ocr", "split"


def for_templates(profile: Profile) -> Iterator[str]:
    """These fail for every packet that reaches their target."""
    for position, entry in enumerate(profile.targets, 1):
        name = entry.target.settings.template
        if name.lower().endswith(".docx") and _makes_pages(entry) and not programs.libreoffice():
            yield programs.missing_libreoffice(f"{name} (target {position})")


def for_files(profile: Profile) -> Iterator[str]:
    """These may never fail, since no such file may ever arrive. A type counts only if the pattern names it."""
    reads_pages = any(step.get("type") in _STEPS_THAT_READ_PAGES for step in profile.data.get("steps", ()))
    makes_pages = reads_pages or any(map(_makes_pages, profile.targets))
    if _takes(profile, "docx") and makes_pages and not programs.libreoffice():
        yield programs.missing_libreoffice("Word documents")
    if _takes(profile, "rtf") and makes_pages and not programs.libreoffice():
        yield (
            "Keeping the layout and pictures of RTF files needs LibreOffice Writer, which this computer doesn't "
            "have. Install LibreOffice. Without it, only their words are put on the pages."
        )
    if _takes(profile, "ps") and not programs.ghostscript():
        if reads_pages or any(map(_reads_postscript, profile.targets)):
            yield programs.missing_ghostscript("PostScript files")
        elif any(_printers_format(entry) == "" for entry in profile.targets):
            yield programs.missing_ghostscript("PostScript files for a printer that doesn't take PostScript")


def _takes(profile: Profile, extension: str) -> bool:
    """Whether the pattern has it after a dot, alone or among choices such as `\\.(pdf|ps)`."""
    return bool(re.search(rf"\.\]?(\((\?:)?([\w?]+\|)*)?{extension}\b", profile.settings.pattern.lower()))


def _converts_to(entry: ConfiguredTarget) -> str:
    convert = entry.target.settings.convert
    return convert and registry.canonical(convert)


def _printers_format(entry: ConfiguredTarget) -> str | None:
    """Blank if the printer is asked what it takes, and None if it is no printer."""
    return (getattr(entry.target.settings, "format", "") or "") if entry.route.type == "printer" else None


def _makes_pages(entry: ConfiguredTarget) -> bool:
    return _printers_format(entry) not in (None, "raw") or _converts_to(entry) in ("pdf", "tif", "ps")


def _reads_postscript(entry: ConfiguredTarget) -> bool:
    output = _converts_to(entry) or _printers_format(entry) or "ps"
    return output not in ("ps", "raw") and not registry.is_archive(output)
