"""The `http` source and target, against real servers."""

import gzip
import json
import ssl
import time
from email.utils import formatdate
from itertools import repeat
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from dispatcher_gui.connectors.http import request_templates as templates
from dispatcher_gui.connectors.http.settings import HttpSourceSettings, HttpTargetSettings
from dispatcher_gui.connectors.http.source import HttpSource
from dispatcher_gui.connectors.http.target import HttpTarget
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.outcomes import Done, Failed, Retry, Throttled, Unreachable
from dispatcher_gui.sources.contract import Look
from tests.support.deliveries import context_in, deliver, ship
from tests.support.mail import authority
from tests.support.web import HANG_UP, SILENCE, Reply, WebServer, html, moved

KEY, KEY_FIELD = "s3cr&t/key", "{{ secret('env:WEB_KEY') }}"


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("WEB_KEY", KEY)
    with WebServer() as server:
        yield server


@pytest.fixture
def post(web, tmp_path):
    def send(path="/", fields={}, **keys):  # noqa: B006
        target = HttpTarget(HttpTargetSettings(url=web.url(path), **keys), context_in(tmp_path))
        [outcome] = deliver(target, ship(target, File.of("a.csv", b"a,b\n"), **fields))
        target.close()
        return outcome

    return send


@pytest.fixture
def look(web, tmp_path):
    """One look, which gives its items and its failures, and remembers as the engine would."""
    memos = {}

    def once(path="/", **keys):
        source = HttpSource(HttpSourceSettings(url=web.url(path), **keys), context_in(tmp_path))
        asked = Look(memos={key: value for key, value in memos.items() if value is not None})
        found = list(source.scan(asked))
        taken = source.take([each for each in found if not each.wait], asked)
        source.close()
        memos.update(taken.memos)
        once.notices += taken.notices
        return taken.items, [each.why for each in found if each.wait]

    once.notices = []
    return once


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (201, Done),
        (408, Retry),
        (429, Throttled),
        (503, Retry),
        (500, Retry),
        (401, Unreachable),
        (403, Failed),
        (404, Failed),
    ],
)
def test_the_status_decides_the_outcome(web, post, status, kind):
    web.always = Reply("Some words " * 1000, status)
    outcome = post()
    assert isinstance(outcome, kind)
    assert kind is Done or (
        f"{status} " in outcome.why and "Some words" in outcome.why and len(outcome.why) < 500
    )


def test_retry_after_is_seconds_or_a_date(web, post):
    for said, wait in ("7", 7), (formatdate(time.time() + 600, usegmt=True), 600), ("soon", None):
        web.always = Reply(status=429, headers={"Retry-After": said})
        assert post().after == (wait and pytest.approx(wait, rel=0.1))


def test_a_post_that_is_never_answered_is_retried_with_its_key_and_no_secret_is_kept(home, web):
    target = {"type": "http", "url": web.url(f"/?key={KEY_FIELD}"), "headers": {"X-Key": KEY_FIELD}}
    home.profile("in", targets=[target | {"timeout": "500ms"}], retry={"wait": "10ms"})
    said = home.run("preview", home.drop("in/a.txt"), "--profile", "in").output
    web.script.extend([SILENCE, Reply(f"Not now, {KEY}", 503)])
    said += home.run("run", "--once").output + home.run("show", "1").output
    assert len(web.requests) == 3 and len({each.headers["Idempotency-Key"] for each in web.requests}) == 1
    assert (web.requests[2].path, web.requests[2].headers["X-Key"]) == ("/?key=s3cr%26t%2Fkey", KEY)
    kept = b"".join(path.read_bytes() for path in home.root.rglob("*") if path.is_file())
    assert "***" in said and "s3cr" not in said and b"s3cr" not in kept


def test_a_server_that_hangs_up_is_tried_again(web, post):
    web.always = HANG_UP
    assert isinstance(post(), Retry)


