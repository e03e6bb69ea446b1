"""The `catalog` target, and sites that feed each other."""

import json
import random
import time
from contextlib import ExitStack, closing

import pytest

from dispatcher_gui.app.jobs import feed_everything, holders_of, whole_catalog
from dispatcher_gui.formats.xml import job_messages
from dispatcher_gui.ledger.maintenance import retention
from dispatcher_gui.ledger.maintenance.ledger_copy import copy
from dispatcher_gui.model.packages import Packages
from tests.support.homes import TrialHome, wait_for
from tests.support.jobs import DRIVER, INNER, OUTER, Service, ledger_settings, member, sha256, zipped

on_both_ledgers = pytest.mark.parametrize("ledger", ["sqlite", "postgresql"])


def ways_to(home, wanted):
    with home.home_service() as home_service:
        return [(each.name, each.maker, each.way) for each in holders_of(home_service, wanted)]


def catalog_of(home):
    with home.home_service() as home_service:
        return [package for page in whole_catalog(home_service) for package in page]


@on_both_ledgers
def test_the_catalog_target_lists_nested_archives_and_outlives_the_history(home, ledger):
    home.settings(**ledger_settings(ledger))
    home.profile("in", targets=[{"type": "catalog", "family": "{{ stem }} tools", "vendor": "Example Ltd"}])
    home.drop("in/outer.zip", OUTER)
    home.drop("in/plain.txt", DRIVER)
    home.once()
    assert sorted((p.name, p.state, p.parent) for p in home.packets()) == [
        ("outer.zip", "done", None),
        ("parts/inner.zip", "done", 1),
        ("plain.txt", "done", None),
    ]
    with home.home_service() as home_service:
        retention.expire_some(home_service.ledger, time.time())
        retention.purge_some(home_service.ledger, time.time())
    assert home.packets() == []
    expected = [
        ("inner.zip", "", "bin/driver.dll"),
        ("outer.zip", "outer tools (Example Ltd)", "parts/inner.zip › bin/driver.dll"),
    ]
    assert ways_to(home, sha256(DRIVER).upper()) == ways_to(home, "Driver.DLL") == expected
    assert ways_to(home, "driver") == []


def test_a_damaged_inner_archive_fails_alone_and_can_be_given_up_on(home):
    home.profile("in", targets=[{"type": "catalog"}])
    home.drop("in/outer.zip", zipped({"good.zip": INNER, "bad.zip": INNER[:-30]}))
    [failed, _] = home.once().failed
    assert "bad.zip is damaged" in failed.error
    assert [name for name, _, _ in ways_to(home, "driver.dll")] == ["good.zip", "outer.zip"]
    with home.home_service() as home_service:
        assert home_service.resubmit([3]) == [1]
        home.once()
        assert home.states() == ["error", "done", "discarded", "done", "error"]
        home_service.discard([5])
        home_service.resubmit([1])
    home.once()
    assert home.states()[0] == "done"


@pytest.mark.parametrize(
    "limit", [{"archive_depth": 1}, {"archive_members": 2}, {"archive_size": len(INNER) + 10}]
)
def test_the_limits_bind_all_the_levels_together(home, limit):
    home.settings(limits=limit)
    home.profile("in", targets=[{"type": "catalog"}])
    home.drop("in/outer.zip", OUTER)
    [failed] = home.once().failed
    assert f"outer.zip is over the limit {next(iter(limit))}" in failed.error
    assert catalog_of(home) == []


def test_the_catalog_moves_with_its_ledger(home, tmp_path):
    home.profile("in", targets=[{"type": "catalog", "family": "Tools", "vendor": "Example Ltd"}])
    home.drop("in/outer.zip", OUTER)
    home.once()
    other = TrialHome(tmp_path / "other")
    other.settings(**ledger_settings("postgresql"))
    with home.home_service() as source, other.home_service() as target:
        copy(source.ledger.db, target.ledger.db)
    assert catalog_of(other) == catalog_of(home) != []
    other.profile("in", targets=[{"type": "catalog", "family": "Other", "vendor": "Sample plc"}])
    other.drop("in/more.zip", zipped({"driver.dll": DRIVER}))
    other.once()
    assert len(ways_to(other, sha256(DRIVER))) == 3


