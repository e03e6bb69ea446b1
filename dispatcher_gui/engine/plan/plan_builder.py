"""The plan for one packet. It touches no target, so `check` and the preview use it as the engine does."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from dispatcher_gui.engine.plan import addresses
from dispatcher_gui.engine.plan.finishings import Finishings
from dispatcher_gui.engine.plan.step_runner import StepOutcome, StepRunner
from dispatcher_gui.engine.plan.table_settings import described_packet, described_reference
from dispatcher_gui.engine.profiles import ConfiguredTarget, Profile
from dispatcher_gui.engine.workers.worker_pool import WorkerPool
from dispatcher_gui.formats import builder, registry
from dispatcher_gui.model.deliveries import Message, Plan, Route
from dispatcher_gui.model.errors import DiskError, DispatcherError, UnreachableError, disk_fault, explain
from dispatcher_gui.model.expressions import holds, render
from dispatcher_gui.model.field_paths import folders_of, require_values
from dispatcher_gui.model.files import File
from dispatcher_gui.model.masked_fields import masked_message
from dispatcher_gui.model.names import with_openpgp_ending, without_separators
from dispatcher_gui.model.packets import ALREADY_SERVED, OTHER_ROWS, OTHER_VALUES, Kind, Packet, fields_of
from dispatcher_gui.model.profiles import TargetSettings
from dispatcher_gui.model.recipes import Finishing, Piece, Recipe, Template
from dispatcher_gui.system.context import Context

if TYPE_CHECKING:
    from dispatcher_gui.files.local.shares import Shares

_SYSTEM_KINDS = Kind.IMPORT, Kind.FEED, Kind.OPENED, Kind.RESEND
_GOES_THROUGH_STEPS = Kind.DATA, Kind.BATCH
Built = tuple[Route, str, Message, tuple[File, ...]]
"""A message with its route, its key and its outputs."""


class BuildResult(NamedTuple):
    """A plan's messages with their outputs, or else all its problems."""

    messages: list[Built]
    problems: list[str]
    outage: str | None
    """The outage that caused the problems, if one did."""
    notes: list[str]


