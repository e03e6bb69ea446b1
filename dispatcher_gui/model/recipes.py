"""A recipe says how one output file is made. The planner writes it, and `formats.builder` follows it."""

from typing import Any

from msgspec import Struct

from dispatcher_gui.model.files import File
from dispatcher_gui.model.names import is_private
from dispatcher_gui.model.text_encodings import ENCODINGS


class Options(Struct, frozen=True):
    """How to read and write. Each data type uses those that apply to it."""

    delimiter: str = ""
    encoding: str = ""
    """The output's encoding."""
    escape_formulas: bool = True
    sheet: str | int | None = None
    table: int | None = None
    columns: tuple[int, ...] = ()
    paper: str = ""
    orientation: str = ""
    lines_per_page: int | None = None
    decimal: str = ""
    """The decimal mark of the output's numbers. Blank leaves each as it is."""


class Template(Struct, frozen=True):
    """A user's layout for an output, as read from its file."""

    name: str
    data: bytes
    folder: str
    """Where its pictures and style sheets may be loaded from."""
    closed: tuple[str, ...] = ()
    """For a task packet's template: Dispatcher's own files and folders, each as `names.path_prefix` gives it."""

    def may_not_load(self, real: str) -> bool:
        return bool(self.closed) and is_private(real, self.folder, self.closed)


class Piece(Struct, frozen=True, gc=False):
    """One input of an output file."""

    file: File
    to: str = ""
    """The data type to convert to. Blank keeps the file's own."""
    template: Template | None = None


class KeyFile(Struct, frozen=True):
    """The contents of an OpenPGP key file."""

    name: str
    data: bytes
    password: str = ""

    def __repr__(self) -> str:
        return f"KeyFile({self.name!r})"


class Finishing(Struct, frozen=True):
    """What is done to an output once it is converted. It holds secrets, so it is never stored or shown."""

    letterhead: File | None = None
    stamp: str = ""
    password: str = ""
    recipients: tuple[KeyFile, ...] = ()
    """The public keys that it is encrypted for."""
    signer: KeyFile | None = None
    widths: tuple[int, ...] = ()

    @property
    def marks_pages(self) -> bool:
        return bool(self.letterhead or self.stamp)

    @property
    def uses_openpgp(self) -> bool:
        return bool(self.recipients or self.signer)

    def __repr__(self) -> str:
        return "Finishing(...)"


class Recipe(Struct, frozen=True, gc=False):
    """One output file: each piece is converted, and then they are joined in order."""

    name: str
    pieces: tuple[Piece, ...]
    to: str = ""
    """The data type that the converted pieces are joined as. Blank leaves it to the joining rules."""
    options: Options = Options()
    fields: dict[str, Any] | None = None
    """What templates see of the packet."""
    finishing: Finishing | None = None

    @classmethod
    def unchanged(cls, file: File) -> "Recipe":
        return cls(file.name, (Piece(file),))


class Rules(Struct, frozen=True):
    """The part of the settings that binds conversions, as plain data for the worker processes."""

    encodings: tuple[str, ...] = ENCODINGS
    conversions: dict[str, list[str]] = {}
    archive_members: int = 100_000
    archive_depth: int = 10
    archive_size: int = 20 * 1000**3
    conversion_memory: int = 2 * 1000**3
