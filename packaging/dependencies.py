"""What Dispatcher needs, however indirectly, as the running environment has it."""

from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = "dispatcher-gui"


def extras():
    return metadata.metadata(PROJECT).get_all("Provides-Extra")


def installed(*chosen, project=PROJECT):
    """Each distribution by its canonical name, in order. One that isn't installed is left out."""
    wanted, seen, found = [(project, extra) for extra in ("", *chosen)], set(), {}
    while wanted:
        name, extra = each = wanted.pop()
        distribution = next(iter(metadata.distributions(name=name)), None)
        if each in seen or distribution is None:
            continue
        seen.add(each)
        found[name] = distribution
        for need in map(Requirement, distribution.requires or ()):
            if need.marker is None or need.marker.evaluate({"extra": extra}):
                wanted += [(canonicalize_name(need.name), part) for part in ("", *need.extras)]
    return {name: found[name] for name in sorted(found) if name != PROJECT}
