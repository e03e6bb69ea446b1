"""The limits that Graph documents for a mailbox."""

from types import SimpleNamespace

import pytest

from dispatcher_gui.connectors.graph import limits
from dispatcher_gui.connectors.graph.limits import Allowance, RequestLimits
from dispatcher_gui.model.errors import ThrottledError


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100, monotonic=lambda: clock.now)
    monkeypatch.setattr(limits, "time", clock)
    return clock


def test_a_mailbox_gets_ten_thousand_requests_in_ten_minutes(clock):
    mailbox = RequestLimits(is_mailbox=True)

    def request():
        with mailbox.turn(clock.now):
            pass

    for _ in range(10_000):
        request()
    clock.now += 599
    with pytest.raises(ThrottledError, match="10,000"):
        request()
    clock.now += 1
    request()


@pytest.mark.parametrize(("amount", "wait"), [(3, 40), (7, 50), (11, 50)])
def test_the_wait_is_until_enough_is_free(clock, amount, wait):
    allowance = Allowance(10, 60, "full")
    for _ in range(2):
        allowance.use(4)
        clock.now += 10
    with pytest.raises(ThrottledError) as caught:
        allowance.use(amount)
    assert caught.value.after == wait
    clock.now += wait
    allowance.use(amount)


def test_work_that_fails_uses_nothing_up(clock):
    allowance = Allowance(10, 60, "full")
    for _ in range(3):
        with pytest.raises(OSError), allowance.reserved(10):
            raise OSError
