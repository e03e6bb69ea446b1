"""The folder and file targets, on real folders."""

import errno
import json
import os
import shutil
import signal
import threading
from contextlib import contextmanager
from itertools import count

import pytest
import xlrd
from msgspec.structs import replace

from dispatcher_gui.connectors.folder.file_target import NamedFileTarget
from dispatcher_gui.connectors.folder.settings import FileSettings, FolderTargetSettings
from dispatcher_gui.connectors.folder.target import FolderTarget
from dispatcher_gui.files.local.batched_files import BatchedLocalFiles
from dispatcher_gui.files.local.local_files import LocalFiles
from dispatcher_gui.model.errors import DispatcherError, UnreachableError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.outcomes import Done, Failed, Retry, Unreachable
from dispatcher_gui.model.recipes import Piece, Recipe
from dispatcher_gui.system import syscalls
from tests.support.deliveries import context_in, deliver, fields_for, ship, shipment_of

OLD, ONE, TWO = b"sku,n\r\nA,0\r\n", b"sku,n\r\nB,1\r\n", b"sku,n\r\nC,2\r\n"
JOINED = b"sku,n\r\nA,0\r\nB,1\r\nC,2\r\n"
RESULTS = {
    "number": (OLD, [ONE, TWO]),
    "backup": (TWO, [OLD, ONE]),
    "append": (JOINED, []),
    "replace": (TWO, []),
    "error": (OLD, []),
}


@pytest.fixture
def context(tmp_path):
    return context_in(tmp_path)


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def folder(context, if_exists="number", path="out"):
    return FolderTarget(FolderTargetSettings(path=path, if_exists=if_exists), context)


def shipments(target, *contents, name="a.csv"):
    return [ship(target, File.of(name, content)) for content in contents]


def put(target, *contents, name="a.csv"):
    return deliver(target, *shipments(target, *contents, name=name))


def kinds(outcomes):
    return [type(outcome) for outcome in outcomes]


def held(out):
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in out.rglob("*") if path.is_file()}


def named_and_others(out, name="a.csv"):
    files = held(out)
    return files.pop(name), sorted(files.values())


@pytest.mark.parametrize("if_exists", RESULTS)
@pytest.mark.parametrize(
    "name", ["a.csv", "n" * 250 + ".csv", "表" * 83 + "x.csv"], ids=["short", "long", "wide"]
)
def test_if_the_file_exists(context, out, if_exists, name):
    (out / name).write_bytes(OLD)
    outcomes = put(folder(context, if_exists), ONE, TWO, name=name)
    assert kinds(outcomes) == [Failed if if_exists == "error" else Done] * 2
    assert named_and_others(out, name) == RESULTS[if_exists]
    assert all(each.endswith(".csv") for each in held(out))


@pytest.mark.parametrize("if_exists", RESULTS)
def test_a_new_file_simply_lands(context, tmp_path, if_exists):
    assert put(folder(context, if_exists), ONE) == [Done(str(tmp_path / "out" / "a.csv"))]
    assert held(tmp_path / "out") == {"a.csv": ONE}


def test_numbers_count_up_and_a_backup_is_named_by_its_time(context, out):
    put(folder(context), OLD, ONE, TWO)
    assert held(out) == {"a.csv": OLD, "a (2).csv": ONE, "a (3).csv": TWO}
    when = fields_for()["date"].timestamp()
    os.utime(out / "a.csv", (when, when))
    put(folder(context, "backup"), TWO)
    assert held(out)["a 2025-03-04 093000.csv"] == OLD


@pytest.mark.parametrize("if_exists", ["number", "backup"])
def test_many_files_of_one_name_take_a_few_renames_each(context, out, monkeypatch, if_exists):
    renames, real = count(), syscalls.rename_new
    monkeypatch.setattr(syscalls, "rename_new", lambda old, new: (next(renames), real(old, new)))
    put(folder(context, if_exists), *[ONE] * 100)
    assert len(held(out)) == 100 and next(renames) < 500


class Crash(BaseException):
    pass


