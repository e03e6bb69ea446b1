"""What a user expects of one profile, going by the manual. It uses none of Dispatcher's code.

Four things must hold:

- Whatever arrives is a part's current rows, at a current recipient, in the current wording.
- Nobody gets a part twice, unless `--again` asked for it or a kill left that mail in doubt.
- While the profile has an `approve` step, whatever arrives is just what was shown at an approval.
- When Dispatcher calls a file done, each of its rows has reached each of its recipients.

A stopped or deleted profile, and a discarded packet, have no current recipients.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace

MAIL_CONNECTIONS = 2
AGAIN, LEAVE = "--again", "--leave"


@dataclass(frozen=True, order=True)
class Row:
    """Its number is unique in a scenario. Its account is the key of its part, and its contact is its owner."""

    file: str
    number: int
    account: str
    contact: str

    def __repr__(self):
        return f"{self.file}:{self.number}:{self.account}:{self.contact}"


@dataclass(frozen=True)
class Target:
    """`id` is never written in the profile. `site` is a folder or a mail domain that no other target uses."""

    id: int
    type: str
    site: str
    by_contact: bool
    has_template: bool
    name: str | None = None
    skipped_contact: str | None = None

    def recipient_of(self, row):
        if row.contact == self.skipped_contact:
            return None
        # A mail's new address is a new recipient, but a folder that has moved is not.
        domain = self.site if self.type == "email" else None
        return Recipient(self.id, domain, row.contact if self.by_contact else "office")


@dataclass(frozen=True)
class Recipient:
    """One who must have a part once."""

    target: int
    mail_domain: str | None
    contact: str


@dataclass(frozen=True)
class Setup:
    """One version of the profile and its template. A step that changes or holds rows belongs here too."""

    targets: tuple
    wording: int
    approves: bool = False
    extra_field: bool = False
    """An edit to the steps that changes no output."""

    def recipients_of(self, rows):
        return {target.recipient_of(row) for target in self.targets for row in rows} - {None}


@dataclass(frozen=True)
class Arrival:
    """A mail or a file, as its recipient found it."""

    site: str
    contact: str
    rows: tuple
    wording: int | None
    edition: int | None
    """Of its owner's row in the list."""
    message_id: str | None = field(default=None, compare=False)


def numbers(rows):
    return sorted(row.number for row in rows)


@dataclass
class Part:
    """The rows of one account in a file. A plain file has one part."""

    rows: tuple
    received: dict = field(default_factory=dict)
    """The latest arrival at each recipient."""
    may_go: bool = True
    is_owed: bool = True
    """Its file may not be called done."""
    is_finished: bool = False
    is_discarded: bool = False
    may_repeat: set = field(default_factory=set)
    superseded: set = field(default_factory=set)
    """The recipients whose copies `--again` has written off, although it may have no target for them."""
    left_as: tuple | None = None
    """Its rows when `--leave` was last given."""
    excused: set = field(default_factory=set)
    """The targets that need not get it again, because of `--leave`."""
    has_new_list_row: bool = False

    def lacking(self, setup):
        """The recipients who haven't had its current rows."""
        return {
            recipient
            for recipient in setup.recipients_of(self.rows)
            if recipient.target not in self.excused
            and (
                recipient not in self.received or numbers(self.received[recipient].rows) != numbers(self.rows)
            )
        }

    def discard(self):
        self.may_go, self.is_owed, self.is_discarded = False, False, True

    def follow_list(self):
        """A discarded part has changed if its row in the list has, unless the steps had read that row already."""
        if self.is_discarded and self.has_new_list_row:
            self.may_go, self.is_finished = True, False

    def correct(self, rows, setup, decision, is_whole_file):
        """The table in docs/reference/corrections.md."""
        is_edited, self.rows = rows != self.rows, rows
        if not self.received:
            if is_edited or not self.is_discarded:
                self.is_owed = self.is_owed or is_edited
                self.may_go, self.is_finished, self.is_discarded = True, False, False
            return
        if rows != self.left_as:
            self.excused = set()
        is_compared = is_whole_file or is_edited
        served = {recipient.target for recipient in self.received}
        copies = [self.received[recipient] for recipient in {*self.received} - self.superseded]
        has_new_rows = any(numbers(copy.rows) != numbers(rows) for copy in copies)
        has_new_recipient = any(each.mail_domain or each.target in served for each in self.lacking(setup))
        has_changed = (
            has_new_rows or (self.is_finished and has_new_recipient and is_compared)
        ) and rows != self.left_as
        may_have_changed = any(each.rows != rows for each in self.received.values()) or (
            self.is_finished and setup.recipients_of(rows) - {*self.received}
        )
        if decision == LEAVE:
            self.left_as, self.excused = rows, served
            self.may_go = self.is_owed = not self.is_finished and not self.is_discarded
        elif decision == AGAIN and may_have_changed:
            self.may_go, self.may_repeat = True, {*self.received}
            if has_changed:
                self.superseded = {*self.received}
            is_still_owed = self.is_owed and not self.is_finished
            self.is_owed, self.is_finished = (has_changed or is_still_owed) and not self.is_discarded, False
        elif has_changed:
            self.may_go, self.is_owed = False, not self.is_discarded
        elif self.is_finished:
            self.is_owed = False
        else:
            self.may_go = not self.is_discarded or is_edited


