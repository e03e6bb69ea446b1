"""How a source plugs into the contract suite: put a subclass of `SourceRig` in tests/contract/sources/."""

from abc import ABC, abstractmethod


class SourceRig(ABC):
    """One real place that the source reads. Each test gets a new rig, and closes it.

    A rig that defines these is tested further:
      go_down(), come_back()   the place can't be reached, and then can again
      hang()                   it never answers, until come_back(); `source` sets a short time-out
      wrong_login()            gives the keys to change for a login that is refused
      fate(label)              what the place shows of an item: "waiting", "done" or "failed"
    """

    password = None
    """If the place has one: it must never show in the ledger or the log."""
    profile = {"poll": "50ms"}  # noqa: RUF012
    """The profile's own keys."""

    def __init__(self, home, request):
        """`request.getfixturevalue` reaches servers that the tests share."""
        self.home, self.request = home, request

    @abstractmethod
    def source(self):
        """The profile's [source] table."""

    @abstractmethod
    def put(self, label, text):
        """Makes one complete item that holds `text`. Labels are plain words, and are put in ascending order."""

    def close(self):  # noqa: B027
        pass
