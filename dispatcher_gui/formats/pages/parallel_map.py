"""Spreads long work on one document over the processor's cores. PDFium and qpdf can't be shared between threads.

This process works from the first item on, and *assistants* from the last item back, until they meet. They learn of
the work, and hand their results over, in files. No result is waited for, so an assistant that starts late, fails or
dies only costs its share of the speed, and an error is raised here, by the first item that has one.

In a pool of workers, the assistants are the workers that are idle. A process that is alone starts its own.
"""

import multiprocessing
import pickle
import shutil
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import TypeVar

from dispatcher_gui.model.cores import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")
Opener = Callable[[], AbstractContextManager[Callable[[Item], Result]]]
"""Opens the document, and gives the function for one item. It, the items and the results must pickle."""
pool_job: ContextVar[str] = ContextVar("pool_job", default="")
"""The name of the job that this process is doing, if its pool looks for `shared_work` under that name."""
_WORTH_A_WORKER, _WORTH_A_PROCESS = 0.1, 0.7
"""Seconds of remaining work. Each is about twice what it takes such an assistant to begin."""
_MANY_ITEMS = 500
MOST_ASSISTANTS = 3
"""Each holds the document in its memory."""
_WORK = "work"


def parallel_map(opener: Opener[Item, Result], items: Sequence[Item]) -> Iterator[Result]:
    size = max(1, min(50, len(items) // 50))
    batches = [(start, items[start : start + size]) for start in range(0, len(items), size)]
    worthwhile = _WORTH_A_WORKER if pool_job.get() else _WORTH_A_PROCESS
    with ExitStack() as stack:
        # Opening a long document takes a while, which a worker may as well spend at the same time.
        folder = _share(opener, batches, stack) if pool_job.get() and len(items) >= _MANY_ITEMS else None
        function = stack.enter_context(opener())
        began = time.perf_counter()
        for done, (start, batch) in enumerate(batches, 1):
            if folder and not _claim(folder, start) and (handed_over := folder / str(start)).exists():
                yield from pickle.loads(handed_over.read_bytes())
                continue
            yield from map(function, batch)
            spent = time.perf_counter() - began
            if not folder and spent > worthwhile / 10 and spent / done * (len(batches) - done) > worthwhile:
                folder = _share(opener, batches[done:], stack)


def shared_work(temporary_folder: str, job: str) -> list[Path]:
    """The folders in which this job is asking for assistance."""
    with suppress(OSError):  # one was being removed
        return [work.parent for work in Path(temporary_folder).glob(f"{job}-*/{_WORK}")]
    return []


def assist(folder: Path) -> None:
    """Does the batches that nobody has claimed, until the work is withdrawn."""
    parent, work = multiprocessing.parent_process(), folder / _WORK
    with suppress(Exception), ExitStack() as stack:
        opener, batches = pickle.loads(work.read_bytes())
        opened = cache(lambda: stack.enter_context(opener()))
        for start, batch in reversed(batches):
            if not (work.exists() and parent and parent.is_alive()):
                break
            if _claim(folder, start):
                _publish(folder / str(start), [*map(opened(), batch)])
    if not work.exists():  # its last results may have kept the folder from being removed
        shutil.rmtree(folder, ignore_errors=True)


def withdraw(folder: Path) -> None:
    """Has the assistants stop. The claims must outlast the work, or they would do it all again."""
    with suppress(OSError):
        (folder / _WORK).unlink()
    shutil.rmtree(folder, ignore_errors=True)


def _share(
    opener: Opener[Item, Result], batches: list[tuple[int, Sequence[Item]]], stack: ExitStack
) -> Path | None:
    job, folder = pool_job.get(), None
    is_alone = not job and not multiprocessing.current_process().daemon
    with suppress(OSError):  # the computer has no room for the files, or for another process
        folder = Path(mkdtemp(prefix=f"{job}-"))
        stack.callback(withdraw, folder)
        _publish(folder / _WORK, (opener, batches))
        for _ in range(min(MOST_ASSISTANTS, usable_cores() - 1) if is_alone else 0):
            process = multiprocessing.get_context("spawn").Process(target=_assist_only, args=(folder,))
            process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
    return folder


def _assist_only(folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    assist(folder)


def _claim(folder: Path, start: int) -> bool:
    """Says whether this process is the first to take up the batch."""
    try:
        (folder / f"{start}.claimed").touch(exist_ok=False)
    except OSError:
        return False
    return True


def _publish(path: Path, value: object) -> None:
    unfinished = path.with_suffix(".part")
    with unfinished.open("wb") as out:
        pickle.dump(value, out)
    unfinished.rename(path)