@dataclass
class File:
    """A file that was dropped. `rows` are those in the original, which may have been corrected since."""

    name: str
    rows: list
    parts: dict = field(default_factory=dict)
    """By account. Those that a correction has removed stay, since they may come back."""
    decisions: dict = field(default_factory=dict)
    """The resubmits that the engine may not have taken up yet, by account. None stands for the whole file."""
    is_released: bool = False
    """It may be sent although its profile is deleted."""

    def rows_by_account(self):
        groups = defaultdict(list)
        for row in sorted(self.rows):
            groups[row.account].append(row)
        return {account: tuple(rows) for account, rows in groups.items()}


class Model:
    """Is told what the user does and what arrives, and raises AssertionError at a broken promise."""

    def __init__(self, kind, setup):
        self.kind, self.setup = kind, setup
        self.files = {}
        self.is_stopped = self.is_deleted = False
        self._staged = {}
        """Hidden files that a kill has left in a target's folder, which may still land, and their recipients."""
        self._in_doubt = {}
        """For each mail that a killed engine sent: how many repeats that kill still allows, in a shared list."""
        self._interrupted_setups = []
        self._approved = set()

    def add_file(self, name, rows):
        file = self.files[name] = File(name, rows)
        file.parts = {account: Part(rows) for account, rows in file.rows_by_account().items()}

    def resubmit(self, file, account, decision):
        file.decisions[account] = LEAVE if self.kind == "plain" else decision
        file.is_released = self.is_deleted

    def approve(self, shown):
        self._approved.update(shown)

    def withdraw_approval(self, file, account):
        own = {
            each
            for each in self._approved
            if (each.rows[0].file, each.rows[0].account) == (file.name, account)
        }
        self._approved -= own

    def edit_list(self, account):
        for file in self.files.values():
            if account in file.parts:
                file.parts[account].has_new_list_row = True

    def discard(self, file, account):
        for part in [file.parts[account]] if account else file.parts.values():
            part.discard()
        if not account:
            file.decisions.clear()

    def is_held(self, file):
        return not file.is_released if self.is_deleted else self.is_stopped

    def observe(self, arrivals, staged, states, is_cut_short, was_killed):
        """After an engine has run. `states` has what `list` says, by file and account, or None for the file."""
        active = [file for file in self.files.values() if not self.is_held(file)]
        for file in active:
            if file.decisions:
                self._take_up_resubmit(file)
        repeats = [MAIL_CONNECTIONS]
        for arrival in arrivals:
            recipient = self._receive(arrival)
            if was_killed and recipient.mail_domain:
                self._in_doubt[recipient, arrival.rows[0].file, arrival.rows[0].account] = repeats
        for arrival in staged:
            if arrival not in self._staged and (recipient := self._wanted_by(arrival)):
                self._staged[arrival] = recipient
        if is_cut_short:
            self._interrupted_setups.append(self.setup)
        for file in self.files.values():
            self._check_states(file, states)
            has_ended = states.get((file.name, None)) in ("done", "skipped", "error")
            if file in active and (has_ended or not is_cut_short):
                file.decisions.clear()
        if not is_cut_short and not staged and not self.is_stopped and not self.is_deleted:
            self._interrupted_setups.clear()

    def _take_up_resubmit(self, file):
        corrected = file.rows_by_account()
        for account, rows in corrected.items():
            if account not in file.parts:
                file.parts[account] = self._renamed_part(file, rows, corrected) or Part(rows)
            decision = file.decisions.get(account) or file.decisions.get(None)
            file.parts[account].correct(rows, self.setup, decision, None in file.decisions)
            file.parts[account].follow_list()
        for account in {*file.parts} - {*corrected}:
            part = file.parts[account]
            part.rows, part.may_go, part.is_owed = (), False, False

    def _renamed_part(self, file, rows, corrected):
        """A delivered part whose rows have only got another key."""
        for account in {*file.parts} - {*corrected} if self.kind == "split" else ():
            for arrival in file.parts[account].received.values():
                if tuple(replace(row, account=rows[0].account) for row in arrival.rows) == rows:
                    return file.parts.pop(account)
        return None

    def _wanted_by(self, arrival):
        """The recipient who should get just this now, if there is one."""
        file = self.files[arrival.rows[0].file]
        part = file.parts.get(arrival.rows[0].account)
        if self.is_held(file) or not part or not part.may_go or arrival.rows != part.rows:
            return None
        if self.setup.approves and arrival not in self._approved:
            return None
        found = arrival.site, arrival.contact, arrival.wording
        for target in self.setup.targets:
            recipient, *others = {target.recipient_of(row) for row in part.rows}
            wording = self.setup.wording if target.has_template else None
            if recipient and not others and (target.site, recipient.contact, wording) == found:
                return recipient
        return None

    def _receive(self, arrival):
        name, account = arrival.rows[0].file, arrival.rows[0].account
        part = self.files[name].parts.get(account)
        recipient = self._staged.pop(arrival, None) or self._wanted_by(arrival)
        assert recipient, f"sent, but stopped, unapproved, outdated or misaddressed: {arrival}\n{part}"
        if recipient in part.may_repeat:
            part.may_repeat.remove(recipient)
        elif recipient in part.received:
            repeats = self._in_doubt.pop((recipient, name, account), [0])
            repeats[0] -= 1
            assert repeats[0] >= 0, f"repeated unasked: {arrival}\n{part}"
            before = part.received[recipient]
            assert before.rows != arrival.rows or before.message_id == arrival.message_id, (
                f"repeated with another Message-ID: {arrival}"
            )
        part.received[recipient] = arrival
        part.superseded.discard(recipient)
        return recipient

    def _check_states(self, file, states):
        is_done = states.get((file.name, None)) in ("done", "skipped")
        for account, part in file.parts.items():
            state = states.get((file.name, None if self.kind == "plain" else account))
            # What was under way at a kill is finished as it was planned.
            if part.may_go and not all(map(part.lacking, [self.setup, *self._interrupted_setups])):
                part.is_owed = False
            if state in ("done", "skipped") and not part.is_owed and not self._awaits_engine(file, states):
                part.is_finished, part.may_go, part.may_repeat = True, False, set()
            assert not (is_done and part.is_owed), (
                f"{file.name} is called done, but {part.lacking(self.setup)} lack {part}"
            )

    def _awaits_engine(self, file, states):
        return file.decisions and states.get((file.name, None)) in ("queued", "running")
