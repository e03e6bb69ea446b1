"""A real Dovecot on loopback: one for each test process. Any user name has a mailbox of its own."""

import atexit
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from email.message import EmailMessage
from email.policy import SMTP
from functools import cache
from pathlib import Path
from uuid import uuid4

from imapclient import IMAPClient

from tests.support.homes import wait_for
from tests.support.mail import authority
from tests.support.ports import free_port, is_listening
from tests.support.programs import program
from tests.support.webhook import Webhook

PASSWORD = 'imap "sésame"'
_CONFIGURATION = """
base_dir = {folder}/run
state_dir = {folder}/run
log_path = {folder}/log
listen = 127.0.0.1
protocols = imap
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = maildir:~/Maildir
mail_fsync = never
mail_max_userip_connections = 100
{more}
passdb {{
  driver = oauth2
  mechanisms = xoauth2
  args = {folder}/oauth2.conf
}}
passdb {{
  driver = passwd-file
  mechanisms = plain
  args = username_format=anyone {folder}/passwords
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/users/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


class Dovecot:
    def __init__(self, more=""):
        """`more` is added to its configuration."""
        self._program = program("dovecot")
        import grp
        import pwd

        self.folder = folder = Path(tempfile.mkdtemp(prefix="dovecot-"))
        self._ports = self.port, self.tls_port = free_port(), free_port()
        self.accepts_token = lambda token: False
        self._introspection = Webhook(self._introspect)
        self._introspection.start()
        self._account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        names = {"user": self._account.pw_name, "group": grp.getgrgid(self._account.pw_gid).gr_name}
        authority().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            folder / "server.pem"
        )
        authority().cert_pem.write_to_path(folder / "authority.pem")
        (folder / "passwords").write_text(f"anyone:{{PLAIN}}{PASSWORD}\n", "utf-8")
        (folder / "oauth2.conf").write_text(
            f"introspection_mode = post\nintrospection_url = http://127.0.0.1:{self._introspection.port}/\n"
            "username_attribute = email\nactive_attribute = active\nactive_value = yes\n"
        )
        (folder / "dovecot.conf").write_text(
            _CONFIGURATION.format(folder=folder, port=self.port, tls_port=self.tls_port, more=more, **names)
        )
        for path in folder, *folder.iterdir():
            os.chown(path, self._account.pw_uid, self._account.pw_gid)
        self.start()

    def _introspect(self, form):
        active = "yes" if self.accepts_token(form["token"]) else "no"
        return 200, {"active": active, "email": form["token"].split("-", 2)[-1]}

    def start(self):
        self._process = subprocess.Popen(
            [self._program, "-F", "-c", self.folder / "dovecot.conf"],
            user=self._account.pw_uid,
            group=self._account.pw_gid,
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        wait_for(lambda: self._process.poll() is not None or all(map(is_listening, self._ports)))
        assert self._process.poll() is None, "Dovecot didn't start"

    def stop(self):
        """Its sessions would outlive a polite request."""
        if self._process.poll() is None:
            os.killpg(self._process.pid, 9)
            self._process.wait()
            wait_for(lambda: not any(map(is_listening, self._ports)))
            (self.folder / "run" / "master.pid").unlink()

    def close(self):
        self.stop()
        self._introspection.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


@cache
def dovecot():
    server = Dovecot()
    atexit.register(server.close)
    return server


def letter(files=(), sender="Supplier <orders@example.com>", subject="Today's orders"):
    """`files` maps names to contents."""
    message = EmailMessage(SMTP)
    message["From"], message["Subject"] = sender, subject
    message["Date"], message["Message-ID"] = "Tue, 04 Mar 2025 09:30:00 +0100", f"<{uuid4()}@example.com>"
    message.set_content("Please see the attachment.")
    for name, content in dict(files).items():
        data = content.encode() if isinstance(content, str) else content
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return message


class Account:
    """A new, empty mailbox."""

    def __init__(self, home, server=None):
        self.server, self.user = server or dovecot(), f"{uuid4().hex}@example.com"
        home.write("imap-password", PASSWORD)

    def source(self, **changes):
        return {
            "type": "mailbox",
            "host": "127.0.0.1",
            "port": self.server.tls_port,
            "username": self.user,
            "password": "file:imap-password",
            "ca_file": str(self.server.folder / "authority.pem"),
        } | changes

    @contextmanager
    def client(self):
        with IMAPClient("127.0.0.1", self.server.port, ssl=False, timeout=60) as client:
            client.plain_login(self.user, PASSWORD)
            yield client

    def put(self, *mails, folder="INBOX"):
        with self.client() as client:
            for mail in mails:
                client.append(folder, bytes(mail))

    def mails(self, folder="INBOX"):
        """The flags of each, by its subject."""
        with self.client() as client:
            if not client.folder_exists(folder):
                return {}
            client.select_folder(folder, readonly=True)
            fetched = client.fetch(client.search(), ["ENVELOPE", "FLAGS"]).values()
        return {
            mail[b"ENVELOPE"].subject.decode(): {flag.decode() for flag in mail[b"FLAGS"]} - {"\\Recent"}
            for mail in fetched
        }
