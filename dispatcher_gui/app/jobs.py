"""The job operations that only the commands and the window have, beyond those of the job service."""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection

from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.connectors.jobs.settings import ModuleSettings
from dispatcher_gui.engine.jobs import JobOperations
from dispatcher_gui.formats.xml import job_messages
from dispatcher_gui.ledger.catalog import queries
from dispatcher_gui.ledger.queue import jobs, site_feeds
from dispatcher_gui.model.errors import DispatcherError, SetupError, printable, unreadable_file
from dispatcher_gui.model.files import File
from dispatcher_gui.model.history import PacketFilter
from dispatcher_gui.model.jobs import Fault, JobError, JobStatus, ProcessMessage, Result, Results
from dispatcher_gui.model.packages import ContainingPackage, Package
from dispatcher_gui.model.packets import IMPORTED, Kind
from dispatcher_gui.model.validation import InvalidError, Problem, validate

_BUS_KEYS = "url", "username", "password", "ca_file", "heartbeat", "bus_timeout", "timeout"


def jobs_of(home_service: HomeService) -> JobOperations:
    return JobOperations(home_service.ledger, home_service.settings, home_service.profiles)


def uuid_of(home_service: HomeService, job: str) -> str:
    """Returns a job's UUID. `job` is that UUID, or the number of the job's packet."""
    return home_service.detail(int(job)).summary.uid if job.isdecimal() else job


def every_job(home_service: HomeService, wanted: PacketFilter) -> Iterator[JobStatus]:
    """Oldest first."""
    with home_service.read_for(wanted) as connection:
        after = 0
        while page := jobs.listed(connection, wanted, after, 1000):
            yield from page
            after = page[-1].id


def holders_of(home_service: HomeService, wanted: str) -> list[ContainingPackage]:
    """Returns the packages that hold a file with this hash or name."""
    with home_service.read() as connection:
        return queries.holders(connection, printable(wanted))


def holders_of_file(home_service: HomeService, path: Path) -> list[ContainingPackage]:
    """Returns the packages that hold this file's content, under any name."""
    try:
        return holders_of(home_service, File.at(path).digest())
    except OSError as error:
        raise unreadable_file(path, error) from None


def read_results(path: Path) -> list[Result]:
    """Returns the results in a `result`, `results` or `process` document."""
    try:
        root = job_messages.parse(path.read_bytes())
        match job_messages.name_of(root):
            case "result":
                return [job_messages.read(Result, root)]
            case "results":
                return job_messages.read(Results, root).result
            case "process":
                return job_messages.read(ProcessMessage, root).result
        raise JobError(Fault.MALFORMED, "Its root must be result, results or process.")
    except OSError as error:
        raise unreadable_file(path, error) from None
    except JobError as error:
        raise DispatcherError(f"{printable(str(path))}: {error} Nothing was stored.") from None


def import_files(
    home_service: HomeService,
    paths: Sequence[Path],
    queue: str,
    module_keys: Mapping[str, Any],
    origin: Mapping[str, str],
) -> list[str]:
    """Starts a job on `queue` for each file, and returns the UUIDs.

    `module_keys` are as in a `module` target.
    """
    module = ({} if module_keys.get("url") else _default_bus(home_service, queue)) | {
        **module_keys,
        "queue": queue,
    }
    problems: list[Problem] = []
    if validate(ModuleSettings, module, problems) is None:
        raise InvalidError("The module's settings", problems)
    fields = {"module": module, "origin": dict(origin)}
    batch = [
        replace(home_service.item_for(path, None), kind=Kind.IMPORT, profile=IMPORTED, fields=fields)
        for path in paths
    ]
    return [home_service.detail(id).summary.uid for id in home_service.submit(batch)]


def _default_bus(home_service: HomeService, queue: str) -> dict[str, Any]:
    """Returns the server settings of the `module` target with this queue, or else those that all of them share."""
    targets = (entry.target for profile in home_service.profiles.good.values() for entry in profile.targets)
    modules = [target.settings for target in targets if isinstance(target.settings, ModuleSettings)]
    modules = [module for module in modules if module.queue == queue] or modules
    advice = "so say with --url which one has the queue."
    if not modules:
        raise SetupError(f"No profile has a `module` target, {advice}")
    if len({module.url for module in modules}) > 1:
        raise SetupError(f"The profiles' `module` targets use several servers, {advice}")
    return max(modules, key=lambda module: module.timeout).model_dump(
        include={*_BUS_KEYS}, exclude_unset=True
    )


def whole_catalog(home_service: HomeService) -> Iterator[list[Package]]:
    with home_service.read() as connection:
        yield from queries.pages(connection)


def feed_everything(home_service: HomeService) -> int:
    """Queues the whole catalog for the other sites, which a new site needs.

    Returns the number of packages.
    """
    if not home_service.settings.sites:
        raise SetupError("There is no other site. Add a [sites.NAME] table to settings.toml.")
    count = 0
    for page in whole_catalog(home_service):

        def work(connection: Connection, page: list[Package] = page) -> None:
            site_feeds.feed(connection, page, time.time())

        home_service.ledger.db.write(work)
        count += len({package.sha256 for package in page})
    return count
