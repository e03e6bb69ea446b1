"""`dispatcher start`, `stop`, `resubmit`, `approve` and `discard`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from dispatcher_gui.cli import filters
from dispatcher_gui.cli.home import open_home, warn_if_not_running
from dispatcher_gui.cli.output import FAILED, one_line, say, warn
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.plurals import counted

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from dispatcher_gui.app.home_service import HomeService
    from dispatcher_gui.model.corrections import ChangedPart, Decision
    from dispatcher_gui.model.history import PacketFilter, PacketSummary

Name = Annotated[str, typer.Argument(metavar="PROFILE")]
Ids = Annotated[
    list[int] | None, typer.Argument(metavar="ID", help="The packets' ids, as `list` shows them.")
]
All = Annotated[
    bool,
    typer.Option(
        "--all",
        help="Take all the packets that match the filters. Without --state, these are the ones in error.",
    ),
]
DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Only list the packets, and change nothing.")]
Again = Annotated[
    bool, typer.Option("--again", help="Send the parts that changed after they were delivered.")
]
Leave = Annotated[
    bool, typer.Option("--leave", help="Don't send the parts that changed after they were delivered.")
]


def start(ctx: typer.Context, profile: Name) -> None:
    """Switch a profile on, or release the packets that a deleted one has left."""
    from dispatcher_gui.app.runs import switch

    with open_home(ctx) as home_service:
        if home_service.is_deleted(key := home_service.profile_key(profile)):
            released = counted(home_service.switch_deleted(key, running=True), "packet")
            home_service.switch(key, running=True)  # for the day that its file is put back
            later = "" if home_service.has_engine() else " To send them now: dispatcher run --once"
            return say(f"{profile} was deleted, and takes nothing new. Released {released}.{later}")
        chosen = home_service.profiles.require(profile)
        has_engine = switch(home_service, chosen.key, running=True)
    return say(f"{chosen.name} is started." + ("" if has_engine else " It will run once Dispatcher does."))


def stop(ctx: typer.Context, profile: Name) -> None:
    """Switch a profile off, and hold its queued deliveries."""
    from dispatcher_gui.app.runs import switch

    with open_home(ctx) as home_service:
        key = home_service.profile_key(profile)
        if home_service.is_deleted(key):
            home_service.switch_deleted(key, running=False)
        switch(home_service, key, running=False)
        say(f"{home_service.profiles.name_of(key)} is stopped, until it is started again.")


def resubmit(
    ctx: typer.Context,
    ids: Ids = None,
    select_all: All = False,
    reread: Annotated[bool, typer.Option("--reread", help="Read the original files again.")] = False,
    again: Again = False,
    leave: Leave = False,
    dry_run: DryRunFlag = False,
    state: filters.States = None,
    profile: filters.Profiles = None,
    search: filters.Search = "",
    since: filters.Since = None,
    until: filters.Until = None,
) -> None:
    """Try packets again. Only the deliveries that aren't done are repeated, with today's settings."""

    decision = decision_of(again, leave)
    with open_home(ctx) as home_service:
        wanted = filters.packet_filter(home_service, state, profile, search, since, until)
        packets = _select_packets(home_service, ids, select_all, wanted, decision=decision)
        changed = home_service.changed_parts([packet.id for packet in packets])
        action = partial(home_service.resubmit, reread=reread, decision=decision)
        status = _apply("resubmit", "Resubmitted", packets, None if dry_run else action)
        _say_changed(changed, decision)
        if packets and not dry_run:
            warn_if_not_running(home_service)
    raise typer.Exit(status)


def decision_of(again: bool, leave: bool) -> "Decision | None":
    from dispatcher_gui.model.corrections import Decision

    if again and leave:
        raise SetupError("Give either --again or --leave, and not both.")
    if again:
        return Decision.AGAIN
    return Decision.LEAVE if leave else None


def _say_changed(parts: "Sequence[ChangedPart]", decision: "Decision | None") -> None:
    if parts:
        outcomes = {"again": "to be sent again", "leave": "to be left as they were"}
        outcome = outcomes[decision] if decision else "which wait for --again or --leave"
        warn(f"Parts that have changed since they were delivered, {outcome}:")
    for part in parts:
        warn(f"  {part.id}  {one_line(str(part))}")


def approve(
    ctx: typer.Context,
    ids: Annotated[
        list[int], typer.Argument(metavar="ID", help="The ids of the runs, or of single parts of them.")
    ],
    shown: Annotated[
        str | None,
        typer.Option(
            metavar="CODE", help="Approve only if the run hasn't changed since `show` printed this code."
        ),
    ] = None,
    without: Annotated[
        list[int] | None,
        typer.Option(metavar="PART", help="Leave this part held. You can give the option several times."),
    ] = None,
) -> None:
    """Send what is held for approval, exactly as it was built."""

    with open_home(ctx) as home_service:
        count = home_service.approve(ids, shown, without or ())
        say(f"Approved {counted(count, 'delivery', 'deliveries')}.")
        warn_if_not_running(home_service)


def discard(
    ctx: typer.Context,
    ids: Ids = None,
    select_all: All = False,
    dry_run: DryRunFlag = False,
    state: filters.States = None,
    profile: filters.Profiles = None,
    search: filters.Search = "",
    since: filters.Since = None,
    until: filters.Until = None,
) -> None:
    """Give up on packets that have failed, are held or have not been sent. Their originals are kept."""

    with open_home(ctx) as home_service:
        wanted = filters.packet_filter(home_service, state, profile, search, since, until)
        packets = _select_packets(home_service, ids, select_all, wanted, to_discard=True)
        status = _apply("discard", "Discarded", packets, None if dry_run else home_service.discard)
        if select_all and not state:
            _say_unsent(home_service, wanted, packets)
    raise typer.Exit(status)


def _say_unsent(
    home_service: "HomeService", wanted: "PacketFilter", chosen: "Sequence[PacketSummary]"
) -> None:
    """Someone who discards "all" may not expect the queue to be sent after that."""
    from msgspec.structs import replace

    from dispatcher_gui.model.packets import UNDER_WAY

    ids = {packet.id for packet in chosen}
    unsent = [p for p in home_service.packets(replace(wanted, states=UNDER_WAY)) if p.id not in ids]
    if unsent:
        options = " ".join(sorted({f"--state {packet.state}" for packet in unsent}))
        warn(
            f"That leaves {counted(len(unsent), 'packet')} still to be sent. For those, repeat the command "
            f"with {options}."
        )


def _select_packets(
    home_service: "HomeService",
    ids: Ids,
    select_all: bool,
    wanted: "PacketFilter",
    to_discard: bool = False,
    decision: "Decision | None" = None,
) -> "list[PacketSummary]":
    if bool(ids) == select_all:
        raise SetupError(
            "Give either the packets' ids, or --all. `dispatcher list --state error` shows them."
        )
    if ids:
        return (
            home_service.discardable(ids, wanted)
            if to_discard
            else home_service.resubmittable(ids, wanted, decision)
        )
    packets, uncertain = home_service.in_error(wanted, to_discard)
    if uncertain:
        warn(
            f"Left out, since a print or command may already have been carried out: "
            f"{', '.join(map(str, uncertain))}. "
            "Look at each with `dispatcher show`, and then name it by its id."
        )
    return packets


def _apply(
    verb: str,
    done: str,
    packets: "Sequence[PacketSummary]",
    action: "Callable[[list[int]], list[int]] | None",
) -> int:
    """Applies `action` to the packets, and returns the exit status. With no `action`, it is a dry run."""
    ids = [packet.id for packet in packets]
    changed = set(action(ids) if action else ids)
    for packet in packets:
        if packet.id in changed:
            say(f"{packet.id}  {one_line(packet.name)}")
        else:
            warn(f"Dispatcher has just started work on packet {packet.id}, so it is left as it is.")
    warn(f"{done if action else f'Would {verb}'} {counted(len(changed), 'packet')}.")
    return 0 if changed.issuperset(ids) else FAILED
