"""The one place where bytes become text."""

import math
from collections.abc import Sequence

ENCODINGS = ("utf_8", "utf_16", "cp1252")


def recognise(data: bytes, encodings: Sequence[str] = ENCODINGS) -> tuple[str, str] | None:
    """The text and its encoding, or None if the bytes are valid in none of these."""
    from charset_normalizer import from_bytes

    # How much a sample looks like prose only ranks rival code pages. It never rules an encoding out, since
    # prices and part numbers don't look like prose.
    has_rivals = sum(not encoding.lower().startswith("utf") for encoding in encodings) > 1
    matches = from_bytes(
        data,
        steps=1,
        chunk_size=4096 if has_rivals else 0,
        threshold=math.inf,
        cp_isolation=list(encodings),
        preemptive_behaviour=False,
    )
    match = min(matches, key=lambda match: (match.encoding != "utf_8", not match.bom), default=None)
    return None if match is None else (str(match).removeprefix("\ufeff"), match.encoding)
