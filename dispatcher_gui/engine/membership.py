"""Several instances can share one PostgreSQL ledger. With SQLite there is only ever one."""

from collections.abc import Collection, Mapping

from dispatcher_gui.engine import assignment
from dispatcher_gui.ledger import instances
from dispatcher_gui.ledger.instance_session import InstanceSession
from dispatcher_gui.ledger.instances import Duty, Instance, Offer
from dispatcher_gui.ledger.store import Ledger, counter


class Membership:
    """This instance's entry in the ledger, the others that it knows of, and the sources that fall to it."""

    def __init__(self, ledger: Ledger, lease: float) -> None:
        self._db = db = ledger.db
        self.shared = not db.is_sqlite
        self.peers: list[Instance] = []
        self._offer = Offer()
        self._sources: set[str] = set()
        self._session: InstanceSession | None = None
        if not self.shared:
            self.id = db.write(lambda connection: instances.join(connection, instances.new_id(connection)))
            return
        self.id = db.write(instances.new_id)
        self._session = InstanceSession(db, self.id, lease)
        try:
            db.write(lambda connection: instances.join(connection, self.id))
        except BaseException:
            self.leave()
            raise
        db.fence.instance = self.id

    def signals(self) -> int:
        """A number that changes when a command, a window or the job service has something new for the engines."""
        if self._session:
            return self._session.signals
        with self._db.read() as connection:
            return counter(connection, "signal")

    def news(self) -> int:
        """A number that changes when another instance calls `tell_others`."""
        return self._session.news if self._session else 0

    def tell_others(self) -> None:
        """Has the other instances read the ledger afresh: its instances, outages, lanes and work."""
        if self._session:
            with self._db.read() as connection:
                self._session.tell_others(connection)

    def survey(self) -> list[int]:
        """Updates `peers`, and returns the ids of the instances that have died."""
        with self._db.read() as connection:
            if not self.shared:  # we hold the home's lock, so any other is an earlier run
                return instances.others(connection, self.id)
            living, dead = instances.survey(connection)
        if all(instance.id != self.id for instance in living):
            self._db.fence.evict()
            self._db.fence.check()
        if (peers := [instance for instance in living if instance.id != self.id]) != self.peers:
            self.peers = peers
            self._assign_sources()
        return dead

    def publish(self, profiles: Collection[str], duties: Mapping[str, Duty] | None = None) -> None:
        """Tells the others which profiles this instance has, and what it does for them if that has changed."""
        offer = Offer(frozenset(profiles), self._offer.duties if duties is None else {**duties})
        if self.shared and offer != self._offer:
            self._write(offer)
            self._offer = offer
            self._assign_sources()

    def withdraw(self) -> None:
        """Lets the others take over the sources, while this instance finishes what it has in hand."""
        if self.shared:
            self._write(Offer(self._offer.profiles))

    def _write(self, offer: Offer) -> None:
        self._db.write(lambda connection: instances.publish(connection, self.id, offer), scope="instances/")
        self.tell_others()

    def _offers(self) -> dict[int, Offer]:
        return {self.id: self._offer} | {peer.id: peer.offer for peer in self.peers}

    def _assign_sources(self) -> None:
        assigned = assignment.assign_sources(self._offers())
        self._sources = {key for key, instance in assigned.items() if instance == self.id}

    def has_source(self, key: str) -> bool:
        """Whether this is the instance that polls the profile's source and puts its originals away."""
        return not self.shared or key in self._sources

    def is_chosen(self, key: str, purpose: str) -> bool:
        """Whether, of the instances that work on the profile, this is the one for this purpose."""
        return not self.peers or assignment.choose(self._offers(), key, purpose) == self.id

    @property
    def is_oldest(self) -> bool:
        return all(peer.id > self.id for peer in self.peers)

    def is_outranked(self, key: str, duty: Duty) -> bool:
        return any(
            key in peer.offer.duties and peer.offer.duties[key].rank > duty.rank for peer in self.peers
        )

    def leave(self) -> None:
        """The other instances, or the next run, then take over whatever work this one left."""
        if self._session:
            self._session.close()
