"""Trying a failed file again: by correcting its original in failed/, or by dropping it once more."""

from tests.support.homes import wait_for

REFUSED = {"type": "folder", "path": "out", "filename": "{{ no_such_field }}"}
NUMBERED = {"type": "folder", "path": "out", "filename": "{{ id }}.txt"}


def test_a_place_that_changed_hands_since_the_last_resubmit_is_the_later_packets(home):
    home.profile("in", targets=[REFUSED])
    with home.engine(), home.home_service() as home_service:
        home.drop("in/export.txt", "north")
        home.wait_for_states("error")
        home_service.resubmit([1])
        home.wait_for_states("error")
        (home / "in/failed/export.txt").unlink()
        home.drop("in/export.txt", "south-west")
        home.wait_for_states("error", "error")
        home.profile("in", targets=[NUMBERED])
        wait_for(
            lambda: not home_service.resubmit([1]) and home.states()[0] == "done"
        )  # until the edit is in force
    assert (home / "out/1.txt").read_text() == "north"
    assert (home / "in/failed/export.txt").read_text() == "south-west"


def test_a_file_that_was_given_up_and_purged_is_no_duplicate_when_it_comes_again(home, mail_server):
    home.settings(keep_days=0, record_days=0, mail=mail_server.settings())
    home.profile("in", targets=[{"type": "email", "to": "stores@example.org"}], skip_duplicates="90d")
    mail_server.answer(".", "554 5.6.0 Not wanted")
    home.drop("in/export.txt")
    home.once()
    with home.home_service() as home_service:
        assert home_service.discard([1]) == [1]
    wait_for(lambda: home.once() and not home.states())
    home.drop("in/export.txt")
    home.once()
    assert len(mail_server.mails) == 1
