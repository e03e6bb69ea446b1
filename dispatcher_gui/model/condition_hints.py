"""Says what is wrong with a condition that was typed, in terms of what was typed."""

import re

_TEXT = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_MISTAKES = (
    (r"[“”‘’„]", "Put text between straight quotes, as in 'paid', and not curly ones."),
    (r"""['"]""", "A quote is opened and never closed."),
    (r"\{\{|\}\}", "Write the fields without {{ and }}, as in size > 0."),
    (r"=>|=<", "Write >= for at least, and <= for at most."),
    (r"===", "To compare, write ==."),
    (r"(?<![=!<>])=(?!=)", "To compare, write == in place of =."),
    (r"<>", "For “is not”, write != in place of <>."),
    (r"&|\|\|", "Join comparisons with the words and, or."),
    (r"\b(?:AND|OR|NOT|IN|And|Or|Not)\b", "Write and, or, not and in with small letters."),
    (r"!(?!=)", "Write not in place of !."),
    (r"\?\s*(?:$|and\b|or\b)", "A comparison is unfinished."),
    (r"(?:[=<>+*/~-]|\b(?:and|or|not|in|is))\s*$", "Something is missing at its end."),
    (r"(?i)\b(?:contains|like)\b", "To look for a text in a field, write 'text' in field."),
    (r"\w@\w|[=<>]\s*0\d", "Put text between quotes, as in 'paid'. That goes for addresses and codes too."),
    (
        r"(?<=\w)\.\w+ +(?!(?:and|or|not|in|is|if|else)\b)\w",
        "Write a column with a space as row['Post code'].",
    ),
)


def hint_for(condition: str) -> str:
    """For a condition that is known to be invalid. The hint is one sentence or two."""
    outside_quotes = _TEXT.sub("_", condition)
    for pattern, hint in _MISTAKES:
        if re.search(pattern, outside_quotes):
            return hint
    if any(outside_quotes.count(left) != outside_quotes.count(right) for left, right in ("()", "[]")):
        return "A bracket is opened and not closed, or closed and not opened."
    return "Write a field, a comparison and a value, such as size > 0 or ext == 'pdf'."
