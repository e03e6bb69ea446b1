"""A file is claimed before it is read, by a rename into a hidden folder that each batch has to itself.

So two readers never both get a file, and a new file is never confused with an earlier one of the same name.
"""

import errno
import secrets
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

from dispatcher_gui.files.filesystem import FileSystem, join, split
from dispatcher_gui.files.scanner.candidate import Candidate
from dispatcher_gui.model.errors import UnreachableError, explain
from dispatcher_gui.model.names import CLAIM_PREFIX

RUN = secrets.token_hex(4)
_REFUSED = (
    "can't be taken, because Dispatcher's account may not move it. Give that account permission to change "
    "the folder."
)
_NOT_MOVED = (
    "can't be taken, because it couldn't be moved. Its path may be too long for the server. If so, give it "
    "a shorter name."
)
_numbers = count()
active_claims: set[str] = set()
"""The claim folders whose files are in the ledger, or about to be. Our other ones are left from a crash."""


class ClaimFolder:
    """One batch's hidden folder, and the files that are moved into it."""

    def __init__(self, files: FileSystem, owner: str) -> None:
        self._files = files
        self.name = f"{CLAIM_PREFIX}{owner}-{RUN}-{next(_numbers)}"
        self.put_back: list[str] = []
        self.refused: dict[str, str] = {}
        self.held: list[Candidate] = []
        """Those that another program has open."""
        active_claims.add(self.name)

    def take(self, candidates: Sequence[Candidate]) -> list[tuple[Candidate, bytes | None]]:
        """Claims the files. Gives those that are still complete, each with its bytes if it is small."""
        files, taken = self._files, []
        folders = {split(candidate.path)[0] for candidate in candidates}
        try:
            for folder in folders:
                files.make_folders(join(self.name, folder).rstrip("/"))
            moved = self._move(candidates)
            statuses = files.inspect_many([f"{self.name}/{candidate.path}" for candidate in moved])
            for candidate, status in zip(moved, statuses, strict=True):
                size, modified, is_open_for_writing, data = status or (*candidate.entry.stamp, False, None)
                if is_open_for_writing and not candidate.marker:
                    self._put_back(candidate, numbered=True)
                elif (size, modified) == candidate.entry.stamp:
                    taken.append((candidate, data))
                elif changed := self._put_back(candidate):
                    taken.append((changed, None))
            for marker in [candidate.marker for candidate, _ in taken if candidate.marker]:
                with suppress(FileNotFoundError):
                    files.rename(marker, join(self.name, marker))
            files.sync((), {split(f"{self.name}/{candidate.path}")[0] for candidate, _ in taken} | {""})
        except OSError as error:
            raise UnreachableError(
                f"Files in {files.show('')} can't be taken ({error.strerror or explain(error)}). Dispatcher needs "
                'to write there, unless the source has after = "keep".'
            ) from error
        finally:
            emptied = {
                (candidate.claim, split(candidate.path)[0]) for candidate in candidates if candidate.claim
            }
            if len(taken) < len(candidates):
                emptied |= {(self.name, folder) for folder in folders}
            for claim, folder in emptied:
                prune(files, claim, folder)
        return taken

    def give_back(self, candidate: Candidate) -> bool:
        """Returns a claimed file that proves to be unfinished. False if its name is in use again."""
        try:
            self._files.rename(join(self.name, candidate.path), candidate.path)
        except FileExistsError:
            return False
        self.put_back.append(candidate.path)
        prune(self._files, self.name, split(candidate.path)[0])
        return True

    def _move(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        moves = [
            (join(candidate.claim, candidate.path), f"{self.name}/{candidate.path}")
            for candidate in candidates
        ]
        done = self._files.rename_many(moves)
        moved = [*candidates[:done]]
        for candidate, (old, new) in zip(candidates[done:], moves[done:], strict=True):
            try:
                self._files.rename(old, new)
                moved.append(candidate)
            except FileExistsError:  # its name is claimed already
                pass
            except FileNotFoundError:  # another reader took it, unless it is still there
                if (entry := self._files.entry(old)) and entry.stamp == candidate.entry.stamp:
                    self.refused[candidate.path] = _NOT_MOVED
            except PermissionError:
                self.refused[candidate.path] = _REFUSED
            except OSError as error:
                if error.errno != errno.EBUSY:
                    raise
                self.held.append(candidate)
        return moved

    def _put_back(self, candidate: Candidate, numbered: bool = False) -> Candidate | None:
        """Returns a file that changed while it was claimed.

        If its name is in use again, it gets a numbered name if `numbered`. Otherwise it stays claimed, and its new
        description is given.
        """
        claimed_path = join(self.name, candidate.path)
        self.put_back.append(candidate.path)
        try:
            self._files.rename(claimed_path, candidate.path)
        except FileExistsError:
            if not numbered:
                return candidate._replace(entry=self._files.entry(claimed_path) or candidate.entry)
            self._files.rename_numbered(claimed_path, candidate.path)
        return None


def is_left_over(name: str, owner: str) -> bool:
    return name.startswith(f"{CLAIM_PREFIX}{owner}-") and name not in active_claims


def forget_other_runs() -> None:
    """Has other runs' claim folders looked into again. One that seemed complete may have been in use elsewhere."""
    active_claims.difference_update([name for name in [*active_claims] if f"-{RUN}-" not in name])


def prune(files: FileSystem, claim: str, below: str = "") -> str:
    """Removes a claim's folders from `below` up, as far as they are empty. Gives the first that stays."""
    folder = f"{claim}/{below}" if below else claim
    with suppress(OSError):
        while folder:
            files.remove_folder(folder)
            folder = split(folder)[0]
        active_claims.discard(claim)
    return folder
