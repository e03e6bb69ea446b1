"""Chooses how a mail folder is reached: by IMAP at the server that is named, or through the signed-in account."""

from functools import cached_property

from dispatcher_gui.connectors.mail.imap import ImapConnection
from dispatcher_gui.connectors.mail.outlook.store import OutlookStore
from dispatcher_gui.connectors.mail.settings import MailFolderLogin
from dispatcher_gui.connectors.mail.store import MailStore
from dispatcher_gui.model.account_settings import GMAIL_IMAP
from dispatcher_gui.model.errors import SetupError, problems_raised_by
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.oauth import login_advice

_NO_LOGIN = (
    "The mail folder has no `host`, and nobody is signed in. Name its server, or sign in under Settings."
)


class FolderAccess:
    """The way to the mail folder that a source or target names."""

    def __init__(self, settings: MailFolderLogin, context: Context) -> None:
        self._written, self._context, self._account = settings, context, context.settings.account

    @cached_property
    def _login(self) -> MailFolderLogin:
        return self._account.at_gmail(self._written, GMAIL_IMAP)

    @property
    def uses_graph(self) -> bool:
        return not self._login.host

    @property
    def owner(self) -> str:
        return self._written.username or self._account.address

    @property
    def mailbox(self) -> str:
        return f"{self.owner or 'the account'} at {self._login.host or 'Microsoft 365'}"

    @property
    def address(self) -> str:
        return f"{self.mailbox}/{self._written.folder}"

    def require_login(self) -> None:
        if self.uses_graph and not self._account.uses_graph:
            raise SetupError(_NO_LOGIN)
        if not self.uses_graph and self.owner.lower() != self._login.username.lower():
            raise SetupError(
                f"Google's sign-in opens only the mailbox {self._account.address}. Leave out username."
            )

    def advice(self) -> list[str]:
        login = self._login
        return problems_raised_by(self.require_login) + login_advice(
            login.password or login.token, login.oauth, self._context.home
        )

    def imap(self) -> ImapConnection:
        self.require_login()
        return ImapConnection(self._login, self._context.home)

    def store(self) -> MailStore:
        self.require_login()
        return OutlookStore(self._login, self._context) if self.uses_graph else self.imap()
