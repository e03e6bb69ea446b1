"""Registers the commands, and turns each command's errors into a message and an exit status."""

import errno
import io
import os
import sys
from typing import Annotated

import typer

from dispatcher_gui.cli import (
    build,
    check,
    control,
    convert,
    cron,
    demo,
    history,
    job,
    ledger,
    record,
    run,
    secret,
    service,
    status,
)
from dispatcher_gui.cli.output import FAILED, MISUSED, warn
from dispatcher_gui.model.errors import DispatcherError, SetupError, explain
from dispatcher_gui.model.home import Home

program = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

# A command's module imports what it needs inside the command, so that the others don't pay for it.
program.command("demo")(demo.demo)
program.command("run")(run.run)
program.command("submit")(run.submit)
program.command("start")(control.start)
program.command("stop")(control.stop)
program.command("resubmit")(control.resubmit)
program.command("resend")(record.resend)
program.command("approve")(control.approve)
program.command("discard")(control.discard)

program.command("status")(status.status)
program.command("list")(history.list_packets)
program.command("show")(history.show)
program.command("export")(record.export)
program.command("notifications")(history.notifications)

program.command("check")(check.check)
program.command("preview")(check.preview)
program.command("convert")(convert.convert)
program.command("build")(build.build)
program.command("cron")(cron.cron)
program.add_typer(job.group, name="job")
program.add_typer(ledger.group, name="ledger")
program.add_typer(secret.group, name="secret")
program.add_typer(service.group, name="service")


def _version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        print(f"Dispatcher {version('dispatcher-gui')}")
        raise typer.Exit


@program.callback(invoke_without_command=True)
def _global_options(
    ctx: typer.Context,
    home: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            help="The folder of settings, profiles and history. You can also set DISPATCHER_HOME.",
        ),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Takes files and task packets, converts them and delivers them. With no command, opens the window."""
    ctx.obj = Home.locate(home)
    if ctx.invoked_subcommand is None:
        from dispatcher_gui.cli.window import open_window

        raise typer.Exit(open_window(ctx.obj))


def execute() -> int:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a name needn't fit the terminal's encoding
    try:
        try:
            typer.main.get_command(program).main(prog_name="dispatcher")
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except SystemExit as exit_request:
        return exit_request.code if isinstance(exit_request.code, int) else 0
    except Exception as error:
        has_no_reader = _is_closed_pipe(error)
        if isinstance(error, OSError):
            _drop_output()
        if not has_no_reader:
            is_expected = isinstance(error, DispatcherError | OSError)
            warn(explain(error) if is_expected else f"Dispatcher met a fault of its own: {explain(error)}")
        return MISUSED if isinstance(error, SetupError) else FAILED
    return 0


def _is_closed_pipe(error: Exception) -> bool:
    """Windows says only "invalid argument" of a pipe whose reader has gone, so there the output is tried again."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        try:
            os.write(1, b"\n")
        except OSError as again:
            return again.errno == errno.EINVAL
    return isinstance(error, BrokenPipeError)


def _drop_output() -> None:
    """Discards buffered output, which Python would otherwise fail to write again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
