"""The ledger's own rules, on SQLite and on PostgreSQL."""

import threading
import time
from contextlib import closing
from datetime import date

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from msgspec.structs import replace
from sqlalchemy import func, select, text, update

from dispatcher_gui.ledger import contents, schema, trigram_index
from dispatcher_gui.ledger.database import Database
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.ledger.history import notifications, packet_history, search_index
from dispatcher_gui.ledger.maintenance import retention
from dispatcher_gui.ledger.queue import (
    bounces,
    deliveries,
    intake,
    packet_plans,
    plan_storage,
    recovery,
    resubmits,
)
from dispatcher_gui.ledger.queue import finish as ending
from dispatcher_gui.ledger.queue.new_deliveries import FreeLanes
from dispatcher_gui.ledger.store import Ledger, migrate
from dispatcher_gui.model.bounces import Bounce
from dispatcher_gui.model.deliveries import Message, Route
from dispatcher_gui.model.files import File
from dispatcher_gui.model.history import PacketFilter
from dispatcher_gui.model.outcomes import Done, Failed, Retry, RetryPolicy, decide
from dispatcher_gui.model.packets import Item, State
from dispatcher_gui.model.settings import Settings
from tests.support.postgres import new_database

ROUTE = Route("out", "folder")
POLICY = RetryPolicy(attempts=3, wait=60, backoff=2, outage=3600)


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request):
    return Settings(ledger=new_database() if request.param == "postgresql" else None)


@pytest.fixture
def driver(home, settings):
    with closing(Ledger.open(home.model, settings)) as ledger:
        yield LedgerDriver(ledger)


class LedgerDriver:
    """Takes packets through the ledger's steps, at a time that the test sets."""

    def __init__(self, ledger):
        self.ledger, self.write, self.now = ledger, ledger.db.write, 1000.0
        id = self.write(lambda c: packet_plans.register_lane(c, "p", ROUTE, "place"))
        self.lane = deliveries.LaneRecord(id, "p", ROUTE, "place")

    def read(self, query, *arguments):
        with self.ledger.db.read() as connection:
            return query(connection, *arguments)

    def accept(self, *names):
        items = [Item(name, (File.of(name, name.encode()),)) for name in names]
        return list(self.write(lambda c: intake.accept(c, "p", items, self.now)))

    def to_plan(self):
        return self.write(lambda c: packet_plans.claim(c, self.ledger.spool, "p", 1, self.now, 100, False))

    def plan(self, recipients=("",), claimed=None, room=0):
        """With `room`, the lane is free for that many messages. Returns those that it has claimed."""
        plans = [
            packet_plans.Planned(
                each,
                [
                    packet_plans.Outgoing(
                        self.lane.id, each.packet.uid, Message({}, (), recipients), each.packet.files, True
                    )
                ],
            )
            for each in claimed or self.to_plan()
        ]
        free = FreeLanes({self.lane.id: deliveries.ClaimRequest(1, room)} if room else {}, self.ledger.spool)
        return self.write(lambda c: plan_storage.store(c, plans, self.now, 0, free)).get(self.lane.id, [])

    def accept_for_planning(self, *items):
        origin = self.write(lambda c: intake.register_origin(c, "p", "folder", "in", "{}"))
        spool = self.ledger.spool
        return self.write(lambda c: intake.accept_for_planning(c, spool, "p", items, self.now, origin, 1))

    def take(self, most=100):
        return self.write(
            lambda c: deliveries.claim(
                c, self.ledger.spool, self.lane, self.now, deliveries.ClaimRequest(1, most)
            )
        )[0]

    def record(self, taken, *outcomes):
        results = [
            deliveries.DeliveryResult(
                taken.shipment.packet, claim, decide(claim.attempts, outcome, POLICY, self.now), self.now
            )
            for claim, outcome in zip(taken.claims, outcomes, strict=True)
        ]
        self.ledger.db.write_together(deliveries.record, results)

    def close(self):
        self.end(self.to_close()[0])

    def to_close(self):
        return self.read(ending.next_to_close, "p", self.now, 100)

    def end(self, batch):
        self.write(lambda c: ending.finish(c, "p", batch, {}, True, 0, self.now))

    def deliver(self, claim):
        self.write(lambda c: deliveries.mark_delivered(c, [(claim, None)]))

    def dispatch(self, name, outcome):
        [id] = self.accept(name)
        self.plan()
        self.record(*self.take(), outcome)
        self.close()
        return id

    def states(self):
        return self.read(lambda c: [packet.state for packet in packet_history.each(c, PacketFilter())])


