"""One kept IMAP connection to one folder. Mails are named by UID throughout."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from dispatcher_gui.connectors.mail.settings import MailFolderLogin
from dispatcher_gui.connectors.mail.store import (
    POSITION_KEY,
    FolderState,
    ListedMail,
    MailStore,
    Uid,
    digest_of,
)
from dispatcher_gui.model.chunks import chunked
from dispatcher_gui.model.errors import LoginRefusedError, SetupError, UnreachableError
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.outcomes import Done, Outcome, Retry, Unreachable
from dispatcher_gui.system import oauth, secrets
from dispatcher_gui.system.logins import guard_for
from dispatcher_gui.system.tls import HUNG_UP, verified_context, why_unreachable

if TYPE_CHECKING:
    from imapclient import IMAPClient

T = TypeVar("T")
_SEEN, _FLAGGED, _DELETED, _TRASH = rb"\Seen", rb"\Flagged", rb"\Deleted", rb"\Trash"
_PER_FETCH = 16 * 1000**2
_BUSY = re.compile(r"\[(UNAVAILABLE|LIMIT|INUSE)\]|simultaneous connections|authenticated but not connected")
"""Refusals of a login that aren't about its secret: RFC 5530's, Gmail's and Exchange's."""


class ImapConnection(MailStore):
    """A connection that is kept open between uses."""

    def __init__(self, settings: MailFolderLogin, home: Home) -> None:
        self._settings, self._home = settings, home
        self._client: IMAPClient | None = None
        self._port = settings.port or (993 if settings.security == "tls" else 143)
        self.server = f"The mail server {settings.host}:{self._port}"

    def select(self, writing: bool = False) -> FolderState:
        return self._reconnected(lambda: self._select(writing))

    def _reconnected(self, first_command: Callable[[], T]) -> T:
        if self._client:
            with suppress(UnreachableError):  # servers hang up on idle connections
                return first_command()
        self.close()
        self._run("start a session", lambda _: self._open())
        return first_command()

    def make_folder(self) -> str:
        """Connects if need be, and gives the server's name for the folder, which is made if it is missing."""
        name = self._settings.folder
        return self._reconnected(lambda: self._run(f'make "{name}"', lambda client: _made(client, name)))

    def append(self, message: bytes) -> Outcome:
        from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

        def append(client: "IMAPClient") -> Outcome:
            try:
                client.append(path, message)
            except IMAPClientAbortError:
                raise
            except IMAPClientError as error:
                said = f"{self.server} refused the mail: {_error_text(error)}."
                return Unreachable(said) if "[OVERQUOTA]" in said else Retry(said)
            return Done()

        path = self.make_folder()
        try:
            return self._run("store a mail", append)
        except UnreachableError as error:  # it may have been stored, so this mustn't be repeated for ever
            return Retry(str(error))

    def _select(self, writing: bool) -> FolderState:
        from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

        def select(client: "IMAPClient") -> Any:
            try:
                return client.select_folder(name, readonly=not writing)
            except IMAPClientAbortError:
                raise
            except IMAPClientError as error:
                names = ", ".join(sorted(str(listed) for _, _, listed in client.list_folders())[:30])
                raise SetupError(
                    f'{self.server} can\'t open the folder "{name}" ({_error_text(error)}). Its folders are: {names}.'
                ) from None

        name = self._settings.folder
        state = self._run(f'open "{name}"', select)
        return FolderState(state[b"UIDVALIDITY"], state[b"EXISTS"], state.get(b"UIDNEXT"))

    def _run(self, action: str, work: Callable[["IMAPClient"], T]) -> T:
        from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

        try:
            return work(self._client)
        except (OSError, IMAPClientAbortError, UnicodeError) as error:
            self._disconnect()
            reason = why_unreachable(error, HUNG_UP if isinstance(error, IMAPClientAbortError) else "")
            raise UnreachableError(f"{self.server} {reason}") from None
        except IMAPClientError as error:
            self._disconnect()
            raise UnreachableError(f"{self.server} refused to {action}: {_error_text(error)}.") from None

    def _open(self) -> None:
        from dispatcher_gui.connectors.mail.imap_client import MinimumSpeedImapClient

        settings = self._settings
        context = None if settings.security == "none" else verified_context(settings.ca_file, self._home)
        client = self._client = MinimumSpeedImapClient(
            settings.host,
            self._port,
            ssl=settings.security == "tls",
            ssl_context=context,
            timeout=settings.timeout,
        )
        try:
            client.normalise_times = False
            if settings.security == "starttls":
                if not client.has_capability("STARTTLS"):
                    raise UnreachableError(
                        f"{self.server} doesn't offer STARTTLS. Check the port and the encryption."
                    )
                client.starttls(context)
            self._log_in(client)
        except BaseException:
            self._disconnect()
            raise

    def _log_in(self, client: "IMAPClient") -> None:
        from imapclient.exceptions import IMAPClientAbortError, LoginError

        settings, user = self._settings, self._settings.username
        method, advice = client.oauth2_login, "that the application may read this mailbox by IMAP"
        if settings.token:
            advice = "that the token hasn't expired"
        elif settings.password:
            # Only PLAIN carries a password outside ASCII.
            method = client.plain_login if client.has_capability("AUTH=PLAIN") else client.login
            advice = "the user name and the password"

        def log_in(secret: str) -> None:
            try:
                method(user, secret)
            except LoginError as error:
                if isinstance(error.__context__, IMAPClientAbortError):
                    raise error.__context__ from None
                detail = _error_text(error)
                if _BUSY.search(detail):
                    raise UnreachableError(f"{self.server} can't log {user} in for now: {detail}.") from None
                raise LoginRefusedError(
                    f"{self.server} refused the login of {user}: {detail}. Check {advice}."
                ) from None

        if settings.oauth:
            login = oauth.OAuthLogin(settings.oauth, self._home, user, settings.ca_file, settings.timeout)
            oauth.log_in(login, self.server, log_in)
        else:
            secret = secrets.resolve(settings.token or settings.password, self._home)
            with guard_for(self._home, self.server, user, secret).attempt():
                log_in(secret)

    def unread(self, folder: FolderState, memos: Mapping[str, str], rules: str) -> Iterator[ListedMail]:
        known, _, last = memos.get(POSITION_KEY, "").partition(" ")
        for mail in self._listed(int(last) if known == rules else 0, folder):
            yield mail._replace(memos={POSITION_KEY: f"{rules} {mail.uid}"})

    def holds(self, uid: Uid, folder: FolderState, memos: Mapping[str, str]) -> bool:
        """Another mailbox may use the same UID for another mail, so its content decides."""
        mails = [mail for mail in self._listed(int(uid) - 1, folder) if mail.uid == uid]
        return any(digest_of(raw) in memos for _, raw in self.contents(mails))

    def _listed(self, after: int, folder: FolderState) -> Iterator[ListedMail]:
        """The mails with higher UIDs, oldest first, but for those that are marked as deleted."""
        if not folder.mails or (folder.next_uid and folder.next_uid <= after + 1):
            return
        # In steps, since imaplib refuses a reply line of over a megabyte.
        step, last = 50_000, folder.next_uid
        ranges = [f"{after + 1}:*"]
        if last and folder.mails > step:
            ranges = [f"{start}:{start + step - 1}" for start in range(after + 1, last, step)]
        for span in ranges:
            # "n:*" always includes the last mail, even if that is below n.
            uids = sorted(uid for uid in self._search(span) if uid > after)
            # A server may add unasked updates of a mail's flags, and leave out what was asked for.
            fetched = self._fetch(uids, "RFC822.SIZE", "INTERNALDATE")
            described = {uid: data for uid, data in fetched if data.get(b"RFC822.SIZE") is not None}
            if missed := [uid for uid in uids if uid not in described]:
                self._require_gone(missed)
            for uid, data in sorted(described.items()):
                arrived = data.get(b"INTERNALDATE")
                yield ListedMail(uid, data[b"RFC822.SIZE"], arrived.timestamp() if arrived else 0)

    def _search(self, uids: str) -> list[int]:
        return list(self._run("list the mails", lambda client: client.search(["UID", uids, "UNDELETED"])))

    def _fetch(self, uids: Sequence[Uid], *parts: str) -> Iterator[tuple[Uid, dict[bytes, Any]]]:
        for group in chunked(uids):
            yield from self._run("hand over mails", lambda client: client.fetch(group, parts)).items()  # noqa: B023

    def headers(self, mails: Sequence[ListedMail]) -> dict[Uid, bytes]:
        fetched = self._fetch([mail.uid for mail in mails], "BODY.PEEK[HEADER]")
        return {
            uid: value or b""
            for uid, data in fetched
            for key, value in data.items()
            if key.startswith(b"BODY[")
        }

    def contents(self, mails: Sequence[ListedMail], largest: int = 0) -> Iterator[tuple[ListedMail, bytes]]:
        group: dict[Uid, ListedMail] = {}
        size = 0
        for mail in mails:
            group[mail.uid] = mail
            size += mail.size
            if size >= _PER_FETCH or mail is mails[-1]:
                fetched = {uid: data.get(b"BODY[]") for uid, data in self._fetch([*group], "BODY.PEEK[]")}
                if missed := [uid for uid in group if not fetched.get(uid)]:
                    self._require_gone(missed)
                yield from [(listed, raw) for uid, listed in group.items() if (raw := fetched.get(uid))]
                group, size = {}, 0

    def _require_gone(self, uids: Sequence[Uid]) -> None:
        """A mail that the server failed to give out must not be passed over."""
        self._run("list the mails", lambda client: client.noop())
        present = self.present(uids)
        sizes = {uid: data.get(b"RFC822.SIZE") for uid, data in self._fetch(present, "RFC822.SIZE")}
        if still_there := [uid for uid in present if sizes.get(uid) != 0]:  # 0: it is empty
            raise UnreachableError(
                f"{self.server} lists the mail with UID {still_there[0]}, but won't hand it over."
            )

    def present(self, uids: Sequence[Uid]) -> list[int]:
        return [uid for group in chunked(uids) for uid in self._search(",".join(map(str, group)))]

    def flag(self, uids: Sequence[Uid], on: bool = True) -> None:
        self._mark(uids, _FLAGGED, on)

    def mark_read(self, uids: Sequence[Uid]) -> None:
        self._mark(uids, _SEEN)

    def _mark(self, uids: Sequence[Uid], flag: bytes, on: bool = True) -> None:
        for group in chunked(uids):
            self._run(
                "mark mails",
                lambda client: (client.add_flags if on else client.remove_flags)(group, [flag], silent=True),  # noqa: B023
            )

    def move(self, uids: Sequence[Uid], folder: str) -> None:
        def move(client: "IMAPClient") -> None:
            path = _made(client, folder)
            for group in chunked(self.present(uids)):
                if client.has_capability("MOVE"):
                    client.move(group, path)
                else:
                    client.copy(group, path)
                    self._expunge(group)

        if uids:
            self._run(f'move mails to "{folder}"', move)

    def delete(self, uids: Sequence[Uid]) -> None:
        """Gmail's folders are labels, and expunging only takes one off. There a mail must go to the bin."""

        def delete(client: "IMAPClient") -> None:
            if not client.has_capability("X-GM-EXT-1"):
                return self._expunge(uids)
            # Its name depends on the account's language.
            trash = next((name for flags, _, name in client.list_folders() if _TRASH in flags), None)
            if trash is None:
                raise SetupError(
                    f"{self.server} hides its Trash, so mails can't be deleted. In Gmail's settings, under "
                    "Labels, tick Show in IMAP for Trash (or Bin)."
                )
            return self._expunge(uids) if trash == self._settings.folder else self.move(uids, trash)

        if uids:
            self._run("delete mails", delete)

    def _expunge(self, uids: Sequence[Uid]) -> None:
        def expunge(client: "IMAPClient") -> None:
            # A plain EXPUNGE would also remove mails that someone else has only marked.
            for group in chunked(uids) if client.has_capability("UIDPLUS") else ():
                client.uid_expunge(group)

        self._mark(uids, _DELETED)
        self._run("delete mails", expunge)

    def _disconnect(self) -> None:
        if self._client:
            with suppress(Exception):
                self._client.shutdown()
        self._client = None

    def close(self) -> None:
        if self._client:
            with suppress(Exception):
                self._client.socket().settimeout(0.2)
                self._client.logout()
        self._disconnect()


def _made(client: "IMAPClient", folder: str) -> str:
    path = folder
    if (
        folder.upper() != "INBOX"
        and client.has_capability("NAMESPACE")
        and (personal := client.namespace().personal)
    ):
        prefix, _ = personal[0]  # some servers keep all folders under "INBOX."
        path = prefix + folder.removeprefix(prefix)
    if not client.folder_exists(path):
        client.create_folder(path)
        client.subscribe_folder(path)
    return path


def _error_text(error: Exception) -> str:
    return " ".join(str(error).removeprefix("b'").split())[:300].rstrip(".'")
