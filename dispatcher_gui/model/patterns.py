"""Users' regular expressions, for file names and for text, which no input can keep busy for long."""

import re
import time
import unicodedata
from collections import deque
from contextlib import suppress
from typing import Any

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.time_limits import TimeLimit
from dispatcher_gui.model.wildcards import pattern_for

_SECONDS = 1.0
_FIRST_TRY = 0.005
_FLAGS = re.IGNORECASE | re.DOTALL
_ANYTHING = re.compile(".*", _FLAGS)
_ADVICE = r"Simplify it: in place of a repeated group such as '(\w+ ?)+', repeat a set, as in '[\w ]+'."


class NamePattern:
    """Matches whole names, in any letter case. A name that takes too long doesn't match, and is reported.

    A blank pattern matches every name. One that isn't valid raises `ValueError`.
    """

    def __init__(self, written: str = "") -> None:
        self.pattern = unicodedata.normalize("NFC", written or ".*")
        self._timed = None if self.pattern == ".*" else _compile(self.pattern)
        self._limit = TimeLimit(_SECONDS)
        self._too_slow: set[str] = set()
        self._unreported: deque[str] = deque()

    def fullmatch(self, name: str) -> re.Match[str] | None:
        if self._timed is None:
            return _ANYTHING.fullmatch(name)
        if name in self._too_slow:
            return None
        try:
            # This try keeps Python's lock, since getting that back would cost far more than a usual match.
            match: re.Match[str] | None = self._timed.fullmatch(name, concurrent=False, timeout=_FIRST_TRY)
        except TimeoutError:
            return self._match_slowly(self._timed, name)
        return match

    def _match_slowly(self, timed: Any, name: str) -> re.Match[str] | None:
        # The library's time-out also counts what other threads do meanwhile, so it alone proves nothing.
        timeout = self._limit.seconds / 2
        end = time.thread_time() + timeout
        while time.thread_time() < end:
            with suppress(TimeoutError):
                match: re.Match[str] | None = timed.fullmatch(name, concurrent=True, timeout=timeout * 2)
                return match
            timeout *= 2
        self._limit.note_overrun()
        self._too_slow.add(name)
        self._unreported.append(name)
        return None

    def was_too_slow(self, name: str) -> bool:
        return name in self._too_slow

    def report_slow_names(self) -> list[str]:
        """A notification's words, if any name has taken too long since the last call."""
        names = [self._unreported.popleft() for _ in range(len(self._unreported))]
        if not names:
            return []
        others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        return [
            f"The pattern '{self.pattern}' took too long to compare with {names[0]}{others}, and so counts "
            "as not matching. " + _ADVICE
        ]


class TextPattern:
    """Finds values in a text, where letter case counts. One that isn't valid raises `ValueError`."""

    def __init__(self, written: str) -> None:
        self.pattern = written
        self._timed = _compile(written, re.MULTILINE)

    def values_in(self, text: str) -> list[str]:
        """For each match its first group, or the whole match if the pattern has no group."""
        seconds = _SECONDS * (1 + len(text) / 1_000_000)
        try:
            matches = self._timed.finditer(text, timeout=seconds)
            return [match[min(1, self._timed.groups)] or "" for match in matches]
        except TimeoutError:
            raise DispatcherError(f"The pattern '{self.pattern}' takes too long. {_ADVICE}") from None


def _compile(pattern: str, flags: int = _FLAGS) -> Any:
    import regex  # Python's own library can't be interrupted

    if count := re.search(r"\{[1-9]\d{4,}[,}]", pattern):  # the library sets memory aside for each repeat
        raise ValueError(f"'{count[0]}' asks for more repeats than a name can have characters.")
    try:
        re.compile(pattern, flags)  # its syntax is the one that the manual promises
        return regex.compile(pattern, flags)
    except (re.error, regex.error, OverflowError, RecursionError, MemoryError) as error:
        meant = pattern_for(pattern)
        advice = meant and f" For names like {pattern}, write '{meant}'"
        raise ValueError(f"'{pattern}' is not a regular expression: {error}.{advice}") from None
