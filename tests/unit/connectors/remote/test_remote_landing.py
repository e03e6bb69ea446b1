"""What the remote target and its connections do, on real servers."""

import ftplib
import io
import random
import shutil
from contextlib import ExitStack, closing

import pytest

from dispatcher_gui.connectors.remote import s3
from dispatcher_gui.connectors.remote.client import RemoteClient
from dispatcher_gui.connectors.remote.ftp import FtpClient
from dispatcher_gui.connectors.remote.settings import RemoteTargetSettings
from dispatcher_gui.connectors.remote.sftp import SftpClient
from dispatcher_gui.connectors.remote.target import RemoteTarget
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.outcomes import Done, Failed, Unreachable
from tests.support.deliveries import context_in, deliver, ship
from tests.support.homes import wait_for
from tests.support.remote.folders import KINDS, remote_folder
from tests.support.remote.servers import PASSWORD
from tests.support.web import Reply, WebServer

every_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture
def on(tmp_path):
    """Gives a new folder on a server, whose `target()` delivers to it."""
    context = context_in(tmp_path)

    def open_folder(kind):
        remote = stack.enter_context(closing(remote_folder(kind, tmp_path)))
        remote.target = lambda *below, **more: stack.enter_context(
            closing(RemoteTarget(RemoteTargetSettings(**remote.settings(*below, **more)), context))
        )
        return remote

    with ExitStack() as stack:
        yield open_folder


def send(target, *files, **fields):
    return deliver(target, *[ship(target, File.of(name, data), **fields) for name, data in files])


def kinds(outcomes):
    return [type(outcome) for outcome in outcomes]


@every_kind
def test_by_default_nothing_is_replaced(on, kind):
    remote = on(kind)
    remote.put("b.txt", b"theirs")
    send(remote.target(), ("a.txt", b"1"), ("b.txt", b"2"), ("c.txt", b"3"), ("a.txt", b"4"))
    assert remote.contents() == {
        "a.txt": b"1",
        "b.txt": b"theirs",
        "b (2).txt": b"2",
        "c.txt": b"3",
        "a (2).txt": b"4",
    }


BACKLOG = {f"{number:02}.txt": b"%d" % number for number in range(50)}


@pytest.mark.parametrize("kind", ["ftps", "smb"])
def test_a_backlog_that_overlaps_arrives_whole_and_is_read_back_whole(on, kind):
    remote = on(kind)
    target = remote.target()
    assert kinds(send(target, *BACKLOG.items())) == [Done] * 50
    assert remote.contents() == BACKLOG
    assert [status[3] for status in target.files.inspect_many([*BACKLOG])] == [*BACKLOG.values()]
    assert (remote.gate.connections > 1) == (kind == "ftps")


def test_an_ftp_server_that_refuses_a_second_login_is_asked_for_one_only_once(on, monkeypatch):
    remote, log_in, logins = on("ftp"), ftplib.FTP.login, []

    def only_the_first(*arguments):
        logins.append(arguments)
        if len(logins) > 1:
            raise ftplib.error_perm("530 Login incorrect.")
        return log_in(*arguments)

    monkeypatch.setattr(ftplib.FTP, "login", only_the_first)
    target = remote.target(if_exists="replace")
    assert kinds(send(target, *BACKLOG.items()) + send(target, *BACKLOG.items())) == [Done] * 100
    assert (remote.contents(), len(logins)) == (BACKLOG, 2)


@every_kind
def test_the_other_choices_for_a_file_that_exists(on, kind):
    remote = on(kind)
    for choice in "replace", "error", "backup":
        remote.put(f"{choice}.txt", b"old")
        outcomes = send(remote.target(if_exists=choice), (f"{choice}.txt", b"new"))
        assert kinds(outcomes) == [Failed if choice == "error" else Done]
    there = remote.contents()
    assert [there.pop(f"{choice}.txt") for choice in ("replace", "error", "backup")] == [
        b"new",
        b"old",
        b"new",
    ]
    assert [(name[:9], data) for name, data in there.items()] == [("backup 20", b"old")]


@every_kind
def test_appending_writes_the_header_once_and_recovery_adds_nothing(on, kind):
    remote, start = on(kind), b"sku,count\r\n" + b"A,%s\r\n" % (b"1" * 300) * 4000
    target = remote.target(if_exists="append")
    send(target, ("log.csv", start))
    intents = target.stage([ship(target, File.of("log.csv", b"sku,count\r\nB,%d\r\n" % n)) for n in (2, 3)])
    hidden = {name: data for name, data in remote.contents().items() if name[0] == "."}
    assert kinds(target.land(intents)) == [Done, Done]
    for name, data in hidden.items():  # as if the crash came before they were removed
        remote.put(name, data)
    assert kinds(remote.target().land(intents)) == [Done, Done]
    assert remote.contents() == {"log.csv": start + b"B,2\r\nB,3\r\n"}


