"""What a data type is: one class, named in the `dispatcher.formats` entry point group.

Its module is imported whenever an extension or the matrix is looked up, so it imports its libraries where it
uses them.
"""

from collections.abc import Sequence
from typing import BinaryIO, ClassVar

from msgspec import Struct

from dispatcher_gui.formats.documents import Document, Kind
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.recipes import Options, Rules


class Conversion(Struct, frozen=True):
    """What readers and writers know about the output that is being made."""

    name: str
    options: Options
    rules: Rules
    spool: Spool
    for_people: bool = False
    """Whether what is read is only to be shown, and is not for a split, a database or a data file."""


class Format:
    """A data type: how its files are recognised, read and written."""

    title: ClassVar[str]
    extensions: ClassVar[tuple[str, ...]]
    """The first is used for the names of outputs."""
    media_type: ClassVar[str] = "application/octet-stream"
    reads: ClassVar[tuple[Kind, ...]] = ()
    """The documents that `read` can give, the most faithful first."""
    writes: ClassVar[tuple[Kind, ...]] = ()
    """The documents that `write` takes."""
    textual: ClassVar[bool] = False
    """Whether it is joined to other types as text, and written directly by a .tml template, not through HTML."""
    body: ClassVar[bool] = False
    """Whether it can be the body of a mail."""
    for_people: ClassVar[bool] = False
    """Whether it shows a table's totals and closing lines, which a type for programs leaves out."""
    extendable: ClassVar[bool] = False
    """Whether more can be written after a file's last byte."""
    one_sheet: ClassVar[bool] = False
    """Whether it has no way to tell sheets apart, so that one sheet of a workbook must be chosen."""
    changed_by: ClassVar[tuple[str, ...]] = ()
    """The options that make a file of this type be rewritten, where it would have been passed on unchanged."""
    reshaped_by: ClassVar[tuple[str, ...]] = ()
    """The reading settings that make a file be rewritten, when a conversion to its own type is asked for."""

    def prepare(self, has_templates: bool) -> None:
        """Called as a conversion process starts, to load large libraries while the first file is taken in."""

    def read(self, file: File, wanted: Sequence[Kind], conversion: Conversion) -> Document:
        """`wanted` lists the kinds in `reads` that the caller can use, the best first."""
        raise NotImplementedError

    def write(self, documents: Sequence[Document], out: BinaryIO, conversion: Conversion) -> None:
        """Writes all the documents, in order, as one file."""
        raise NotImplementedError

    def keeps_whole(self, file: File, conversion: Conversion) -> bool:
        """Whether `write` takes this file of its own type as a `Whole`, to keep what reading would lose."""
        return False

    def hides_anything(self, file: File, conversion: Conversion) -> bool:
        """Whether the file holds something that it doesn't show. Asked only if the type is `reshaped_by` hidden."""
        return False

    def require_rewritable(self, file: File) -> None:
        """Refuses a file that is being added to, if reading it and writing it again would lose something."""

    def escape(self, value: str, options: Options) -> str:
        """A value as a template for this type must write it."""
        return value

    def encoding(self, options: Options) -> str:
        """The encoding that an output of this type is written in."""
        return options.encoding if options.encoding and "encoding" in self.changed_by else "utf_8"

    def source_text(self, file: File, rules: Rules) -> str:
        """The file's own characters, markup and all."""
        from dispatcher_gui.formats.text_streams import decode

        return decode(file, rules)
