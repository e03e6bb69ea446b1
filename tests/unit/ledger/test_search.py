"""The search index finds exactly what reading every packet would, in the right order."""

import random
from datetime import date

import pytest

from dispatcher_gui.app.window.packet_list import PacketListQuery, count, page
from dispatcher_gui.model.day_ranges import NAMED_RANGES
from dispatcher_gui.model.history import PacketFilter
from dispatcher_gui.model.packets import Item
from tests.support.jobs import ledger_settings
from tests.support.postgres import postgres_server


@pytest.fixture(params=["sqlite", "postgresql"])
def service(request, home):
    home.settings(**ledger_settings(request.param))
    with home.home_service() as service:
        yield service


def listed(service, text, size=100):
    """As the window pages through them."""
    wanted, ids = PacketFilter(search=text), []
    while rows := page(service, PacketListQuery(wanted, True, offset=len(ids), limit=size)):
        ids += [packet.id for packet in rows]
    assert count(service, wanted) == len(ids)
    return ids


def test_a_number_finds_whoever_has_it_before_the_packet_with_that_id(service):
    items = [Item("blank") for _ in range(110)]
    items[4] = Item("statement", fields={"row": {"account": "0107"}})
    items[5] = Item("order 107.pdf")
    items[108] = Item("export-20260107.csv")
    items[109] = Item("statement-0107.pdf")
    items[50] = Item("week 07")
    service.submit(items)
    assert listed(service, "07") == [51, 110, 109, 6, 5, 7]
    assert listed(service, "0107") == listed(service, "0107", size=1) == [110, 5, 109, 107]
    assert listed(service, "107", size=2) == [6, 107, 110, 109, 5]
    assert [packet.id for packet in service.packets(PacketFilter(search="0107"))] == [5, 110, 109, 107]


def test_a_number_with_fewer_leading_zeros_finds_its_account_first(service):
    service.submit([Item("statement-000107.pdf"), Item("statement-001073.pdf")])
    assert listed(service, "0107") == [1, 2]


def test_the_oldest_of_thousands_of_matches_are_found(service):
    words = 'Ä表"%_*', "5100-7"
    service.submit([Item(name) for name in (words[0], "other", words[1], 'ä表"ab*', "7-5100")])
    service.submit([Item(" ".join(words)) for _ in range(5100)])
    assert listed(service, words[0].lower(), size=2000) == [*range(5105, 5, -1), 1]
    assert listed(service, words[1], size=2000) == [*range(5105, 5, -1), 3]
    assert listed(service, "表", size=2000) == [*range(5105, 5, -1), 4, 1]


def test_any_text_finds_the_packets_that_hold_it(service):
    seeded = random.Random(3)

    def text(length):
        return "".join(seeded.choices("abÄä表😀\"'%_*?[]\\/-(:^", k=length))

    values = []
    for _ in range(3):
        more = [(text(12), text(12)) for _ in range(15)]
        service.submit([Item(name, fields={"list": [{"cell": cell}]}) for name, cell in more])
        values += more
        for _ in range(25):
            start, joined = seeded.randrange(22), "".join(seeded.choice(values))
            wanted = joined[start : start + seeded.randint(1, 6)]
            holders = [
                id for id, own in enumerate(values, 1) if any(wanted.lower() in each.lower() for each in own)
            ]
            assert listed(service, wanted, size=20) == holders[::-1], wanted


def test_odd_characters_stop_neither_indexing_nor_searching(service):
    service.submit([Item("a", fields={"note": "first\0line\nSTRASSE"})])
    assert listed(service, "line straße") == listed(service, "first\0line") == [1]
    assert listed(service, "x" * 5000) == listed(service, "9" * 30) == listed(service, "٣٣٣") == []


def test_a_server_that_refuses_the_index_finds_the_same(home):
    server = postgres_server()
    database = server.new_database().rpartition("/")[2]
    server.execute(f"CREATE ROLE {database} LOGIN PASSWORD 'sesame'")
    server.execute(f"GRANT ALL ON SCHEMA public TO {database}", database)
    home.write("password", "sesame")
    home.settings(ledger=server.url(database, database), ledger_password="file:password")
    with home.home_service() as service:
        service.submit([Item("north yard"), Item("south yard")])
        assert listed(service, "TH YARD") == [2, 1]
    assert server.execute("SELECT 1 FROM pg_extension WHERE extname = 'pg_trgm'", database) == []


@pytest.mark.parametrize(
    ("today", "first", "last"),
    [("2027-01-02", "2026-12-01", "2026-12-31"), ("2028-03-31", "2028-02-01", "2028-02-29")],
)
def test_last_month_is_the_whole_month_before_this_one(today, first, last):
    assert [*map(str, NAMED_RANGES["Last month"](date.fromisoformat(today)))] == [first, last]