@every_kind
def test_fields_make_folders_and_cannot_climb_out(on, kind):
    remote = on(kind)
    target = remote.target("new/{{ date.year }}/{{ customer }}")
    assert "will be made" in target.test() or kind == "s3"
    assert kinds(send(target, ("a.txt", b"1"), customer="Acme")) == [Done]
    for customer in "../../..", "..\\..\\..":
        assert kinds(send(target, (f"{len(remote.names())}.txt", b"1"), customer=customer)) == [Done]
    for customer in "..", " ":
        with pytest.raises(DispatcherError, match="would lead to the wrong place"):
            send(target, ("a.txt", b"1"), customer=customer)
    # A value's slashes are replaced, so it names one folder of its own.
    names = remote.names()
    assert len(names) == 3 and "new/2025/Acme/a.txt" in names
    assert all(name.startswith("new/2025/") and name.count("/") == 3 for name in names)


@pytest.mark.parametrize("kind", ["sftp", "ftp", "smb"])
def test_a_folder_is_made_the_first_time_and_is_an_outage_after_that(on, kind):
    remote = on(kind)
    assert kinds(send(remote.target("out/deep"), ("a.txt", b"1"))) == [Done]
    shutil.rmtree(remote.path / "out")
    [outcome] = send(remote.target("out/deep"), ("b.txt", b"2"))
    assert isinstance(outcome, Unreachable) and "is gone" in outcome.why
    assert not (remote.path / "out").exists()


@pytest.mark.parametrize("kind", ["sftp", "smb"])
def test_a_folder_that_cannot_be_written_to_is_an_outage(on, kind):
    remote = on(kind)
    remote.path.chmod(0o555)
    [outcome] = send(remote.target(), ("a.txt", b"1"))
    assert isinstance(outcome, Unreachable) and "Permission denied" in outcome.why


@pytest.mark.parametrize("kind", ["sftp", "ftp", "smb", "s3"])
@pytest.mark.parametrize("cut_after", [40, 500, 1500])
def test_a_connection_that_drops_while_files_land_repeats_none(on, kind, cut_after):
    remote, files = on(kind), {f"{number}.txt": b"%d" % number for number in range(12)}
    target = remote.target()
    intents = target.stage([ship(target, File.of(name, data)) for name, data in files.items()])
    remote.gate.cut_after = cut_after
    try:
        target.land(intents)
    except DispatcherError as error:
        assert remote.name in str(error)
    assert remote.gate.cut_after is None
    assert kinds(target.land(intents)) == [Done] * 12
    assert remote.contents() == files


@pytest.mark.parametrize("kind", ["sftp", "smb", "s3"])
def test_a_server_that_stalls_in_a_large_upload_is_given_up_on_and_shows_no_part(on, kind):
    remote = on(kind)
    target = remote.target(timeout=0.5)
    file = target.context.spool.hold("big.bin", bytes(6_000_000))

    class Stalling(io.BytesIO):
        def read(self, size=-1):
            remote.gate.hang()
            return super().read(size)

    target.files.ready()
    with pytest.raises(DispatcherError, match="in time"), target.remote._connected() as client:
        client.upload(target.remote._server_path(".big.tmp"), Stalling(file.read()))
    assert [name for name in remote.names() if name[0] != "."] == []


def test_names_are_made_legal_for_a_share_and_are_not_left_hidden(on):
    remote = on("smb")
    target = remote.target()
    send(target, ("r 10:30.csv", b"1"), ("AUX.txt", b"2"), ("R 10_30.CSV", b"3"))
    assert remote.names() == ["AUX_.txt", "R 10_30 (2).CSV", "r 10_30.csv"]
    with target.remote._connected() as client:
        opened = client._open_use_close(f"/{remote.name}/AUX_.txt", 0x80)[0]
    assert not opened[56] & 2


def test_a_share_tells_when_a_file_is_open_for_writing(on):
    remote = on("smb")
    remote.put("a.txt", b"half")
    files = remote.target().files
    with (
        remote.target().remote._connected() as client,
        client._opened(f"/{remote.name}/a.txt", 0x40000000, 1),
    ):
        assert files.is_being_written("a.txt")
    assert not files.is_being_written("a.txt")


@pytest.mark.parametrize("passphrase", ["", PASSWORD])
def test_a_key_file_logs_in(on, tmp_path, passphrase):
    from paramiko import ECDSAKey

    remote, key = on("sftp"), ECDSAKey.generate()
    key.write_private_key_file(str(tmp_path / "key"), passphrase or None)
    target = remote.target(key_file="key", password="file:password" if passphrase else "")
    if not passphrase:
        with pytest.raises(DispatcherError, match="refused the login"):
            target.test()
    (remote.server.folder / "authorized_keys").write_text(f"{key.get_name()} {key.get_base64()}\n")
    assert kinds(send(target, ("a.txt", b"1"))) == [Done]
    with pytest.raises(DispatcherError, match="private key"):
        remote.target(key_file="password").test()


