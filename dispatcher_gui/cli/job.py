"""`dispatcher job`. It works on the home itself, so it needs neither the service nor its token."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dispatcher_gui.cli import catalog, filters
from dispatcher_gui.cli.control import Again, Leave, decision_of
from dispatcher_gui.cli.home import open_home
from dispatcher_gui.cli.output import Json, one_line, say, say_json, say_json_array, say_table, warn
from dispatcher_gui.model.errors import SetupError, printable, unreadable_file
from dispatcher_gui.model.plurals import counted

if TYPE_CHECKING:
    from dispatcher_gui.engine.jobs import JobOperations
    from dispatcher_gui.model.jobs import JobStatus, JobTree
    from dispatcher_gui.model.packages import ServiceMessage

group = typer.Typer(help="Jobs for other programs, and the catalog.", no_args_is_help=True)
JobId = Annotated[str, typer.Argument(metavar="JOB", help="The job's UUID, or its packet's id.")]
Attempt = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=2**62, help="The attempt that the process message names."),
]
Origin = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="A fact about where the job came from.")
]
Key = Annotated[
    str | None,
    typer.Option(
        "--key", metavar="KEY", help="If you repeat the command with the same key, you get the same job."
    ),
]


@contextmanager
def _open_jobs(ctx: typer.Context, job: str = "") -> Iterator[tuple["JobOperations", str]]:
    """Opens the home, and yields its job operations and the UUID of `job`."""
    from dispatcher_gui.app.jobs import jobs_of, uuid_of
    from dispatcher_gui.model.jobs import Fault, JobError

    with open_home(ctx) as home_service:
        try:
            yield jobs_of(home_service), uuid_of(home_service, job)
        except JobError as error:
            if error.fault in (Fault.UNKNOWN_JOB, Fault.UNKNOWN_PROFILE):
                raise SetupError(str(error)) from None
            raise


@group.command("start")
def start(
    ctx: typer.Context,
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="A task packet or another file. Write - to read standard input."),
    ],
    profile: Annotated[str | None, typer.Option(metavar="P", help="The profile that gets the file.")] = None,
    name: Annotated[
        str | None, typer.Option(metavar="NAME", help="What to call the file. By default, it keeps its name.")
    ] = None,
    origin: Origin = None,
    key: Key = None,
) -> None:
    """Start a job. Prints its UUID."""
    from dispatcher_gui.formats.xml.job_messages import checked
    from dispatcher_gui.model.files import CHUNK
    from dispatcher_gui.model.jobs import Arrival, facts_of

    is_piped = str(file) == "-"
    name = name or (None if is_piped else printable(file.name))
    arrival = checked(Arrival, {"profile": profile, "name": name, "origin": facts_of(origin or ())})
    try:
        stream = sys.stdin.buffer if is_piped else open(file, "rb")  # noqa: SIM115 (closed below)
    except OSError as error:
        raise unreadable_file(file, error) from None
    with stream, _open_jobs(ctx) as (jobs, _):
        size = 0 if is_piped else file.stat().st_size
        say(jobs.upload(arrival.keyed(key), iter(partial(stream.read, CHUNK), b""), size).job_id)


@group.command("update")
def update(
    ctx: typer.Context,
    job: JobId,
    progress: Annotated[float | None, typer.Option(metavar="PERCENT", min=0, max=100)] = None,
    message: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    failure: Annotated[
        str | None, typer.Option(metavar="WHY", help="End the job as failed, with this reason.")
    ] = None,
    attempt: Attempt = None,
) -> None:
    """Report on a job that is with a module. With no option, it only says that the module is still working."""
    from dispatcher_gui.formats.xml.job_messages import checked
    from dispatcher_gui.model.jobs import JobUpdate

    report = checked(
        JobUpdate, {"attempt": attempt, "progress": progress, "message": message, "failure": failure}
    )
    with _open_jobs(ctx, job) as (jobs, uuid):
        jobs.update(uuid, report)


@group.command("sub-job")
def sub_job(
    ctx: typer.Context,
    job: JobId,
    name: Annotated[str, typer.Option(metavar="NAME")] = "sub-job",
    attempt: Attempt = None,
    key: Key = None,
) -> None:
    """Open a job under this one. Prints its UUID."""
    from dispatcher_gui.formats.xml.job_messages import checked
    from dispatcher_gui.model.jobs import SubJobRequest

    with _open_jobs(ctx, job) as (jobs, uuid):
        say(
            jobs.prepare_sub_job(
                uuid, checked(SubJobRequest, {"attempt": attempt, "name": name}).keyed(key)
            ).job_id
        )


@group.command("store")
def store(ctx: typer.Context, files: Annotated[list[Path], typer.Argument(metavar="FILE")]) -> None:
    """Store result messages, and end their jobs. If one can't be stored, none is."""
    from dispatcher_gui.app.jobs import read_results
    from dispatcher_gui.formats.xml.job_messages import checked
    from dispatcher_gui.model.jobs import Results

    results = checked(Results, {"result": [result for path in files for result in read_results(path)]})
    with _open_jobs(ctx) as (jobs, _):
        stored = jobs.finalize(results).stored
    repeated = len(results.result) - stored
    say(
        f"Stored {counted(stored, 'result')}."
        + (f" {repeated:,} had been stored before." if repeated else "")
    )


