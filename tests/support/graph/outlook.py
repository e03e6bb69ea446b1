"""Graph's mail: messages, folders, attachments and delta queries."""

import re
from base64 import b64decode
from collections import defaultdict
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.policy import SMTP
from itertools import count
from urllib.parse import unquote

from tests.support.graph.answers import Answer, Refusal, selected, written
from tests.support.graph.identity import USER

SHARED = "accounts@example.com"
_THREE_MB = 3 * 1024**2
_SETTABLE = {
    *(
        "subject",
        "body",
        "importance",
        "from",
        "toRecipients",
        "ccRecipients",
        "bccRecipients",
        "attachments",
    ),
    *("internetMessageId", "internetMessageHeaders", "isDeliveryReceiptRequested", "isReadReceiptRequested"),
    *("isRead", "flag", "singleValueExtendedProperties"),
}


@dataclass
class StoredMail:
    id: str
    owner: str
    folder: str
    fields: dict
    raw: bytes = b""
    files: dict = field(default_factory=dict)

    def addresses(self, *kinds):
        return [
            each["emailAddress"]["address"]
            for kind in kinds
            for each in self.fields.get(f"{kind}Recipients", ())
        ]


class Outlook:
    def __init__(self, cloud):
        self._cloud, self._numbers = cloud, count(1)
        self.mails, self.sent, self.may_send_as = {}, [], {USER, SHARED}
        self._folders = {}
        """Each one's owner, parent and name. The names are German, so only a well-known name finds the inbox."""
        for owner in USER, SHARED:
            for usual, name in {
                "inbox": "Posteingang",
                "drafts": "Entwürfe",
                "sentitems": "Gesendet",
                "junkemail": "Junk",
            }.items():
                self._folders[f"{usual}/{owner}="] = owner, None, name
        self._changes = defaultdict(list)
        self.epoch, self.replayed = 0, set()
        self.is_slow = False
        """Whether a mail that was accepted still waits in Drafts."""

    def put(self, message, owner=USER, folder="inbox"):
        with self._cloud.lock:
            return self._add(
                owner, self.folder_id(owner, folder), {"subject": message["Subject"]}, message.as_bytes()
            )

    def folder_id(self, owner, name):
        named = (id for id, folder in self._folders.items() if (folder[0], folder[2]) == (owner, name))
        return next(named, f"{name}/{owner}=")

    def held(self, folder="inbox", owner=USER):
        return [mail for mail in [*self.mails.values()] if mail.folder == self.folder_id(owner, folder)]

    def move(self, mail, folder_id):
        self._changes[mail.folder].append(mail.id)
        mail.folder = folder_id
        self._changes[mail.folder].append(mail.id)

    def change(self, mail, **fields):
        mail.fields |= fields
        self._changes[mail.folder].append(mail.id)

    def replay_arrival(self, mail, folder_id):
        self.replayed.add(mail.id)
        self._changes[folder_id].append(mail.id)

    def expire_links(self):
        self.epoch += 1

    def _add(self, owner, folder, fields, raw=b""):
        number = next(self._numbers)
        usual = {"isRead": False, "isDraft": False, "receivedDateTime": written(1_700_000_000 + number)}
        mail = self.mails[f"AAk/{number}+A="] = StoredMail(
            f"AAk/{number}+A=", owner, folder, usual | fields, raw
        )
        self._changes[folder].append(mail.id)
        return mail

    def _create(self, owner, folder, fields):
        assert fields.keys() <= _SETTABLE
        assert all(
            header["name"].lower().startswith("x-") for header in fields.get("internetMessageHeaders", ())
        )
        flags = [
            each["value"]
            for each in fields.get("singleValueExtendedProperties", ())
            if each["id"] == "Integer 0x0E07"
        ]
        mail = self._add(owner, folder, fields | {"isDraft": not flags or bool(int(flags[0]) & 8)})
        for attachment in mail.fields.pop("attachments", ()):
            self._attach(mail, attachment)
        return mail

    def _attach(self, mail, attachment):
        assert attachment["@odata.type"] == "#microsoft.graph.fileAttachment"
        mail.files[attachment["name"]] = b64decode(attachment["contentBytes"])
        if len(mail.files[attachment["name"]]) >= _THREE_MB:
            raise Refusal(413, "RequestEntityTooLarge")

    def _send(self, mail):
        sender = mail.fields.get("from", {"emailAddress": {"address": mail.owner}})["emailAddress"]["address"]
        if sender not in self.may_send_as:
            raise Refusal(403, "ErrorSendAsDenied")
        if not 0 < len(mail.addresses("to", "cc", "bcc")) <= 500:
            raise Refusal(400, "ErrorInvalidRecipients")
        mail.fields |= {"isDraft": False, "sender": sender}
        if not self.is_slow:
            self.move(mail, f"sentitems/{mail.owner}=")
        self.sent.append(mail)
        return Answer(202)

    def answer(self, request):
        parts = [*map(unquote, request.raw_path.split("/")[2:])]
        owner, parts = (request.user, parts[1:]) if parts[0] == "me" else (parts[1], parts[2:])
        if owner not in (USER, SHARED):
            raise Refusal(404, "ErrorInvalidUser", f"The requested user '{owner}' is invalid.")
        assert 'IdType="ImmutableId"' in request.headers["Prefer"]
        match request.method, *parts:
            case "POST", "sendMail":
                return self._send(self._create(owner, "outbox", request.json["message"]))
            case "POST", "messages":
                return Answer(201, {"id": self._create(owner, f"drafts/{owner}=", request.json).id})
            case _, "messages", id, *rest:
                if id not in self.mails or self.mails[id].owner != owner:
                    raise Refusal(404, "ErrorItemNotFound")
                return self._of_mail(request, self.mails[id], rest)
            case _, "mailFolders":
                return self._subfolders(request, owner, None)
            case _, "mailFolders", id, *rest:
                if (id := id if id in self._folders else f"{id}/{owner}=") not in self._folders:
                    raise Refusal(404, "ErrorItemNotFound")
                return self._of_folder(request, owner, id, rest)
        raise AssertionError("no such request")

    def _of_mail(self, request, mail, rest):
        match request.method, *rest:
            case ("GET",):
                return selected(request, {"id": mail.id, "parentFolderId": mail.folder, **mail.fields})
            case "GET", "$value":
                return Answer(
                    200, f"X-Written: {next(self._numbers)}\r\n".encode() + (mail.raw or _as_mime(mail))
                )
            case ("PATCH",):
                self.change(mail, **request.json)
                return {"id": mail.id}
            case ("DELETE",):
                self.move(self.mails.pop(mail.id), "recoverable")
                return Answer(204)
            case "POST", "move":
                assert request.json["destinationId"] in self._folders
                self.move(mail, request.json["destinationId"])
                return Answer(201, {"id": mail.id})
            case "POST", "send":
                return self._send(mail)
            case "POST", "attachments":
                self._attach(mail, request.json)
                return Answer(201, {"id": "attachment"})
            case "POST", "attachments", "createUploadSession":
                item = request.json["AttachmentItem"]
                if item["size"] < _THREE_MB:
                    raise Refusal(400, "ErrorAttachmentSizeShouldNotBeLessThanMinimumSize")
                if request.user not in ("", mail.owner):  # one of Graph's known issues
                    raise Refusal(403, "ErrorAccessDenied")
                finish = lambda data: mail.files.update({item["name"]: data}) or Answer(201)  # noqa: E731
                return Answer(201, self._cloud.open_upload(1, finish))
        raise AssertionError("no such request")

    def _described(self, request, id):
        total = sum(mail.folder == id for mail in self.mails.values())
        return selected(request, {"id": id, "displayName": self._folders[id][2], "totalItemCount": total})

    def _subfolders(self, request, owner, parent):
        if request.method == "POST":
            folder = owner, parent, request.json["displayName"]
            if folder in self._folders.values():
                raise Refusal(409, "ErrorFolderExists")
            self._folders[id := f"AQM/{next(self._numbers)}="] = folder
            return Answer(201, self._described(request, id))
        ids = [id for id, folder in self._folders.items() if folder[:2] == (owner, parent)]
        return request.page([self._described(request, id) for id in ids])

    def _of_folder(self, request, owner, id, rest):
        match request.method, *rest:
            case ("GET",):
                return self._described(request, id)
            case _, "childFolders":
                return self._subfolders(request, owner, id)
            case "POST", "messages":
                return Answer(201, {"id": self._create(owner, id, request.json).id})
            case "GET", "messages":
                wanted = re.fullmatch("internetMessageId eq '(.*)'", request.query["$filter"])[1]
                mails = [mail for mail in self.mails.values() if mail.folder == id]
                return request.page(
                    [
                        selected(request, {"id": mail.id, **mail.fields})
                        for mail in mails
                        if mail.fields.get("internetMessageId") == wanted
                    ]
                )
            case "GET", "messages", "delta":
                return self._delta(request, id)
        raise AssertionError("no such request")

    def _delta(self, request, folder):
        """Newest first, since the reference promises no order."""
        epoch, seen = map(int, request.query.get("$deltatoken", f"{self.epoch}-0").split("-"))
        if epoch != self.epoch:
            raise Refusal(410, "SyncStateNotFound")
        end = int(request.query.setdefault("upto", len(self._changes[folder])))
        changes = []
        for id in reversed(dict.fromkeys(self._changes[folder][seen:end])):
            if id in self.mails and (self.mails[id].folder == folder or id in self.replayed):
                changes.append(selected(request, {"id": id, **self.mails[id].fields}))
            else:
                changes.append({"id": id, "@removed": {"reason": "deleted"}})
        link = (
            f"{request.base}{request.raw_path}?$select={request.query['$select']}&$deltatoken={epoch}-{end}"
        )
        return request.page(changes, last={"@odata.deltaLink": link})


def _as_mime(mail):
    message = EmailMessage(SMTP)
    message["From"], message["Subject"] = (
        mail.fields["from"]["emailAddress"]["address"],
        mail.fields["subject"],
    )
    message.set_content(mail.fields["body"]["content"])
    for name, data in mail.files.items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return message.as_bytes()
