"""The `approve` step: a run is built, held and announced, and goes only once a person has approved it."""

import email
import getpass
import socket
import time

import pytest

from dispatcher_gui.app.window.packet_list import replace_file
from dispatcher_gui.engine.plan.plan_builder import PlanBuilder
from dispatcher_gui.model.corrections import Decision
from dispatcher_gui.model.deliveries import Plan
from dispatcher_gui.model.errors import SetupError
from tests.acceptance.test_steps import BY_NAME, CUSTOMERS, LOOKUP, MAIL, ORDERS, SPLIT, recipients, zipped
from tests.support.finishing import GREEN, RED, band, pdf_of, text_of
from tests.support.homes import wait_for
from tests.support.jobs import Service
from tests.support.page_steps import ACCOUNT, drawn
from tests.support.postgres import new_database

APPROVE = {"type": "approve"}
STEPS = [SPLIT, LOOKUP, APPROVE]
PERSON = f"{getpass.getuser()} on {socket.gethostname()}"


@pytest.fixture
def orders(home):
    home.write("customers.csv", CUSTOMERS)
    home.profile("in", steps=STEPS, targets=[BY_NAME])
    home.drop("in/orders.csv", ORDERS)
    return home


@pytest.fixture
def held(orders):
    orders.once()
    assert orders.states() == ["held"] * 3
    return orders


def call(home, method, *arguments):
    with home.home_service() as home_service:
        return getattr(home_service, method)(*arguments)


def announcements(home):
    return [each.message for each in call(home, "notifications") if "held for approval" in each.message]


def timeline(home, id):
    return [event.message for event in call(home, "detail", id).events]


def held_files(home, id=1):
    with home.home_service() as home_service:
        messages = home_service.held_messages(id)
        return {file.name: file.read() for message in messages for file in message.shipment.files}


def sent_files(home):
    return {name: (home / "out" / name).read_bytes() for name in home.names("out")}


@pytest.mark.parametrize("ledger", ["sqlite", "postgresql"])
def test_a_run_is_held_with_one_notification_and_goes_when_it_is_approved(orders, ledger):
    orders.settings(**{"ledger": new_database()} if ledger == "postgresql" else {})
    result = orders.once()
    assert (result.failed, result.waiting, [packet.id for packet, _ in result.held]) == ([], [], [1])
    orders.once()
    assert (orders.states(), orders.names("out")) == (["held"] * 3, [])
    [announcement] = announcements(orders)
    assert announcement.startswith("orders.csv is held for approval: 2 parts with 2 deliveries.")

    assert call(orders, "approve", [1]) == 2
    orders.once()

    assert (orders.states(), orders.names("out")) == (["done"] * 3, ["Harbour.csv", "Mill.csv"])
    assert orders.names("in/processed") == ["orders.csv"]
    assert timeline(orders, 1) == ["Accepted.", "Held for approval.", f"Approved by {PERSON}.", "Done."]
    assert f"Approved by {PERSON}." in timeline(orders, 2)


def test_the_commands_show_save_and_send_the_same_bytes(orders):
    orders.profile(
        "in", steps=STEPS, targets=[BY_NAME | {"convert": "pdf", "filename": "{{ customer.Name }}.pdf"}]
    )
    orders.write("customers.csv", "Account,Name\n0041,Harbour\nb7,Mill\n")
    orders.drop("in/orders.csv", ORDERS + "zz,pin,1.00\n")
    first = orders.run("run", "--once", status=1).stdout
    assert "Held for approval: orders.csv (packet 1)" in first
    assert "1 held" in orders.run("run", "--once").stdout

    shown = orders.run("show", 1, "--save", orders / "seen").stdout
    assert "2 parts with 2 deliveries; 1 part failed." in shown
    assert "Left out: 4  error  orders-zz.csv" in shown
    assert [each["id"] for each in orders.json("list", "--state", "held")] == [1, 2, 3]
    assert orders.json("status")["packets"]["held"] == 3
    assert "has changed since it was shown" in orders.run("approve", 1, "--shown", "0", status=2).stderr
    orders.run("approve", 1, "--shown", orders.json("show", 1)["held"]["code"])
    orders.once()

    assert sent_files(orders) == {path.name: path.read_bytes() for path in (orders / "seen").glob("*/*")}
    assert orders.states() == ["error", "done", "done", "error"]