@contextmanager
def dying_at(step):
    """Ends the process, as it were, before the `step`th change to the disk, or halfway through an append."""
    steps = count()

    def checked(real):
        def change(*arguments):
            if next(steps) == step:
                raise Crash
            return real(*arguments)

        return change

    def append(files, path, source):
        data = source.read()
        for half in data[:3], data[3:]:
            with files.appender(path) as stream:
                checked(stream.write)(half)

    with pytest.MonkeyPatch.context() as patch:
        for name in "write", "rename", "replace", "remove", "sync":
            patch.setattr(LocalFiles, name, checked(getattr(LocalFiles, name)))
        patch.setattr(LocalFiles, "append", append)
        patch.setattr(BatchedLocalFiles, "write_many", LocalFiles.write_many)
        yield


def survives(step, action, *arguments):
    try:
        with dying_at(step):
            action(*arguments)
    except Crash:
        return False
    return True


@pytest.mark.parametrize("if_exists", ["number", "backup", "append", "replace"])
def test_landing_that_dies_at_any_step_even_twice_ends_the_same(context, out, if_exists):
    for step in count():
        for second_step in range(3):
            for path in out.iterdir():
                path.unlink()
            (out / "a.csv").write_bytes(OLD)
            target = folder(context, if_exists)
            intents = target.stage(shipments(target, ONE, TWO))
            finished = survives(step, target.land, intents)
            survives(second_step, folder(context, if_exists).land, intents)
            assert kinds(folder(context, if_exists).land(intents)) == [Done, Done]
            assert named_and_others(out) == RESULTS[if_exists], (step, second_step)
        if finished:
            break
    assert step > 2


@pytest.mark.parametrize("if_exists", RESULTS)
@pytest.mark.parametrize("step", range(3))
def test_staging_that_dies_shows_nothing_and_is_done_again(context, out, if_exists, step):
    (out / "a.csv").write_bytes(OLD)
    batch = shipments(folder(context, if_exists), ONE, TWO)
    assert not survives(step, folder(context, if_exists).stage, batch)
    assert [(path.name, path.read_bytes()) for path in out.glob("[!.]*")] == [("a.csv", OLD)]
    deliver(folder(context, if_exists), *batch)
    assert named_and_others(out) == RESULTS[if_exists]


@pytest.mark.parametrize("if_exists", RESULTS)
def test_a_file_that_a_consumer_took_is_not_landed_again(context, out, if_exists):
    target = folder(context, if_exists)
    intents = target.stage(shipments(target, ONE))
    target.land(intents)
    (out / "a.csv").unlink()
    assert kinds(folder(context, if_exists).land(intents)) == [Done]
    assert held(out) == {}


@pytest.mark.parametrize("if_exists", RESULTS)
def test_a_temporary_file_that_someone_cleared_away_is_not_taken_for_landed(context, out, if_exists):
    target = folder(context, if_exists)
    intents = target.stage(shipments(target, ONE))
    shutil.rmtree(out)
    out.mkdir()
    assert kinds(target.land(intents)) == [Retry]


def test_recovery_keeps_what_someone_else_appended(context, out):
    (out / "a.log").write_bytes(b"old\n")
    target = folder(context, "append")
    intents = target.stage(shipments(target, b"ours\n", name="a.log"))
    (out / "a.log").write_bytes(b"old\ntheirs\n")
    folder(context, "append").land(intents)
    assert held(out) == {"a.log": b"old\ntheirs\nours\n"}


def test_equal_lines_are_all_appended_beside_another_writers(context, out):
    target = folder(context, "append")
    intents = target.stage(shipments(target, b"ok\n", b"ok\n", name="a.log"))
    (out / "a.log").write_bytes(b"ok\n")
    target.land(intents)
    assert held(out) == {"a.log": b"ok\n" * 3}


def test_a_table_that_was_taken_meanwhile_starts_again_with_its_header(context, out):
    (out / "a.csv").write_bytes(OLD)
    target = folder(context, "append")
    batch = shipments(target, ONE)
    intents = target.stage(batch)
    (out / "a.csv").unlink()
    assert kinds(target.land(intents)) == [Retry]
    deliver(target, *batch)
    assert held(out) == {"a.csv": ONE}


def test_an_append_follows_a_replacement_in_the_same_batch(context, out):
    (out / "a.csv").write_bytes(b"other,columns\r\n1,2\r\n")
    batch = shipments(folder(context, "replace"), OLD) + shipments(folder(context, "append"), ONE, TWO)
    assert kinds(deliver(folder(context), *batch)) == [Done] * 3
    assert held(out) == {"a.csv": JOINED}


