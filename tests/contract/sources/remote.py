from tests.contract.source_rig import SourceRig
from tests.support.remote.folders import remote_folder
from tests.support.remote.servers import PASSWORD


class _Kept:
    password = PASSWORD

    def __init__(self, home, request):
        super().__init__(home, request)
        self.remote = remote_folder(self.kind, home.root)

    def source(self):
        timeout = 1 if "hangs" in self.request.node.name else 30
        return self.remote.settings(type="remote", quiet="40ms", timeout=timeout)

    def put(self, label, text):
        self.remote.put(f"{label}.txt", text.encode())

    def close(self):
        self.remote.close()


class _Archived(_Kept):
    def source(self):
        return super().source() | {"after": "archive"}

    def fate(self, label):
        names, places = self.remote.names(), {"processed": "done", "failed": "failed"}
        return next((fate for at, fate in places.items() if f"{at}/{label}.txt" in names), "waiting")

    def go_down(self):
        self.remote.gate.go_down()

    def hang(self):
        self.remote.gate.hang()

    def come_back(self):
        self.remote.gate.come_back()

    def wrong_login(self):
        return self.remote.wrong_login()


class KeptSftp(_Kept, SourceRig):
    kind = "sftp"


class Sftp(_Archived, SourceRig):
    kind = "sftp"


class FtpWithoutMlsd(_Archived, SourceRig):
    kind = "old-ftp"


class Ftps(_Archived, SourceRig):
    kind = "ftps"


class Smb(_Archived, SourceRig):
    kind = "smb"


class S3(_Archived, SourceRig):
    kind = "s3"
