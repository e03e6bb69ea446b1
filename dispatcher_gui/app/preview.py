"""The real plan and the real outputs for one file, with nothing sent, moved or recorded."""

import dataclasses
import shutil
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from dispatcher_gui.app.dry_run import DryRunContext
from dispatcher_gui.engine.intake import items
from dispatcher_gui.engine.plan.approval import asks_for_approval
from dispatcher_gui.engine.plan.plan_builder import BuildResult, Built, PlanBuilder
from dispatcher_gui.engine.profiles import Profile, open_target
from dispatcher_gui.engine.task_packets.references import discardable
from dispatcher_gui.files.filesystem import rename_to_free_name
from dispatcher_gui.formats import registry
from dispatcher_gui.model.deliveries import Plan, Route, Shipment
from dispatcher_gui.model.errors import DispatcherError, explain
from dispatcher_gui.model.files import CHUNK, File, split_name
from dispatcher_gui.model.names import legal_path, without_separators
from dispatcher_gui.model.packets import SUBMITTED, Item, Kind, Packet
from dispatcher_gui.model.password_masks import Mask, PasswordMasks
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.model.recipes import Recipe
from dispatcher_gui.model.run_totals import MessageOutline, RunTotals
from dispatcher_gui.system.mounts import mount_of
from dispatcher_gui.system.secrets import redact
from dispatcher_gui.targets.contract import Target

_FIRST_BATCH, _LARGEST_BATCH = 1, 128
"""Parts are built in batches that grow fourfold, so the first shows soon and the rest keep the workers busy."""


@dataclass(frozen=True)
class PreviewMessage:
    """One message that would be sent. Its lines and names hold no password."""

    target: str
    type: str
    recipients: Sequence[str]
    lines: dict[str, str]
    """The message's details by label, such as To and Subject."""
    outputs: Sequence[File]
    copies: Sequence[File]
    """The message as it would be archived: the outputs, or for mail an .eml."""
    mask: Mask = field(repr=False)
    """Hides its packet's password in any other text of it that is shown."""
    passwords: Sequence[str] = field(default=(), repr=False)
    """Those of its protected outputs, only for opening them."""

    @property
    def outline(self) -> MessageOutline:
        return MessageOutline(
            self.target, self.type, self.recipients, sum(file.pages for file in self.outputs)
        )


@dataclass(frozen=True)
class Preview:
    """What would become of one packet, with the previews of the parts that it would be split into."""

    name: str
    messages: Sequence[PreviewMessage] = ()
    children: Sequence["Preview"] = ()
    problems: Sequence[str] = ()
    """If there are any, nothing would be sent."""
    discards: Sequence[str] = ()
    """The sources that would be deleted afterwards."""
    notes: Sequence[str] = ()
    """What the packet's timeline would say about its files."""
    asks_for_approval: bool = False
    parts_to_come: int = 0
    """While it is being made: how many of its parts aren't among `children` yet."""
    protect: Callable[[], "Preview"] | None = field(default=None, repr=False)
    """If set, its outputs still lack their passwords, and only what this gives may be shown or saved."""

    def family(self) -> Iterator["Preview"]:
        """Yields this preview and all those below it."""
        yield self
        for child in self.children:
            yield from child.family()

    def parts(self) -> list["Preview"]:
        """Those below it that aren't split any further."""
        return [preview for preview in self.family() if not preview.children and preview is not self]

    def all_problems(self) -> list[str]:
        return [problem for preview in self.family() for problem in preview.problems]

    def all_messages(self) -> list[PreviewMessage]:
        return [message for preview in self.family() for message in preview.messages]

    @property
    def totals(self) -> RunTotals:
        outlines = ([message.outline for message in preview.messages] for preview in self.family())
        return RunTotals.of(outlines, bool(self.children))

    @property
    def would_be_held(self) -> bool:
        return any(preview.asks_for_approval for preview in self.family()) and bool(self.all_messages())

    def verdict(self) -> list[str]:
        """Sentences on how many of its parts would go, and whether the run would be held."""
        parts, sentences = self.parts(), []
        if parts:
            going, failing = (
                sum(bool(part.messages) for part in parts),
                sum(bool(part.problems) for part in parts),
            )
            sentences.append(f"{going:,} of {counted(len(parts), 'part')} would go.")
            sentences += [f"{failing:,} would fail."] if failing else []
            if skipped := len(parts) - going - failing:
                sentences.append(f"No target applies to {counted(skipped, 'part')}.")
            sentences += [f"In all: {self.totals}."] if going else []
        return sentences + ["The run would be held for your approval."] * self.would_be_held


