"""Gathers a task packet's parts by destination, in packet order."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from dispatcher_gui.connectors.task_packets.share_target import route_to
from dispatcher_gui.engine.task_packets.parts import (
    DraftMessage,
    PartDelivery,
    TaskPart,
    TaskProblems,
    recipe,
)
from dispatcher_gui.files.local.shares import SharePath, Shares, tidy
from dispatcher_gui.files.writer.target import file_message
from dispatcher_gui.model import plugins
from dispatcher_gui.model.deliveries import Message, Route
from dispatcher_gui.model.errors import DispatcherError, printable
from dispatcher_gui.model.forms import IfExists
from dispatcher_gui.model.names import fit_name, fold, number_suffix
from dispatcher_gui.model.recipes import Recipe


def consolidate(
    orders: Sequence[PartDelivery], shares: Shares, problems: TaskProblems
) -> Iterator[DraftMessage]:
    by_type = defaultdict[str, list[PartDelivery]](list)
    for order in orders:
        by_type["file" if order.target.type == "path" else order.target.type].append(order)
    if by_type["email"]:
        from dispatcher_gui.engine.task_packets.mail_consolidation import mails

        yield from mails(by_type["email"], shares.context.settings.mail, problems)
    yield from _files(by_type["file"], shares, problems)
    yield from _folders(by_type["folder"], shares, problems)
    yield from _print_jobs(by_type["printer"], shares, problems)


class _FileDestination(NamedTuple):
    """A file or folder in a share, with the orders that name it."""

    place: SharePath
    orders: list[PartDelivery]


def _destinations(
    orders: Sequence[PartDelivery], shares: Shares, problems: TaskProblems, is_folder: bool
) -> list[_FileDestination]:
    found: dict[str, _FileDestination] = {}
    identify = cache(partial(_identify, shares, is_folder))
    for order in orders:
        with problems.of(order):
            identity, place = identify(order.location.address)
            found.setdefault(identity, _FileDestination(place, [])).orders.append(order)
    return list(found.values())


def _identify(shares: Shares, is_folder: bool, written: str) -> tuple[str, SharePath]:
    """A text that is the same for every way of naming one file, and its place. The share need not be up."""
    place = shares.place(written, "location")
    files = shares.files(place, writing=True)
    real = files.real(files.resolve(place.names, fresh=False))
    if not is_folder and (os.path.isdir(real) or not place.names or written.endswith(("/", "\\"))):
        raise DispatcherError('this is a folder. Add the name of a file, or write Type="folder".')
    folder = real if is_folder else os.path.dirname(real)
    while not os.path.lexists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    if os.path.isfile(folder):
        raise DispatcherError(f"{printable(folder)} is a file, so nothing can be put in it. Name a folder.")
    return (real if os.path.lexists(real) else fold(real)), place


def _files(orders: Sequence[PartDelivery], shares: Shares, problems: TaskProblems) -> Iterator[DraftMessage]:
    for place, named in _destinations(orders, shares, problems, is_folder=False):
        with problems.of(named[0]):
            output = recipe(place.names[-1], _parts(named))
            if_exists = _if_exists(named, shares, place) or "backup"
            yield _file_message(place, place.names, if_exists, output, named, "file")


def _folders(
    orders: Sequence[PartDelivery], shares: Shares, problems: TaskProblems
) -> Iterator[DraftMessage]:
    for place, named in _destinations(orders, shares, problems, is_folder=True):
        by_part: dict[TaskPart, list[PartDelivery]] = {}
        for order in named:
            by_part.setdefault(order.part, []).append(order)
        names, seen = _UniqueNames(), Counter[str]()
        for part, part_orders in by_part.items():
            with problems.of(part_orders[0]):
                if_exists = _if_exists(part_orders, shares, place) or "number"
                # Two parts with one name must not push each other out.
                name = part.name if if_exists in ("number", "append") else names.unique(part.name)
                shares.files(place, writing=True).resolve((*place.names, name), fresh=False)
                seen[fold(part.name)] += 1
                key = f"{fold(part.name)} {seen[fold(part.name)]} in"
                yield _file_message(
                    place, (*place.names, name), if_exists, recipe(name, [part]), part_orders, key
                )


class _UniqueNames:
    """The names used so far in one folder, to tell apart parts that would have the same name."""

    def __init__(self) -> None:
        self._last: dict[str, int] = {}

    def unique(self, wanted: str) -> str:
        name, key = fit_name(wanted), fit_name(wanted).lower()
        while name.lower() in self._last:
            self._last[key] += 1
            name = fit_name(wanted, number_suffix(self._last[key]))
        self._last[name.lower()] = 1
        return name


def _file_message(
    place: SharePath,
    names: Sequence[str],
    if_exists: IfExists,
    output: Recipe,
    orders: Sequence[PartDelivery],
    key: str,
) -> DraftMessage:
    path, written = "/".join(names), orders[0].location.address
    message = file_message(path, if_exists, output, fold(path), _archived(orders))
    message = replace(message, recipients=(written,), key=f"{key} {tidy(written)}")
    return DraftMessage(route_to(place.share), message, orders)


def _if_exists(orders: Sequence[PartDelivery], shares: Shares, place: SharePath) -> IfExists | None:
    stated = {order.target.if_exists: order.target.line for order in orders if order.target.if_exists}
    if len(stated) > 1:
        both = " and ".join([f'"{value}" on line {line}' for value, line in stated.items()])
        raise DispatcherError(f"IfExists is given twice for the same file, as {both}. Keep one.")
    return next(iter(stated), shares.context.settings.shares[place.share].if_exists)


def _print_jobs(
    orders: Sequence[PartDelivery], shares: Shares, problems: TaskProblems
) -> Iterator[DraftMessage]:
    printers: dict[str, list[PartDelivery]] = {}
    for order in orders:
        printers.setdefault(fold(order.location.address), []).append(order)
    for named in printers.values():
        name = named[0].location.address
        with problems.of(named[0]):
            plugins.load("targets", "printer").for_packet(name, shares.context)
            outputs = tuple([recipe(part.name, [part]) for part in _parts(named)])
            route = Route(f"printer {name}", "printer", json.dumps({"printer": name}))
            yield DraftMessage(route, Message(outputs=outputs, archive=_archived(named)), named)


def _parts(orders: Sequence[PartDelivery]) -> list[TaskPart]:
    return list(dict.fromkeys([order.part for order in orders]))


def _archived(orders: Sequence[PartDelivery]) -> bool:
    return any(order.location.archive for order in orders)
