"""`dispatcher build`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from dispatcher_gui.model.errors import SetupError


def _option(name: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=text, metavar=metavar, show_default=False)


Repeated = list[str] | None


def build(
    ctx: typer.Context,
    reference: Annotated[
        str, typer.Argument(help="The file to deliver, with its path as the packet should give it.")
    ],
    from_type: Annotated[
        str, _option("--from", "The file's data type. By default, its extension says which.", "TYPE")
    ] = "",
    to: Annotated[
        str, _option("--to", "The data type to convert it to. By default, it isn't converted.", "TYPE")
    ] = "",
    template: Annotated[str, _option("--template", "A template for the output.", "PATH")] = "",
    discardable: Annotated[bool, _option("--discardable", "Delete the file once it is delivered.")] = False,
    email: Annotated[Repeated, _option("--email", "Mail the file to this address.", "ADDRESS")] = None,
    file: Annotated[Repeated, _option("--file", "Write the output to this file.", "PATH")] = None,
    folder: Annotated[Repeated, _option("--folder", "Put the output in this folder.", "PATH")] = None,
    printer: Annotated[Repeated, _option("--printer", "Print it on this printer.", "NAME")] = None,
    if_exists: Annotated[
        str,
        _option(
            "--if-exists", "What to do if the file exists: number, backup, append, replace or error.", "HOW"
        ),
    ] = "",
    archive: Annotated[bool, _option("--archive", "Keep a copy of each delivery.")] = False,
    subject: Annotated[
        str, _option("--subject", "The mail's subject. By default, it is the file's name.", "TEXT")
    ] = "",
    sender: Annotated[
        str, _option("--sender", "The mail's sender: an address, or a name to show.", "TEXT")
    ] = "",
    attach: Annotated[
        bool, _option("--attach", "Send the file as an attachment, and not as the mail's body.")
    ] = False,
    delivery_receipt: Annotated[
        bool, _option("--delivery-receipt", "Ask the mail server for a delivery receipt.")
    ] = False,
    read_receipt: Annotated[bool, _option("--read-receipt", "Ask the reader for a read receipt.")] = False,
    importance: Annotated[
        int | None,
        _option("--importance", "The mail's importance: 0 is low, 1 is normal and 2 is high.", "N"),
    ] = None,
    topic: Annotated[str, _option("--topic", "The conversation's topic.", "TEXT")] = "",
    user: Annotated[
        str | None, _option("--user", "Who the packet is from. By default, it is your account.", "NAME")
    ] = None,
    application: Annotated[
        str, _option("--application", "The program that the packet comes from.", "NAME")
    ] = "",
    description: Annotated[str, _option("--description", "What the packet is for.", "TEXT")] = "",
    out: Annotated[
        Path | None, _option("--out", "Write the XML here, not to standard output.", "FILE")
    ] = None,
    submit: Annotated[bool, _option("--submit", "Queue the packet and print its id.")] = False,
) -> None:
    """Write or submit a task packet for one file.

    Each of --email, --file, --folder and --printer may be repeated.
    """
    from dispatcher_gui.app.packet_builder import PacketBuilder
    from dispatcher_gui.model.tasks import PacketError

    if not (email or file or folder or printer):
        raise SetupError("Say where the file is to go, with --email, --file, --folder or --printer.")
    if out and submit:
        raise SetupError("Choose either --out or --submit.")
    name = reference.replace("\\", "/").rpartition("/")[2]
    builder = PacketBuilder(user=user, source=application or "dispatcher build", description=description)
    builder.segment(subject or name).source(reference, from_type, discardable=discardable)
    builder.output(to, template=template)
    # The parser validates these two values, and its message lists the choices.
    unchecked: dict[str, Any] = {"importance": importance, "if_exists": if_exists or None}
    if email:
        builder.email(
            *email,
            makeup="attachment" if attach else "body",
            sender=sender,
            delivery_receipt=delivery_receipt,
            read_receipt=read_receipt,
            archive=archive,
            topic=topic,
            importance=unchecked["importance"],
        )
    if file:
        builder.file(*file, if_exists=unchecked["if_exists"], archive=archive)
    if folder:
        builder.folder(*folder, if_exists=unchecked["if_exists"], archive=archive)
    if printer:
        builder.printer(*printer, archive=archive)
    try:
        xml = builder.to_xml()
    except PacketError as error:  # The user hasn't seen the XML, so line numbers are left out.
        lines = [line.partition(": ")[2] if line.startswith("line ") else line for line in error.problems]
        raise SetupError("\n".join(lines)) from None
    if submit:
        print(builder.submit(ctx.obj, name=f"{Path(name).stem}.xml"))
    elif out:
        builder.write(out)
    else:
        sys.stdout.buffer.write(xml)
