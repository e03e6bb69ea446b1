"""The `mail-folder` target."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from dispatcher_gui.connectors.mail import mime
from dispatcher_gui.connectors.mail.folder_access import FolderAccess
from dispatcher_gui.connectors.mail.imap import ImapConnection
from dispatcher_gui.connectors.mail.messages import Letter, MailRequest
from dispatcher_gui.connectors.mail.outlook.mailbox import OutlookMailbox
from dispatcher_gui.connectors.mail.outlook.messages import OutlookMessage
from dispatcher_gui.connectors.mail.settings import MailFolderLogin, MailFolderSettings
from dispatcher_gui.connectors.mail.target import message_with
from dispatcher_gui.model.addresses import parse_mailbox
from dispatcher_gui.model.deliveries import Message, Shipment
from dispatcher_gui.model.expressions import render
from dispatcher_gui.model.outcomes import Outcome
from dispatcher_gui.model.recipes import Recipe
from dispatcher_gui.targets.contract import MessageTarget

_NOBODY = "dispatcher@mailbox.invalid"
"""The address in the mail, for a mailbox whose user name isn't one."""


class MailFolderTarget(MessageTarget[MailFolderSettings]):
    """Puts a mail in a folder of a mailbox for each packet, without sending it."""

    title = "Mail folder"
    settings_model = MailFolderSettings

    @cached_property
    def _access(self) -> FolderAccess:
        return FolderAccess(self.settings, self.context)

    @cached_property
    def _connection(self) -> OutlookMailbox | ImapConnection:
        if not self._access.uses_graph:
            return self._access.imap()
        self._access.require_login()
        return OutlookMailbox(self.context, self.settings.username, self.settings.timeout)

    @property
    def address(self) -> str:
        return self._access.address

    @property
    def destination(self) -> str:
        return self._access.mailbox

    def route_settings(self) -> dict[str, Any]:
        keys = set(MailFolderLogin.model_fields)
        return self.settings.model_dump(mode="json", exclude_unset=True, include=keys)

    def advice(self) -> list[str]:
        return self._access.advice()

    def plan(self, outputs: Sequence[Recipe], fields: Mapping[str, Any]) -> list[Message]:
        settings, owner = self.settings, self._access.owner
        address = owner if owner.count("@") == 1 and "\\" not in owner else _NOBODY
        subject = render(settings.subject, fields) if settings.subject else str(fields.get("name", ""))
        letter = Letter(
            sender=address,
            sender_name="Dispatcher",
            to=(address,),
            subject=subject,
            text=render(settings.body, fields),
        )
        return [replace(message_with(letter, outputs, fields, settings), recipients=("",))]

    def send(self, shipment: Shipment) -> list[Outcome]:
        post, rules = msgspec.convert(shipment.request, MailRequest), self.context.settings.rules
        sender = parse_mailbox(post.letter.sender)._replace(name=post.letter.sender_name)
        if isinstance(connection := self._connection, OutlookMailbox):
            return [OutlookMessage(connection, post, shipment, sender, rules).file_in(self.settings.folder)]
        parts = mime.message_parts(post, shipment, sender, rules, False)
        return [connection.append(b"".join(mime.chunks_of(parts)))]

    def describe(self, shipment: Shipment) -> dict[str, str]:
        post = msgspec.convert(shipment.request, MailRequest)
        attachments = ", ".join([file.name for file in shipment.files[post.bodies :]])
        lines = {"Folder": self.address, "Subject": post.letter.subject, "Attachments": attachments}
        return {label: value for label, value in lines.items() if value}

    def approved_details(self, request: Any) -> Any:
        return request.letter, request.bodies

    def test(self) -> str:
        self.close()
        if isinstance(connection := self._connection, OutlookMailbox):
            connection.folder(self.settings.folder, create=True)
        else:
            connection.make_folder()
        return f"{self.address} is there, and the login works."

    def close(self) -> None:
        if connection := vars(self).get("_connection"):
            (connection.session if isinstance(connection, OutlookMailbox) else connection).close()
