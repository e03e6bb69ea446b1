"""`dispatcher service`."""

import sys
from typing import Annotated, Literal

import typer

from dispatcher_gui.cli.output import FAILED, Json, say, say_json, warn

group = typer.Typer(help="Run unattended, as a service of this computer.", no_args_is_help=True)

User = Annotated[
    str,
    typer.Option(
        "--user", metavar="ACCOUNT", help="The account that it runs as. By default, it is the home's owner."
    ),
]
Personal = Annotated[
    bool,
    typer.Option(
        "--personal", help="Make it a service of your own account. Without sudo, this is the default."
    ),
]


@group.command()
def install(
    ctx: typer.Context,
    user: User = "",
    personal: Personal = False,
    force: Annotated[
        bool, typer.Option("--force", help="Install it even if it can't reach a secret or a share.")
    ] = False,
) -> None:
    """Install this home's service, and start it."""
    from dispatcher_gui.app.os_service import service

    described, password = service.service_for(ctx.obj, user, personal or None), ""
    if described.system == "windows" and sys.stdin.isatty():
        password = typer.prompt(f"Password of {described.account}", "", hide_input=True, err=True)
    elif described.system == "windows":  # A prompt would wait for the keyboard, whatever a script pipes in.
        password = sys.stdin.readline().rstrip("\r\n")
    for note in service.install(described, password, force):
        warn(note)
    say(f"{service.status(described).sentence}\nIt runs as {described.account}, and logs to {ctx.obj.log}.")


@group.command()
def uninstall(ctx: typer.Context) -> None:
    """Stop and remove this home's service. The home stays as it is."""
    from dispatcher_gui.app.os_service import service

    removed = service.uninstall(service.service_for(ctx.obj))
    say("The service is removed." if removed else "No service is installed for this home.")


@group.command()
def status(ctx: typer.Context, as_json: Json = False) -> None:
    """Say whether it is installed and running. The exit status is 0 only if it runs."""
    from dataclasses import asdict

    from dispatcher_gui.app.os_service import service

    state = service.status(service.service_for(ctx.obj))
    if as_json:
        say_json(asdict(state))
    else:
        say(f"{state.sentence}\n{state.place}".strip())
    raise typer.Exit(0 if state.running else FAILED)


@group.command("print")
def print_definition(
    ctx: typer.Context,
    user: User = "",
    personal: Personal = False,
    system: Annotated[
        Literal["systemd", "launchd", "windows"] | None,
        typer.Option(help="The operating system. By default, it is this computer's."),
    ] = None,
) -> None:
    """Show what `install` would set up, and change nothing."""
    from dispatcher_gui.app.os_service import service

    described = service.service_for(ctx.obj, user, personal or None, system or service.SYSTEM)
    print(service.definition(described), end="")


@group.command(hidden=True)
def probe(ctx: typer.Context, other_account: bool = False) -> None:
    """What `install` runs under the service's account."""
    from dispatcher_gui.app.os_service.access_check import obstacles

    say_json(obstacles(ctx.obj, has_this_keyring=not other_account))


@group.command(hidden=True)
def host(ctx: typer.Context, name: str) -> None:
    """What Windows runs."""
    from dispatcher_gui.app.os_service import service, windows
    from dispatcher_gui.model.errors import SetupError

    if service.SYSTEM != "windows":
        raise SetupError("This is only for Windows. Use `dispatcher run`.")
    windows.host(ctx.obj, name)