def test_a_file_without_parts_is_held_and_its_mail_can_be_read(home, mail_server):
    home.settings(mail=mail_server.settings())
    mail = {"type": "email", "to": ["ann@example.com", "bob@example.com"], "subject": "For {{ stem }}"}
    home.profile("in", {"type": "manual"}, [mail], steps=[APPROVE])
    submitted = home.run("submit", "--profile", "in", "--wait", home.write("march.txt", "words"))
    assert "Held for approval: march.txt (packet 1)" in submitted.stderr
    assert "Subject: For march" in home.run("show", 1, "--save", home / "seen").stdout
    assert "march.txt" in home.names("seen") and mail_server.mails == []
    call(home, "approve", [1])
    home.once()
    assert recipients(mail_server) == ["ann@example.com", "bob@example.com"]


@pytest.mark.parametrize("steps", [[APPROVE, SPLIT], [SPLIT, APPROVE]], ids=["first", "last"])
def test_the_files_of_an_archive_and_their_parts_are_one_run_wherever_the_step_stands(home, steps):
    home.profile("in", unpack=True, steps=steps)
    home.drop("in/all.zip", zipped(a_csv=ORDERS, b_csv=ORDERS))
    home.once()
    assert (home.states(), home.names("out"), len(announcements(home))) == (["held"] * 7, [], 1)
    call(home, "approve", [1])
    home.once()
    assert (home.states(), len(home.names("out"))) == (["done"] * 7, 4)


@pytest.mark.parametrize("on_error", ["continue", "stop"])
def test_one_part_that_meets_the_condition_holds_its_whole_run_and_no_other(home, on_error):
    steps = [{"type": "unpack"}, APPROVE | {"when": "stem == 'z'"}]
    home.profile("in", steps=steps, ordered=True, **{"on_error": "stop"} if on_error == "stop" else {})
    home.drop("in/1.zip", zipped(a_txt="a", b_txt="b", z_txt="z"))
    home.drop("in/2.zip", zipped(c_txt="c", d_txt="d"))
    result = home.once()
    assert (home.names("out"), result.waiting, len(announcements(home))) == (["c.txt", "d.txt"], [], 1)
    assert [packet.name for packet, _ in result.held] == ["1.zip"]


def test_a_discarded_part_is_left_out_and_the_history_says_by_whom(held):
    call(held, "discard", [2])
    assert str(call(held, "detail", 1).held) == "1 part with 1 delivery; 1 part discarded"
    call(held, "approve", [1])
    held.once()
    assert (held.states(), held.names("out")) == (["done", "discarded", "done"], ["Mill.csv"])
    assert timeline(held, 2)[-1] == f"Discarded by {PERSON}."


def test_a_discarded_run_sends_nothing_and_cannot_be_approved(held):
    held.run("discard", 1)
    with pytest.raises(SetupError, match="Packet 1 is discarded, and has nothing held"):
        call(held, "approve", [1])
    with pytest.raises(SetupError, match="There is no packet 9"):
        call(held, "approve", [9])
    held.once()
    assert (held.states(), held.names("out")) == (["discarded"] * 3, [])


def test_a_single_part_can_be_approved(held):
    call(held, "approve", [3])
    held.once()
    assert (held.states(), held.names("out")) == (["held", "held", "done"], ["Mill.csv"])


def test_a_held_run_outlives_keep_days_and_the_outage_limit(held, mail_server):
    held.settings(keep_days=0, mail=mail_server.settings(), retry={"outage": "1s"})
    held.profile("in", steps=STEPS, targets=[MAIL])
    held.once()
    since = time.monotonic()
    wait_for(lambda: held.once() and time.monotonic() > since + 1.2)
    mail_server.stop()
    call(held, "approve", [1])
    held.once()
    assert held.states() == ["waiting"] * 3


def test_a_held_delivery_is_not_used_to_try_a_server_that_is_down(held, mail_server):
    held.settings(mail=mail_server.settings())
    held.profile("in", steps=STEPS, targets=[MAIL])
    held.once()
    mail_server.stop()
    call(held, "approve", [3])
    held.once()
    mail_server.start()
    held.once()
    assert (held.states(), recipients(mail_server)) == (["held", "held", "done"], ["mill@example.com"])


