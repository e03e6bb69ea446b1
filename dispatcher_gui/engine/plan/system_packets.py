"""Plans for the packets that no profile plans: imports for a module, feeds for other sites, and resends."""

import msgspec
from msgspec.structs import replace

from dispatcher_gui.engine.profiles import open_target
from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.model.deliveries import Message, Plan, Route
from dispatcher_gui.model.packets import RESEND, Kind, Packet, fields_of
from dispatcher_gui.model.recipes import Recipe
from dispatcher_gui.model.resends import Resend
from dispatcher_gui.system.context import Context


def plan_own(packet: Packet, context: Context) -> Plan:
    if packet.kind is Kind.RESEND:
        return _plan_resend(packet)
    if packet.kind is Kind.IMPORT:
        module = packet.fields["module"]
        routes = [Route(f"module {module['queue']}", "module", to_json(module))]
    elif packet.kind is Kind.FEED:
        routes = [Route(f"site {name}", "site", to_json({"site": name})) for name in context.settings.sites]
    else:
        return Plan(problems=("This part has no file of its own. Resubmit the job that it belongs to.",))
    outputs, fields = [*map(Recipe.unchanged, packet.files)], fields_of(packet, packet.profile)
    return Plan(
        tuple((route, each) for route in routes for each in open_target(route, context).plan(outputs, fields))
    )


def _plan_resend(packet: Packet) -> Plan:
    resend = msgspec.convert(packet.fields[RESEND], Resend)
    files = (replace(file, name=name) for file, name in zip(packet.files, resend.names, strict=True))
    message = Message(resend.request, tuple(map(Recipe.unchanged, files)), resend.recipients, line=None)
    return Plan(((resend.route, message),))
