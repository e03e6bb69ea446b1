"""What any profile may do: batch, unpack, split_by, skip_duplicates, cron, expect, and hand work to another."""

import io
import time
import zipfile

import pytest

from tests.support.homes import wait_for

OUT = {"type": "folder", "path": "out"}
STATEMENTS = """customer,email,amount
North,north@example.com,1
South,south@example.com,2
North,NORTH@example.com,3
East,east@example.com,4
East,other@example.com,5
,,6
"""


def zipped(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(name.replace("__", "/").replace("_", "."), content)
    return stream.getvalue()


def tree(home):
    packets = home.packets()
    names = {packet.id: packet.name for packet in packets}
    return {packet.name: (names.get(packet.parent), packet.state) for packet in packets}


def test_a_batch_is_one_mail_with_all_its_files_and_one_joined_file(home, mail_server):
    home.settings(mail=mail_server.settings())
    mail = {"type": "email", "to": "ops@example.com", "subject": "{{ count }} files"}
    home.profile("in", {"quiet": "300ms"}, [mail, OUT | {"convert": "csv"}], name="Night v1.2", batch=True)
    home.drop("in/a.csv", "n\n1\n")
    home.write("in/b.csv", "n\n2\n")
    home.once()
    [mail] = mail_server.mails
    assert (mail.message["Subject"], list(mail.attachments)) == ("2 files", ["a.csv", "b.csv"])
    assert (home / "out/Night v1.2.csv").read_text("utf-8-sig").split() == ["n", "1", "2"]
    assert (home.states(), home.names("in/processed")) == (["done"], ["a.csv", "b.csv"])


def test_a_file_handed_to_a_batch_profile_has_the_fields_of_a_batch(home):
    home.profile("in", targets=[OUT | {"filename": "{{ count }} of {{ names | join }}"}], batch=True)
    home.run("submit", home.write("a.txt", "words"), "--profile", "in", "--wait")
    assert home.names("out") == ["1 of a.txt"]


@pytest.mark.parametrize("keys", [{"batch": True, "poll": "1h"}, {"cron": "0 0 0 1 1 ? 2099"}])
def test_a_batch_or_cron_profile_looks_only_at_its_ticks_or_when_asked(home, keys):
    home.profile("in", **keys)
    home.profile("other")
    with home.engine() as engine:
        wait_for(lambda: engine.next_polls().get("in", 0) > time.time() + 60)
        home.drop("in/a.txt"), home.drop("other/b.txt")
        wait_for(lambda: home.names("out") == ["b.txt"])
        assert home.names("in") == ["a.txt"]
        home.once("in")
    assert home.names("out") == ["a.txt", "b.txt"]


def test_run_once_leaves_a_cron_profile_alone_unless_it_is_named(home):
    home.profile("in", cron="* * * * * ?")
    home.drop("in/a.txt")
    home.once()
    assert home.states() == []
    home.once("in")
    assert home.states() == ["done"]


def test_a_schedule_fires_at_each_tick_and_once_for_all_that_it_missed(home, monkeypatch):
    home.write("templates/t.tml", "tick {{ id }}")
    target = OUT | {"template": "t.tml", "convert": "asc"}
    home.profile("often", {"type": "schedule"}, [target], cron="* * * * * ?")
    with home.engine():
        wait_for(lambda: len(home.names("out")) >= 2)
    ticks = [packet.name for packet in home.packets()]
    assert len(set(ticks)) == len(ticks)

    home.profile("often", {"type": "schedule"}, [target], cron="0 0 3 * * ?")
    home.once()
    before, real = len(home.packets()), time.time
    monkeypatch.setattr(time, "time", lambda: real() + 5 * 86400)
    for _ in range(2):
        with home.engine() as engine:
            wait_for(lambda: engine.next_polls().get("often", 0) > time.time())
    assert len(home.packets()) == before + 1


def test_a_schedule_submits_its_task_packet(home):
    home.settings(shares={"//s/out": "out"})
    (home / "out").mkdir()
    home.write("jobs/data.txt", "words")
    home.write(
        "jobs/daily.xml",
        '<Packet Date="d" User="u" Source="s"><Segment Description="d"><Source Reference="data.txt"><Output>'
        '<Target Type="file"><Location>//s/out/a.txt</Location></Target></Output></Source></Segment></Packet>',
    )
    home.profile("daily", {"type": "schedule", "packet": "jobs/daily.xml"}, [], cron="0 0 3 * * ?")
    home.once("daily")
    assert (home / "out/a.txt").read_text() == "words"


def test_expect_tells_when_nothing_has_come_since_its_previous_tick(home, monkeypatch):
    home.profile("in", expect="0 0 9 * * ?")
    home.once()
    home.drop("in/a.txt")
    home.once()
    real, told = time.time, []
    for days in 1, 2, 2:
        monkeypatch.setattr(time, "time", lambda days=days: real() + days * 86400)
        home.once()
        told.append(len(home.json("notifications")))
    assert told == [0, 1, 1]
    assert "nothing has come" in home.json("notifications")[0]["message"]


def test_an_archives_members_are_delivered_in_its_place_each_under_its_own_archive(home):
    home.profile("in", unpack=True)
    home.drop("in/outer.zip", zipped(a_txt="a", deep__inner_zip=zipped(b_txt="b"), broken_zip="not one"))
    home.once()
    assert home.names("out") == ["a.txt", "b.txt"]
    assert tree(home) == {
        "outer.zip": (None, "error"),
        "a.txt": ("outer.zip", "done"),
        "inner.zip": ("outer.zip", "done"),
        "b.txt": ("inner.zip", "done"),
        "broken.zip": ("outer.zip", "error"),
    }
    home.drop("in/failed/outer.zip", zipped(a_txt="a", c_txt="c"))
    home.run("resubmit", "--all")
    home.once()
    assert home.names("out") == ["a.txt", "b.txt", "c.txt"]
    assert (tree(home)["outer.zip"], home.names("in/processed")) == ((None, "done"), ["outer.zip"])


@pytest.mark.parametrize(("limit", "value"), [("archive_depth", 2), ("archive_members", 4)])
def test_the_limits_bind_an_archive_with_all_that_is_inside_it(home, limit, value):
    home.settings(limits={limit: value})
    home.profile("in", unpack=True)
    home.drop("in/outer.zip", zipped(a_txt="a", b_zip=zipped(c_txt="c", d_zip=zipped(e_txt="e"))))
    [failed] = home.once().failed
    assert limit in failed.error
    assert home.names("out") == []


def test_each_customer_gets_their_own_rows_and_a_resubmit_skips_the_parts_that_are_done(home, mail_server):
    home.settings(mail=mail_server.settings())
    home.profile("in", targets=[{"type": "email", "to": "{{ row.email }}"}], split_by="Customer")
    home.drop("in/s.csv", STATEMENTS)
    errors = {packet.name: packet.error for packet in home.once().failed}
    assert "disagree on `to`" in errors["s-East.csv"]
    assert '"customer" is blank' in errors["s-blank.csv"]
    home.run("resubmit", str(next(packet.id for packet in home.packets() if packet.name == "s-blank.csv")))
    assert "s-blank.csv" in [packet.name for packet in home.once().failed]

    home.drop(
        "in/failed/s.csv", STATEMENTS.replace("other@", "east@").replace(",,6", "West,west@example.com,6")
    )
    home.run("resubmit", "1")
    assert not home.once().failed
    amounts = [
        (mail.recipients[0], [line[-1:] for line in next(iter(mail.attachments.values())).splitlines()[1:]])
        for mail in mail_server.mails
    ]
    assert sorted(amounts) == [
        ("east@example.com", [b"4", b"5"]),
        ("north@example.com", [b"1", b"3"]),
        ("south@example.com", [b"2"]),
        ("west@example.com", [b"6"]),
    ]
    assert tree(home)["s.csv"] == (None, "done")


def test_an_empty_list_is_split_into_nothing(home):
    home.profile("in", split_by="client")
    home.drop("in/s.json", "[]")
    home.once()
    assert home.states() == ["skipped"]


def test_a_missing_split_column_names_those_that_there_are(home):
    home.profile("in", split_by="client")
    home.drop("in/s.csv", STATEMENTS)
    assert "customer, email, amount" in home.once().failed[0].error


def test_content_that_has_come_lately_is_skipped_unless_it_failed(home):
    home.profile("in", targets=[OUT | {"if_exists": "error"}], skip_duplicates="30d")
    home.write("out/c.txt", "in the way")
    for name, content in ("a", "same"), ("b", "same"), ("c", "other"):
        home.drop(f"in/{name}.txt", content)
    home.once()
    home.drop("in/d.txt", "other"), home.drop("in/e.txt", "same")
    home.once()
    assert home.states() == ["done", "skipped", "error", "done", "skipped"]
    assert any("packet 1" in event["message"] for event in home.json("show", "2")["events"])
    home.profile("in", skip_duplicates="1ms")
    home.drop("in/f.txt", "same")
    assert home.once().counts == {"done": 1}


def test_a_profile_hands_its_output_on_as_a_sub_job_and_ends_with_it(home):
    onward = {"type": "profile", "profile": "Second step", "convert": "htm"}
    home.profile("in", targets=[onward], pattern=r"(?P<shop>\w+)\.csv")
    home.profile(
        "second", {"type": "manual"}, [OUT | {"filename": "{{ shop }}-{{ nonsense }}"}], name="Second step"
    )
    home.drop("in/north.csv", "n\n1\n")
    home.run("run", "--once", "in", status=1)
    assert tree(home) == {"north.csv": (None, "error"), "north.htm": ("north.csv", "error")}
    home.profile("second", {"type": "manual"}, [OUT | {"filename": "{{ shop }}.html"}], name="Second step")
    home.run("resubmit", "1")
    home.once()
    assert (home.states(), home.names("out")) == (["done", "done"], ["north.html"])


def test_profiles_that_hand_a_packet_round_in_a_ring_are_stopped(home):
    home.profile("in", targets=[{"type": "profile", "profile": "b"}])
    home.profile("b", {"type": "manual"}, [{"type": "profile", "profile": "in"}])
    home.drop("in/a.txt")
    assert "in → b → in" in home.once().failed[0].error


def test_a_duplicate_that_comes_alone_is_put_away(home):
    home.profile("in", skip_duplicates="30d")
    home.drop("in/a.txt")
    home.once()
    with home.engine():
        home.drop("in/b.txt")
        home.wait_for_states("done", "skipped")


def test_the_parts_of_a_batch_that_is_exactly_full_are_planned(home, monkeypatch):
    monkeypatch.setattr("dispatcher_gui.engine.plan.planner.BATCH", 16)  # so the first batch is of two
    home.profile("in", split_by="customer")
    for name in "ab":
        home.drop(f"in/{name}.csv", f"customer,sum\n{name},1\n")
    with home.engine():
        home.wait_for_states(*["done"] * 4)
