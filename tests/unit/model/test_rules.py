"""Dates in names, durations, sizes and the retry rule."""

from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dispatcher_gui.model import dates, units
from dispatcher_gui.model.outcomes import Failed, Retry, RetryPolicy, Unreachable, decide

seeded = settings(derandomize=True, max_examples=200, deadline=None)


@pytest.mark.parametrize(
    ("name", "form", "expected"),
    [
        ("20100218_16_42.xml", "", "2010-02-18 16:42"),
        ("20100218_16.xml", "", "2010-02-18 16:00"),
        ("20100218", "", "2010-02-18"),
        ("Myfile.CSV", "", None),
        ("a20100218.csv", "", None),
        ("20100218_a.csv", "", None),
        ("20100230.csv", "", None),
        ("20100218_25.csv", "", None),
        ("x sales_18-02-2010 y.csv", "sales_DD-MM-YYYY", "2010-02-18"),
        ("SALES_18-02-2010.csv", "sales_DD-MM-YYYY", "2010-02-18"),
        ("sales_31-02-2010.csv", "sales_DD-MM-YYYY", None),
        ("r 05mar99.txt", "DDMMMYY", "1999-03-05"),
        ("2024x03 at the end 091502", "YYYY?MM*HHNNSS", "2024-03-01 09:15:02"),
        ("order 19999999 of 20240131.csv", "YYYYMMDD", "2024-01-31"),
        ("a(1).2024", "(1).YYYY", "2024-01-01"),
    ],
)
def test_dates_are_read_from_names(name, form, expected):
    assert dates.decode(name, form) == (expected and datetime.fromisoformat(expected).timestamp())


@pytest.mark.parametrize(("form", "cause"), [("dd-mm-yyyy", "no year"), ("YYYYMMDD_HHMM", "NN the minutes")])
def test_a_date_format_that_cant_work_says_why(form, cause):
    with pytest.raises(ValueError, match=cause):
        dates.compile_format(form)


@seeded
@given(
    st.datetimes(datetime(1971, 1, 1), datetime(2067, 1, 1)),
    st.permutations(["YYYY", "MM", "DD", "HH", "NN", "SS"]),
    st.sampled_from(["", "-", ".", "+("]),
    st.text("abc _", max_size=5),
)
def test_a_date_written_in_any_format_is_read_back(when, tokens, between, around):
    codes = {"YYYY": "%Y", "MM": "%m", "DD": "%d", "HH": "%H", "NN": "%M", "SS": "%S"}
    name = around + when.strftime(between.join(codes[token] for token in tokens)) + around
    assert dates.decode(name, between.join(tokens)) == when.replace(microsecond=0, fold=0).timestamp()


@seeded
@given(st.text(max_size=30), st.text("*?DMNS.[\\", max_size=8))
def test_no_name_or_format_raises_anything_but_its_own_error(name, form):
    try:
        decoded = dates.decode(name, "YY" + form)
    except ValueError as error:
        assert "twice" in str(error)
    else:
        assert decoded is None or isinstance(decoded, float)


@pytest.mark.parametrize(
    ("text", "seconds"), [("250ms", 0.25), ("3m", 180), (" 1.5 H", 5400), (7, 7), ("4d", 345600)]
)
def test_durations(text, seconds):
    assert units.parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "-1s", "5 minutes", True, float("nan"), -3, [5]])
def test_what_is_no_duration_is_refused_with_examples(text):
    with pytest.raises(ValueError, match="250ms"):
        units.parse_duration(text)


@seeded
@given(st.integers(0, 10**12))
def test_amounts_read_back_as_they_are_written(amount):
    assert units.parse_size(units.format_size(amount)) == amount
    assert units.parse_duration(units.format_duration(amount / 1000)) == pytest.approx(amount / 1000)


@seeded
@given(
    st.integers(1, 12), st.floats(0, 100), st.floats(1, 3), st.lists(st.booleans(), min_size=12, max_size=40)
)
def test_only_refusals_use_attempts_and_waits_grow(most, wait, backoff, outages):
    policy, attempts, waits = RetryPolicy(most, wait, backoff, 86400), 0, []
    for outage in [*outages, *[False] * most]:
        change = decide(attempts, Unreachable("down") if outage else Retry("busy"), policy, 0)
        assert change.attempts == attempts + (not outage)
        attempts = change.attempts
        waits += [] if change.due is None else [change.due]
        if change.state == "error":
            break
    assert (attempts, len(waits), waits) == (most, most - 1, sorted(waits))
    assert waits[:1] in ([], [wait])


def test_a_refusal_for_good_is_not_retried_and_a_servers_own_wait_is_kept():
    policy = RetryPolicy(3, 180, 2, 3600)
    assert decide(0, Failed("no"), policy, 0).state == "error"
    assert decide(0, Retry("busy", after=7), policy, 100).due == 107


@pytest.mark.parametrize(
    ("name", "month"),
    [
        ("Statements December.pdf", "2026-12"),
        ("january.pdf", "2027-01"),
        ("rent_Feb.pdf", "2027-02"),
        ("March.pdf", "2026-03"),
        ("Payslips Sept 2025.pdf", "2025-09"),
        ("invoices_2026-03.pdf", "2026-03"),
        ("invoices_2026-03-31.pdf", "2026-03"),
        ("inv20261130.txt", "2026-11"),
        ("11.2026.pdf", "2026-11"),
        ("May and Co 2026-10.pdf", "2026-10"),
        ("October to December.pdf", None),
        ("marketing summary.pdf", None),
        ("run 2026-13.pdf", None),
    ],
)
def test_a_month_is_read_however_the_name_writes_it(name, month):
    found = dates.decode(name, dates.ANY_MONTH, modified=datetime(2027, 1, 2).timestamp())
    assert (found and f"{datetime.fromtimestamp(found):%Y-%m}") == month
