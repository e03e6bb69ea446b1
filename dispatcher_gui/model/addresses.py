"""Mail addresses as people write them: `a@example.com`, `Stores <a@example.com>`, and lists of those."""

import re
from functools import lru_cache
from typing import NamedTuple

from dispatcher_gui.model.errors import DispatcherError, SetupError, printable

_ATOM = r'[^\s\x00-\x1f\x7f()<>\[\]:;@\\,."]+'
_LOCAL = re.compile(rf'{_ATOM}(\.{_ATOM})*|"[ !#-;=?-\[\]-~]+"')
_DOMAIN = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*|\[[0-9A-Za-z:.]+\]", re.ASCII)
_NAMED = re.compile(r'("(?:[^"\\]|\\.)*"\s*|[^<>]*)<([^<>]*)>')
_LIST_ITEM = re.compile(r'(?:"(?:[^"\\]|\\.)*+"?|[^,;])+')
_LONGEST = 254


class Mailbox(NamedTuple):
    """A mail address with its display name."""

    name: str
    address: str
    """As it was written."""
    wire: str
    """With its domain in ASCII, as servers take it."""

    def __str__(self) -> str:
        return f"{quoted(self.name)} <{self.address}>" if self.name else self.address


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


@lru_cache(maxsize=16_384)
def parse_mailbox(text: str) -> Mailbox:
    name, address = "", text.strip()
    if len(address) < 1000 and (named := _NAMED.fullmatch(address)):
        name, address = named[1].strip(), named[2].strip()
        if len(name) > 1 and name[0] == name[-1] == '"':
            name = re.sub(r"\\(.)", r"\1", name[1:-1])
        elif "@" in name and name.strip("'").lower() != address.lower():
            # These are probably two addresses, and the first would be dropped.
            raise _not_an_address(text)
    address = address.removeprefix("mailto:")
    local, _, domain = address.rpartition("@")
    if len(address) > _LONGEST or not address.isprintable() or "\n" in name or "\r" in name:
        raise _not_an_address(text)
    if not domain.isascii():
        # The standard library's codec is an older IDNA, which sends straße.example to strasse.example.
        import idna

        try:
            domain = idna.encode(domain, uts46=True).decode()
        except UnicodeError:
            raise _not_an_address(text) from None
    if not _LOCAL.fullmatch(local) or not _DOMAIN.fullmatch(domain):
        raise _not_an_address(text)
    return Mailbox(name, address, f"{local}@{domain}")


def parse_typed_mailbox(text: str) -> Mailbox:
    """For an address that a person has just typed, where a domain with no dot is almost always a slip.

    Profiles and packets may name such a domain, since a firm's own mail server can deliver to it.
    """
    mailbox = parse_mailbox(text)
    if "." not in mailbox.wire.rpartition("@")[2]:
        raise SetupError(
            f'"{mailbox.address}" is not a complete mail address. It lacks an ending such as .com.'
        )
    return mailbox


def split_list(text: str) -> list[str]:
    """The entries between commas and semicolons. `Stores, North <a@example.com>` is one."""
    entries: list[str] = []
    for entry in filter(None, map(str.strip, _LIST_ITEM.findall(text))):
        if entries and "@" not in entries[-1] and entry.endswith(">") and not entry.startswith(("<", '"')):
            entry = f"{entries.pop()}, {entry}"
        entries.append(entry)
    return entries


def _not_an_address(text: str) -> DispatcherError:
    shown = printable(text[:200]).replace("\r", "\\r").replace("\n", "\\n")
    return DispatcherError(f'"{shown}" is not a mail address. Write it as name@example.com.')
