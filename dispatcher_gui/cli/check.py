"""`dispatcher check` and `preview`, which send nothing."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dispatcher_gui.cli.output import FAILED, MISUSED, indented, say, warn
from dispatcher_gui.cli.signals import interruptible
from dispatcher_gui.model.errors import SetupError

if TYPE_CHECKING:
    from collections.abc import Iterable

    from dispatcher_gui.app.checks import CheckResult
    from dispatcher_gui.app.preview import Preview

_NOTHING_SENT = "Nothing was sent."


def check(
    ctx: typer.Context,
    packets: Annotated[
        list[Path] | None, typer.Argument(metavar="PACKET", help="Task packets to check as well.")
    ] = None,
    connect: Annotated[bool, typer.Option("--connect", help="Also try every connection.")] = False,
    trust_host: Annotated[
        bool,
        typer.Option("--trust-host", help="Do as --connect does, and trust the keys of new SSH servers."),
    ] = False,
) -> None:
    """Check the settings, the profiles and any task packets for mistakes."""
    from dispatcher_gui.app import checks
    from dispatcher_gui.app.dry_run import open_dry_run

    with interruptible(_NOTHING_SENT), open_dry_run(ctx.obj) as dry_run:
        home_is_valid = _say_results(checks.check_home(dry_run, connect or trust_host, trust_host))
        packets_are_valid = _say_results(checks.check_packets(dry_run, packets or ()))
    if not home_is_valid:
        raise typer.Exit(MISUSED)
    raise typer.Exit(0 if packets_are_valid else FAILED)


def _say_results(results: "Iterable[CheckResult]") -> bool:
    is_valid = True
    for result in results:
        for text in result.problems or ["OK"]:
            say(f"{result.subject}: {text}")
        for text in *result.findings, *(f"Note: {advice}" for advice in result.advice):
            say(indented(text))
        is_valid &= not result.problems
    return is_valid


def preview(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A task packet, or with --profile any file.")],
    profile: Annotated[
        str | None, typer.Option(metavar="P", help="The profile that would get the file.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Save the outputs in this folder.")] = None,
) -> None:
    """Show what would be sent where. Nothing is sent, moved or recorded."""
    from dispatcher_gui.app import preview as previewing
    from dispatcher_gui.app.dry_run import open_dry_run
    from dispatcher_gui.engine.intake import items

    if out and out.is_file():
        raise SetupError(f"--out names a folder, and {out} is a file.")
    with interruptible(_NOTHING_SENT), open_dry_run(ctx.obj) as dry_run:
        chosen = None if profile is None else dry_run.profiles.require(profile)
        result = previewing.preview(dry_run, file, chosen)
        _say_preview(result, out, 0)
    if verdict := result.verdict():
        say("\n" + " ".join(verdict))
    for part in result.parts():
        if part.problems:
            say(f"Would fail: {part.name}")
    if chosen and chosen.source.polls and not items.match(file.name, chosen):
        warn(f"Note: {chosen.name} wouldn't take this file itself, since the name doesn't fit its pattern.")
    if result.problems and not chosen and file.suffix.lower() != ".xml":
        warn("It was read as a task packet. For any other file, add --profile.")
    raise typer.Exit(FAILED if result.all_problems() else 0)


def _say_preview(packet: "Preview", out: Path | None, depth: int) -> None:
    from dispatcher_gui.app.preview import save

    lines = [f"It would fail: {problem}" for problem in packet.problems]
    for message in packet.messages:
        details = [
            *message.lines.items(),
            *(("Output", f"{file.name} ({file.size:,} bytes)") for file in message.outputs),
        ]
        details += [("Saved as", str(path)) for path in save(message, out)] if out else []
        lines += [message.target, *(indented(f"{label}: {text}", 2) for label, text in details)]
    lines += [f"Then {path} would be deleted." for path in packet.discards]
    if not lines and not packet.children:
        lines = ["It would be skipped, because no target applies to it."]
    lines += [f"Note: {sentence}" for sentence in packet.notes]
    say(indented("\n".join([packet.name, *(indented(line, 2) for line in lines)]), depth))
    for child in packet.children:
        _say_preview(child, out, depth + 2)
