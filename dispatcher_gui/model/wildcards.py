"""Names with * and ? in them, as people know them from Explorer, and the regular expressions that mean the same."""

import re

_NAME = r"[^\\/|()\[\]{}^$+;,]+"
_PIECE = re.compile(r"\.\*|\\[^\w\s]|[\w -]|\.")


def pattern_for(typed: str) -> str:
    """The regular expression for text such as `*.pdf; *.csv` or `.pdf`. Blank if it seems to be one already."""
    names = [re.sub(r"^\.(?=\w+$)", "*.", name.strip()) for name in re.split("[;,]", typed) if name.strip()]
    are_names = all(re.fullmatch(_NAME, name) for name in names)
    if not (are_names and any(re.search(r"(?<!\.)\*|\?\?", name) for name in names)):
        return ""
    meanings = {"*": ".*", "?": ".", " ": " ", "-": "-"}
    return "|".join(
        "".join(meanings.get(each) or re.escape(each) for each in name.replace("*.*", "*")) for name in names
    )


def wildcards_for(pattern: str) -> str:
    """The reverse. Blank for a pattern that wildcards can't say."""
    names = []
    choice = re.fullmatch(r"([^(|]*)\(([^()]+)\)([^(|]*)", pattern)
    alternatives = (
        [choice[1] + each + choice[3] for each in choice[2].split("|")] if choice else pattern.split("|")
    )
    for alternative in alternatives:
        optional = re.fullmatch(r"([^?]*[^?\\])(\w)\?([^?]*)", alternative)
        spellings = (
            [optional[1] + letter + optional[3] for letter in ("", optional[2])]
            if optional
            else [alternative]
        )
        for each in spellings:
            pieces = _PIECE.findall(each)
            if "".join(pieces) != each or {r"\*", r"\?"} & {*pieces} or not each:
                return ""
            names.append("".join({".*": "*", ".": "?"}.get(piece, piece[-1]) for piece in pieces))
    return ", ".join(names)
