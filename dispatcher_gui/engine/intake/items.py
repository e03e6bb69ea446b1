"""Items that don't come straight from a source: files that are handed in, and batches."""

import dataclasses
import re
import unicodedata
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from dispatcher_gui.engine.profiles import Profile, Profiles
from dispatcher_gui.model import dates
from dispatcher_gui.model.errors import printable, unreadable_file
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.packets import Item, Kind
from dispatcher_gui.system.context import Context


def takes_tasks(profile: Profile | None) -> bool:
    return profile is None or not profile.source.needs_targets


def match(name: str, profile: Profile) -> re.Match[str] | None:
    return profile.pattern.fullmatch(unicodedata.normalize("NFC", name))


def read(path: Path, profile: Profile | None, spool: Spool) -> Item:
    name = printable(path.name)
    try:
        status = path.stat()
        spool.check_size(name, status.st_size)
        stream = open(path, "rb")  # noqa: SIM115 (a failure to write the copy is not this file's fault)
    except OSError as error:
        raise unreadable_file(path, error) from None
    with stream:
        return of(spool.copy(name, stream), profile, path.absolute().parent, status.st_mtime)


def of(file: File, profile: Profile | None, folder: Path | None, modified: float | None = None) -> Item:
    """The item for a file that is handed to a profile. `folder` is where a task packet's relative references start."""
    if profile is None or takes_tasks(profile):
        place = {"packet_folder": printable(str(folder.resolve()))} if folder else {}
        return Item(file.name, (file,), Kind.TASK, modified, place)
    source, groups = profile.source.settings, match(file.name, profile)
    fields: dict[str, object] = {"folder": ""} if getattr(source, "recursive", False) else {}
    fields |= groups.groupdict("") if groups else {}
    if profile.settings.batch:  # it goes alone, but its targets are written for a batch
        fields |= {"count": 1, "names": [file.name]}
    data_type, encoding = getattr(source, "data_type", ""), getattr(source, "encoding", "")
    if not file.generated:
        file = replace(file, data_type=data_type or file.data_type, encoding=encoding or file.encoding)
    date = dates.decode(file.name, getattr(source, "date_format", ""), modified)
    return Item(file.name, (file,), Kind.DATA, date or modified, fields)


def as_one_packet(items: Sequence[Item], profile: Profile) -> list[Item]:
    """Joins items for a `batch` profile. An item that couldn't be read stays separate, and fails by itself."""
    readable = [item for item in items if not item.problem]
    if not readable:
        return [*items]
    fields = {**readable[0].fields, "stem": profile.name, "ext": "", "count": len(readable)}
    fields["names"] = [item.name for item in readable]
    if "row" in fields:
        fields["rows"] = [item.fields["row"] for item in readable]
    files = tuple(file for item in readable for file in item.files)
    receipts = tuple(receipt for item in readable for receipt in item.receipts)
    combined = Item(profile.name, files, Kind.BATCH, readable[-1].date, fields, receipts)
    return [combined, *(item for item in items if item.problem)]


def hand_over(profiles: Profiles, name: str, file: File) -> tuple[str, Item]:
    """`Context.hand_over`, for these profiles."""
    profile = profiles.require(profiles.find_receiver(name))
    return profile.name, replace(of(file, profile, None), profile=profile.key)


def among(context: Context, profiles: Profiles) -> Context:
    """The context, knowing of these profiles."""
    return dataclasses.replace(context, watched=profiles.watched, hand_over=partial(hand_over, profiles))