def test_a_delivery_follows_only_redirects_that_repeat_it_on_the_same_server(web, post):
    with WebServer() as other:
        web.pages = {"/a": moved("/b", 308), "/get": moved("/b"), "/away": moved(other.url(), 307)}
        assert [type(post(path)) for path in ("/a", "/get", "/away")] == [Done, Failed, Failed]
        assert (web.posted, other.requests) == ([b"a,b\n"], [])


def test_no_secret_follows_a_redirect_to_another_server(web, look):
    with WebServer() as other:
        other.always = Reply("moved here")
        web.pages = {"/": moved(other.url()), "/echo": lambda request: moved(other.url(request.path))}
        [item], _ = look(headers={"X-Key": KEY_FIELD}, token="env:WEB_KEY")
        assert "isn't safe" in look(f"/echo?key={KEY_FIELD}")[1][0]
        [request] = other.requests
    assert item.files[0].read() == b"moved here" and "s3cr" not in str(request.headers)


def test_a_field_adds_no_header_reads_no_secret_and_leaves_no_folder(web, post):
    post("/in/{{ x | urlencode }}", {"x": f"a/b\r\nEvil: {KEY_FIELD}"}, headers={"X-Note": "{{ x }}"})
    [request] = web.requests
    assert "Evil" not in request.headers and "s3cr" not in f"{request.path} {request.headers}"
    assert request.path.startswith("/in/a%2Fb%0D")
    with pytest.raises(DispatcherError, match="would change the path"):
        post("/in/{{ x }}/b", {"x": ".."})


@pytest.mark.parametrize(
    "url",
    [
        "{{ x }}",
        "https://{{ x }}/",
        "https://example.com{{ x }}",
        "ftp://example.com",
        "https://a/{{ secret(x) }}",
    ],
)
def test_an_address_whose_server_or_secret_a_field_could_choose_is_refused(url):
    with pytest.raises(ValueError, match=r"server's name|by itself"):
        HttpTargetSettings(url=url)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text())
def test_any_value_stays_one_part_of_the_address(value):
    assume(value.replace(".", "").strip())  # any other is refused
    [url] = templates.seal_url("https://example.com/a/{{ x }}?q={{ x }}", {"x": value})
    parts = urlsplit(url)
    assert (parts.netloc, [*map(unquote, parts.path.split("/"))]) == ("example.com", ["", "a", value])
    assert unquote(parts.query) == f"q={value}" and "&" not in parts.query


PAGE = html("<p class=state>In <b>tran</b>sit<script>n=1</script></p><a href=/b>B</a><li>1<li>2")
XML = Reply(
    '<r xmlns="urn:a" xmlns:c="urn:c"><c:s n="3">Größe</c:s><t>b</t></r>', type="application/soap+xml"
)


@pytest.mark.parametrize(
    ("reply", "select", "current", "name"),
    [
        (Reply({"a": [{"b": 0}, {"b": 2}]}), "a[].b", [0, 2], "page.json"),
        (Reply({"late": False}), "late", False, "page.json"),
        (Reply({"a": "cut \ud83d"}), "a", "cut ?", "page.json"),
        (PAGE, "p.state", "In transit", "page.htm"),
        (PAGE, "li", ["1", "2"], "page.htm"),
        (PAGE, "//a/@href", "/b", "page.txt"),
        (PAGE, "count(//li)", "2", "page.txt"),
        (XML, "//c:s", "Größe", "page.xml"),
        (XML, "/r/t/text()", "b", "page.txt"),
        (Reply("<p>5 €".encode("cp1252"), type="text/html; charset=ISO-8859-1"), "p", "5 €", "page.htm"),
        (Reply("a,b\n", type="text/csv"), "", "a,b\n", "page.csv"),
    ],
)
def test_the_content_type_gives_the_data_type_and_the_language(web, look, reply, select, current, name):
    web.always = reply
    [item], _ = look("/page", select=select)
    assert (item.fields["current"], item.name) == (current, name)


