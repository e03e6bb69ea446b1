"""S3 is asked nothing that an answer has just told, and what is remembered never hides a change."""

import base64
import hashlib
from collections import Counter
from contextlib import closing

import pytest
from botocore.httpsession import URLLib3Session

from dispatcher_gui.connectors.remote.files import RemoteFiles
from dispatcher_gui.connectors.remote.s3 import S3Client
from dispatcher_gui.connectors.remote.settings import ServerSettings, parse_address
from dispatcher_gui.model.files import File
from tests.support.deliveries import context_in
from tests.support.remote.folders import remote_folder

NAMES = "a.txt", "b.txt"
CLAIMED = [f".dispatcher-test/{name}" for name in NAMES]


@pytest.fixture
def bucket(tmp_path):
    with closing(remote_folder("s3", tmp_path, gated=False)) as bucket:
        for name in NAMES:
            bucket.put(name, b"first")
        yield bucket


@pytest.fixture
def files(bucket, tmp_path):
    settings = ServerSettings(**bucket.settings())
    with closing(RemoteFiles(parse_address(settings.url), settings, context_in(tmp_path), False)) as files:
        files.ready()
        yield files


@pytest.fixture
def asked(files, monkeypatch):
    asked, ask = [], S3Client._ask
    monkeypatch.setattr(
        S3Client,
        "_ask",
        lambda client, what, *rest, **more: asked.append(what) or ask(client, what, *rest, **more),
    )
    return asked


def claim(files, names=NAMES):
    claimed = [f".dispatcher-test/{name}" for name in names]
    assert files.rename_many([*zip(names, claimed, strict=True)]) == len(names)
    return [
        (path, size, modified, f"processed/{name}")
        for name, path, (size, modified, *_) in zip(names, claimed, files.inspect_many(claimed), strict=True)
    ]


def test_a_download_says_itself_which_version_it_is(bucket, files, asked):
    with files.reading_ahead(dict.fromkeys(NAMES, 5)):
        read = [files.entry(name) for name in NAMES]
    assert asked == ["get_object"] * 2
    assert read == [files.entry(name) for name in NAMES]
    bucket.put("a.txt", b"the second")
    assert files.entry("a.txt").size == 10


def test_archiving_looks_once_at_each_of_an_objects_three_places(bucket, files, asked):
    assert files.move_or_delete_many(claim(files)) == [True, True]
    assert Counter(asked)["head_object"] == 3 * 2
    assert bucket.contents() == {"processed/a.txt": b"first", "processed/b.txt": b"first"}


def test_a_claimed_object_that_changed_after_it_was_read_is_not_put_away(bucket, files):
    leaving = claim(files)
    bucket.put(CLAIMED[0], b"the second")
    assert files.move_or_delete_many(leaving) == [False, True]
    assert bucket.contents() == {CLAIMED[0]: b"the second", "processed/b.txt": b"first"}


def test_a_batch_is_archived_by_listings_which_show_a_changed_object_and_a_taken_name(bucket, files, asked):
    names = [f"{number}.txt" for number in range(10)]
    for name in names:
        bucket.put(name, b"first")
    leaving = claim(files, names)
    bucket.put(".dispatcher-test/0.txt", b"the second")
    bucket.put("processed/1.txt", b"older")
    asked.clear()
    assert files.move_or_delete_many(leaving) == [False, False, *[True] * 8]
    assert Counter(asked) == {"list_objects_v2": 2, "head_object": 1, "copy_object": 8, "delete_object": 8}
    assert [*map(bucket.read, (".dispatcher-test/0.txt", "processed/1.txt"))] == [b"the second", b"older"]


def test_a_name_is_asked_for_singly_in_an_archive_that_is_too_large_to_list(bucket, files):
    names = [f"{number}.txt" for number in range(8)]
    for name in [*names, *(f"processed/0-{number}" for number in range(64))]:
        bucket.put(name, b"first")
    bucket.put("processed/7.txt", b"older")
    assert files.move_or_delete_many(claim(files, names)) == [*[True] * 7, False]
    assert bucket.read("processed/7.txt") == b"older"


@pytest.mark.parametrize(("size", "uploads"), [(0, 1), (100, 1), (9 * 2**20, 2)])
def test_each_upload_and_part_has_the_checksum_that_object_lock_asks_for(files, monkeypatch, size, uploads):
    send, agreed = URLLib3Session.send, []

    def watch(session, request):
        if request.method == "PUT":
            body = request.body.read() if request.body else b""
            request.reset_stream()
            agreed.append(request.headers["Content-MD5"] == base64.b64encode(hashlib.md5(body).digest()))
        return send(session, request)

    monkeypatch.setattr(URLLib3Session, "send", watch)
    files.write(".big.tmp", File.of("big", b"x" * size))
    assert agreed == [True] * uploads
    assert files.entry(".big.tmp").size == size


def test_a_copy_asks_the_server_not_to_replace_anything(files, monkeypatch):
    send, conditions = URLLib3Session.send, []

    def watch(session, request):
        if "x-amz-copy-source" in request.headers:
            conditions.append(request.headers["If-None-Match"])
        return send(session, request)

    monkeypatch.setattr(URLLib3Session, "send", watch)
    files.rename("a.txt", "c.txt")
    assert conditions == [b"*"]
