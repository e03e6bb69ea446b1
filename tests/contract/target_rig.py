"""A rig stands a target up against something real. Each subclass in `targets/` gets the whole suite."""

import importlib
from abc import ABC, abstractmethod
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from dispatcher_gui.model.files import File
from tests.support.deliveries import context_in


class TargetRig(ABC):
    """Beside the abstract methods, a rig has those of these that make sense. Each brings its own tests.

    go_down(), come_back()   the destination stops, and starts again at the same address
    refuse_login()           from now on, it refuses the login that the target has
    lose_trust()             from now on, its certificate or host key is one that mustn't be trusted
    hang()                   from now on, it accepts connections and never answers (set a short time-out)
    turn_away()              it turns the next delivery away for now
    reject()                 it refuses the next delivery for good
    connections()            how many connections it has had
    litter()                 the names of temporary files that are left there
    """

    target: type
    secrets: tuple[str, ...] = ()
    """Values that must show nowhere."""
    requests_at_once = 1
    """How many one target may have under way, each on a connection of its own."""
    any_bytes = True
    """False where it delivers only some kinds of content, such as tables."""

    def __init__(self, folder: Path, stack: ExitStack):
        self.folder, self.stack = folder, stack
        self.start()

    def start(self):  # noqa: B027
        """Starts the destination. Whatever is entered on `self.stack` ends with the test."""

    @abstractmethod
    def settings(self) -> dict:
        """The target's table in a profile, without `type`."""

    def home_settings(self) -> dict:
        """settings.toml."""
        return {}

    @abstractmethod
    def received(self) -> list:
        """What has arrived, in any order."""

    def sample(self, number: int) -> File:
        return File.of(f"report {number}.csv", f"sku,count\r\nA{number},{number}\r\n".encode())

    def expected(self, files) -> list:
        """What `received` gives once a packet has been delivered for each of these."""
        return [file.read() for file in files]

    @cached_property
    def context(self):
        return context_in(self.folder / "home", **self.home_settings())

    def open(self, settings=None):
        model = self.target.settings_model.model_validate(self.settings() if settings is None else settings)
        target = self.target(model, self.context)
        self.stack.callback(target.close)
        return target


def discover():
    rigs = []
    for path in sorted(Path(__file__).with_name("targets").glob("[!_]*.py")):
        module = importlib.import_module(f"tests.contract.targets.{path.stem}")
        for value in vars(module).values():
            if (
                isinstance(value, type)
                and issubclass(value, TargetRig)
                and value.__module__ == module.__name__
            ):
                rigs.append(value)
    return rigs
