"""The one place where bytes become text."""

import math
from collections.abc import Sequence

ENCODINGS = ("utf_8", "utf_16", "cp1252")
_MOST_CHAOS = 1.0
"""How little a text may look like prose. The library's own 0.2 refuses a column of prices in pounds."""


def recognise(data: bytes, encodings: Sequence[str] = ENCODINGS) -> tuple[str, str] | None:
    """The text and its encoding, or None if the bytes are text in none of these."""
    from charset_normalizer import from_bytes

    # The limit is applied below, since it must not rule out Unicode, or the only encoding that is allowed.
    matches = from_bytes(
        data,
        steps=1,
        chunk_size=4096,  # another script may begin some rows down
        threshold=math.inf,
        cp_isolation=[*encodings],
        preemptive_behaviour=False,
    )
    match = min(matches, key=lambda match: (match.encoding != "utf_8", not match.bom), default=None)
    if match is None or not (
        match.encoding.startswith("utf") or len(encodings) == 1 or match.chaos <= _MOST_CHAOS
    ):
        return None
    return str(match).removeprefix("\ufeff"), match.encoding
