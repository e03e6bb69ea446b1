"""Sends a mail through Graph, or files it in a folder.

It goes as JSON and not as MIME, which at Graph has no envelope: it couldn't go to only some of the recipients that
it names, ask for a delivery receipt, or be filed as anything but a draft.
"""

from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import quote

from dispatcher_gui.connectors.graph.session import SERVER, AnswerLost, GraphRefusal, Json
from dispatcher_gui.connectors.mail import mime
from dispatcher_gui.connectors.mail.messages import MailRequest
from dispatcher_gui.connectors.mail.outlook.mailbox import OutlookMailbox
from dispatcher_gui.connectors.mail.settings import IMPORTANCE
from dispatcher_gui.model.addresses import Mailbox, parse_mailbox
from dispatcher_gui.model.deliveries import Shipment
from dispatcher_gui.model.errors import DispatcherError, SetupError, UnreachableError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.outcomes import Done, Failed, Outcome, Retry, outcome_of_outage
from dispatcher_gui.model.recipes import Rules

MAX_RECIPIENTS = 500
_UPLOADED_FROM = 3_000_000
"""An upload session refuses a file under 3 MB, and a plain request one over that."""
_IN_ONE_REQUEST = 3_500_000
"""A request may have 4 MB."""
_LARGEST = 150 * 1024**2
_TOPIC, _MESSAGE_FLAGS = "String 0x0070", "Integer 0x0E07"
"""PidTagConversationTopic and PidTagMessageFlags, for which Graph has no properties."""
_RECIPIENT_LISTS = "toRecipients", "ccRecipients", "bccRecipients"
_ABOUT_THE_ACCOUNT = (
    "ErrorAccountSuspend",
    "ErrorExceededMessageLimit",
    "ErrorMessageSubmissionBlocked",
    "ErrorQuotaExceeded",
    "ErrorSubmissionQuotaExceeded",
)
"""Exchange's codes. Graph's reference doesn't say which HTTP status each comes with."""


class _AttachmentRefused(DispatcherError):
    """An attachment that this mailbox will never take from this account."""


