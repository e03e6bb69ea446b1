"""Works out, for the ledger, whether a packet's run may need approval and which version of each message it has."""

import hashlib
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.ledger.queue.packet_plans import Planned, Unplanned
from dispatcher_gui.model.deliveries import Message, Plan, Route
from dispatcher_gui.model.files import File
from dispatcher_gui.model.packets import NEEDS_APPROVAL, Kind, Packet
from dispatcher_gui.steps.approve import Approve

_KINDS_WITH_STEPS = Kind.DATA, Kind.BATCH, Kind.PART


def with_approval_needs(
    profile: Profile | None, drafts: list[Planned], plans: Sequence[Plan]
) -> list[Planned]:
    """Each draft with whether it has its run held. That stays None if no packet of the run can."""
    has_step = profile and any(step.kind is Approve for step in profile.pipeline.steps)
    if not has_step and all(draft.source.run is None for draft in drafts):
        return drafts
    return [
        replace(draft, needs_approval=_needs_approval(profile, draft.source, plan))
        for draft, plan in zip(drafts, plans, strict=True)
    ]


def _needs_approval(profile: Profile | None, queued: Unplanned, plan: Plan) -> bool | None:
    asks = asks_for_approval(profile, queued.packet, plan)
    # A run that has been held stays so, although the step has since been removed.
    return False if asks is None and queued.run is not None else asks


def asks_for_approval(profile: Profile | None, packet: Packet, plan: Plan) -> bool | None:
    """Whether an `approve` step applies to the packet or to one of its parts. None if there is no such step."""
    steps = profile.pipeline.steps if profile and packet.kind in _KINDS_WITH_STEPS else ()
    conditions = [step.settings.when for step in steps if step.kind is Approve]
    if not conditions:
        return None
    own_and_parts = plan.fields or packet.fields, *(part.fields for part in plan.children)
    return not all(conditions) or any(NEEDS_APPROVAL in fields for fields in own_and_parts)


def message_version(profile: Profile | None, route: Route, message: Message, files: Sequence[File]) -> str:
    """A digest of what a message says and where it goes. An approval lasts for as long as this is the same."""
    assert profile
    target = next(entry.target for entry in profile.targets if entry.route == route)
    place = message.recipients if any(message.recipients) else target.address
    outputs = [(file.name, file.content_digest) for file in files]
    described = route.type, place, target.approved_details(message.request), outputs
    return hashlib.sha256(msgspec.json.encode(described, enc_hook=str, order="deterministic")).hexdigest()
