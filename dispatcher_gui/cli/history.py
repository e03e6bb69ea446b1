"""`dispatcher list`, `show` and `notifications`."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dispatcher_gui.cli import filters
from dispatcher_gui.cli.home import open_home
from dispatcher_gui.cli.output import (
    Json,
    indented,
    iso,
    moment,
    say,
    say_json,
    say_json_array,
    say_table,
    warn,
)
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.plurals import counted

if TYPE_CHECKING:
    from dispatcher_gui.app.home_service import HomeService
    from dispatcher_gui.model.files import File
    from dispatcher_gui.model.held_runs import HeldRun
    from dispatcher_gui.model.history import DeliveryDetail, PacketDetail, PacketSummary
    from dispatcher_gui.model.run_changes import RunChanges


def list_packets(
    ctx: typer.Context,
    state: filters.States = None,
    profile: filters.Profiles = None,
    search: filters.Search = "",
    since: filters.Since = None,
    until: filters.Until = None,
    as_json: Json = False,
) -> None:
    """List packets, oldest first."""
    from msgspec.structs import replace

    with open_home(ctx) as home_service:
        wanted = filters.packet_filter(home_service, state, profile, search, since, until)
        # Years of record would bury what is recent, so it is listed only for a search or for dates.
        packets = home_service.packets(replace(wanted, kept_only=not (search or since or until)))
        name_of = cache(home_service.profiles.name_of)
        if as_json:
            return say_json_array(_packet_json(packet, name_of(packet.profile)) for packet in packets)
        rows = (_packet_row(packet, name_of(packet.profile)) for packet in packets)
        if not say_table(rows, ("ID", "Accepted", "Profile", "State", "Name")):
            warn("No packets.")
    return None


def show(
    ctx: typer.Context,
    id: Annotated[int, typer.Argument(metavar="ID")],
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save what is held for approval in this folder.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show one packet, with its deliveries and timeline."""

    with open_home(ctx) as home_service:
        detail = home_service.detail(id)
        profile = home_service.profiles.name_of(detail.summary.profile)
        held = detail.held
        if save:
            _save_held(home_service, id, held, save)
        if not as_json:
            return _say_detail(detail, profile, _held_lines(home_service, held) if held else [])
    extra = {
        "held": held and _held_json(held),
        "expired": detail.expired,
        "fields": detail.fields,
        "files": [_file_json(file) for file in detail.files],
        "deliveries": [_delivery_json(delivery) for delivery in detail.deliveries],
        "events": [{"at": iso(event.at), "message": event.message} for event in detail.events],
        "children": [child.id for child in detail.children],
        "changed": [{"id": part.id, "name": part.name, "change": part.change} for part in detail.changed],
    }
    return say_json(_packet_json(detail.summary, profile) | extra)


def _save_held(home_service: "HomeService", id: int, held: "HeldRun | None", folder: Path) -> None:
    from dispatcher_gui.app.held_outputs import save_held

    if held is None:
        raise SetupError(f"Packet {id} has nothing held for approval, so there is nothing to save.")
    warn(f"Saved {counted(len(save_held(home_service, id, folder)), 'file')} in {folder}.")


def _held_lines(home_service: "HomeService", held: "HeldRun") -> list[str]:
    """A run's totals and exceptions, or the messages themselves for a packet without parts."""
    from dispatcher_gui.app.held_outputs import held_messages

    lines = [f"{held}.", f"In all: {held.totals}."]
    if held.totals.parts:
        lines += [f"{count:7,}  {target}" for target, count in held.deliveries.items()]
    if changes := held.changes:
        lines.append(str(changes))
        lines += [f"  {new.part}  {new.name}: {new.remark}" for new in changes.new_addresses]
        lines += [f"  Nothing for {address}" for address in changes.missing_addresses]
    for _, message in () if held.totals.parts else held_messages(home_service, held.id):
        lines += [message.target, *(indented(f"{label}: {text}", 2) for label, text in message.lines.items())]
        lines += [f"  Output: {file.name} ({file.size:,} bytes)" for file in message.outputs]
    for part in held.left_out:
        lines.append(f"Left out: {part.id}  {part.state}  {part.name}")
        lines += [indented(part.error, 2)] if part.error else []
    return [
        *lines,
        f"To save the outputs: dispatcher show {held.id} --save FOLDER",
        f"To send them: dispatcher approve {held.id} --shown {held.version}",
    ]


def _held_json(held: "HeldRun") -> dict[str, Any]:
    left_out = [
        {"id": part.id, "name": part.name, "state": part.state, "error": part.error} for part in held.left_out
    ]
    totals, changes = held.totals, held.changes
    return {
        "parts": totals.parts,
        "pages": totals.pages,
        "mails": totals.mails,
        "prints": totals.prints,
        "deliveries": held.deliveries,
        "left_out": left_out,
        "changes": changes and _changes_json(changes),
        "code": held.version,
    }