def test_replacing_works_where_a_rename_never_replaces(on, monkeypatch):
    monkeypatch.setattr(SftpClient, "replace", RemoteClient.replace)
    remote = on("sftp")
    remote.put("a.txt", b"old")
    target = remote.target(if_exists="replace")
    intents = target.stage([ship(target, File.of("a.txt", b"new"))])
    assert kinds(target.land(intents) + target.land(intents)) == [Done, Done]
    assert remote.contents() == {"a.txt": b"new"}


def test_renames_that_were_under_way_when_one_failed_are_not_done_twice(on):
    remote = on("sftp")
    for name in "ac":
        remote.put(name, name.encode())
    files = remote.target().files
    assert files.rename_many([("a", "A1"), ("b", "B1"), ("c", "C1")]) == 1
    with pytest.raises(FileNotFoundError):
        files.rename("b", "B1")
    files.rename("c", "C1")
    assert remote.contents() == {"A1": b"a", "C1": b"c"}


@pytest.mark.parametrize("kind", ["ftps", "s3-tls"])
def test_a_certificate_is_trusted_only_through_its_authority(on, kind):
    remote = on(kind)
    [outcome] = send(remote.target(ca_file=""), ("a.txt", b"1"))
    assert isinstance(outcome, Unreachable) and "ca_file" in outcome.why
    assert kinds(send(remote.target(), ("a.txt", b"1"))) == [Done]


def test_ftps_never_falls_back_to_clear_text(on):
    remote = on("ftp")
    with pytest.raises(DispatcherError, match="password was not sent"):
        remote.target(url=remote.url().replace("ftp:", "ftps:")).test()


@pytest.mark.parametrize(
    ("kind", "right", "words"), [("smb", "Files", "share"), ("s3", "s3://t", "no bucket")]
)
def test_a_wrong_share_or_bucket_is_named(on, kind, right, words):
    remote = on(kind)
    with pytest.raises(DispatcherError, match=words):
        remote.target(url=remote.url().replace(right, f"{right}x")).test()


def test_a_bucket_is_listed_past_its_first_page(on):
    remote = on("s3")
    for number in range(7):
        remote.put(f"{number}.txt", b"x")
    target = remote.target()
    with target.remote._connected() as client:
        client._client.meta.events.register(
            "provide-client-params.s3.ListObjectsV2", lambda params, **_: params.update(MaxKeys=2)
        )
    assert [entry.name for entry in target.files.entries("")] == remote.names()


def test_a_large_object_goes_up_and_is_moved_in_parts(on, monkeypatch):
    remote, data = on("s3"), random.Random(1).randbytes(11_000_000)
    monkeypatch.setattr(s3, "LARGEST_COPY", 10_000_000)
    target = remote.target()
    assert kinds(deliver(target, ship(target, target.context.spool.hold("a.pdf", data)))) == [Done]
    assert remote.contents() == {"a.pdf": data}
    assert remote.client.head_object(Bucket=remote.name, Key="top/a.pdf")["ContentType"] == "application/pdf"


def test_s3_takes_nothing_from_the_environment(on, tmp_path, monkeypatch):
    remote = on("s3")
    (tmp_path / "aws").write_text("not [a config")
    theirs = {"PROFILE": "none", "CONFIG_FILE": str(tmp_path / "aws"), "ACCESS_KEY_ID": "supplier"}
    for name, value in (theirs | {"SECRET_ACCESS_KEY": PASSWORD, "EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    assert remote.target().test()
    with pytest.raises(DispatcherError, match="refused the login"):
        remote.target(username="", password="").test()


@pytest.mark.parametrize(
    ("status", "code", "words"),
    [
        (429, "TooManyRequests", "for now"),
        (409, "ConditionalRequestConflict", "for now"),
        (400, "RequestTimeout", "for now"),
        (403, "RequestTimeTooSkewed", "clock"),
    ],
)
def test_what_s3_turns_away_for_now_waits_and_does_not_fail(on, status, code, words):
    def answer(request):
        if request.method == "GET":
            return Reply("<ListBucketResult/>")
        return Reply(f"<Error><Code>{code}</Code></Error>", status)

    with WebServer() as web:
        web.reply_to, remote = answer, on("s3")
        remote.port = web.port
        [outcome] = send(remote.target(), ("a.csv", b"1"))
    assert isinstance(outcome, Unreachable) and words in outcome.why


def test_a_download_that_ends_early_does_not_pass_for_the_file(home, monkeypatch):
    with closing(remote_folder("ftp", home.root)) as remote:
        remote.put("a.csv", b"0123456789")
        home.profile("p", remote.settings(type="remote", quiet="1ms"), poll="1m")
        download = FtpClient.download
        with monkeypatch.context() as patch:
            patch.setattr(
                FtpClient, "download", lambda client, path, sink: download(client, path, sink, 0, 4)
            )
            wait_for(lambda: home.once() and home.states())
        assert "only 4 of its 10 bytes" in home.packets()[0].error
        home.run("resubmit", "--all")
        home.once()
    assert (home / "out/a.csv").read_bytes() == b"0123456789"
