"""Splits a PDF, text report or scan into parts, each with its own file, fields and identity."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from dispatcher_gui.formats.paged_files import pages_in
from dispatcher_gui.formats.pages.page_view import PageView
from dispatcher_gui.formats.pages.paged_file import PagedFile
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import split_name
from dispatcher_gui.model.loose_names import find_name
from dispatcher_gui.model.names import fit_name, without_separators
from dispatcher_gui.steps.contract import PageField, StepContext, StepPacket
from dispatcher_gui.steps.fields.values import (
    fault_on,
    key_of,
    missing,
    other_spellings,
    values_over,
    with_values,
)
from dispatcher_gui.steps.split import page_groups
from dispatcher_gui.steps.split.page_groups import Groups, listed
from dispatcher_gui.steps.split.settings import SplitSettings

_LONGEST_VALUE_IN_NAME = 80


def split_pages(packet: StepPacket, settings: SplitSettings, context: StepContext) -> Iterator[StepPacket]:
    lines_per_page = settings.lines_per_page or packet.lines_per_page
    pages = pages_in(packet.file, context.rules, context.spool, lines_per_page)
    if any(len(field.values) != len(pages) for field in packet.page_fields.values()):
        raise DispatcherError(
            f"{packet.name} doesn't have the same pages as when its fields were read. Put the step "
            "`fields` straight before `split`, and give both the same `lines_per_page`."
        )
    key = _key_field(packet, settings.by) if settings.by else ""
    groups = groups_of(pages, packet.name, settings, key, packet.page_fields.get(key))
    if not groups:
        raise DispatcherError(f"{packet.name} has only blank pages or separator sheets, and so has no parts.")
    parts = [_with_own_fields(packet, group) for group in groups]
    endings = [str(number).zfill(len(str(len(parts)))) for number in range(1, len(parts) + 1)]
    if key:
        values = [part.packet.fields[key] for part in parts]
        identities = [key_of(value, packet.page_fields[key].kind) for value in values]
        endings = endings if context.is_password(key) else values
    else:
        identities = _identities(parts, packet.page_fields, groups, pages)
    stem = split_name(packet.name)[0]
    names = [
        fit_name(f"{stem}.{pages.extension}", f"-{without_separators(end)[:_LONGEST_VALUE_IN_NAME]}")
        for end in endings
    ]
    files, ration = pages.parts(zip(names, groups, strict=True)), context.spool.rationing()
    for part, identity, file in zip(parts, identities, files, strict=True):
        yield part.part(file.name, ration(file), identity, {}, part.problem)


def _key_field(packet: StepPacket, by: str) -> str:
    names = [*packet.page_fields]
    if found := find_name(by, names):
        return found
    known = f"The fields that were read from its pages are: {', '.join(names)}." if names else ""
    advice = known or "Add a step `fields` that reads it, before the step `split`."
    raise DispatcherError(f'{packet.name} has no field "{by}" to split by. {advice}')


def groups_of(
    pages: PagedFile, file_name: str, settings: SplitSettings, key: str, field: PageField | None
) -> Groups:
    """`key` and `field` are the name and the values of the field to split by, if there is one."""
    joins_unmarked = settings.unmarked == "continue"
    if field:
        return page_groups.by_field(pages, file_name, key, field, joins_unmarked)
    if settings.pages:
        return page_groups.by_count(pages, file_name, settings.pages)
    if settings.starts_at:
        return page_groups.by_start(pages, file_name, settings.starts_at, joins_unmarked)
    return page_groups.by_separator(pages, file_name, settings.separator)


def _with_own_fields(whole: StepPacket, group: Sequence[int]) -> StepPacket:
    """A field has the first value on the part's pages. Another value, or its label with none, is recorded."""
    values, others, problems = {}, {}, []
    for name, field in whole.page_fields.items():
        faults = ((index, fault_on(index, name, field)) for index in group)
        problems += [f"On page {index + 1:,} of {whole.name}, {fault}" for index, fault in faults if fault]
        found = values_over(group, field)
        first, *rest = sorted(found, key=lambda value: not value) or [""]
        values[name] = first
        if rest := rest + other_spellings(group, field, first):
            others[name] = rest
        if not first and field.required:
            problems.append(missing(f"{listed(group)} of {whole.name}", name, field, found.get("")))
    return replace(with_values(whole, values, others), problem=next(iter(problems), None))


def _identities(
    parts: Sequence[StepPacket], fields: Mapping[str, PageField], groups: Groups, pages: PagedFile
) -> list[str]:
    """Each part is known by as few of its fields as tell it from the others, or else by its content.

    So a part in which an amount was corrected is still the same part, if its number was read before the amount.
    """
    identities, so_far = [""] * len(parts), [""] * len(parts)
    for name, field in fields.items():
        keys = [key_of(part.packet.fields[name], field.kind) for part in parts]
        so_far = [f"{earlier}{name}={key};" for earlier, key in zip(so_far, keys, strict=True)]
        counts = Counter(so_far)
        for position, (key, candidate) in enumerate(zip(keys, so_far, strict=True)):
            if key and counts[candidate] == 1 and not identities[position]:
                identities[position] = candidate
    unknown = [position for position, identity in enumerate(identities) if not identity]
    indexes = [index for position in unknown for index in groups[position]]
    digests, copies = dict(zip(indexes, pages.read(_digest, indexes), strict=True)), Counter[str]()
    for position in unknown:
        digest = hashlib.sha256(b"".join([digests[index] for index in groups[position]])).hexdigest()[:32]
        copies[digest] += 1
        identities[position] = digest if copies[digest] == 1 else f"{digest} copy {copies[digest]}"
    return identities


def _digest(page: PageView) -> bytes:
    return hashlib.sha256(page.content()).digest()
