"""The passwords of a packet's protected outputs, so that the window can show their pages."""

from contextlib import suppress

from dispatcher_gui.app.dry_run import open_dry_run
from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.window.stored_packets import stored_packet
from dispatcher_gui.engine.plan.plan_builder import PlanBuilder
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.packets import RESEND, Kind


def passwords_of(home_service: HomeService, id: int) -> list[str]:
    """They aren't stored, so the packet is planned again. A password that has changed since then isn't found."""
    detail = home_service.unmasked_detail(id)
    summary = detail.summary
    if summary.kind == Kind.RESEND:
        with suppress(DispatcherError):  # the original may have expired
            return passwords_of(home_service, detail.fields[RESEND]["packet"])
        return []
    packet = stored_packet(home_service, detail)
    with open_dry_run(home_service.home, home_service.settings) as dry_run:
        profile = dry_run.profiles.good.get(summary.profile)
        if not (profile and any(settings.protect for settings in profile.output_settings)):
            return []
        plan = PlanBuilder(profile, dry_run.context, dry_run.workers).plan(packet)
    return [password for _, message in plan.messages for password in message.passwords]
