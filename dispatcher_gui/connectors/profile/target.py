"""The `profile` target."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from dispatcher_gui.connectors.profile.settings import HandOverSettings
from dispatcher_gui.model.deliveries import Message, Shipment
from dispatcher_gui.model.errors import SetupError, problems_raised_by
from dispatcher_gui.model.files import File
from dispatcher_gui.model.local_times import timestamp_of
from dispatcher_gui.model.outcomes import Done, Failed, Outcome
from dispatcher_gui.model.packets import ALREADY_SERVED, NEEDS_APPROVAL, UNPACKED_BY
from dispatcher_gui.model.recipes import Recipe
from dispatcher_gui.targets.contract import MessageTarget

_OWN = frozenset(
    {
        "name",
        "stem",
        "ext",
        "size",
        "date",
        "now",
        "profile",
        "id",
        "archive",
        "packet_folder",
        ALREADY_SERVED,
        NEEDS_APPROVAL,
        UNPACKED_BY,
    }
)
"""Fields that a sub-job doesn't inherit."""


class ProfileTarget(MessageTarget[HandOverSettings]):
    """Hands the output to another profile, as a part of this packet."""

    title = "Another profile"
    settings_model = HandOverSettings

    @property
    def address(self) -> str:
        return self.settings.profile

    @property
    def destination(self) -> str:
        return f"profile {self.address}"

    def plan(self, outputs: Sequence[Recipe], fields: Mapping[str, Any]) -> list[Message]:
        inherited = {key: value for key, value in fields.items() if key not in _OWN}
        inherited["via"] = [*fields.get("via", ()), fields["profile"]]
        request = {"fields": inherited, "date": timestamp_of(fields["date"]), "name": fields["name"]}
        return [Message(request, tuple(outputs))]

    def send(self, shipment: Shipment) -> list[Outcome]:
        request, children = shipment.request, []
        try:
            for file in shipment.files or (None,):
                name, item = self.context.hand_over(
                    self.address,
                    replace(file, movable_original="") if file else File.of(request["name"], b""),
                )
                if name in request["fields"]["via"]:
                    ring = " → ".join([*request["fields"]["via"], name])
                    return [
                        Failed(
                            f"These profiles pass the packet to each other in a loop: {ring}. Change the "
                            "target of one of them."
                        )
                    ]
                fields = request["fields"] | item.fields
                children.append(
                    replace(
                        item,
                        files=item.files if file else (),
                        date=item.date or request["date"],
                        fields=fields,
                        identity="",
                    )
                )
        except SetupError as error:
            return [Failed(str(error))]
        return [Done(children=tuple(children))]

    def describe(self, shipment: Shipment) -> dict[str, str]:
        return {"Profile": self.address}

    def advice(self) -> list[str]:
        return problems_raised_by(self.test)

    def test(self) -> str:
        name, _ = self.context.hand_over(self.address, File.of("test", b""))
        return f'The profile "{name}" is there, and valid.'
