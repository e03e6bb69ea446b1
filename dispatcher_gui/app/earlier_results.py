"""Moves a command's earlier result aside, so that the new one destroys nothing."""

import time
from pathlib import Path

from dispatcher_gui.files.filesystem import rename_to_free_name
from dispatcher_gui.model.names import fit_name
from dispatcher_gui.system.syscalls import rename_new


def keep_under_dated_name(out: Path) -> Path:
    stamp = time.strftime(" %Y-%m-%d %H%M%S", time.localtime(out.stat().st_mtime))
    name, _ = rename_to_free_name(
        lambda name: rename_new(str(out), str(out.with_name(name))), fit_name(out.name, stamp)
    )
    return out.with_name(name)
