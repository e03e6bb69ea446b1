"""What the approval shows of a held output, also when only its receiver could open it."""

import dataclasses
from functools import partial

from msgspec.structs import replace

from dispatcher_gui.app.dry_run import DryRunContext, open_dry_run
from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.window.file_view import FileView, view
from dispatcher_gui.app.window.output_passwords import passwords_of
from dispatcher_gui.app.window.stored_packets import stored_packet
from dispatcher_gui.engine.plan.approval import message_version
from dispatcher_gui.engine.plan.plan_builder import PlanBuilder
from dispatcher_gui.formats.finish.digested_output import before_encryption, digest_with_keys
from dispatcher_gui.model.files import File
from dispatcher_gui.model.held_runs import HeldMessage
from dispatcher_gui.model.names import without_openpgp_ending
from dispatcher_gui.model.packets import Packet

_SHOWN = "This is what the file holds. It is sent encrypted or signed with OpenPGP."
_NOT_SHOWN = (
    "It is encrypted or signed with OpenPGP, and what it holds can't be shown. Its profile, or a template, "
    "list or key that it uses, has changed since it was made."
)


def view_held(home_service: HomeService, id: int, file: File) -> FileView:
    """`file` is an output, or the copy of a message, that is held for the packet."""
    rules = home_service.settings.rules
    if without_openpgp_ending(file.name) != file.name:
        for held in home_service.held_messages(id):
            stored = [each.stored for each in held.shipment.files]
            if file.stored in stored:
                return _view_contents(home_service, held, stored.index(file.stored))
    return view(file, rules, partial(passwords_of, home_service, id))


def _view_contents(home_service: HomeService, held: HeldMessage, position: int) -> FileView:
    """No unencrypted copy is kept, so one is built for as long as it takes to read it."""
    packet = stored_packet(home_service, home_service.unmasked_detail(held.shipment.packet))
    with open_dry_run(home_service.home, home_service.settings) as dry_run:
        if not (files := _unencrypted_outputs(dry_run, packet, held)):
            return FileView(remark=_NOT_SHOWN)
        shown = view(files[position], home_service.settings.rules)
    if files[position].name == held.shipment.files[position].name:  # It was encrypted when it came.
        return shown
    return dataclasses.replace(shown, remark=f"{_SHOWN} {shown.remark}".strip())


def _unencrypted_outputs(dry_run: DryRunContext, packet: Packet, held: HeldMessage) -> list[File]:
    """Gives none unless they have the held message's version, which proves that they say what it does."""
    profile = dry_run.profiles.good.get(packet.profile)
    for route, message in PlanBuilder(profile, dry_run.context, dry_run.workers).plan(packet).messages:
        if route.name != held.route.name:
            continue
        recipes = [*map(before_encryption, message.outputs)]
        built = dry_run.workers.start_building(recipes, dry_run.context, with_digests=True)()
        files = [file for file, _ in built if isinstance(file, File)]
        if len(files) != len(recipes):
            continue
        as_held = [
            replace(file, name=output.name, content_digest=digest_with_keys(file.content_digest, output))
            for file, output in zip(files, message.outputs, strict=True)
        ]
        if message_version(profile, route, message, as_held) == held.version:
            return files
    return []
