"""Looks into the user's own files, to suggest answers and to show what an answer finds."""

import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.app.dry_run import DryRunContext, open_dry_run
from dispatcher_gui.formats import registry
from dispatcher_gui.model.errors import DispatcherError, explain
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.names import fold
from dispatcher_gui.model.packets import Kind, Packet
from dispatcher_gui.model.patterns import NamePattern
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.model.recipes import Options, Rules
from dispatcher_gui.model.table_options import TableOptions

R = TypeVar("R")
_PAGES_FOR_LABELS = 12
_MAX_LABELS = 30
_LABEL_BEFORE_CODE = re.compile(
    r"(?:^|(?<=  ))((?:[^\s\d:]+ ){0,2}[^\s\d:]*[^\W\d][^\s\d:]*(?: ?:)?)(?=[ .]*[^\s:]*\d)", re.MULTILINE
)
_LABEL_WITH_COLON = re.compile(r"(?:^|(?<=  ))((?:[^\s\d:]+ ){0,2}[^\s\d:]+ ?:)", re.MULTILINE)
_LAST_WORDS = {"no", "nr", "num", "number", "id", "code", "ref", "reference", "address"}
"""Those that add nothing to a name: "Account no" says what "Account" does."""


class PageRequest(Struct, frozen=True):
    """A file whose pages are to be read in a worker."""

    file: File
    lines_per_page: int | None = None
    rule: Mapping[str, Any] | None = None

    @property
    def name(self) -> str:
        return self.file.name


@dataclass(frozen=True)
class FoundLabel:
    """A label on a file's first pages, with the first value beside it."""

    text: str
    value: str
    varies: bool
    """Whether some pages have another value, or there is only one page."""


@dataclass(frozen=True)
class FieldTally:
    """What a way of reading a field finds on all the pages of a file."""

    pages: int
    values: Sequence[str]
    """The different ones, in order."""
    unmarked: Sequence[int]
    """The pages with something on them and no value, counted from 1."""
    unclear: Sequence[int]
    """Those with two values, or with the label and none."""

    def can_split(self, joins_unmarked: bool) -> bool:
        return bool(self.values) and not self.unclear and (joins_unmarked or not self.unmarked)

    def in_words(self) -> str:
        shown = ", ".join(self.values[:3]) + ("…" if len(self.values) > 3 else ".")
        found = f"{counted(len(self.values), 'number')} on {counted(self.pages, 'page')}: {shown}"
        if not self.values:
            return "Nothing is found there. Point at the number on the page."
        if self.unclear:
            return f"{found} It is unclear on {_pages_in_words(self.unclear)}, so the file would fail."
        return f"{found} There is none on {_pages_in_words(self.unmarked)}." if self.unmarked else found


def _pages_in_words(pages: Sequence[int]) -> str:
    return f"page {pages[0]:,}" + (f" and {len(pages) - 1:,} more" if len(pages) > 1 else "")


class OwnFiles:
    """Reads the files that a user has named. It does so in conversion processes, which last until `close`."""

    def __init__(self, home: Home) -> None:
        self._home, self._lock, self._open = home, threading.Lock(), ExitStack()
        self._dry_run: DryRunContext | None = None
        self._is_closed = False

    def _call(self, function: Callable[..., R], subject: Any) -> R:
        with self._lock:
            if self._is_closed:
                raise DispatcherError("The questions were closed.")
            dry_run = self._dry_run = self._dry_run or self._open.enter_context(open_dry_run(self._home))
        return dry_run.workers.call(function, subject, dry_run.context)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._open.close()

    def file(self, written: str, is_scan: bool = False) -> File:
        """A scan's text is recognised."""
        path = self._home.path(written)
        try:
            file = File.at(path, assumed_type(path.name))
        except OSError as error:
            raise DispatcherError(f"{path} can't be read: {explain(error)}.") from None
        return self._call(_recognised, _Scan(file.name, file, self._home)) if is_scan else file

    def columns(self, written: str) -> list[str]:
        return self._call(_columns, self.file(written))

    def labels(self, request: PageRequest) -> list[FoundLabel]:
        return self._call(_labels, request)

    def tally(self, request: PageRequest) -> FieldTally:
        return self._call(_tally, request)


def assumed_type(name: str) -> str:
    """Business programs give their print files all kinds of endings, so one that isn't known means text."""
    return "" if registry.type_of(File.of(name, b"")) else "asc"


