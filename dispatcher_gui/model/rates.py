"""The `rate` setting: how many messages a destination may be sent in a given time."""

import re
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from dispatcher_gui.model.forms import RARE
from dispatcher_gui.model.units import parse_duration

_RATE = re.compile(
    r"\s*(\d{1,9}(?:\.\d+)?)\s*(?:/|per\s)\s*(\d*)\s*(s|sec|second|m|min|minute|h|hour|d|day)s?\s*",
    re.IGNORECASE,
)


def interval_of(rate: str) -> float:
    """The seconds between two messages at a rate such as "30/m" or "100 per 5 minutes". Blank gives 0."""
    if not rate:
        return 0
    if (match := _RATE.fullmatch(rate)) and not rate.rstrip().lower().endswith("ms"):
        with suppress(ZeroDivisionError):
            if interval := parse_duration(f"{match[2] or 1}{match[3][0]}") / float(match[1]):
                return interval
    raise ValueError(f'"{rate}" is not a rate such as "14/s", "30/m", "500/h" or "2000/d"')


def _checked(rate: str) -> str:
    interval_of(rate)
    return rate


Rate = Annotated[
    str,
    BeforeValidator(lambda value: str(value)),  # a bare number then gets the message that shows examples
    AfterValidator(_checked),
    RARE,
    Field(
        title="Rate",
        description="The most messages to send, such as 30/m for 30 a minute. They are evenly spaced. If "
        "blank, there is no limit.",
    ),
]
