"""Date one account's versions in one sync. Times are epoch microseconds.

A version has the time of its read, and is always later than the account's last read: so two in one second differ, and a
clock that is behind does not rewrite the past. A clock that was ahead has left versions in the future, and none can be
deleted. Those rows get a version under the right time, and each later one is written under the wrong time too, which
would otherwise bring old figures back when that time comes.
"""

from datetime import UTC, datetime

from source_google_ads.common.schedule import DAY
from source_google_ads.google.accounts.account import Account
from source_google_ads.state.positions import VersionsCursor

_MICROSECONDS = 1_000_000
# A last read that is less far ahead than this is not taken for a wrong clock. The versions just follow it.
_CLOCK_SLACK = 2 * DAY * _MICROSECONDS
# A first read counts as a leap of this length, since its clock may be wrong too.
_FIRST_LEAP = 20 * 365 * DAY * _MICROSECONDS


def has_leap_been_undone(cursor: VersionsCursor, now: int) -> bool:
    """Tell whether the clock has gone back into time that it had skipped. If it is before a read's, it is behind."""
    moment = now * _MICROSECONDS
    is_far_back = cursor.dated_at > moment + _CLOCK_SLACK
    return is_far_back and any(before <= moment < after for before, after in cursor.leaps)


def day_of_last_read(cursor: VersionsCursor, account: Account) -> int:
    return account.today(cursor.dated_at / _MICROSECONDS).toordinal()


def note_clock_was_ahead(cursor: VersionsCursor, today: int) -> None:
    cursor.misdated_at = max(cursor.misdated_at, cursor.dated_at)
    cursor.misdated_through = today + 1
    cursor.dated_at = 0
    cursor.leaps = []


def note_table(cursor: VersionsCursor, last_valid_from: int, newest_day: int, now: int) -> None:
    """Learn from the table what a lost state knew: the time of the last version, and whether that is wrong."""
    if last_valid_from <= max(cursor.dated_at, cursor.misdated_at):
        return
    today = datetime.fromtimestamp(now, UTC).toordinal()
    # Rows on later days would show that it is this sync's clock that is behind.
    if last_valid_from > now * _MICROSECONDS + _CLOCK_SLACK and newest_day <= today + 1:
        cursor.misdated_at = last_valid_from
        cursor.misdated_through = today + 1
    else:
        cursor.dated_at = last_valid_from


class Dating:
    """The times of the versions that one sync finds in one account."""

    def __init__(self, cursor: VersionsCursor, account: Account, now: int) -> None:
        self._cursor = cursor
        self._read_at = max(now * _MICROSECONDS, cursor.dated_at + 1)
        # The first day that has not ended, and so has no versions yet.
        self.today = account.today(self._read_at / _MICROSECONDS).toordinal()

    def note_read(self) -> None:
        """Save this read's time, and any leap to it. A leap is believed once the clock has run on for as long."""
        cursor = self._cursor
        read_at = self._read_at
        before = cursor.dated_at or read_at - _FIRST_LEAP
        cursor.leaps = [(start, end) for start, end in cursor.leaps if read_at - end < end - start]
        if read_at - before > _CLOCK_SLACK:
            cursor.leaps.append((before, read_at))
        cursor.dated_at = read_at

    @property
    def may_be_ahead(self) -> bool:
        """Tell whether the clock has leapt since an earlier read, and that leap is not believed yet."""
        return any(end - start < _FIRST_LEAP for start, end in self._cursor.leaps)

    def is_misdated(self, valid_from: int) -> bool:
        return self._read_at < valid_from <= self._cursor.misdated_at

    def after(self, last_valid_from: int) -> int:
        """Give the time of a row's new version, from that of its last one, which is 0 if unknown."""
        if self.is_misdated(last_valid_from):
            return self._read_at
        return max(self._read_at, last_valid_from + 1)

    def wrong_time_of(self, day: int) -> int | None:
        """Give the future time under which a day's versions have to be written too, if there is one."""
        cursor = self._cursor
        if day <= cursor.misdated_through and cursor.misdated_at > self._read_at:
            return cursor.misdated_at
        return None
