"""`dispatcher ledger`."""

from pathlib import Path
from typing import Annotated

import typer

from dispatcher_gui.cli.output import FAILED, say, warn
from dispatcher_gui.model.plurals import counted

group = typer.Typer(
    help="Back up, restore or move the ledger, which is the database of the queue and the history.",
    no_args_is_help=True,
)


@group.command("backup")
def backup(
    ctx: typer.Context,
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="FOLDER", help="The folder for backups. Each backup is a new folder inside it."
        ),
    ],
    keep: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Then delete all but the newest N backups there.")
    ] = None,
) -> None:
    """Back up the history, the queue, their files, the settings and the profiles. Dispatcher may be running."""
    from dispatcher_gui.app.backup.backups import back_up, keep_only

    new_backup = back_up(ctx.obj, folder.absolute())
    say(f"Backed up to {new_backup.folder}")
    if new_backup.missing:
        warn(
            f"The backup lacks {counted(new_backup.missing, 'file')} that had gone from the spool folder, "
            "so no older backup was deleted."
        )
        raise typer.Exit(FAILED)
    if keep:
        keep_only(new_backup, keep)


@group.command("restore")
def restore(
    ctx: typer.Context,
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="A backup, or a folder of them to take the newest from.")
    ],
) -> None:
    """Restore a backup. The present history and queue are set aside."""
    from dispatcher_gui.app.backup import restores

    result = restores.restore(ctx.obj, folder.absolute())
    say(f"Restored {result.backup}")
    _say_set_aside(result.set_aside)
    if result.finished:
        say(f"Delivered since the backup, and not sent again: {counted(result.finished, 'packet')}.")
    if result.held:
        say(
            f"Unfinished when the backup was made, and now in error: {counted(result.held, 'packet')}. "
            "Check for any that arrived since, and discard those. Send the rest with: dispatcher resubmit "
            '--all --search "the backup"'
        )


@group.command("reset")
def reset(ctx: typer.Context) -> None:
    """Start again with an empty history and queue, if there is no backup. The present ones are set aside."""
    from dispatcher_gui.app.backup import restores

    aside = restores.reset(ctx.obj)
    say(
        "The history and the queue are now empty. Files that weren't finished are taken again from their folders."
    )
    _say_set_aside(aside)


def _say_set_aside(aside: Path | None) -> None:
    if aside:
        say(f"The old database and its files are kept in {aside}")


@group.command("copy")
def copy(
    ctx: typer.Context,
    url: Annotated[
        str,
        typer.Argument(
            metavar="URL", help="The address of an empty database, such as postgresql://user@host/database."
        ),
    ],
    password: Annotated[
        str,
        typer.Option(
            metavar="SECRET", help="The database's password, as keyring:NAME, env:NAME or file:PATH."
        ),
    ] = "",
) -> None:
    """Copy the whole history and queue from the home's SQLite file to PostgreSQL."""
    from dispatcher_gui.app.backup.move_to_server import copy_ledger

    count = copy_ledger(ctx.obj, url, password)
    keys = f'ledger = "{url}"' + (f' and ledger_password = "{password}"' if password else "")
    say(f"Copied {counted(count, 'packet')}. To use the copy, set {keys} in settings.toml.")