FINISHED = BY_NAME | {"filename": "{{ customer.Name }}.pdf", "letterhead": "head.pdf"}
OUTPUTS = {
    "pdf": {"convert": "pdf"},
    "xlsx": {"convert": "xlsx"},
    "zip": {"convert": "zip"},
    "ps": {"convert": "ps"},
    "tif": {"convert": "tif"},
    "template": {"convert": "pdf", "template": "letter.htm.tml"},
    "finished": {
        "convert": "pdf",
        "letterhead": "head.pdf",
        "stamp": "COPY",
        "protect": "{{ customer.Name }}",
    },
    "protected zip": {"convert": "zip", "protect": "{{ customer.Name }}"},
}


def test_an_edit_that_changes_no_output_keeps_the_approval_and_the_bytes(orders):
    def write_profile(suffix, **keys):
        targets = [
            {"type": "folder", "path": "out", "name": name + suffix, "filename": f"{{{{ stem }}}} {name}"}
            | output
            for name, output in OUTPUTS.items()
        ]
        orders.write("templates/letter.htm.tml", f"{{# {suffix} #}}<p>Dear {{{{ customer.Name }}}}</p>")
        orders.profile("in", steps=[SPLIT, LOOKUP | keys, APPROVE], targets=targets)

    orders.write("templates/head.pdf", pdf_of(band(RED)))
    write_profile("")
    assert not orders.once().failed
    shown, since = held_files(orders), time.monotonic()
    call(orders, "approve", [1])
    wait_for(lambda: time.monotonic() > since + 2)  # an archive's clock ticks every two seconds
    orders.write("customers.csv", "Account,Name,Phone\n0041,Harbour,1\nb7,Mill,2\n")
    write_profile(" renamed", missing="blank")
    orders.once()
    assert ([*held_files(orders)], len(shown), len(announcements(orders))) == ([], 2 * len(OUTPUTS), 1)
    assert sent_files(orders) == shown


def test_a_mail_that_an_edit_does_not_change_goes_as_it_was_saved(home, mail_server):
    home.settings(mail=mail_server.settings())
    mail = {"type": "email", "to": ["ann@example.com"]}
    home.profile("in", steps=[APPROVE], targets=[mail])
    home.drop("in/march.txt")
    home.once()
    since = time.monotonic()
    home.run("show", 1, "--save", home / "seen")
    call(home, "approve", [1])
    wait_for(lambda: time.monotonic() > since + 1)
    home.profile("in", steps=[APPROVE], targets=[mail | {"to": ["{{ 'ann' }}@example.com"]}])
    home.once()
    [sent], [saved] = mail_server.mails, (home / "seen").glob("*.eml")
    headers = email.message_from_bytes(saved.read_bytes())
    assert [sent.message[name] for name in ("Date", "Message-ID")] == [headers["Date"], headers["Message-ID"]]


@pytest.fixture
def invoices(home):
    """Two customers' invoices from one PDF, on a letterhead and with passwords, which have been approved."""
    home.write("customers.csv", CUSTOMERS)
    home.write("templates/head.pdf", pdf_of(band(RED)))
    steps = [{"type": "fields", "read": [ACCOUNT]}, *STEPS]
    home.write_profile = lambda lookup=LOOKUP, **keys: home.profile(
        "in",
        steps=[*steps[:2], lookup, APPROVE],
        targets=[FINISHED | {"protect": "{{ customer.Email }}"} | keys],
    )
    home.write_profile()
    home.drop("in/all.pdf", drawn(*([(50, 200, f"Account no: {key}")] for key in ("0041", "B7"))).read())
    home.once()
    home.shown = held_files(home)
    call(home, "approve", [1])
    return home


@pytest.mark.parametrize(
    "edit",
    [
        lambda home: home.write("templates/head.pdf", pdf_of(band(GREEN))),
        lambda home: home.write_profile(stamp="COPY"),
        lambda home: home.write_profile(protect="{{ customer.Name }}"),
        lambda home: home.write_profile(path="out/elsewhere"),
    ],
    ids=["letterhead", "stamp", "password", "folder"],
)
def test_an_edit_after_approval_that_changes_an_output_or_its_place_holds_it_again(invoices, edit):
    edit(invoices)
    invoices.once()
    assert (invoices.states(), len(announcements(invoices))) == (["held"] * 3, 2)
    assert not [*invoices.root.glob("out/**/*.pdf")]


