"""A history stream's ledger: the latest version of each row, and when that version became valid."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from source_google_ads.state.ledgers.contents import Contents, digest_of, key_hashes
from source_google_ads.state.ledgers.interface import AccountLedger

# The one partition that has all of an account's versions.
_PARTITION = 0
# The seconds by which two machines' clocks, or this one's and Google's, may differ.
_CLOCK_SLACK = 3600
_MICROSECONDS = 1_000_000
# The fingerprint of a row that Google no longer returns.
GONE = 0
# A flag on a fingerprint that was computed from a warehouse row instead of from Google's reply.
FROM_TABLE = 1 << 32
# A flag on a fingerprint that takes in the fields which its stream has gained since release 0.3.0.
WITH_ADDED_FIELDS = 1 << 33


class Version(NamedTuple):
    """One version of a row, encoded entirely in a ledger key, since only keys survive a crash."""

    fingerprint: int
    is_live: bool
    valid_from: int  # epoch microseconds
    seen_at: int  # the time of the sync that sent it, in epoch seconds
    # The `valid_from` of an older version, if a wrong clock has dated that after this one.
    overtaken_at: int = 0

    @property
    def is_from_table(self) -> bool:
        return bool(self.fingerprint & FROM_TABLE)


class PresentRows(NamedTuple):
    """What a read says of an account's rows. Each mapping is by resource name."""

    # Each row that Google returned: its fingerprint, and whether it is live.
    rows: Mapping[str, tuple[int, bool]]
    # The rows that the change feed lists. Unless the read is whole, only these can be missed.
    changed: Collection[str]
    is_whole: bool
    # Gives the epoch microseconds of a row's listed change, from its name and whether it is new to the ledger.
    changed_at: Callable[[str, bool], int | None]
    # Gives the fingerprints that the rows may have in a table. It is slow, and seldom needed.
    table_fingerprints: Callable[[], Mapping[str, Collection[int]]]
    # The fingerprints that earlier releases gave the rows, where they differ.
    former_fingerprints: Mapping[str, Collection[int]]


def is_in_doubt(ledger: AccountLedger) -> bool:
    """Tell whether some recorded versions may not have arrived, as after a crash."""
    return _PARTITION in ledger and ledger.digest_of(_PARTITION) is None


def latest(ledger: AccountLedger) -> dict[str, Version]:
    """Give the latest version of each row, by resource name."""
    contents = ledger.recall(_PARTITION)
    return dict(map(_from_key, contents.keys or ())) if contents else {}


def rebuild_from_table(ledger: AccountLedger, in_table: Mapping[str, Version], resent_at: int) -> None:
    """Continue from each row's last version in the table. A version that it lost is re-sent under its old id."""
    after = dict(in_table)
    is_any_lost = False
    for name, version in latest(ledger).items():
        valid_from_in_table = in_table[name].valid_from if name in in_table else 0
        if version.valid_from > valid_from_in_table:
            # Make it look like a version that a crashed sync was sending, which the next read sends again.
            after[name] = version._replace(seen_at=resent_at)
            is_any_lost = True
        elif version.valid_from == valid_from_in_table:
            after[name] = version._replace(seen_at=0)
    _record(ledger, after, is_confirmed=not is_any_lost)


def new_versions(ledger: AccountLedger, present: PresentRows, confirmed_at: int | None, now: int) -> dict[str, Version]:
    """Record a read in the ledger, and give the versions to send. `confirmed_at` is when the last read succeeded."""
    before = latest(ledger)
    missing = {*present.changed, *before} if present.is_whole else set(present.changed)
    missing -= present.rows.keys()

    update = _Update(before, present, now)
    if is_in_doubt(ledger):
        update.resend_seen_since(confirmed_at or 0)
    update.note_missing_rows(missing)
    update.note_returned_rows()

    if update.after != before or is_in_doubt(ledger):
        _record(ledger, update.after, is_confirmed=True)
    return {name: version for name, version in update.to_send.items() if name in present.rows or name in missing}


