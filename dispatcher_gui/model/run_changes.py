"""How a run differs from its profile's last one: in its addresses, and in any count that is far off."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from dispatcher_gui.model.plurals import counted
from dispatcher_gui.model.run_totals import RunTotals

_FAR_OFF_SHARE, _FAR_OFF_LEAST = 0.2, 3
"""A count is far off if it differs by more than this share of the last run's, and by at least this many."""


class RunOutline(Struct, frozen=True):
    """What is remembered of a run that was let go, in order to compare the next one with it."""

    id: int
    name: str
    accepted: float
    totals: RunTotals
    addresses: Mapping[str, Sequence[str]]
    """Each part's recipients, by a digest of its identity."""


class NewAddress(Struct, frozen=True, gc=False):
    """An address that a part didn't go to in the last run."""

    part: int
    name: str
    address: str
    before: Sequence[str]
    """The addresses that the same part had then, and has no longer."""
    was_anothers: bool
    """Another part went to it then, as happens when the rows of a list have slipped."""

    @property
    def remark(self) -> str:
        what = "got a different part last time" if self.was_anothers else "is new"
        return f"{self.address} {what}" + (f" (was {', '.join(self.before)})" if self.before else "")


class RunChanges(Struct, frozen=True):
    """The differences between a run and the last one."""

    last_run: str
    """Its name and date."""
    counts: Sequence[str]
    """A phrase for each count that is far off."""
    new_addresses: Sequence[NewAddress]
    missing_addresses: Sequence[str]
    """Those that the last run went to, and this one doesn't."""

    @property
    def phrases(self) -> list[str]:
        new, missing = len(self.new_addresses), len(self.missing_addresses)
        phrases = [*self.counts]
        phrases += [counted(new, "new address", "new addresses")] if new else []
        phrases += (
            [f"nothing for {counted(missing, 'earlier address', 'earlier addresses')}"] if missing else []
        )
        return phrases

    def __str__(self) -> str:
        return (
            f"Since {self.last_run}: {'; '.join(self.phrases) or 'the same addresses, and similar counts'}."
        )


def compare(last: RunOutline, run: RunOutline, parts: Mapping[str, tuple[int, str]]) -> RunChanges:
    """`parts` has the id and name for each key of `run.addresses`."""
    now = {address.casefold() for addresses in run.addresses.values() for address in addresses}
    then = {address.casefold(): address for addresses in last.addresses.values() for address in addresses}
    new = []
    for identity, addresses in run.addresses.items():
        own = {address.casefold() for address in addresses}
        earlier = {address.casefold(): address for address in last.addresses.get(identity, ())}
        dropped = [address for folded, address in earlier.items() if folded not in own]
        for address in addresses:
            is_known = address.casefold() in then
            # Parts that are split by invoice number are new each time, and go to customers that aren't.
            if address.casefold() not in earlier and (not is_known or identity in last.addresses):
                new.append(NewAddress(*parts[identity], address, dropped, is_known))
    replaced = {address.casefold() for each in new for address in each.before}
    missing = [address for folded, address in then.items() if folded not in now and folded not in replaced]
    title = f"{last.name} of {datetime.fromtimestamp(last.accepted):%Y-%m-%d}"
    return RunChanges(title, [*_far_off(last.totals, run.totals)], new, missing)


def _far_off(last: RunTotals, totals: RunTotals) -> Iterator[str]:
    for (nouns, count), before in zip(totals.figures.items(), last.figures.values(), strict=True):
        difference = abs(count - before)
        if difference >= _FAR_OFF_LEAST and difference > before * _FAR_OFF_SHARE:
            yield f"{counted(count, *nouns)} instead of {before:,}"