def test_an_edit_holds_only_the_part_that_it_changes(invoices):
    invoices.write(
        "new.csv", "Account,Name,Email,Phone\n0041,Harbour,harbour@example.com,1\nB7,Mill,new@example.com,2\n"
    )
    invoices.write_profile(LOOKUP | {"file": "new.csv"})
    invoices.once()
    assert invoices.states() == ["held", "done", "held"]
    assert sent_files(invoices) == {"Harbour.pdf": invoices.shown["Harbour.pdf"]}
    assert "B7" in text_of(held_files(invoices)["Mill.pdf"], "new@example.com")


def test_an_edit_to_the_settings_that_changes_an_output_holds_it_again(home):
    home.profile("in", steps=[APPROVE], targets=[{"type": "folder", "path": "out", "convert": "json"}])
    home.drop("in/a.csv", "name,town\nAnn,Gen\xe8ve\n".encode("latin-1"))
    home.once()
    call(home, "approve", [1])
    home.settings(encodings=["cp437"])
    home.once()
    assert (home.states(), home.names("out")) == (["held"], [])


def test_a_part_that_is_resubmitted_after_approval_is_held_again(orders, mail_server):
    orders.settings(mail=mail_server.settings())
    orders.profile("in", steps=STEPS, targets=[MAIL])
    mail_server.answer("mill@example.com", "550 5.1.1 No such user")
    orders.once()
    call(orders, "approve", [1])
    orders.once()
    call(orders, "resubmit", [3])
    with pytest.raises(SetupError, match="is still being prepared"):
        call(orders, "approve", [1])
    orders.once()
    assert (orders.states(), len(announcements(orders))) == (["held", "done", "held"], 2)
    call(orders, "approve", [1])
    orders.once()
    assert recipients(mail_server) == ["harbour@example.com", "mill@example.com"]


def test_resubmitting_a_held_run_reads_the_list_again(orders):
    orders.write("customers.csv", "Account,Name\n0041,Misspelt\n")
    orders.once()
    assert orders.states() == ["held", "held", "error"]
    orders.write("customers.csv", CUSTOMERS)
    orders.run("resubmit", 1)
    orders.once()
    assert (orders.states(), sorted(held_files(orders))) == (["held"] * 3, ["Harbour.csv", "Mill.csv"])


def test_a_held_part_takes_a_replacement(held):
    with held.home_service() as home_service:
        replace_file(home_service, 3, 0, held.write("new.csv", "account,item,amount\nb7,nut,9.99\n"))
        home_service.resubmit([3])
    held.once()
    assert b"9.99" in held_files(held)["Mill.csv"]


def test_a_step_that_is_added_holds_what_is_unsent_and_one_that_is_removed_releases_nothing(
    orders, mail_server
):
    orders.settings(mail=mail_server.settings())
    orders.profile("in", steps=[SPLIT, LOOKUP], targets=[MAIL])
    mail_server.stop()
    orders.once()
    mail_server.start()
    for steps in STEPS, [SPLIT, LOOKUP]:
        orders.profile("in", steps=steps, targets=[MAIL])
        orders.once()
        assert (orders.states(), mail_server.mails, len(announcements(orders))) == (["held"] * 3, [], 1)


def test_releasing_a_deleted_profiles_packets_is_no_approval(held):
    (held / "profiles/in.toml").unlink()
    held.run("start", "in")
    held.once()
    assert (held.states(), held.names("out")) == (["held"] * 3, [])


@pytest.mark.parametrize(
    ("next_steps", "state"),
    [([], "done"), ([APPROVE | {"when": "ext == 'pdf'"}], "done"), ([APPROVE], "held")],
    ids=["none", "unmet", "its own"],
)
def test_a_hand_over_carries_neither_a_hold_nor_an_approval(home, next_steps, state):
    home.profile(
        "in", steps=[APPROVE | {"when": "ext == 'txt'"}], targets=[{"type": "profile", "profile": "next"}]
    )
    home.profile("next", {"type": "manual"}, steps=next_steps)
    home.drop("in/a.txt")
    home.once()
    assert home.states() == ["held"]
    call(home, "approve", [1])
    assert not home.once().waiting
    assert (home.states(), home.names("out")) == ([state] * 2, ["a.txt"] * (state == "done"))


def test_a_running_engine_sends_on_approval(orders):
    with orders.engine():
        orders.wait_for_states("held", "held", "held")
        call(orders, "approve", [1])
        orders.wait_for_states("done", "done", "done")


