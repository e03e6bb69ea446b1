"""A resubmit reads what lies in failed/ only if that is the packet's own original."""

from tests.support.homes import wait_for

REFUSED = {"type": "folder", "path": "out", "filename": "{{ no_such_field }}"}
NUMBERED = {"type": "folder", "path": "out", "filename": "{{ id }}.txt"}


def test_a_place_that_changed_hands_since_the_last_resubmit_is_the_later_packets(home):
    home.profile("in", targets=[REFUSED])
    with home.engine(), home.office() as office:
        home.drop("in/export.txt", "north")
        home.wait_for_states("error")
        office.resubmit([1])
        home.wait_for_states("error")
        (home / "in/failed/export.txt").unlink()
        home.drop("in/export.txt", "south-west")
        home.wait_for_states("error", "error")
        home.profile("in", targets=[NUMBERED])
        wait_for(
            lambda: not office.resubmit([1]) and home.states()[0] == "done"
        )  # until the edit is in force
    assert (home / "out/1.txt").read_text() == "north"
    assert (home / "in/failed/export.txt").read_text() == "south-west"