@dataclass(frozen=True)
class PlanBuilder:
    """Makes the plans for one batch. A template or list is read once for it, and afresh for the next."""

    profile: Profile | None
    context: Context
    workers: WorkerPool
    _templates: dict[str, Template] = field(default_factory=dict)
    _addresses: dict[int, addresses.Templates] = field(default_factory=dict)
    _step_outcomes: dict[str, StepOutcome] = field(default_factory=dict)
    """By the packet's uid, from `run_steps` until the packet is planned."""

    @cached_property
    def step_runner(self) -> StepRunner:
        assert self.profile
        return StepRunner(self.profile.pipeline, self.workers, self.context)

    @cached_property
    def _finishings(self) -> Finishings:
        return Finishings(self.context)

    def run_steps(self, packets: Iterable[Packet]) -> None:
        """Runs the steps of packets that are about to be planned, together, which uses all the workers."""
        if self.profile and self.profile.pipeline.steps:
            waiting = [
                described_packet(packet, self.profile)
                for packet in packets
                if packet.kind in _GOES_THROUGH_STEPS
            ]
            outcomes = self.step_runner.run(waiting) if waiting else []
            self._step_outcomes.update(zip((packet.uid for packet in waiting), outcomes, strict=True))

    @cached_property
    def _shares(self) -> "Shares":
        from dispatcher_gui.files.local.shares import Shares

        return Shares(self.context)

    def plan(self, packet: Packet, *, quiet: float | None = None, reread: bool = False) -> Plan:
        try:
            if packet.kind is Kind.TASK:
                from dispatcher_gui.engine.task_packets.plans import plan_task

                describe = partial(described_reference, self.profile)
                return plan_task(
                    packet, self.context, quiet=quiet, reread=reread, shares=self._shares, describe=describe
                )
            if packet.kind is Kind.NOTICE:
                from dispatcher_gui.engine.notifications import plan_notice

                return plan_notice(packet, self.context)
            if packet.kind in _SYSTEM_KINDS:
                from dispatcher_gui.engine.plan.system_packets import plan_own

                return plan_own(packet, self.context)
            if self.profile is None:
                return Plan(problems=(f'Its profile, "{packet.profile}", is no longer there.',))
            return self._plan_data(packet, self.profile)
        except Exception as error:
            if disk_error := disk_fault(error):
                return _waiting_plan(disk_error)
            return Plan(problems=(explain(error),))

    def _plan_data(self, packet: Packet, profile: Profile) -> Plan:
        if not profile.pipeline.steps or packet.kind not in _GOES_THROUGH_STEPS:
            return self._plan_targets(described_packet(packet, profile), profile)
        if packet.uid not in self._step_outcomes:
            self.run_steps([packet])
        outcome = self._step_outcomes.pop(packet.uid)
        if isinstance(outcome.result, UnreachableError):
            return _waiting_plan(outcome.result)
        if isinstance(outcome.result, DispatcherError):
            raise outcome.result
        if isinstance(outcome.result, Packet):
            return replace(self._plan_targets(outcome.result, profile), notes=outcome.notes)
        parts = [
            replace(part, problem=masked_message(part.problem, part.fields, profile.masked_fields))
            if part.problem
            else part
            for part in outcome.result
        ]
        return Plan(children=tuple(parts), notes=outcome.notes)

    def _plan_targets(self, packet: Packet, profile: Profile) -> Plan:
        fields = fields_of(packet, profile.name)
        messages: list[tuple[Route, Message]] = []
        problems = []
        rows = partial(self._differing_cells, packet)
        for entry in profile.targets:
            if entry.route.identity in packet.fields.get(ALREADY_SERVED, ()):
                continue
            try:
                for message in self._messages(entry, packet, fields, rows):
                    messages.append((entry.route, message))
            except DispatcherError as error:
                problems.append(f"{entry.route.name}: {error}")
        return Plan(tuple(messages), problems=tuple(problems), fields=packet.fields)

    def _messages(
        self, entry: ConfiguredTarget, packet: Packet, fields: dict[str, Any], rows: addresses.ReadRows
    ) -> list[Message]:
        settings: TargetSettings = entry.target.settings
        may_disagree = fields.get(OTHER_ROWS) or fields.get(OTHER_VALUES) or "rows" in fields
        if may_disagree:
            addresses.require_agreement(addresses.condition_template(settings), fields, rows)
        if not holds(settings.when, fields):
            return []
        if may_disagree:
            addresses.require_agreement(self._addresses_of(entry), fields, rows)
        template = self._template(settings.template) if settings.template else None
        finishing = self._finishings.for_packet(settings, fields)
        to = _wanted_type(settings, finishing)
        files = packet.files or ((File.of(packet.name, b"", "asc"),) if template else ())
        pieces = [Piece(file, to, template) for file in files]
        # A batch stays separate files, unless it is converted or all its files would get one name.
        groups = (
            [pieces] if pieces and (to or template or settings.filename) else [[piece] for piece in pieces]
        )
        outputs = []
        for group in groups:
            name = _output_name(
                settings, group[0], group[0].file.name if packet.kind is Kind.BATCH else packet.name, fields
            )
            output = Recipe(name, tuple(group), "", settings.options, fields if template else None, finishing)
            if not builder.passes_through(output):
                builder.check(output, self.context.settings.rules)
            is_openpgp = finishing and finishing.uses_openpgp
            outputs.append(replace(output, name=with_openpgp_ending(name)) if is_openpgp else output)
        messages = entry.target.plan(outputs, fields)
        if finishing:
            self._finishings.check(finishing, messages)
        return messages

    def _addresses_of(self, entry: ConfiguredTarget) -> addresses.Templates:
        if id(entry) not in self._addresses:
            self._addresses[id(entry)] = addresses.address_templates(entry.target.settings)
        return self._addresses[id(entry)]

    def _differing_cells(self, packet: Packet) -> list[dict[str, Any]] | None:
        from dispatcher_gui.steps.row_fields import differing_cells

        return self.workers.call(differing_cells, packet, self.context)

    def _template(self, written: str) -> Template:
        if written not in self._templates:
            path = self.context.home.templates / written
            try:
                self._templates[written] = Template(path.name, path.read_bytes(), str(path.parent))
            except OSError as error:
                raise DispatcherError(f"The template {path} can't be read: {error.strerror}.") from None
        return self._templates[written]

    def start_building(
        self, packets: Sequence[Packet], plans: Sequence[Plan], for_approval: bool = False
    ) -> Callable[[], list[BuildResult]]:
        """Starts to build the plans' outputs in the workers. Returns the function that waits for the results."""
        wanted = [() if plan.patient else plan.messages for plan in plans]
        recipes = [recipe for messages in wanted for _, message in messages for recipe in message.outputs]
        wait = self.workers.start_building(recipes, self.context, with_digests=for_approval)

        def collect() -> list[BuildResult]:
            outputs, results = iter(wait()), []
            for packet, plan, messages in zip(packets, plans, wanted, strict=True):
                built: list[Built] = []
                problems, outage = [*plan.problems], plan.outage if plan.patient else None
                notes = [*plan.notes]
                # The original is still needed if another delivery fails, and may change while it is held.
                keeps_original = len(messages) > 1 or for_approval
                for (route, message), key in zip(messages, _message_keys(packet, messages), strict=True):
                    files = []
                    for output, sentences in islice(outputs, len(message.outputs)):
                        notes += sentences
                        if isinstance(output, File):
                            files.append(replace(output, movable_original="") if keeps_original else output)
                        else:
                            problems.append(str(output))
                            outage = str(output) if isinstance(output, DiskError) else outage
                    built.append((route, key, message, tuple(files)))
                fields = plan.fields or packet.fields
                if problems:
                    results.append(BuildResult([], self._masked(problems, fields), outage, []))
                else:
                    results.append(BuildResult(built, [], None, self._masked(notes, fields)))
            return results

        return collect

    def _masked(self, messages: Sequence[str], fields: Mapping[str, Any]) -> list[str]:
        """Each message once, and without the packet's password."""
        if not messages:
            return []
        paths = self.profile.masked_fields if self.profile else ()
        return [masked_message(message, fields, paths) for message in dict.fromkeys(messages)]