on_progress: ContextVar[Callable[[Preview], None] | None] = ContextVar("on_progress", default=None)
"""If set, it is given the preview so far each time that more parts are built. It may raise to stop the work.

Parts after the first are then given their passwords only on request, since that is most of the time for a run.
"""


def preview(dry_run: DryRunContext, path: Path, profile: Profile | None = None) -> Preview:
    """With no profile, the file is a task packet. The outputs last as long as the dry run."""
    return preview_items(dry_run, [items.read(path, profile, dry_run.context.spool)], profile)[0]


def preview_items(dry_run: DryRunContext, batch: Sequence[Item], profile: Profile | None) -> list[Preview]:
    if profile and profile.pipeline.steps:
        # Every worker loads its libraries at once, and not only when the first part reaches it.
        steps = {step.kind for step in profile.pipeline.steps}
        dry_run.workers.expect(
            {registry.type_of(file) for item in batch for file in item.files} - {""},
            steps,
            dry_run.context.settings.limits,
        )
    return _PreviewBuilder(dry_run, profile).start(batch, on_progress.get())()


def as_packets(batch: Sequence[Item], profile: Profile | None) -> list[Packet]:
    """The items as if the ledger had just accepted them."""
    key, now = profile.key if profile else SUBMITTED, time.time()
    return [
        Packet(
            0, str(uuid.uuid4()), key, item.kind, item.name, now, item.date or now, item.fields, item.files
        )
        for item in batch
    ]


class _PreviewBuilder:
    """Makes the previews of some packets and their parts, with one reading of each template and list."""

    def __init__(self, dry_run: DryRunContext, profile: Profile | None) -> None:
        self._profile, self._plans = profile, PlanBuilder(profile, dry_run.context, dry_run.workers)
        paths = (
            profile.masked_fields | dry_run.profiles.masked_fields(profile.key) if profile else frozenset()
        )
        self._masks = PasswordMasks.of_targets(paths, profile.target_settings if profile else ())
        self._target_of = cache(partial(open_target, context=dry_run.context))

    def start(
        self, batch: Sequence[Item], report: Callable[[Preview], None] | None = None, protects: bool = True
    ) -> Callable[[], list[Preview]]:
        """Has the workers start on the outputs. Returns the function that waits for the previews."""
        packets = as_packets(batch, self._profile)
        self._plans.run_steps(packets)
        plans = [self._plans.plan(packet) for packet in packets]
        # A file from an archive may be a PDF that can't be protected. One that a split wrote always can.
        built = [
            _without_passwords(plan) if item.kind is Kind.PART and not protects else plan
            for item, plan in zip(batch, plans, strict=True)
        ]
        wait = self._plans.start_building(packets, built, for_approval=True)

        def collect() -> list[Preview]:
            previews = [
                self._preview(*each, report) for each in zip(batch, packets, plans, wait(), strict=True)
            ]
            return [
                made if as_built is plan else dataclasses.replace(made, protect=partial(self._in_full, item))
                for made, item, plan, as_built in zip(previews, batch, plans, built, strict=True)
            ]

        return collect

    def _in_full(self, item: Item) -> Preview:
        return self.start([item])()[0]

    def _preview(
        self,
        item: Item,
        packet: Packet,
        plan: Plan,
        result: BuildResult,
        report: Callable[[Preview], None] | None,
    ) -> Preview:
        problems = [item.problem] if item.problem else result.problems
        try:
            mask = self._masks.of(plan.fields or item.fields)
            messages = [self._message(built, mask) for built in result.messages]
        except DispatcherError as error:
            problems = problems or [str(error)]
        if problems:
            return Preview(item.name, problems=[*map(redact, problems)])
        own = Preview(
            item.name,
            messages,
            discards=discardable(plan.files or ()),
            notes=result.notes,
            asks_for_approval=bool(asks_for_approval(self._profile, packet, plan)),
        )
        for children in self._growing(plan.children, protects_all=report is None):
            own = dataclasses.replace(
                own, children=children, parts_to_come=len(plan.children) - len(children)
            )
            if report and own.parts_to_come:
                report(own)
        return own

    def _growing(self, parts: Sequence[Item], protects_all: bool) -> Iterator[list[Preview]]:
        """The previews so far, after each batch. The next batch is started before one is waited for."""
        done: list[Preview] = []
        waits: deque[Callable[[], list[Preview]]] = deque()
        position, size = 0, _FIRST_BATCH
        while position < len(parts) or waits:
            while position < len(parts) and len(waits) < 2:
                waits.append(
                    self.start(parts[position : position + size], protects=protects_all or not position)
                )
                position, size = position + size, min(size * 4, _LARGEST_BATCH)
            done = done + waits.popleft()()
            yield done

    def _message(self, built: Built, mask: Mask) -> PreviewMessage:
        route, key, message, files = built
        # The target gets it as the ledger would store it.
        request = msgspec.json.decode(msgspec.json.encode(message.request))
        shipment = Shipment(key, 0, request, files, message.recipients)
        return described(route, self._target_of(route), shipment, mask, message.passwords)


