"""Errors whose text is written for users: what failed, where, and what to do about it."""

import errno
from collections.abc import Callable


class DispatcherError(Exception):
    """A packet, conversion or operation failed."""


class SetupError(DispatcherError):
    """Settings, a profile or a command's arguments are wrong."""


class UnreachableError(DispatcherError):
    """A folder or server can't be reached, or refuses the login. Waiting may cure it."""


class LoginRefusedError(UnreachableError):
    """A server has refused a secret, and may lock the account if that goes on."""


class ThrottledError(UnreachableError):
    """A server asks for fewer requests. `after` is the wait in seconds, if it has named one."""

    def __init__(self, message: str, after: float | None = None) -> None:
        super().__init__(message)
        self.after = after


class NewHostError(UnreachableError):
    """A server is known by its key, and nobody has confirmed this one's yet."""


class DiskError(UnreachableError):
    """Dispatcher's own disk can't take a file, which is no fault of the current packet."""


def disk_fault(error: BaseException | None) -> DiskError | None:
    """The full or failing disk that caused `error`, if any, however a library has wrapped it."""
    while error and not isinstance(error, DiskError):
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return DiskError(f"A working file can't be written: {explain(error)}. Make room on its disk.")
        error = error.__cause__ or error.__context__
    return error if isinstance(error, DiskError) else None


def explain(error: BaseException) -> str:
    """One line about any exception, fit for the log and the history."""
    if isinstance(error, DispatcherError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return printable(f"{error.strerror}: {error.filename}" if error.filename else error.strerror)
    return printable(f"{type(error).__name__}: {error}".removesuffix(": "))


def problems_raised_by(action: Callable[[], object]) -> list[str]:
    """Runs `action`, and gives the text of its `DispatcherError` if it raises one."""
    try:
        action()
    except DispatcherError as error:
        return [str(error)]
    return []


def unreadable_file(path: object, error: OSError) -> SetupError:
    """The error for a file that a person has named."""
    return SetupError(f"{printable(str(path))} can't be read: {error.strerror}.")


def printable(text: str) -> str:
    """`text` with the bytes of a file name that aren't UTF-8 shown as U+FFFD, so that it can be stored."""
    return text if text.isascii() else text.encode(errors="surrogateescape").decode(errors="replace")
