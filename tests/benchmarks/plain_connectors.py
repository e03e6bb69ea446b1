"""What someone would write by hand for each case of `connectors.py`, with the same library and no record.

It runs in the home, as: plain_connectors.py CASE SETTINGS_AS_JSON
"""

import json
import os
import sys
from pathlib import Path
from urllib.parse import quote, urlsplit

_NEVER_REPLACE = "?@microsoft.graph.conflictBehavior=fail"


def inbox():
    os.mkdir("p/processed")
    for path in sorted(Path("p").glob("*.*")):
        yield path
        path.rename(f"p/processed/{path.name}")


def secret(keys):
    return Path(keys["password"].removeprefix("file:")).read_text() if "password" in keys else None


def remote(keys):
    """Functions to list, put, get, rename and make a folder."""
    url, user, password = urlsplit(keys["url"]), keys["username"], secret(keys)
    if url.scheme == "sftp":
        import paramiko

        transport = paramiko.Transport((url.hostname, url.port))
        transport.connect(username=user, password=password)
        sftp = transport.open_sftp_client()
        sftp.chdir(url.path.removeprefix("/~/"))
        return sftp.listdir, sftp.put, sftp.get, sftp.rename, sftp.mkdir
    if url.scheme == "smb":
        import shutil

        import smbclient

        smbclient.register_session(url.hostname, user, password, url.port)
        top, port = f"//{url.hostname}{url.path}", {"port": url.port}

        def copy(source, sink):
            with source, sink:
                shutil.copyfileobj(source, sink)

        return (
            lambda: smbclient.listdir(top, **port),
            lambda path, name: copy(open(path, "rb"), smbclient.open_file(top + name, "wb", **port)),
            lambda name, path: copy(smbclient.open_file(top + name, "rb", **port), open(path, "wb")),
            lambda old, new: smbclient.rename(top + old, top + new, **port),
            lambda name: smbclient.mkdir(top + name, **port),
        )
    return bucket(keys, url, user, password) if url.scheme == "s3" else ftp(keys, url, user, password)


def ftp(keys, url, user, password):
    import ftplib
    import ssl

    secure = url.scheme == "ftps"
    line = (
        ftplib.FTP_TLS(context=ssl.create_default_context(cafile=keys["ca_file"])) if secure else ftplib.FTP()
    )
    line.connect(url.hostname, url.port)
    line.login(user, password)
    if secure:
        line.prot_p()
    line.cwd(url.path)

    def put(path, name):
        with open(path, "rb") as file:
            line.storbinary(f"STOR {name}", file)

    def get(name, path):
        with open(path, "wb") as file:
            line.retrbinary(f"RETR {name}", file.write)

    return line.nlst, put, get, line.rename, line.mkd


def bucket(keys, url, user, password):
    import boto3

    login = {"aws_access_key_id": user, "aws_secret_access_key": password, "region_name": "us-east-1"}
    s3, at = boto3.client("s3", endpoint_url=keys["endpoint"], **login), {"Bucket": url.hostname}

    def names():
        pages = s3.get_paginator("list_objects_v2").paginate(**at)
        return [each["Key"].removeprefix("top/") for page in pages for each in page["Contents"]]

    def rename(old, new):
        s3.copy_object(**at, Key=f"top/{new}", CopySource=at | {"Key": f"top/{old}"})
        s3.delete_object(**at, Key=f"top/{old}")

    return (
        names,
        lambda path, name: s3.put_object(**at, Key=f"top/{name}", Body=Path(path).read_bytes()),
        lambda name, path: Path(path).write_bytes(s3.get_object(**at, Key=f"top/{name}")["Body"].read()),
        rename,
        lambda name: None,
    )


def to_remote(keys):
    _, put, _, rename, _ = remote(keys)
    for path in inbox():
        put(str(path), f"{path.name}.tmp")
        rename(f"{path.name}.tmp", path.name)


def from_remote(keys):
    names, _, get, rename, make_folder = remote(keys)
    found = sorted(names())
    make_folder("processed")
    for name in found:
        get(name, f"out/{name}")
        if keys["after"] == "archive":
            rename(name, f"processed/{name}")


