"""Finds what is wrong with a home, or with task packets, before anything is sent."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from dispatcher_gui.app import missing_programs
from dispatcher_gui.app.dry_run import DryRunContext
from dispatcher_gui.app.finishing_checks import finishing_advice, finishing_problems
from dispatcher_gui.app.preview import preview
from dispatcher_gui.app.template_checks import template_problems
from dispatcher_gui.engine.neighbours import competitors
from dispatcher_gui.engine.profiles import Profile, open_target
from dispatcher_gui.engine.task_packets.mail_consolidation import ROUTE as MAIL
from dispatcher_gui.model.deliveries import Route
from dispatcher_gui.model.errors import DispatcherError, UnreachableError, explain, problems_raised_by
from dispatcher_gui.model.schedules import Schedule
from dispatcher_gui.sources.contract import Source
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.mounts import RootFolder
from dispatcher_gui.system.secrets import redact
from dispatcher_gui.targets.contract import Target

Connector = Source[Any] | Target[Any]
_LOGIN_KEYS = "url", "username", "password", "key_file", "token"


@dataclass(frozen=True)
class CheckResult:
    """What was found in one settings file, profile or task packet."""

    subject: str
    problems: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    """Things that are valid, but may keep it from working."""
    findings: list[str] = field(default_factory=list)
    """What each successful connection test reported."""


@runtime_checkable
class PinsHosts(Protocol):
    """A connector whose server is known by a key, as an SSH server is."""

    def trust_host(self) -> str:
        """Pins the key of a new host, and returns a sentence about that. A changed key raises."""


def try_connection(connector: Connector, trust_host: bool = False) -> str:
    """Returns what the test found, or raises `DispatcherError`. Nothing is taken or delivered."""
    try:
        with closing(connector):
            pinned = [connector.trust_host()] if trust_host and isinstance(connector, PinsHosts) else []
            return redact(" ".join([*pinned, connector.test()]).strip())
    except Exception as error:
        raise DispatcherError(redact(explain(error))) from error


def check_home(
    dry_run: DryRunContext, connect: bool = False, trust_host: bool = False
) -> Iterator[CheckResult]:
    """Checks the settings, and then each profile."""
    context, profiles = dry_run.context, dry_run.profiles
    tester = _ConnectionTester(trust_host) if connect else None
    yield _check_settings(context, tester)
    for key in sorted({*profiles.good, *profiles.broken}):
        if key in profiles.broken:
            lines = profiles.broken[key].splitlines()
            yield CheckResult(f"{key}.toml", [line.removeprefix(f"{key}.toml: ") for line in lines])
        else:
            profile = profiles.good[key]
            result = _check_profile(profile, context, tester)
            warnings = (competitors.warning(profile, other) for other in profiles.competitors.of(profile))
            result.advice.extend(filter(None, warnings))
            yield result


def check_packets(dry_run: DryRunContext, paths: Sequence[Path]) -> Iterator[CheckResult]:
    """Checks task packets by building their outputs, since a template may fail only on the real data."""
    for path in paths:
        yield CheckResult(str(path), preview(dry_run, path).all_problems())


class _ConnectionTester:
    """Tests each connection once, so that a hundred profiles don't each wait for one dead server."""

    def __init__(self, trust_host: bool) -> None:
        self._trust_host = trust_host
        self._results: dict[tuple[object, ...], str | DispatcherError] = {}

    def test(self, connector: Connector, result: CheckResult) -> None:
        """An unreachable server is remembered by its login, and any other outcome by all the settings."""
        place = connector.destination if isinstance(connector, Target) else connector.address
        settings = connector.route_settings() if isinstance(connector, Target) else connector.settings
        login = [str(getattr(connector.settings, name, "")) for name in _LOGIN_KEYS]
        server_key = type(connector), place, *login
        settings_key = *server_key, str(settings)
        outcome = self._results.get(server_key) or self._results.get(settings_key)
        if outcome is None:
            try:
                outcome = self._results[settings_key] = try_connection(connector, self._trust_host)
            except DispatcherError as error:
                is_down = isinstance(error.__cause__, UnreachableError)
                outcome = self._results[server_key if is_down else settings_key] = error
        messages = result.findings if isinstance(outcome, str) else result.problems
        if str(outcome) not in messages:
            messages.append(str(outcome))


def _check_settings(context: Context, tester: _ConnectionTester | None) -> CheckResult:
    result, settings = CheckResult("settings.toml"), context.settings
    if not context.home.root.is_dir():
        result.advice.append(f"The home {context.home.root} doesn't exist yet. It is made when first used.")
    for name, share in settings.shares.items():
        root = RootFolder(str(context.home.path(share.path)), context.memory, create=False)
        (result.problems if tester else result.advice).extend(_errors_of(f'The share "{name}"', root.check))
    for reference in settings.account.client_secret, settings.account.refresh_token:
        result.advice.extend(_errors_of("[account]", partial(context.secret, reference)))
    if settings.sends_mail:
        result.advice.extend(_errors_of("[mail]", lambda: context.secret(settings.mail.password)))
        if tester:
            tester.test(open_target(MAIL, context), result)
    result.advice.extend(_errors_of("[api]", lambda: context.secret(settings.api.token)))
    for name, site in settings.sites.items():
        result.advice.extend(_errors_of(f"[sites.{name}]", partial(context.secret, site.token)))
        if tester:
            tester.test(open_target(Route(name, "site", json.dumps({"site": name})), context), result)
    if settings.ledger and tester:
        result.problems.extend(_errors_of("Dispatcher's database", partial(_try_ledger, context)))
    return result


def _try_ledger(context: Context) -> None:
    from dispatcher_gui.ledger import shared_spool
    from dispatcher_gui.ledger.store import Ledger

    with closing(Ledger.open(context.home, context.settings)) as ledger:
        shared_spool.require(ledger)


def _check_profile(profile: Profile, context: Context, tester: _ConnectionTester | None) -> CheckResult:
    result = CheckResult(f"{profile.key}.toml")
    result.problems.extend(template_problems(profile, context))
    result.problems.extend(missing_programs.for_templates(profile))
    result.advice.extend(missing_programs.for_files(profile))
    result.problems.extend(finishing_problems(profile, context))
    result.advice.extend(dict.fromkeys(finishing_advice(profile, context)))
    for key in "cron", "expect":
        value = getattr(profile.settings, key)
        if value and Schedule.parse(value, profile.settings.timezone).next_after(time.time()) is None:
            result.advice.append(f'{key}: the schedule "{value}" will never run again.')
    # The targets are made again, because the profile's own were made before the other profiles were known.
    targets = (type(entry.target)(entry.target.settings, context) for entry in profile.targets)
    connectors: list[Connector] = [profile.open_source(context), *targets]
    result.advice.extend(
        dict.fromkeys(text for part in (*connectors, *profile.steps) for text in part.advice())
    )
    if tester:
        for connector in connectors:
            tester.test(connector, result)
    return result


def _errors_of(subject: str, attempt: Callable[[], object]) -> list[str]:
    return [redact(f"{subject}: {problem}") for problem in problems_raised_by(attempt)]
