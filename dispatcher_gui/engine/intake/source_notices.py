"""A source's notifications of what it can't take, which are resolved when it reports that all is well with those."""

import time
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import msgspec

from dispatcher_gui.engine.context import EngineContext
from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.ledger.history import notifications
from dispatcher_gui.model.notification_causes import Cause, Notice
from dispatcher_gui.sources.contract import Look, Source

_Detail = tuple[int, list[str]]
"""The origin that gave a notice, and its subjects."""


class SourceNotices:
    """The standing notifications of one profile's source. They are kept in memory, so a scan without any is free."""

    def __init__(self, engine: EngineContext, profile: str, origin: int) -> None:
        self._engine, self._profile, self._origin = engine, profile, origin
        with engine.ledger.db.read() as connection:
            standing = notifications.standing(connection, Cause.SOURCE)
        self._causes = {
            cause: msgspec.json.decode(Cause.SOURCE.detail_in(cause), type=_Detail)
            for key, cause in standing
            if key == profile
        }

    def announce(self, notices: Sequence[str]) -> None:
        for subjects, same in groupby(
            notices, lambda text: text.subjects if isinstance(text, Notice) else ()
        ):
            detail = self._origin, [*subjects]
            cause = Cause.SOURCE.of(to_json(detail))
            self._engine.notify(self._profile, [*same], cause)
            self._causes[cause] = detail

    def resolve_ended(self, source: Source[Any], look: Look) -> None:
        """After a scan. A notice without subjects stands until the profile gets another source."""
        causes = dict(self._causes)
        own = {cause: subjects for cause, (origin, subjects) in causes.items() if origin == self._origin}
        asked = {subject for subjects in own.values() for subject in subjects}
        troubled = {*source.still_troubled(asked, look)} if asked else set()
        ended = [
            cause for cause in causes if cause not in own or (own[cause] and troubled.isdisjoint(own[cause]))
        ]
        if ended:
            pairs = [(self._profile, cause) for cause in ended]
            self._engine.commit(lambda connection: notifications.resolve_each(connection, pairs, time.time()))
        for cause in ended:
            del self._causes[cause]
