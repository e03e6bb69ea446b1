"""`dispatcher ledger`."""

from typing import Annotated

import typer

from dispatcher_gui.cli.output import counted, say

group = typer.Typer(help="Look after the ledger.", no_args_is_help=True)


@group.command("copy")
def copy(
    ctx: typer.Context,
    url: Annotated[
        str, typer.Argument(metavar="URL", help="postgresql://user@host/database, which is empty.")
    ],
    password: Annotated[
        str, typer.Option(metavar="SECRET", help="keyring:NAME, env:NAME or file:PATH.")
    ] = "",
) -> None:
    """Copy the home's SQLite ledger to PostgreSQL, whole."""
    from dispatcher_gui.app.moving import copy_ledger

    count = copy_ledger(ctx.obj, url, password)
    keys = f'ledger = "{url}"' + (f' and ledger_password = "{password}"' if password else "")
    say(f"Copied {counted(count, 'packet')}. To use the copy, set {keys} in settings.toml.")
