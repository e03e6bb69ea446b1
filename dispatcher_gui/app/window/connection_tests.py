"""Tests and previews of settings as a form has them, before they are saved."""

import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from dispatcher_gui.app.checks import try_connection
from dispatcher_gui.app.dry_run import DryRunContext
from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.preview import Preview, preview, preview_items
from dispatcher_gui.app.window import packet_list
from dispatcher_gui.app.window.source_samples import sample
from dispatcher_gui.engine.intake import items
from dispatcher_gui.engine.profiles import parse_profile, parse_settings
from dispatcher_gui.ledger.history import packet_history
from dispatcher_gui.model import plugins
from dispatcher_gui.model.errors import DispatcherError, NewHostError, SetupError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.history import PacketFilter
from dispatcher_gui.model.packets import Item, Kind
from dispatcher_gui.model.patterns import NamePattern
from dispatcher_gui.model.validation import InvalidError, Problem, validate
from dispatcher_gui.sources.contract import Found, Look
from dispatcher_gui.system.secrets import redact

_MAX_SHOWN = 300
_TIMEOUT = 5


@dataclass(frozen=True)
class SourceMatches:
    """The files that a source holds: some to show, and how many it would take and leave."""

    shown: list[Found]
    """The first files that it would take, in order, and then the first that it would leave."""
    wanted: int
    others: int


@contextmanager
def _open_connector(
    home_service: HomeService, group: plugins.Group, table: Mapping[str, Any]
) -> Iterator[Any]:
    kind = plugins.load(group, str(table.get("type", "")).lower())
    problems: list[Problem] = []
    settings = validate(
        kind.settings_model, {key: value for key, value in table.items() if key != "type"}, problems
    )
    if settings is None:
        fields = kind.settings_model.model_fields
        first = str(problems[0].where[0]) if problems[0].where else ""
        label = f"{fields[first].title or first}: " if first in fields else ""
        raise SetupError(label + problems[0].message)
    with closing(kind(settings, home_service.context)) as connector:
        yield connector


def test(
    home_service: HomeService, group: plugins.Group, table: Mapping[str, Any], trust_host: bool = False
) -> str | NewHostError:
    """Returns the error about an unknown server instead of raising it, since the window asks whether to trust it."""
    with _open_connector(home_service, group, table) as connector:
        try:
            return redact("\n".join([try_connection(connector, trust_host), *connector.advice()]))
        except DispatcherError as error:
            if isinstance(error.__cause__, NewHostError):
                return error.__cause__
            raise


def survey(home_service: HomeService, profile: Mapping[str, Any]) -> SourceMatches:
    with _open_connector(home_service, "sources", profile.get("source", {})) as source:
        for problem in source.problems():
            raise SetupError(re.sub(r"^\w+: ", "", problem).removesuffix(".") + ".")
        try:
            pattern = NamePattern(profile.get("pattern") or source.default_pattern)
        except ValueError as error:
            raise SetupError(str(error)) from None
        found = [*source.survey(Look(pattern))]
    wanted, others = [file for file in found if file.wanted], [file for file in found if not file.wanted]
    return SourceMatches(wanted[:_MAX_SHOWN] + others[:_MAX_SHOWN], len(wanted), len(others))


def preview_profile(
    home_service: HomeService, dry_run: DryRunContext, key: str, data: Mapping[str, Any], path: Path | None
) -> Preview:
    """With no `path`, previews the source's first item, or else the profile's latest packet."""
    try:
        profile = parse_profile(key, data, dry_run.context)
    except InvalidError as error:
        raise SetupError("The profile isn't complete yet. Press Save to see what it lacks.") from error
    if path:
        return preview(dry_run, path, profile)
    item = sample(profile, dry_run.context) or latest_packet(home_service, key)
    if item is None:
        raise SetupError("No file is waiting. Choose one to see what this profile would make of it.")
    return preview_items(dry_run, [item], profile)[0]


def latest_packet(home_service: HomeService, key: str) -> Item | None:
    """The item's files are the ledger's own, so they must only be read."""
    packets = packet_list.page(
        home_service, packet_list.PacketListQuery(PacketFilter(profiles=[key], kept_only=True))
    )
    packet = next(
        (packet for packet in packets if not packet.parent and packet.kind not in (Kind.NOTICE, Kind.RESEND)),
        None,
    )
    if packet is None:
        return None
    with home_service.read() as connection:
        date = packet_history.date_of(connection, packet.id)
    detail = home_service.unmasked_detail(packet.id)
    files = tuple(packet_list.loaded(home_service, file) for file in detail.files)
    return Item(packet.name, files, Kind(packet.kind), date, detail.fields)


def preview_task(dry_run: DryRunContext, xml: bytes, path: Path | None) -> Preview:
    """`path` is where the packet is saved, which is where its relative references start."""
    file = File.of(path.name if path else "packet.xml", xml)
    return preview_items(dry_run, [items.of(file, None, path.parent if path else None)], None)[0]


def send_test_mail(home_service: HomeService, settings: Mapping[str, Any], to: str) -> str:
    from dispatcher_gui.connectors.mail.target import send_test

    if not to.strip():
        raise SetupError("Type the address that the test should go to.")
    return send_test(replace(home_service.context, settings=parse_settings(settings)), to)


def printers(home_service: HomeService) -> list[str]:
    """Returns the printers in the settings, and then this computer's own."""
    local: list[str] = []
    if sys.platform == "win32":
        from dispatcher_gui.connectors.printer.windows_printer import queue_names

        local = queue_names()
    else:
        with suppress(OSError, subprocess.SubprocessError):  # there may be no CUPS
            local = subprocess.check_output(["lpstat", "-e"], text=True, timeout=_TIMEOUT).split()
    return [*home_service.settings.printers, *local]


class ScheduleSummary(NamedTuple):
    """A schedule in words, with its next five times."""

    description: str
    next_times: list[str]


def schedule(expression: str, zone: str = "") -> ScheduleSummary:
    from dispatcher_gui.model.schedules import Schedule

    try:
        parsed = Schedule.parse(expression, zone)
    except ValueError as error:
        raise SetupError(str(error)) from None
    times = [
        f"{at:%A} {at.day} {at:%B %Y, %H:%M}" + (f":{at:%S}" if at.second else "")
        for at in parsed.upcoming(datetime.now().astimezone(), 5)
    ]
    return ScheduleSummary(parsed.description, times)
