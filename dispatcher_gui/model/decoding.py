"""The one place where bytes become text."""

import math
import re
from collections.abc import Sequence

ENCODINGS = ("utf_8", "utf_16", "cp1252")
_SAMPLE = 4096
_MOST_CHAOS = 0.2
"""The library's own limit."""
_HAS_DENSE_WORD = re.compile(rb"(?:([\x80-\xff])(?!\1)[\x40-\xff]){3}").search


def recognise(data: bytes, encodings: Sequence[str] = ENCODINGS) -> tuple[str, str] | None:
    """The text and its encoding, or None if the bytes are text in none of these."""
    from charset_normalizer import from_bytes

    # The library judges by how much a sample looks like prose, which prices and part numbers don't. So its
    # verdict rules out only cp1252, in which nearly any bytes are valid, and only for words that are at least
    # half beyond ASCII, as those of other scripts are.
    in_doubt = len(encodings) > 1 and bool(_HAS_DENSE_WORD(data, 0, _SAMPLE))
    has_rivals = sum(not encoding.lower().startswith("utf") for encoding in encodings) > 1
    matches = from_bytes(
        data,
        steps=1,
        chunk_size=_SAMPLE if has_rivals or in_doubt else 0,
        threshold=math.inf,
        cp_isolation=list(encodings),
        preemptive_behaviour=False,
    )
    match = min(matches, key=lambda match: (match.encoding != "utf_8", not match.bom), default=None)
    if match is None or (in_doubt and match.encoding == "cp1252" and match.chaos >= _MOST_CHAOS):
        return None
    return str(match).removeprefix("\ufeff"), match.encoding
