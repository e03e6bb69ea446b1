"""A running engine among faults and edits: order, outages, live reload, notifications and retention."""

import json

from tests.support.homes import wait_for

OUT = {"type": "folder", "path": "out"}
MAIL = {"type": "email", "to": "accounts@example.com"}
BROKEN = OUT | {"template": "missing.tml"}


def notifications(home):
    with home.home_service() as home_service:
        return [each.message for each in home_service.notifications()]


def test_a_mail_outage_is_one_notification_across_restarts_and_pauses_no_other_target(home, mail_server):
    home.settings(mail=mail_server.settings(), retry={"attempts": 1})
    home.profile("in", targets=[MAIL, OUT])
    mail_server.stop()
    for number in range(300):
        home.drop(f"in/{number:03}.txt")
    for _ in range(2):
        with home.engine():
            home.wait_for_states(*["waiting"] * 300)
            wait_for(lambda: len(home.names("out")) == 300)
    with home.engine():
        mail_server.start()
        home.wait_for_states(*["done"] * 300)
    assert (len(mail_server.mails), len(notifications(home))) == (300, 1)


def test_deliveries_give_up_when_an_outage_outlasts_its_limit(home, mail_server):
    home.settings(mail=mail_server.settings())
    home.profile("in", targets=[MAIL], retry={"outage": "200ms"})
    mail_server.stop()
    home.drop("in/a.txt")
    with home.engine():
        home.wait_for_states("error")
    assert "Gave up waiting" in home.packets()[0].error


def test_a_target_folder_that_vanishes_is_not_made_again(home):
    home.profile("in")
    with home.engine():
        home.drop("in/a.txt")
        home.wait_for_states("done")
        (home / "out").rename(home / "away")
        home.drop("in/b.txt"), home.drop("in/c.txt")
        home.wait_for_states("done", "waiting", "waiting")
        assert not (home / "out").exists()
        (home / "away").rename(home / "out")
        home.wait_for_states("done", "done", "done")
    assert len(notifications(home)) == 1


def test_one_recipients_retry_holds_back_nobody_else(home, mail_server):
    home.settings(mail=mail_server.settings())
    home.profile("in", targets=[MAIL | {"to": "{{ stem }}@example.com"}])
    mail_server.answer("a@example.com", "450 try later")
    home.drop("in/a.txt"), home.drop("in/b.txt")
    home.once()
    assert home.states() == ["waiting", "done"]


def test_on_error_stop_delivers_nothing_after_the_failure_until_it_is_started(home):
    home.profile("in", targets=[OUT | {"if_exists": "error"}], on_error="stop")
    home.write("out/b.txt", "in the way")
    for name in "abc":
        home.drop(f"in/{name}.txt")
    home.once(), home.once()
    assert home.states() == ["done", "error", "queued"]
    (home / "out/b.txt").unlink()
    home.run("resubmit", "--all"), home.run("start", "in")
    home.once()
    assert home.states() == ["done"] * 3


def test_profiles_are_added_edited_and_removed_without_a_restart(home):
    with home.engine():
        home.profile("in")
        home.drop("in/a.txt")
        home.wait_for_states("done")
        home.write("profiles/in.toml", "pattern = '('")
        wait_for(lambda: notifications(home))
        assert "keeps running as it was" in notifications(home)[0]
        home.drop("in/b.txt")
        home.wait_for_states("done", "done")
        (home / "profiles/in.toml").unlink()
        home.profile("new", {"path": "in"}, [OUT | {"path": "other"}], pattern="c.*")
        home.run("run", "--once", "new")
        home.drop("in/c.txt")
        home.wait_for_states("done", "done", "done")
    assert (home.names("out"), home.names("other")) == (["a.txt", "b.txt"], ["c.txt"])


def test_correcting_the_settings_or_a_target_releases_what_was_waiting(home, mail_server):
    home.settings(mail=mail_server.settings() | {"host": ""})
    (home / "blocked").write_text("a file where the folder should be")
    home.profile("in", targets=[MAIL, OUT | {"name": "filing", "path": "blocked/out"}])
    home.drop("in/a.txt")
    with home.engine():
        wait_for(lambda: len(notifications(home)) == 2)
        home.settings(mail=mail_server.settings())
        mail_server.wait_for(1)
        home.wait_for_states("waiting")
        home.profile("in", targets=[MAIL, OUT | {"name": "filing"}])
        home.wait_for_states("done")
    assert (len(mail_server.mails), home.names("out")) == (1, ["a.txt"])


