"""Describes an archive for the catalog, with the archives inside it."""

import hashlib
import os
from datetime import UTC, datetime
from functools import partial

from dispatcher_gui.formats.archives import each_member
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import CHUNK, File, Spool, split_name
from dispatcher_gui.model.packages import Finding, Member, Package
from dispatcher_gui.model.recipes import Rules

_ZIPPED = frozenset({"zip", "jar", "war", "ear", "apk", "whl", "nupkg"})


class _LimitError(DispatcherError):
    """It binds the outermost archive, so no inner one takes the blame."""


def describe(file: File, rules: Rules, spool: Spool) -> Finding:
    """A file that is no archive is a package with no members. An inner archive that can't be read fails alone."""
    used = {"archive_members": 0, "archive_size": 0}
    now = datetime.now(UTC)

    def check(key: str, amount: int) -> None:
        if amount > getattr(rules, key):
            raise _LimitError(
                f"{file.name} is past the limit {key} = {getattr(rules, key):,}, counting the archives "
                "inside it. If that is to be expected, raise it under [limits]."
            )

    def opened(archive: File, itself: Member, depth: int) -> Finding:
        check("archive_depth", depth)
        listed: list[Member] = []
        nested: dict[str, Finding] = {}
        for inner in each_member(archive, rules, spool) if _is_package(archive) else ():
            for key, amount in ("archive_members", 1), ("archive_size", inner.size):
                used[key] += amount
                check(key, used[key])
            listed.append(member := fingerprint(inner))
            if _is_package(inner) and member.sha256 not in nested:
                nested[member.sha256] = opened_within(inner, member, depth + 1)
            if inner.path:
                os.unlink(inner.path)
        own = dict(itself) | {"name": itself.name.rpartition("/")[2]}
        package = Package(**own, processed=now, package_member=listed)
        return Finding(itself.name, package, None, tuple(nested.values()))

    def opened_within(archive: File, itself: Member, depth: int) -> Finding:
        try:
            return opened(archive, itself, depth)
        except _LimitError:
            raise
        except DispatcherError as error:
            return Finding(itself.name, None, str(error))

    return opened(file, fingerprint(file), 1)


def fingerprint(file: File) -> Member:
    hashes = [hashlib.new(name, usedforsecurity=False) for name in ("sha256", "sha1", "md5")]
    with file.open() as stream:
        for chunk in iter(partial(stream.read, CHUNK), b""):
            for each in hashes:
                each.update(chunk)
    sha256, sha1, md5 = (each.hexdigest() for each in hashes)
    return Member(name=file.name[-4096:], size=file.size, sha256=sha256, sha1=sha1, md5=md5)


def _is_package(file: File) -> bool:
    return file.data_type == "zip" or split_name(file.name)[1].lower() in _ZIPPED
