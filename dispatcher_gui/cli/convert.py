"""`dispatcher convert`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dispatcher_gui.cli.output import warn
from dispatcher_gui.cli.signals import interruptible


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def convert(
    ctx: typer.Context,
    source: Annotated[Path, typer.Argument(metavar="IN")],
    out: Annotated[Path, typer.Argument(metavar="OUT")],
    from_type: Annotated[
        str,
        typer.Option(
            "--from", metavar="T", help="The data type of IN. By default, its extension says which."
        ),
    ] = "",
    to: Annotated[
        str, typer.Option(metavar="T", help="The data type of OUT. By default, its extension says which.")
    ] = "",
    template: Annotated[
        str,
        typer.Option(
            metavar="F", help="A template in the current folder, or in the home's templates folder."
        ),
    ] = "",
    replace: Annotated[
        bool, typer.Option("--replace", help="If OUT exists, overwrite it and keep no backup.")
    ] = False,
    from_encoding: Annotated[str, _option("NAME", "The encoding of IN, if it is text.")] = "",
    header: Annotated[str, _option("ROW", "The number of IN's header row, or false if it has none.")] = "",
    column_names: Annotated[str, _option("A,B", "Names for IN's columns.")] = "",
    footer: Annotated[int | None, _option("N", "How many rows at the end of IN are not data.")] = None,
    from_delimiter: Annotated[
        str, _option("CHAR", "The character between the cells of IN, such as ; or tab.")
    ] = "",
    quoting: Annotated[
        str, _option("WAY", "How IN writes a quote inside a cell: double, backslash or none.")
    ] = "",
    decimal: Annotated[str, _option("MARK", "The decimal mark of IN, which is a point or a comma.")] = "",
    date_order: Annotated[
        str, _option("ORDER", "The order of day, month and year in IN's dates: dmy, mdy or ymd.")
    ] = "",
    hidden: Annotated[
        str, _option("WAY", "What to do with a workbook's hidden cells: include or omit.")
    ] = "",
    encoding: Annotated[
        str, _option("NAME", "The encoding of OUT, if it is text. By default, it is UTF-8.")
    ] = "",
    delimiter: Annotated[str, _option("CHAR", "The character between the cells of a CSV output.")] = "",
    sheet: Annotated[str | None, _option("NAME", "The name or number of the sheet to take.")] = None,
    table: Annotated[int | None, _option("N", "Which of a web page's tables to take.")] = None,
    columns: Annotated[str, _option("W,W", "The columns' widths, to read fixed-width text as a table.")] = "",
    paper: Annotated[str | None, _option("SIZE", "The paper size: a3, a4, a5, letter or legal.")] = None,
    orientation: Annotated[
        str | None, _option("WAY", "Which way up the page is: portrait or landscape.")
    ] = None,
    lines_per_page: Annotated[
        int | None, _option("N", "How many lines of plain text go on each page.")
    ] = None,
    escape_formulas: Annotated[
        bool, _option("", "Put ' before CSV cells that a spreadsheet would run as formulas.")
    ] = True,
) -> None:
    """Convert one file."""
    from dispatcher_gui.app import file_conversion
    from dispatcher_gui.model.notes import collecting_notes

    output_keys = {
        "convert": to,
        "template": template,
        "encoding": encoding,
        "delimiter": delimiter,
        "sheet": sheet,
        "table": table,
        "columns": columns.split(",") if columns else [],
        "paper": paper,
        "orientation": orientation,
        "lines_per_page": lines_per_page,
        "escape_formulas": escape_formulas,
    }
    source_keys = {
        "encoding": from_encoding,
        "header": header,
        "column_names": [name.strip() for name in column_names.split(",")] if column_names else [],
        "footer": footer,
        "delimiter": from_delimiter,
        "quoting": quoting,
        "decimal": decimal,
        "date_order": date_order,
        "hidden": hidden,
    }
    with interruptible(f"{out} was not written."), collecting_notes() as notes:
        backup = file_conversion.convert(
            ctx.obj, source, out, output_keys, from_type, source_keys, keep_old=not replace
        )
    for sentence in notes:
        warn(f"Note: {sentence}")
    if backup:
        warn(f"The earlier {out.name} is kept as {backup.name}. To overwrite it instead, add --replace.")
