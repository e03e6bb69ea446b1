"""Saves a file so that no reader, such as a running engine, ever sees half of it."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from dispatcher_gui.model.files import File
from dispatcher_gui.system import portable_files
from dispatcher_gui.system.portable_files import long_path
from dispatcher_gui.system.syscalls import sync_paths


def save_whole(file: File, path: Path) -> None:
    """An existing file keeps its permissions, and a symbolic link to it stays a link."""
    final = path.resolve()
    temporary = final.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with file.open() as stream, open(long_path(str(temporary)), "xb") as out:
            with suppress(OSError):  # The file may be new, or on a share that has no permissions.
                os.chmod(temporary, final.stat().st_mode | stat.S_IWUSR)  # private from its first byte
            shutil.copyfileobj(stream, out)
        sync_paths([str(temporary)], [], local=True)
        portable_files.replace_keeping_mode(str(temporary), str(final))
    finally:
        with suppress(FileNotFoundError):
            portable_files.remove(str(temporary))


def save_text(text: str, path: Path) -> None:
    save_whole(File.of(path.name, text.encode()), path)
