"""What a notification is about. It is resolved once that has gone."""

from collections.abc import Iterable
from enum import StrEnum


class Cause(StrEnum):
    """The kinds of cause. The ledger stores one, followed by a detail where several of a kind can stand."""

    FAILED = "failed"
    HELD = "held"
    HELD_AT_RESTORE = "held at restore"
    UNSENT = "unsent"
    """A profile was deleted with packets unsent."""
    OUTAGE = "outage"
    RESTART = "restart"
    """A setting takes effect only at the next start."""
    KEY = "key"
    SOURCE = "source"
    """Something at a source can't be taken."""
    BROKEN = "broken"
    NOTHING_CAME = "nothing came"
    SLOW_PATTERN = "slow pattern"
    COMPETITORS = "competitors"

    def of(self, detail: str) -> str:
        return f"{self}: {detail}"

    def detail_in(self, stored: str) -> str:
        return stored.removeprefix(self.of(""))


class Notice(str):
    """The words of a source's notification, with the things that it is about, as `Source.still_troubled` gets them."""

    subjects: tuple[str, ...] = ()

    @classmethod
    def about(cls, subjects: Iterable[str], text: str) -> "Notice":
        notice = cls(text)
        notice.subjects = tuple(subjects)
        return notice
