"""What XML must be refused for before it is parsed."""

import re

MOST_ATTRIBUTES = 1000
_CROWDED_TAG = re.compile(
    rb"""<[^\s<>]++(?:\s++[^\s<>=]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+')){%d}""" % (MOST_ATTRIBUTES + 1)
)


def line_with_too_many_attributes(data: bytes) -> int | None:
    """lxml for Windows has libxml2 2.11, which compares each attribute with every other: 200,000 take minutes."""
    text = data.replace(b"\0", b"")  # of UTF-16 and UTF-32, that leaves the markup as ASCII
    found = _CROWDED_TAG.search(text)
    return text.count(b"\n", 0, found.start()) + 1 if found else None
