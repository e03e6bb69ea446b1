"""`dispatcher status`."""

from typing import TYPE_CHECKING

import typer

from dispatcher_gui.cli.home import open_home
from dispatcher_gui.cli.output import Json, indented, iso, moment, say, say_json, say_table
from dispatcher_gui.model.plurals import counted

if TYPE_CHECKING:
    from collections import Counter


def status(ctx: typer.Context, as_json: Json = False) -> None:
    """Show whether Dispatcher is running, each profile's packets, and any outages."""
    from dispatcher_gui.app.status import status as home_status

    with open_home(ctx) as home_service:
        home = home_status(home_service)
    if as_json:
        profiles = [
            {
                "key": profile.key,
                "name": profile.name,
                "state": profile.state,
                "error": profile.problem,
                "packets": _counts_by_state(profile.counts),
            }
            for profile in home.profiles
        ]
        outages = [
            {"place": outage.place, "since": iso(outage.since), "error": outage.error}
            for outage in home.outages
        ]
        summary = {
            "home": str(ctx.obj.root),
            "running": home.running,
            "packets": _counts_by_state(home.counts),
        }
        say_json(summary | {"profiles": profiles, "outages": outages, "unread": home.unread})
        return
    say(f"Dispatcher is {'running' if home.running else 'not running'} for {ctx.obj.root}\n")
    rows = (
        (profile.name, profile.state, *(f"{count:,}" for count in _counts_by_state(profile.counts).values()))
        for profile in home.profiles
    )
    if not say_table(rows, ("Profile", "State", *map(str.title, _counts_by_state(home.counts)))):
        say("There are no profiles yet.")
    for problem in filter(None, [profile.problem for profile in home.profiles]):
        say(f"\n{problem}")
    for outage in home.outages:
        say(f"\nOutage since {moment(outage.since)}:\n{indented(outage.error)}")
    if home.unread:
        say(f"\n{counted(home.unread, 'unread notification')}.")


def _counts_by_state(counts: "Counter[str]") -> dict[str, int]:
    from dispatcher_gui.model.packets import State

    return {state.value: counts[state] for state in State}
