"""Edits, stops and an engine's end that come while a profile is sending. The stateful test found each of these."""

import asyncio

import pytest

from tests.support.homes import wait_for
from tests.support.mail import MailServer

MAIL = {"type": "email", "to": ["ann@example.org"]}


class PausedMailServer(MailServer):
    """Confirms no mail until `is_paused` is cleared."""

    is_paused = True

    async def handle_DATA(self, *arguments):
        reply = await super().handle_DATA(*arguments)
        while self.is_paused:
            await asyncio.sleep(0.01)
        return reply


@pytest.fixture
def paused_server():
    with PausedMailServer() as server:
        yield server


def test_a_server_that_goes_down_after_an_edit_is_an_outage(home, mail_server):
    home.settings(mail=mail_server.settings())
    home.profile("inbox", targets=[MAIL])
    with home.engine():
        home.drop("inbox/a.txt")
        home.wait_for_states("done")
        home.profile("inbox", targets=[MAIL | {"subject": "Edited"}])
        home.once()
        mail_server.stop()
        home.drop("inbox/b.txt")
        wait_for(lambda: home.json("status")["outages"], what="the outage")


def test_a_mail_that_waits_for_a_connection_is_not_begun_after_a_stop(home, paused_server):
    home.settings(mail=paused_server.settings(connections=1))
    home.profile("inbox", targets=[MAIL, MAIL | {"to": ["bob@example.org"]}])
    home.drop("inbox/a.txt")
    with home.engine():
        paused_server.wait_for(1)
        home.run("stop", "inbox")
        home.once()
        paused_server.is_paused = False
        home.wait_for_states("queued")
    assert len(paused_server.mails) == 1


def test_run_once_finishes_the_work_itself_if_the_engine_that_it_asked_dies(home, paused_server):
    home.settings(mail=paused_server.settings())
    home.profile("inbox", targets=[MAIL])
    engine = home.monitor()
    home.run("submit", home.write("b.txt", "b"), "--profile", "inbox")
    paused_server.wait_for(1)
    once = home.start("run", "--once")
    wait_for(lambda: is_answered(home))
    engine.kill()
    paused_server.is_paused = False
    assert once.process.wait(60) == 0
    assert home.states() == ["done"]


def is_answered(home):
    with home.home_service() as service, service.read() as connection:
        return connection.exec_driver_sql(
            "SELECT 1 FROM requests WHERE profile = 'inbox' AND answer > ''"
        ).first()


def test_a_deleted_profile_that_was_started_runs_when_it_is_put_back(home):
    profile = home.profile("inbox")
    home.once()
    home.run("stop", "inbox")
    profile.unlink()
    home.run("start", "inbox")
    home.profile("inbox")
    home.drop("inbox/a.txt")
    home.once()
    assert home.names("out") == ["a.txt"]


def test_a_deleted_profile_is_still_known_by_its_name(home):
    profile = home.profile("inbox", name="Monthly statements")
    home.run("submit", home.write("a.txt", "a"), "--profile", "inbox")
    profile.unlink()
    home.run("start", "monthly statements")
    assert len(home.json("list", "--profile", "Monthly statements", "--state", "queued")) == 1


def test_discarding_all_says_how_to_include_a_queue_that_it_has_left(home):
    home.profile("inbox")
    home.run("submit", home.write("a.txt", "a"), "--profile", "inbox")
    assert "--state queued" in home.run("discard", "--all", "--profile", "inbox").stderr
    assert home.states() == ["queued"]