def _save_attachments(mail):
    import email

    for part in email.message_from_bytes(mail).walk():
        if name := part.get_filename():
            Path("out", name).write_bytes(part.get_payload(decode=True))


def from_mailbox(keys):
    import ssl

    from imapclient import IMAPClient

    context = ssl.create_default_context(cafile=keys["ca_file"])
    with IMAPClient(keys["host"], keys["port"], ssl_context=context) as imap:
        imap.plain_login(keys["username"], secret(keys))
        imap.create_folder("Processed")
        imap.select_folder("INBOX")
        uids = imap.search()
        for at in range(0, len(uids), 500):
            for mail in imap.fetch(uids[at : at + 500], ["RFC822"]).values():
                _save_attachments(mail[b"RFC822"])
            imap.move(uids[at : at + 500], "Processed")


def _graph():
    """A client that is signed in, and a function that lists a collection."""
    import ssl
    import tomllib

    import httpx

    account = tomllib.loads(Path("settings.toml").read_text())["account"]
    graph = httpx.Client(
        base_url=f"{account['graph_url']}/v1.0",
        verify=ssl.create_default_context(cafile=account["ca_file"]),
        follow_redirects=True,
        event_hooks={"response": [lambda reply: reply.is_error and reply.raise_for_status()]},
    )
    grant = {"grant_type": "refresh_token", "refresh_token": Path("refresh_token").read_text()}
    url = f"{account['login_url']}/{account['tenant']}/oauth2/v2.0/token"
    token = graph.post(url, data=grant | {"client_id": account["client_id"]}).json()["access_token"]
    graph.headers["Authorization"] = f"Bearer {token}"

    def listed(link):
        while link:
            page = graph.get(link).json()
            yield from page["value"]
            link = page.get("@odata.nextLink")

    return graph, listed


def _library(keys):
    graph, listed = _graph()
    site = graph.get(f"/sites/{urlsplit(keys['url']).hostname}:/sites/Finance").json()
    drives = listed(f"/sites/{site['id']}/drives")
    drive = next(drive["id"] for drive in drives if drive["webUrl"].endswith("Documents"))
    return graph, listed, f"/drives/{drive}"


def to_sharepoint(keys):
    graph, _, drive = _library(keys)
    for path in inbox():
        hidden = f"{drive}/root:/Files/{path.name}.tmp"
        graph.put(f"{hidden}:/content", content=path.read_bytes())
        graph.patch(hidden + _NEVER_REPLACE, json={"name": path.name})


def from_sharepoint(keys):
    graph, listed, drive = _library(keys)
    names = sorted(item["name"] for item in listed(f"{drive}/root:/Files:/children"))
    folder = {"name": "processed", "folder": {}, "@microsoft.graph.conflictBehavior": "fail"}
    processed = {"id": graph.post(f"{drive}/root:/Files:/children", json=folder).json()["id"]}
    for name in names:
        Path("out", name).write_bytes(graph.get(f"{drive}/root:/Files/{name}:/content").content)
        if keys["after"] == "archive":
            graph.patch(
                f"{drive}/root:/Files/{name}{_NEVER_REPLACE}",
                json={"name": name, "parentReference": processed},
            )


def from_outlook(keys):
    graph, listed = _graph()
    graph.headers["Prefer"] = 'IdType="ImmutableId"'
    processed = graph.post("/me/mailFolders", json={"displayName": "Processed"}).json()["id"]
    for mail in [*listed("/me/mailFolders/inbox/messages/delta?$select=id")]:
        address = f"/me/messages/{quote(mail['id'], safe='')}"
        _save_attachments(graph.get(f"{address}/$value").content)
        graph.post(f"{address}/move", json={"destinationId": processed})


def _channel(keys):
    import pika

    url = urlsplit(keys["url"])
    login = pika.PlainCredentials(url.username, secret(keys))
    return pika.BlockingConnection(pika.ConnectionParameters(url.hostname, url.port, "/", login)).channel()


