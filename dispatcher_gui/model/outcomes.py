"""What a target reports of one delivery, and the one rule that turns it into the delivery's next state."""

from typing import TYPE_CHECKING

from msgspec import Struct

from dispatcher_gui.model.errors import ThrottledError, explain
from dispatcher_gui.model.packets import Item, State

if TYPE_CHECKING:
    from dispatcher_gui.model.packages import Findings


class Done(Struct, frozen=True, gc=False):
    """The delivery succeeded."""

    note: str = ""
    """For the history: where it landed, or what the server couldn't do."""
    children: tuple[Item, ...] = ()
    """Sub-jobs, which are accepted in the same commit."""
    results: "Findings | None" = None
    """For the catalog, which gets them in the same commit."""


class Pending(Struct, frozen=True):
    """A module has it, and will say when it is done. It fails if the module is silent for `timeout` seconds."""

    timeout: float


class Retry(Struct, frozen=True):
    """The delivery was turned away for now. This uses one attempt."""

    why: str
    after: float | None = None
    """Seconds to wait, where the destination said."""


class Busy(Retry, frozen=True):
    """Another program has the file open, perhaps for hours. The delivery waits for that, and uses no attempt."""


class Throttled(Struct, frozen=True):
    """The destination asks for less at once. All its deliveries slow down, and this one uses no attempt."""

    why: str
    after: float | None = None
    """Seconds to wait, where the destination said."""


class Unreachable(Struct, frozen=True):
    """The destination is down or refuses the login. All its deliveries wait, using no attempts."""

    why: str


class Failed(Struct, frozen=True):
    """The delivery failed, and trying again would not help."""

    why: str
    uncertain: bool = False
    """It may have been carried out, and doing it twice would do harm, so a person must decide."""


Outcome = Done | Pending | Retry | Throttled | Unreachable | Failed


def outcome_of_outage(error: Exception) -> Throttled | Unreachable:
    """For an error that is about the destination, and not about one delivery."""
    if isinstance(error, ThrottledError):
        return Throttled(str(error), error.after)
    return Unreachable(explain(error))


class RetryPolicy(Struct, frozen=True):
    """How often and how soon a delivery is tried again. Times are seconds."""

    attempts: int
    wait: float
    backoff: float
    outage: float


class DeliveryChange(Struct, frozen=True, gc=False):
    """A delivery's next state, as `decide` gives it."""

    state: State
    attempts: int
    error: str | None = None
    due: float | None = None
    """When a retry is due. A delivery that waits for an outage has none."""
    timeout: float | None = None


def decide(attempts: int, outcome: Outcome, policy: RetryPolicy, now: float) -> DeliveryChange:
    """The next state of a delivery that had used `attempts` before this outcome."""
    if isinstance(outcome, Done):
        return DeliveryChange(State.DONE, attempts + 1)
    if isinstance(outcome, Pending):
        return DeliveryChange(State.RUNNING, attempts + 1, None, now + outcome.timeout, outcome.timeout)
    if isinstance(outcome, Unreachable):
        return DeliveryChange(State.WAITING, attempts, outcome.why)
    if isinstance(outcome, Throttled | Busy):
        return DeliveryChange(State.WAITING, attempts, outcome.why, now + (outcome.after or 0))
    if isinstance(outcome, Failed):
        return DeliveryChange(State.ERROR, attempts + 1, outcome.why)
    if attempts + 1 >= policy.attempts:
        tries = f" (gave up after {attempts + 1} tries)" if attempts else ""
        return DeliveryChange(State.ERROR, attempts + 1, outcome.why + tries)
    wait = policy.wait * policy.backoff ** min(attempts, 40) if outcome.after is None else outcome.after
    return DeliveryChange(
        State.WAITING, attempts + 1, outcome.why, now + min(wait, max(policy.outage, policy.wait))
    )
