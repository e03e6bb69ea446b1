"""Which instance looks after which source."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from dispatcher_gui.engine.assignment import assign_sources
from dispatcher_gui.ledger.instances import Duty, Offer


def offer(*keys, is_on=True, is_monitored=True, source=None):
    return Offer(duties={key: Duty(is_on, is_monitored, key if source is None else source) for key in keys})


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(1, 999), min_size=1, max_size=50, unique=True), st.integers(1, 120))
def test_sources_are_spread_evenly_whichever_instance_works_it_out(ids, count):
    same = offer(*map(str, range(count)))
    same.duties.update(offer("(submitted)", "manual", source="").duties)
    assigned = assign_sources(dict.fromkeys(ids, same))
    assert assigned == assign_sources(dict.fromkeys(reversed(ids), same))
    loads = Counter(instance for key, instance in assigned.items() if key.isdecimal())
    assert max(loads.values()) - min(loads[id] for id in ids) <= 1
    assert {*assigned} == {*same.duties}


def test_an_instance_with_few_profiles_gets_those_that_it_has():
    assert assign_sources({1: offer("a", "b"), 2: offer("b")}) == {"a": 1, "b": 2}


def test_profiles_with_one_source_stay_together_unless_no_instance_runs_both():
    both = offer("a", "b", source="in")
    assert len({*assign_sources({1: both, 2: both, 3: both}).values()}) == 1
    assert assign_sources({1: offer("a", source="in"), 2: offer("b", source="in")}) == {"a": 1, "b": 2}


def test_a_source_goes_to_an_instance_where_its_profile_is_on_and_monitored():
    keys = "abcdef"
    offers = {1: offer(*keys, is_on=False), 2: offer(*keys, is_monitored=False), 3: offer(*keys)}
    assert {*assign_sources(offers).values()} == {3}