def test_a_removed_profiles_packets_are_delivered_and_put_away_once_released(home):
    home.profile("in")
    home.drop("in/a.txt")
    home.once()
    (home / "out").rename(home / "away")
    home.drop("in/b.txt")
    home.once()
    (home / "profiles/in.toml").unlink()
    (home / "away").rename(home / "out")
    home.run("start", "in")
    home.once()
    assert home.names("out") == home.names("in/processed") == ["a.txt", "b.txt"]


def test_many_failures_with_one_cause_are_one_mail(home, mail_server, monkeypatch):
    monkeypatch.setattr("dispatcher_gui.engine.maintenance._NOTICE_DELAY", 60)  # a slow computer pauses
    home.settings(mail=mail_server.settings(), notifications={"to": ["ops@example.com"]})
    home.profile("in", targets=[BROKEN])
    for number in range(1000):
        home.drop(f"in/{number}.txt")
    home.once()
    [mail] = mail_server.mails
    assert "1,000 problems" in mail.message["Subject"]
    assert "995 more like these" in mail.body()
    assert len(notifications(home)) == 1000


def test_a_notification_that_cant_be_sent_gives_rise_to_no_other(home, mail_server):
    home.settings(mail=mail_server.settings(), notifications={"to": "ops@example.com"})
    home.profile("in", targets=[BROKEN])
    home.drop("in/a.txt")
    mail_server.stop()
    home.once(), home.once()
    assert home.states() == ["error", "waiting"]
    mail_server.start()
    mail_server.always("ops@example.com", "550 no such user")
    home.once(), home.once()
    assert (home.states(), len(notifications(home))) == (["error", "error"], 1)


def test_a_conversion_that_hangs_or_swells_fails_alone(home):
    home.settings(limits={"conversion_time": "5s", "conversion_memory": "500MB"})
    home.write(
        "templates/t.tml",
        "{% if stem == 'hangs' %}{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
        "{% elif stem == 'swells' %}{% set kept = stem.center(600000000) %}"
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}{% endif %}fine",
    )
    home.profile("in", targets=[OUT | {"template": "t.tml", "convert": "asc"}])
    for name in "a", "hangs", "swells", "z":
        home.drop(f"in/{name}.txt")
    hung, swollen = home.once().failed
    assert "conversion_time" in hung.error
    assert "conversion_memory" in swollen.error
    assert home.names("out") == ["a.txt", "z.txt"]


def test_finished_packets_are_purged_but_not_errors_nor_the_completed_log(home):
    home.settings(keep_days=0, record_days=0)
    home.profile("in", targets=[OUT, BROKEN | {"name": "bad", "when": "stem == 'bad'"}])
    home.drop("in/good.txt", "x" * 100_000), home.drop("in/bad.txt")
    home.once()
    with home.engine():
        home.wait_for_states("error")
        wait_for(lambda: home.names("spool") == [])
    [log] = (home / "logs/completed").iterdir()
    assert json.loads(log.read_text())["name"] == "good.txt"


def test_correcting_a_refused_address_mails_nobody_twice(home, mail_server):
    home.settings(mail=mail_server.settings())
    home.drop("in/a.txt")
    for second in "wrong", "wrong-again", "right":
        mail_server.always(f"{second}@example.com", None if second == "right" else "550 no such user")
        home.profile("in", targets=[MAIL | {"to": ["first@example.com", f"{second}@example.com"]}])
        home.run("resubmit", "--all", status=None)
        home.once()
    assert [mail.recipients for mail in mail_server.mails] == [["first@example.com"], ["right@example.com"]]
    assert home.states() == ["done"]


def test_run_once_ends_while_a_profile_that_stops_on_errors_waits_for_an_outage(home, mail_server):
    home.settings(mail=mail_server.settings())
    home.profile("in", targets=[MAIL], on_error="stop")
    home.drop("in/a.txt"), home.drop("in/b.txt")
    mail_server.stop()
    assert [packet.state for packet in home.once().waiting] == ["waiting", "queued"]


