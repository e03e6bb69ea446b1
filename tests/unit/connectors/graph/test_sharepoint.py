"""SharePoint and OneDrive folders, beyond what the contract suites ask."""

import io
import random
from contextlib import ExitStack, closing
from urllib.parse import quote
from zipfile import ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dispatcher_gui.connectors.folder.settings import FileSettings, FolderSourceSettings, FolderTargetSettings
from dispatcher_gui.connectors.graph import session
from dispatcher_gui.connectors.remote.settings import RemoteTargetSettings, parse_address
from dispatcher_gui.connectors.remote.target import RemoteTarget
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import CHUNK, File
from dispatcher_gui.model.outcomes import Busy, Done, Retry
from tests.support.deliveries import context_in, deliver, ship
from tests.support.graph.drives import HOST, LIBRARY, ONEDRIVE

SITE, MY = f"https://{HOST}", "https://example-my.sharepoint.com"
DOCUMENTS = f"{SITE}/sites/Finance/Shared%20Documents"
VIEW, OUT = f"{DOCUMENTS}/Forms/AllItems.aspx", quote(f"{LIBRARY}/Out", safe="")
LINK = f"{SITE}/:f:/s/Finance/EkT3p9Zq0aBDhYxv_2mN-cUBd7s8"


@pytest.fixture
def opened(cloud, tmp_path):
    with ExitStack() as stack:

        def open_target(url=f"{DOCUMENTS}/Out", **keys):
            context = context_in(tmp_path, account=cloud.account(tmp_path))
            return stack.enter_context(closing(RemoteTarget(RemoteTargetSettings(url=url, **keys), context)))

        yield open_target


def send(target, data=b"words", name="a.txt"):
    [outcome] = deliver(target, ship(target, File.of(name, data)))
    return outcome


@pytest.mark.parametrize(
    ("url", "library", "path"),
    [
        (VIEW, LIBRARY, "a.txt"),
        (f"{VIEW}?id={OUT}&viewid=4f%2D1&p=true", LIBRARY, "Out/a.txt"),
        (f"{VIEW}?RootFolder={OUT}&View=%7B1%7D", LIBRARY, "Out/a.txt"),
        (f"{VIEW}?id={OUT}&viewid=1/By year/{{{{ date.year }}}}", LIBRARY, "Out/By year/2025/a.txt"),
        (f"{VIEW}?id={OUT}/{{{{ date.year }}}}", LIBRARY, "Out/2025/a.txt"),
        (f"{SITE}/:f:/r/sites/finance/shared documents/Out?csf=1&web=1&e=Ab12", LIBRARY, "Out/a.txt"),
        (f"{LINK}?e=Ab12", LIBRARY, "Linked/a.txt"),
        (f"{LINK}?e=Ab12/Sub/{{{{ stem }}}}", LIBRARY, "Linked/Sub/a/a.txt"),
        (f"{SITE}/sites/Finance/Payroll/Slips/C%23 100%25", "/sites/Finance/Payroll/Slips", "C# 100%/a.txt"),
        (f"{SITE}/Shared%20Documents/Out", "/Shared Documents", "Out/a.txt"),
        (f"{HOST}{LIBRARY}/Out", LIBRARY, "Out/a.txt"),
        (f"{MY}/shared?id={OUT}&listurl={quote(DOCUMENTS, safe='')}", LIBRARY, "Out/a.txt"),
        (f"{MY}/my", ONEDRIVE, "a.txt"),
        (f"{MY}/my?id={quote(f'{ONEDRIVE}/Out', safe='')}&ga=1", ONEDRIVE, "Out/a.txt"),
        (f"{MY}/personal/dispatch_example_com/_layouts/15/onedrive.aspx?view=0", ONEDRIVE, "a.txt"),
    ],
)
def test_an_address_from_the_browser_leads_to_its_folder(cloud, opened, url, library, path):
    cloud.drives.links[LINK] = cloud.drives.roots[LIBRARY].at("Linked", make=True)
    assert isinstance(send(opened(url)), Done)
    assert cloud.drives.contents(library) == {path: b"words"}


