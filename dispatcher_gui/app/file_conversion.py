"""One conversion from a file to a file, outside the ledger."""

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace

from dispatcher_gui.app.earlier_results import keep_under_dated_name
from dispatcher_gui.engine.profiles import load_settings
from dispatcher_gui.engine.workers.worker_pool import WorkerPool
from dispatcher_gui.formats import builder, registry
from dispatcher_gui.model.errors import SetupError, printable
from dispatcher_gui.model.files import CHUNK, File, Spool
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.packets import Kind, Packet, fields_of
from dispatcher_gui.model.profiles import OutputSettings
from dispatcher_gui.model.recipes import Piece, Recipe, Template
from dispatcher_gui.model.table_settings import TableSettings
from dispatcher_gui.model.validation import Problem, validate
from dispatcher_gui.system import portable_files
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.syscalls import sync_paths


def convert(
    home: Home,
    source: Path,
    out: Path,
    output_keys: Mapping[str, Any],
    data_type: str = "",
    source_keys: Mapping[str, Any] | None = None,
    *,
    keep_old: bool = True,
) -> Path | None:
    """Returns the backup of an earlier `out`, if one was made.

    `output_keys` are keys of a target, such as `convert` and `sheet`, and `source_keys` are those of a
    source.
    """
    settings = load_settings(home)
    output_settings, source_settings = _validate(output_keys, source_keys or {})
    if out.is_dir():
        raise SetupError(f"{out} is a folder. Name the file to write.")
    if out.exists() and source.exists() and out.samefile(source):
        raise SetupError(f"{out} is the file that is being converted. Choose another name for the result.")
    template = _load_template(output_settings.template, home) if output_settings.template else None
    output_type = registry.type_of(File.of(out.name, b"", output_settings.convert))
    if not output_type and not template:
        raise SetupError(
            f"The name {out.name} doesn't show what to convert to. "
            f"Add --to with one of: {', '.join(registry.names())}."
        )
    if source.is_dir() or not os.access(source, os.R_OK):
        raise SetupError(f"{source} can't be read. Check that it is a file, and that you may open it.")
    with _work_folder(out) as folder, closing(WorkerPool(limit=1)) as workers:
        context = Context(home, settings, Spool(folder, settings.limits.file))
        file = source_settings.describe(replace(_read(source, context.spool), data_type=data_type))
        packet = Packet(0, "", "", Kind.DATA, file.name, time.time(), source.stat().st_mtime, {}, (file,))
        pieces = (Piece(file, output_type, template),)
        recipe = Recipe(printable(out.name), pieces, "", output_settings.options, fields_of(packet, ""))
        builder.check(recipe, settings.rules)
        return _save_result(workers.call(builder.build, recipe, context), out, Path(folder), keep_old)


def _validate(
    output_keys: Mapping[str, Any], source_keys: Mapping[str, Any]
) -> tuple[OutputSettings, TableSettings]:
    problems: list[Problem] = []
    output_settings = validate(OutputSettings, output_keys, problems)
    source_settings = validate(TableSettings, source_keys, problems)
    if output_settings is None or source_settings is None:
        raise SetupError("\n".join(map(str, problems)))
    return output_settings, source_settings


def _load_template(name: str, home: Home) -> Template:
    for path in Path(name).absolute(), home.templates / name:
        if path.is_file():
            return Template(path.name, path.read_bytes(), str(path.parent))
    raise SetupError(f"There is no template {name}, here or in {home.templates}.")


def _read(source: Path, spool: Spool) -> File:
    name = printable(source.name)
    if not source.is_file():  # a pipe can be read only once, and not by another process
        with open(source, "rb") as stream:
            return spool.copy(name, stream)
    file = replace(File.at(source.resolve()), name=name)
    spool.check_size(name, file.size)
    return file


def _is_device(out: Path) -> bool:
    """Standard output looks like a plain file when the shell has sent it to one."""
    return out == Path("/dev/stdout") or (out.exists() and not out.is_file())


@contextmanager
def _work_folder(out: Path) -> Iterator[str]:
    """Yields a folder beside the result, so that a large result is written once and then renamed."""
    try:
        parent = None if _is_device(out) else out.resolve().parent
        if parent:
            parent.mkdir(parents=True, exist_ok=True)
        work = TemporaryDirectory(".tmp", ".", parent)
    except OSError as error:
        raise SetupError(f"{out} can't be written: {error.strerror}.") from None
    with work as folder:
        yield folder


def _save_result(file: File, out: Path, folder: Path, keep_old: bool) -> Path | None:
    if _is_device(out):
        _copy(file, out)
        return None
    out, temporary = out.resolve(), Path(file.path or "")
    if temporary.parent != folder:
        temporary = folder / "result"
        _copy(file, temporary)
    sync_paths([str(temporary)], [], local=False)
    backup = None
    if out.exists():
        shutil.copymode(out, temporary)
        backup = keep_under_dated_name(out) if keep_old else None
    portable_files.replace(str(temporary), str(out))
    return backup


def _copy(file: File, path: Path) -> None:
    with file.open() as source, open(path, "ab") as stream:
        shutil.copyfileobj(source, stream, CHUNK)
