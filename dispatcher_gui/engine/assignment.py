"""Spreads the sources over the instances. Each instance works this out for itself, and all get the same answer.

While they disagree, for a moment after one has come or gone, the tasks' locks keep them apart.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping

from dispatcher_gui.ledger.instances import Offer


def assign_sources(offers: Mapping[int, Offer]) -> dict[str, int]:
    """The instance that looks after each profile's source. Profiles with one source stay together where they can."""
    keys = {key for offer in offers.values() for key in offer.duties}
    candidates = {key: _candidates(offers, key) for key in keys}
    assigned: dict[str, int] = {}
    by_source: dict[str, int] = {}
    load = Counter[int]()
    for key in sorted(keys, key=lambda key: (len(candidates[key]), key)):
        source = offers[candidates[key][0]].duties[key].source
        instance = by_source.get(source)
        if instance not in candidates[key]:
            instance = min(candidates[key], key=lambda id: (load[id] if source else 0, _weight(key, id)))
        assigned[key] = instance
        if source:
            load[instance] += by_source.get(source) != instance
            by_source[source] = instance
    return assigned


def choose(offers: Mapping[int, Offer], key: str, purpose: str) -> int | None:
    """One of the instances that work on the profile. Profiles with the same instances get the same one."""
    return min(_candidates(offers, key), key=lambda id: _weight(purpose, id), default=None)


def _candidates(offers: Mapping[int, Offer], key: str) -> list[int]:
    ranks = {id: offer.duties[key].rank for id, offer in sorted(offers.items()) if key in offer.duties}
    highest = max(ranks.values(), default=None)
    return [id for id, rank in ranks.items() if rank == highest]


def _weight(name: str, instance: int) -> bytes:
    """Rendezvous hashing: when an instance comes or goes, the others keep their order for each name."""
    return hashlib.sha256(f"{instance} {name}".encode(errors="replace")).digest()
