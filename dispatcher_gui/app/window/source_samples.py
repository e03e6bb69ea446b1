"""What a profile's source would give next, read so that nothing there is claimed, moved or marked."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

from dispatcher_gui.connectors.folder.source import LocalSource
from dispatcher_gui.engine.intake import items
from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.packets import Item
from dispatcher_gui.sources.contract import Look, Source
from dispatcher_gui.system.context import Context

_MAX_ITEMS = 50
"""How many items are looked at, which also limits the files of a batch."""


def sample(profile: Profile, context: Context) -> Item | None:
    """Returns the first item, or for a `batch` profile the first few as one."""
    with closing(samples(profile, context)) as found:
        return next(found, None)


def samples(profile: Profile, context: Context) -> Generator[Item, None, None]:
    """Yields the first few items, each read when it is asked for. A `batch` profile's come as one."""
    if isinstance(profile.source, LocalSource):
        if not profile.source.root.exists():  # The folder is created when the profile starts.
            return
    elif profile.source.only_reading is None:  # a queue gives each message only once
        return
    settings = profile.source.settings.model_copy(update=profile.source.only_reading)
    read_only = replace(profile, source=type(profile.source)(settings, context))
    with closing(read_only.open_source(context)) as source:
        found = islice(_items(source, profile, context), _MAX_ITEMS)
        if not profile.settings.batch:
            yield from found
        elif together := [*found]:
            yield items.as_one_packet(together, profile)[0]


def _items(source: Source[Any], profile: Profile, context: Context) -> Iterable[Item]:
    look, reasons = Look(profile.pattern), []
    for found in islice(source.scan(look), _MAX_ITEMS):
        if isinstance(source, LocalSource):
            yield items.read(source.root / found.name, profile, context.spool)
        elif found.wait:
            reasons.append(f"{found.name}: {found.why}")
        elif found.wanted and (taken := source.take([found], look).items):
            yield from taken
            reasons.append("")
    if reasons and all(reasons):
        raise SetupError(reasons[0])
