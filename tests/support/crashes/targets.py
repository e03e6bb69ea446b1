"""Each kind of target, what has arrived there, and which promise it makes."""

from contextlib import closing
from enum import Enum
from functools import partial
from zipfile import ZipFile

from tests.support.crashes.sources import microsoft_365, tree
from tests.support.graph.drives import HOST, LIBRARY


class Promise(Enum):
    ONCE = "exactly once"
    AGAIN = "at least once"
    ASKS = "at most once, and a person decides where that isn't known"


class Target:
    """`table` is one of the profile's [[targets]]. `scene` is in trials.py."""

    promise = Promise.ONCE

    def consume(self):
        """Takes away what has arrived, as the next program would."""

    def arrivals(self):
        """The text of each, and the key by which a repeat is known."""
        raise NotImplementedError


class Folder(Target):
    def __init__(self, scene, folder="out", apart=False, **more):
        self._out, self.taken = (scene.home if apart else scene.files) / folder, []
        self.table = {"type": "folder", "path": str(self._out), **more}

    def consume(self):
        for path in [path for path in self._out.rglob("[!.]*") if path.is_file()]:
            self.taken.append((path.read_text(), None))
            path.unlink()

    def arrivals(self):
        self.consume()
        assert not tree(self._out), f"the target's folder holds {[*tree(self._out)]}"
        return self.taken


class Latest(Folder):
    """Older files stay beside it as backups."""

    def __init__(self, scene):
        super().__init__(scene, "latest")
        self.table = {"type": "file", "path": str(self._out / "latest.txt")}


class Log(Target):
    def __init__(self, scene):
        self._scene, self._log = scene, scene.files / "logs" / "log.txt"
        self.table = {"type": "file", "path": str(self._log), "if_exists": "append"}

    def arrivals(self):
        texts, found = self._scene.items.values(), tree(self._log.parent)
        assert [*found] == ["log.txt"], f"the log's folder holds {[*found]}"
        assert found["log.txt"] == "".join(texts), f"the log has {len(found['log.txt'])} bytes that are wrong"
        return [(text, None) for text in texts]


class ZippedLog(Target):
    """A file that is rewritten whole for each backlog."""

    def __init__(self, scene):
        self._log = scene.files / "logs" / "log.zip"
        self.table = {"type": "file", "path": str(self._log), "convert": "zip", "if_exists": "append"}

    def arrivals(self):
        found = [path.name for path in self._log.parent.iterdir()]
        assert found == ["log.zip"], f"the log's folder holds {found}"
        with ZipFile(self._log) as archive:
            return [(archive.read(member).decode(), None) for member in archive.infolist()]


class HandOver(Folder):
    def __init__(self, scene):
        super().__init__(scene, "handed")
        scene.home.profile("next", {"type": "manual"}, [self.table])
        self.table = {"type": "profile", "profile": "next"}


class Remote(Target):
    def __init__(self, scene, kind):
        from tests.support.remote.folders import remote_folder

        self._remote = scene.stack.enter_context(closing(remote_folder(kind, scene.home.root, gated=False)))
        self.table = self._remote.settings("out", type="remote")

    def arrivals(self):
        found = self._remote.contents()
        assert not any("/." in name for name in found), f"the server holds {[*found]}"
        return [(data.decode(), None) for data in found.values()]


class SharePoint(Target):
    def __init__(self, scene, **more):
        self._drives, self.taken = microsoft_365(scene).drives, []
        self.table = {"type": "remote", "url": f"https://{HOST}{LIBRARY}/Out", **more}

    def _found(self):
        return {path: data for path, data in self._drives.contents().items() if path.startswith("Out/")}

    def consume(self):
        for path, data in self._found().items():
            if "/." not in path:
                self.taken.append((data.decode(), None))
                self._drives.roots[LIBRARY].at(path).unlink()

    def arrivals(self):
        self.consume()
        assert not self._found(), f"the library holds {[*self._found()]}"
        return self.taken


class SharePointLog(SharePoint):
    def __init__(self, scene):
        super().__init__(scene, filename="log.txt", if_exists="append")
        self._texts = scene.items.values()

    def consume(self):
        """It stays, to be added to."""

    def arrivals(self):
        found = self._found()
        assert [*found] == ["Out/log.txt"], f"the library holds {[*found]}"
        assert found["Out/log.txt"].decode() == "".join(self._texts), "the log is wrong"
        return [(text, None) for text in self._texts]


