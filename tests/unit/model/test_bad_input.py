"""Damaged and outsized input gives a result or a message. `tests/stress/fuzz.py` goes on for longer."""

from datetime import datetime

import pytest

from dispatcher_gui.engine.profiles import connector_types, load_profiles
from dispatcher_gui.formats.xml import job_messages
from dispatcher_gui.model import task_xml
from dispatcher_gui.model.addresses import split_list
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.expressions import render
from dispatcher_gui.model.jobs import JobError, Results, StartRequest
from dispatcher_gui.model.local_times import local_time, timestamp_of
from dispatcher_gui.model.schedules import Schedule
from dispatcher_gui.model.units import parse_duration, parse_size
from tests.support.fuzzers import NAMES, Parsers
from tests.support.tasks import Site, packet, source, to

PROFILE = '[source]\ntype = "folder"\npath = "in"\n[[targets]]\ntype = "folder"\npath = "out"\n'
COPY = packet(source("//pc/in/a.txt", to("file", "//pc/out/b.txt")))


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    site.put("in/a.txt")
    return site


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:invalid escape")
@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_input_gives_a_result_or_a_message(tmp_path, name):
    with Parsers(tmp_path) as parsers:
        assert 0 < parsers.run(name, 300) < 300


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a = " + "[" * 5000, "nested too deeply"),
        ("poll = " + "9" * 5000, "number that is too long"),
        (f"poll = 1e308\n{PROFILE}", "poll: this may be at most a hundred years"),
        (f"pattern = '{'(' * 3000}{')' * 3000}'\n{PROFILE}", "not a regular expression"),
        (PROFILE.replace('"in"', r'"i\u0000n"'), "source.path: remove"),
        (PROFILE + f'filename = "{{{{ {"(" * 3000} }}}}"', "nested too deeply"),
        (PROFILE + f'filename = "{"{% for a in b %}" * 30}{"{% endfor %}" * 30}"', "nested too deeply"),
        (PROFILE.replace('"folder"\npath = "out"', '"site"'), "not for profiles"),
    ],
    ids=range(8),
)
def test_an_absurd_profile_is_explained_and_stops_no_other(site, text, words):
    site.put("home/profiles/bad.toml", text)
    site.put("home/profiles/good.toml", PROFILE)
    profiles = load_profiles(site.context)
    assert [*profiles.good] == ["good"]
    assert words in profiles.broken["bad"]


def test_a_connector_that_trips_over_its_settings_stops_no_other_profile(site):
    site.put("home/profiles/bad.toml", PROFILE.replace('"out"', '"round"'))
    site.put("home/profiles/good.toml", PROFILE)
    (site.root / "home/round").symlink_to("round")
    assert "good" in load_profiles(site.context).good


def test_only_types_that_a_profile_may_use_are_offered():
    assert {"folder", "share", "site"} & {*connector_types("targets")} == {"folder"}


def test_amounts_end_where_clocks_and_counters_would_overflow():
    assert (parse_duration("36500d"), parse_size("1000000TB")) == (36500 * 86400, 10**18)
    for read, value in (parse_duration, "36501d"), (parse_size, "1000001TB"), (parse_size, 10**400):
        with pytest.raises(ValueError, match="at most"):
            read(value)


@pytest.mark.parametrize("moment", [datetime(1601, 1, 1), datetime(1965, 7, 4, 9, 30), datetime(3500, 1, 1)])
def test_a_file_may_be_dated_outside_the_years_that_windows_knows(moment):
    assert local_time(timestamp_of(moment)) == moment


def test_a_schedule_can_be_asked_about_any_time():
    daily = Schedule.parse("0 0 0 * * ?", "UTC")
    assert (daily.next_after(-1e12), daily.next_after(1e15)) == (0, None)


@pytest.mark.parametrize("text", ["{{ 9 ** n }}", "{{ '-' * n }}", "{{ n * [1] }}"])
def test_a_value_cannot_make_a_field_swell(text):
    with pytest.raises(DispatcherError, match="too large"):
        render(text, {"n": 20_000_000})


