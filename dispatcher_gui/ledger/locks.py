"""The advisory locks that keep writers to a PostgreSQL ledger apart. SQLite has one writer at a time, and needs none.

A write names its scope: a profile's key, or a lane. Writes with different scopes run side by side. A write with no
scope may concern any profile, so it waits for all the others, and they wait for it.
"""

import zlib
from collections.abc import Collection

from sqlalchemy import Connection

SITE_LOCK = 1145656144
"""Every write holds it: shared if the write has a scope, and otherwise alone."""
_SCOPE_LOCKS = 0x4454
Scopes = frozenset[str] | None


class ScopesBusyError(Exception):
    """A write needs further scopes, which others hold. It is rolled back, and begins again with them all."""

    def __init__(self, scopes: frozenset[str]) -> None:
        self.scopes = scopes


def lane_scope(lane: int, instance: int) -> str:
    """For writes to the deliveries that this instance has claimed, which leave their packets alone."""
    return f"lane/{lane}/{instance}"


def take(connection: Connection, scopes: Scopes, synced: bool) -> None:
    """Begins a write. Everybody waits for locks in the same order, so that no two wait for each other."""
    if scopes is None:
        calls = [f"pg_advisory_xact_lock({SITE_LOCK})"]
    else:
        calls = [f"pg_advisory_xact_lock_shared({SITE_LOCK})"]
        calls += [f"pg_advisory_xact_lock({_SCOPE_LOCKS}, {number})" for number in _numbers(scopes)]
    if not synced:
        calls.append("set_config('synchronous_commit', 'off', true)")
    connection.exec_driver_sql(f"SELECT {', '.join(calls)}")
    connection.info["scopes"] = scopes


def has_scope(connection: Connection) -> bool:
    """Whether other writes may be running beside this connection's."""
    return connection.info.get("scopes") is not None


def widen(connection: Connection, scopes: Collection[str]) -> None:
    """For a write that finds that it concerns these profiles too. Call it before reading what they may change."""
    held: Scopes = connection.info.get("scopes")
    if held is None or held.issuperset(scopes):
        return
    calls = [f"pg_try_advisory_xact_lock({_SCOPE_LOCKS}, {number})" for number in _numbers({*scopes} - held)]
    if not connection.exec_driver_sql(f"SELECT {' AND '.join(calls)}").scalar_one():
        raise ScopesBusyError(held.union(scopes))
    connection.info["scopes"] = held.union(scopes)


def disconnect_stalled_writers(connection: Connection, lease: float) -> None:
    """An instance, command or window that was paused in the middle of a write would keep others waiting."""
    connection.exec_driver_sql(
        "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)"
        f" WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND classid = 0 AND objid = {SITE_LOCK}"
        " AND datname = current_database() AND wait_event_type = 'Client'"
        " AND state_change < clock_timestamp() - make_interval(secs => %s)",
        (lease,),
    )


def _numbers(scopes: Collection[str]) -> list[int]:
    return sorted({zlib.crc32(scope.encode(errors="replace")) >> 1 for scope in scopes})
