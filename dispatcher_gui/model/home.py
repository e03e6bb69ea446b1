"""The folder that holds one installation's settings, profiles and history."""

import hashlib
import os
import stat
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    """One installation's folder, and the paths of Dispatcher's own files in it."""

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
        """Makes what is missing, and closes all that is Dispatcher's to other users."""
        for folder in self.root, *self._folders:
            folder.mkdir(0o700, parents=True, exist_ok=True)
        self.close_to_others()

    def close_to_others(self) -> None:
        """The root keeps its permissions, since others may need an inbox or a target below it."""
        others = self.root / "spool", self.root / "secrets", self.root / "known_hosts"
        paths = *self._folders, self.settings, *self.ledger_files, *others
        if sys.platform == "win32":
            from dispatcher_gui.model.access_lists import close_to_all_users

            close_to_all_users(self.root, paths, self.service_name)
        else:
            for path in paths:
                _close_to_others(path)

    @property
    def _folders(self) -> tuple[Path, ...]:
        return self.profiles, self.templates, self.archive, self.logs

    @property
    def service_name(self) -> str:
        """A name that differs for each home."""
        return f"dispatcher-{hashlib.sha256(bytes(self.root.resolve())).hexdigest()[:8]}"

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
    def ledger_files(self) -> tuple[Path, ...]:
        """The ledger, after the two files that SQLite keeps beside it while it is open."""
        return self.root / "ledger.db-shm", self.root / "ledger.db-wal", self.ledger

    @property
    def ledger_id(self) -> Path:
        return self.root / "ledger.id"

    @property
    def archive(self) -> Path:
        return self.root / "archive"

    @property
    def versions(self) -> Path:
        """The earlier versions of the profiles and templates."""
        return self.archive / "versions"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def log(self) -> Path:
        return self.logs / "dispatcher.log"

    @property
    def logins(self) -> Path:
        return self.root / "logins"

    @property
    def lock(self) -> Path:
        return self.root / "engine.lock"


def _close_to_others(path: Path) -> None:
    """What a link leads to is its owner's to guard, as is what another user owns."""
    with suppress(OSError):
        mode = path.lstat().st_mode
        if mode & 0o077 and not stat.S_ISLNK(mode):
            path.chmod(stat.S_IMODE(mode) & ~0o077)
