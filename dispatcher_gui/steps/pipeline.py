"""Runs a profile's steps on one packet. The functions here are called in the conversion processes.

A packet goes through the steps until one splits it. The parts of a `split` then go through all the later steps
before they are stored, so that one run works from one reading of each list. A file from an archive is stored as it
came, like a file that has just arrived, and goes through the later steps when it is planned.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.model.errors import DispatcherError, UnreachableError, disk_fault, explain
from dispatcher_gui.model.expressions import holds
from dispatcher_gui.model.files import Spool
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.masked_fields import FieldPath
from dispatcher_gui.model.packets import OTHER_ROWS, UNPACKED_BY, Kind, Packet
from dispatcher_gui.model.recipes import Options, Rules
from dispatcher_gui.model.template_cells import ROW_VALUES
from dispatcher_gui.steps.contract import BaseStep, SplitStep, Step, StepContext, StepPacket, StepSettings
from dispatcher_gui.system.secrets import redact


class ConfiguredStep(Struct, frozen=True):
    """One of a profile's steps."""

    kind: type[BaseStep[Any]]
    settings: StepSettings
    number: int = 0
    """From 1. With 0, as for the steps that `unpack` and `split_by` stand for, its errors don't name it."""
    type_name: str = ""
    loaded: Any = None
    """What `BaseStep.load` gave for this run, or the `DispatcherError` that it raised."""

    @property
    def gives_whole_files(self) -> bool:
        return issubclass(self.kind, SplitStep) and self.kind.gives_whole_files

    @property
    def splits_content(self) -> bool:
        return issubclass(self.kind, SplitStep) and not self.kind.gives_whole_files


class Pipeline(Struct, frozen=True):
    """A profile's steps, in a form that can be sent to a conversion process."""

    name: str
    """The profile's."""
    home: Home
    steps: tuple[ConfiguredStep, ...] = ()
    options: Options = Options()
    masked_fields: frozenset[FieldPath] = frozenset()

    def open(self, position: int, rules: Rules, spool: Spool) -> BaseStep[Any]:
        step = self.steps[position]
        if isinstance(step.loaded, DispatcherError):
            raise step.loaded
        before_split = self.splits_after(position)
        context = StepContext(
            self.home, rules, spool, self.options, before_split, step.loaded, self.masked_fields
        )
        return step.kind(step.settings, context)

    @property
    def outage(self) -> UnreachableError | None:
        """What a step couldn't reach as it loaded. No step runs meanwhile, or each try would repeat their work."""
        for step in self.steps:
            if isinstance(step.loaded, UnreachableError):
                return UnreachableError(f"Step {step.number} ({step.type_name}): {step.loaded}")
        return None

    def splits_after(self, position: int) -> bool:
        return any(later.splits_content for later in self.steps[position + 1 :])

    def joined_to(self, step: Step[Any], position: int) -> list[int]:
        """The positions of the next steps, as far as they always apply and `step` can run them with itself."""
        later = range(position + 1, len(self.steps))
        return list(
            takewhile(lambda n: not self.steps[n].settings.when and step.runs_with(self.steps[n].kind), later)
        )

    def task_for(self, packet: Packet) -> "StepTask":
        """A file from an archive starts at the step that unpacked it, since it may be an archive too."""
        unpackers = self.unpackers
        ordinal = packet.fields.get(UNPACKED_BY)
        start = unpackers[ordinal] if isinstance(ordinal, int) and ordinal < len(unpackers) else 0
        return StepTask(self, StepPacket(packet, self.name), start)

    @property
    def unpackers(self) -> list[int]:
        """The positions of the steps that give whole files."""
        return [position for position, step in enumerate(self.steps) if step.gives_whole_files]


class StepTask(Struct, frozen=True):
    """A packet or a part, and the step at which it goes on."""

    pipeline: Pipeline
    packet: StepPacket
    start: int
    end: int | None = None
    """The position of a step before which it stops, for showing the packet as it is there."""

    @property
    def name(self) -> str:
        return self.packet.name

    @property
    def size(self) -> int:
        return sum(file.size for file in self.packet.packet.files)


class SplitResult(Struct, frozen=True):
    """The parts of a packet, and the position of the first step that they have yet to go through."""

    parts: list[StepPacket]
    next_step: int


def load_steps(pipeline: Pipeline, rules: Rules, spool: Spool) -> Pipeline:
    """A step whose loading fails only fails the packets that reach it. For an outage, see `Pipeline.outage`."""
    steps = []
    for position, step in enumerate(pipeline.steps):
        try:
            steps.append(replace(step, loaded=pipeline.open(position, rules, spool).load()))
        except DispatcherError as error:
            kind = UnreachableError if isinstance(error, UnreachableError) else DispatcherError
            steps.append(replace(step, loaded=kind(redact(str(error)))))
    return replace(pipeline, steps=tuple(steps))


