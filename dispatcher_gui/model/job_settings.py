"""[api] and [sites.NAME] in settings.toml."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from dispatcher_gui.model.forms import RARE, FilePath, Secret, Section, Size
from dispatcher_gui.model.hosts import is_loopback
from dispatcher_gui.model.mail_settings import CaFile


def _host_and_port(listen: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{listen}")
        if parts.hostname and parts.port and parts.netloc == listen and "@" not in listen:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise ValueError(f'"{listen}" is not an address with a port, such as 127.0.0.1:8470 or [::1]:8470')


def _listen(listen: str) -> str:
    if listen:
        _host_and_port(listen)
    return listen


def service_url(url: str) -> str:
    """The address of a job service, to which it is safe to send a token."""
    if not url:
        return url
    parts = urlsplit(url)
    is_plain = not (parts.query or parts.fragment or "@" in parts.netloc or "{" in url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not is_plain:
        raise ValueError("write the address as https://host:port")
    if parts.scheme == "http" and not is_loopback(parts.hostname):
        raise ValueError("the token would cross the network in clear text. Use https://")
    return url.rstrip("/")


ServiceUrl = Annotated[str, AfterValidator(service_url)]


class ApiSettings(Section):
    """The [api] table, which sets up the job service."""

    listen: Annotated[str, AfterValidator(_listen)] = Field(
        "", title="Listen on", description="Such as 127.0.0.1:8470. If blank, the job service is off."
    )
    token: Secret = Field("", title="Token", description="Other programs must send this with every request.")
    cert_file: FilePath = Field(
        "",
        title="Certificate",
        description="A PEM file, which is needed if other computers can reach the address.",
    )
    key_file: FilePath = Field(
        "", title="Private key", description="Leave it blank if the key is in the certificate's file."
    )
    url: Annotated[ServiceUrl, RARE] = Field(
        "",
        title="Public address",
        description="The address that modules use, if it differs from the one that the service listens on.",
    )
    max_message: Annotated[Size, RARE] = Field(
        64 * 1000**2,
        ge=1,
        title="Largest message",
        description="The limit for a JSON or SOAP message. An uploaded file may be larger.",
    )

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if self.listen and not self.token:
            raise ValueError('the job service needs a token. Add token = "keyring:api"')
        if self.listen and not self.cert_file and not is_loopback(self.place[0]):
            raise ValueError(
                f"other computers can reach {self.listen}, so it needs TLS. "
                "Set cert_file and key_file, or listen on 127.0.0.1"
            )
        return self

    @property
    def place(self) -> tuple[str, int]:
        return _host_and_port(self.listen)

    @property
    def public_url(self) -> str:
        """Blank if no address is known."""
        if self.url or not self.listen:
            return self.url
        host, port = self.place
        if host in ("0.0.0.0", "::"):
            import socket

            return f"https://{socket.gethostname()}:{port}"
        return f"{'https' if self.cert_file else 'http'}://{self.listen}"


class SiteSettings(Section):
    """A [sites.NAME] table: another Dispatcher that is sent what is new in the catalog."""

    url: ServiceUrl = Field(
        min_length=1, title="Address", description="Such as https://paris.example.com:8470."
    )
    token: Secret = Field(min_length=1, title="Token", description="The token of that site's job service.")
    ca_file: CaFile = ""
