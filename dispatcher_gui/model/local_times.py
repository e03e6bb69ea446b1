"""Between timestamps and this computer's time. Windows' own calls refuse times before 1970 or after 3000."""

from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def local_time(timestamp: float) -> datetime:
    try:
        return datetime.fromtimestamp(timestamp)
    except OSError:
        return (EPOCH + timedelta(seconds=timestamp) + _winter_offset()).replace(tzinfo=None)


def timestamp_of(moment: datetime) -> float:
    """A `moment` without a zone is in this computer's."""
    try:
        return moment.timestamp()
    except OSError:
        return (moment.replace(tzinfo=UTC) - EPOCH - _winter_offset()).total_seconds()


def _winter_offset() -> timedelta:
    return datetime(1971, 1, 1).astimezone().utcoffset() or timedelta()
