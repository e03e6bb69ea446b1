"""Has the conversion processes run a profile's steps on a batch of packets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.engine.workers.worker_pool import WorkerPool
from dispatcher_gui.model.errors import DiskError, DispatcherError
from dispatcher_gui.model.packets import Item, Packet
from dispatcher_gui.steps import pipeline
from dispatcher_gui.steps.contract import BaseStep, StepPacket
from dispatcher_gui.steps.pipeline import Pipeline, SplitResult, StepTask
from dispatcher_gui.system.context import Context


class StepOutcome(Struct, frozen=True):
    """What the steps made of one packet: a packet for the targets, its parts, or an error."""

    result: Packet | tuple[Item, ...] | DispatcherError
    notes: tuple[str, ...] = ()


@dataclass
class StepRunner:
    """Runs the steps for one batch. The lists that they look in are read once for it."""

    steps: Pipeline
    workers: WorkerPool
    context: Context

    @cached_property
    def _loaded(self) -> Pipeline:
        if all(step.kind.load is BaseStep.load for step in self.steps.steps):
            return self.steps
        return self.workers.call(pipeline.load_steps, self.steps, self.context)

    def run(self, packets: Sequence[Packet]) -> list[StepOutcome]:
        try:
            tasks = [self._loaded.task_for(packet) for packet in packets]
        except DispatcherError as error:
            return [StepOutcome(error)] * len(packets)
        if outage := self._loaded.outage:
            return [StepOutcome(outage)] * len(packets)
        outcomes = []
        for result, notes in self.workers.start(pipeline.run_until_split, tasks, _size, self.context)():
            if isinstance(result, SplitResult):
                outcomes.append(self._finished_parts(result, notes))
            else:
                outcomes.append(
                    StepOutcome(result.packet if isinstance(result, StepPacket) else result, (*notes,))
                )
        return outcomes

    def _finished_parts(self, split: SplitResult, notes: Sequence[str]) -> StepOutcome:
        if split.next_step == len(self.steps.steps):
            return StepOutcome(tuple(map(_as_item, split.parts)), (*notes,))
        tasks = [StepTask(self._loaded, part, split.next_step) for part in split.parts]
        results = self.workers.start(pipeline.finish_part, tasks, _size, self.context)()
        parts: list[StepPacket] = []
        all_notes = dict.fromkeys(notes)
        for part, (result, its_notes) in zip(split.parts, results, strict=True):
            if isinstance(result, DiskError):
                return StepOutcome(result)
            parts += [replace(part, problem=str(result))] if isinstance(result, DispatcherError) else result
            all_notes |= dict.fromkeys(its_notes)
        return StepOutcome(tuple(map(_as_item, parts)), tuple(all_notes)[:_MOST_NOTES])

    def fields_of_replacement(self, part: Packet) -> dict[str, Any]:
        task = self._loaded.task_for(part)
        return self.workers.call(pipeline.fields_of_replacement, task, self.context)


_MOST_NOTES = 50
_size = attrgetter("size")


def _as_item(part: StepPacket) -> Item:
    packet = part.packet
    return Item(
        packet.name,
        packet.files,
        packet.kind,
        packet.date,
        packet.fields,
        problem=part.problem,
        identity=part.identity,
    )