class _Update:
    """Works out from one read the latest version of each row, `after`, and which of those are `to_send`."""

    def __init__(self, before: Mapping[str, Version], present: PresentRows, now: int) -> None:
        self.after = dict(before)
        self.to_send: dict[str, Version] = {}
        self._before = before
        self._present = present
        self._now = now

    def resend_seen_since(self, confirmed_at: int) -> None:
        """Re-send, under the same id, any version that a crashed sync may have sent."""
        for name, version in self._before.items():
            if version.seen_at >= confirmed_at:
                self.to_send[name] = version

    def note_missing_rows(self, names: Collection[str]) -> None:
        """Give each row that Google no longer returns a last version, or forget it if its removal is one already."""
        for name in names:
            last = self._before.get(name)
            if last and last.fingerprint == GONE and name in self.to_send:
                continue  # that last version is being sent again
            if last and last.overtaken_at and not last.is_live:
                if self._is_overtaken(last):
                    self._add_version(name, GONE, is_live=False)
            elif last and not last.is_live:
                del self.after[name]
                self.to_send.pop(name, None)
            else:
                self._add_version(name, GONE, is_live=False)

    def note_returned_rows(self) -> None:
        """Give a new version to each row that is new or has changed."""
        is_any_from_table = any(version.is_from_table for version in self._before.values())
        table_fingerprints = self._present.table_fingerprints() if is_any_from_table else {}
        for name, (fingerprint, is_live) in self._present.rows.items():
            last = self._before.get(name)
            other_fingerprints = (*table_fingerprints.get(name, ()), *self._former_fingerprints(name, fingerprint))
            if last and last.fingerprint in other_fingerprints:
                # The row is unchanged, and was only hashed in another way.
                self.after[name] = last._replace(fingerprint=fingerprint)
            elif not last or last.fingerprint != fingerprint or self._is_overtaken(last):
                self._add_version(name, fingerprint, is_live)

    def _former_fingerprints(self, name: str, fingerprint: int) -> Collection[int]:
        """Give the fingerprints that earlier releases may have recorded of a row as it is now."""
        former = self._present.former_fingerprints.get(name, ())
        if fingerprint & WITH_ADDED_FIELDS:
            return (*former, fingerprint & ~WITH_ADDED_FIELDS)
        return former

    def _is_overtaken(self, version: Version) -> bool:
        """Tell whether an older version now passes for the latest, so that this one has to be sent under a new date."""
        return 0 < version.overtaken_at < self._now * _MICROSECONDS

    def _add_version(self, name: str, fingerprint: int, is_live: bool) -> None:
        last = self._before.get(name)
        valid_from = self._valid_from(name)
        latest_so_far = max(last.valid_from, last.overtaken_at) if last else 0
        overtaken_at = latest_so_far if latest_so_far > valid_from else 0
        version = Version(fingerprint, is_live, valid_from, seen_at=self._now, overtaken_at=overtaken_at)
        self.after[name] = version
        self.to_send[name] = version

    def _valid_from(self, name: str) -> int:
        """Date a new version by its listed change, or else by this sync, and always after the row's last version."""
        last = self._before.get(name)
        is_from_table = last is not None and last.is_from_table
        earliest = 0
        # A version from the future was dated by a wrong clock, and must not push later ones after it.
        if last and last.valid_from <= (self._now + _CLOCK_SLACK) * _MICROSECONDS:
            earliest = last.valid_from + 1
        if last and self._is_overtaken(last):
            earliest = last.overtaken_at + 1
        is_new_to_ledger = last is None or is_from_table
        changed_at = self._present.changed_at(name, is_new_to_ledger)
        # A change may be as old as the last version, unless that is from the table: it is then that version's change.
        oldest_usable = earliest if is_from_table else earliest - 1
        if changed_at and changed_at >= oldest_usable:
            return max(earliest, changed_at)
        return max(earliest, self._now * _MICROSECONDS)


def _record(ledger: AccountLedger, versions: Mapping[str, Version], is_confirmed: bool) -> None:
    keys = [_as_key(name, version) for name, version in versions.items()]
    digest = digest_of(key_hashes(keys)) if is_confirmed else None
    ledger.record(_PARTITION, Contents(digest, keys))


def _as_key(name: str, version: Version) -> str:
    """Write a version as a ledger key: its name, 4 fields in hexadecimal, and any `overtaken_at` after a colon."""
    key = f"{name} {version.fingerprint:x} {version.is_live:d} {version.valid_from:x} {version.seen_at:x}"
    return f"{key}:{version.overtaken_at:x}" if version.overtaken_at else key


def _from_key(key: str) -> tuple[str, Version]:
    name, *numbers = key.rsplit(" ", 4)
    numbers[-1], _, overtaken_at = numbers[-1].partition(":")
    fingerprint, is_live, valid_from, seen_at = (int(number, 16) for number in numbers)
    return name, Version(fingerprint, bool(is_live), valid_from, seen_at, int(overtaken_at or "0", 16))
