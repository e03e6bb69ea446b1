import random

from dispatcher_gui.model.run_changes import RunOutline, compare
from dispatcher_gui.model.run_totals import MessageOutline, RunTotals, part_key


def changes(before, now, totals=(RunTotals(), RunTotals())):  # noqa: B008
    last, run = (RunOutline(1, "a.pdf", 1e9, *each) for each in zip(totals, (before, now), strict=True))
    return compare(last, run, {key: (0, key) for key in now})


def remarks(before, now):
    return [(new.name, new.remark) for new in changes(before, now).new_addresses]


def test_a_changed_address_is_named_with_the_one_before_it_and_a_change_of_case_is_none():
    before, now = {"41": ["a@x"], "42": ["b@x"]}, {"41": ["new@x"], "42": ["B@x"]}
    assert remarks(before, now) == [("41", "new@x is new (was a@x)")]
    assert changes(before, now).missing_addresses == []


def test_parts_with_new_keys_for_known_addresses_are_no_change():
    assert changes({"inv1": ["a@x"]}, {"inv2": ["a@x"]}).phrases == []


def test_every_part_that_a_shuffled_list_sends_to_another_address_is_named():
    rng = random.Random(7)
    for _ in range(50):
        addresses = [[f"{number}@x"] for number in range(rng.randint(2, 12))]
        before = {str(number): each for number, each in enumerate(addresses)}
        now = dict(zip(before, rng.sample(addresses, len(addresses)), strict=True))
        assert [name for name, _ in remarks(before, now)] == [key for key in now if now[key] != before[key]]


def test_only_a_count_that_is_far_off_is_remarked_on():
    totals = RunTotals(300, 400, 296, 4), RunTotals(310, 800, 305, 5)
    assert changes({}, {}, totals).counts == ["800 pages instead of 400"]


def test_a_part_that_goes_to_two_targets_counts_its_pages_once():
    mail, copy = MessageOutline("mail", "email", ["a@x", "b@x"], 3), MessageOutline("copy", "folder", [], 3)
    totals = RunTotals.of([[mail, copy], [MessageOutline("paper", "printer", [], 2)], []], True)
    assert (str(totals), totals.deliveries) == ("2 parts, 5 pages, 1 mail, 1 print, 1 other delivery", 4)


def test_a_parts_key_is_what_its_name_adds_to_its_files():
    names = "march-2026-4.1.pdf", "readme.txt", "march-2026-.pdf"
    assert [part_key(name, "march-2026.pdf") for name in names] == ["4.1", *names[1:]]
