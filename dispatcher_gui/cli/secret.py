"""`dispatcher secret`."""

import sys
from typing import Annotated

import typer

from dispatcher_gui.cli.output import say
from dispatcher_gui.model.errors import SetupError

group = typer.Typer(help="Keep passwords out of the settings.", no_args_is_help=True)


@group.command("set")
def set_secret(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name in the keyring, or file:PATH.")],
) -> None:
    """Save a secret. It is asked for, or read from standard input, so that no shell history holds it."""
    from dispatcher_gui.connections import secrets

    reference = name if name.startswith(("keyring:", "file:", "env:")) else f"keyring:{name}"
    if sys.stdin.isatty():
        value = typer.prompt("Secret", hide_input=True, confirmation_prompt=True, err=True)
    else:
        value = sys.stdin.read().rstrip("\r\n")
    if not value:
        raise SetupError("The secret is empty, so nothing was saved. Type it, or pipe it in.")
    secrets.store(reference, value, ctx.obj)
    say(f'Saved. In the settings or a profile, write "{reference}".')
