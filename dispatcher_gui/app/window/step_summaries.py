"""Each step in one line of plain words."""

from collections.abc import Mapping
from typing import Any


def step_summary(table: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}: {value}" for key, value in table.items() if key != "type")
