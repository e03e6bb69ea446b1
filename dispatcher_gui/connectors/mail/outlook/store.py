"""A mail folder in Microsoft 365, read by delta query."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING

from dispatcher_gui.connectors.graph.limits import AT_ONCE
from dispatcher_gui.connectors.graph.session import SERVER, GraphRefusal, Json, timestamp
from dispatcher_gui.connectors.mail.outlook.mailbox import OutlookMailbox
from dispatcher_gui.connectors.mail.settings import MailFolderLogin
from dispatcher_gui.connectors.mail.store import (
    POSITION_KEY,
    FolderState,
    ListedMail,
    MailStore,
    Uid,
    digest_of,
)
from dispatcher_gui.connectors.overlapped_requests import overlapped
from dispatcher_gui.model.errors import UnreachableError
from dispatcher_gui.system.context import Context

if TYPE_CHECKING:
    import httpx

_VALIDITY = -1
"""Immutable IDs never come to mean other mails. No IMAP folder has this number."""
_NO_MAIL = ListedMail("", 0, 0)
"""Carries the memos of changes among which there is no new mail."""


class OutlookStore(MailStore):
    """A folder of a mailbox that the signed-in account may open."""

    server = SERVER
    _folder_id = ""

    def __init__(self, settings: MailFolderLogin, context: Context) -> None:
        self._settings, self._context = settings, context

    @cached_property
    def _mailbox(self) -> OutlookMailbox:
        return OutlookMailbox(self._context, self._settings.username, self._settings.timeout)

    def select(self, writing: bool = False) -> FolderState:
        # By name each time, since a folder keeps its ID when it is renamed or put in Deleted Items.
        folder = self._mailbox.folder(self._settings.folder)
        self._folder_id = folder["id"]
        return FolderState(_VALIDITY, folder["totalItemCount"])

    def unread(self, folder: FolderState, memos: Mapping[str, str], rules: str) -> list[ListedMail]:
        """Graph also reports a mail when it is opened or flagged, and may repeat itself, so each has a memo."""
        round_id = digest_of(f"{rules} {self._mailbox.session.root} {self._folder_id}".encode())
        known, _, link = memos.get(POSITION_KEY, "").partition(" ")
        changes, link = self._changes(link if known == round_id else "")
        mails = [
            ListedMail(id, 0, timestamp(change.get("receivedDateTime")), {_read_key(id): rules})
            for id, change in changes.items()
            if "@removed" not in change and not change.get("isDraft") and memos.get(_read_key(id)) != rules
        ]
        if not changes:
            return []
        if known == round_id:  # a repeated change may be of a mail that has since been archived and forgotten
            here = {*self.present([mail.uid for mail in mails])}
            mails = [mail for mail in mails if mail.uid in here]
        # A mail that has left the folder is forgotten, so that it is taken again if it is put back.
        removed = [id for id, change in changes.items() if "@removed" in change and _read_key(id) in memos]
        gone = {*removed}.difference(self.present(removed))
        progress: dict[str, str | None] = {
            key: None for id in gone for key in (_read_key(id), _taken_key(id))
        }
        progress[POSITION_KEY] = f"{round_id} {link}"
        *earlier, last = sorted(mails, key=lambda mail: mail.arrived) or [_NO_MAIL]
        return [*earlier, last._replace(memos={**last.memos, **progress})]

    def _changes(self, link: str) -> tuple[dict[str, Json], str]:
        """The last change of each mail since `link`, and the link for the next time. With none, every mail."""
        start = (
            f"{self._mailbox.folder_path(self._folder_id)}/messages/delta?$select=receivedDateTime,isDraft"
        )
        changes: dict[str, Json] = {}
        try:
            for page in self._mailbox.session.pages(link or start):
                changes |= {change["id"]: change for change in page["value"]}
        except GraphRefusal as refusal:
            has_expired = refusal.status == 410 or "sync" in refusal.code.lower()
            if not (link and has_expired):
                raise
            return self._changes("")
        return changes, page["@odata.deltaLink"]

    def contents(self, mails: Sequence[ListedMail], largest: int) -> Iterator[tuple[ListedMail, bytes]]:
        def read(reply: "httpx.Response") -> bytes:
            if not reply.is_success:
                raise UnreachableError(f"{SERVER} didn't give out a mail (HTTP {reply.status_code}).")
            raw = bytearray()
            for piece in reply.iter_bytes():
                raw += piece
                if len(raw) > largest:
                    break
            return bytes(raw)

        def fetch(mail: ListedMail) -> bytes | None:
            path = f"{self._mailbox.message_path(str(mail.uid))}/$value"
            try:
                return self._mailbox.session.stream("GET", path, read)
            except GraphRefusal as refusal:
                if refusal.code == "ErrorMimeContentConversionFailed":
                    return b""  # that is for good, so it mustn't stop the others
                if refusal.status != 404 or self._is_here(mail.uid):
                    raise
            return None

        wanted = [mail for mail in mails if mail.uid]
        for mail, raw in zip(wanted, overlapped(fetch, wanted, AT_ONCE), strict=True):
            if raw is not None:
                yield mail, raw

    def memo_key(self, mail: ListedMail, raw: bytes) -> str:
        """Graph writes a mail's bytes afresh each time, and needn't write them alike."""
        return _taken_key(str(mail.uid))

    def holds(self, uid: Uid, folder: FolderState, memos: Mapping[str, str]) -> bool:
        return self._is_here(uid)

    def present(self, uids: Sequence[Uid]) -> Sequence[Uid]:
        return [*compress(uids, overlapped(self._is_here, uids, AT_ONCE))]

    def _is_here(self, uid: Uid) -> bool:
        mail = self._mailbox.session.find(f"{self._mailbox.message_path(str(uid))}?$select=parentFolderId")
        if mail is None or mail["parentFolderId"] == self._folder_id:
            return mail is not None
        # Nothing promises that a folder's ID is spelled alike in a mail and in a list of folders.
        parent = self._mailbox.session.find(f"{self._mailbox.folder_path(mail['parentFolderId'])}?$select=id")
        return parent is not None and parent["id"] == self._folder_id

    def _change(self, uids: Sequence[Uid], method: str, action: str = "", body: Json | None = None) -> None:
        """An ID follows its mail, so one that somebody has filed elsewhere must be left out."""

        def change(uid: Uid) -> None:
            try:
                if self._is_here(uid):
                    self._mailbox.session.ask(
                        method, self._mailbox.message_path(str(uid)) + action, json=body
                    )
            except GraphRefusal as refusal:
                if refusal.status != 404 or self._is_here(uid):
                    raise

        list(overlapped(change, uids, AT_ONCE))

    def flag(self, uids: Sequence[Uid], on: bool = True) -> None:
        self._change(uids, "PATCH", body={"flag": {"flagStatus": "flagged" if on else "notFlagged"}})

    def mark_read(self, uids: Sequence[Uid]) -> None:
        self._change(uids, "PATCH", body={"isRead": True})

    def move(self, uids: Sequence[Uid], folder: str) -> None:
        if uids:
            self._change(uids, "POST", "/move", {"destinationId": self._mailbox.folder(folder, True)["id"]})

    def delete(self, uids: Sequence[Uid]) -> None:
        self._change(uids, "DELETE")

    def close(self) -> None:
        with suppress(KeyError):
            vars(self)["_mailbox"].session.close()


def _read_key(id: str) -> str:
    return f"read {digest_of(id.encode())}"


def _taken_key(id: str) -> str:
    return digest_of(id.encode())