def test_ordinary_arithmetic_is_untouched():
    assert render("{{ '-' * 3 }} {{ 2 ** 10 * 1.5 }} {{ 2 ** -1 }}", {}) == "--- 1536.0 0.5"


@pytest.mark.parametrize("text", ["{{ origin.shop }}", "{{ origin['shop'] }}"])
def test_a_missing_fact_is_named_beside_those_that_there_are(text):
    with pytest.raises(DispatcherError, match='there is no "shop", only town, till'):
        render(text, {"origin": {"town": "a", "till": "b"}})
    assert render(text.replace("}}", "| default('none') }}"), {"origin": {}}) == "none"


def test_a_quote_that_never_closes_is_one_address():
    assert len(split_list('"' + r"\"," * 100_000)) == 1


@pytest.mark.parametrize(
    "xml",
    [
        COPY.replace(b"\n", b"".join(b"<a%d/>" % n for n in range(100_000))),
        packet(source("//pc/in/a.txt", to("file", *[f"/nowhere/{n}" for n in range(1001)]))),
    ],
    ids=["elements", "paths"],
)
def test_a_packets_problems_are_listed_up_to_a_thousand(site, xml):
    plan = site.plan(xml)
    assert len(plan.problems) == 1001 and "more than" in plan.problems[-1]


@pytest.mark.parametrize("encoding", ["IBM437", "IBM037", "IBM500", "latin-1", "shift_jis", "utf-32"])
def test_a_packet_may_be_in_any_encoding_that_it_declares(encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>\n{COPY.decode().replace("S1", "±")}'
    [segment] = task_xml.parse(text.encode(encoding))[0].segments
    assert (segment.description, segment.line) == ("±", 3)


def test_an_encoding_that_nobody_knows_is_named():
    with pytest.raises(DispatcherError, match="no-such"):
        task_xml.parse(b'<?xml version="1.0" encoding="no-such"?>' + COPY)


def test_blank_lines_may_come_before_the_declaration():
    assert task_xml.parse(b'\r\n\n<?xml version="1.0"?>' + COPY)[0].line == 3


def test_a_heap_of_attributes_is_refused_without_reading_them_all(site):
    plan = site.plan(COPY.replace(b"<Output", b"<Output" + b"".join(b' a%d=""' % n for n in range(200_000))))
    assert 0 < len(plan.problems) <= 50


def test_a_value_that_each_location_repeats_has_a_limit(site):
    def with_subject(length):
        return site.plan(COPY.replace(b"S1", b"s" * length)).problems

    assert with_subject(4096) == ()
    assert with_subject(4097) == ("line 2: Description is longer than 4,096 characters. Shorten it.",)


@pytest.mark.parametrize(
    "declared",
    [b'xmlns="%s"' % (b"u" * 2001), b" ".join(b'xmlns:a%d="u"' % n for n in range(200))],
    ids=[0, 1],
)
def test_namespaces_cannot_multiply_a_file_of_packets(site, declared):
    plan = site.plan(b"<xml %s>%s</xml>" % (declared, COPY * 2))
    assert not plan.children and "namespaces" in plan.problems[0]


@pytest.mark.parametrize(("count", "refused"), [(100_000, False), (100_001, True)])
def test_a_file_holds_a_hundred_thousand_packets(count, refused):
    task_xml.find_packets(b"<xml>%s</xml>" % (b"<Packet/>" * count), problems := [])
    assert bool(problems) == refused


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (Results, {"result": [{}] * 100_000}),
        (StartRequest, {f"a{n}": 1 for n in range(100_000)}),
        (StartRequest, {"packet": "", "origin": {f"a{n}": 1 for n in range(100_000)}}),
    ],
)
def test_a_message_full_of_mistakes_is_refused_at_the_first(model, values):
    with pytest.raises(JobError) as raised:
        job_messages.checked(model, values)
    assert ";" not in str(raised.value)
