from tests.contract.source_rig import SourceRig
from tests.support.dovecot import letter
from tests.support.graph.drives import HOST, LIBRARY
from tests.support.graph.server import MicrosoftCloud


class _InMicrosoft365:
    """The login is the home's and not the profile's, so tests/unit/connectors/graph tries a refused one."""

    def __init__(self, home, request):
        super().__init__(home, request)
        self.cloud = MicrosoftCloud().__enter__()
        self.timeout = 1 if "hangs" in request.node.name else 30
        home.settings(account=self.cloud.account(home.root))

    def close(self):
        self.cloud.__exit__()


class _WithOutages(_InMicrosoft365):
    def go_down(self):
        self.cloud.gate.go_down()

    def hang(self):
        self.cloud.gate.hang()

    def come_back(self):
        self.cloud.gate.come_back()


class KeptGraphMailbox(_InMicrosoft365, SourceRig):
    def source(self):
        return {"type": "mailbox", "timeout": self.timeout}

    def put(self, label, text):
        self.cloud.outlook.put(letter({f"{label}.txt": text}, subject=label))


class ArchivedGraphMailbox(_WithOutages, KeptGraphMailbox):
    def source(self):
        return super().source() | {"after": "archive"}

    def fate(self, label):
        [mail] = [mail for mail in self.cloud.outlook.mails.values() if mail.fields["subject"] == label]
        if mail.fields.get("flag") == {"flagStatus": "flagged"}:
            return "failed"
        return "done" if mail in self.cloud.outlook.held("Processed") else "waiting"


class ArchivedSharePoint(_WithOutages, SourceRig):
    def source(self):
        self.cloud.drives.roots[LIBRARY].at("In", make=True)
        view = f"https://{HOST}/sites/Finance/Shared%20Documents/Forms/AllItems.aspx"
        url = f"{view}?id=%2Fsites%2FFinance%2FShared%20Documents%2FIn&viewid=1"
        return {"type": "remote", "url": url, "after": "archive", "quiet": "40ms", "timeout": self.timeout}

    def put(self, label, text):
        self.cloud.drives.put(f"In/{label}.txt", text.encode())

    def fate(self, label):
        names, places = self.cloud.drives.contents(), {"processed": "done", "failed": "failed"}
        return next((fate for at, fate in places.items() if f"In/{at}/{label}.txt" in names), "waiting")