def test_two_targets_append_to_one_file_side_by_side(context, out):
    def work(mark):
        target = folder(context, "append")
        for number in range(15):
            put(target, f"sku,n\r\n{mark},{number}\r\n".encode())

    threads = [threading.Thread(target=work, args=(mark,)) for mark in "AB"]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
    lines = (out / "a.csv").read_text().splitlines()
    assert lines[0] == "sku,n" and len(lines) == len(set(lines)) == 31


def workbook_shipment(target, content):
    recipe = Recipe("a.xls", (Piece(File.of("a.csv", content), "xls"),))
    return shipment_of(target.plan([recipe], fields_for())[0], target.context)


def test_appending_to_a_workbook_rewrites_it_whole(context, out):
    target = folder(context, "append")
    assert (
        kinds(deliver(target, *[workbook_shipment(target, each) for each in (OLD, ONE, TWO)])) == [Done] * 3
    )
    assert [sheet.cell_value(1, 0) for sheet in xlrd.open_workbook(out / "a.xls").sheets()] == ["A", "B", "C"]


def table_shipments(target, data_type, count):
    tables = [
        File.of("a.csv", f"sku,n{number % 2}\r\nA{number},{number}\r\n".encode()) for number in range(count)
    ]
    recipes = [Recipe(f"a.{data_type}", (Piece(table, data_type),)) for table in tables]
    return [shipment_of(target.plan([recipe], fields_for())[0], target.context) for recipe in recipes]


@pytest.mark.parametrize("data_type", ["pdf", "json", "xlsx", "xls", "htm", "xml"])
def test_a_backlog_is_one_rewrite_with_the_result_of_many(context, tmp_path, data_type):
    together, singly = folder(context, "append", "together"), folder(context, "append", "singly")
    intents = together.stage(table_shipments(together, data_type, 5))
    assert len(set(intents)) == 1 and kinds(together.land(intents)) == [Done] * 5
    for shipment in table_shipments(singly, data_type, 5):
        deliver(singly, shipment)
    assert os.listdir(tmp_path / "together") == [f"a.{data_type}"]
    texts = [
        context.build(Recipe("a.txt", (Piece(File.at(tmp_path / each / f"a.{data_type}"), "asc"),))).read()
        for each in ("together", "singly")
    ]
    assert texts[0] == texts[1] and all(f"A{number}".encode() in texts[0] for number in range(5))


def test_a_part_that_cannot_be_added_fails_alone(context, out):
    target = folder(context, "append")
    shipments = table_shipments(target, "json", 6)
    shipments[3] = replace(shipments[3], files=(File.of("a.json", b"[{"),))
    assert kinds(deliver(target, *shipments)) == [Done, Done, Done, Failed, Done, Done]
    assert [row["sku"] for row in json.loads((out / "a.json").read_bytes())] == ["A0", "A1", "A2", "A4", "A5"]


def test_a_workbook_that_changed_meanwhile_is_not_overwritten(context, out):
    target = folder(context, "append")
    deliver(target, workbook_shipment(target, OLD))
    intents = target.stage([workbook_shipment(target, ONE)])
    (out / "a.xls").write_bytes(b"saved by someone")
    assert kinds(target.land(intents)) == [Retry]
    assert (out / "a.xls").read_bytes() == b"saved by someone"


def test_a_root_that_vanished_is_an_outage_and_is_not_made_again(context, out):
    target = folder(context)
    intents = target.stage(shipments(target, ONE))
    away = out.rename(out.with_name("away"))
    assert target.land(intents) == []  # known to be untried
    with pytest.raises(UnreachableError, match="is gone"):
        target.land(intents)
    assert kinds(put(folder(context), TWO)) == [Unreachable]
    assert not out.exists()
    away.rename(out)
    assert kinds(target.land(intents)) == [Done]
    assert held(out) == {"a.csv": ONE}


@contextmanager
def room_for(size):
    """The kernel cuts a write short at this size and fails the next, just as on a full disk."""
    resource = pytest.importorskip(
        "resource", reason="Windows has no limit on a file's size to stand for a full disk"
    )
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

    def full(real):
        def write(*arguments):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
            try:
                return real(*arguments)
            except OSError as error:
                assert error.errno == errno.EFBIG
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from None
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)

        return write

    with pytest.MonkeyPatch.context() as patch:
        for name in "write", "append":
            patch.setattr(LocalFiles, name, full(getattr(LocalFiles, name)))
        patch.setattr(BatchedLocalFiles, "write_many", LocalFiles.write_many)
        yield
    signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("if_exists", ["number", "backup", "append", "replace"])
