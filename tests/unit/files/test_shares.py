import os
import sys

import pytest

from dispatcher_gui.engine.task_packets.plans import named_paths
from dispatcher_gui.engine.task_packets.references import discard, discardable, origin_path
from dispatcher_gui.files.local.shares import Shares
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.outcomes import Done, Failed, Unreachable
from tests.support.deliveries import deliver, shipment_of
from tests.support.tasks import Site, packet, source, to
from tests.support.windows import WINDOWS


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    site.put("in/a.txt", "A\n")
    site.put("elsewhere/a.txt", "not for packets\n")
    return site


def copy(reference="//pc/in/a.txt", location="//pc/out/b.txt", **attributes):
    return packet(source(reference, to("file", location, **attributes)))


def discarding(reference="//pc/in/a.txt"):
    return packet(source(reference, to("file", "//pc/out/b.txt"), Discardable="yes"))


def refusal(plan):
    (problem,) = plan.problems
    assert not plan.messages and not plan.patient
    return problem


@pytest.mark.parametrize(
    "written",
    ["//PC/In/week/note.TXT", r"\\pc\in\WEEK\.\note.txt", r"d:\data\week\note.txt", "/srv/week/note.txt"],
)
def test_any_slashes_and_letter_case_find_the_file(site, written):
    site.configure({r"D:\Data": "../in", "/srv/": "../in"})
    file = site.put("in/Week/Note.txt")
    assert origin_path(site.plan(copy(written)).files[1]) == str(file)


def test_the_longest_prefix_of_whole_names_wins(site):
    site.configure({"//pc/in/deep": "../elsewhere"})
    assert site.plan(copy("//pc/in/deep/a.txt")).files[1].data == b"not for packets\n"
    assert f'"//pc/inner" = "{"//pc" if WINDOWS else "/mnt"}/inner"' in refusal(
        site.plan(copy("//pc/inner/a.txt"))
    )


def test_an_exact_name_wins_and_two_inexact_ones_are_an_error(site):
    site.put("in/A.txt", "capital\n")
    assert site.plan(copy("//pc/in/A.txt")).files[1].data == b"capital\n"
    assert "A.txt and a.txt" in refusal(site.plan(copy("//pc/in/a.TXT")))


def test_a_file_just_put_in_a_large_folder_is_found_in_another_case(site):
    for number in range(600):
        (site.root / "in" / str(number)).touch()
    assert site.plan(copy("//pc/in/new.txt")).patient
    site.put("in/NEW.txt")
    assert site.plan(copy("//pc/in/new.txt")).problems == ()


@pytest.mark.parametrize(
    "path",
    [
        "//pc/in/../elsewhere/a.txt",
        "../elsewhere/a.txt",
        "{}/elsewhere/a.txt",
        "//pc/in/way/a.txt",
        "//pc/in/link.txt",
    ],
)
def test_nothing_outside_the_shares_is_read_or_written(site, path):
    (site.root / "in/way").symlink_to(site.root / "elsewhere")
    (site.root / "in/link.txt").symlink_to(site.root / "elsewhere/a.txt")
    path = path.format(site.root)
    templated = packet(source("//pc/in/a.txt", to("file", "//pc/out/b"), output={"Template": path}))
    for xml in copy(path), copy(location=path), templated:
        assert "[shares]" in refusal(site.plan(xml))


def test_a_link_that_stays_inside_is_followed(site):
    (site.root / "in/latest.txt").symlink_to("a.txt")
    assert site.plan(copy("//pc/in/latest.txt")).files[1].data == b"A\n"


@pytest.mark.parametrize(
    "path", ["ledger.db", "Settings.toml", "profiles/p.toml", "spool/x", "inbox/.dispatcher-1/x", "password"]
)
def test_dispatchers_own_files_are_refused_within_a_share(site, path):
    site.configure({"//pc/home": "."}, mail={"password": "file:password"})
    site.put(f"home/{path.lower()}")
    for xml in copy(f"//pc/home/{path}"), copy(location=f"//pc/home/{path}"):
        assert "Dispatcher's own" in refusal(site.plan(xml))


def test_templates_may_be_read_but_not_written(site):
    site.configure({"//pc/home": "."})
    site.put("home/templates/t.tml")
    assert site.plan(copy("//pc/home/templates/t.tml")).problems == ()
    assert "templates" in refusal(site.plan(copy(location="//pc/home/templates/t.tml")))


