from tests.contract.source_rig import SourceRig
from tests.support.dovecot import PASSWORD, Account, letter
from tests.support.switchboard import Switchboard


class KeptMailbox(SourceRig):
    password = PASSWORD

    def __init__(self, home, request):
        super().__init__(home, request)
        self.account = Account(home)

    def source(self):
        return self.account.source()

    def put(self, label, text):
        self.account.put(letter({f"{label}.txt": text}, subject=label))


class ArchivedMailbox(KeptMailbox):
    def __init__(self, home, request):
        super().__init__(home, request)
        self.line = line = Switchboard(self.account.server.port)
        line.come_back()

    def source(self):
        timeout = "2s" if "hangs" in self.request.node.name else "60s"
        return self.account.source(port=self.line.port, security="starttls", after="archive", timeout=timeout)

    def fate(self, label):
        if self.account.mails("Processed").get(label) == set():
            return "done"
        return "failed" if "\\Flagged" in self.account.mails()[label] else "waiting"

    def go_down(self):
        self.line.go_down()

    def come_back(self):
        self.line.come_back()

    def hang(self):
        self.line.hang()

    def wrong_login(self):
        self.home.write("wrong", "not the one")
        return {"password": "file:wrong"}

    close = go_down
