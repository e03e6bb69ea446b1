"""IPP's messages as bytes (RFC 8010)."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

PRINT_JOB, GET_PRINTER_ATTRIBUTES = 0x0002, 0x000B
INTEGER, BOOLEAN, ENUM, RANGE, COLLECTION = 0x21, 0x22, 0x23, 0x33, 0x34
NAME, KEYWORD, URI, CHARSET, LANGUAGE, MEDIA_TYPE = 0x42, 0x44, 0x45, 0x47, 0x48, 0x49
_OPERATION_GROUP, _JOB_GROUP, _END, _UNSUPPORTED_GROUP = 1, 2, 3, 5
_END_COLLECTION, _MEMBER = 0x37, 0x4A
_WITH_LANGUAGE = 0x35, 0x36

Attribute = tuple[int, str, "int | str | Sequence[str] | Mapping[str, str]"]
"""A tag, a name and a value. A mapping is a collection of keywords."""


@dataclass(frozen=True)
class IppReply:
    """A printer's answer to one request."""

    status: int
    attributes: Mapping[str, Sequence[int | str]]
    """A range gives its two ends. What collections hold is left out."""
    ignored: Sequence[str]
    """The names of the request's attributes that the printer doesn't support."""

    @property
    def succeeded(self) -> bool:
        return self.status < 0x0100

    def texts(self, name: str) -> list[str]:
        return [value for value in self.attributes.get(name, ()) if isinstance(value, str)]

    def numbers(self, name: str) -> list[int]:
        return [value for value in self.attributes.get(name, ()) if isinstance(value, int)]


def request(operation: int, attributes: Sequence[Attribute], job: Sequence[Attribute] = ()) -> bytes:
    """Version 1.1, which every printer speaks. A document follows these bytes directly."""
    first: list[Attribute] = [
        (CHARSET, "attributes-charset", "utf-8"),
        (LANGUAGE, "attributes-natural-language", "en"),
    ]
    parts = [struct.pack(">BBHI", 1, 1, operation, 1)]
    for tag, group in (_OPERATION_GROUP, [*first, *attributes]), (_JOB_GROUP, job):
        if group:
            parts += [bytes([tag]), *map(_encoded, group)]
    return b"".join([*parts, bytes([_END])])


def _encoded(attribute: Attribute) -> bytes:
    tag, name, value = attribute
    if isinstance(value, str):
        whole = value.encode(errors="replace")
        return _entry(tag, name, whole[:255].decode(errors="ignore").encode() if tag == NAME else whole)
    if isinstance(value, int):
        return _entry(tag, name, struct.pack(">?" if tag == BOOLEAN else ">i", value))
    if isinstance(value, Mapping):
        members = [
            _entry(_MEMBER, "", member.encode()) + _entry(KEYWORD, "", keyword.encode())
            for member, keyword in value.items()
        ]
        return b"".join([_entry(tag, name, b""), *members, _entry(_END_COLLECTION, "", b"")])
    return b"".join([_encoded((tag, "" if position else name, text)) for position, text in enumerate(value)])


def _entry(tag: int, name: str, value: bytes) -> bytes:
    return struct.pack(">BH", tag, len(name)) + name.encode() + struct.pack(">H", len(value)) + value


def parse(data: bytes) -> IppReply:
    """Raises `ValueError` for anything but a whole message."""
    if data[:1] not in (b"\1", b"\2"):
        raise ValueError("the reply isn't IPP")
    attributes: dict[str, list[int | str]] = {}
    ignored, name, group, depth, offset = [], "", 0, 0, 8
    try:
        while (tag := data[offset]) != _END:
            if tag < 0x10:
                group, offset = tag, offset + 1
                continue
            own_name, offset = _read_field(data, offset + 1)
            value, offset = _read_field(data, offset)
            name = own_name.decode(errors="replace") or name
            if group == _UNSUPPORTED_GROUP:
                ignored += [name] if own_name else []
            elif not depth:
                attributes.setdefault(name, []).extend(_decoded(tag, value))
            depth += (tag == COLLECTION) - (tag == _END_COLLECTION)
    except (IndexError, struct.error):
        raise ValueError("the reply is cut short") from None
    return IppReply(int.from_bytes(data[2:4]), attributes, ignored)


def _read_field(data: bytes, offset: int) -> tuple[bytes, int]:
    end = offset + 2 + struct.unpack_from(">H", data, offset)[0]
    return data[offset + 2 : end], end


def _decoded(tag: int, value: bytes) -> Sequence[int | str]:
    if tag in (INTEGER, BOOLEAN, ENUM):
        return [int.from_bytes(value, signed=True)]
    if tag == RANGE:
        return struct.unpack(">ii", value)
    if tag in _WITH_LANGUAGE:
        value = _read_field(value, _read_field(value, 0)[1])[0]
    return [value.decode(errors="replace")] if tag in _WITH_LANGUAGE or tag >= 0x40 else []