@pytest.mark.parametrize(
    "url",
    [
        f"{SITE}/sites/Finance",
        f"{SITE}/sites/Finance/SitePages/Home.aspx",
        f"{SITE}/:x:/s/Finance/EkT3p9Zq0aBDhYxv_2mN-cUBd7s8?e=1",
        f"{MY}/shared",
        f"{VIEW}?id={OUT}%2Fa%2Epdf&parent={OUT}",
        "https://1drv.ms/f/s!AbCd",
        f"{VIEW}?id={OUT}%2F{{{{ stem }}}}",
        f"{SITE}.example.org/sites/Finance/Documents",
    ],
)
def test_an_address_that_names_no_folder_is_refused(url):
    with pytest.raises(ValueError, match="folder"):
        RemoteTargetSettings(url=url)


@pytest.mark.parametrize("kind", [FolderSourceSettings, FolderTargetSettings, FileSettings])
def test_an_address_is_not_taken_for_a_folder_on_this_computer(kind):
    with pytest.raises(ValueError, match="Folder on a server"):
        kind(path=f"{DOCUMENTS}/Out")


NAMES = st.text("aZ9 #%&+=é表'()-_", min_size=1, max_size=8)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(NAMES, min_size=1, max_size=3))
def test_any_folder_name_survives_the_browsers_encoding(names):
    folder = "/".join([LIBRARY, *names])
    for url in f"{VIEW}?id={quote(folder, safe='')}&viewid=1", SITE + quote(folder):
        assert parse_address(url).folder == folder


def test_a_library_that_is_not_there_is_told_with_those_that_are(opened):
    with pytest.raises(
        DispatcherError, match="libraries are: Shared, SiteAssets, Templates, Shared Documents"
    ):
        opened(f"{SITE}/sites/Finance/Documents/Out").test()


def test_a_large_file_goes_up_in_pieces(cloud, opened):
    data = random.Random(1).randbytes(2 * session.UPLOAD_PIECE + 1)
    assert isinstance(send(opened(), data, "a.bin"), Done)
    assert (cloud.drives.contents(), len(cloud.made("PUT /upload"))) == ({"Out/a.bin": data}, 3)


@pytest.mark.parametrize(
    ("ignores_ranges", "on_taken_name"), [(False, None), (True, "replace"), (True, "fail")]
)
@pytest.mark.parametrize(
    ("if_exists", "contents"),
    [
        ("number", {"A.txt": b"old\n", "a (2).txt": b"new\n"}),
        ("replace", {"a.txt": b"new\n"}),
        ("append", {"A.txt": b"old\nnew\n"}),
    ],
)
def test_a_file_that_is_there_in_any_letter_case_is_treated_as_asked(
    cloud, opened, if_exists, contents, ignores_ranges, on_taken_name
):
    cloud.drives.put("A.txt", b"old\n")
    cloud.drives.ignores_ranges, cloud.drives.on_taken_name = ignores_ranges, on_taken_name
    assert isinstance(send(opened(DOCUMENTS, if_exists=if_exists), b"new\n"), Done)
    assert cloud.drives.contents() == contents


def test_a_batch_overwrites_nothing_even_if_a_move_would(cloud, home):
    cloud.drives.on_taken_name = "replace"
    for name in "abcde":
        cloud.drives.put(f"In/{name}.txt", name.encode())
    older = {"In/processed/C.txt": b"archived", "Out/D.txt": b"delivered"}
    for path, data in older.items():
        cloud.drives.put(path, data)
    home.settings(account=cloud.account(home.root))
    source = {"type": "remote", "url": f"{DOCUMENTS}/In", "after": "archive", "quiet": "10ms"}
    home.profile("in", source, [{"type": "remote", "url": f"{DOCUMENTS}/Out"}], poll="1m")
    home.once()
    contents = cloud.drives.contents()
    assert contents.items() >= older.items()
    assert sorted(contents.values()) == sorted([*older.values(), *[name.encode() for name in "abcde" * 2]])


@pytest.mark.parametrize("exists", [True, False])
def test_what_somebody_writes_while_a_file_is_added_to_is_kept(cloud, opened, monkeypatch, exists):
    if exists:
        cloud.drives.put("a.txt", b"old\n")
    upload = session.GraphSession.upload

    def overtaken(*arguments, **keys):
        monkeypatch.undo()
        file = cloud.drives.roots[LIBRARY].at("a.txt") if exists else cloud.drives.put("a.txt", b"")
        file.data, file.version = b"theirs\n", file.version + 1
        upload(*arguments, **keys)

    monkeypatch.setattr(session.GraphSession, "upload", overtaken)
    target = opened(DOCUMENTS, if_exists="append")
    assert [type(send(target, b"new\n")) for _ in range(2)] == [Retry, Done]
    assert cloud.drives.contents() == {"a.txt": b"theirs\nnew\n"}


