"""Resolves the notifications whose cause lay in a profile's setup, once that has been edited or deleted."""

import time
from collections.abc import Iterator

from sqlalchemy import Connection

from dispatcher_gui.engine.neighbours.profile_view import ProfileView
from dispatcher_gui.engine.profiles import Profile, Profiles
from dispatcher_gui.ledger import known_profiles
from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.ledger.database import Database
from dispatcher_gui.ledger.history import notifications
from dispatcher_gui.model.notification_causes import Cause

_IN_SETUP = Cause.BROKEN, Cause.NOTHING_CAME, Cause.SLOW_PATTERN, Cause.COMPETITORS


def competing_pair(profile: ProfileView, other: ProfileView) -> str:
    """Two profiles that want the same files, described so that an edit which may end that changes the text."""
    return to_json(sorted((each.key, each.source.address, each.pattern.pattern) for each in (profile, other)))


def resolve_mended(db: Database, profiles: Profiles) -> None:
    """It writes only if there is something to resolve."""
    with db.read() as connection:
        mended = [*_mended(connection, profiles)]
    if mended:
        db.write(lambda connection: notifications.resolve_each(connection, mended, time.time()))


def _mended(connection: Connection, profiles: Profiles) -> Iterator[tuple[str, str]]:
    for key, cause in notifications.standing(connection, *_IN_SETUP):
        if key in profiles.broken:
            continue
        if key in profiles.good:
            is_mended = cause not in _possible_causes(profiles.good[key], profiles)
        else:
            # One that the ledger knows is another machine's, or is about to be renamed or marked as deleted.
            is_mended = not known_profiles.load(connection, key)
        if is_mended:
            yield key, cause


def _possible_causes(profile: Profile, profiles: Profiles) -> Iterator[str]:
    if profile.settings.expect:
        yield Cause.NOTHING_CAME
    yield Cause.SLOW_PATTERN.of(profile.pattern.pattern)
    for other in profiles.competitors.of(profile):
        yield Cause.COMPETITORS.of(competing_pair(profile, other))
