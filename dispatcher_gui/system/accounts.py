"""The account that Dispatcher runs under."""

import getpass
import socket
import sys
from pathlib import Path


def current_person() -> str:
    """Who is at the keyboard, for the history: the account's name, and the machine's."""
    try:
        account = getpass.getuser()
    except (KeyError, OSError):  # in a container, an account may have no name
        account = "an unnamed account"
    return f"{account} on {socket.gethostname()}"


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
