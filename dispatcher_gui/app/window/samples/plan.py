"""Works out the trials for a profile that is being edited, and so may be incomplete or wrong."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from dispatcher_gui.app.window.samples.results import ARRIVAL
from dispatcher_gui.app.window.samples.trials import SampleState, Trial
from dispatcher_gui.engine.plan.table_settings import described_packet
from dispatcher_gui.engine.profiles import Profile, parse_profile
from dispatcher_gui.model.masked_fields import fields_used
from dispatcher_gui.model.packets import Packet
from dispatcher_gui.model.table_settings import FileSourceSettings, TableSettings
from dispatcher_gui.model.validation import InvalidError
from dispatcher_gui.steps.contract import Step, StepPacket
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.file_stamps import file_stamp

READING_KEYS = frozenset(FileSourceSettings.model_fields)
_TABLE_CHOICE = "sheet", "table", "columns"
"""The keys of the first target that say which table of a file the steps read."""
_OWN_KEYS = "name", "pattern", "batch", "unpack", "split_by", "source", "steps"


def tables_of(data: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    """A profile's steps or targets, whatever its file holds under that key."""
    tables = data.get(key)
    return [table if isinstance(table, dict) else {} for table in tables] if isinstance(tables, list) else []


def usable_profile(key: str, data: Mapping[str, Any], context: Context) -> Profile:
    """The profile without its targets, and without whatever else is wrong. Its steps end before a wrong one."""
    usable = {name: data[name] for name in _OWN_KEYS if name in data}
    usable |= {"steps": tables_of(data, "steps"), "poll": "1h"}
    first_target = next(iter(tables_of(data, "targets")), {})
    choice = {name: first_target[name] for name in _TABLE_CHOICE if name in first_target}
    stand_in = {"type": "folder", "path": context.spool.folder}
    usable["targets"] = [stand_in if first_target.get("type") == "sql" else stand_in | choice]
    while True:
        try:
            return parse_profile(key, usable, context)
        except InvalidError as error:
            mended = _without(error.problems[0].where, usable, stand_in)
            if mended == usable:
                raise
            usable = mended


def _without(where: Sequence[str | int], data: dict[str, Any], stand_in: dict[str, Any]) -> dict[str, Any]:
    match where:
        case ["steps", int(position), *_]:
            return data | {"steps": data["steps"][:position]}
        case ["targets", int(), *_] if data["targets"] != [stand_in]:
            return data | {"targets": [stand_in]}
        case [str(key), *_] if key not in ("source", "steps", "targets"):
            return {name: value for name, value in data.items() if name != key}
    source = data["source"] if isinstance(data.get("source"), dict) else {}
    kept = READING_KEYS - {*where} if source.get("type") != "manual" or len(where) > 1 else set()
    return data | {"source": {"type": "manual", **{key: source[key] for key in source if key in kept}}}


def trials_for(profile: Profile, data: Mapping[str, Any], packet: Packet) -> list[Trial]:
    """The first is for the file as it arrives. One follows for each of the usable profile's steps."""
    protected = [str(target.get("protect", "")) for target in tables_of(data, "targets")]
    pipeline = replace(
        profile.pipeline,
        steps=tuple(replace(step, number=0) for step in profile.pipeline.steps),
        masked_fields=frozenset(path for template in protected for path in fields_used(template)),
    )
    settings = profile.source.settings
    reading = settings if isinstance(settings, TableSettings) else None
    packet, shorthands = described_packet(packet, profile), len(pipeline.steps) - len(profile.data["steps"])
    key = _digest(
        packet.uid,
        [(file.data_type, file.encoding, file.reading) for file in packet.files],
        pipeline.options,
        sorted(pipeline.masked_fields),
        [step.settings for step in pipeline.steps[:shorthands]],
    )
    arrived = SampleState(StepPacket(packet, profile.name))
    trials = [Trial(key, ARRIVAL, pipeline, 0, shorthands, arrived, reading)]
    for index in range(shorthands, len(pipeline.steps)):
        step, previous = profile.steps[index], trials[-1]
        waits_for_split = step.sets_fields and pipeline.splits_after(index)
        lists = [*map(file_stamp, step.private_files)]
        key = _digest(previous.key, type(step).__qualname__, step.settings, waits_for_split, lists)
        first = profile.steps[previous.start] if previous.position != ARRIVAL else None
        is_joined = (
            isinstance(first, Step)
            and not first.settings.when
            and index in pipeline.joined_to(first, previous.start)
        )
        start, given = (previous.start, previous.given) if is_joined else (index, previous.key)
        trials.append(
            Trial(key, index - shorthands, pipeline, start, index + 1, given, reading, previous.key)
        )
    return trials


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:24]
