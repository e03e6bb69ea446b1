"""A print file's text, placed as its printer would place it."""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice

from dispatcher_gui.formats.text import pcl
from dispatcher_gui.formats.text.carriage_control import has_carriage_control, with_controls_obeyed
from dispatcher_gui.formats.text.escp import EscP
from dispatcher_gui.formats.text.printout import Printout, UnplaceableError
from dispatcher_gui.formats.text_streams import (
    END_OF_FILE,
    decode,
    lines_of,
    refuse_long_lines,
    require_text,
    with_line_feeds,
)
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import CHUNK, File
from dispatcher_gui.model.recipes import Rules

_ESCAPE = b"\x1b"
_JOB_CONTROL = re.compile(rb"(?:\x1b%-12345X|@PJL[^\n\x1b]*\n?)+")
_LANGUAGE = re.compile(rb"@PJL +ENTER +LANGUAGE *= *(?!PCL\b|ESCP|EPSON|TEXT)(\w+)", re.IGNORECASE)
_find_pieces = re.compile(r"[\x00-\x1f]|[^\x00-\x1f]+").findall
_STYLE_CONTROLS = re.compile("[\x07\x0e\x0f\x11-\x14]")
"""The bell, flow control, and wide and condensed type on and off."""
_find_lone_return = re.compile(r"\r(?!\r*\n|\r*\Z)").search
_find_moving_byte = re.compile(rb"[\x07\x08\x0e\x0f\x11-\x14\x1b]|\r[^\r\n]").search


def printed_text(file: File, rules: Rules, indent: str = "") -> str:
    """`indent` takes the place of a carriage control column."""
    refuse_long_lines(file)
    data, encoding = file.read(), file.encoding
    if (_ESCAPE in data or data.startswith(b"@PJL")) and _commands_are_bytes(data, encoding):
        return _with_commands_obeyed(data, encoding, file.name, rules)
    text = decode(file, rules)
    if "\x1b" in text:
        return _with_commands_obeyed(text.encode(), "utf_8", file.name, rules)
    return _with_overprinting_obeyed(_STYLE_CONTROLS.sub("", text), file.name, indent)


def printed_lines(file: File, rules: Rules, indent: str) -> Callable[[], Iterator[str]]:
    """A large file is streamed, unless it has something for a printer to do."""
    if file.size > CHUNK and not _has_printer_controls(file):
        lines = lines_of(file, rules)
        if not has_carriage_control(with_line_feeds("".join(islice(lines(), 1000)))):
            return lines
    text = printed_text(file, rules, indent)
    return lambda: (match[0] for match in re.finditer(".*\n|.+", text))


def _has_printer_controls(file: File) -> bool:
    with file.open() as stream:
        return any(
            _find_moving_byte(block.replace(b"\0", b"")) for block in iter(lambda: stream.read(CHUNK), b"")
        )


def _commands_are_bytes(data: bytes, encoding: str) -> bool:
    """False for UTF-16 and EBCDIC, and for the Japanese encodings that have escape sequences of their own."""
    if not encoding:
        return not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return b"\x1b$B@A".decode(encoding, "replace") == "\x1b$B@A"


def _with_overprinting_obeyed(text: str, name: str, indent: str) -> str:
    """Follows backspaces, returns with no line feed, and carriage control."""
    lines = with_line_feeds(text)
    if has_carriage_control(lines):
        lines = with_controls_obeyed(lines, indent)
    elif "\r" in text and "\n" in text.rstrip("\r\n") and _find_lone_return(text):
        with suppress(UnplaceableError):  # then the returns are line ends, as on an old Macintosh
            return _printed_lines(re.sub(r"\r+(?:\n|\Z)", "\n", text))
    try:
        return _printed_lines(lines) if "\b" in lines or "\r" in lines else lines
    except UnplaceableError as error:
        raise _refusal(name, error) from None


def _printed_lines(text: str) -> str:
    parts = re.split("([\n\f])", text)
    return "".join([_printed_line(part) if "\r" in part or "\b" in part else part for part in parts])


def _printed_line(line: str) -> str:
    paper = Printout()
    for piece in _find_pieces(line):
        (paper.control if piece < " " else paper.print)(piece)
    return paper.text().removesuffix("\n")


def _with_commands_obeyed(data: bytes, encoding: str, name: str, rules: Rules) -> str:
    """Commands are taken out before the text is decoded, since their values can be any byte."""
    require_text(data, name)
    if language := _LANGUAGE.search(data):
        advice = 'Set the data type to "ps".' if language[1].upper() == b"POSTSCRIPT" else ""
        raise _refusal(
            name, UnplaceableError(f"it is in the printer language {language[1].decode()}"), advice
        )
    paper = Printout()
    printer = pcl.Pcl(paper) if pcl.SIGNATURE.search(data) else EscP(paper)
    texts, commands = _split_commands(data.removeprefix(codecs.BOM_UTF8), printer, name)
    joined = _ESCAPE.join(texts).replace(b"\0", b"")  # printers skip the NULs that pad a file
    stated = encoding or (pcl.declared_encoding(data) if isinstance(printer, pcl.Pcl) else "")
    decoded = decode(File(name, len(joined), joined, encoding=stated), rules)
    try:
        for text, command in zip(decoded.split("\x1b"), chain(commands, [None]), strict=True):
            for piece in _find_pieces(text.replace(END_OF_FILE, "")):
                (printer.control if piece < " " else paper.print)(piece)
            if command:
                command()
        return paper.text()
    except UnplaceableError as error:
        raise _refusal(f"{name}, line {paper.line}", error) from None


def _split_commands(
    data: bytes, printer: pcl.Pcl | EscP, name: str
) -> tuple[list[bytes], list[Callable[[], None]]]:
    """The commands, and the text before, between and after them."""
    texts: list[bytes] = []
    commands: list[Callable[[], None]] = []
    job = _JOB_CONTROL.match(data)
    position = job.end() if job else 0
    while (start := data.find(_ESCAPE, position)) >= 0:
        texts.append(data[position:start])
        try:
            job = _JOB_CONTROL.match(data, start)
            position, command = (job.end(), printer.end_job) if job else printer.command(data, start)
        except UnplaceableError as error:
            line = data.count(b"\n", 0, start) + 1
            raise _refusal(f"{name}, line {line}", error) from None
        commands.append(command)
    return [*texts, data[position:]], commands


def _refusal(where: str, error: UnplaceableError, advice: str = "") -> DispatcherError:
    advice = advice or "Have it saved as plain text or PDF, or send it to a printer unconverted."
    return DispatcherError(f"{where}: this print file can't be converted, because {error}. {advice}")
