"""Drives a target as the engine does, with no ledger."""

from datetime import datetime
from uuid import uuid4

import msgspec

from dispatcher_gui.model.deliveries import Shipment
from dispatcher_gui.model.errors import SetupError, UnreachableError, explain
from dispatcher_gui.model.files import Spool, split_name
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.outcomes import Done, Failed, outcome_of_outage
from dispatcher_gui.model.recipes import Recipe
from dispatcher_gui.model.settings import Settings
from dispatcher_gui.system.context import Context
from dispatcher_gui.targets.contract import FileTarget


def context_in(folder, **settings):
    home = Home(folder)
    home.create()
    (folder / "spool").mkdir(exist_ok=True)
    return Context(home, Settings(**settings), Spool(str(folder / "spool")))


def fields_for(name="report.csv", **more):
    stem, extension = split_name(name)
    when = datetime(2025, 3, 4, 9, 30)
    usual = {"name": name, "stem": stem, "ext": extension, "size": 1, "profile": "Reports", "id": 1}
    return usual | {"date": when, "now": when} | more


def shipment_of(message, context):
    """The message built, and its request put through JSON as the ledger does."""
    request = msgspec.json.decode(msgspec.json.encode(message.request))
    return Shipment(uuid4().hex, 1, request, tuple(map(context.build, message.outputs)), message.recipients)


def ship(target, *files, **fields):
    """The one shipment that `target` plans for a packet of these files."""
    named = fields_for(files[0].name if files else "empty") | fields
    (message,) = target.plan([Recipe.unchanged(file) for file in files], named)
    return shipment_of(message, target.context)


def deliver(target, *shipments):
    """An outcome for each recipient of each shipment."""
    if isinstance(target, FileTarget):
        return _land_all(target, shipments)
    return [outcome for shipment in shipments for outcome in _send(target, shipment)]


def _send(target, shipment):
    try:
        return target.send(shipment)
    except (UnreachableError, SetupError) as error:
        return [outcome_of_outage(error)] * len(shipment.recipients)
    except Exception as error:
        return [Failed(explain(error))] * len(shipment.recipients)


def _land_all(target, shipments):
    outcomes = []
    while rest := shipments[len(outcomes) :]:
        try:
            with target.guard(rest):
                staged = target.stage(rest)
                intents = [result for result in staged if isinstance(result, str)]
                landed = target.land(intents)
        except (UnreachableError, SetupError) as error:
            return outcomes + [outcome_of_outage(error)] * len(rest)
        assert staged, "stage made no progress"
        left = [
            intent for intent, outcome in zip(intents, landed, strict=False) if not isinstance(outcome, Done)
        ]
        target.abandon(left + intents[len(landed) :])
        for result in staged:
            if isinstance(result, str) and not landed:
                break
            outcomes.append(landed.pop(0) if isinstance(result, str) else result)
    return outcomes
