"""The `mailbox` source."""

import hashlib
import logging
import re
import time
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from email.message import Message
from fnmatch import fnmatchcase
from functools import cached_property
from typing import ClassVar

import msgspec
from msgspec.structs import replace

from dispatcher_gui.connectors.mail.attachments import Attachment, MailHeading, attachments, heading, parse
from dispatcher_gui.connectors.mail.automatic_mail import AutomaticAnswer, automatic_answer, bounce_in
from dispatcher_gui.connectors.mail.folder_access import FolderAccess
from dispatcher_gui.connectors.mail.settings import MailboxSettings
from dispatcher_gui.connectors.mail.store import POSITION_KEY, ListedMail, MailStore, Uid, digest_of
from dispatcher_gui.model.bounces import Bounce
from dispatcher_gui.model.notification_causes import Notice
from dispatcher_gui.model.packets import Item, State
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.model.units import format_size
from dispatcher_gui.sources.contract import Ending, Found, Look, Source, Taken

log = logging.getLogger(__name__)
_USUAL_SIZE = 4 * 1000**2
"""What a mail of unknown size counts for, which keeps its batch small."""
_SURVEYED = 50
_LIKE_A_PATTERN = re.compile(r"^\^|\.[*+]|\\[d.sw]").search


class _MailReceipt(msgspec.Struct, frozen=True, array_like=True):
    """Which attachment of which mail a packet was made from."""

    validity: int
    uid: Uid
    place: str
    siblings: int
    """How many packets were made of its mail."""
    flagged: bool = False

    def write(self) -> str:
        return msgspec.json.encode(self).decode()


class _MailMemo(msgspec.Struct, frozen=True, array_like=True):
    """What was taken of a mail. Its key, the mail's hash or immutable ID, outlasts a renumbering."""

    validity: int
    uid: Uid
    places: list[str]