@pytest.mark.parametrize("path", ["//pc/forms/f.txt", "//pc/all/forms/f.txt"])
def test_a_read_only_share_is_so_by_any_name(site, path):
    site.configure({"//pc/all": ".."})
    site.put("forms/f.txt")
    for xml in copy(location=path), discarding(path):
        assert "read only" in refusal(site.plan(xml))


def test_a_relative_reference_starts_at_the_packets_folder(site):
    site.put("inbox/Data/r.txt", "R")
    assert site.plan(copy("data/r.txt")).files[1].data == b"R"
    assert "no folder" in refusal(site.plan(copy("data/r.txt"), packet_folder=None))


def test_a_packets_folder_that_became_a_link_is_refused(site):
    (site.root / "inbox").rmdir()
    (site.root / "inbox").symlink_to(site.root / "elsewhere")
    assert "link" in refusal(site.plan(copy("a.txt")))


def test_a_pipe_or_a_folder_is_not_read(site):
    os.mkfifo(site.root / "in/pipe")
    assert "Name a file" in refusal(site.plan(copy("//pc/in/pipe")))
    assert "Name a file" in refusal(site.plan(copy("//pc/in")))


@pytest.mark.parametrize("staged_first", [False, True])
def test_a_link_swapped_in_after_planning_is_not_written_through(site, staged_first):
    (site.root / "out/sub").mkdir()
    ((route, message),) = site.plan(copy(location="//pc/out/sub/a.txt", IfExists="replace")).messages
    target, shipment = site.target(route), shipment_of(message, site.context)
    intents = target.stage([shipment]) if staged_first else None
    (site.root / "out/sub").rename(site.root / "out/old")
    (site.root / "out/sub").symlink_to(site.root / "elsewhere")
    (outcome,) = target.land(intents) if staged_first else deliver(target, shipment)
    assert isinstance(outcome, Failed) and "link" in outcome.why
    assert site.tree("elsewhere") == {"a.txt": "not for packets\n"}


def test_a_link_swapped_in_between_check_and_use_leads_nowhere(site):
    (site.root / "out/sub").mkdir()
    files = site.target(site.plan(copy()).messages[0][0]).files
    checked = files.locate("sub/new.txt")
    (site.root / "out/sub").rename(site.root / "out/old")
    (site.root / "out/sub").symlink_to(site.root / "elsewhere")
    open(checked, "x").close()
    files.close()
    assert (site.root / "out/old/new.txt").exists()
    with pytest.raises(DispatcherError):
        files.locate("../elsewhere/a.txt")


def test_a_missing_root_is_an_outage_and_is_never_made(site):
    (site.root / "out").rmdir()
    plan = site.plan(copy(location="//pc/out/new/b.txt"))
    assert isinstance(site.land(plan)[0], Unreachable) and not (site.root / "out").exists()
    site.put("out/New/B.txt", "old")
    site.land(plan)
    assert sorted(site.tree().values()) == ["A\n", "old"] and site.tree()["New/B.txt"] == "A\n"


def test_a_share_made_read_only_after_planning_takes_nothing(site):
    plan = site.plan(copy())
    site.configure({"//pc/out": {"path": "../out", "read_only": True}})
    assert "read only" in site.land(plan)[0].why and site.tree() == {}


def test_packets_in_one_batch_that_spell_a_new_file_differently_share_it(site):
    site.land(
        *[site.plan(copy(location=f"//pc/out/{p}", IfExists="append")) for p in ("Logs/L.txt", "logs/l.txt")]
    )
    assert site.tree() == {"Logs/L.txt": "A\nA\n"}


def test_a_batch_over_many_folders_lands_and_leaves_none_open(site):
    before = len(os.listdir("/proc/self/fd"))
    outcomes = site.land(
        site.plan(packet(source("//pc/in/a.txt", to("folder", *[f"//pc/out/{n}/x" for n in range(40)]))))
    )
    assert all(isinstance(outcome, Done) for outcome in outcomes) and len(site.tree()) == 40
    assert len(os.listdir("/proc/self/fd")) <= before


def test_replacing_keeps_the_files_permissions(site):
    site.put("out/b.txt").chmod(0o600)
    site.land(site.plan(copy(IfExists="replace")))
    assert site.tree() == {"b.txt": "A\n"} and (site.root / "out/b.txt").stat().st_mode & 0o777 == 0o600


