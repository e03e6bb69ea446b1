"""A backup is a folder laid out like a home: the ledger, its spool files, the settings and the profiles."""

import shutil
import tempfile
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sqlalchemy import select

from dispatcher_gui.engine.profiles import load_settings
from dispatcher_gui.files.filesystem import rename_to_free_name
from dispatcher_gui.ledger import damage
from dispatcher_gui.ledger.database import Database
from dispatcher_gui.ledger.maintenance import ledger_copy
from dispatcher_gui.ledger.schema import contents
from dispatcher_gui.ledger.store import Ledger
from dispatcher_gui.model.errors import DispatcherError, SetupError, explain
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.settings import Settings
from dispatcher_gui.system.mounts import is_within
from dispatcher_gui.system.syscalls import rename_new, sync_paths

_PREFIX = "dispatcher-backup-"


@dataclass(frozen=True)
class Backup:
    """A backup that has just been made."""

    folder: Path
    missing: int
    """How many files the ledger names that the spool had already lost."""


def back_up(home: Home, parent: Path) -> Backup:
    """Makes a new folder in `parent`, which appears whole or not at all. Engines may be running."""
    settings = load_settings(home)
    if not settings.ledger and not home.ledger.exists():
        damage.refuse_if_lost(home)
        raise SetupError(f"There is nothing to back up, because the database {home.ledger} doesn't exist.")
    if any(is_within(parent.resolve(), folder.resolve()) for folder in (home.profiles, home.templates)):
        raise SetupError(
            f"{parent} is one of the folders that are backed up. Choose another folder, preferably on another disk."
        )
    name = f"{_PREFIX}{datetime.now():%Y-%m-%d-%H%M%S}"
    try:
        parent.mkdir(0o700, exist_ok=True)
        with (
            closing(Ledger.open(home, settings)) as ledger,
            tempfile.TemporaryDirectory(prefix=f".{name}-", dir=parent) as scratch,
        ):
            draft = Home(Path(scratch, name))
            draft.root.mkdir(0o700)
            missing = _copy_ledger_and_spool(ledger, draft)
            copy_configuration(home, draft)
            sync_tree(draft.root)
            final_name, _ = rename_to_free_name(
                lambda new: rename_new(str(draft.root), str(parent / new)), name
            )
        sync_paths((), [str(parent)], local=False)
    except OSError as error:
        raise DispatcherError(f"No backup was made in {parent}: {explain(error)}.") from error
    return Backup(parent / final_name, missing)


def _copy_ledger_and_spool(ledger: Ledger, draft: Home) -> int:
    """Returns how many files are missing.

    The spool is copied before the ledger, because that is slow, and completed afterwards. If a purge removes
    a file in between, the ledger is copied again.
    """
    spool = draft.root / "spool"
    spool.mkdir(0o700)
    _copy_missing_files(ledger, spool_file_names(ledger.db), spool)
    while True:
        _snapshot(ledger.db, draft.ledger)
        with closing(Database.sqlite(draft.ledger)) as snapshot:
            needed = spool_file_names(snapshot)
        missing = _copy_missing_files(ledger, needed, spool)
        if not missing or missing <= spool_file_names(ledger.db):
            break
    for path in [*spool.iterdir()]:
        if path.name not in needed:
            path.unlink()
    return len(missing)


def _copy_missing_files(ledger: Ledger, names: set[str], spool: Path) -> set[str]:
    """Returns the names of the files that the ledger's spool doesn't have."""
    for name in names:
        if not (spool / name).exists():
            with suppress(FileNotFoundError):
                shutil.copyfile(ledger.spool.locate(name), spool / name)
    return {name for name in names if not (spool / name).exists()}


def spool_file_names(db: Database) -> set[str]:
    with db.read() as connection:
        return {*connection.scalars(select(contents.c.file).where(contents.c.file.is_not(None)))}


def _snapshot(db: Database, path: Path) -> None:
    """Writes the ledger as a SQLite file, which can be restored to either kind of ledger."""
    path.unlink(missing_ok=True)
    if db.is_sqlite:
        damage.copy_if_sound(Path(db.name), path)
        return
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        scratch_home = Home(Path(scratch))
        with closing(Ledger.open(scratch_home, Settings())) as target:
            ledger_copy.copy(db, target.db)
        scratch_home.ledger.rename(path)


def copy_configuration(source: Home, target: Home) -> None:
    if source.settings.exists():
        shutil.copyfile(source.settings, target.settings)
    for source_folder, target_folder in (
        (source.profiles, target.profiles),
        (source.templates, target.templates),
        (source.versions, target.versions),
    ):
        for path in source_folder.rglob("*"):
            if path.is_file():
                copy = target_folder / path.relative_to(source_folder)
                copy.parent.mkdir(0o700, parents=True, exist_ok=True)
                shutil.copyfile(path, copy)


def sync_tree(folder: Path) -> None:
    paths = [folder, *folder.rglob("*")]
    files = [str(path) for path in paths if not path.is_dir()]
    sync_paths(files, [str(path) for path in paths if path.is_dir()], local=False)


def backups_in(parent: Path) -> list[Path]:
    """Oldest first."""
    return sorted(path for path in parent.glob(f"{_PREFIX}*") if Home(path).ledger.is_file())


def keep_only(newest: Backup, count: int) -> None:
    """Deletes all but `count` backups. `newest` always stays, even if the clock has been set back."""
    earlier = [path for path in backups_in(newest.folder.parent) if path != newest.folder]
    for path in earlier[::-1][count - 1 :]:
        # The ledger goes first, so that a half-deleted folder isn't taken for a backup.
        Home(path).ledger.unlink()
        shutil.rmtree(path)
