"""Durations and sizes, as people write them."""

import math
import re

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {"B": 1, "KB": 1000, "MB": 1000**2, "GB": 1000**3, "TB": 1000**4}
_LONGEST = 36_500 * 86400
_LARGEST = 1000**6


def parse_duration(value: object) -> float:
    seconds = _parse(value, _SECONDS, 'a duration such as "250ms", "5s", "3m", "24h" or "4d"')
    if seconds > _LONGEST:  # clocks and time-outs overflow
        raise ValueError(f'this may be at most a hundred years, which is "{format_duration(_LONGEST)}"')
    return seconds


def parse_size(value: object) -> int:
    size = _parse(value, _BYTES, 'a size such as "500KB", "25MB" or "2GB"')
    if size > _LARGEST:
        raise ValueError(f'this may be at most "{format_size(_LARGEST)}"')
    return round(size)


def format_duration(seconds: float) -> str:
    return _format(seconds, _SECONDS) if seconds else "0s"


def format_size(size: float) -> str:
    return _format(size, _BYTES) if size else "0B"


def _parse(value: object, units: dict[str, float] | dict[str, int], expected: str) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf:
        return value
    match = re.fullmatch(r"\s*(\d{1,15}(?:\.\d+)?)\s*([a-z]*)\s*", str(value).lower())
    factors = {"": 1, **{unit.lower(): factor for unit, factor in units.items()}}
    if not match or match[2] not in factors:
        raise ValueError(f'"{value}" is not {expected}')
    return float(match[1]) * factors[match[2]]


def _format(amount: float, units: dict[str, float] | dict[str, int]) -> str:
    """In the largest unit that gives a whole number."""
    for unit, factor in reversed(units.items()):
        count = amount / factor
        if count >= 1 and math.isclose(count, round(count), rel_tol=1e-13):
            return f"{round(count)}{unit}"
    unit, factor = next(iter(units.items()))
    return f"{amount / factor:.3f}{unit}"
