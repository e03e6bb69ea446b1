"""What runs inside a conversion process. It imports as little as it can, so that it starts quickly."""

import gc
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import count
from multiprocessing import connection, parent_process
from typing import TYPE_CHECKING, Any

from dispatcher_gui.formats.pages.parallel_map import pool_job
from dispatcher_gui.model.errors import DiskError, DispatcherError, disk_fault, explain
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.job_objects import end_children_with_this_process
from dispatcher_gui.model.notes import collecting_notes

if TYPE_CHECKING:
    from psutil import Process

    from dispatcher_gui.steps.contract import BaseStep

OUT_OF_MEMORY = 77
_busy = threading.Event()
"""Finding child processes means listing every process, so only a busy worker does it, and not at every check."""
_folder = ""
"""Where this process's temporary files go."""
_CHECK_SECONDS, _CHECKS_PER_LISTING = 0.25, 4


def _use_folder(folder: str) -> None:
    """A worker can be killed at any time, so libraries' temporary files go to a folder that the engine removes."""
    global _folder
    tempfile.tempdir = _folder = folder


def start(memory: int, folder: str) -> None:
    _use_folder(folder)
    gc.set_threshold(50_000)  # at the default, a large table's rows are traversed again and again
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C lets what is in flight finish
    signal.signal(signal.SIGTERM, lambda number, _: _exit(number))  # the time limit ends its programs too
    end_children_with_this_process()
    _limit_allocations(memory)
    threading.Thread(target=_watch, args=(memory,), daemon=True).start()


def _limit_allocations(memory: int) -> None:
    """Stops one huge allocation, during which `_watch` can't run. Reserved memory counts here, hence the margin."""
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # the account's own limit is lower
            resource.setrlimit(resource.RLIMIT_DATA, (2 * memory + 1000**3,) * 2)


def _watch(memory: int) -> None:
    """Exits with the parent, or when this process and those that it started hold too much."""
    parent = parent_process()
    assert parent
    checks = count(1)
    while not connection.wait([parent.sentinel], _CHECK_SECONDS):
        if _resident_bytes(with_children=next(checks) % _CHECKS_PER_LISTING == 0) > memory:
            _exit(OUT_OF_MEMORY)
    shutil.rmtree(_folder, ignore_errors=True)
    _exit(1)


def _children() -> "list[Process]":
    if not _busy.is_set():
        return []
    import psutil

    return psutil.Process().children(recursive=True)


def _resident_bytes(with_children: bool) -> int:
    import psutil

    total = 0
    for process in [psutil.Process(), *(_children() if with_children else ())]:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _exit(code: int) -> None:
    for child in _children():
        import psutil

        with suppress(psutil.Error):
            child.kill()
    os._exit(code)


def prepare(types: Iterable[str], steps: Iterable["type[BaseStep[Any]]"], has_templates: bool) -> None:
    from dispatcher_gui.formats import registry

    if has_templates:
        import_module("dispatcher_gui.formats.templates.tml_template")
    for name in types:
        registry.format_of(registry.canonical(name)).prepare(has_templates)
    for step in steps:
        step.prepare()
    gc.freeze()  # the libraries' objects stay for good, so collections needn't go through them


def call(function: Callable[..., Any], arguments: Sequence[Any], job: str, folder: str) -> Any:
    _use_folder(folder)
    pool_job.set(job)
    return function(*arguments)


def run(function: Callable[..., Any], subjects: Sequence[Any], *shared: Any) -> list[tuple[Any, list[str]]]:
    """For each subject its result and the notes made on the way, or else why there is no result."""
    results: list[tuple[Any, list[str]]] = []
    _busy.set()
    for subject in subjects:
        try:
            with collecting_notes() as notes:
                results.append((function(subject, *shared), notes))
        except MemoryError:
            _exit(OUT_OF_MEMORY)
        except Exception as error:
            results.append((disk_fault(error) or DispatcherError(explain(error)), []))
    _busy.clear()
    return results


def run_to_file(*arguments: Any) -> File:
    """Gives the results of `run` for `results_in`. Large ones go by way of the disk, so they must hold no secret.

    A pipe holds little, and each time that the engine has emptied it, it has to wait for Python's global lock.
    """
    results = run(*arguments)
    try:
        return Spool(tempfile.gettempdir()).create("results", partial(pickle.dump, results))
    except DiskError:
        return File.of("results", pickle.dumps(results))


def results_in(file: File) -> Any:
    """This is called in the engine, once."""
    try:
        with file.open() as stream:
            return pickle.load(stream)
    finally:
        if file.path:
            with suppress(OSError):
                os.unlink(file.path)
