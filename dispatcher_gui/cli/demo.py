"""`dispatcher demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dispatcher_gui.cli.output import indented, say
from dispatcher_gui.cli.run import report
from dispatcher_gui.cli.window import has_display, open_window
from dispatcher_gui.model.plurals import counted

if TYPE_CHECKING:
    from dispatcher_gui.app.home_service import HomeService

_SHOWN_IN_FULL = "month-end-invoices"


def demo(
    no_window: Annotated[
        bool, typer.Option("--no-window", help="Only print the results, and don't open the window.")
    ] = False,
    folder: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new or empty folder for the demo's temporary home.")
    ] = None,
) -> None:
    """Dispatch the samples in a scratch home. Nothing leaves this computer."""
    from dispatcher_gui.app.demo import MAIL_FOLDER, demo_home, dispatch_samples
    from dispatcher_gui.app.home_service import HomeService
    from dispatcher_gui.app.logs import logging_to

    with demo_home(folder) as home:
        say(f"The demo's home is {home.root}\n")
        with HomeService(home) as home_service, logging_to(home, terminal=False):
            result = dispatch_samples(home_service)
            _say_results(home_service)
        status = report(result, say)
        mails = sorted((home.root / MAIL_FOLDER).glob("*.eml"))
        say(f"{counted(len(mails), 'mail')} caught in {home.root / MAIL_FOLDER}")
        say(f'Look further with: dispatcher --home "{home.root}" show 1')
        if has_display() and not no_window:
            status = open_window(home) or status
    raise typer.Exit(status)


def _say_results(home_service: "HomeService") -> None:
    """Shows the month-end run part by part, and each other recipe in one line."""
    from dispatcher_gui.app import demo
    from dispatcher_gui.model.history import PacketFilter

    others = []
    for recipe in demo.demo_recipes():
        packets = home_service.packets(PacketFilter(profiles=[recipe.key]))
        if recipe.key != _SHOWN_IN_FULL:
            states = dict.fromkeys(packet.state for packet in packets)
            others.append(indented(f"{recipe.name}: {', '.join(states)}", 2))
            continue
        say(f"{recipe.name}\n{recipe.description}")
        for part in (packet for packet in packets if packet.parent):
            places = [each.recipient or each.target for each in home_service.detail(part.id).deliveries]
            say(indented(f"{part.name}: {', '.join(places)}: {part.state}", 2))
    say("\n".join(["\nThe other recipes", *others, ""]))