def test_only_a_change_in_the_selected_part_counts_and_a_failure_is_none(web, look):
    changes = []
    for web.always in (
        html("<p>Sorted</p>1"),
        html("<p class=new>\n Sorted</p>2"),
        Reply("Oops", 500),
        html("Down for maintenance"),
        html("<p>Sorted</p>"),
        html("<p>Delivered</p>"),
        html("<p>Sorted</p>"),
    ):
        changes += [
            (item.fields["previous"], item.fields["current"])
            for item in look(select="p", only_changed=True)[0]
        ]
    assert (changes, look.notices) == ([("Sorted", "Delivered"), ("Delivered", "Sorted")], [])


def test_three_failures_in_a_row_are_notified_once_and_stop_no_other_item(web, look):
    web.pages = {"/good": Reply("fine")}
    for count in 0, 0, 1, 1:
        items, failures = look("/{{ item.n }}", items=[{"n": "a"}, {}, {"n": "b"}, {"n": "good"}])
        assert ([item.fields["item"] for item in items], len(failures)) == ([{"n": "good"}], 3)
        assert len([notice for notice in look.notices if "404" in notice]) == count


def test_a_server_that_hangs_is_not_waited_for_once_for_each_item(web, look):
    web.always = SILENCE
    _, failures = look("/{{ item }}", items=[*range(500)], timeout="50ms")
    assert len(failures) == 500 and len(web.requests) < 20


@pytest.mark.parametrize("first", [Reply(status=429, headers={"Retry-After": "0"}), HANG_UP])
def test_a_fetch_is_repeated_after_a_request_to_slow_down_or_a_dropped_connection(web, look, first):
    web.pages["/"] = Reply("fine")
    web.script.append(first)
    assert look()[0][0].files[0].read() == b"fine"


def test_a_body_is_filled_in_and_escaped(web, look):
    look(method="post", body='{"n": "{{ item }}", "key": "' + KEY_FIELD + '"}', items=['a"b\n'])
    assert json.loads(web.posted[0]) == {"n": 'a"b\n', "key": KEY}
    assert web.requests[0].headers["Content-Type"] == "application/json"


def test_pages_are_joined_and_bounded(web, look):
    web.pages = {
        "/": Reply({"rows": [1], "next": "/2"}, headers={"Link": '</2>; rel="next"'}),
        "/2": Reply({"rows": [2], "next": "/"}),
        "/away": Reply({"rows": [], "next": "https://other.example.com/"}),
        "/endless": lambda request: Reply({"rows": [], "next": f"/endless?{len(web.requests)}"}),
    }
    for way in "next", "header":
        assert look(select="rows", next_page=way)[0][0].files[0].read() == b"[1, 2]"
    assert "another server" in look("/away", select="rows", next_page="next")[1][0]
    assert "more than 5 pages" in look("/endless", select="rows", next_page="next", max_pages=5)[1][0]


@pytest.mark.parametrize(
    ("reply", "select", "words"),
    [
        (Reply(repeat(b"x" * 65536)), "", "larger than the limit of 1MB"),
        (Reply(gzip.compress(bytes(5_000_000)), headers={"Content-Encoding": "gzip"}), "", "larger than"),
        (Reply(b"half", headers={"Content-Length": 99, "Connection": "close"}), "", "broke off"),
        (Reply("{", type="application/json"), "a", "isn't valid JSON"),
        (Reply("<a", type="text/xml"), "a", "not well-formed"),
        (Reply({}), "a[", "as JMESPath"),
        (PAGE, "p[", "as CSS"),
        (Reply("<!-- -->", type="text/html; charset=hex"), "p", "selects nothing"),
        (Reply("words"), "p", "need JSON, XML or HTML"),
        (moved("/"), "", "redirects more than"),
    ],
)
def test_a_bad_reply_or_expression_is_explained(web, look, reply, select, words):
    web.always = reply
    items, [why] = look(select=select, max_size="1MB")
    assert not items and words in why


