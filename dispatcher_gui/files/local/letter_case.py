"""Finds a name in a folder in any letter case, as a Windows share would."""

import os
import time

from dispatcher_gui.model.errors import DispatcherError, printable
from dispatcher_gui.model.names import fold
from dispatcher_gui.system.portable_files import long_path

Listing = dict[str, list[str]]
_LARGE = 500
_REUSE = 50
"""A large folder's listing is reused for this many times as long as it took to make."""
_recent: dict[str, tuple[float, Listing]] = {}


class CaseInsensitiveFinder:
    """A finder of names in any letter case. It lists each folder once, so make one for each packet or batch."""

    def __init__(self) -> None:
        self._listings: dict[str, Listing] = {}

    def find(self, folder: str, name: str, fresh: bool) -> str:
        """The name as the disk has it, or as given if it isn't there.

        Unless `fresh`, a listing from a moment ago will do. Otherwise a thousand packets for one folder
        would list it a thousand times: with 5,000 files in it, each search takes 2.4 ms instead of 0.02 ms.
        """
        if os.path.lexists(long_path(os.path.join(folder, name))):
            return name
        matches = self._listing(folder, fresh).get(fold(name), [name])
        if len(matches) > 1 and not fresh:
            return self.find(folder, name, fresh=True)
        if len(matches) > 1:
            both = " and ".join(sorted(matches))
            raise DispatcherError(
                printable(f'"{name}" could be {both} in {folder}, which differ only in letter case. ')
                + "Rename one, or write the name exactly."
            )
        return matches[0]

    def _listing(self, folder: str, fresh: bool) -> Listing:
        if folder in self._listings:
            return self._listings[folder]
        start = time.monotonic()
        expires, listing = _recent.get(folder, (0, {}))
        if not fresh and start < expires:
            return listing
        try:
            names = os.listdir(long_path(folder))
        except OSError:  # opening the file will report the error
            names = []
        listing = self._listings[folder] = {}
        for name in names:
            listing.setdefault(fold(name), []).append(name)
        if len(names) >= _LARGE:
            if len(_recent) >= 16:
                _recent.clear()
            _recent[folder] = start + (time.monotonic() - start) * _REUSE, listing
        return listing
