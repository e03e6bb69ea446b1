"""The account that Dispatcher runs under."""

import getpass
import socket
import sys
from contextlib import closing, suppress
from pathlib import Path


def current_user() -> str:
    """The account's name. In a container it may have none."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""


def current_person() -> str:
    """Who is at the keyboard, for the history: the account's name, and the machine's."""
    return f"{current_user() or 'an unnamed account'} on {socket.gethostname()}"


def owner_of(path: Path) -> str:
    """The name of the account that owns a file, or nothing if it has none."""
    if sys.platform == "win32":
        import pywintypes
        import win32security

        try:
            security = win32security.GetFileSecurity(str(path), win32security.OWNER_SECURITY_INFORMATION)
            return str(win32security.LookupAccountSid(None, security.GetSecurityDescriptorOwner())[0])
        except pywintypes.error:
            return ""
    try:
        return path.owner()
    except KeyError:
        return ""


def own_new_files() -> None:
    """Makes the account itself the owner of what this process and its children create.

    Windows gives an administrator's files to the group Administrators, in a service or with "Run as administrator".
    A private folder admits only its owner and that group, so the same person's ordinary window couldn't open it.
    """
    if sys.platform == "win32":
        import pywintypes
        import win32api
        import win32security

        rights = win32security.TOKEN_QUERY | win32security.TOKEN_ADJUST_DEFAULT
        with (
            suppress(pywintypes.error),  # Wine can't change it
            closing(win32security.OpenProcessToken(win32api.GetCurrentProcess(), rights)) as token,
        ):
            account, _ = win32security.GetTokenInformation(token, win32security.TokenUser)
            win32security.SetTokenInformation(token, win32security.TokenOwner, account)
