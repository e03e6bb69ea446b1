"""The errors that using the ledger can raise."""

from dispatcher_gui.model.errors import DispatcherError, SetupError


class LedgerError(SetupError):
    """The ledger can't be read or written just now: its disk is full, or it is locked, damaged or down."""


class EvictedError(DispatcherError):
    """This instance may write no more, because others took it for dead or it lost its connection or file."""

    def __init__(self) -> None:
        super().__init__(
            "This Dispatcher lost its connection to the shared database, so the work that it had begun "
            "will be started again."
        )
