"""Fields as the window shows them: ‹account› stands for {{ account }}, and ‹file name› for {{ name }}."""

import re

FILE_DATE, DAY_TAKEN = "date.strftime('%Y-%m-%d')", "now.strftime('%Y-%m-%d')"
BUILT_IN_TITLES = {
    "name": "file name",
    "stem": "file name without its ending",
    "ext": "file ending",
    "size": "file size",
    FILE_DATE: "file date",
    "date.strftime('%Y-%m')": "file month",
    "date | date('%d %B %Y')": "file date in words",
    "date | date('%B %Y')": "file month in words",
    "date.year": "file year",
    DAY_TAKEN: "day it was taken",
    "profile": "profile name",
    "id": "packet number",
}
"""By expression. No title is itself a valid expression, so each marker has one meaning."""
MARKER = re.compile(r"‹([^‹›\n]+)›")
_COLUMN = (
    r"""(?P<row>[^\W\d]\w*)(?:\.(?P<word>[^\W\d]\w*)|\[(?:"(?P<double>[^"\\]+)"|'(?P<single>[^'\\]+)')\])"""
)
_BUILT_IN_EXPRESSIONS = {title: expression for expression, title in BUILT_IN_TITLES.items()}
_TEMPLATE_FIELD = re.compile(r"""\{\{(?![-+])((?:[^{}'"\n]|'[^'\\\n]*'|"[^"\\\n]*")+)(?<![-+])\}\}""")
_COLUMN_TITLE = re.compile(r"([^\W\d]\w*)'s (.+)")


def quoted(text: str) -> str:
    """As a template writes a text."""
    mark = '"' if "'" in text and '"' not in text else "'"
    return mark + text.replace("\\", "\\\\").replace(mark, f"\\{mark}") + mark


def column_expression(row: str, column: str) -> str:
    """Such as customer.Email, or customer['Post code']."""
    return f"{row}.{column}" if column.isascii() and column.isidentifier() else f"{row}[{quoted(column)}]"


def title_of(expression: str) -> str:
    """What the window calls a field. An expression that is more than a field is its own title."""
    if expression not in BUILT_IN_TITLES and (found := re.fullmatch(_COLUMN, expression)):
        return f"{found['row']}'s {found['word'] or found['double'] or found['single']}"
    return BUILT_IN_TITLES.get(expression, expression)


def marker_of(expression: str) -> str:
    return f"‹{title_of(expression)}›"


def can_be_marked(template: str) -> bool:
    """False if its own text would be taken for a marker, or its braces for a field."""
    return not (MARKER.search(template) or "endraw" in template)


def with_markers(template: str) -> str:
    if not can_be_marked(template):
        return template
    return _TEMPLATE_FIELD.sub(_as_marker, template)


def _as_marker(field: re.Match[str]) -> str:
    expression = field[1].strip()
    marker = marker_of(expression)
    return marker if MARKER.fullmatch(marker) and expression not in _BUILT_IN_EXPRESSIONS else field[0]


def without_markers(shown: str) -> str:
    return MARKER.sub(lambda marker: f"{{{{ {_expression_of(marker[1])} }}}}", shown)


def _expression_of(title: str) -> str:
    if found := _COLUMN_TITLE.fullmatch(title):
        return column_expression(found[1], found[2])
    return _BUILT_IN_EXPRESSIONS.get(title, title)
