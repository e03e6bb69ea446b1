"""`dispatcher run` and `submit`."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dispatcher_gui.cli.home import open_home
from dispatcher_gui.cli.output import FAILED, MISUSED, indented, say, warn
from dispatcher_gui.cli.signals import interruptible, listen_for_stop
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.plurals import counted

if TYPE_CHECKING:
    from dispatcher_gui.app.runs import Progress, RunResult
    from dispatcher_gui.engine.workers.worker_pool import WorkerPool
    from dispatcher_gui.model.history import PacketSummary

_NOTHING_LOST = "Nothing is lost: the next run finishes what is left."
_MAX_LISTED = 50


def run(
    ctx: typer.Context,
    profiles: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PROFILE", help="The profiles to run. By default, all that are switched on are run."
        ),
    ] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Check each source once, deliver what is found, and exit.")
    ] = False,
    row: Annotated[
        str | None,
        typer.Option("--id", metavar="ROW", help="With --once, run only this row of a queue table."),
    ] = None,
) -> None:
    """Take and deliver files without a window, until you press Ctrl-C."""
    if once:
        raise typer.Exit(_run_once(ctx.obj, profiles or (), row))
    if row is not None:
        raise SetupError("--id runs one row and then exits, so add --once.")
    wait_for_stop = listen_for_stop()
    with _starting(ctx.obj, profiles or ()) as workers:
        from dispatcher_gui.app.logs import logging_to
        from dispatcher_gui.app.runs import monitoring

        with logging_to(ctx.obj), monitoring(ctx.obj, profiles or (), workers):
            wait_for_stop()


def _run_once(home: Home, names: Sequence[str], row: str | None) -> int:
    with interruptible(_NOTHING_LOST), _starting(home, names) as workers:
        from dispatcher_gui.app.home_service import HomeService
        from dispatcher_gui.app.logs import logging_to
        from dispatcher_gui.app.runs import run_once

        with HomeService(home) as home_service, _progress_bar() as bar, logging_to(home, terminal=not bar):
            result = run_once(home_service, names, row, bar, workers)
    return report(result, say)


@contextmanager
def _starting(home: Home, names: Sequence[str]) -> "Iterator[WorkerPool]":
    """Imports the engine while its conversion processes start."""
    from dispatcher_gui.app.early_workers import early_workers

    with early_workers(home, names) as workers:
        import_module("dispatcher_gui.app.runs")
        # The garbage collector would go through the modules at each collection, and at the exit.
        gc.freeze()
        yield workers


def submit(
    ctx: typer.Context,
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="The task packets or files. Write - to read standard input."),
    ],
    profile: Annotated[
        str | None, typer.Option(metavar="P", help="Hand plain files to this profile's targets.")
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until they have been delivered.")] = False,
    name: Annotated[
        str, typer.Option(metavar="NAME", help="The name for the file that is read from standard input.")
    ] = "",
) -> None:
    """Queue task packets, or files for a profile. Prints their ids."""
    from dispatcher_gui.model.packets import SUBMITTED

    with open_home(ctx) as home_service:
        chosen = None if profile is None else home_service.profiles.require(profile)
        items = [
            home_service.item_from(sys.stdin.buffer, name, chosen)
            if str(path) == "-"
            else home_service.item_for(path, chosen)
            for path in files
        ]
        ids = home_service.submit(items, chosen)
        print(*ids, sep="\n", flush=True)
        if wait:
            with interruptible(_NOTHING_LOST):
                from dispatcher_gui.app.logs import logging_to
                from dispatcher_gui.app.runs import run_submitted

                with _progress_bar() as bar, logging_to(ctx.obj, terminal=False):
                    result = run_submitted(home_service, chosen.key if chosen else SUBMITTED, ids, bar)
            raise typer.Exit(report(result, warn))


def report(result: "RunResult", write: Callable[[str], None]) -> int:
    """Prints how a run ended, and returns the exit status."""
    for problem in *result.broken, *result.problems:
        write(problem)
    _list_packets("Failed", result.failed, "error", write)
    _list_packets("Still waiting", result.waiting, "waiting", write)
    for packet, run in result.held[:_MAX_LISTED]:
        write(f"Held for approval: {packet.name} (packet {packet.id})")
        write(indented(f"{run}. To send it: dispatcher approve {packet.id}"))
    if len(result.held) > _MAX_LISTED:
        write(f"...and {len(result.held) - _MAX_LISTED:,} more. See: dispatcher list --state held")
    for left in result.left:
        write(f"Not taken yet: {left}")
    counts = {**result.counts, "error": len(result.failed), "waiting": len(result.waiting)}
    counts["held"] = len(result.held)
    parts = [f"{number:,} {state.replace('error', 'in error')}" for state, number in counts.items() if number]
    write(f"{counted(sum(counts.values()), 'packet')}: {', '.join(parts)}." if parts else "No packets.")
    if result.broken:
        return MISUSED
    return FAILED if result.failed or result.waiting or result.problems else 0


def _list_packets(
    label: str, packets: "Sequence[PacketSummary]", state: str, write: Callable[[str], None]
) -> None:
    for packet in packets[:_MAX_LISTED]:
        write(f"{label}: {packet.name} (packet {packet.id})")
        if packet.error:
            write(indented(packet.error))
    if len(packets) > _MAX_LISTED:
        write(f"...and {len(packets) - _MAX_LISTED:,} more. See: dispatcher list --state {state}")


@contextmanager
def _progress_bar() -> "Iterator[Progress | None]":
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from rich import console, progress

    columns = "Dispatching", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda ended, unfinished: bar.update(task, completed=ended, total=ended + unfinished or None)