def test_a_restored_run_is_still_held_without_the_parts_that_went_since(held, tmp_path_factory):
    held.run("ledger", "backup", shelf := tmp_path_factory.mktemp("shelf"))
    call(held, "approve", [2])
    held.once()
    held.run("ledger", "restore", shelf)
    assert held.states() == ["held", "done", "held"]
    assert "held when the backup was made" in call(held, "notifications")[-1].message
    call(held, "approve", [1])
    held.once()
    assert (held.states(), held.names("out")) == (["done"] * 3, ["Harbour.csv", "Mill.csv"])


def test_an_edit_to_the_steps_brings_no_discarded_part_back(held):
    call(held, "discard", [2])
    held.profile("in", steps=[*STEPS, LOOKUP | {"name": "again"}], targets=[BY_NAME])
    held.once()
    assert held.states() == ["held", "discarded", "held"]
    call(held, "resubmit", [1])
    held.once()
    assert held.states() == ["held", "discarded", "held"]


def test_an_edit_to_the_steps_does_not_decide_for_a_part_that_changed_after_delivery(orders):
    orders.write("customers.csv", "Account,Name\n0041,Harbour\n")
    orders.once()
    call(orders, "approve", [1])
    orders.once()
    orders.write("customers.csv", CUSTOMERS)
    orders.drop("in/failed/orders.csv", ORDERS.replace("10.00", "11.00"))
    call(orders, "resubmit", [1])
    orders.once()
    orders.profile("in", steps=[SPLIT, LOOKUP | {"missing": "blank"}, APPROVE], targets=[BY_NAME])
    orders.once()
    assert orders.states() == ["held", "done", "held"]
    assert [part.id for part in call(orders, "changed_parts", [1])] == [2]


def test_the_job_service_reports_a_held_job_in_json_and_soap(home):
    home.profile("in", {"type": "manual"}, steps=[APPROVE])
    with Service(home) as service, home.engine():
        job = service.start("in", b"words", "a.txt")
        service.wait_for(job, state="held")
        assert service.soap.getJob(job).state == "held"
        assert job in service.web.get("/jobs", params={"state": "held"}).text
        assert 'value="held"' in service.web.get("/soap?wsdl").text


def test_a_run_is_announced_when_its_last_unbuilt_part_is_discarded(orders, monkeypatch):
    plan, outage = PlanBuilder.plan, Plan(problems=("It is down.",), patient=True, outage="It is down.")
    monkeypatch.setattr(
        PlanBuilder,
        "plan",
        lambda self, packet, **more: outage if "b7" in packet.name else plan(self, packet, **more),
    )
    orders.once()
    assert (orders.states()[2], announcements(orders), orders.names("out")) == ("waiting", [], [])
    call(orders, "discard", [3])
    orders.once()
    assert (orders.states(), len(announcements(orders))) == (["held", "held", "discarded"], 1)


def test_a_packet_ends_when_an_edit_removes_the_only_target_that_it_still_owed(
    home, mail_server, monkeypatch
):
    folder = {"type": "folder", "path": "out"}
    home.settings(mail=mail_server.settings())
    home.profile("in", targets=[folder, {"type": "email", "to": ["ann@example.com"]}])
    home.drop("in/a.txt")
    mail_server.stop()
    home.once()
    home.profile("in", targets=[folder])
    plan = PlanBuilder.plan
    # The plan must come after the engine's start, which has every stage look for work.
    monkeypatch.setattr(PlanBuilder, "plan", lambda *given, **more: time.sleep(1.5) or plan(*given, **more))
    with home.engine():
        wait_for(lambda: home.states() == ["done"])


def test_a_part_that_comes_back_and_is_left_still_reaches_those_who_never_had_it(orders, mail_server):
    orders.settings(mail=mail_server.settings())
    orders.profile("in", steps=[SPLIT, LOOKUP], targets=[BY_NAME, MAIL])
    mail_server.answer("mill@example.com", "550 5.1.1 No such user")
    unknown = "zz,pin,1.00\n"  # which keeps the file in error
    orders.drop("in/orders.csv", ORDERS + unknown)
    orders.once()
    for rows in ORDERS.replace("b7,nut,5.50\n", "") + unknown, ORDERS.replace("5.50", "6.50"):
        orders.drop("in/failed/orders.csv", rows)
        call(orders, "resubmit", [1], False, Decision.LEAVE)
        orders.once()
    assert recipients(mail_server) == ["harbour@example.com", "mill@example.com"]
    assert orders.names("out") == ["Harbour.csv", "Mill.csv"]