class MailboxSource(Source[MailboxSettings]):
    """Takes the attachments of the mails in a mailbox: Microsoft 365, Gmail or any IMAP server."""

    title = "Mailbox"
    settings_model = MailboxSettings
    scan_only_lists = True
    only_reading: ClassVar = {}

    @property
    def address(self) -> str:
        return self._access.address

    @cached_property
    def _access(self) -> FolderAccess:
        return FolderAccess(self.settings, self.context)

    @cached_property
    def _store(self) -> MailStore:
        return self._access.store()

    def problems(self) -> list[str]:
        settings = self.settings
        if settings.after == "archive" and settings.archive_to.casefold() == settings.folder.casefold():
            return ["archive_to can't be the watched folder: its mails would be taken again"]
        return []

    def advice(self) -> list[str]:
        settings = self.settings
        return self._access.advice() + [
            f'{key}: "{text}" looks like a regular expression, but here only * is special. Write * for any text.'
            for key, text in [
                ("subject", settings.subject),
                *[("sender", sender) for sender in settings.sender],
            ]
            if _LIKE_A_PATTERN(text)
        ]

    def _rules(self, validity: int, look: Look) -> str:
        """A digest of the filters. When it changes, the mails that were skipped are read again."""
        settings = self.settings
        filters = settings.sender, settings.subject, settings.inline_pictures
        rules = look.pattern.pattern, *filters, self._largest
        return f"{validity}-{hashlib.sha256(repr(rules).encode()).hexdigest()[:16]}"

    @property
    def _largest(self) -> int:
        return min(self.settings.largest, self.context.spool.limit)

    def scan(self, look: Look) -> Iterable[Found]:
        """Every new mail. `take` finds out which have attachments, since only it can store what it has read."""
        folder = self._store.select()
        return [
            Found(f"mail {mail.uid}", (folder.validity, mail), mail.size or _USUAL_SIZE, mail.arrived)
            for mail in self._store.unread(folder, look.memos, self._rules(folder.validity, look))
        ]

    def survey(self, look: Look) -> Iterator[Found]:
        """The attachments of the latest mails."""
        latest = deque([mail for _, mail in (found.handle for found in self.scan(look))], _SURVEYED)
        small = [mail for mail in latest if mail.size <= self._largest]
        for mail, raw in self._store.contents(small, self._largest):
            if len(raw) > self._largest:
                continue
            message = parse(raw, self.settings.encoding)
            head, answer = heading(message), automatic_answer(message)
            filter_reason = f"it is {answer.value}" if answer else self._filter_reason(head)
            for attachment in self._attachments(message, look):
                why, date = filter_reason or attachment.why, head.date or mail.arrived
                yield Found(attachment.name, None, len(attachment.data or b""), date, why=why, wanted=not why)

    def _filter_reason(self, head: MailHeading) -> str:
        patterns = [*map(_sender_pattern, self.settings.sender)]
        if patterns and not any(_is_like(head.sender, pattern) for pattern in patterns):
            return f"it is from {head.sender or 'no one'}"
        if not _is_like(head.subject, f"*{self.settings.subject}*"):
            return f'its subject is "{head.subject}"'
        return ""

    def take(self, batch: Sequence[Found], look: Look) -> Taken:
        validity, _ = batch[-1].handle
        if self._store.select().validity != validity:
            return Taken()
        mails: list[ListedMail] = [mail for _, mail in (found.handle for found in batch)]
        memos = {key: memo for mail in mails for key, memo in mail.memos.items()}
        is_filtered = self.settings.sender or self.settings.subject
        headers = self._store.headers([mail for mail in mails if is_filtered or mail.size > self._largest])
        heads = {uid: heading(parse(raw, self.settings.encoding)) for uid, raw in headers.items()}
        # Bounces are read whoever they are from.
        unwanted = {
            uid for uid, raw in headers.items() if self._filter_reason(heads[uid]) and not _is_report(raw)
        }
        mails = [mail for mail in mails if mail.uid not in unwanted]
        too_large = f"is over {format_size(self._largest)}. Raise `largest` to take it"
        notices = [
            (mail.uid, self._left_notice(heads[mail.uid], too_large))
            for mail in mails
            if mail.size > self._largest and mail.uid in heads
        ]
        items: list[Item] = []
        bounces: list[Bounce] = []
        small = [mail for mail in mails if mail.size <= self._largest]
        for mail, raw in self._store.contents(small, self._largest):
            key = self._store.memo_key(mail, raw)
            try:
                if not raw:
                    raise ValueError
                is_cut_off = not mail.size and len(raw) > self._largest
                message = parse(raw.partition(b"\r\n\r\n")[0] if is_cut_off else raw, self.settings.encoding)
                head, answer = heading(message), automatic_answer(message)
                if is_cut_off:
                    notices += (
                        [] if self._filter_reason(head) else [(mail.uid, self._left_notice(head, too_large))]
                    )
                    continue
                if answer is AutomaticAnswer.REPORT and (bounce := bounce_in(message, key)):
                    bounces.append(bounce)
                if answer in (AutomaticAnswer.REPORT, AutomaticAnswer.RECEIPT):
                    continue
                files = self._attachments(message, look)
            except Exception:  # whatever a stranger sends, the mails behind it must go on
                why = f"({_described(mail)}) can't be read. Save its attachments by hand"
                notices.append((mail.uid, self._left_notice(None, why)))
                continue
            if self._filter_reason(head):
                continue
            # The second is from before the source was changed from IMAP to the signed-in account.
            memo = look.memos.get(key) or look.memos.get(digest_of(raw))
            earlier = _taken_before(memo, validity, mail.uid)
            wanted = [attachment for attachment in files if not attachment.why]
            unopened = [attachment for attachment in files if attachment.unopened]
            if not answer:
                notices += [(mail.uid, text) for text in self._report_skipped(files, head)]
            new = [attachment for attachment in wanted if attachment.place not in earlier]
            if new and answer:
                why = f"is {answer.value}, so {new[0].name} wasn't taken"
                notices.append((mail.uid, self._left_notice(head, why)))
            elif new:
                places = [*{*earlier, *[attachment.place for attachment in wanted]}]
                memos[key] = msgspec.json.encode(_MailMemo(validity, mail.uid, places)).decode()
                head = head._replace(date=head.date or mail.arrived or None)
                for attachment in new:
                    # A part that couldn't be opened is never done, so its mail is never archived or deleted.
                    receipt = _MailReceipt(validity, mail.uid, attachment.place, len(new) + len(unopened))
                    items.append(self._item(attachment, head, receipt, look))
        rules = self._rules(validity, look)
        about_mails = [
            Notice.about([msgspec.json.encode([rules, uid]).decode()], text) for uid, text in notices
        ]
        return Taken(items, memos, about_mails, bounces=bounces)

    def still_troubled(self, subjects: Collection[str], look: Look) -> Iterable[str]:
        """The mails that are still in the folder. Under other rules they are read again, and reported afresh."""
        rules = self._rules(self._store.select().validity, look)
        decoded = {subject: msgspec.json.decode(subject, type=tuple[str, Uid]) for subject in subjects}
        mails = {uid: subject for subject, (its_rules, uid) in decoded.items() if its_rules == rules}
        return [mails[uid] for uid in self._store.present([*mails]) if uid in mails]

    def _attachments(self, message: Message, look: Look) -> list[Attachment]:
        return attachments(message, look.pattern, self.settings.inline_pictures, self.settings.encoding)

    def _report_skipped(self, files: Sequence[Attachment], head: MailHeading) -> list[str]:
        """Logs the files that don't match, and gives a notification for each that may have been wanted."""
        notices = []
        for attachment in files:
            if attachment.unopened:
                why = f"holds {attachment.name}, which {attachment.why}. Save any files in it by hand"
                notices.append(self._left_notice(head, why))
            elif attachment.why:
                subject = head.subject[:100]
                log.info(
                    'Left %s in the mail "%s" from %s: it %s.',
                    attachment.name,
                    subject,
                    head.sender,
                    attachment.why,
                )
            if "\ufffd" in attachment.name:
                notices.append(
                    f'The mail "{head.subject[:100]}" from {head.sender} holds {attachment.name}, whose '
                    "name is in an unknown text encoding. Set the source's `encoding` to have such names "
                    "read."
                )
        return notices

    def inherit(self, earlier: Mapping[str, str], own: Mapping[str, str]) -> Mapping[str, str]:
        """Every memo but the position, since another mailbox may use the same UIDs for other mails."""
        return {key: memo for key, memo in earlier.items() if key != POSITION_KEY}

    def owns(self, receipt: str, earlier: Mapping[str, str]) -> bool:
        known, folder = msgspec.json.decode(receipt, type=_MailReceipt), self._store.select()
        if self.settings.after == "keep" or folder.validity != known.validity:
            return False
        return self._store.holds(known.uid, folder, earlier)

    def _left_notice(self, head: MailHeading | None, why: str) -> str:
        which = f'The mail "{head.subject[:100]}" from {head.sender}' if head else "A mail"
        return f"{which} {why}. It stays in {self.address}."

    def _item(self, found: Attachment, head: MailHeading, receipt: _MailReceipt, look: Look) -> Item:
        groups = look.pattern.fullmatch(found.name)
        fields = {"sender": head.sender, "sender_name": head.sender_name, "subject": head.subject}
        fields |= groups.groupdict("") if groups else {}
        item = Item(found.name, date=head.date, fields=fields, receipts=(receipt.write(),))
        if found.data is None:
            problem = f"{found.name} is cut short in the mail. Ask {head.sender} to send it again."
            return replace(item, problem=problem)
        file = self.context.spool.hold(found.name, found.data, self.settings.data_type)
        return replace(item, files=(replace(file, encoding=self.settings.encoding),))

    def settle(self, endings: Sequence[Ending]) -> list[str | None]:
        if self.settings.after == "keep":
            return [ending.receipt for ending in endings]
        receipts = [msgspec.json.decode(ending.receipt, type=_MailReceipt) for ending in endings]
        validity, memory = self._store.select(writing=True).validity, self.context.memory
        # After a renumbering a UID may name another mail, so ours is left where it is.
        mails: dict[Uid, list[tuple[_MailReceipt, State]]] = defaultdict(list)
        for receipt, ending in zip(receipts, endings, strict=True):
            if receipt.validity == validity:
                mails[receipt.uid].append((receipt, ending.state))
        uids_by_state: dict[State, list[Uid]] = defaultdict(list)
        for uid, ended in mails.items():
            uids_by_state[self._mail_state(ended)].append(uid)
        done, skipped = uids_by_state[State.DONE], uids_by_state[State.SKIPPED]
        failed = [uid for uid, ended in mails.items() if any(state is State.ERROR for _, state in ended)]
        self._store.flag(failed)
        flagged = [uid for uid in done + skipped if any(receipt.flagged for receipt, _ in mails[uid])]
        self._store.flag(flagged, on=False)
        if self.settings.after == "mark_read":
            self._store.mark_read(done + skipped)
        else:
            deleting = self.settings.after == "delete"
            self._store.move(skipped if deleting else sorted(done + skipped), self.settings.archive_to)
            self._store.delete(done if deleting else [])
        for uid in done + skipped:
            memory.pop(self._tally_key(validity, uid), None)
        return [
            replace(receipt, flagged=True).write() if ending.state is State.ERROR else ending.receipt
            for receipt, ending in zip(receipts, endings, strict=True)
        ]

    def _tally_key(self, validity: int, uid: Uid) -> str:
        return f"mail {self.address} {validity} {uid}"

    def _mail_state(self, ended: Sequence[tuple[_MailReceipt, State]]) -> State:
        """A mail is done or skipped once all its packets are. Until then, the finished ones are remembered."""
        memory, (first, _) = self.context.memory, ended[0]
        key = self._tally_key(first.validity, first.uid)
        before = msgspec.json.decode(memory.get(key, "{}"), type=dict[str, State])
        states = before | {receipt.place: state for receipt, state in ended}
        tally = {place: state for place, state in states.items() if state in (State.DONE, State.SKIPPED)}
        if len(tally) >= first.siblings:
            return State.SKIPPED if State.SKIPPED in tally.values() else State.DONE
        if tally != before:
            memory[key] = msgspec.json.encode(tally).decode()
        return State.WAITING

    def test(self) -> str:
        self.close()
        count = self._store.select().mails
        return (
            f"{self._store.server} accepts the login of {self._access.owner}. "
            f"{self.settings.folder} holds {counted(count, 'mail')}."
        )

    def close(self) -> None:
        if "_store" in vars(self):
            self._store.close()


