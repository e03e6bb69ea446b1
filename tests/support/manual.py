"""Reads the manual's pages: their examples, tables, links and headings."""

import re
import textwrap
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).parents[2]
_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


@dataclass(frozen=True)
class Page:
    path: Path

    @property
    def name(self):
        return self.path.relative_to(ROOT).as_posix()

    @cached_property
    def text(self):
        return self.path.read_text("utf-8")

    @cached_property
    def prose(self):
        return _FENCED.sub("", self.text)

    def examples(self, language):
        return [textwrap.dedent(body) for kind, body in _FENCED.findall(self.text) if kind == language]

    @property
    def spans(self):
        return spans(self.prose)

    @property
    def links(self):
        return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", self.prose))

    @property
    def anchors(self):
        headings = re.findall(r"^#+ (.*)", self.prose, re.M)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    def tables(self):
        """The heading that each is under, and its rows as dictionaries."""
        for section in re.split(r"^#+ ", self.prose, flags=re.M):
            for table in re.findall(r"(?:^\|.*\n)+", section, re.M):
                header, _, *rows = map(_cells, table.splitlines())
                yield section.partition("\n")[0], [dict(zip(header, row, strict=True)) for row in rows]

    def table(self, heading):
        return next(rows for above, rows in self.tables() if above == heading)


def _cells(line):
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]


def spans(text):
    """What stands between backticks."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", text)]


def page(stem):
    [path] = (ROOT / "docs").rglob(f"{stem}.md")
    return Page(path)


PAGES = [
    *(Page(ROOT / name) for name in ("README.md", "CHANGELOG.md", "profiles/README.md")),
    *map(Page, sorted((ROOT / "docs").rglob("*.md"))),
]