def test_a_full_disk_is_an_outage_that_shows_no_partial_file(context, out, if_exists):
    (out / "a.csv").write_bytes(OLD)
    target = folder(context, if_exists)
    batch = shipments(target, ONE, TWO)
    with room_for(len(OLD) + 2 if if_exists == "append" else 4):
        outcomes = deliver(target, *batch)
    assert kinds(outcomes) == [Unreachable] * 2 and "No space left" in outcomes[0].why
    assert held(out) == {"a.csv": OLD}
    deliver(target, *batch)
    assert named_and_others(out) == RESULTS[if_exists]


@pytest.mark.parametrize("code", [errno.EROFS, errno.EACCES])
def test_a_folder_that_cannot_be_written_to_is_an_outage(context, out, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(LocalFiles, "write", refuse)  # permissions wouldn't stop a test that runs as root
    monkeypatch.setattr(BatchedLocalFiles, "write_many", LocalFiles.write_many)
    assert kinds(put(folder(context), ONE)) == [Unreachable]
    with pytest.raises(DispatcherError, match=os.strerror(code)):
        folder(context).test()


@pytest.mark.parametrize("if_exists", ["backup", "append", "replace", "error"])
def test_a_folder_in_the_files_place_fails_that_file_alone(context, out, if_exists):
    (out / "a.csv").mkdir()
    target = folder(context, if_exists)
    outcomes = deliver(target, *shipments(target, ONE), *shipments(target, TWO, name="b.csv"))
    assert kinds(outcomes) == [Failed, Done]
    assert held(out) == {"b.csv": TWO}


@pytest.mark.parametrize("if_exists", RESULTS)
def test_a_link_in_the_files_place_is_never_written_through(context, out, tmp_path, if_exists):
    (tmp_path / "elsewhere.csv").write_bytes(OLD)
    (out / "a.csv").symlink_to(tmp_path / "elsewhere.csv")
    put(folder(context, if_exists), ONE)
    assert (tmp_path / "elsewhere.csv").read_bytes() == OLD


def test_replacing_keeps_a_private_file_private(context, out):
    (out / "a.csv").touch(0o600)
    put(folder(context, "replace"), ONE)
    assert (out / "a.csv").stat().st_mode & 0o777 == 0o600


def test_fields_make_subfolders(context, out):
    put(folder(context, path="out/{{ date.strftime('%Y/%m') }}/by {{ profile }}"), ONE)
    assert held(out) == {"2025/03/by Reports/a.csv": ONE}


@pytest.mark.parametrize(
    ("path", "value"),
    [("out/{{ x }}", ".."), ("{{ x }}", "profiles"), ("{{ x }}", "Spool")],
)
def test_a_field_cannot_lead_out_of_the_folder_or_into_the_homes_own(context, path, value):
    with pytest.raises(DispatcherError):
        ship(folder(context, path=path), File.of("a.toml", b""), x=value)


def test_a_field_that_is_an_absolute_path_stays_inside(context, out):
    target = folder(context, path="out/{{ x }}")
    deliver(target, ship(target, File.of("a.csv", ONE), x="/north"))
    assert held(out) == {"_north/a.csv": ONE}


def test_files_of_one_name_in_a_batch_are_separate_deliveries(context):
    messages = folder(context).plan([Recipe.unchanged(File.of("a.csv", ONE))] * 3, fields_for())
    assert len({message.key for message in messages}) == 3


def test_the_file_target_joins_a_batch_and_keeps_a_backup_by_default(context, out):
    (out / "2025.csv").write_bytes(TWO)
    target = NamedFileTarget(FileSettings(path="out/{{ now.year }}.csv"), context)
    deliver(target, ship(target, File.of("a.csv", OLD), File.of("b.csv", ONE), File.of("c.csv", TWO)))
    assert named_and_others(out, "2025.csv") == (JOINED, [TWO])


def test_the_file_target_needs_a_files_name(context):
    assert NamedFileTarget(FileSettings(path="out/"), context).problems()


def test_a_stored_request_cannot_climb_out(context, out):
    target = folder(context)
    (shipment,) = shipments(target, ONE)
    assert kinds(deliver(target, replace(shipment, request=["../a.csv", "number"]))) == [Failed]