def names(taken):
    return [each.shipment.files[0].name for each in taken]


def is_declared(name, *_):
    return not (name or "").startswith(trigram_index.NAME)


def test_a_packet_can_be_closed_once_its_last_delivery_is_recorded(driver):
    [id, _] = driver.accept("a", "b")
    driver.plan(["x@example.test", "y@example.test"])
    first, second = driver.take(most=2)[0].claims
    driver.deliver(first)
    assert driver.to_close() == ([], [])
    driver.deliver(second)
    batch, out_of_date = driver.to_close()
    assert ([packet.id for packet in batch], out_of_date) == ([id], [])
    driver.end(batch)
    assert driver.states() == ["done", "queued"]


def test_a_packet_whose_mail_bounces_while_it_is_being_closed_is_not_called_done(driver):
    [id] = driver.accept("a")
    driver.plan(["x@example.test"])
    [taken] = driver.take()
    driver.deliver(taken.claims[0])
    batch, _ = driver.to_close()
    bounce = Bounce(id="1", packet=id, key=taken.shipment.key, failed={}, why="no such user")
    driver.write(lambda c: bounces.record(c, [bounce], driver.now))
    driver.end(batch)
    assert driver.states() == ["running"]
    driver.close()
    assert driver.states() == ["error"]


def test_the_migrations_build_the_same_tables_as_a_new_ledger_gets(settings, tmp_path):
    db = Database.postgresql(settings.ledger) if settings.ledger else Database.sqlite(tmp_path / "old.db")
    with closing(db):
        db.write(migrate)
        with db.read() as connection:
            context = MigrationContext.configure(connection, opts={"include_name": is_declared})
            assert context.get_current_revision() == schema.REVISION
            assert compare_metadata(context, schema.metadata) == []


def test_a_ledger_from_a_newer_release_is_refused_untouched(driver, home, settings):
    driver.write(lambda c: c.execute(text("UPDATE alembic_version SET version_num = '9999'")))
    with pytest.raises(LedgerError, match="newer Dispatcher"):
        Ledger.open(home.model, settings)


def test_a_packet_goes_from_queued_to_done_and_keeps_its_bytes(driver, home, settings):
    [id] = driver.accept("a")
    seen = driver.states()
    driver.plan()
    [taken] = driver.take()
    seen += driver.states()
    driver.record(taken, Done())
    driver.close()
    assert [*seen, *driver.states()] == ["queued", "running", "done"]
    with closing(Ledger.open(home.model, settings)) as again, again.db.read() as connection:
        [[file]] = contents.load(
            connection, again.spool, [contents.listing(packet_history.detail(connection, id).files)]
        )
    assert file.read() == b"a"


def test_a_batch_wider_than_one_insert_keeps_its_order(driver):
    wanted = [f"{number:03}" for number in range(100)]
    driver.accept(*wanted)
    driver.plan()
    assert names(driver.take()) == wanted


def test_a_retry_holds_back_later_deliveries_until_it_is_due(driver):
    driver.accept("a", "b")
    driver.plan()
    driver.record(*driver.take(1), Retry("busy"))
    assert driver.take() == []
    assert driver.states() == ["waiting", "queued"]
    driver.now += 60
    assert names(driver.take()) == ["a", "b"]


def test_a_messages_recipients_are_handed_out_together_and_end_apart(driver):
    [id] = driver.accept("a")
    driver.plan(("x", "y", "z"))
    [taken] = driver.take(1)
    driver.record(taken, Done(), Retry("later"), Failed("no such user"))
    driver.now += 60
    [again] = driver.take()
    assert again.shipment.recipients == ("y",)
    driver.record(again, Done())
    driver.close()
    assert driver.read(packet_history.detail, id).summary.error == "z: no such user"
    assert len(driver.read(notifications.listed)) == 1


