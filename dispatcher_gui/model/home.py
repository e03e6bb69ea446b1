"""The folder that holds one installation's settings, profiles and history."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def locate(cls, given: str | os.PathLike[str] | None = None) -> "Home":
        chosen = given or os.environ.get("DISPATCHER_HOME")
        if not chosen:
            import platformdirs

            chosen = platformdirs.user_data_dir("dispatcher", appauthor=False)
        return cls(Path(os.path.abspath(os.path.expanduser(chosen))))

    def path(self, written: str) -> Path:
        """Where a path in the settings or a profile leads."""
        return Path(os.path.normpath(self.root / os.path.expanduser(written)))

    def create(self) -> None:
        """Makes what is missing, private to this user."""
        for folder in self.root, self.profiles, self.templates, self.archive, self.logs:
            folder.mkdir(0o700, parents=True, exist_ok=True)

    @property
    def settings(self) -> Path:
        return self.root / "settings.toml"

    @property
    def profiles(self) -> Path:
        return self.root / "profiles"

    @property
    def templates(self) -> Path:
        return self.root / "templates"

    @property
    def ledger(self) -> Path:
        return self.root / "ledger.db"

    @property
    def archive(self) -> Path:
        return self.root / "archive"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def log(self) -> Path:
        return self.logs / "dispatcher.log"

    @property
    def lock(self) -> Path:
        return self.root / "engine.lock"
