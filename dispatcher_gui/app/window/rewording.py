"""Messages are written for those who edit files. The window says them in the words of its own forms."""

import re
from collections.abc import Mapping
from functools import cache

from dispatcher_gui.model.profiles import ProfileSettings
from dispatcher_gui.model.settings import Settings

_PHRASES = {
    r"an? \S+ source needs `poll` or `cron`": "say when to look: give it a poll rate or a schedule",
    r"set either `poll` or `cron`, not both": "give it a poll rate or a schedule, and leave the other blank",
    r'set `password = "keyring:NAME"` instead': "press Set… beside Password instead",
    r"Run: dispatcher secret set \S+": "Press Set… beside its field to store it.",
    r"press Test in the profile, or run: dispatcher check --trust-host": "press Test, then Trust this server.",
    r'set done_file = "(.*?)"': r"set “Marker file”, under More options, to \1",
    r", or as \w+ under \[mail\] in settings\.toml": "",
    r'set security = "none" under \[mail\]': "set Encryption to None under [mail]",
}


@cache
def _pages() -> dict[str, str]:
    return {key: field.title or key for key, field in Settings.model_fields.items()}


def reworded(text: str, titles: Mapping[str, str] | None = None) -> str:
    """`titles` are those of the form that it is shown in, by key."""

    def page(match: re.Match[str]) -> str:
        return f"under {_pages()[match[1]]} in Settings" if match[1] in _pages() else match[0]

    def field(match: re.Match[str]) -> str:
        own = ProfileSettings.model_fields.get(match[1])
        title = (titles or {}).get(match[1]) or (own and own.title)
        return f"“{title}”" if title else match[0]

    for phrase, plain in _PHRASES.items():
        text = re.sub(phrase, plain, text)
    text = re.sub(r"under \[(\w+)\](?: in settings\.toml)?", page, text)
    for key in (key for key in titles or () if "_" in key):  # no such word is English
        text = re.sub(rf"(?<!\S){key}(?= )", f"`{key}`", text)
    return re.sub(r"`(\w+)`", field, text)
