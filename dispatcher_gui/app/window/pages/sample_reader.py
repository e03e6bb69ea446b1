"""Reads a sample's pages in a worker process, so that a damaged or huge file can't take the window with it."""

import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from dispatcher_gui.engine.workers.worker_pool import WorkerPool
from dispatcher_gui.formats.paged_files import pages_in
from dispatcher_gui.formats.pages.paged_file import PagedFile
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.recipes import Rules
from dispatcher_gui.system.context import Context

R = TypeVar("R")


@dataclass(frozen=True)
class PagedSample:
    """A file to point at. Its token lets the worker keep it open from one question to the next."""

    file: File = field(compare=False)
    lines_per_page: int | None = None
    token: uuid.UUID = field(default_factory=uuid.uuid4)

    @property
    def name(self) -> str:
        return self.file.name


class SampleReader:
    """One worker process, which answers questions in the order in which they are asked. Each call waits."""

    def __init__(self, context: Callable[[], Context]) -> None:
        self._context, self._workers = context, WorkerPool(1)
        self._queue = ThreadPoolExecutor(1, "sample reader")

    def of_pages(self, function: Callable[..., R], sample: PagedSample, *arguments: Any) -> R:
        """Gives `function(pages, *arguments)`."""
        return self._call(partial(_with_pages, function, arguments), sample)

    def of_file(self, function: Callable[[File, Rules], R], file: File) -> R:
        return self._call(partial(_with_file, function), file)

    def _call(self, function: Callable[..., R], subject: object) -> R:
        context = self._context()
        try:
            answer = self._queue.submit(self._workers.call, function, subject, context)
        except RuntimeError:
            raise DispatcherError("The sample has been closed.") from None
        return answer.result()

    def close(self) -> None:
        """Returns at once. The process ends when it has answered what it was asked."""
        try:
            self._queue.submit(self._workers.close)
        except RuntimeError:  # Python is exiting, and has already waited for the queue
            self._workers.close()
        self._queue.shutdown(wait=False)


_opened: dict[PagedSample, PagedFile] = {}


def _with_pages(
    function: Callable[..., R], arguments: tuple[Any, ...], sample: PagedSample, rules: Rules, spool: Spool
) -> R:
    if sample not in _opened:
        _opened.clear()
        _opened[sample] = pages_in(sample.file, rules, spool, sample.lines_per_page)
    return function(_opened[sample], *arguments)


def _with_file(function: Callable[[File, Rules], R], file: File, rules: Rules, _: Spool) -> R:
    return function(file, rules)