def test_a_resubmit_repeats_only_what_is_not_done_and_keeps_its_place(driver):
    [id] = driver.accept("a")
    driver.plan(("x", "y"))
    driver.record(*driver.take(), Failed("no"), Done())
    driver.close()
    driver.accept("b")
    driver.plan()
    assert driver.write(lambda c: resubmits.requeue(c, [id], False, driver.now, "Again.")) == [id]
    assert driver.take() == []
    driver.plan(("x", "y"))
    assert [each.shipment.recipients for each in driver.take()] == [("x",), ("",)]
    assert [d.files[0].name for d in driver.read(packet_history.detail, id).deliveries] == ["a", "a"]


def test_the_result_of_a_try_that_was_given_up_on_changes_nothing(driver):
    driver.accept("a")
    driver.plan()
    [stale] = driver.take()
    driver.write(lambda c: recovery.recover_lane(c, driver.lane.id, 1, 1, True, driver.now))
    [fresh] = driver.take()
    driver.record(stale, Failed("late"))
    driver.record(fresh, Done())
    driver.close()
    assert driver.states() == ["done"]


def test_after_a_crash_only_what_may_have_been_printed_is_left_to_a_person(driver):
    first, _ = driver.accept("a", "b")
    driver.plan()
    driver.take()
    driver.write(lambda c: recovery.recover_lane(c, driver.lane.id, 1, 1, False, driver.now))
    driver.close()
    assert driver.states() == ["error", "queued"]
    assert driver.read(packet_history.detail, first).deliveries[0].uncertain
    assert driver.read(packet_history.count, PacketFilter([State.ERROR], certain=True)) == 0


def test_a_packet_is_set_aside_only_when_it_crashed_the_engine_twice_alone(driver):
    driver.accept("poison", "innocent")
    in_hand = []
    for _ in range(3):
        in_hand.append([each.packet.name for each in driver.to_plan()])
        driver.write(lambda c: recovery.recover_packets(c, 1))
    driver.close()
    assert in_hand == [["poison", "innocent"], ["poison"], ["poison"]]
    assert driver.states() == ["error", "queued"]


def test_deliveries_wait_out_an_outage_without_using_attempts_and_then_give_up(driver):
    [id] = driver.accept("a")
    driver.plan()
    assert driver.write(lambda c: deliveries.park(c, driver.lane.id, "It is down.", 1000, 0))
    assert (driver.states(), driver.read(packet_history.detail, id).deliveries[0].attempts) == (
        ["waiting"],
        0,
    )
    assert not driver.write(lambda c: deliveries.park(c, driver.lane.id, "It is down.", 9000, 5400))
    driver.close()
    assert driver.read(packet_history.detail, id).summary.error == "Gave up waiting. It is down."


def test_an_outage_is_announced_once_until_it_ends(driver):
    for ends in False, True, False:
        driver.write(lambda c: notifications.report_outage(c, "place", "p", "down", driver.now))
        if ends:
            driver.write(lambda c: notifications.end_outage(c, "place"))
    assert len(driver.read(notifications.listed)) == 2


def test_purging_spares_errors_frees_the_spool_and_never_reuses_an_id(driver):
    big = driver.ledger.spool.scratch("office", 10**9).hold("big", bytes(100_000))
    driver.ledger.spool.adopt([big])
    driver.write(lambda c: intake.accept(c, "p", [Item("big", (big,))], driver.now))
    driver.plan()
    driver.record(*driver.take(), Done())
    driver.dispatch("failed", Failed("no"))
    last = driver.dispatch("done", Done())
    assert retention.expire_some(driver.ledger, driver.now) == 0
    assert retention.purge_some(driver.ledger, driver.now + 1) == 0, "their bytes go first"
    assert retention.expire_some(driver.ledger, driver.now + 1) == 2
    assert retention.purge_some(driver.ledger, driver.now) == 0
    assert retention.purge_some(driver.ledger, driver.now + 1) == 2
    retention.sweep(driver.ledger, driver.now + 1, time.time())
    assert driver.states() == ["error"]
    assert driver.read(lambda c: c.scalar(select(func.count()).select_from(schema.contents))) == 1
    assert [path.name for path in driver.ledger.spool.path.iterdir()] == ["work"]
    assert driver.accept("next") == [last + 1]