def run_until_split(task: StepTask, rules: Rules, spool: Spool) -> StepPacket | SplitResult:
    pipeline, packet = task.pipeline, task.packet
    position, end = task.start - 1, len(pipeline.steps) if task.end is None else task.end
    while (position := position + 1) < end:
        with _labelled_errors(pipeline.steps[position]):
            if not holds(pipeline.steps[position].settings.when, packet.fields):
                packet = _unsplit(packet, pipeline, position)
                continue
            step = pipeline.open(position, rules, spool)
            if isinstance(step, SplitStep) and step.takes(packet):
                parts = list(step.split(packet))
                if not step.gives_whole_files or packet.packet.kind is Kind.PART:
                    return SplitResult(parts, position + 1)
                return SplitResult(
                    [_as_arrival(part, pipeline, position) for part in parts], len(pipeline.steps)
                )
        if isinstance(step, Step):
            joined = [later for later in pipeline.joined_to(step, position) if later < end]
            with _labelled_errors(*pipeline.steps[position : position + 1 + len(joined)]):
                following: list[Any] = [pipeline.open(later, rules, spool) for later in joined]
                packet = step.run_with(following, packet)
            position += len(joined)
    return packet


def _unsplit(packet: StepPacket, pipeline: Pipeline, position: int) -> StepPacket:
    """Once the last split is passed over, what was read page by page must hold for the whole document."""
    if not packet.page_fields or pipeline.splits_after(position):
        return packet
    from dispatcher_gui.steps.fields.values import with_whole_fields

    return with_whole_fields(packet)


def _as_arrival(member: StepPacket, pipeline: Pipeline, position: int) -> StepPacket:
    if position > 0:
        member = member.with_fields({UNPACKED_BY: pipeline.unpackers.index(position)})
    return replace(member, packet=replace(member.packet, kind=Kind.DATA))


def finish_part(task: StepTask, rules: Rules, spool: Spool) -> list[StepPacket]:
    """Takes a part through the remaining steps. If one of them splits it again, its own parts take its place."""
    part = task.packet
    if part.problem:
        return [part]
    try:
        result = run_until_split(task, rules, spool)
    except DispatcherError as error:
        if disk_fault(error):
            raise
        return [replace(part, problem=str(error))]
    if isinstance(result, StepPacket):
        has_new_rows = OTHER_ROWS in result.packet.fields and result.packet.files != part.packet.files
        return [_with_current_rows(result, rules, spool) if has_new_rows else result]
    smaller = (replace(inner, identity=f"{part.identity}/{inner.identity}") for inner in result.parts)
    tasks = (StepTask(task.pipeline, inner, result.next_step, task.end) for inner in smaller)
    return [finished for inner_task in tasks for finished in finish_part(inner_task, rules, spool)]


def _with_current_rows(part: StepPacket, rules: Rules, spool: Spool) -> StepPacket:
    """`row` follows the steps that changed a part's table, and keeps the columns that they dropped."""
    from dispatcher_gui.steps.row_fields import current_row_fields

    current, earlier = current_row_fields(part.packet, rules, spool), part.packet.fields
    if not current:
        return part
    return part.with_fields(
        {
            name: {column: value for column, value in earlier[name].items() if column not in current["row"]}
            | current[name]
            for name in ("row", ROW_VALUES, OTHER_ROWS)
        }
    )


def fields_of_replacement(task: StepTask, rules: Rules, spool: Spool) -> dict[str, Any]:
    """The fields of a part whose file was replaced by hand.

    The new file stands for the finished part, so only the steps that read fields are run on it.
    """
    pipeline, packet = task.pipeline, task.packet
    for position, configured in enumerate(pipeline.steps):
        if not (configured.kind.sets_fields or configured.splits_content):
            continue
        with _labelled_errors(configured):
            if not holds(configured.settings.when, packet.fields):
                continue
            step = pipeline.open(position, rules, spool)
            result = step.run(packet) if isinstance(step, Step) else _only_part(step, packet)
        packet = replace(packet.with_fields(result.packet.fields), page_fields=result.page_fields)
    return packet.packet.fields


def _only_part(step: BaseStep[Any], packet: StepPacket) -> StepPacket:
    assert isinstance(step, SplitStep)
    parts = list(step.split(packet))
    if not parts:
        raise DispatcherError(f"The file that replaced {packet.name} has no rows. Replace it again.")
    if len(parts) > 1 or parts[0].problem:
        wanted = f'have one "{step.key_name}" throughout' if step.key_name else "hold just one part"
        raise DispatcherError(
            f"The file that replaced {packet.name} must {wanted}. To correct the whole original, replace "
            "the file of the packet that this is a part of."
        )
    return parts[0]


@contextmanager
def _labelled_errors(*steps: ConfiguredStep) -> Iterator[None]:
    """Only this process knows the secrets that a step has read, so they are blanked here."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        if disk_fault(error):
            raise
        first, last = steps[0], steps[-1]
        place = (
            f"Step {first.number} ({first.type_name})"
            if first is last
            else f"Steps {first.number} to {last.number}"
        )
        label = f"{place}: " if first.number else ""
        raise DispatcherError(redact(f"{label}{explain(error)}")) from None
