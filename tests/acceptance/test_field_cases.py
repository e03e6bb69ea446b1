"""Inputs that have tripped up tools of this kind, each from the watched folder to its target."""

import json
import os
import time
from contextlib import closing

import openpyxl
import pytest
from python_calamine import CalamineWorkbook

from tests.support.homes import wait_for
from tests.support.remote.folders import remote_folder
from tests.support.web import SILENCE, WebServer

OUT = {"type": "folder", "path": "out"}
MAIL = {"type": "email", "to": "accounts@example.com"}


def sheets_of(path):
    book = CalamineWorkbook.from_path(path)
    return [book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names]


def test_a_file_copied_in_with_a_time_in_2019_is_taken(home):
    home.profile("in", poll="50ms")
    with home.engine():
        home.drop("in/recent.txt")
        home.wait_for_states("done")
        with open(home / "in/old.txt", "w") as copy:
            print("words", file=copy, flush=True)
            os.utime(copy.name, (time.mktime((2019, 6, 1, 0, 0, 0, 0, 0, -1)),) * 2)
        home.wait_for_states("done", "done")
    assert home.names("out") == ["old.txt", "recent.txt"]


def test_after_a_kill_between_two_targets_only_the_second_is_delivered(home):
    with WebServer() as web:
        web.script.append(SILENCE)
        home.profile("in", targets=[OUT, {"type": "http", "url": web.url()}])
        home.drop("in/a.txt", "words")
        running = home.monitor()
        wait_for(lambda: web.requests and "a.txt" in home.names("out"))
        running.kill()
        (home / "out/a.txt").unlink()
        home.run("run", "--once")
    assert (home.states(), home.names("out"), web.posted) == (["done"], [], [b"words"])


def test_names_that_windows_forbids_are_mapped_on_the_way_to_a_share(home):
    with closing(remote_folder("smb", home.root)) as share:
        home.profile("in", targets=[{"type": "remote", **share.settings()}])
        home.drop("in/r 10:30.csv"), home.drop("in/AUX.txt")
        home.once()
        assert share.names() == ["AUX_.txt", "r 10_30.csv"]


def test_a_semicolon_file_has_two_columns_and_long_numbers_stay_as_typed(home):
    home.profile("in", targets=[OUT | {"convert": to} for to in ("json", "xlsx", "xls")])
    home.drop("in/prices.csv", "sku;cost\nA;1,50\n"), home.drop("in/codes.csv", "007,12345678901234567890\n")
    home.once()
    assert json.loads((home / "out/prices.json").read_text()) == [{"sku": "A", "cost": "1,50"}]
    typed = ["007", "12345678901234567890"]
    assert [*map(list, openpyxl.load_workbook(home / "out/codes.xlsx").active.values)] == [typed]
    assert sheets_of(home / "out/codes.xls") == [[typed]]


def test_seventy_thousand_rows_fill_two_sheets_of_an_xls(home):
    home.profile("in", targets=[OUT | {"convert": "xls"}])
    home.drop("in/a.csv", "\n".join(["n", *map(str, range(70_000))]))
    home.once()
    first, second = sheets_of(home / "out/a.xls")
    assert [row[0] for row in first[1:] + second[1:]] == [*range(70_000)]


def test_an_odd_attachment_a_long_line_and_a_lone_dot_arrive_unchanged(home, mail_server):
    body = f"{'x' * 2000}\n.\nthe end\n"
    home.settings(mail=mail_server.settings())
    home.profile("in", targets=[MAIL | {"body": body}])
    home.drop("in/Größe_表.csv", body)
    home.once()
    (mail,) = mail_server.mails
    assert (mail.body(), mail.attachments) == (body, {"Größe_表.csv": body.encode()})


def test_of_three_recipients_one_gets_a_copy_one_is_retried_alone_and_one_is_the_error(home, mail_server):
    taken, later, never = to = [f"{name}@example.com" for name in ("taken", "later", "never")]
    mail_server.answer(later, "450 Not now"), mail_server.always(never, "550 No such user")
    home.settings(mail=mail_server.settings(), retry={"wait": "10ms"})
    home.profile("in", targets=[MAIL | {"to": to}])
    home.drop("in/a.txt")
    (failed,) = home.once().failed
    assert [mail.recipients for mail in mail_server.mails] == [[taken], [later]]
    assert never in failed.error and "550" in failed.error and later not in failed.error


@pytest.mark.parametrize("when", ["after each message", "when idle"])
def test_a_mail_server_that_hangs_up_gets_each_mail_once_and_uses_no_attempt(home, mail_server, when):
    mail_server.hang_up_after_each = when == "after each message"
    home.settings(mail=mail_server.settings(), retry={"attempts": 1})
    home.profile("in", targets=[MAIL], poll="50ms")
    with home.engine():
        for count in 20, 40:
            for number in range(count - 20, count):
                home.drop(f"in/{number}.txt")
            home.wait_for_states(*["done"] * count)
            mail_server.hang_up()
    assert sorted(name for mail in mail_server.mails for name in mail.attachments) == home.names(
        "in/processed"
    )
