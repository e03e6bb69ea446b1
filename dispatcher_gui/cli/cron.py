"""`dispatcher cron`."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from dispatcher_gui.cli.output import Json, say, say_json
from dispatcher_gui.model.errors import SetupError


def cron(
    expression: Annotated[
        str, typer.Argument(metavar="EXPR", help='The schedule, in quotes, such as "0 30 9 ? * MON-FRI".')
    ],
    after: Annotated[
        str,
        typer.Option(
            metavar="ISO",
            help="List the times after this one, such as 2027-03-01T09:00. By default, it is now.",
        ),
    ] = "",
    zone: Annotated[
        str,
        typer.Option(
            metavar="Z", help="The time zone, such as Europe/Paris. By default, it is this computer's."
        ),
    ] = "",
    count: Annotated[int, typer.Option(metavar="N", min=1, max=10_000, help="How many times to list.")] = 5,
    as_json: Json = False,
) -> None:
    """Say a schedule in words, and list its next times."""
    from dispatcher_gui.model.schedules import Schedule

    try:
        schedule = Schedule.parse(expression, zone)
    except ValueError as error:
        raise SetupError(str(error)) from None
    times = schedule.upcoming(_parse_after(after), count)
    if as_json:
        say_json({"description": schedule.description, "next": [time.isoformat() for time in times]})
        return
    say(schedule.description)
    for time in times:
        say(f"  {time:%a} {time.isoformat(' ')}")
    if len(times) < count:
        say("It will never run again." if times else "It will never run.")


def _parse_after(after: str) -> datetime:
    try:
        start = datetime.fromisoformat(after) if after else datetime.now(UTC)
    except ValueError:
        raise SetupError(f'--after: "{after}" is not a time. Write it as 2027-03-01T09:00.') from None
    if not 1970 <= start.year <= 2199:
        raise SetupError("--after: the year must be from 1970 to 2199.")
    return start
