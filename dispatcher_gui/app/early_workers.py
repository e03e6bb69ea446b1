"""Starts the conversion processes before the engine is imported. So import no part of the ledger here."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from dispatcher_gui.engine import lock
from dispatcher_gui.engine.profiles import load_profiles, load_settings, profile_files
from dispatcher_gui.engine.switches import is_enabled
from dispatcher_gui.engine.workers.worker_pool import WorkerPool
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.files import Spool
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.validation import read_toml
from dispatcher_gui.system.context import Context


@contextmanager
def early_workers(home: Home, names: Sequence[str]) -> Iterator[WorkerPool]:
    """A pool for the engine that is to run these profiles, or all. It gets ready on a core that would be idle."""
    with closing(WorkerPool()) as workers:
        with suppress(SetupError):  # the run itself reports it
            settings = load_settings(home)
            if not lock.is_held(home):
                if _will_run_steps(home, names):
                    workers.expect((), (), settings.limits)  # checking a step may load a large library
                profiles = load_profiles(Context(home, settings, Spool(str(home.path(settings.spool)))))
                for profile in [*map(profiles.require, names)] or filter(is_enabled, profiles.good.values()):
                    workers.expect_profile(profile, settings.limits)
        yield workers


def _will_run_steps(home: Home, names: Sequence[str]) -> bool:
    """By the profiles' files alone."""
    for key, path in profile_files(home).items():
        with suppress(SetupError):
            written = read_toml(path)
            if written.get("steps") and (key in names if names else written.get("enabled", True)):
                return True
    return False
