"""Windows' mapped drive letters. Each belongs to one sign-in, so a service sees none of them."""

import ntpath
import sys
from contextlib import suppress


def by_share_name(path: str) -> str | None:
    """The path as \\\\server\\share\\..., if it is on a drive that this account maps."""
    drive, rest = ntpath.splitdrive(path)
    share = _share_of(drive[0].upper()) if drive[1:] == ":" else None
    return ntpath.normpath(f"{share}\\{rest.lstrip('/' + ntpath.sep)}") if share else None


def advice_for(path: str) -> str:
    """A sentence about a path that is on a mapped drive, and otherwise nothing."""
    if full_name := by_share_name(path):
        return f"{path[:2]} is a mapped drive, which a service can't see. Write the path as {full_name}."
    return ""


def _share_of(letter: str) -> str | None:
    """The registry has the drives that are mapped at each sign-in, even where this process can't see them."""
    if sys.platform == "win32":
        import winreg

        import pywintypes
        import win32wnet

        with suppress(pywintypes.error):
            return str(win32wnet.WNetGetConnection(f"{letter}:"))
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, f"Network\\{letter}") as key:
            return str(winreg.QueryValueEx(key, "RemotePath")[0])
    return None
