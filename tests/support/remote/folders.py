"""A new folder on a test server: how a profile names it, and a back door to its files."""

import os
import time
from functools import cache
from uuid import uuid4

from dispatcher_gui.connectors.remote.settings import ServerSettings
from tests.support.deliveries import context_in
from tests.support.remote.gate import Gate
from tests.support.remote.servers import PASSWORD, USER, shared_server

KINDS = "sftp", "ftp", "old-ftp", "ftps", "smb", "s3"


def remote_folder(kind, home, server=None, gated=True):
    """`home` is the path of the home that will use it. Close it afterwards."""
    return (Bucket if kind.startswith("s3") else Folder)(server or shared_server(kind), home, gated)


class Folder:
    def __init__(self, server, home, gated):
        self.server, self.home, self.name = server, home, f"t{uuid4().hex[:12]}"
        self.gate = Gate(server.port) if gated else None
        self.port = (self.gate or server).port
        home.mkdir(parents=True, exist_ok=True)
        (home / "password").write_text(PASSWORD)
        (home / "wrong").write_text("a-wrong-one-7f3")
        self.make()

    def make(self):
        self.path = self.server.files / self.name
        self.path.mkdir()
        self.server.hand_over(self.path)
        if self.server.kind == "sftp":
            self.pin((self.server.folder / "host_key.pub").read_text())

    def pin(self, public_key):
        (self.home / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {public_key}\n")

    def url(self, below=""):
        scheme = self.server.kind.removeprefix("old-")
        top = {"sftp": "/~", "smb": "/Files"}.get(scheme, "")
        return f"{scheme}://127.0.0.1:{self.port}{top}/{self.name}/{below}"

    def settings(self, below="", **more):
        keys = {"url": self.url(below), "username": USER, "password": "file:password"}
        if self.server.kind in ("ftps", "s3-tls"):
            keys["ca_file"] = str(self.server.folder / "ca.pem")
        return keys | more

    def wrong_login(self):
        return {"password": "file:wrong"}

    def put(self, name, data):
        """It appears whole, and is an hour old."""
        final, temporary = self.path / name, self.server.files / f"{self.name}.new"
        final.parent.mkdir(parents=True, exist_ok=True)
        temporary.write_bytes(data)
        os.utime(temporary, (time.time() - 3600,) * 2)
        self.server.hand_over(temporary, final.parent)
        temporary.replace(final)

    def names(self):
        """Of all the files in and below it, hidden ones too."""
        return sorted(
            path.relative_to(self.path).as_posix() for path in self.path.rglob("*") if path.is_file()
        )

    def read(self, name):
        return (self.path / name).read_bytes()

    def contents(self):
        return {name: self.read(name) for name in self.names()}

    def close(self):
        if self.gate:
            self.gate.close()


@cache
def _s3_client(server):
    from dispatcher_gui.connectors.remote.s3_client import open_client

    (server.folder / "password").write_text(PASSWORD)
    keys = {"url": "s3://any", "username": USER, "password": "file:password", "ca_file": "ca.pem"}
    settings = ServerSettings(endpoint=_endpoint(server, server.port), **keys)
    return open_client(settings, context_in(server.folder))


def _endpoint(server, port):
    return f"{'https' if server.kind == 's3-tls' else 'http'}://127.0.0.1:{port}"


class Bucket(Folder):
    def make(self):
        self.client = _s3_client(self.server)
        self.client.create_bucket(Bucket=self.name)

    def url(self, below=""):
        return f"s3://{self.name}/top/{below}"

    def settings(self, below="", **more):
        return super().settings(below, endpoint=_endpoint(self.server, self.port), **more)

    def wrong_login(self):
        return {"username": "stranger"}

    def put(self, name, data):
        self.client.put_object(Bucket=self.name, Key=f"top/{name}", Body=data)

    def names(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return sorted(each["Key"].removeprefix("top/") for page in pages for each in page.get("Contents", ()))

    def read(self, name):
        return self.client.get_object(Bucket=self.name, Key=f"top/{name}")["Body"].read()
