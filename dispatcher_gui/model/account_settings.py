"""The [account] table of settings.toml: one sign-in for mail, mailboxes, SharePoint and OneDrive."""

from typing import Annotated, Literal, Self, TypeVar
from urllib.parse import quote

from pydantic import AfterValidator, Field, model_validator

from dispatcher_gui.model.forms import RARE, Duration, Hint, Secret, Section
from dispatcher_gui.model.mail_settings import CaFile, HttpsUrl, OAuthSettings

NO_ACCOUNT = "Nobody has signed in with Microsoft. Sign in under Account in Settings, or run: dispatcher secret sign-in"
GMAIL_SMTP, GMAIL_IMAP = "smtp.gmail.com", "imap.gmail.com"
PROVIDER_NAMES = {"microsoft": "Microsoft", "google": "Google"}
S = TypeVar("S", bound=Section)
_BaseUrl = Annotated[HttpsUrl, AfterValidator(lambda url: url.rstrip("/"))]


class AccountSettings(Section):
    """The [account] table: who is signed in at Microsoft or Google, and through which application."""

    provider: Annotated[Literal["microsoft", "google"], Hint(names=("Microsoft 365", "Gmail"))] = Field(
        "microsoft", title="Provider"
    )
    address: str = Field("", title="Mailbox", description="The mail address of the account.")
    client_id: str = Field("", title="Application ID", description="Your administrator can give you this.")
    tenant: str = Field("", title="Organisation", description="Microsoft's directory ID, or your domain.")
    client_secret: Secret = Field("", title="Client secret")
    refresh_token: Secret = Field(
        "",
        title="Refresh token",
        description="If blank, the application signs in as itself, with its client secret.",
    )
    login_url: Annotated[_BaseUrl, RARE] = Field(
        "",
        title="Sign-in address",
        description="Set this only for a national cloud, such as https://login.microsoftonline.us.",
    )
    graph_url: Annotated[_BaseUrl, RARE] = Field(
        "",
        title="Graph address",
        description="Set this only for a national cloud, such as https://graph.microsoft.us.",
    )
    timeout: Annotated[Duration, RARE] = Field(60, gt=0, title="Time-out")
    ca_file: CaFile = ""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.is_signed_in and not self.client_id:
            raise ValueError("set client_id, the ID of the application that was registered")
        if self.is_signed_in and not self.refresh_token and not (self.tenant and self.address):
            raise ValueError(
                "an application that signs in as itself needs tenant, and the address of a mailbox"
            )
        if self.is_signed_in and self.provider == "google" and not self.address:
            raise ValueError("set address, the Gmail address that was signed in")
        return self

    @property
    def is_signed_in(self) -> bool:
        return bool(self.refresh_token or (self.provider == "microsoft" and self.client_secret))

    @property
    def uses_graph(self) -> bool:
        return self.is_signed_in and self.provider == "microsoft"

    @property
    def usual_graph_url(self) -> str:
        return self.graph_url or "https://graph.microsoft.com"

    @property
    def consent_url(self) -> str:
        """Google's page where the user agrees, if `login_url` replaces the usual one."""
        return f"{self.login_url}/o/oauth2/v2/auth" if self.login_url and self.provider == "google" else ""

    @property
    def oauth(self) -> OAuthSettings:
        """It isn't validated, since it also serves for the first sign-in, which has no token yet."""
        token_url, scope = self.login_url and f"{self.login_url}/token", ""
        if self.provider == "microsoft":
            tenant = quote(self.tenant or "organizations", safe="")
            token_url = f"{self.login_url or 'https://login.microsoftonline.com'}/{tenant}/oauth2/v2.0/token"
            scope = f"{self.usual_graph_url}/.default"  # whatever the administrator has granted, and no more
            scope += " offline_access" * bool(self.refresh_token)  # or the token isn't replaced, and expires
        return OAuthSettings.model_construct(
            provider=self.provider,
            tenant=self.tenant,
            client_id=self.client_id,
            client_secret=self.client_secret,
            refresh_token=self.refresh_token,
            token_url=token_url,
            scope=scope,
        )

    def at_gmail(self, server: S, host: str) -> S:
        """The settings of an SMTP or IMAP server. Those that name none get Gmail's, if that is signed in."""
        if getattr(server, "host", "") or not self.is_signed_in or self.provider != "google":
            return server
        login = {"host": host, "username": self.address, "password": "", "oauth": self.oauth}
        return server.model_copy(update=login | ({"ca_file": self.ca_file} if self.ca_file else {}))