def _is_report(headers: bytes) -> bool:
    with suppress(Exception):  # whatever a stranger sends, the mails behind it must go on
        return automatic_answer(parse(headers)) is AutomaticAnswer.REPORT
    return False


def _sender_pattern(written: str) -> str:
    """A domain alone stands for everyone there."""
    name, at, domain = written.rpartition("@")
    return written if name or (not at and "*" in written) else f"*@{domain}"


def _is_like(text: str, pattern: str) -> bool:
    """Only * is special, since subjects are full of brackets and question marks."""
    return fnmatchcase(text.casefold(), pattern.casefold().replace("[", "[[]").replace("?", "[?]"))


def _described(mail: ListedMail) -> str:
    if isinstance(mail.uid, int):
        return f"UID {mail.uid}"
    return time.strftime("received %Y-%m-%d %H:%M", time.localtime(mail.arrived))


def _taken_before(written: str | None, validity: int, uid: Uid) -> list[str]:
    """By IMAP, a mail that is put back in the folder gets a higher UID, and is taken again as was meant."""
    if not written:
        return []
    memo = msgspec.json.decode(written, type=_MailMemo)
    is_higher = isinstance(uid, int) and isinstance(memo.uid, int) and uid > memo.uid
    return [] if is_higher and memo.validity == validity else memo.places