@group.command("show")
def show(ctx: typer.Context, job: JobId, as_json: Json = False) -> None:
    """Show a job, with its progress."""
    with _open_jobs(ctx, job) as (jobs, uuid):
        values = _to_json(jobs.read(uuid))
    if as_json:
        return say_json(values)
    origin = values.pop("origin")
    assert isinstance(origin, dict)
    shown = values | {f"origin.{name}": value for name, value in origin.items()}
    say_table((key, str(value)) for key, value in shown.items() if value is not None)
    return None


@group.command("tree")
def tree(ctx: typer.Context, job: JobId, as_json: Json = False) -> None:
    """Show a job with all its sub-jobs."""

    def rows(branch: "JobTree", depth: int) -> Iterator[tuple[str, ...]]:
        yield _row(branch, depth)
        for sub_job_tree in branch.sub_job:
            yield from rows(sub_job_tree, depth + 1)

    with _open_jobs(ctx, job) as (jobs, uuid):
        root = jobs.tree(uuid)
    if as_json:
        say_json(_to_json(root))
    else:
        say_table(rows(root, 0))


@group.command("list")
def list_jobs(
    ctx: typer.Context,
    state: filters.States = None,
    profile: filters.Profiles = None,
    search: filters.Search = "",
    as_json: Json = False,
) -> None:
    """List jobs, oldest first."""
    from dispatcher_gui.app.jobs import every_job

    with open_home(ctx) as home_service:
        found = every_job(home_service, filters.packet_filter(home_service, state, profile, search, None))
        if as_json:
            return say_json_array(map(_to_json, found))
        return None if say_table(map(_row, found)) else warn("No jobs.")


@group.command("content")
def content(ctx: typer.Context, job: JobId, attempt: Attempt = None) -> None:
    """Write a job's file to standard output."""
    import shutil

    with _open_jobs(ctx, job) as (jobs, uuid), jobs.content(uuid, attempt).open() as stream:
        shutil.copyfileobj(stream, sys.stdout.buffer)


@group.command("resubmit")
def resubmit(ctx: typer.Context, job: JobId, again: Again = False, leave: Leave = False) -> None:
    """Try a job again, as a new attempt."""
    with _open_jobs(ctx, job) as (jobs, uuid):
        say(f"Resubmitted {jobs.resubmit(uuid, decision_of(again, leave)).name}.")


@group.command("import")
def import_(
    ctx: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE")],
    queue: Annotated[str, typer.Option(metavar="Q", help="The queue of the module that is to get them.")],
    url: Annotated[
        str,
        typer.Option(
            metavar="URL", help="The message server. By default, it is that of the `module` targets."
        ),
    ] = "",
    password: Annotated[
        str,
        typer.Option(metavar="SECRET", help="The server's password, as keyring:NAME, env:NAME or file:PATH."),
    ] = "",
    timeout: Annotated[
        str,
        typer.Option(
            metavar="TIME", help="How long the module may be silent before the job fails, such as 2h."
        ),
    ] = "",
    origin: Origin = None,
) -> None:
    """Start jobs at any step of a chain of modules. Prints their UUIDs."""
    from dispatcher_gui.app.jobs import import_files
    from dispatcher_gui.formats.xml.job_messages import checked
    from dispatcher_gui.model.jobs import Arrival, facts_of

    options = {"url": url, "password": password, "timeout": timeout}
    module_keys = {key: value for key, value in options.items() if value}
    origin_values = checked(Arrival, {"origin": facts_of(origin or ())}).origin
    with open_home(ctx) as home_service:
        say("\n".join(import_files(home_service, files, queue, module_keys, origin_values)))


group.command("holders")(catalog.holders)
group.command("catalog")(catalog.export)
group.command("feed")(catalog.feed)
group.command("archive-module")(catalog.archive_module)


def _to_json(message: "ServiceMessage") -> dict[str, object]:
    return message.model_dump(mode="json", by_alias=True)


def _row(job: "JobStatus", depth: int = 0) -> tuple[str, ...]:
    progress = "" if job.progress is None else f"{job.progress:.0f}%"
    return job.job_id, job.state, progress, "  " * depth + job.name, one_line(job.error or job.message or "")
