"""Finds the folder in an address that was copied from SharePoint or OneDrive in a browser."""

import posixpath
import re
from typing import NamedTuple
from urllib.parse import unquote

OWN_DRIVE = "my"
_ADDRESS = re.compile(
    r"(?:https://)?([a-z0-9-]+\.sharepoint(?:-mil)?\.(?:com|us|cn))(/[^?\x00-\x1f]*)?(?:\?([^\x00-\x1f]*))?",
    re.IGNORECASE,
)
_LINK_BY_PATH = re.compile(r"/:f:/r(?=/)")
_LINK_BY_CODE = re.compile(r"(/:f:/(?:[st]/[^/]+|g/personal/[^/]+|[a-z](?:/[^/]+)??)/[\w-]{20,})(/.*)?")
_LIBRARY_VIEW = re.compile(r"/Forms/[^/]+\.aspx(?=/|$)", re.IGNORECASE)
_ONEDRIVE_VIEW = re.compile(r"(?<=[^/])/_layouts/15/onedrive\.aspx(?=/|$)", re.IGNORECASE)
_PERSONAL = "this is a folder of a personal OneDrive. Only OneDrive for work or school is supported"
_OTHER_SERVICES = {
    "teams.microsoft.com": 'this is an address in Teams. Choose "Open in SharePoint" there, and copy the address from '
    "the browser",
    "onedrive.live.com": _PERSONAL,
    "1drv.ms": _PERSONAL,
}
_OPEN_IT = "Open the folder in SharePoint or OneDrive, and copy the address from the browser"


class SharePointFolder(NamedTuple):
    """A folder in a document library or a OneDrive."""

    host: str
    link: str
    """A sharing link's path, or `OWN_DRIVE`. If it is blank, `path` starts at the top of the server."""
    path: str


def parse_sharepoint_address(url: str) -> SharePointFolder | None:
    """None if it isn't SharePoint's. Raises `ValueError`. Further folders may follow, even after a query."""
    if not (parts := _ADDRESS.fullmatch(url.strip())):
        if reason := _OTHER_SERVICES.get(url.strip().removeprefix("https://").partition("/")[0]):
            raise ValueError(reason)
        return None
    host, path, link = parts[1].lower(), parts[2] or "/", ""
    query = [pair.partition("=")[::2] for pair in (parts[3] or "").split("&")]
    named = next((value for key, value in query if key.lower() in ("id", "rootfolder") and value), "")
    last_key, last_value = query[-1]
    is_a_path = last_key.lower() in ("id", "rootfolder") or last_value.startswith(("/", "https:"))
    below = "" if is_a_path else (last_value or last_key).partition("/")[2]
    if named:
        path = named
    elif _LINK_BY_PATH.match(path):
        path = _LINK_BY_PATH.sub("", path, 1)
    elif coded := _LINK_BY_CODE.fullmatch(path):
        link, path = coded[1], coded[2] or ""
    elif "-my." in host and (own := re.fullmatch(r"/(?:my(/.*)?)?", path)):
        link, path = OWN_DRIVE, own[1] or ""
    path = _ONEDRIVE_VIEW.sub("/Documents", _LIBRARY_VIEW.sub("", path))
    folder = posixpath.normpath("/" + unquote(f"{path}/{below}").lstrip("/"))
    is_a_site = re.fullmatch(r"/((sites|teams|personal)(/[^/]+)?)?", folder, re.IGNORECASE)
    if named and "-my." in host and not folder.lower().startswith("/personal/"):
        host = host.replace("-my.", ".", 1)  # OneDrive's page also shows the libraries of sites
    is_a_view = "-my." in host and not folder.lower().startswith("/personal/")
    # The page of an open file names its folder as `parent`.
    is_a_file = "parent" in dict(query) and re.search(r"\.[A-Za-z]\w{1,4}$", unquote(named))
    if not link and (
        is_a_site
        or is_a_view
        or is_a_file
        or folder.startswith("/:")
        or re.search(r"(?i)\.aspx(/|$)", folder)
    ):
        raise ValueError(f"this is the address of a site, a page or a file, and not of a folder. {_OPEN_IT}")
    return SharePointFolder(host, link, folder)