def _waiting_plan(outage: UnreachableError) -> Plan:
    return Plan(problems=(str(outage),), patient=True, outage=str(outage), holds_later_packets=True)


def _wanted_type(settings: TargetSettings, finishing: Finishing | None) -> str:
    """A target that finishes pages, and calls its files .pdf, makes a PDF of a text report too."""
    if finishing and finishing.widths:
        return "asc"
    if settings.convert:
        return registry.canonical(settings.convert)
    needs_pages = finishing and (finishing.marks_pages or finishing.password)
    return "pdf" if needs_pages and settings.filename.lower().endswith(".pdf") else ""


def _output_name(settings: TargetSettings, piece: Piece, name: str, fields: Mapping[str, Any]) -> str:
    if settings.filename:
        require_values(folders_of(settings.filename), fields)
        name = render(settings.filename, fields, without_separators).strip()
        if not name.strip("."):
            raise DispatcherError(f'The file name "{settings.filename}" came out blank.')
        return name
    if not piece.to and not piece.template:
        return without_separators(name)
    return f"{without_separators(fields['stem'])}.{registry.extension(registry.output_type(piece))}"


def _message_keys(packet: Packet, messages: Sequence[tuple[Route, Message]]) -> Iterator[str]:
    """A profile's messages are known by their position, so a corrected file name doesn't send one again."""
    positions: dict[str, int] = {}
    for route, message in messages:
        target = route.identity or route.name
        position = positions[target] = positions.get(target, -1) + 1
        within = message.key if packet.kind is Kind.TASK else position
        yield f"{packet.uid}-{_digest(target, within)}"


@lru_cache(maxsize=1024)
def _digest(route: str, within: str | int) -> str:
    return hashlib.blake2s(f"{route}\0{within}".encode(errors="replace"), digest_size=6).hexdigest()
