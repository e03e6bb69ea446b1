"""One engine for a home, held by a lock that the operating system frees when its process ends."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from dispatcher_gui.model.errors import SetupError, explain
from dispatcher_gui.model.home import Home


class BusyError(SetupError):
    pass


class HomeLock:
    def __init__(self, home: Home) -> None:
        from filelock import FileLock

        logging.getLogger("filelock").setLevel(logging.INFO)
        self._home, self._lock = home, FileLock(home.lock, thread_local=False, mode=0o600)

    def acquire(self, patience: float = 0.25) -> None:
        """It waits a moment, because someone who only wants to know holds the lock for one."""
        try:
            self._home.create()
            self._lock.acquire(patience, poll_interval=0.02)
        except TimeoutError:
            raise BusyError(
                f"Dispatcher is already running for the home {self._home.root}. "
                "Stop that one first, or use `dispatcher run --once` to have it look now."
            ) from None
        except OSError as error:
            raise SetupError(f"The home {self._home.root} can't be used: {explain(error)}.") from error

    def release(self) -> None:
        self._lock.release()


def is_held(home: Home) -> bool:
    lock = HomeLock(home)
    try:
        lock.acquire(patience=0)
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