def newest_file(folder: Path, pattern: str) -> Path | None:
    """The newest that has such a name, or else the folder's only file."""
    with os.scandir(folder) as entries:
        files = [entry for entry in entries if entry.is_file() and not entry.name.startswith((".", "~"))]
    names = NamePattern(pattern)
    fitting = [entry for entry in files if names.fullmatch(entry.name)] or (files if len(files) == 1 else [])
    return Path(max(fitting, key=lambda entry: entry.stat().st_mtime).path) if fitting else None


def likeliest(names: Iterable[str], like: Sequence[str]) -> str | None:
    """The one name that says what `like` does. A wrong guess could misdirect mail, so in doubt there is none."""

    def words(name: str) -> list[str]:
        return re.findall(r"[^\W_]+|%", fold(name).replace("e-mail", "email"))

    named = [(name, words(name)) for name in names]
    for wanted in map(words, like):
        exact = [name for name, own in named if own == wanted]
        longer = [name for name, own in named if own[:-1] == wanted and own[-1] in _LAST_WORDS]
        if len(fitting := exact + longer) == 1:
            return fitting[0]
        if fitting:
            return None
    return None


class _Scan(Struct, frozen=True):
    """A file whose text is to be recognised in a worker."""

    name: str
    file: File
    home: Home


def _recognised(scan: _Scan, rules: Rules, spool: Spool) -> File:
    from dispatcher_gui.model import plugins
    from dispatcher_gui.steps.contract import StepContext, StepPacket

    kind = plugins.load("steps", "ocr")
    step = kind(kind.settings_model(), StepContext(scan.home, rules, spool))
    file: File = step.run(StepPacket(Packet(0, "", "", Kind.DATA, scan.name, 0, 0, {}, (scan.file,)))).file
    return file


def _columns(file: File, rules: Rules, spool: Spool) -> list[str]:
    from dispatcher_gui.formats.tables import read_table

    return [*read_table(replace(file, reading=TableOptions(hidden="include")), Options(), rules).keys]


def _labels(request: PageRequest, rules: Rules, spool: Spool) -> list[FoundLabel]:
    """Those that have one code on each page that they are on, the commonest first."""
    from operator import attrgetter

    from dispatcher_gui.formats.paged_files import pages_in
    from dispatcher_gui.steps.fields.readers import PageReader
    from dispatcher_gui.steps.fields.settings import FieldRule

    pages = pages_in(request.file, rules, spool, request.lines_per_page)
    first = range(min(len(pages), _PAGES_FOR_LABELS))
    seen = Counter(
        label.strip()
        for text in pages.read(attrgetter("text"), first)
        for label in dict.fromkeys(_LABEL_BEFORE_CODE.findall(text) + _LABEL_WITH_COLON.findall(text))
    )
    found = []
    for label, count in seen.most_common(_MAX_LABELS):
        read = pages.read(PageReader([FieldRule(name="key", after=label)]), first)
        by_page = [{each.text for each in page[0]} for page in read if page[0]]
        is_code = [len(texts) == 1 and re.search(r"\d", min(texts)) for texts in by_page]
        if by_page and all(is_code) and count * 4 >= len(first):
            values = [min(texts) for texts in by_page]
            found.append(FoundLabel(label, values[0], len(pages) == 1 or len({*values}) > 1))
    return found


def _tally(request: PageRequest, rules: Rules, spool: Spool) -> FieldTally:
    from operator import methodcaller

    from dispatcher_gui.formats.paged_files import pages_in
    from dispatcher_gui.steps.contract import StepContext, StepPacket
    from dispatcher_gui.steps.fields.settings import FieldsSettings
    from dispatcher_gui.steps.fields.step import FieldsStep

    settings = FieldsSettings.model_validate({"read": request.rule, "lines_per_page": request.lines_per_page})
    step = FieldsStep(settings, StepContext(Home(Path(spool.folder)), rules, spool, before_split=True))
    packet = StepPacket(Packet(0, "", "", Kind.DATA, request.name, 0, 0, {}, (request.file,)))
    [field] = step.run(packet).page_fields.values()
    pages = pages_in(request.file, rules, spool, request.lines_per_page)
    without = [index for index, values in enumerate(field.values) if not values]
    blanks = pages.read(methodcaller("is_blank"), without)
    return FieldTally(
        len(field.values),
        [*dict.fromkeys(value for values in field.values for value in values if value)],
        [index + 1 for index, is_blank in zip(without, blanks, strict=True) if not is_blank],
        [index + 1 for index, values in enumerate(field.values) if len(values) > 1 or "" in values],
    )
