"""The first half of a delivery: hidden temporary files, and the intents that say what is to become of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, product, takewhile, zip_longest
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.files.filesystem import FileSystem, join, split
from dispatcher_gui.model.deliveries import Shipment
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.names import legal_path
from dispatcher_gui.model.notes import collecting_notes
from dispatcher_gui.model.outcomes import Failed, Outcome
from dispatcher_gui.model.recipes import Piece, Recipe
from dispatcher_gui.system.context import Context
from dispatcher_gui.targets.contract import Intent

if TYPE_CHECKING:
    from dispatcher_gui.formats.appends import TextAppender

_SHARED = "-all"
"""In the name of a rewrite that holds several shipments, which the others still need if the first is made again."""


class StagedFile(Struct, frozen=True, array_like=True, omit_defaults=True):
    """An intent: a temporary file, and where and how it is to be delivered."""

    temporary: str
    path: str
    if_exists: str
    """As in the settings, or "rewrite" for an append that replaces the whole file."""
    size: int = 0
    """The size of the existing file, which is where an append starts."""
    modified: int = 0
    moves: bool = False
    """Whether `temporary` is the source's claimed original, which is hidden too and was to be deleted anyway."""


class _Paths(NamedTuple):
    """Where one shipment's file goes."""

    path: str
    folder: str
    temporary: str


def _temporary(folder: str, key: str, restarts: int) -> str:
    """Each restart has its own name, since an engine that is thought dead may still be writing."""
    return join(folder, f".{key}-{restarts}.tmp" if restarts else f".{key}.tmp")


def remove_earlier_tries(files: FileSystem, folder: str, shipment: Shipment) -> None:
    """Removes the temporary files that crashed engines may have begun."""
    if not shipment.restarts:
        return
    keys = [shipment.key, shipment.key + _SHARED] if shipment.request[1] == "append" else [shipment.key]
    for key, earlier in product(keys, range(shipment.restarts)):
        with suppress(FileNotFoundError):
            files.remove(_temporary(folder, key, earlier))


@dataclass
class BatchStager:
    """The writer of one batch's temporary files. The caller must sync `written` and `folders` afterwards."""

    files: FileSystem
    context: Context
    outcome_of_error: Callable[[Exception, str], Outcome]
    written: list[str] = field(default_factory=list)
    folders: set[str] = field(default_factory=set)

    def write(self, batch: Sequence[Shipment]) -> list[Intent | Outcome]:
        files = self.files
        results: list[Intent | Outcome] = []
        # For each path in the batch so far: its end and size if it is appended to, and otherwise None.
        tails: dict[str, tuple[TextAppender, int] | None] = {}
        with files.deferred_folder_sync():
            prepared = [*self._prepare_ahead(batch)]
        wanted = {
            paths.temporary: shipment.files[0] for paths, shipment in zip(prepared, batch, strict=False)
        }
        originals = files.find_movable_originals(wanted.items())
        written_in_batch = files.write_many(
            [(path, file) for path, file in wanted.items() if path not in originals]
        )
        for position, (shipment, paths) in enumerate(zip_longest(batch, prepared)):
            if position < len(results):  # it is in the rewrite of an earlier one
                continue
            written_path, if_exists = shipment.request
            temporary, count = None, 1
            try:
                path, folder, temporary = paths or self._prepare_paths(shipment)
                remove_earlier_tries(files, folder, shipment)
                original = originals.get(temporary)
                file = shipment.files[0]
                staged = StagedFile(original or temporary, path, if_exists, moves=bool(original))
                if path in tails and (tails[path] is None) == (if_exists == "append"):
                    break  # it must wait for the next batch, to find the file as the earlier delivery leaves it
                if if_exists == "append":
                    with collecting_notes() as notes:
                        later = islice(batch, position + 1, None)
                        backlog = takewhile(partial(_has_request, shipment.request), later)
                        file, staged, count = self._addition(file, staged, tails, backlog)
                    shipment.notes[:] = notes
                    if count > 1:
                        temporary = _temporary(folder, shipment.key + _SHARED, shipment.restarts)
                        staged = replace(staged, temporary=temporary)
                else:
                    tails[path] = None
                if not original and temporary not in written_in_batch:
                    files.write(temporary, file)
            except (OSError, DispatcherError) as error:
                if temporary:
                    with suppress(OSError, DispatcherError):
                        files.remove(temporary)
                results.append(self.outcome_of_error(error, written_path))
                if if_exists == "append" or not isinstance(results[-1], Failed):
                    break
            else:
                self.written.append(staged.temporary)
                results += [msgspec.json.encode(staged).decode()] * count
        # No intent will name these, so nothing else would remove them if their packets were given up.
        for _, _, unreached in prepared[len(results) :]:
            if unreached in written_in_batch:
                with suppress(OSError, DispatcherError):
                    files.remove(unreached)
        return results

    def _prepare_paths(self, shipment: Shipment) -> _Paths:
        """Also makes the folder."""
        path = legal_path(shipment.request[0], self.files.windows_names)
        folder = split(path)[0]
        if folder not in self.folders:
            self.files.make_folders(folder)
            self.folders.add(folder)
        return _Paths(path, folder, _temporary(folder, shipment.key, shipment.restarts))

    def _prepare_ahead(self, batch: Sequence[Shipment]) -> Iterator[_Paths]:
        """Stops at the first append or error. `write` meets the error again, and reports it."""
        with suppress(OSError, DispatcherError):
            for shipment in takewhile(lambda shipment: shipment.request[1] != "append", batch):
                yield self._prepare_paths(shipment)

    def _addition(
        self,
        new: File,
        staged: StagedFile,
        tails: dict[str, "tuple[TextAppender, int] | None"],
        backlog: Iterator[Shipment],
    ) -> tuple[File, StagedFile, int]:
        """What to stage for an append, and how many shipments that holds.

        It is the bytes to add or, if the type has no end to add to, the whole file with the `backlog` too.
        """
        from dispatcher_gui.formats.appends import TextAppender

        path, context = staged.path, self.context
        known = tails.get(path)
        if known is None:
            entry = self.files.entry(path)
            size, modified = entry.stamp if entry else (0, 0)
            name = split(path)[1]
            tail = TextAppender(
                name, size, lambda: self.files.reader(path), context.settings.rules, context.spool
            )
            if not tail.can_extend(new):
                tails[path] = None
                parts = [new]
                for shipment in takewhile(lambda later: not tail.can_extend(later.files[0]), backlog):
                    remove_earlier_tries(self.files, split(path)[0], shipment)
                    parts.append(shipment.files[0])
                old = self.files.fetch(path, name, context.spool) if size else None
                whole, count = self._rewritten(name, old, parts)
                return whole, StagedFile(staged.temporary, path, "rewrite", size, modified), count
            known = tail, size
        tail, offset = known
        addition = tail.extend(new)
        tails[path] = tail, offset + addition.size
        return addition, StagedFile(staged.temporary, path, "append", offset), 1

    def _rewritten(self, name: str, old: File | None, parts: Sequence[File]) -> tuple[File, int]:
        """The file with some of the parts added, and how many. Only the first part's error is raised."""
        first, *rest = [old, *parts] if old else parts
        if not rest:
            return first, 1
        # It is read as it would be if it had been delivered by itself.
        first = File(name, first.size, first.data, first.path)
        try:
            return self.context.build(Recipe(name, tuple(map(Piece, [first, *rest])))), len(parts)
        except DispatcherError:
            if len(parts) == 1:
                raise
            return self._rewritten(name, old, parts[: len(parts) // 2])


def _has_request(request: object, shipment: Shipment) -> bool:
    return bool(shipment.request == request)
