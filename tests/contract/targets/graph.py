from dispatcher_gui.connectors.mail.folder_target import MailFolderTarget
from dispatcher_gui.connectors.mail.target import EmailTarget
from dispatcher_gui.connectors.remote.target import RemoteTarget
from tests.contract.target_rig import TargetRig
from tests.support.graph.drives import HOST
from tests.support.graph.identity import CLIENT_SECRET
from tests.support.graph.outlook import SHARED
from tests.support.graph.server import MicrosoftCloud
from tests.support.mail import server_context


class _InMicrosoft365:
    secrets = ("refresh-sesame", CLIENT_SECRET)
    as_application = False

    def start(self):
        self.cloud = self.stack.enter_context(MicrosoftCloud())
        self.account = self.cloud.account(self.folder, self.as_application)
        self.timeout = 30

    def home_settings(self):
        return {"account": self.account | {"timeout": self.timeout}, "mail": {"rate": "1000/s"}}

    def go_down(self):
        self.cloud.gate.go_down()

    def come_back(self):
        self.cloud.gate.come_back()

    def hang(self):
        self.timeout = 0.2
        self.cloud.gate.hang()

    def refuse_login(self):
        self.cloud.identity.access_tokens.clear()
        self.cloud.identity.refresh_tokens.clear()
        (self.folder / "client_secret").write_text("not the one")

    def lose_trust(self):
        self.cloud.tls = server_context("other.example.com")

    def connections(self):
        return self.cloud.gate.connections


class _InOutlook(_InMicrosoft365):
    def turn_away(self):
        self.cloud.refuse("POST .*(sendMail|messages)$", 502, "UnknownError")

    def reject(self):
        self.cloud.refuse("POST .*(sendMail|messages)$", 400, "ErrorInvalidRecipients")


class GraphMailRig(_InOutlook, TargetRig):
    target = EmailTarget

    def settings(self):
        return {"to": ["stores@example.org"]}

    def received(self):
        return [data for mail in self.cloud.outlook.sent for data in mail.files.values()]


class GraphMailFolderRig(_InOutlook, TargetRig):
    target = MailFolderTarget
    as_application = True

    def settings(self):
        return {"username": SHARED, "folder": "INBOX/Reports", "timeout": self.timeout}

    def received(self):
        return [data for mail in self.cloud.outlook.held("Reports", SHARED) for data in mail.files.values()]


class SharePointRig(_InMicrosoft365, TargetRig):
    target = RemoteTarget
    requests_at_once = 4

    def settings(self):
        return {
            "url": f"https://{HOST}/sites/Finance/Shared%20Documents/Reports/out",
            "timeout": self.timeout,
        }

    def received(self):
        return [data for name, data in self.cloud.drives.contents().items() if "/." not in name]

    def litter(self):
        return [name for name in self.cloud.drives.contents() if "/." in name]