class OutlookMessage:
    """One mail of a mailbox, in Graph's terms."""

    def __init__(
        self, mailbox: OutlookMailbox, post: MailRequest, shipment: Shipment, sender: Mailbox, rules: Rules
    ) -> None:
        self._mailbox, self._session, self._letter = mailbox, mailbox.session, post.letter
        self._files, self._sender = shipment.files[post.bodies :], sender
        letter, bodies = post.letter, mime.bodies_of(post, shipment, rules)
        self._properties = [{"id": _TOPIC, "value": mime.one_line(letter.topic)}] if letter.topic else []
        self._message: Json = {
            "internetMessageId": mime.message_id_of(letter, shipment, sender),
            "subject": mime.one_line(letter.subject),
            "body": {"contentType": "html" if len(bodies) > 1 else "text", "content": bodies[-1]},
            "importance": IMPORTANCE[letter.importance],
        }
        # With no `from`, the mailbox's usual address is used, which may differ from the one that signs in.
        if sender.name or sender.address.lower() != mailbox.owner.lower():
            self._message["from"] = _recipient(sender)
        text_size = len(bodies[-1].encode()) * 2  # JSON escapes some of it
        self._fits_one_request = (
            text_size + sum(file.size * 4 // 3 + 2000 for file in self._files) < _IN_ONE_REQUEST
        )

    def send(self, recipients: Sequence[str]) -> list[Outcome]:
        """Graph mails everyone whom a message names, so it names only those who still need it."""
        outcomes: list[Outcome] = []
        for start in range(0, len(recipients), MAX_RECIPIENTS):
            group = recipients[start : start + MAX_RECIPIENTS]
            outcomes += [self._outcome(lambda: self._send(group))] * len(group)  # noqa: B023
        return outcomes

    def _send(self, recipients: Sequence[str]) -> None:
        letter, waiting = self._letter, {parse_mailbox(address).wire.lower() for address in recipients}
        message = self._message | {
            "isDeliveryReceiptRequested": any(
                parse_mailbox(address).wire.lower() in waiting for address in letter.delivery_receipts
            ),
            "isReadReceiptRequested": letter.read_receipt,
            "internetMessageHeaders": [{"name": "X-Auto-Response-Suppress", "value": "OOF, AutoReply"}],
        }
        if self._properties:
            message["singleValueExtendedProperties"] = self._properties
        for kind, entries in ("to", letter.to), ("cc", letter.cc), ("bcc", letter.bcc):
            named = message[f"{kind}Recipients"] = []
            for mailbox in map(parse_mailbox, entries):
                if mailbox.wire.lower() in waiting:
                    waiting.remove(mailbox.wire.lower())
                    named.append(_recipient(mailbox))
        if self._fits_one_request:
            self._session.ask(
                "POST", f"{self._mailbox.path}/sendMail", json={"message": self._whole(message)}
            )
        else:
            self._through_draft(message, "send", None)

    def file_in(self, folder: str) -> Outcome:
        """Puts it there as a mail that has arrived and is unread."""

        def file() -> None:
            folder_id = self._mailbox.folder(folder, create=True)["id"]
            message = self._message | {
                "from": _recipient(self._sender),
                "toRecipients": [_recipient(parse_mailbox(entry)) for entry in self._letter.to],
                "isRead": False,
                "singleValueExtendedProperties": [*self._properties, {"id": _MESSAGE_FLAGS, "value": "0"}],
            }
            if self._fits_one_request:
                path = f"{self._mailbox.folder_path(folder_id)}/messages"
                self._session.ask("POST", path, json=self._whole(message))
            else:
                self._through_draft(message, "move", {"destinationId": folder_id})

        return self._outcome(file)

    def _whole(self, message: Json) -> Json:
        return message | {"attachments": [*map(_attachment, self._files)]}

    def _through_draft(self, message: Json, action: str, details: Json | None) -> None:
        """Builds the mail in Drafts, a file at a time, and then sends or moves it."""
        session, mailbox = self._session, self._mailbox
        self._discard_earlier_tries(message)
        draft = mailbox.message_path(session.ask("POST", f"{mailbox.path}/messages", json=message)["id"])
        try:
            for file in self._files:
                self._attach(draft, file)
        except Exception:
            self._discard(draft)
            raise
        try:
            session.ask("POST", f"{draft}/{action}", json=details)
        except GraphRefusal as refusal:
            if refusal.status < 500:  # otherwise it may be on its way
                self._discard(draft)
            raise

    def _attach(self, draft: str, file: File) -> None:
        if file.size >= _UPLOADED_FROM:
            item = {"attachmentType": "file", "size": file.size, **_described(file)}
            try:
                with file.open() as source:
                    path = f"{draft}/attachments/createUploadSession"
                    return self._session.upload(path, {"AttachmentItem": item}, source, file.size)
            except GraphRefusal as refusal:
                # Graph's known issues list this. The draft was made, so it isn't about the account's rights.
                if (
                    refusal.status == 403
                    and refusal.code not in _ABOUT_THE_ACCOUNT
                    and self._mailbox.is_delegated
                ):
                    raise _AttachmentRefused(
                        f"{SERVER} doesn't let a person put an attachment of over 3 MB in another mailbox, such as "
                        f"{self._mailbox.owner}. Sign in as the application, or send the file by e-mail instead."
                    ) from None
                # The reference doesn't say how many bytes its 3 MB are.
                if refusal.code != "ErrorAttachmentSizeShouldNotBeLessThanMinimumSize":
                    raise
        self._session.ask("POST", f"{draft}/attachments", json=_attachment(file))
        return None

    def _discard_earlier_tries(self, message: Json) -> None:
        """A mail stays in Drafts for a while after it is sent, so a copy for other recipients must be left."""
        quoted_id = message["internetMessageId"].replace("'", "''")
        condition = quote(f"internetMessageId eq '{quoted_id}'")
        query = f"$select={','.join(_RECIPIENT_LISTS)}&$filter={condition}"
        for earlier in self._session.listed(f"{self._mailbox.folder_path('drafts')}/messages?{query}"):
            if _addresses_in(earlier) == _addresses_in(message):
                self._discard(self._mailbox.message_path(earlier["id"]))

    def _discard(self, draft: str) -> None:
        with suppress(UnreachableError):
            self._session.ask("DELETE", draft)

    def _outcome(self, work: Callable[[], None]) -> Outcome:
        if (size := sum(file.size for file in self._files)) > _LARGEST:
            return Failed(
                f"{SERVER} takes mail of up to 150 MB. This one has {size:,} bytes. Send less at once, or convert it "
                "to zip."
            )
        try:
            # All at once, since a mail that is throttled halfway has to start again.
            with self._session.limits.uploads.reserved(size):
                work()
        except _AttachmentRefused as error:
            return Failed(str(error))
        except AnswerLost as error:
            return Retry(str(error))
        except GraphRefusal as refusal:
            return self._outcome_of_refusal(refusal)
        except (UnreachableError, SetupError) as error:
            return outcome_of_outage(error)
        return Done()

    def _outcome_of_refusal(self, refusal: GraphRefusal) -> Outcome:
        said = f"{SERVER} refused the mail ({refusal.answer})."
        if refusal.code == "ErrorSendAsDenied":
            return Failed(
                f"{SERVER} refused the sender {self._sender.address} ({refusal.code}). Ask your administrator to "
                f"give {self._mailbox.owner} the Send As right for it."
            )
        if refusal.code in _ABOUT_THE_ACCOUNT:
            return outcome_of_outage(refusal)
        if refusal.status in (400, 413) or refusal.code == "ErrorMessageSizeExceeded":
            return Failed(said)
        if refusal.code == "ErrorItemNotFound" or refusal.status in (408, 409, 500, 502, 504):
            return Retry(said)
        return outcome_of_outage(refusal)  # such as a missing permission or licence


def _recipient(mailbox: Mailbox) -> Json:
    name = {"name": mime.one_line(mailbox.name)} if mailbox.name else {}
    return {"emailAddress": {"address": mailbox.wire, **name}}


def _addresses_in(message: Json) -> set[str]:
    return {
        each["emailAddress"]["address"].lower() for key in _RECIPIENT_LISTS for each in message.get(key, ())
    }


def _described(file: File) -> Json:
    return {"name": mime.attachment_name(file), "contentType": mime.media_type_of(file).partition(";")[0]}


def _attachment(file: File) -> Json:
    content = b64encode(file.read()).decode()
    return {"@odata.type": "#microsoft.graph.fileAttachment", "contentBytes": content, **_described(file)}
