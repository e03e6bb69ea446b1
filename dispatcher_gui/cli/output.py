"""What the commands print. Names and messages come from outside, so all of it is plain text."""

import sys
import time
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

from dispatcher_gui.app.plain import visible

FAILED, MISUSED = 1, 2
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def say(text: str = "") -> None:
    print(visible(text))


def warn(text: str) -> None:
    print(visible(text), file=sys.stderr)


def indented(text: str, by: int = 4) -> str:
    return " " * by + text.replace("\n", "\n" + " " * by)


def one_line(text: str) -> str:
    return text.replace("\n", " ").replace("\t", " ")


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def iso(seconds: float | None) -> str | None:
    from datetime import datetime

    return None if seconds is None else datetime.fromtimestamp(seconds).astimezone().isoformat()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def say_table(rows: Sequence[Sequence[str]]) -> None:
    """Columns are padded and never cut or wrapped, so that each row is one line for grep."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say(
            "  ".join([one_line(cell).ljust(width) for cell, width in zip(row, widths, strict=True)]).rstrip()
        )


def say_json(value: object) -> None:
    import json

    print(json.dumps(value, indent=2))


def say_json_array(values: Iterable[object]) -> None:
    """One element a line, as they come: a ledger may hold millions."""
    import json

    separator = "\n"
    sys.stdout.write("[")
    for value in values:
        sys.stdout.write(separator + json.dumps(value))
        separator = ",\n"
    print("]" if separator == "\n" else "\n]")
