"""Opens the home for a command."""

from typing import TYPE_CHECKING

import typer

from dispatcher_gui.cli.output import warn

if TYPE_CHECKING:
    from dispatcher_gui.app.home_service import HomeService


def open_home(ctx: typer.Context) -> "HomeService":
    """The ledger is imported only here, so that commands that need none start quickly."""
    from dispatcher_gui.app.home_service import HomeService

    return HomeService(ctx.obj)


def warn_if_not_running(home_service: "HomeService") -> None:
    """For a command that has queued something to be sent."""
    if not home_service.has_engine():
        warn("Dispatcher is not running. To send now, run: dispatcher run --once")
