"""The interface to one mail folder, which IMAP and Microsoft Graph both offer to the `mailbox` source."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

Uid = int | str
"""IMAP's number of a mail, or Graph's immutable ID."""
POSITION_KEY = "looked up to"
"""The memo that says how far the folder has been read."""


class FolderState(NamedTuple):
    """The state of the selected folder."""

    validity: int
    """When this changes, the UIDs mean other mails than before."""
    mails: int
    next_uid: int | None = None


class ListedMail(NamedTuple):
    """A mail as the folder lists it."""

    uid: Uid
    size: int
    """0 if it isn't known."""
    arrived: float
    memos: Mapping[str, str | None] = {}
    """What to remember once it has been read, so that it isn't listed again."""


class MailStore(ABC):
    """A mail folder. Call `select` before each round of the other methods.

    Its methods raise `UnreachableError` or `SetupError`.
    """

    server: str

    @abstractmethod
    def select(self, writing: bool = False) -> FolderState: ...

    @abstractmethod
    def unread(self, folder: FolderState, memos: Mapping[str, str], rules: str) -> Iterable[ListedMail]:
        """The mails that haven't been read under these rules, oldest first."""

    def headers(self, mails: Sequence[ListedMail]) -> dict[Uid, bytes]:
        """Of those mails for which that saves fetching the whole."""
        return {}

    @abstractmethod
    def contents(self, mails: Sequence[ListedMail], largest: int) -> Iterator[tuple[ListedMail, bytes]]:
        """Marks none as read, and leaves out any that has been removed. A mail over `largest` may be cut off."""

    def memo_key(self, mail: ListedMail, raw: bytes) -> str:
        """Names the memo of what was taken of a mail."""
        return digest_of(raw)

    @abstractmethod
    def holds(self, uid: Uid, folder: FolderState, memos: Mapping[str, str]) -> bool:
        """Whether the mail with this UID is here, and is one that these memos know."""

    @abstractmethod
    def present(self, uids: Sequence[Uid]) -> Sequence[Uid]:
        """Those of these mails that are still in the folder."""

    @abstractmethod
    def flag(self, uids: Sequence[Uid], on: bool = True) -> None: ...

    @abstractmethod
    def mark_read(self, uids: Sequence[Uid]) -> None: ...

    @abstractmethod
    def move(self, uids: Sequence[Uid], folder: str) -> None:
        """Makes the folder if it is missing."""

    @abstractmethod
    def delete(self, uids: Sequence[Uid]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
