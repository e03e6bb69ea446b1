"""Fields as the window shows them to someone who hasn't asked to see a template."""

import re

_PLACEHOLDER = re.compile(r"\{\{\s*(.*?)\s*\}\}")


def bracketed(text: str) -> str:
    """Gives "Invoice [account]" for "Invoice {{ account }}"."""
    return _PLACEHOLDER.sub(r"[\1]", text)
