"""The keys of the `notify` target."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from dispatcher_gui.model.forms import RARE, Duration, Hint, LongText, TextList, Wording, listed
from dispatcher_gui.model.mail_settings import CaFile
from dispatcher_gui.model.profiles import TargetSettings
from dispatcher_gui.model.rates import Rate
from dispatcher_gui.system import secrets

_LOGIN = re.compile(r"://[^/@]*:[^/@]+@|[?&]\+?(authorization|x-api-key|pass(word)?)=[^&]", re.IGNORECASE)


def _without_secret(url: str) -> str:
    if secrets.REFERENCE.fullmatch(url) or secrets.IN_URL.fullmatch(url):
        return url
    bare = secrets.IN_URL.sub("", url)
    if "{{" in bare or "{%" in bare:
        raise ValueError("a field can't be part of this address. Put the recipient in `to`")
    if "://" not in bare:
        raise ValueError('this must be a secret such as "keyring:NAME", or an Apprise URL')
    from dispatcher_gui.connectors.notify.client import holds_secret

    if _LOGIN.search(bare) or (bare == url and holds_secret(url)):
        raise ValueError(
            "this address holds a password or token. Store all of it with `dispatcher secret set NAME`, "
            'and write "keyring:NAME"'
        )
    return url


class NotifySettings(TargetSettings):
    """The keys of a `notify` target."""

    urls: Annotated[
        list[Annotated[str, AfterValidator(_without_secret)]], BeforeValidator(listed), Hint(offers="secrets")
    ] = Field(
        min_length=1,
        title="Services",
        description="Secrets (keyring:NAME) that each hold an Apprise URL, or URLs with no token in them.",
    )
    to: TextList = Field(
        [], title="To", description="Phone numbers or channels, or fields such as {{ row.phone }}."
    )
    title: Wording = Field("", title="Title")
    body: LongText = Field(
        "",
        title="Message",
        description="Plain text, which may include fields. If blank, the packet's name is sent.",
    )
    timeout: Annotated[Duration, RARE] = Field(30, gt=0, title="Time-out")
    rate: Rate = ""
    ca_file: CaFile = ""
