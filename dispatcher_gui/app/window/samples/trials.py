"""Runs one step on the sample, with the engine's own pipeline. This runs in the sample's process.

Each trial leaves its packets in a folder of its own, so an edit repeats only the steps from there on.
"""

import pickle
import shutil
from collections.abc import Iterator, MutableSequence, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.app.window.samples.descriptions import described
from dispatcher_gui.app.window.samples.results import ARRIVAL, Sample
from dispatcher_gui.engine.workers import worker
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.masked_fields import masked_message
from dispatcher_gui.model.notes import collecting_notes
from dispatcher_gui.model.packets import Kind
from dispatcher_gui.model.recipes import Rules
from dispatcher_gui.model.table_settings import TableSettings
from dispatcher_gui.steps.contract import StepPacket, StepSettings
from dispatcher_gui.steps.fields.step import FieldsStep
from dispatcher_gui.steps.fields.values import with_whole_fields
from dispatcher_gui.steps.pipeline import (
    ConfiguredStep,
    Pipeline,
    SplitResult,
    StepTask,
    finish_part,
    run_until_split,
)
from dispatcher_gui.steps.split.step import Split

_STATE = "state.pickle"
_MOST_SENT = 2_000_000
"""Bytes of parts that go to the window in memory. With more, the parts are written to the disk."""
_progress: MutableSequence[int] = [0, 0]
"""How many parts are done, and how many there are. The window reads it while a step runs."""


class SampleState(Struct, frozen=True):
    """The sample between two steps."""

    whole: StepPacket
    """As it was when it was last in one piece."""
    parts: Sequence[StepPacket] = ()


class Trial(Struct, frozen=True):
    """One step to try on the sample."""

    key: str
    """A digest of all that the result depends on."""
    position: int
    pipeline: Pipeline
    start: int
    end: int
    """It runs the pipeline's steps from `start` to before this. Table steps in a row run as one."""
    given: str | SampleState
    """The key of the trial whose result it starts from, or the file as it arrives."""
    reading: TableSettings | None
    """The source's, which apply to the files of an archive too."""
    previous: str = ""
    """The key of the trial of the step before, whose result is shown if this one fails."""


def start(memory: int, folder: str, progress: MutableSequence[int]) -> None:
    global _progress
    _progress = progress
    worker.start(memory, folder)


def run(trial: Trial, wanted: Sequence[str], folder: Path, rules: Rules, limit: int) -> Sample:
    """`wanted` has the keys of the trials whose results are to be kept."""
    _progress[0] = _progress[1] = 0
    for earlier in folder.iterdir():
        if earlier.name not in wanted or earlier.name == trial.key:
            shutil.rmtree(earlier, ignore_errors=True)
    (own := folder / trial.key).mkdir(exist_ok=True)
    state = _stored(folder / trial.given) if isinstance(trial.given, str) else trial.given
    problem, page_fields = "", state.whole.page_fields
    with collecting_notes() as notes:
        try:
            for start, end in _stretches(trial):
                state = _advanced(state, trial, start, end, rules, Spool(str(own), limit))
            page_fields = state.whole.page_fields
            if page_fields and not state.parts and not trial.pipeline.splits_after(trial.end - 1):
                state = SampleState(with_whole_fields(state.whole))
        except DispatcherError as error:
            problem = masked_message(str(error), state.whole.packet.fields, trial.pipeline.masked_fields)
            if trial.previous and trial.previous != trial.given:
                state = _stored(folder / trial.previous)
        state = replace(state, parts=[*_on_disk(state.parts, own)])
        (own / _STATE).write_bytes(pickle.dumps(state))
        sample = described(trial.position, state.whole, state.parts, trial.pipeline, rules)
    return replace(sample, problem=problem, notes=tuple(notes), page_fields=page_fields)


def _stored(folder: Path) -> SampleState:
    state: SampleState = pickle.loads((folder / _STATE).read_bytes())
    return state


def _stretches(trial: Trial) -> list[tuple[int, int]]:
    """The steps that `unpack` and `split_by` stand for each make parts, so they run one at a time."""
    if trial.position == ARRIVAL:
        return [(start, start + 1) for start in range(trial.end)]
    return [(trial.start, trial.end)]


def _advanced(
    state: SampleState, trial: Trial, start: int, end: int, rules: Rules, spool: Spool
) -> SampleState:
    steps = [*trial.pipeline.steps]
    steps[start] = replace(steps[start], loaded=trial.pipeline.open(start, rules, spool).load())
    if steps[start].kind is FieldsStep and not state.parts:
        # As if a split followed, so that each page's values can be shown even where the pages disagree.
        steps.append(ConfiguredStep(Split, StepSettings()))
    pipeline = replace(trial.pipeline, steps=tuple(steps))
    if state.parts:
        parts: list[StepPacket] = []
        for number, part in enumerate(state.parts):
            _progress[0], _progress[1] = number, len(state.parts)
            parts += finish_part(StepTask(pipeline, part, start, end), rules, spool)
    else:
        task = StepTask(pipeline, state.whole, start, end)
        result = run_until_split(task, rules, spool)
        if not isinstance(result, SplitResult):
            return SampleState(result)
        if not (parts := result.parts):
            raise DispatcherError(
                f"{state.whole.name} has no parts after this step, so nothing would be sent."
            )
    return SampleState(state.whole, [_as_read(part, trial.reading) for part in parts])


def _as_read(part: StepPacket, reading: TableSettings | None) -> StepPacket:
    if reading is None or part.packet.kind is Kind.PART:
        return part
    return part.with_files(*map(reading.describe, part.packet.files))


def _on_disk(parts: Sequence[StepPacket], folder: Path) -> Iterator[StepPacket]:
    if sum(len(file.data or b"") for part in parts for file in part.packet.files) <= _MOST_SENT:
        yield from parts
        return
    for number, part in enumerate(parts):
        files = [_written(file, folder / f"part-{number}-{n}") for n, file in enumerate(part.packet.files)]
        yield replace(part, packet=replace(part.packet, files=tuple(files)))


def _written(file: File, path: Path) -> File:
    if file.data is None:
        return file
    path.write_bytes(file.data)
    return replace(file, data=None, path=str(path))
