"""The time that the whole sandbox lives in."""

from datetime import UTC, datetime, timedelta


class Clock:
    """Frozen at `now` when that is given; otherwise the real time plus an offset."""

    def __init__(self, now: datetime | None = None) -> None:
        self._frozen = _utc(now) if now else None
        self._offset = timedelta()

    def now(self) -> datetime:
        return (self._frozen or datetime.now(UTC)) + self._offset

    def advance(self, by: timedelta) -> None:
        self._offset += by

    def set(self, to: datetime) -> None:
        self._offset += _utc(to) - self.now()


def _utc(moment: datetime) -> datetime:
    if moment.tzinfo is None:
        raise ValueError("The sandbox's clock needs a datetime with a time zone.")
    return moment.astimezone(UTC)