def test_large_replies_arrive_whole(home, web):
    web.pages = {f"/{n}": Reply(bytes([n]) * 3_000_000, type="application/octet-stream") for n in (1, 2)}
    home.profile("p", {"type": "http", "url": web.url("/{{ item }}"), "items": [1, 2]}, poll="1h")
    home.once()
    assert [(home / f"out/{n}").read_bytes() == bytes([n]) * 3_000_000 for n in (1, 2)] == [True, True]


def test_a_page_is_not_fetched_from_a_server_that_cannot_prove_who_it_is(home, tmp_path):
    with WebServer(tmp_path) as web:
        home.profile("p", {"type": "http", "url": web.url()}, poll="1h")
        ended = home.once()
    assert "certificate" in ended.problems[0] and not web.requests


def test_selected_numbers_keep_their_digits(web, look):
    rows = b'[{"price": 1.10, "total": 12345678901234567.25}]'
    web.always = Reply(b'{"rows": %s}' % rows, type="application/json")
    assert look(select="rows[?price > `1`] | sort_by(@, &total)")[0][0].files[0].read() == rows


def test_null_is_a_baseline_and_a_missing_key_is_a_failure(web, look):
    web.script.extend([Reply({"progress": None}), Reply({"busy": True}), Reply({"progress": "Sorted"})])
    first, second, ([item], _) = [look(select="progress", only_changed=True) for _ in range(3)]
    assert first == ([], []) and "selects nothing" in second[1][0]
    assert (item.fields["previous"], item.fields["current"]) == (None, "Sorted")


def test_an_empty_list_adds_no_rows_and_is_no_error(home, web):
    web.always = Reply({"rows": []})
    target = {"type": "sql", "url": "sqlite:///a.db", "table": "t", "key": ["id"]}
    home.profile("p", {"type": "http", "url": web.url(), "select": "rows"}, [target], poll="1h")
    home.once()
    assert home.states() == ["done"]


def test_a_key_file_is_shown_to_a_server_that_asks_for_a_certificate(home, tmp_path):
    with WebServer(tmp_path) as web:
        web._server.tls.verify_mode = ssl.CERT_REQUIRED
        web._server.tls.load_verify_locations(web.ca_file)
        home.profile(
            "p", targets=[{"type": "http", "url": web.url(), "ca_file": web.ca_file, "key_file": "me.pem"}]
        )
        home.drop("p/a.txt", "one")
        home.write("me.pem", "not a key")
        assert "must be a readable PEM file" in home.once().waiting[0].error
        home.write("me.pem", authority().issue_cert("office").private_key_and_cert_chain_pem.bytes())
        home.once()
        assert web.posted == [b"one"]


def test_no_content_is_neither_a_packet_nor_a_failure_and_ends_the_pages(web, look):
    web.pages["/"] = nothing = Reply(status=204)
    assert look() == look(select="a") == look(select="a", only_changed=True) == ([], [])
    web.pages = {"/": Reply({"a": [1], "next": "/2"}), "/2": nothing}
    [item], _ = look(select="a", next_page="next", only_changed=True)
    assert (item.fields["previous"], item.fields["current"]) == (None, [1])


def test_a_proxy_that_cannot_be_used_is_an_outage(post, monkeypatch):
    monkeypatch.setenv("all_proxy", "gopher://me:proxy-sesame@127.0.0.1:1")
    outcome = post()
    assert isinstance(outcome, Unreachable)
    assert "ALL_PROXY" in outcome.why and "sesame" not in outcome.why


def test_an_outage_that_begins_in_the_middle_of_a_look_is_notified_once(web, look):
    web.pages = {"/1": Reply("fine"), "/2": HANG_UP}
    for _ in range(5):
        look("/{{ item }}", items=[1, 2])
        web.always = HANG_UP
    assert len(look.notices) == 1
