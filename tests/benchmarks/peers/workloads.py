"""The work that every peer is given, and what its outputs must be."""

import random
from dataclasses import dataclass
from functools import lru_cache

ROWS = 50
COLUMNS = "id", "date", "customer", "city", "sku", "qty", "price", "note"
HUEYS = "huey", "huey+k=process+w=2"


@dataclass(frozen=True)
class Workload:
    action: str  # move, html, xlsx, pdf or mail, or one of `document_workloads.JOBS`
    count: int
    peers: tuple[str, ...]
    distance_ms: int = 0  # to the mail server


WORKLOADS = {
    "move": Workload("move", 20_000, (*HUEYS, "nodered", "rclone")),
    "html": Workload("html", 8_000, (*HUEYS, "nodered")),
    "xlsx": Workload("xlsx", 1_500, HUEYS),
    "pdf": Workload("pdf", 1_500, HUEYS),
    "mail": Workload("mail", 4_000, (*HUEYS, "nodered")),
    "far-mail": Workload("mail", 800, ("huey+w=8",), distance_ms=20),
    "statements": Workload("statements", 600, ("chromium", "weasyprint")),
    "burst": Workload("burst", 3_000, ("pypdf",)),
    "reshape": Workload("reshape", 1_000_000, ("pandas",)),
    "latency": Workload("move", 100, ("huey", "nodered")),
    "start": Workload("move", 1, ("huey", "nodered")),
}


def table(chance, rows=ROWS):
    """A CSV with a quoted comma, markup and an accent in it."""
    lines = [",".join(COLUMNS)]
    for number in range(rows):
        city = chance.choice(["Oslo", "Lyon", "Zürich"])
        note = chance.choice(["ok", "rush", '"late, again"', "R&D <sample>", "gift wrap"])
        lines.append(
            f"{number},2026-03-{chance.randint(1, 28):02},Customer {chance.randint(1, 9999)},{city},"
            f"SKU-{chance.randint(1, 99999)},{chance.randint(1, 99)},{chance.random() * 500:.2f},{note}"
        )
    return ("\n".join(lines) + "\n").encode()


@lru_cache(maxsize=1)
def inputs(workload, seed):
    """Each file's bytes, by its name."""
    chance, numbers = random.Random(seed), range(workload.count)
    if size := {"move": 2048, "mail": 20 * 1024}.get(workload.action):
        return {f"f{number:05}.bin": chance.randbytes(size) for number in numbers}
    return {f"f{number:05}.csv": table(chance) for number in numbers}


def output_name(action, name):
    return name if action == "move" else name.replace(".csv", f".{action}")


def is_right(action, given, output):
    match action:
        case "move":
            return output == given
        case "html":
            return output.rstrip().endswith(b"</html>") and output.count(b"<td") == ROWS * len(COLUMNS)
        case "xlsx":
            return b"xl/worksheets/" in output and b"PK\x05\x06" in output[-100:]
        case "pdf":
            return output.startswith(b"%PDF") and b"%%EOF" in output[-20:]
