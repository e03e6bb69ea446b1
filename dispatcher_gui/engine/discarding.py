"""Deletes the Discardable sources of finished task packets, once no other packet needs them."""

import threading
from collections.abc import Mapping, Sequence

from dispatcher_gui.engine import tasks
from dispatcher_gui.engine.references import discard, discardable, origin_path
from dispatcher_gui.engine.site import Site
from dispatcher_gui.ledger import closing, memos
from dispatcher_gui.ledger.contents import describe, listing
from dispatcher_gui.model.files import File

_OWED = "discards owed"
"""Sources whose own packets are done, kept for another that names them. The last to finish deletes them."""
_one_at_a_time = threading.Lock()


def discard_sources(site: Site, finished: Mapping[int, Sequence[File]]) -> list[tuple[int, str]]:
    """Gives notes for the packets' timelines."""
    with _one_at_a_time:
        with site.ledger.db.read() as connection:
            owed = memos.recall(connection, _OWED)
        due: dict[str, tuple[int, list[File]]] = {}
        for id, files in finished.items():
            for file in (file for file in files if file.origin):
                path = origin_path(file)
                readings = [*describe(owed.get(path)), *([file] if discardable([file]) else [])]
                if readings:
                    due.setdefault(path, (id, []))[1].extend(readings)
        if not due:
            return []
        needed, notes = _needed(site, finished), []
        changes: dict[str, str | None] = {}
        for path, (id, readings) in due.items():
            if path in needed:
                changes[path] = listing(readings[-1:])
                notes.append((id, f"{path} is kept until the other packets that name it are done."))
            else:
                changes |= {path: None} if path in owed else {}
                notes += [(id, left)] if (left := discard(readings[-1], site.context)) else []
        if changes:
            site.commit(lambda connection: memos.remember(connection, _OWED, changes))
        return notes


def _needed(site: Site, finished: Mapping[int, Sequence[File]]) -> set[str]:
    with site.ledger.db.read() as connection:
        others = closing.unfinished_tasks(connection, site.ledger.spool)
    needed: set[str] = set()
    for id, fields, files, planned in others:
        if id not in finished and files:
            needed.update(origin_path(file) for file in files if file.origin)
            if not planned:
                needed |= tasks.named_paths(files[0], fields, site.context)
    return needed
