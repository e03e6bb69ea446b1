"""The [mail] table of settings.toml, and the OAuth2 table that it shares with mailboxes."""

from typing import Annotated, Literal, Self
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, Field, model_validator

from dispatcher_gui.model.addresses import parse_mailbox
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.forms import RARE, Duration, FilePath, Secret, Section
from dispatcher_gui.model.hosts import is_loopback
from dispatcher_gui.model.rates import Rate

NO_HOST = "No mail server is set. Fill in `host` under [mail] in settings.toml, or sign in with Microsoft or Google."
NO_SENDER = "The mail has no sender. Fill in `sender` under [mail] in settings.toml."

Security = Literal["starttls", "tls", "none"]
CaFile = Annotated[
    FilePath,
    RARE,
    Field(
        title="Certificate authority",
        description="A PEM file with a certificate to trust, besides those that this computer trusts.",
    ),
]


def _address(text: str) -> str:
    try:
        if text:
            parse_mailbox(text)
        return text
    except DispatcherError as error:
        raise ValueError(str(error).rstrip(".")) from None


def _https_url(url: str) -> str:
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and is_loopback(parts.hostname or "")
    if url and not is_local and (parts.scheme != "https" or not parts.hostname or parts.password):
        raise ValueError("this must start with https:// and hold no password")
    return url


HttpsUrl = Annotated[str, AfterValidator(_https_url)]


class OAuthSettings(Section):
    """How to get an OAuth2 token for a mail login."""

    provider: Literal["microsoft", "google"] | None = Field(
        None,
        title="Provider",
        description="Microsoft 365 or Gmail. For any other provider, set the token address.",
    )
    tenant: str = Field("", title="Tenant", description="Microsoft's directory ID, or your domain.")
    client_id: str = Field(
        min_length=1, title="Client ID", description="The ID of the application that you registered."
    )
    client_secret: Secret = Field("", title="Client secret")
    refresh_token: Secret = Field(
        "",
        title="Refresh token",
        description="If blank, the application signs in as itself, with its client secret.",
    )
    token_url: Annotated[HttpsUrl, RARE] = Field(
        "", title="Token address", description="If blank, the provider's usual address is used."
    )
    scope: Annotated[str, RARE] = Field("", title="Scope", description="Leave it blank for the usual one.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.provider and not self.token_url:
            raise ValueError('set provider to "microsoft" or "google", or set token_url')
        if not self.refresh_token:
            if self.provider == "google":
                raise ValueError("Gmail needs a refresh_token")
            if not self.client_secret:
                raise ValueError("set refresh_token, or client_secret for the application's own login")
            if not self.tenant and not self.token_url:
                raise ValueError("an application that signs in as itself needs its tenant")
        return self

    @property
    def usual_token_url(self) -> str:
        microsoft = (
            f"https://login.microsoftonline.com/{quote(self.tenant or 'common', safe='')}/oauth2/v2.0/token"
        )
        return self.token_url or (
            "https://oauth2.googleapis.com/token" if self.provider == "google" else microsoft
        )

    @property
    def usual_scope(self) -> str:
        """A refresh token needs none: it brings the scopes that were agreed to."""
        as_itself = self.provider == "microsoft" and not self.refresh_token
        return self.scope or ("https://outlook.office365.com/.default" if as_itself else "")


OAuth = Annotated[
    OAuthSettings | None,
    RARE,
    Field(
        title="Sign in with OAuth2",
        description="Use this in place of a password, for an account other than the one that is signed in.",
    ),
]


def check_login(username: str, password: str, oauth: OAuthSettings | None) -> None:
    if oauth and password:
        raise ValueError("set either password or oauth, not both")
    if oauth and not username:
        raise ValueError("oauth needs username, the address of the mailbox")


class MailSettings(Section):
    """The [mail] table: the server that sends mail."""

    host: str = Field(
        "",
        title="Mail server",
        description="Such as smtp.example.com. If blank, the account that is signed in sends the mail.",
    )
    port: int | None = Field(
        None, ge=1, le=65535, title="Port", description="Leave it blank for the usual one."
    )
    security: Security = Field(
        "starttls",
        title="Encryption",
        description="Mail is always encrypted on its way to the server, unless you choose none.",
    )
    sender: Annotated[str, AfterValidator(_address)] = Field(
        "", title="Send as", description="The address that mail comes from."
    )
    username: str = Field("", title="User name")
    password: Secret = Field("", title="Password")
    oauth: OAuth = None
    connections: Annotated[int, RARE] = Field(
        8,
        ge=1,
        le=64,
        title="Connections",
        description="The most that are open at once. Fewer are used if the server asks for that.",
    )
    rate: Rate = ""
    timeout: Annotated[Duration, RARE] = Field(60, gt=0, title="Time-out")
    ca_file: CaFile = ""
    allowed_senders: Annotated[list[str], RARE] = Field(
        [],
        title="Allowed senders",
        description="If any are listed, task packets may send only from these addresses, such as *@example.com.",
    )
    allowed_recipients: Annotated[list[str], RARE] = Field(
        [],
        title="Allowed recipients",
        description="If any are listed, task packets may send only to these addresses, such as *@example.org.",
    )

    @model_validator(mode="after")
    def _has_one_login(self) -> Self:
        check_login(self.username, self.password, self.oauth)
        return self

    @property
    def usual_port(self) -> int:
        return self.port or {"starttls": 587, "tls": 465, "none": 25}[self.security]

    @property
    def usual_sender(self) -> str:
        return self.sender or (self.username if "@" in self.username else "")