def _without_passwords(plan: Plan) -> Plan:
    if not any(message.passwords for _, message in plan.messages):
        return plan

    def unprotected(output: Recipe) -> Recipe:
        return replace(output, finishing=output.finishing and replace(output.finishing, password=""))

    messages = [
        (route, replace(message, outputs=(*map(unprotected, message.outputs),)))
        for route, message in plan.messages
    ]
    return replace(plan, messages=(*messages,))


def described(
    route: Route, target: Target[Any], shipment: Shipment, mask: Mask, passwords: Sequence[str] = ()
) -> PreviewMessage:
    """Every message that is shown before it is sent comes through here, so this is where its password is hidden."""
    plain = {label: redact(text) for label, text in target.describe(shipment).items()}
    lines = {label: mask(text) for label, text in plain.items()}

    def shown(file: File) -> File:
        if file in shipment.files:
            return replace(file, name=mask(file.name))
        # A copy may be named after the beginning of a line, where a mask wouldn't recognise half a password.
        return file if lines == plain else replace(file, name=f"message.{split_name(file.name)[1]}")

    recipients = [recipient for recipient in shipment.recipients if recipient]
    outputs, copies = [*map(shown, shipment.files)], [*map(shown, target.copies(shipment))]
    return PreviewMessage(route.name, route.type, recipients, lines, outputs, copies, mask, passwords)


def save(message: PreviewMessage, folder: Path) -> list[Path]:
    """Writes a message's copies and outputs.

    A name that is taken gets a number, so nothing is overwritten.
    """
    files = [*message.copies, *(file for file in message.outputs if file not in message.copies)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        windows = mount_of(str(folder)).windows_names
        return [_save(file, folder, legal_path(without_separators(file.name), windows)) for file in files]
    except OSError as error:
        raise DispatcherError(f"The outputs can't be saved in {folder}: {explain(error)}.") from None


def _save(file: File, folder: Path, name: str) -> Path:
    free_name, _ = rename_to_free_name(lambda name: (folder / name).touch(exist_ok=False), name)
    with file.open() as source, open(folder / free_name, "wb") as stream:
        shutil.copyfileobj(source, stream, CHUNK)
    return folder / free_name
