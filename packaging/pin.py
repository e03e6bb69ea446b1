"""Writes constraints.txt from the environment that runs it: .venv/bin/python packaging/pin.py"""

from importlib import metadata

import environment
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = "dispatcher-gui"


def pins():
    """Of all that the project and its extras need, however indirectly, and that is installed."""
    extras = metadata.metadata(PROJECT).get_all("Provides-Extra")
    wanted, seen, versions = [(PROJECT, extra) for extra in extras], set(), {}
    while wanted:
        name, extra = each = wanted.pop()
        found = next(iter(metadata.distributions(name=name)), None)
        if each in seen or found is None:
            continue
        seen.add(each)
        versions[name] = found.version
        for need in map(Requirement, found.requires or ()):
            if need.marker is None or need.marker.evaluate({"extra": extra}):
                wanted += [(canonicalize_name(need.name), part) for part in ("", *need.extras)]
    return [f"{name}=={version}\n" for name, version in sorted(versions.items()) if name != PROJECT]


if __name__ == "__main__":
    heading = "# The versions that the tests passed with. packaging/pin.py writes this file.\n"
    environment.PINS.write_text("".join([heading, *pins()]), "utf-8")
