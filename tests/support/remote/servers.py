"""Real file servers on loopback: one of each kind for each test process, stopped when that ends.

OpenSSH and Samba run without privileges, and nss_wrapper gives them an account that the system doesn't have.
"""

import atexit
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import trustme

from tests.support.homes import wait_for
from tests.support.ports import free_port, is_listening
from tests.support.programs import program
from tests.support.windows import WINDOWS, needs_unix

USER, PASSWORD = "supplier", "s3cret pass+word"
_NOBODY = 65534
_WHILE_WE_LIVE = '("$@"; kill 0) & read _; kill -KILL 0'
"""Its input closes when this process ends, even by being killed."""


class Server:
    """It serves `files`."""

    def __init__(self, kind):
        self.kind, self.folder = kind, Path(tempfile.mkdtemp(prefix=f"{kind}-"))
        self.files = self.folder / "files"
        self.files.mkdir()
        self.port = free_port()
        self._options = {"cwd": self.folder}
        self._command = {"sftp": self._openssh, "smb": self._samba}.get(kind, self._python)()
        self.start()

    def hand_over(self, *paths):
        for path in paths if "user" in self._options else ():
            os.chown(path, _NOBODY, _NOBODY)

    def _run(self, name, *arguments, stdin=""):
        command = [program(name), *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, **self._options)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def _make_account(self):
        needs_unix("needs OpenSSH or Samba, which the tests have only on Unix")
        user, group = os.geteuid(), os.getegid()
        if user == 0:
            user = group = _NOBODY
            self._options |= {"user": user, "group": group, "extra_groups": []}
            self.hand_over(self.folder, self.files)
        hashed = self._run("openssl", "passwd", "-5", "-stdin", stdin=PASSWORD)
        (self.folder / "passwd").write_text(f"{USER}:{hashed}:{user}:{group}::{self.files}:/bin/sh\n")
        (self.folder / "group").write_text(f"{USER}:x:{group}:\n")
        self._options["env"] = {
            "LD_PRELOAD": "libnss_wrapper.so",
            "NSS_WRAPPER_PASSWD": str(self.folder / "passwd"),
            "NSS_WRAPPER_GROUP": str(self.folder / "group"),
        }

    def new_host_key(self):
        (self.folder / "host_key").unlink(missing_ok=True)
        self._run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "host_key")

    def _openssh(self):
        self._make_account()
        self.new_host_key()
        (self.folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {self.folder}/host_key\nPidFile none\nUsePAM no\n"
            f"StrictModes no\nAuthorizedKeysFile {self.folder}/authorized_keys\nSubsystem sftp internal-sftp\n"
            "ForceCommand internal-sftp\nDisableForwarding yes\n"
        )
        return [program("sshd"), "-D", "-e", "-f", self.folder / "sshd_config"]

    def _samba(self):
        self._make_account()
        places = "private dir", "lock directory", "state directory", "cache directory", "pid directory"
        lines = [
            "[global]",
            *(f"{place} = {self.folder}" for place in places),
            f"ncalrpc dir = {self.folder}/rpc\nlog file = {self.folder}/smbd.log\nsmb ports = {self.port}",
            "interfaces = 127.0.0.1\nbind interfaces only = yes\ndisable netbios = yes\nnetbios name = files",
            f"load printers = no\ndisable spoolss = yes\nmulticast dns register = no\nguest account = {USER}",
            f"[Files]\npath = {self.files}\nread only = no\n",
        ]
        settings = self.folder / "smb.conf"
        settings.write_text("\n".join(lines))
        self._run("pdbedit", "-s", settings, "-a", "-t", "-u", USER, stdin=f"{PASSWORD}\n" * 2)
        return [program("smbd"), "-F", "--no-process-group", "-s", settings, "-l", self.folder]

    def _python(self):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            self.folder / "server.pem"
        )
        script = Path(__file__).with_name("python_servers.py")
        return [sys.executable, script, self.kind, str(self.port), self.folder, USER, PASSWORD]

    def start(self):
        with open(self.folder / "log", "ab") as log:
            self._process = subprocess.Popen(
                self._command if WINDOWS else ["/bin/sh", "-c", _WHILE_WE_LIVE, "sh", *self._command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._options,
            )
        wait_for(self._listens, what=f"the {self.kind} server")

    def _listens(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        return is_listening(self.port)

    def stop(self):
        with suppress(ProcessLookupError):
            self._process.kill() if WINDOWS else os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        wait_for(lambda: not is_listening(self.port), what=f"the end of the {self.kind} server")

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


@cache
def shared_server(kind):
    """sftp, ftp, old-ftp (which has no MLSD), ftps, smb, s3 or s3-tls."""
    server = Server(kind)
    atexit.register(server.close)
    return server