def from_amqp(keys):
    channel = _channel(keys)
    for method, _, body in iter(lambda: channel.basic_get(keys["queue"]), (None, None, None)):
        Path("out", str(method.delivery_tag)).write_bytes(body)
        channel.basic_ack(method.delivery_tag)


def to_amqp(keys):
    import pika

    channel = _channel(keys)
    channel.confirm_delivery()
    for path in inbox():
        channel.basic_publish("", keys["queue"], path.read_bytes(), pika.BasicProperties(delivery_mode=2))


def to_notify(keys):
    import apprise

    service = apprise.Apprise(keys["urls"])
    for path in inbox():
        service.notify(path.name)


def to_http(keys):
    import httpx

    with httpx.Client() as client:
        for path in inbox():
            with path.open("rb") as file:
                client.post(keys["url"], content=file).raise_for_status()


def from_http(keys):
    import httpx
    import jmespath

    with httpx.Client() as client:
        for item in keys["items"]:
            reply = client.get(keys["url"].replace("{{ item }}", str(item))).raise_for_status()
            Path("out", str(item)).write_text(json.dumps(jmespath.search(keys["select"], reply.json())))


def _database(keys):
    import sqlalchemy

    url = sqlalchemy.make_url(keys["url"].replace("postgresql", "postgresql+psycopg"))
    return sqlalchemy.create_engine(url.set(password=secret(keys))).connect(), sqlalchemy.text


def from_sql_queue(keys):
    db, sql = _database(keys)
    for id, message in db.execute(sql("SELECT id, xml_message FROM outbox WHERE status = 'NONE'")).all():
        Path("out", str(id)).write_text(message)
        db.execute(sql("UPDATE outbox SET status = 'DONE' WHERE id = :id"), {"id": id})
        db.commit()


def from_sql_query(keys):
    import csv

    db, sql = _database(keys)
    rows = db.execute(sql(keys["query"]))
    with open("out/report.csv", "w", newline="") as file:
        csv.writer(file).writerows([rows.keys(), *rows])


def to_sql(keys):
    import csv

    db, sql = _database(keys)
    db.execute(sql("CREATE TABLE stock (sku TEXT PRIMARY KEY, count TEXT)"))
    upsert = sql("INSERT INTO stock VALUES (:sku, :count) ON CONFLICT (sku) DO UPDATE SET count = :count")
    for path in inbox():
        db.execute(upsert, [*csv.DictReader(path.read_text().splitlines())])
        db.commit()


def _print_job(uri, title):
    """An IPP request with the attributes that a printer requires, and the job's name and format."""
    request = b"\1\1\0\2\0\0\0\1\1"
    for tag, name, value in (
        (0x47, "attributes-charset", "utf-8"),
        (0x48, "attributes-natural-language", "en"),
        (0x45, "printer-uri", uri),
        (0x42, "requesting-user-name", "clerk"),
        (0x42, "job-name", title),
        (0x49, "document-format", "text/plain"),
    ):
        request += bytes([tag]) + b"".join(len(text).to_bytes(2) + text.encode() for text in (name, value))
    return request + b"\3"


def to_printer(keys):
    import http.client
    import socket

    url = urlsplit(keys["printer"])
    printer = http.client.HTTPConnection(url.hostname, url.port)
    for path in inbox():
        if url.scheme == "ipp":
            job = _print_job(keys["printer"], path.name) + path.read_bytes()
            printer.request("POST", url.path, job, {"Content-Type": "application/ipp"})
            assert printer.getresponse().read()[2] == 0, "The printer refused the job."
        else:
            with socket.create_connection((url.hostname, url.port)) as line:
                line.sendall(path.read_bytes())
                line.shutdown(socket.SHUT_WR)
                line.recv(1)


def to_command(keys):
    import subprocess

    for path in inbox():
        subprocess.run([keys["args"][0], path], check=True)


if __name__ == "__main__":
    os.mkdir("out")
    globals()[sys.argv[1]](json.loads(sys.argv[2]))