class Outlook(Target):
    promise = Promise.AGAIN

    def __init__(self, scene):
        self._outlook = microsoft_365(scene).outlook
        scene.settings["mail"] = {"connections": 1, "rate": "1000/s"}
        self.table = {"type": "email", "to": "stores@example.org"}

    def _mails(self):
        return self._outlook.sent

    def arrivals(self):
        assert not self._outlook.held("drafts"), "a draft was left"
        assert all(mail.files for mail in self._mails()), "a mail has no attachment"
        return [
            (data.decode(), mail.fields["internetMessageId"])
            for mail in self._mails()
            for data in mail.files.values()
        ]


class OutlookFolder(Outlook):
    def __init__(self, scene):
        super().__init__(scene)
        self.table = {"type": "mail-folder", "folder": "INBOX/Reports"}

    def _mails(self):
        return self._outlook.held("Reports")


class Mail(Target):
    promise = Promise.AGAIN

    def __init__(self, scene):
        from tests.support.mail import MailServer

        self.server = scene.stack.enter_context(MailServer())
        scene.settings["mail"] = self.server.settings(connections=1)
        self.table = {"type": "email", "to": "stores@example.org"}

    def arrivals(self):
        mails = self.server.mails
        return [
            (data.decode(), mail.message["Message-ID"])
            for mail in mails
            for data in mail.attachments.values()
        ]


class Web(Target):
    promise = Promise.AGAIN

    def __init__(self, scene):
        from tests.support.web import WebServer

        self._web = scene.stack.enter_context(WebServer())
        self.table = {"type": "http", "url": self._web.url()}

    def arrivals(self):
        whole = [each for each in self._web.requests if len(each.body) == int(each.headers["Content-Length"])]
        return [(request.body.decode(), request.headers["Idempotency-Key"]) for request in whole]


class Bus(Target):
    promise = Promise.AGAIN

    def __init__(self, scene):
        from tests.support.rabbitmq import Queue

        self._queue = Queue(scene.home.root)
        self.table = self._queue.settings(type="amqp")

    def arrivals(self):
        return [(body.decode(), properties.message_id) for properties, body in self._queue.messages()]


class Table(Target):
    """Its receipts are in the same transaction as its rows."""

    def __init__(self, scene, kind):
        from tests.support import databases

        self._db = scene.stack.enter_context(closing(getattr(databases, kind)(scene.files)))
        self._db.run("CREATE TABLE stock (sku TEXT, note TEXT)")
        self.table = {"type": "sql", "table": "stock", **self._db.login}

    def arrivals(self):
        return [(f"sku,note\n{sku},{note}\n", None) for sku, note in self._db.run("SELECT * FROM stock")]


class Command(Target):
    promise = Promise.ASKS

    def __init__(self, scene):
        self._ran = scene.scratch / "ran"
        self._ran.mkdir()
        script = f'copy=$(mktemp {self._ran}/XXXXXX) && cp "$1" "$copy" && mv "$copy" "$copy.whole"'
        self.table = {"type": "command", "args": ["sh", "-c", script, "sh", "{{ file }}"]}

    def arrivals(self):
        return [(path.read_text(), None) for path in self._ran.glob("*.whole")]


class Printer(Target):
    promise = Promise.ASKS

    def __init__(self, scene):
        from tests.support.printers import RawPort

        self._scene, self._port = scene, scene.stack.enter_context(RawPort())
        self.table = {"type": "printer", "printer": self._port.url, "format": "raw"}

    def arrivals(self):
        """A job that was cut short counts as printed."""
        texts, jobs = self._scene.items.values(), filter(None, self._port.jobs)
        return [(next(text for text in texts if text.startswith(job.decode())), None) for job in jobs]


TARGETS = {
    "folder": Folder,
    "folder-apart": partial(Folder, folder="far/out", apart=True),
    "subfolders": partial(Folder, filename="{{ stem }}/of/{{ name }}"),
    "latest": Latest,
    "log": Log,
    "zipped-log": ZippedLog,
    "profile": HandOver,
    **{kind: partial(Remote, kind=kind) for kind in ("sftp", "ftps", "smb", "s3")},
    "sharepoint": SharePoint,
    "sharepoint-log": SharePointLog,
    "email": Mail,
    "outlook": Outlook,
    "outlook-folder": OutlookFolder,
    "http": Web,
    "amqp": Bus,
    "sqlite": partial(Table, kind="Sqlite"),
    "postgres": partial(Table, kind="Postgresql"),
    "command": Command,
    "printer": Printer,
}
