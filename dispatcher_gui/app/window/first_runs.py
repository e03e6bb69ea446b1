"""What would follow at once if profiles that have never run were started: the files, and their deliveries."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

from dispatcher_gui.app.dry_run import DryRunContext, open_dry_run
from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.preview import as_packets
from dispatcher_gui.app.window.connection_tests import SourceMatches, survey
from dispatcher_gui.app.window.source_samples import samples
from dispatcher_gui.engine.plan.approval import asks_for_approval
from dispatcher_gui.engine.plan.plan_builder import PlanBuilder
from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.files.scanner.source import FileSource
from dispatcher_gui.ledger.history import packet_history
from dispatcher_gui.model.deliveries import Plan
from dispatcher_gui.model.packets import Item
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.model.run_totals import MessageOutline, RunTotals

_LISTING_SECONDS, _PLANNING_SECONDS = 5, 10
_SECONDS_PER_PROFILE = 1.5
"""After this, no further file of a profile is planned, and its deliveries are estimated from those that were."""
_LARGEST_FILE = 200 * 1000**2


@dataclass(frozen=True)
class Forecast:
    """What the plans of a profile's first waiting files came to."""

    share: float
    """Of all its waiting files, the share that was planned."""
    totals: RunTotals
    failures: int
    is_held: bool

    @property
    def deliveries(self) -> int:
        return round(self.totals.deliveries / self.share)


@dataclass(frozen=True)
class Backlog:
    """The files that wait for one profile."""

    profile: str
    files: int
    forecast: Forecast | None
    """None if that would have taken too long."""

    def __str__(self) -> str:
        lead, forecast = f"{self.profile}: {counted(self.files, 'file')}", self.forecast
        if forecast is None:
            return f"{lead}. Counting the deliveries would take too long here, but Preview shows them."
        text = f"{lead}, {_deliveries([forecast])}"
        kinds = (forecast.totals.mails, "mail"), (forecast.totals.prints, "print")
        if forecast.share == 1 and (named := [counted(count, noun) for count, noun in kinds if count]):
            text += f" ({', '.join(named)})"
        text += ", held for your approval." if forecast.is_held else "."
        at_least = "" if forecast.share == 1 else "At least "
        return f"{text} {at_least}{forecast.failures:,} would fail." if forecast.failures else text


def headline(backlogs: Sequence[Backlog]) -> str:
    taken = f"{counted(sum(each.files for each in backlogs), 'file')} will be taken straight away"
    forecasts = [each.forecast for each in backlogs if each.forecast]
    return f"{taken}, and {_deliveries(forecasts)} will follow" if len(forecasts) == len(backlogs) else taken


def _deliveries(forecasts: Sequence[Forecast]) -> str:
    about = "" if all(each.share == 1 for each in forecasts) else "about "
    if count := sum(each.deliveries for each in forecasts):
        return about + counted(count, "delivery", "deliveries")
    return "perhaps no deliveries" if about else "no deliveries"


def backlogs(home_service: HomeService, profiles: Iterable[Profile]) -> list[Backlog]:
    """Of those profiles that watch a folder and have never run. A slow folder is left out."""
    with home_service.read() as connection:
        with_folders = [profile for profile in profiles if isinstance(profile.source, FileSource)]
        new = [profile for profile in with_folders if not packet_history.has_any(connection, profile.key)]
    found: dict[str, SourceMatches] = {}
    forecasts: dict[str, Forecast | None] = {}

    def list_files(profile: Profile) -> None:
        with suppress(Exception):  # the engine reports a source that can't be read
            found[profile.key] = survey(home_service, profile.data)

    def plan_files() -> None:
        with open_dry_run(home_service.home, home_service.settings) as dry_run:
            for profile in waiting:
                if time.monotonic() < deadline:
                    with suppress(Exception):  # the question is still asked, with only the files
                        forecasts[profile.key] = _forecast(dry_run, profile, found[profile.key])

    _run_for(_LISTING_SECONDS, [partial(list_files, profile) for profile in new])
    waiting = [profile for profile in new if profile.key in found and found[profile.key].wanted]
    waiting.sort(key=lambda profile: profile.name)
    deadline = time.monotonic() + _PLANNING_SECONDS
    _run_for(_PLANNING_SECONDS, [plan_files] if waiting else [])
    return [Backlog(each.name, found[each.key].wanted, forecasts.get(each.key)) for each in waiting]


def _run_for(seconds: float, calls: Sequence[Callable[[], None]]) -> None:
    """Runs them side by side, and waits no longer than this."""
    threads, deadline = (
        [threading.Thread(target=call, daemon=True) for call in calls],
        time.monotonic() + seconds,
    )
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(deadline - time.monotonic())


def _forecast(dry_run: DryRunContext, profile: Profile, matches: SourceMatches) -> Forecast | None:
    """The files go through the steps and are planned, and no output is built."""
    if any(found.wanted and (found.size or 0) > _LARGEST_FILE for found in matches.shown):
        return None
    builder = PlanBuilder(profile, dry_run.context, dry_run.workers)
    planned: list[tuple[Plan, bool]] = []
    files, enough = 0, time.monotonic() + _SECONDS_PER_PROFILE
    with closing(samples(profile, dry_run.context)) as items:
        for item in items:
            planned += _plans(builder, [item])
            files += 1
            if time.monotonic() > enough:
                break
    if not files:
        return None
    sound = [plan for plan, _ in planned if not plan.problems]
    outlines = [
        [MessageOutline(route.name, route.type, message.recipients) for route, message in plan.messages]
        for plan in sound
    ]
    share = 1 if profile.settings.batch else min(files / matches.wanted, 1)
    is_held = any(asks for _, asks in planned)
    return Forecast(share, RunTotals.of(outlines, False), len(planned) - len(sound), is_held)


def _plans(builder: PlanBuilder, items: Sequence[Item]) -> Iterator[tuple[Plan, bool]]:
    """Those of the items and all their parts, each with whether it would have its run held."""
    packets = as_packets(items, builder.profile)
    builder.run_steps(packets)
    for item, packet in zip(items, packets, strict=True):
        plan = Plan(problems=(item.problem,)) if item.problem else builder.plan(packet)
        yield plan, bool(not plan.problems and asks_for_approval(builder.profile, packet, plan))
        yield from _plans(builder, plan.children) if plan.children else ()
