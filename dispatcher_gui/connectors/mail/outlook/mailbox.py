"""One mailbox in Microsoft 365, and its folders."""

from dispatcher_gui.connectors.graph.session import SERVER, GraphRefusal, GraphSession, Json, segment
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.system.context import Context

_PREFER = 'IdType="ImmutableId", odata.maxpagesize=200'
"""An ordinary ID changes when its mail is moved."""
_WELL_KNOWN = "inbox", "archive", "drafts", "sentitems", "deleteditems", "junkemail"
"""Graph's names for folders whose own names depend on the mailbox's language."""
_FIELDS = "$select=id,displayName,totalItemCount"


class OutlookMailbox:
    """A mailbox that the account may open. With a blank `owner`, it is the account's own."""

    def __init__(self, context: Context, owner: str, timeout: float) -> None:
        account = context.settings.account
        self.owner = owner or account.address
        self.session = GraphSession(context, self.owner, timeout, _PREFER)
        is_own = self.owner.lower() == account.address.lower()
        self.is_delegated = bool(account.refresh_token) and not is_own
        """Whether a person has signed in, and this is somebody else's mailbox or a shared one."""
        self.path = "/me" if account.refresh_token and is_own else f"/users/{segment(self.owner)}"

    def message_path(self, id: str) -> str:
        return f"{self.path}/messages/{segment(id)}"

    def folder_path(self, id: str) -> str:
        return f"{self.path}/mailFolders/{segment(id)}"

    def folder(self, written: str, create: bool = False) -> Json:
        """The folder at a path such as `INBOX/Orders`, in any letter case. Raises `SetupError` if it is missing."""
        folder = None
        for name in filter(
            None, written.replace("\\", "/").split("/")
        ):  # Outlook shows paths with backslashes
            folder = self._subfolder(folder, name, create)
        if folder is None:
            raise SetupError(f'"{written}" names no mail folder.')
        return folder

    def _subfolder(self, parent: Json | None, name: str, create: bool) -> Json:
        session, usual = self.session, name.replace(" ", "").lower()
        path = f"{self.folder_path(parent['id'])}/childFolders" if parent else f"{self.path}/mailFolders"
        is_inbox = not parent and usual == "inbox"
        listed = [] if is_inbox else session.listed(f"{path}?{_FIELDS}&$top=200")
        for folder in listed:
            if folder["displayName"].casefold() == name.casefold():
                return folder
        if not parent and usual in _WELL_KNOWN:
            return session.ask("GET", f"{path}/{usual}?{_FIELDS}")
        if create:
            try:
                return session.ask("POST", path, json={"displayName": name})
            except GraphRefusal as refusal:
                if refusal.status != 409:
                    raise
            return self._subfolder(parent, name, create=False)  # another connection has just made it
        names = ", ".join(sorted(folder["displayName"] for folder in listed)[:30]) or "none"
        where = f'"{parent["displayName"]}"' if parent else f"the mailbox {self.owner}"
        raise SetupError(f'{SERVER} has no folder "{name}" in {where}. Its folders are: {names}.')
