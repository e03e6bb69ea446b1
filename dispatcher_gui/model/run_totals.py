"""What a run sends, in figures. Preview, the approval and the question before a first start all count this way."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from dispatcher_gui.model.files import split_name
from dispatcher_gui.model.plurals import counted

MAIL, PRINT = "email", "printer"
"""The types of target whose messages are counted under their own names."""


class MessageOutline(Struct, frozen=True, gc=False):
    """Where one message goes, and how many pages its outputs have."""

    target: str
    type: str
    recipients: Sequence[str]
    pages: int = 0


class RunTotals(Struct, frozen=True):
    """The numbers of a run's parts, pages and messages."""

    parts: int = 0
    """Those with something to send. It is 0 for a file that isn't split."""
    pages: int = 0
    """A part that goes to several targets counts once, by its longest message."""
    mails: int = 0
    prints: int = 0
    others: int = 0
    """The messages to every other kind of target."""
    deliveries: int = 0
    """A message is a delivery for each of its recipients."""

    @classmethod
    def of(cls, packets: Iterable[Sequence[MessageOutline]], is_split: bool) -> "RunTotals":
        """`packets` has the messages of each part, or those of the one file."""
        sending = [messages for messages in packets if messages]
        every = [message for messages in sending for message in messages]
        types = Counter(message.type for message in every)
        return cls(
            parts=len(sending) if is_split else 0,
            pages=sum(map(pages_of, sending)),
            mails=types[MAIL],
            prints=types[PRINT],
            others=len(every) - types[MAIL] - types[PRINT],
            deliveries=sum(len(message.recipients) or 1 for message in every),
        )

    @property
    def figures(self) -> dict[tuple[str, str], int]:
        """Each figure, by what it counts in the singular and the plural."""
        other = "other " if self.mails or self.prints else ""
        return {
            ("part", "parts"): self.parts,
            ("page", "pages"): self.pages,
            ("mail", "mails"): self.mails,
            ("print", "prints"): self.prints,
            (f"{other}delivery", f"{other}deliveries"): self.others,
        }

    def __str__(self) -> str:
        return (
            ", ".join(counted(count, *nouns) for nouns, count in self.figures.items() if count) or "nothing"
        )


def pages_of(messages: Iterable[MessageOutline]) -> int:
    return max((message.pages for message in messages), default=0)


def places_of(messages: Iterable[MessageOutline]) -> list[str]:
    """The recipients, and the names of the targets that have none."""
    places = [place for message in messages for place in message.recipients or (message.target,)]
    return [*dict.fromkeys(places)]


def part_key(name: str, whole: str) -> str:
    """What tells a part from the others of the file `whole`: "0041" for statements-0041.pdf.

    It is taken from the name, because a part's identity may be a password or a digest, and its name never is.
    """
    lead = f"{split_name(whole)[0]}-"
    return (split_name(name)[0][len(lead) :] if name.startswith(lead) else "") or name