def _changes_json(changes: "RunChanges") -> dict[str, Any]:
    new = [
        {"id": each.part, "name": each.name, "address": each.address, "before": each.before}
        for each in changes.new_addresses
    ]
    return {
        "last_run": changes.last_run,
        "counts": changes.counts,
        "new_addresses": new,
        "missing_addresses": changes.missing_addresses,
    }


def _say_detail(detail: "PacketDetail", profile: str, held: list[str]) -> None:
    packet = detail.summary
    say(f"Packet {packet.id}: {packet.name}")
    details = [("Profile", profile), ("State", packet.state)]
    details += [("Part of", f"packet {packet.parent}")] if packet.parent else []
    details += [("Files", "deleted, because files are kept only for `keep_days`")] if detail.expired else []
    say_table([*details, *(("File", f"{file.name} ({file.size:,} bytes)") for file in detail.files)])
    sections = {
        "Why": [packet.error] if packet.error else [],
        "Held for approval": held,
        "Deliveries": [_delivery_text(delivery) for delivery in detail.deliveries],
        "Text of the mail": [*dict.fromkeys(filter(None, (each.text.strip() for each in detail.deliveries)))],
        "Parts": [f"{child.id}  {child.state}  {child.name}" for child in detail.children],
        "Changed since delivery": [f"{part.id}  {part}" for part in detail.changed],
        "Timeline": [
            f"{moment(event.at)}  {indented(event.message, 21).lstrip()}" for event in detail.events
        ],
    }
    for title, lines in sections.items():
        if lines:
            say(f"\n{title}\n" + indented("\n".join(lines), 2))


def _delivery_text(delivery: "DeliveryDetail") -> str:
    is_with_module = delivery.type == "module" and delivery.state == "running"
    when = "It fails if its module is silent until" if is_with_module else "Next try at"
    notes = [
        None if delivery.progress is None or delivery.state == "done" else f"{int(delivery.progress)}% done.",
        f"Subject: {delivery.subject}" if delivery.subject else None,
        delivery.report,
        delivery.error,
        delivery.note,
        f"Tried {delivery.attempts} times." if delivery.attempts > 1 else None,
        f"{when} {moment(delivery.due)}." if delivery.due else None,
    ]
    return "\n".join(
        [f"{delivery.state:9} {delivery.label}", *(indented(note, 10) for note in notes if note)]
    )


def notifications(ctx: typer.Context, as_json: Json = False) -> None:
    """List the notifications of errors and outages, oldest first."""

    with open_home(ctx) as home_service:
        listed, name_of = home_service.notifications(), home_service.profiles.name_of
    if as_json:
        say_json_array(
            {
                "id": notification.id,
                "packet": notification.packet,
                "profile": name_of(notification.profile) if notification.profile else notification.profile,
                "at": iso(notification.at),
                "message": notification.message,
                "read": notification.read,
                "resolved": notification.resolved,
            }
            for notification in listed
        )
        return
    for notification in listed:
        profile = f"  {name_of(notification.profile)}" if notification.profile else ""
        packet = f"  packet {notification.packet}" if notification.packet else ""
        resolved = "  resolved" if notification.resolved else ""
        say(f"{moment(notification.at)}{profile}{packet}{resolved}\n{indented(notification.message)}")
    if not listed:
        warn("No notifications.")


def _packet_row(packet: "PacketSummary", profile: str) -> tuple[str, ...]:
    name = f"{packet.name}  {packet.error or ''}"
    return str(packet.id), moment(packet.accepted), profile, packet.state, name


def _packet_json(packet: "PacketSummary", profile: str) -> dict[str, Any]:
    return {
        "id": packet.id,
        "uuid": packet.uid,
        "profile": profile,
        "name": packet.name,
        "state": packet.state,
        "error": packet.error,
        "parent": packet.parent,
        "accepted": iso(packet.accepted),
        "finished": iso(packet.finished),
    }


def _delivery_json(delivery: "DeliveryDetail") -> dict[str, Any]:
    return {
        "target": delivery.label,
        "type": delivery.type,
        "recipient": delivery.recipient or None,
        "subject": delivery.subject if delivery.is_mail else None,
        "text": delivery.text if delivery.is_mail else None,
        "state": delivery.state,
        "attempts": delivery.attempts,
        "error": delivery.error,
        "uncertain": delivery.uncertain,
        "note": delivery.note,
        "progress": delivery.progress,
        "message": delivery.report,
        "due": iso(delivery.due),
        "finished": iso(delivery.finished),
        "files": [_file_json(file) for file in delivery.files],
    }


def _file_json(file: "File") -> dict[str, Any]:
    return {"name": file.name, "size": file.size}
