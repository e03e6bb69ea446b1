"""`dispatcher resend` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

from dispatcher_gui.cli import filters
from dispatcher_gui.cli.home import open_home, warn_if_not_running
from dispatcher_gui.cli.output import say


def resend(
    ctx: typer.Context,
    id: Annotated[int, typer.Argument(metavar="ID", help="The packet's id, as `list` shows it.")],
    target: Annotated[str, typer.Option(metavar="NAME", help="Its target or delivery, as `show` names it.")],
    to: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Mail it to this address instead.")
    ] = None,
) -> None:
    """Send one delivery again, as it was stored. Nothing else is repeated."""
    from dispatcher_gui.app import resends

    with open_home(ctx) as home_service:
        for new in resends.resend(home_service, id, resends.of_target(home_service, id, target), to):
            say(f"Packet {new} will send it again.")
        warn_if_not_running(home_service)


def export(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The workbook to write, ending in .xlsx.")],
    state: filters.States = None,
    profile: filters.Profiles = None,
    search: filters.Search = "",
    since: filters.Since = None,
    until: filters.Until = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="If FILE exists, overwrite it and keep no backup.")
    ] = False,
) -> None:
    """Write who got what, and when, as a workbook with a row for each delivery."""
    from dispatcher_gui.app import record_export

    with open_home(ctx) as home_service:
        wanted = filters.packet_filter(home_service, state, profile, search, since, until)
        say(record_export.export(home_service, wanted, file, keep_old=not replace))