def test_an_outage_ends_when_nothing_waits_for_it_any_longer(home):
    home.write("blocked", "a file where the folder should be")
    home.profile("in", targets=[OUT | {"path": "blocked/out"}])
    home.drop("in/a.txt")
    with home.engine():
        wait_for(lambda: home.json("status")["outages"])
        home.profile("in")
        wait_for(lambda: not home.json("status")["outages"])
    assert home.names("out") == ["a.txt"]


def test_a_retry_that_falls_due_in_an_outage_waits_with_the_rest(home, mail_server):
    home.settings(mail=mail_server.settings(), retry={"wait": "8s"})
    home.profile("in", targets=[MAIL])
    home.drop("in/a.txt")
    mail_server.stop()
    home.once()
    mail_server.start()
    mail_server.answer("accounts@example.com", "450 try later")
    home.once()
    mail_server.stop()
    home.drop("in/b.txt")
    wait_for(lambda: home.once() and home.json("show", "1")["deliveries"][0]["due"] is None)
    assert home.states() == ["waiting", "waiting"]


def test_a_task_packet_whose_source_is_fresh_keeps_its_place(home):
    home.settings(shares={"//s/logs": {"path": "shared", "if_exists": "append"}})
    home.profile("in", {"type": "packets", "quiet": "1s"})
    home.drop("shared/log.txt", "")
    for day, reference in (1, "fresh.txt"), (2, "old.txt"):
        home.drop(
            f"in/2024010{day}.xml",
            f'<Packet Date="d" User="u" Source="s"><Segment Description="d"><Source Reference="{reference}"><Output>'
            '<Target Type="file"><Location>//s/logs/log.txt</Location></Target></Output></Source></Segment></Packet>',
        )
    home.drop("in/old.txt", "second"), home.write("in/fresh.txt", "first")
    home.once()
    assert (home / "shared/log.txt").read_text().split() == ["first", "second"]


def test_packets_wait_out_an_outage_of_the_share_that_they_read(home):
    home.settings(shares={"//s/in": "mounted", "//s/out": "out"})
    home.profile("in", {"type": "packets", "grace": "0s"})
    (home / "out").mkdir()
    for name in "ab":
        home.drop(
            f"in/{name}.xml",
            '<Packet Date="d" User="u" Source="s"><Segment Description="d"><Source Reference="//s/in/x.txt"><Output>'
            f'<Target Type="file"><Location>//s/out/{name}.txt</Location></Target>'
            "</Output></Source></Segment></Packet>",
        )
    home.once(), home.once()
    assert (home.states(), len(notifications(home))) == (["waiting"] * 2, 1)
    home.drop("mounted/x.txt")
    home.once()
    assert (home.names("out"), home.json("status")["outages"]) == (["a.txt", "b.txt"], [])


def test_no_packet_is_planned_between_an_error_and_the_stop_that_it_causes(home, monkeypatch):
    # As if the stop were in the ledger, and had yet to reach the profile's own threads.
    monkeypatch.setattr("dispatcher_gui.engine.runner.ProfileRunner.halt", lambda self: None)
    home.profile("in", targets=[BROKEN], on_error="stop")
    home.drop("in/a.txt"), home.drop("in/b.txt")
    home.once()
    assert home.states() == ["error", "queued"]


def test_an_error_stops_a_disabled_profile_that_is_run_by_name(home):
    home.profile("in", targets=[BROKEN], on_error="stop", enabled=False)
    home.drop("in/a.txt"), home.drop("in/b.txt")
    home.once("in")
    assert "dispatcher start" in home.run("run", "--once", "in", status=1).output
    assert home.states() == ["error", "queued"]


def test_run_once_names_the_packets_of_a_profile_that_an_error_has_stopped(home):
    home.profile("in", targets=[BROKEN], on_error="stop")
    home.drop("in/a.txt"), home.drop("in/b.txt")
    home.once()
    output = home.run("run", "--once", status=1).output
    assert "b.txt" in output
    assert "dispatcher start" in output
    (home / "profiles/in.toml").unlink()
    assert "Its profile was deleted" in home.once().waiting[0].error
    home.run("discard", 2)
    home.once()
    assert home.names("in/failed") == ["a.txt", "b.txt"]
