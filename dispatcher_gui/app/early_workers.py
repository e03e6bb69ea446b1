"""Starts the conversion processes before the engine is imported. So import no part of the ledger here."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from dispatcher_gui.engine import lock
from dispatcher_gui.engine.profiles import load_profiles, load_settings
from dispatcher_gui.engine.switches import is_enabled
from dispatcher_gui.engine.workers.worker_pool import WorkerPool
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.files import Spool
from dispatcher_gui.model.home import Home
from dispatcher_gui.system.context import Context


@contextmanager
def early_workers(home: Home, names: Sequence[str]) -> Iterator[WorkerPool]:
    """A pool for the engine that is to run these profiles, or all. It gets ready on a core that would be idle."""
    with closing(WorkerPool()) as workers:
        with suppress(SetupError):  # the run itself reports it
            settings = load_settings(home)
            profiles = load_profiles(Context(home, settings, Spool(str(home.path(settings.spool)))))
            wanted = [*map(profiles.require, names)] or filter(is_enabled, profiles.good.values())
            if not lock.is_held(home):
                for profile in wanted:
                    workers.expect_profile(profile, settings.limits)
        yield workers
