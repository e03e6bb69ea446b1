"""Each kind of source, filled with some items, and what it must look like once they are all delivered."""

import os
import time
from contextlib import closing
from functools import partial
from types import SimpleNamespace

from tests.support import tasks
from tests.support.graph.drives import LIBRARY
from tests.support.graph.server import MicrosoftCloud


def drop(path, text):
    """Whole, and old enough to need no quiet time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(".writing.tmp")
    temporary.write_text(text)
    os.utime(temporary, (time.time() - 3600,) * 2)
    temporary.replace(path)


def tree(folder):
    """Each file's text. Hidden folders are there too, since none of ours may stay."""
    paths = [path for path in folder.rglob("*") if path.is_file() or path.name.startswith(".")]
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in paths}


class Source:
    """`table` is the profile's [source], and `keys` are the profile's own. `scene` is in trials.py."""

    keys = {}  # noqa: RUF012
    may_repeat = False

    def check(self, failed):
        """`failed` are the labels of the items whose packets are in error."""


class Folder(Source):
    def __init__(self, scene, after="archive", below="", elsewhere=False, **more):
        self._scene, self._after, self._below, self._in = scene, after, below, scene.files / "in"
        self._archive = scene.home / "originals" if elsewhere else self._in / "processed"
        self.table = {"path": str(self._in), "after": after, "recursive": bool(below), **more}
        self.table |= {"archive_to": str(self._archive)} if elsewhere else {}
        for label, text in scene.items.items():
            drop(self._in / below / f"{label}.txt", text)
            if "done_file" in more:
                drop(self._in / below / f"{label}.txt.done", "")

    def check(self, failed):
        wanted = {}
        for label, text in self._scene.items.items():
            shelf = self._in / "failed" if label in failed else self._archive
            if self._after != "delete" or label in failed:
                path = (self._in if self._after == "keep" else shelf) / self._below / f"{label}.txt"
                wanted |= {path: text} | ({f"{path}.done": ""} if "done_file" in self.table else {})
        found = {
            str(top / name): text for top in (self._in, self._archive) for name, text in tree(top).items()
        }
        assert found == {str(path): text for path, text in wanted.items()}, f"the source holds {[*found]}"


class LargeFile(Folder):
    """Its last file is too large for one request to Graph."""

    def __init__(self, scene):
        scene.items[max(scene.items)] += "words " * 600_000
        super().__init__(scene, after="delete")


class Packets(Source):
    """Each names a Discardable file, and has it put in the folder target's folder with a copy in the archive."""

    def __init__(self, scene):
        self._scene, files = scene, scene.files
        self.table = {"type": "packets", "path": str(files / "in")}
        scene.settings["shares"] = {"//pc/data": str(files / "data"), "//pc/out": str(files / "out")}
        (files / "out").mkdir()
        for label, text in scene.items.items():
            drop(files / "data" / f"{label}.txt", text)
            target = tasks.to("folder", tasks.at("//pc/out", Archive="yes"))
            xml = tasks.packet(tasks.source(f"//pc/data/{label}.txt", target, Discardable="yes"))
            drop(files / "in" / f"{label}.xml", xml.decode())

    def check(self, failed):
        scene = self._scene
        assert sorted(tree(scene.files / "in")) == [f"processed/{label}.xml" for label in scene.items]
        assert not tree(scene.files / "data"), "a Discardable source stayed"
        copies = [
            text for name, text in tree(scene.home / "archive").items() if not name.startswith("versions")
        ]
        assert sorted(copies) == [*scene.items.values()], "the archive is wrong"


class Rigged(Source):
    """One of the contract suite's."""

    def __init__(self, scene, module, name, may_repeat=False):
        rig = getattr(__import__(f"tests.contract.sources.{module}", fromlist=[name]), name)
        request = SimpleNamespace(node=SimpleNamespace(name="crash"))
        self._scene, self._rig = scene, scene.stack.enter_context(closing(rig(scene.home, request)))
        self.table, self.keys, self.may_repeat = self._rig.source(), rig.profile, may_repeat
        self.table |= {"timeout": "60s"} if "timeout" in self.table else {}
        for label, text in scene.items.items():
            self._rig.put(label, text)

    def check(self, failed):
        rig = self._rig
        for label in self._scene.items if hasattr(rig, "fate") else ():
            assert rig.fate(label) == ("failed" if label in failed else "done"), (
                f"{label} is {rig.fate(label)}"
            )
        if hasattr(rig, "remote"):
            assert len(rig.remote.names()) == len(self._scene.items), f"the server holds {rig.remote.names()}"
        if hasattr(rig, "queue"):
            assert rig.queue.count() == 0


class InMicrosoft365(Rigged):
    def __init__(self, scene, name):
        super().__init__(scene, "graph", name)
        scene.cloud = self._rig.cloud
        microsoft_365(scene)

    def check(self, failed):
        super().check(failed)
        if self.table["type"] == "remote":
            watched = self._scene.cloud.drives.roots[LIBRARY].at("In")
            found = sorted(path for path, _ in watched.walk() if path not in ("", "processed"))
            assert found == [f"processed/{label}.txt" for label in self._scene.items], (
                f"the library holds {found}"
            )


def microsoft_365(scene):
    """The scene's one imitation of it, with somebody signed in."""
    scene.cloud = scene.cloud or scene.stack.enter_context(MicrosoftCloud())
    scene.settings["account"] = scene.cloud.account(scene.home.root)
    return scene.cloud


def _rigged(module, name, **more):
    return partial(Rigged, module=module, name=name, **more)


SOURCES = {
    "archive": Folder,
    "delete": partial(Folder, after="delete"),
    "keep": partial(Folder, after="keep"),
    "subfolder": partial(Folder, below="north/east"),
    "done-file": partial(Folder, done_file="{{ name }}.done"),
    "archive-elsewhere": partial(Folder, elsewhere=True),
    "csv": partial(Folder, data_type="csv"),
    "large": LargeFile,
    "packets": Packets,
    "sftp": _rigged("remote", "Sftp"),
    "sftp-kept": _rigged("remote", "KeptSftp"),
    "ftps": _rigged("remote", "Ftps"),
    "smb": _rigged("remote", "Smb"),
    "s3": _rigged("remote", "S3"),
    "mailbox": _rigged("mailbox", "ArchivedMailbox"),
    "mailbox-kept": _rigged("mailbox", "KeptMailbox"),
    "outlook": partial(InMicrosoft365, name="ArchivedGraphMailbox"),
    "outlook-kept": partial(InMicrosoft365, name="KeptGraphMailbox"),
    "sharepoint": partial(InMicrosoft365, name="ArchivedSharePoint"),
    "sql-queue": _rigged("sql_and_web", "SqliteQueue"),
    "sql-history": _rigged("sql_and_web", "BareQueueWithHistory"),
    "postgres-queue": _rigged("sql_and_web", "PostgresQueue"),
    "http": _rigged("sql_and_web", "WatchedPages"),
    "amqp": _rigged("amqp", "MessageQueue"),
}
