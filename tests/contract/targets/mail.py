from contextlib import closing
from email import message_from_bytes, policy

from dispatcher_gui.connectors.mail.folder_target import MailFolderTarget
from dispatcher_gui.connectors.mail.target import EmailTarget
from tests.contract.target_rig import TargetRig
from tests.support.dovecot import PASSWORD, Account
from tests.support.homes import TrialHome
from tests.support.mail import SILENCE, MailServer


class EmailRig(TargetRig):
    target = EmailTarget
    secrets = ("open-sesame",)

    def start(self):
        server = MailServer(security="starttls", login=("dispatch", "open-sesame"), folder=self.folder)
        self.server = self.stack.enter_context(server)
        self.timeout = 30

    def settings(self):
        return {"to": ["stores@example.org"]}

    def home_settings(self):
        return {"mail": self.server.settings(timeout=self.timeout)}

    def received(self):
        return [data for mail in self.server.mails for data in mail.attachments.values()]

    def go_down(self):
        self.server.stop()

    def come_back(self):
        self.server.start()

    def refuse_login(self):
        self.server.login = ("dispatch", "changed")

    def lose_trust(self):
        self.server.stop()
        self.server.certificate_for = "other.example.com"
        self.server.start()

    def hang(self):
        self.server.greeting, self.timeout = SILENCE, 0.2

    def turn_away(self):
        self.server.answer(".", "451 4.3.0 Try later")

    def reject(self):
        self.server.answer(".", "554 5.6.0 Not wanted")

    def connections(self):
        return self.server.connections


class ImapFolderRig(TargetRig):
    target = MailFolderTarget
    secrets = (PASSWORD,)

    def start(self):
        self.account = Account(self.stack.enter_context(closing(TrialHome(self.folder / "home"))))

    def settings(self):
        return {key: value for key, value in self.account.source(folder="Reports").items() if key != "type"}

    def received(self):
        with self.account.client() as client:
            if not client.folder_exists("Reports"):
                return []
            client.select_folder("Reports", readonly=True)
            fetched = client.fetch(client.search(), ["BODY.PEEK[]"]).values()
        mails = [message_from_bytes(mail[b"BODY[]"], policy=policy.default) for mail in fetched]
        return [part.get_payload(decode=True) for mail in mails for part in mail.iter_attachments()]

    def refuse_login(self):
        (self.folder / "home/imap-password").write_text("not the one")