def test_a_file_that_somebody_has_open_is_waited_for_and_kept(cloud, opened):
    cloud.drives.put("a.txt", b"old").is_open = True
    outcome = send(opened(DOCUMENTS, if_exists="replace"))
    assert isinstance(outcome, Busy) and "has it open" in outcome.why
    assert cloud.drives.contents() == {"a.txt": b"old"}


def test_a_folder_that_holds_anything_is_never_deleted(cloud, opened):
    cloud.drives.put("Out/kept/a.txt", b"old")
    files = opened().files
    files.ready()
    for remove in files.remove, files.remove_folder:
        with pytest.raises(OSError):
            remove("kept")
    assert cloud.drives.contents() == {"Out/kept/a.txt": b"old"}


def test_a_file_that_another_reader_has_just_claimed_is_not_taken_from_it(cloud, opened, monkeypatch):
    cloud.drives.put("Out/a.txt", b"old")
    mine, theirs = opened().files, opened().files
    mine.ready()
    theirs.ready()
    find = mine._client._find

    def overtaken(path):
        if item := find(path):
            theirs.rename("a.txt", "theirs.txt")
        return item

    monkeypatch.setattr(mine._client, "_find", overtaken)
    with pytest.raises(FileNotFoundError):
        mine.rename("a.txt", "mine.txt")
    assert [*cloud.drives.contents()] == ["Out/theirs.txt"]


@pytest.mark.parametrize(
    ("patience", "trouble"),
    [
        (0, lambda cloud: cloud.throttle("PUT", 0.2)),
        (0, lambda cloud: cloud.throttle("PATCH", 0.2)),
        (0, lambda cloud: cloud.throttle("PATCH", 0.2, 503, after_work=True)),
        (10, lambda cloud: cloud.throttle("PATCH", 0.2, 503, after_work=True)),
        (10, lambda cloud: cloud.lose_answer("PATCH")),
    ],
)
def test_throttling_or_a_lost_answer_uses_no_try_and_each_file_lands_once(
    cloud, home, monkeypatch, patience, trouble
):
    monkeypatch.setattr(session, "PATIENCE", patience)
    home.settings(account=cloud.account(home.root), retry={"attempts": 1})
    home.profile("in", targets=[{"type": "remote", "url": DOCUMENTS}])
    for name in "ab":
        home.drop(f"in/{name}.txt", name)
    trouble(cloud)
    with home.engine():
        home.wait_for_states("done", "done")
    assert cloud.drives.contents() == {"a.txt": b"a", "b.txt": b"b"}


def test_a_source_waits_for_a_file_that_somebody_has_open_and_takes_the_others(cloud, home):
    held = cloud.drives.put("a.txt", b"a")
    held.is_open = True
    cloud.drives.put("b.txt", b"b")
    home.settings(account=cloud.account(home.root))
    source = {"type": "remote", "url": DOCUMENTS, "after": "delete", "quiet": "10ms"}
    home.profile("in", source, poll="50ms")
    with home.engine():
        home.wait_for_states("done")
        held.is_open = False
        home.wait_for_states("done", "done")
    assert (cloud.drives.contents(), home.json("notifications")) == ({}, [])


@pytest.mark.parametrize("size_error", [-500, 500])
def test_a_file_whose_listed_size_is_wrong_is_read_whole(cloud, home, opened, size_error):
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a.bin", random.Random(1).randbytes(CHUNK))
    files = {"small.txt": b"words " * 200, "large.zip": packed.getvalue()}
    for name, data in files.items():
        cloud.drives.put(name, data).size_error = size_error
    with opened(DOCUMENTS).files.reader("small.txt") as stream:
        assert stream.read() == files["small.txt"]
    home.settings(account=cloud.account(home.root))
    home.profile("in", {"type": "remote", "url": DOCUMENTS, "after": "delete", "quiet": "10ms"}, poll="1m")
    home.once()
    assert {name: (home / "out" / name).read_bytes() for name in home.names("out")} == files
