"""The keys of the `remote` source and target, and the parser of their addresses."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from dispatcher_gui.connectors.folder.settings import IF_EXISTS_HELP, split_at_fields
from dispatcher_gui.connectors.remote.sharepoint_addresses import parse_sharepoint_address
from dispatcher_gui.files.scanner.settings import AFTER_HELP, After, ScanSettings
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.expressions import check
from dispatcher_gui.model.forms import RARE, Duration, FilePath, Hint, IfExists, Secret, Section, Url
from dispatcher_gui.model.mail_settings import CaFile
from dispatcher_gui.model.profiles import OutputSettings
from dispatcher_gui.system.secrets import IN_URL

PORTS = {"sftp": 22, "ftp": 21, "ftps": 21, "smb": 445, "s3": 443, "https": 443}
URL_HELP = (
    "sftp://host/folder, ftps://host/folder, ftp://host/folder, smb://host/share/folder, s3://bucket/folder, "
    "or the address of a SharePoint or OneDrive folder as the browser shows it"
)
_USED_BY = {
    "key_file": ("sftp",),
    "ca_file": ("ftps", "s3"),
    "endpoint": ("s3",),
    "region": ("s3",),
    "token": ("s3",),
}


@dataclass(frozen=True)
class RemoteAddress:
    """The parts of a remote folder's address."""

    scheme: str
    host: str
    """For S3, the bucket."""
    port: int
    username: str
    share: str
    """For SharePoint, the `link` of a `SharePointFolder`."""
    folder: str
    """From the top of the server, share or bucket if it starts with a slash, else from where a login starts."""

    @property
    def server(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == PORTS[self.scheme] else f"{host}:{self.port}"


def parse_address(url: str) -> RemoteAddress:
    """Raises `ValueError`. The path is taken as it is typed, with any # or ?, apart from %20 and its like."""
    if library := parse_sharepoint_address(url):
        return RemoteAddress("https", library.host, PORTS["https"], "", library.link, library.path)
    parts = re.fullmatch(r"(\w+)://([^/\s?#{}\\]+)(/[^\x00-\x1f]*)?", url.strip())
    if not parts or parts[1].lower() not in PORTS.keys() - {"https"}:
        raise ValueError(f"write it as {URL_HELP}")
    scheme, path, share = parts[1].lower(), unquote(parts[3] or "", errors="surrogateescape"), ""
    authority = urlsplit(f"//{parts[2]}")
    try:
        port = authority.port or PORTS[scheme]
    except ValueError:
        raise ValueError("what follows the colon after the host must be a port, from 1 to 65535") from None
    if not authority.hostname:
        raise ValueError(f"it names no host. Write it as {URL_HELP}")
    if scheme == "s3" and (":" in parts[2] or "@" in parts[2]):
        raise ValueError("write s3://bucket/folder, and give a server other than Amazon's as `endpoint`")
    if scheme == "smb":
        share, _, path = path.replace("\\", "/").lstrip("/").partition("/")
        if not share:
            raise ValueError("it names no share. Write it as smb://host/share/folder")
    if scheme in ("smb", "s3") or (path and not f"{path}/".startswith("/~/")):
        folder = posixpath.normpath("/" + path.lstrip("/"))
    else:
        folder = posixpath.normpath(path[2:].lstrip("/"))
    host = parts[2] if scheme == "s3" else authority.hostname
    return RemoteAddress(scheme, host, port, unquote(authority.username or ""), share, folder)


def _endpoint(url: str) -> str:
    if url and not re.fullmatch(r"https?://[^/\s@?#]+(/[^\s?#]*)?", url):
        raise ValueError("write it as https://host or https://host:port")
    return url.rstrip("/")


class ServerSettings(Section):
    """The keys that the remote source and target share."""

    url: Url = Field(title="Address", description=f"{URL_HELP}.")
    username: str = Field("", title="User name", description="For S3, give the access key's ID.")
    password: Secret = Field(
        "",
        title="Password",
        description="With a key file, give its passphrase. For S3, give the secret access key.",
    )
    key_file: FilePath = Field(
        "", title="Key file", description="For SFTP, you can log in with a private key."
    )
    endpoint: Annotated[str, AfterValidator(_endpoint), RARE] = Field(
        "", title="S3 server", description="Such as https://storage.example.com. Leave it blank for Amazon."
    )
    region: Annotated[str, RARE] = Field(
        "", pattern=r"^[A-Za-z0-9-]*$", title="S3 region", description="If blank, it is us-east-1."
    )
    token: Annotated[Secret, RARE] = Field(
        "", title="S3 session token", description="It is needed only with a temporary access key."
    )
    ca_file: CaFile = ""
    timeout: Annotated[Duration, RARE] = Field(
        30, gt=0, title="Time-out", description="How long the server may stay silent."
    )

    @model_validator(mode="before")
    @classmethod
    def _password_in_address(cls, keys: Any) -> Any:
        url = keys.get("url") if isinstance(keys, dict) else None
        if not isinstance(url, str) or not (call := IN_URL.search(url)):
            return keys
        before, after = url[: call.start()], url[call.end() :]
        if not (re.fullmatch(r"\w+://[^/:]*:", before) and after.startswith("@")) or IN_URL.search(after):
            raise ValueError(
                "in this url a secret can only be the password: sftp://user:{{ secret('keyring:NAME') }}@host/in"
            )
        if keys.get("password"):
            raise ValueError("both url and password give a password. Leave one out")
        return keys | {"url": before[:-1] + after, "password": call[2]}

    @classmethod
    def idle_keys(cls, written: Mapping[str, Any]) -> set[str]:
        scheme, idle = (
            str(written.get("url", "")).strip().partition("://")[0].lower(),
            super().idle_keys(written),
        )
        if scheme in PORTS:
            idle |= {key for key, schemes in _USED_BY.items() if scheme not in schemes}
        return idle | {"username", "password"} if scheme == "https" else idle

    def problems_at(self, location: RemoteAddress) -> list[str]:
        problems = [
            f"{key} is only for {' and '.join(schemes)} addresses, and this one is {location.scheme}"
            for key, schemes in _USED_BY.items()
            if getattr(self, key) and location.scheme not in schemes
        ]
        if location.scheme == "https" and (self.username or self.password):
            problems.append(
                "SharePoint uses the account that is signed in, so leave out username and password"
            )
        username = self.username or location.username
        if location.username and username != location.username:
            problems.append("the address and username name different users. Leave one out")
        if location.scheme in ("sftp", "smb") and not username:
            problems.append(f"username is needed to log in to {location.server}")
        if location.scheme in ("sftp", "smb") and not (self.password or self.key_file):
            needed = "password or key_file" if location.scheme == "sftp" else "password"
            problems.append(f"{needed} is needed to log in to {location.server}")
        if location.scheme == "s3" and bool(username) != bool(self.password):
            problems.append("S3 needs both username (the access key's ID) and password (its secret)")
        return problems

    def advice_at(self, location: RemoteAddress) -> list[str]:
        if location.scheme == "ftp":
            return [
                f"The password and files go to {location.server} unencrypted. Use ftps:// if it offers that."
            ]
        if self.endpoint.startswith("http:"):
            return [f"Files travel to and from {self.endpoint} unencrypted. Use https:// if it offers that."]
        return []


_ON_THE_SERVER = (
    "A folder on the same server, written from the watched folder or from /. If blank, it is the subfolder"
)


class RemoteSourceSettings(ScanSettings, ServerSettings):
    """The keys of a `remote` source. The last base's keys come first in the form."""

    after: After = Field("keep", title="When a file is done", description=AFTER_HELP)
    quiet: Annotated[Duration | None, RARE] = Field(
        None,
        title="Quiet time",
        description="How long a file must stay unchanged before it is taken. If blank, it is 60s.",
    )
    archive_to: Annotated[str, RARE] = Field(
        "", title="Archive folder", description=f"{_ON_THE_SERVER} processed."
    )
    failed_to: Annotated[str, RARE] = Field(
        "", title="Failed folder", description=f"{_ON_THE_SERVER} failed."
    )

    @field_validator("url")
    @classmethod
    def _names_a_folder(cls, url: str) -> str:
        if "{{" in url:
            raise ValueError("a source's address can't hold fields")
        parse_address(url)
        return url

    @field_validator("archive_to", "failed_to")
    @classmethod
    def _is_a_path(cls, path: str) -> str:
        if "://" in path:
            raise ValueError("write a folder on the same server, such as done or /archive/orders")
        return path


class RemoteTargetSettings(ServerSettings, OutputSettings):
    """The keys of a `remote` target."""

    url: Annotated[Url, Hint("text")] = Field(
        title="Address", description=f"{URL_HELP}. It may end in fields, as in out/{{{{ date.year }}}}."
    )
    if_exists: IfExists = Field("number", title="If the file exists", description=IF_EXISTS_HELP)

    @field_validator("url")
    @classmethod
    def _names_a_folder(cls, url: str) -> str:
        fixed, fields = split_at_fields(url)
        try:
            check(fields)
            if parse_address(fixed).scheme == "https" and "?" in fields.partition("{")[0]:
                raise ValueError("put a / between the folder's address and the field")
        except (ValueError, DispatcherError) as error:
            rule = ". A field may name a folder, but not the server, share or bucket" if fields else ""
            raise ValueError(f"{error}{rule}") from None
        return url
