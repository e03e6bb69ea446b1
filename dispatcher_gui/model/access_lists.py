"""Windows' access lists: takes the groups that hold every user off the lists of Dispatcher's own files."""

import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

_ALL_USERS = {"S-1-1-0", "S-1-5-2", "S-1-5-4", "S-1-5-7", "S-1-5-11", "S-1-5-32-545", "S-1-5-32-546"}
"""Everyone, Network, Interactive, Anonymous, Authenticated Users, Users and Guests."""
_DOMAIN, _ALL_OF_A_DOMAIN = "S-1-5-21-", ("-513", "-514")
"""The start and the ends of the identifiers of Domain Users and Domain Guests."""
_SYSTEM, _ADMINISTRATORS = "S-1-5-18", "S-1-5-32-544"
_FULL_CONTROL = 0x1F01FF
_SERVICES = r"SYSTEM\CurrentControlSet\Services"


def close_to_all_users(home: Path, paths: Sequence[Path], service_name: str) -> None:
    """Accounts and groups that somebody has named in a list stay in it.

    Whoever runs Dispatcher may have had access only as one of all users. So this account, the service's account and
    the owners of the home and of these paths are named instead. A list that this account may not change stays as it
    is, and so do those of a home on a server, which other computers' accounts may need.
    """
    import pywintypes
    import win32security

    lists = {path: _access_list(path) for path in paths}
    opened = {path: found for path, found in lists.items() if any(map(_admits_all_users, _entries(found)))}
    if not opened or home.resolve().drive.startswith("\\\\"):
        return
    try:
        accounts = [*_users_of([home, *paths]), *_service_account(service_name)]
    except (OSError, pywintypes.error):
        return  # The domain may be out of reach, and closing the home could lock the service out.
        return
    change = win32security.DACL_SECURITY_INFORMATION | win32security.PROTECTED_DACL_SECURITY_INFORMATION
    for path, found in opened.items():
        with suppress(pywintypes.error):
            closed = without_all_users(found, accounts, path.is_dir())
            win32security.SetNamedSecurityInfo(
                str(path), win32security.SE_FILE_OBJECT, change, None, None, closed, None
            )


def without_all_users(access_list: Any, accounts: Sequence[Any], is_folder: bool) -> Any:
    """A new list, which inherits nothing, and gives the `accounts`, administrators and the system full control."""
    import win32security

    closed, revision = win32security.ACL(), win32security.ACL_REVISION
    entries = [entry for entry in _entries(access_list) if not _admits_all_users(entry)]
    for wanted, add in (
        (win32security.ACCESS_DENIED_ACE_TYPE, closed.AddAccessDeniedAceEx),
        (win32security.ACCESS_ALLOWED_ACE_TYPE, closed.AddAccessAllowedAceEx),
    ):
        for (kind, flags), rights, account in entries:
            if kind == wanted:
                add(revision, flags & ~win32security.INHERITED_ACE, rights, account)
    passed_on = win32security.OBJECT_INHERIT_ACE | win32security.CONTAINER_INHERIT_ACE if is_folder else 0
    for name in sorted({_SYSTEM, _ADMINISTRATORS, *map(win32security.ConvertSidToStringSid, accounts)}):
        if not _is_all_users(name):
            closed.AddAccessAllowedAceEx(
                revision, passed_on, _FULL_CONTROL, win32security.ConvertStringSidToSid(name)
            )
    return closed


def _access_list(path: Path) -> Any:
    """None if the path is missing or a link, or if its disk has no access lists."""
    import pywintypes
    import win32security

    with suppress(OSError, pywintypes.error):
        if not getattr(path.lstat(), "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_REPARSE_POINT:
            security = win32security.GetNamedSecurityInfo(
                str(path), win32security.SE_FILE_OBJECT, win32security.DACL_SECURITY_INFORMATION
            )
            return security.GetSecurityDescriptorDacl()
    return None


def _entries(access_list: Any) -> list[Any]:
    """None of a list that has an entry with a condition, which pywin32 can't read. Such a list is left alone."""
    count = 0 if access_list is None else access_list.GetAceCount()
    try:
        return [access_list.GetAce(index) for index in range(count)]
    except NotImplementedError:
        return []


def _admits_all_users(entry: Any) -> bool:
    import win32security

    (kind, _), *_, account = entry
    is_allowed = kind == win32security.ACCESS_ALLOWED_ACE_TYPE
    return is_allowed and _is_all_users(win32security.ConvertSidToStringSid(account))


def _is_all_users(name: str) -> bool:
    return name in _ALL_USERS or (name.startswith(_DOMAIN) and name.endswith(_ALL_OF_A_DOMAIN))


def _users_of(paths: Sequence[Path]) -> list[Any]:
    """This process's account, and the paths' owners."""
    import pywintypes
    import win32api
    import win32security

    token = win32security.OpenProcessToken(win32api.GetCurrentProcess(), win32security.TOKEN_QUERY)
    accounts = [win32security.GetTokenInformation(token, win32security.TokenUser)[0]]
    for path in paths:
        with suppress(pywintypes.error):
            security = win32security.GetFileSecurity(str(path), win32security.OWNER_SECURITY_INFORMATION)
            accounts.append(security.GetSecurityDescriptorOwner())
    return [account for account in accounts if account is not None]


def _service_account(service_name: str) -> list[Any]:
    """Empty if there is no such service, or if it runs as the system."""
    if sys.platform == "win32":
        import winreg

        import win32security

        with (
            suppress(FileNotFoundError),
            winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, rf"{_SERVICES}\{service_name}") as key,
        ):
            name = winreg.QueryValueEx(key, "ObjectName")[0].removeprefix(".\\")
            if name.casefold() != "localsystem":
                return [win32security.LookupAccountName(None, name)[0]]
    return []