def test_an_unchanged_source_is_discarded_and_twice_does_no_harm(site):
    files = site.plan(discarding("//pc/in/A.TXT")).files
    assert discardable(files) == [str(site.root / "in/a.txt")]
    assert [discard(files[1], Shares(site.context)), discard(files[1], Shares(site.context))] == [None, None]
    assert site.tree("in") == {}


def test_a_source_that_is_not_discardable_stays(site):
    files = site.plan(copy()).files
    assert discardable(files) == [] and discard(files[1], Shares(site.context)) is None
    assert site.tree("in") == {"a.txt": "A\n"}


def test_a_changed_source_stays_even_with_its_old_size_and_time(site):
    file, before = site.plan(discarding()).files[1], (site.root / "in/a.txt").stat()
    os.utime(site.put("in/a.txt", "B\n"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "changed" in discard(file, Shares(site.context)) and site.tree("in") == {"a.txt": "B\n"}


def test_a_discard_follows_no_link_and_obeys_todays_shares(site):
    site.put("in/sub/a.txt")
    file = site.plan(discarding("//pc/in/sub/a.txt")).files[1]
    (site.root / "in/sub").rename(site.root / "moved")
    (site.root / "in/sub").symlink_to(site.root / "moved")
    assert "link" in discard(file, Shares(site.context))
    site.configure({"//pc/in": "../out"})
    assert "not discarded" in discard(file, Shares(site.context)) and site.tree("moved")


def test_an_unplanned_packet_tells_which_files_it_names(site):
    xml = b"<xml>" + copy("//pc/in/A.TXT") + copy("//no/share/x") + copy("later.txt") + b"</xml>"
    found = named_paths(
        File.of("p.xml", xml), {"packet_folder": str(site.root / "inbox")}, Shares(site.context)
    )
    assert found == {str(site.root / "in/a.txt"), str(site.root / "inbox/later.txt")}
    assert named_paths(File.of("p.xml", b"<"), {}, Shares(site.context)) == set()


def test_a_file_in_the_place_of_a_folder_is_found_before_sending(site):
    assert "is a file" in refusal(site.plan(copy(location="//pc/in/a.txt/new/b.txt")))


def test_a_discard_cut_short_is_finished_without_harm_to_the_next_file(site, monkeypatch):
    file = site.plan(discarding()).files[1]
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("dispatcher_gui.system.portable_files.remove", sys.exit)
        discard(file, Shares(site.context))
    site.put("in/a.txt", "the next one\n")
    assert discard(file, Shares(site.context)) is None and site.tree("in") == {"a.txt": "the next one\n"}


def test_each_packet_of_a_batch_starts_at_its_own_folder(site):
    shares = Shares(site.context)
    for folder in "inbox", "elsewhere":
        site.put(f"{folder}/own.txt", folder)
        plan = site.plan(copy("own.txt"), shares=shares, packet_folder=str(site.root / folder))
        assert plan.files[1].data == folder.encode()
    assert "no folder" in refusal(site.plan(copy("own.txt"), shares=shares, packet_folder=None))


def test_a_link_put_in_between_two_packets_of_a_batch_is_refused(site):
    shares = Shares(site.context)
    site.put("in/sub/a.txt")
    assert site.plan(copy("//pc/in/sub/a.txt"), shares=shares).problems == ()
    (site.root / "in/sub").rename(site.root / "moved")
    (site.root / "in/sub").symlink_to(site.root / "elsewhere")
    assert "leads out" in refusal(site.plan(copy("//pc/in/sub/a.txt"), shares=shares))


def test_a_share_that_goes_between_two_packets_of_a_batch_is_an_outage(site):
    shares = Shares(site.context)
    assert site.plan(copy(), shares=shares).problems == ()
    (site.root / "in").rename(site.root / "moved")
    assert "is gone" in site.plan(copy(), shares=shares).outage


@pytest.mark.skipif(sys.platform != "linux", reason="folders are held open only on Linux")
def test_a_batch_holds_no_folder_open_between_its_packets(site):
    shares = Shares(site.context)
    site.plan(discarding(), shares=shares)
    held = {os.path.realpath(entry) for entry in os.scandir("/proc/self/fd")}
    assert str(site.root / "in") not in held
