"""Writes docs/reference/conversions.md from the installed data types: .venv/bin/python packaging/conversions.py"""

from pathlib import Path

from dispatcher_gui.formats import registry
from dispatcher_gui.model.recipes import Rules

PAGE = Path(__file__).resolve().parent.parent / "docs/reference/conversions.md"
TEXT = """# Conversions
<!-- Written by packaging/conversions.py. Change that, and run it. -->

Find the type that you have on the left, and the one that you want along the top. A blank is refused before
anything is sent, and the message lists the valid outputs.

{matrix}

`=` passes the file on byte for byte, unless a template or an option changes it, or it is joined to another.

Some conversions depend on the file. A web page becomes a table only if it holds one, and a PDF or PostScript
file becomes text only if it holds some. Converting from zip converts each member and joins them, so each member's
own row applies. `[conversions]` in `settings.toml` narrows the matrix.

## The types
{types}

See [Data types](data-types.md) for tables and text, and [Pages](pages.md) for pdf, tif, ps and rtf.
"""


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def page():
    names = sorted(registry.names())
    matrix, types = [], []
    for name in names:
        valid, kind = registry.valid_outputs(name, Rules()), registry.format_of(name)
        matrix.append([f"**{name}**", *("=" if to == name else "✓" * (to in valid) for to in names)])
        reads = ", ".join(document.__name__.lower() for document in kind.reads)
        types.append([f"`{name}`", kind.title, ", ".join(kind.extensions), reads])
    return TEXT.format(
        matrix=table(["from \\ to", *names], matrix),
        types=table(["type", "is", "extensions", "is read as"], types),
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
