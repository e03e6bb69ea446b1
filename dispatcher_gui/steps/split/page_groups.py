"""Decides which pages make each part. Whatever can't be decided for certain fails the whole file."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import compress, groupby, pairwise
from operator import methodcaller

from dispatcher_gui.formats.paged_files import require_text
from dispatcher_gui.formats.pages.page_view import PageView
from dispatcher_gui.formats.pages.paged_file import PagedFile
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.names import fold
from dispatcher_gui.model.notes import note
from dispatcher_gui.steps.contract import PageField
from dispatcher_gui.steps.fields.labels import Label
from dispatcher_gui.steps.fields.respelled_labels import RespelledLabel
from dispatcher_gui.steps.fields.values import fault_on, key_of

Groups = list[list[int]]
"""The pages of each part, counted from 0."""
_MOST_LISTED = 10
_JOIN_ADVICE = ' If such a page always belongs to the one before, set `unmarked` to "continue".'
_UNPAGED_ADVICE = " The file has no page breaks, so it counts as one page. Set `lines_per_page`."


def by_field(pages: PagedFile, file_name: str, name: str, field: PageField, joins_unmarked: bool) -> Groups:
    blank = _blank_among(pages, [index for index, values in enumerate(field.values) if not values])
    groups: dict[str, list[int]] = {}
    leading: list[int] = []
    current, unmarked = leading, []
    joined: dict[int, str] = {}
    key = ""
    for index, values in enumerate(field.values):
        fault = fault_on(index, name, field)
        if not fault and "" in values:
            fault = f'no value for the field "{name}" can be read {field.looked_for}.'
        if fault:
            advice = _UNPAGED_ADVICE if pages.is_unpaged and len(values) > 1 else ""
            raise _refusal(f"On page {index + 1:,} of {file_name}, {fault}{advice}")
        if values:
            key = key_of(values[0], field.kind)
            current = groups.setdefault(key, [] if groups else leading)
        elif index not in blank and joins_unmarked and groups:
            joined[index] = key
        elif index not in blank:
            unmarked.append(index)
        current.append(index)
    if unmarked:
        advice = "" if joins_unmarked else _JOIN_ADVICE
        raise _refusal(
            f'There is no value for the field "{name}" {field.looked_for} on {listed(unmarked)} of '
            f"{file_name}.{advice}"
        )
    if joined and field.label:
        _require_no_other_value(pages, file_name, field, joined, RespelledLabel(field.label, [*groups]))
    return [*groups.values()]


def _require_no_other_value(
    pages: PagedFile, file_name: str, field: PageField, joined: Mapping[int, str], reader: RespelledLabel
) -> None:
    """`joined` gives each page that has no value the key of the part that it would join."""
    for (index, key), found in zip(joined.items(), pages.read(reader, [*joined]), strict=True):
        for spelling, value in found:
            if key_of(value, field.kind) != key:
                raise _refusal(
                    f'Page {index + 1:,} of {file_name} has "{value}" after "{spelling}", which is nearly the '
                    f'label "{field.label}", so it may not belong to the page before it. To read both '
                    "spellings, use a `pattern`."
                )


def by_count(pages: PagedFile, file_name: str, count: int) -> Groups:
    """Blank pages count, as the backs of sheets do."""
    total = len(pages)
    if pages.is_unpaged:
        raise _refusal(f"{file_name} can't be split by a number of pages.{_UNPAGED_ADVICE}")
    if total % count:
        note(f"The last part of {file_name} has only {total % count:,} of the {count:,} pages.")
    return [[*range(start, min(start + count, total))] for start in range(0, total, count)]


def by_start(pages: PagedFile, file_name: str, text: str, joins_unmarked: bool) -> Groups:
    counts, has_text = zip(*pages.read(partial(_count_on, Label(text))), strict=True)
    if not any(counts):
        require_text(pages, file_name)
        raise _refusal(f'No page of {file_name} has the text "{text}". Check its spelling and capitals.')
    if pages.is_unpaged and counts[0] > 1:
        raise _refusal(f'{file_name} has "{text}" {counts[0]:,} times on one page.{_UNPAGED_ADVICE}')
    starts = [index for index, count in enumerate(counts) if count]
    textless = [index for index in range(len(pages)) if not has_text[index] and not counts[index]]
    blank = _blank_among(pages, textless)
    if early := [index for index in range(starts[0]) if index not in blank]:
        raise _refusal(
            f'In {file_name}, the first "{text}" comes after {listed(early)}, which would then be in no part.'
        )
    if not joins_unmarked and (pictures := [index for index in textless if index not in blank]):
        raise _refusal(
            f"In {file_name}, there is a picture and no text on {listed(pictures)}, so a part may start "
            f"there. If it is a scan, put the step `ocr` before this one.{_JOIN_ADVICE}"
        )
    return [[*range(*span)] for span in pairwise([0, *starts[1:], len(pages)])]


def _count_on(label: Label, page: PageView) -> tuple[int, bool]:
    return len([*label.occurrences(label.view_of(page))]), page.has_text()


def by_separator(pages: PagedFile, file_name: str, separator: str) -> Groups:
    if fold(separator) == "blank":
        dropped = _blank_among(pages, range(len(pages)))
    else:
        marks = pages.read(partial(_has_barcode, fold(separator)))
        dropped = {index for index, is_marked in enumerate(marks) if is_marked}
        backs = [index + 1 for index in sorted(dropped) if index + 1 < len(pages)]
        dropped |= _blank_among(pages, backs)
    if dropped:
        note(f"Separator sheets were left out of {file_name}: {listed(sorted(dropped), most=200)}.")
    else:
        note(f"{file_name} has no separator sheet, and so is one part.")
    return [[*run] for is_dropped, run in groupby(range(len(pages)), dropped.__contains__) if not is_dropped]


def _has_barcode(text: str, page: PageView) -> bool:
    return any(fold(code.strip()) == text for code in page.barcodes())


def _blank_among(pages: PagedFile, indexes: Sequence[int]) -> set[int]:
    return set(compress(indexes, pages.read(methodcaller("is_blank"), indexes)))


def listed(indexes: Sequence[int], most: int = _MOST_LISTED) -> str:
    """Such as "pages 3, 4 and 9"."""
    numbers = [str(index + 1) for index in indexes[:most]]
    if len(indexes) > most:
        numbers.append(f"{len(indexes) - most:,} more")
    return f"pages {', '.join(numbers[:-1])} and {numbers[-1]}" if len(numbers) > 1 else f"page {numbers[0]}"


def _refusal(why: str) -> DispatcherError:
    return DispatcherError(f"{why} The file wasn't split.")
