"""Turns the texts on a document's pages into its fields."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from itertools import zip_longest

from msgspec.structs import replace

from dispatcher_gui.formats.column_notations import notations_of
from dispatcher_gui.formats.documents import Sheet, held, value_of
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.names import fold
from dispatcher_gui.model.notation import Notation, UnreadableValueError
from dispatcher_gui.model.packets import FIELD_KINDS, OTHER_VALUES
from dispatcher_gui.model.table_options import TableOptions
from dispatcher_gui.steps.contract import PageField, StepPacket
from dispatcher_gui.steps.fields.settings import FieldRule

Texts = Sequence[Sequence[str]]
"""For each page, what was found of one field."""


class DoubtfulText(str):
    """What a scan seems to say, where recognition wasn't sure. It never becomes a field's value."""


class CutNumber(str):
    """What a report's columns hold, where their edge falls between two digits."""

    edges: frozenset[str]
    """Which edges do: "start", "end" or both."""


def key_of(value: str, kind: str) -> str:
    """Equal for values that differ only in letter case, or in zeros after the decimal mark."""
    return value.rstrip("0").rstrip(".") if kind == "number" and "." in value else fold(value)


def page_fields(
    rules: Sequence[FieldRule], found: Sequence[Texts], reading: TableOptions
) -> dict[str, PageField]:
    typed = {rule.name: texts for rule, texts in zip(rules, found, strict=True) if rule.kind != "text"}
    notations = dict(zip(typed, _notations([*typed.values()], reading), strict=True))
    return {
        rule.name: _page_field(rule, texts, notations.get(rule.name))
        for rule, texts in zip(rules, found, strict=True)
    }


def _notations(fields: Sequence[Texts], reading: TableOptions) -> Sequence[Notation]:
    """Each field is judged as a column of one table, so that they settle each other's doubts."""
    columns = [[text for page in texts for text in page] for texts in fields]
    rows = [*zip_longest(*columns, fillvalue="")]
    settings = TableOptions(decimal=reading.decimal, date_order=reading.date_order)
    sheet = Sheet("", [""] * len(columns), held(rows), reading=settings, usual_decimal="")
    return notations_of(sheet) if columns else ()


def _page_field(rule: FieldRule, texts: Texts, notation: Notation | None) -> PageField:
    pages, problems, overflows = [], {}, _overflows(texts)
    for index, page in enumerate(texts):
        values: dict[str, str] = {}
        for text in page:
            value = str(text)
            if isinstance(text, DoubtfulText):
                value, problems[index] = (
                    "",
                    f'the scan seems to say "{text}", but isn\'t clear enough to be sure',
                )
            elif isinstance(text, CutNumber) and text.edges & overflows:
                value = ""
                problems[index] = f'"{text}" is only a piece of the number there. Make its `width` larger'
            elif notation and text:
                try:
                    value = _converted(text, rule.kind, notation)
                except UnreadableValueError as error:
                    value, problems[index] = "", f'"{text}" {error}'
            values.setdefault(key_of(value, rule.kind), value)
        pages.append(tuple(values.values()))
    return PageField(tuple(pages), rule.required, rule.kind, rule.looked_for, problems, rule.after)


def _overflows(texts: Texts) -> frozenset[str]:
    """The edges that are clear on some page. One that cuts digits on every page divides two adjoining values."""
    if not any(isinstance(text, CutNumber) for page in texts for text in page):
        return frozenset()
    both = frozenset(("start", "end"))
    return both - both.intersection(*(getattr(text, "edges", ()) for page in texts for text in page))


def _converted(text: str, kind: str, notation: Notation) -> str:
    value = value_of(text)
    if kind == "number":
        is_stored = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
        return f"{Decimal(str(value)) if is_stored else notation.number(text):f}"
    moment = value if isinstance(value, date) else notation.moment(text)
    is_midnight = isinstance(moment, datetime) and moment.time() == time() and not moment.tzinfo
    return moment.isoformat()[: 10 if is_midnight else None]


def fault_on(index: int, name: str, field: PageField) -> str | None:
    """Why this page's value can't be used. It ends a sentence that starts with the page."""
    if problem := field.problems.get(index):
        return f'the field "{name}" is wrong: {problem}.'
    values = [value for value in field.values[index] if value]
    if len(values) > 1:
        return f'the field "{name}" has two values {field.looked_for}: "{values[0]}" and "{values[1]}".'
    return None


def values_over(pages: Iterable[int], field: PageField) -> dict[str, int]:
    """The different values on these pages, each with the first page that has it. One may be blank."""
    firsts: dict[str, tuple[str, int]] = {}
    for index in pages:
        for value in field.values[index]:
            firsts.setdefault(key_of(value, field.kind), (value, index))
    return dict(firsts.values())


def other_spellings(pages: Iterable[int], field: PageField, value: str) -> list[str]:
    """The ways in which these pages write `value` in another letter case, which matters in a password."""
    written = (each for index in pages for each in field.values[index]) if field.kind == "text" else ()
    return [each for each in dict.fromkeys(written) if each != value and fold(each) == fold(value)]


def with_values(packet: StepPacket, values: Mapping[str, str], others: Mapping[str, list[str]]) -> StepPacket:
    """With `values` in place of its page fields. `others` are the further values where its pages disagree."""
    kinds = {name: field.kind for name, field in packet.page_fields.items() if field.kind != "text"}
    fields: dict[str, object] = {**values}
    for record, entries in (FIELD_KINDS, kinds), (OTHER_VALUES, others):
        earlier = packet.packet.fields.get(record, {})
        if earlier or entries:
            fields[record] = {name: entry for name, entry in earlier.items() if name not in values} | {
                **entries
            }
    return replace(packet.with_fields(fields), page_fields={})


def with_whole_fields(packet: StepPacket, unit: str = "page") -> StepPacket:
    """For a document that isn't split, all of whose pages must agree. `unit` is what its pages are called."""
    values, others = {}, {}
    for name, field in packet.page_fields.items():
        pages = range(len(field.values))
        for index in pages:
            if fault := fault_on(index, name, field):
                raise DispatcherError(f"On {unit} {index + 1:,} of {packet.name}, {fault}")
        found = values_over(pages, field)
        blank = found.pop("", None)
        if len(found) > 1:
            first, second, *_ = (f'"{value}" on {unit} {index + 1:,}' for value, index in found.items())
            raise DispatcherError(
                f'In {packet.name}, the field "{name}" is {first} and {second}. If the file holds several '
                "documents, split it after this step."
            )
        if not found and field.required:
            raise DispatcherError(missing(packet.name, name, field, blank, unit))
        values[name] = next(iter(found), "")
        if spellings := other_spellings(pages, field, values[name]):
            others[name] = spellings
    return with_values(packet, values, others)


def missing(where: str, name: str, field: PageField, blank: int | None, unit: str = "page") -> str:
    """`blank` is a page that has the field's label with no value."""
    why = "nothing was found" if blank is None else f"on {unit} {blank + 1:,} nothing can be read"
    return f'There is no value for the field "{name}" in {where}: {why} {field.looked_for}.'
