"""One engine for a home, held by a lock that the operating system frees when its process ends."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from dispatcher_gui.model.errors import SetupError, explain
from dispatcher_gui.model.home import Home


class BusyError(SetupError):
    """Another engine is running for the same home."""


class HomeLock:
    """The lock that lets only one engine run for a home."""

    def __init__(self, home: Home) -> None:
        from filelock import FileLock

        logging.getLogger("filelock").setLevel(logging.INFO)
        self._home, self._lock = home, FileLock(home.lock, thread_local=False, mode=0o600)

    def acquire(self, timeout: float = 0.25) -> None:
        """Waits a moment, because `is_held` takes the lock briefly."""
        try:
            self._home.create()
            self._lock.acquire(timeout, poll_interval=0.02)
        except TimeoutError:
            raise BusyError(
                f"Dispatcher is already running for the home {self._home.root}. Stop that one first, or "
                "use `dispatcher run --once` to have it check for files now."
            ) from None
        except OSError as error:
            raise SetupError(f"The home folder {self._home.root} can't be used: {explain(error)}.") from error

    def release(self) -> None:
        self._lock.release()


def is_held(home: Home) -> bool:
    lock = HomeLock(home)
    try:
        lock.acquire(timeout=0)
    except BusyError:
        return True
    lock.release()
    return False


@contextmanager
def at_rest(home: Home) -> Iterator[None]:
    """Keeps any engine from starting. Raises `SetupError` if one is running."""
    lock = HomeLock(home)
    try:
        lock.acquire()
    except BusyError:
        raise SetupError(
            f"Dispatcher is running for the home {home.root}. Stop it, and then try again."
        ) from None
    try:
        yield
    finally:
        lock.release()
