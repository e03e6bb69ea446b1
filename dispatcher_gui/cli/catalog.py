"""The commands under `dispatcher job` that concern the catalog."""

import os
from pathlib import Path
from typing import Annotated

import typer

from dispatcher_gui.cli.home import open_home
from dispatcher_gui.cli.output import Json, say, say_json_array, say_table, warn
from dispatcher_gui.model.plurals import counted


def holders(
    ctx: typer.Context,
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A file whose content to look for, or else a file's name or hash."
        ),
    ],
    by_name: Annotated[
        bool, typer.Option("--name", help="Search by name, even if a file of that name exists here.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Say which packages hold this file."""
    from dispatcher_gui.app.jobs import holders_of, holders_of_file

    is_file = os.path.isfile(file) and not by_name
    with open_home(ctx) as home_service:
        found = holders_of_file(home_service, Path(file)) if is_file else holders_of(home_service, file)
    if as_json:
        return say_json_array(holder.model_dump(by_alias=True) for holder in found)
    rows = ((holder.name, holder.maker, holder.way, holder.sha256) for holder in found)
    if not say_table(rows, ("Package", "Family", "Holds it as", "SHA-256")):
        warn(f"No package holds a file with that {'content' if is_file else 'name or hash'}.")
    return None


def export(ctx: typer.Context) -> None:
    """Print the whole catalog as JSON. Two catalogs with the same content print the same text."""
    from dispatcher_gui.app.jobs import whole_catalog

    with open_home(ctx) as home_service:
        packages = (package for page in whole_catalog(home_service) for package in page)
        say_json_array(
            package.model_dump(mode="json", by_alias=True, exclude_none=True) for package in packages
        )


def feed(ctx: typer.Context) -> None:
    """Queue the whole catalog for the other sites. Do this after you add a site."""
    from dispatcher_gui.app.jobs import feed_everything

    with open_home(ctx) as home_service:
        packages = counted(feed_everything(home_service), "package")
        say(f"Queued {packages} for {', '.join(home_service.settings.sites)}.")


def archive_module(
    ctx: typer.Context,
    queue: Annotated[str, typer.Option(metavar="Q", help="The queue to take jobs from.")],
    then: Annotated[str | None, typer.Option(metavar="Q", help="Pass each job on, and don't end it.")] = None,
) -> None:
    """Run the module that catalogs archives. Set DISPATCHER_BUS, DISPATCHER_SERVICE and DISPATCHER_TOKEN."""
    from dispatcher_gui.app.modules import serve
    from dispatcher_gui.app.modules.archives import catalog_archive
    from dispatcher_gui.engine.profiles import load_settings

    rules = load_settings(ctx.obj).rules
    serve(queue, lambda job: catalog_archive(job, rules), then)
