"""The options that choose packets, which `list`, `export`, `resubmit` and `discard` share."""

import time
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from dispatcher_gui.model.day_ranges import start_of_day
from dispatcher_gui.model.errors import SetupError, printable
from dispatcher_gui.model.local_times import timestamp_of

if TYPE_CHECKING:
    from dispatcher_gui.app.home_service import HomeService
    from dispatcher_gui.model.history import PacketFilter

States = Annotated[
    list[str] | None,
    typer.Option(
        "--state",
        metavar="S",
        help="Only packets in this state: queued, running, waiting, held, done, skipped, error or discarded.",
    ),
]
Profiles = Annotated[
    list[str] | None, typer.Option("--profile", metavar="P", help="Only this profile's packets.")
]
Search = Annotated[
    str,
    typer.Option(
        "--search",
        metavar="TEXT",
        help="Only packets with this text in a name, recipient, subject, field or error.",
    ),
]
Since = Annotated[
    str | None,
    typer.Option(
        "--since",
        metavar="DATE",
        help="Only packets from this time on, such as 2026-03-01, 2026-03-01T09:30 or 24h.",
    ),
]
Until = Annotated[
    str | None,
    typer.Option(
        "--until",
        metavar="DATE",
        help="Only packets up to this time, written as for --since. A day without a time is included.",
    ),
]


def packet_filter(
    home_service: "HomeService",
    states: States,
    profiles: Profiles,
    search: Search,
    since: Since,
    until: Until = None,
) -> "PacketFilter":
    from dispatcher_gui.model.history import PacketFilter
    from dispatcher_gui.model.packets import State
    from dispatcher_gui.model.plugins import nearest

    known = [state.value for state in State]
    for state in states or ():
        if state.lower() not in known:
            raise SetupError(
                f'"{state}" is not a state.{nearest(state, known)} The choices are: {", ".join(known)}.'
            )
    return PacketFilter(
        [State(state.lower()) for state in states or ()],
        [home_service.profile_key(name) for name in profiles or ()],
        printable(search),
        None if since is None else _parse_time("--since", since),
        None if until is None else _parse_until(until),
    )


def _parse_until(text: str) -> float:
    with suppress(ValueError, OverflowError, OSError):
        return start_of_day(date.fromisoformat(text) + timedelta(1))
    return _parse_time("--until", text)


def _parse_time(option: str, text: str) -> float:
    from dispatcher_gui.model.units import parse_duration

    with suppress(ValueError, OverflowError, OSError):
        return timestamp_of(datetime.fromisoformat(text))
    if text[-1:].isalpha():  # a bare number may be meant as a year
        with suppress(ValueError):
            return time.time() - parse_duration(text)
    raise SetupError(
        f'{option} "{text}" is not a date. Write 2026-03-01, 2026-03-01T09:30, or a time ago such as 24h.'
    )