def test_the_database_refuses_a_packet_that_nothing_would_pick_up(driver):
    driver.accept("a")
    with pytest.raises(LedgerError, match="packet_is_never_forgotten"):
        driver.write(lambda c: c.execute(update(schema.packets).values(stage=None)))
    assert [each.packet.files[0].read() for each in driver.to_plan()] == [b"a"]


def test_threads_share_commits_and_a_bad_write_fails_alone(driver):
    failures = []

    def write(number):
        try:
            driver.accept(str(number)) if number % 5 else driver.write(
                lambda c: c.execute(text("no such verb"))
            )
        except LedgerError:
            failures.append(number)

    threads = [threading.Thread(target=write, args=(number,)) for number in range(40)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(failures) == list(range(0, 40, 5))
    assert sorted(int(each.packet.files[0].read()) for each in driver.to_plan()) == [
        n for n in range(40) if n % 5
    ]


def test_a_search_takes_its_text_literally_in_any_letter_case(driver):
    driver.accept("100% Größe.csv", "1000.csv", "a_b", "axb")
    search_index.catch_up(driver.ledger.db)
    for words, count in ("0%", 1), ("GRÖ", 1), ("A_B", 1), (".CSV", 2):
        assert driver.read(packet_history.count, PacketFilter(search=words)) == count, words


def awkward_items(driver):
    large = driver.ledger.spool.scratch("test", 10**9).hold("large.bin", bytes(100_000))
    driver.ledger.spool.adopt([large])
    return [
        Item(
            "bad\udcff.txt", (File.of("bad\udcff.txt", b"x"),), fields={"due": date(2027, 1, 2), "at": (1,)}
        ),
        Item("several", (large, File.of("empty", b""), File("none", 0)), date=5, receipts=("receipt",)),
    ]


def test_packets_that_are_claimed_as_they_are_accepted_are_as_the_ledger_has_them(driver):
    at_once = driver.accept_for_planning(*awkward_items(driver))
    assert driver.to_plan() == []
    driver.write(lambda c: recovery.recover_packets(c, 1))
    assert [*driver.to_plan(), *driver.to_plan()] == [replace(each, suspect=True) for each in at_once]


def test_messages_that_are_claimed_as_they_are_planned_are_as_the_ledger_has_them(driver):
    at_once = driver.plan(("a", "b"), driver.accept_for_planning(*awkward_items(driver)), room=5)
    assert len(at_once) == 2
    assert driver.take() == []
    driver.write(lambda c: deliveries.release(c, at_once))
    assert driver.take() == [
        replace(each, claims=[replace(claim, fence=claim.fence + 1) for claim in each.claims])
        for each in at_once
    ]


def test_a_free_lane_claims_only_what_it_has_room_for_and_nothing_behind_the_rest(driver):
    first, second, third = driver.accept("1", "2", "3")
    assert [each.shipment.packet for each in driver.plan(room=1)] == [first]
    states = driver.read(lambda c: c.scalars(select(schema.packets.c.state).order_by("id")).all())
    assert states == ["running", "queued", "queued"]
    [fourth] = driver.accept("4")
    assert driver.plan(room=9) == []
    assert [each.shipment.packet for each in driver.take()] == [second, third, fourth]


def test_a_free_lane_claims_nothing_behind_a_packet_that_is_yet_to_be_planned(driver):
    [earlier] = driver.accept("earlier")
    later = driver.accept_for_planning(Item("later"))
    assert driver.plan(claimed=later, room=9) == []
    assert driver.plan(room=9) == []
    assert [each.shipment.packet for each in driver.take()] == [earlier, later[0].packet.id]
