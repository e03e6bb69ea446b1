"""A home with the job service on, its clients, and modules in processes of their own."""

import hashlib
import io
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from functools import cached_property
from urllib.parse import quote

import httpx
from sqlalchemy import select

from dispatcher_gui.ledger.schema import metadata
from tests.support.homes import environment, wait_for
from tests.support.ports import free_port
from tests.support.postgres import new_database

TOKEN = "open-sesame-4711"


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def member(name, data):
    return {"name": name, "size": len(data), "sha256": sha256(data)}


def ledger_settings(kind):
    return {"ledger": new_database()} if kind == "postgresql" else {}


DRIVER = b"the innermost file"
INNER = zipped({"bin/driver.dll": DRIVER})
OUTER = zipped({"readme.txt": b"read me", "parts/inner.zip": INNER})


class Service(ExitStack):
    def __init__(self, home, **settings):
        super().__init__()
        self.home, self.port = home, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        home.write("token", TOKEN)
        self.configure(**settings)
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.web = self.enter_context(
            httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)
        )

    def configure(self, api=None, **settings):
        self.home.settings(
            api={"listen": f"127.0.0.1:{self.port}", "token": "file:token"} | (api or {}), **settings
        )

    def as_site(self):
        return {"url": self.url, "token": "file:token"}

    @cached_property
    def soap(self):
        import zeep

        client = zeep.Client(f"{self.url}/soap?wsdl")
        client.transport.session.headers["Authorization"] = f"Bearer {TOKEN}"
        self.callback(client.transport.session.close)
        return client.service

    def start(self, profile, data=OUTER, name="outer.zip", **more):
        reply = self.web.post("/jobs/upload", params={"profile": profile, "name": name, **more}, content=data)
        assert reply.status_code == 201, reply.text
        return reply.json()["jobId"]

    def job(self, id):
        return self.web.get(f"/jobs/{id}").raise_for_status().json()

    def wait_for(self, id, **wanted):
        return wait_for(lambda: wanted.items() <= (job := self.job(id)).items() and job, what=wanted)

    def store(self, *results):
        return self.web.post("/jobs/results", json={"result": [*results]})

    def module(self, queue, *arguments, others=()):
        """Python with these arguments, in a module's environment."""
        bus = queue.settings()["url"].replace("@", f":{quote(queue.password_file.read_text(), safe='')}@")
        urls = ",".join(each.url for each in (self, *others))
        env = environment(DISPATCHER_BUS=bus, DISPATCHER_SERVICE=urls, DISPATCHER_TOKEN=TOKEN)
        process = subprocess.Popen([sys.executable, *map(str, arguments)], env=env, cwd=self.home.root)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def everything(self):
        """The ledger's rows and the spool's files, but for what an idle engine works out or notes now and then."""
        with self.home.home_service() as home_service, home_service.read() as connection:
            rows = {table.name: connection.execute(select(table)).all() for table in metadata.sorted_tables}
        rows["memos"] = [memo for memo in rows["memos"] if not memo.scope.startswith("clock ")]
        del rows["checksums"], rows["search_texts"]
        return rows, self.home.names("spool")
