"""Files that are handed in, made into what their profile's source would have given."""

import re
import unicodedata
from pathlib import Path

from msgspec.structs import replace

from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.model import dates
from dispatcher_gui.model.errors import SetupError, printable
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.packets import Item, Kind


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
        raise SetupError(f"{printable(str(path))} can't be read: {error.strerror}.") from None
    with stream:
        return of(spool.copy(name, stream), profile, path.absolute().parent, status.st_mtime)


def of(file: File, profile: Profile | None, folder: Path | None, modified: float | None = None) -> Item:
    """`folder` is where a task packet's relative references start."""
    if profile is None or takes_tasks(profile):
        place = {"packet_folder": printable(str(folder.resolve()))} if folder else {}
        return Item(file.name, (file,), Kind.TASK, modified, place)
    source, groups = profile.source.settings, match(file.name, profile)
    fields = {"folder": ""} if getattr(source, "recursive", False) else {}
    fields |= groups.groupdict("") if groups else {}
    file = replace(file, data_type=getattr(source, "data_type", ""), encoding=getattr(source, "encoding", ""))
    date = dates.decode(file.name, getattr(source, "date_format", ""))
    return Item(file.name, (file,), Kind.DATA, date or modified, fields)