def result(name, data, day, members, vendor=None):
    family = {"packageFamily": {"name": "Tools", "vendor": vendor}} if vendor else {}
    listed = [member(each, each.encode()) for each in members]
    package = (
        member(name, data) | family | {"processed": f"2026-03-0{day}T09:00:00Z", "packageMember": listed}
    )
    return job_messages.write("packages", Packages(package=[package]))


RESULTS = [
    result("setup.zip", b"one", 1, ["a", "b"], "Example Ltd"),
    result("setup (renamed).zip", b"one", 3, ["b", "c"]),
    result("setup.zip", b"one", 2, ["a"], "Sample plc"),
    result("tie a.zip", b"two", 1, ["a"], "Example Ltd"),
    result("tie b.zip", b"two", 1, ["d"], "Another AG"),
    result("large.zip", b"three", 1, [f"file {number}" for number in range(1500)]),
]


def feed(site, seed):
    for document in random.Random(seed).sample(RESULTS * 2, 2 * len(RESULTS)):
        site.web.post("/catalog/packages", content=document).raise_for_status()


def test_three_sites_end_with_equal_catalogs_and_their_ring_falls_quiet(tmp_path):
    with ExitStack() as stack:
        homes = [stack.enter_context(closing(TrialHome(tmp_path / name))) for name in "abc"]
        a, b, c = sites = [stack.enter_context(Service(home)) for home in homes]
        for site, onward, ledger in (a, b, "sqlite"), (b, c, "postgresql"), (c, a, "sqlite"):
            site.configure(sites={"next": onward.as_site()}, **ledger_settings(ledger))
        a.home.profile("packages", {"type": "manual"}, [{"type": "catalog"}])
        for engine in [home.start("run") for home in homes[:2]]:
            engine.wait_to_say("Monitoring")
        feed(a, 1)
        feed(b, 2)
        a.wait_for(a.start("packages"), state="done")
        wait_for(lambda: ways_to(b.home, "driver.dll") and "waiting" in b.home.states())

        c.home.monitor()
        feed(c, 3)
        wait_for(lambda: ways_to(c.home, "driver.dll"))
        seen = []

        def is_quiet():
            seen.append([home.states() for home in homes])
            return seen[-2:] == [seen[-1]] * 2 and {state for states in seen[-1] for state in states} == {
                "done"
            }

        wait_for(is_quiet)
        assert catalog_of(a.home) == catalog_of(b.home) == catalog_of(c.home)
        assert ways_to(c.home, "a") == [
            ("setup (renamed).zip", "Tools (Sample plc)", "a"),
            ("tie b.zip", "Tools (Example Ltd)", "a"),
        ]
        assert (
            sum(
                len(each.get("packageMember", ())) for each in json.loads(c.home.run("job", "catalog").stdout)
            )
            == 1508
        )
        for site in sites:
            feed(site, 4)
        assert [home.states() for home in homes] == seen[-1]


def test_a_new_site_can_be_sent_everything_and_what_waits_follows_a_corrected_token(home, tmp_path, caplog):
    caplog.set_level("INFO", "dispatcher_gui")
    with Service(home) as old, Service(TrialHome(tmp_path / "new")) as new, home.engine(), new.home.engine():
        feed(old, 1)
        assert home.packets() == []
        home.write("wrong", "not the token")
        old.configure(sites={"new": new.as_site() | {"token": "file:wrong"}})
        with home.home_service() as home_service:
            wait_for(lambda: "The new settings are in use" in caplog.text)
            assert feed_everything(home_service) == 3
        home.wait_for_states("waiting")
        old.configure(sites={"new": new.as_site()})
        home.wait_for_states("done")
        assert catalog_of(new.home) == catalog_of(home)


def test_a_wrong_address_of_a_site_is_found_by_check_and_only_delays_its_feed(home, tmp_path):
    with Service(TrialHome(tmp_path / "new")) as new, Service(home) as old, new.home.engine():
        old.configure(sites={"new": new.as_site() | {"url": f"{new.url}/jobs"}})
        assert "under [sites.new]" in home.run("check", "--connect", status=None).output
        with home.engine():
            feed(old, 1)
            wait_for(lambda: {*home.states()} == {"waiting"})
            old.configure(sites={"new": new.as_site()})
            wait_for(lambda: {*home.states()} == {"done"})
        assert catalog_of(new.home) == catalog_of(home)
