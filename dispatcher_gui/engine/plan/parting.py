"""Packets that fall into sub-jobs: an archive's members, and a table's rows for each value of a column.

This runs in the worker processes, since an archive or a table can hang, crash or swell like any conversion.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.formats import building, registry
from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Row, Table, held
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, Spool, split_name
from dispatcher_gui.model.packets import Item, Kind, Packet
from dispatcher_gui.model.recipes import Options, Rules

OTHER_ROWS = "other_rows"
"""The field of a part that holds, for each column on which its rows disagree, a value other than the first."""


class Parting(Struct, frozen=True):
    packet: Packet
    column: str = ""
    """Blank to unpack."""
    options: Options = Options()

    @property
    def name(self) -> str:
        return self.packet.name


def is_archive(file: File) -> bool:
    data_type = registry.type_of(file)
    return bool(data_type) and registry.is_archive(data_type)


def part(job: Parting, rules: Rules, spool: Spool) -> list[Item]:
    return _split(job, rules, spool) if job.column else _unpack(job.packet, rules, spool)


def _unpack(packet: Packet, rules: Rules, spool: Spool) -> list[Item]:
    from dispatcher_gui.formats.archives import rehearse, walk

    items, ration = [], spool.rationing()
    for file in packet.files:
        found = [file]
        if is_archive(file):
            entries = [replace(each, file=ration(each.file)) for each in walk(file, rules, spool, is_archive)]
            if "archive" not in packet.fields:  # or the outermost one has been through all this
                rehearse(entries)
            found = [entry.file for entry in entries]
        for member in found:
            name = member.name.rpartition("/")[2]
            fields = {**_inherited(packet), "archive": file.name, "member": member.name}
            items.append(Item(name, (replace(member, name=name, twin=""),), Kind.DATA, packet.date, fields))
    return items


def _split(job: Parting, rules: Rules, spool: Spool) -> list[Item]:
    from dispatcher_gui.formats.tables import read_table

    packet, groups = job.packet, dict[str, list[Row]]()
    read = ((file, read_table(file, job.options, rules)) for file in packet.files)
    tables = [(file, sheet) for file, sheet in read if sheet.columns]  # an API's empty list has none
    if not tables:
        return []
    first, sheet = tables[0]
    for file, other in tables:
        if other.columns != sheet.columns:
            raise DispatcherError(
                f"{file.name} has other columns than {first.name}, so they can't be split as one."
            )
    keys = sheet.keys
    position = _position(job.column, keys, packet.name)
    for row in (row for _, each in tables for row in each.rows()):
        groups.setdefault(row[position].strip(), []).append(row)
    data_type = registry.type_of(packet.files[0])
    data_type = data_type if data_type not in ("asc", "htm") else "csv"  # these don't read back as they were
    stem, items = packet.fields.get("stem", split_name(packet.name)[0]), []
    options = Options(delimiter=";" if sheet.decimal_comma and data_type == "csv" else "")
    for value, rows in groups.items():
        name = f"{stem}-{value or 'blank'}.{registry.extension(data_type)}"
        table = Table(name, (replace(sheet, batches=held(rows)),))
        file = building.write((table,), data_type, Conversion(name, options, rules, spool))
        fields = {**_inherited(packet), "row": dict(zip(keys, map(str, rows[0]), strict=True))}
        fields[OTHER_ROWS] = _disagreements(keys, rows)
        blank = f'In {packet.name}, "{keys[position]}" is blank in {len(rows):,} of the rows. Correct the original.'
        items.append(Item(name, (file,), Kind.PART, packet.date, fields, problem=None if value else blank))
    return items


def _position(column: str, keys: Sequence[str], name: str) -> int:
    folded = [key.strip().casefold() for key in keys]
    if column in keys:
        return keys.index(column)
    if column.strip().casefold() in folded:
        return folded.index(column.strip().casefold())
    raise DispatcherError(f'{name} has no column "{column}" to split by. Its columns are: {", ".join(keys)}.')


def _disagreements(keys: Sequence[str], rows: Sequence[Row]) -> dict[str, str]:
    others = {}
    for key, (first, *rest) in zip(keys, zip(*rows, strict=True), strict=True):
        usual = first.strip().casefold()
        other = next((cell for cell in rest if cell != first and cell.strip().casefold() != usual), None)
        if other is not None:
            others[key] = str(other)
    return others


def _inherited(packet: Packet) -> dict[str, Any]:
    """But for those of a batch, which speak of the whole."""
    return {
        key: value
        for key, value in packet.fields.items()
        if packet.kind is not Kind.BATCH or key not in _OF_A_BATCH
    }


_OF_A_BATCH = "stem", "ext", "names", "count", "rows"
