"""Decide which rows of each day get a version, and record them in the ledger.

The ledger has a digest and the keys of each day, and each row's fingerprint and `valid_from` for as long as Google may
change it. Where that does not say which rows have changed, a warehouse's table does. Under Airbyte all the day's rows
then get a version: one that repeats the last does no harm, and one that is missing does.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial

from source_google_ads.catalog.records.spool import Chunk, chunk_of
from source_google_ads.common import days
from source_google_ads.common.days import Span
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.daily.day_ranges import Days
from source_google_ads.readers.daily.day_updates import Compared, DayChanges
from source_google_ads.readers.daily.history import last_versions
from source_google_ads.readers.daily.history.dating import Dating
from source_google_ads.readers.daily.history.figures import DROPPED, Figures, Hashes
from source_google_ads.readers.daily.history.last_versions import LastVersion, LastVersions, StoredVersions
from source_google_ads.readers.daily.history.lines import VersionLines, with_values
from source_google_ads.readers.daily.windows import Window
from source_google_ads.readers.upserts import Update
from source_google_ads.state.ledgers.contents import Contents
from source_google_ads.state.ledgers.interface import AccountLedger
from source_google_ads.state.ledgers.snapshot import Snapshot
from source_google_ads.state.positions import VersionsCursor

_NO_VERSION = LastVersion(is_current=False)


class DayVersions:
    """The `DayComparison` of a report's history."""

    def __init__(
        self,
        context: StreamContext[VersionsCursor],
        figures: Figures,
        lines: VersionLines,
        dating_of: Callable[[Account], Dating],
        account: Account,
        window: Window,
        *,
        compared_by_report: dict[Span, Compared] | None = None,
    ) -> None:
        """`compared_by_report` is filled by the report's read, if this read follows one."""
        self._context = context
        self._figures = figures
        self._lines = lines
        self._account = account
        self._window = window
        self._dating = dating_of(account)
        self._compared_by_report = compared_by_report
        self._cursor = context.state.cursor(account.id)
        # Taken before the read begins, which moves them.
        self._horizon = window.horizon(self._cursor)
        self._oldest_served = self._cursor.oldest_served
        self._is_first_poll = not self._cursor.polled_at
        # Of the item that is being compared.
        self._by_report = Compared(kept=(), skipped=set(), unchanged=set(), before={})
        self._unread_figures: frozenset[str] = frozenset()
        self._stored: StoredVersions | None = None
        if context.state.table_days:
            self._stored = StoredVersions(context.state.table_days, account.id, lines.identity, figures)

    def changes_in(self, item: Days, kept_days: Collection[int], unread_columns: frozenset[str]) -> DayChanges:
        cursor = self._cursor
        self._dating.note_read()
        self._figures.note_choice(cursor)
        self._unread_figures = unread_columns.intersection(self._figures.columns)
        if self._context.state.position(self._account.id).sent.is_untracked:
            cursor.has_lost_ledger = True
        if self._compared_by_report is not None:
            self._by_report = self._compared_by_report.pop(item.span)

        days_read = self._ended_days(item, kept_days)
        changes = DayChanges(
            updates={},
            once_sent=[partial(self._note_versioned, days_read)],
            # The report counts today's rows too, so it may doubt an answer that its history alone would believe.
            is_still_owed=any(day not in kept_days for day in self._by_report.kept),
        )
        for day in days_read:
            if day == item.span.first and item.snapshot.count:
                self._compare(day, item.snapshot, changes)
            elif self._may_have_versions(day) and day >= self._window.oldest_whole:
                self._compare(day, Snapshot(), changes)
        return changes

    def forget_old_days(self) -> None:
        """Drop the days that Google no longer keeps. Unless size is no concern, drop the settled rows' details too."""
        self._stored = None  # to free its rows, since the read is kept until the sync ends
        fingerprints_from = 0 if self._context.state.ledgers.keeps_all_days else self._window.horizon(self._cursor)
        self._ledger.expire(fingerprints_from, is_obsolete=lambda day: day < self._window.oldest_kept)

    @property
    def _ledger(self) -> AccountLedger:
        return self._context.state.ledgers.of(self._account.id)

    @property
    def _is_room_limited(self) -> bool:
        """Tell whether the ledger is in Airbyte's state, where it may be trimmed or dropped."""
        return not (self._context.replaces_days or self._context.state.ledgers.keeps_all_days)

    def _ended_days(self, item: Days, kept_days: Collection[int]) -> list[int]:
        """List an item's days that have ended, newest first, less those for which Google's answer is not believed."""
        if not item.is_served:
            return []
        ended = range(min(item.span.last, self._dating.today - 1), item.span.first - 1, -1)
        return [day for day in ended if day not in kept_days and day not in self._by_report.kept]

    def _note_versioned(self, days_read: Collection[int]) -> None:
        for span in days.spans_of(days_read):
            self._cursor.versioned = days.joined(self._cursor.versioned, span)

    def _may_have_versions(self, day: int) -> bool:
        return day in self._ledger or self._cursor.has_lost_ledger or days.holds(self._cursor.repairs, day)

    def _compare(self, day: int, snapshot: Snapshot, changes: DayChanges) -> None:
        """Add to `changes` a day's new versions and those that may not have arrived, and record the day."""
        hashes = self._figures.hashes(snapshot)
        digest_sent = self._ledger.digest_of(day)
        if digest_sent == hashes.digest or (digest_sent and day in self._by_report.skipped):
            return

        last = self._last_versions(day, snapshot, hashes)
        # By key: the `valid_from` of the versions to send.
        to_send = {}
        for key in (*hashes.fingerprints, *sorted(last.keys() - hashes.fingerprints.keys())):
            if valid_from := self._time_to_send(last.get(key, _NO_VERSION)):
                to_send[key] = valid_from
        changes.updates[day] = Update(self._chunks(day, snapshot, to_send, self._lost_figures(day)))

        of_rows_read = {key: to_send.get(key) or last[key].valid_from for key in hashes.fingerprints}
        self._record(day, hashes, of_rows_read | to_send)
        if self._is_room_limited and not to_send.keys() <= of_rows_read.keys() and not self._dating.may_be_ahead:
            # Without fingerprints, the keys of zeros would pass for rows that need zeros, as misdated ones do.
            changes.once_sent.append(partial(self._record, day, hashes, of_rows_read))

    def _time_to_send(self, last: LastVersion) -> int | None:
        """Give the `valid_from` under which a row has to be sent: a new one, or its last if that may be missing."""
        if not last.is_current or self._dating.is_misdated(last.valid_from):
            return self._dating.after(last.valid_from)
        if last.is_in_doubt:
            return last.valid_from or self._dating.after(0)
        return None

    def _last_versions(self, day: int, snapshot: Snapshot, hashes: Hashes) -> LastVersions:
        """Judge a day by the ledger if that is enough, or else by the best other evidence."""
        sent = self._ledger.recall(day)
        recorded = {}
        if sent:
            recorded = last_versions.in_ledger(sent, [hashes, *self._figures.earlier_hashes(snapshot, self._cursor)])
        if self._stored and self._may_have_versions(day) and not (sent and self._is_enough(sent)):
            in_table = self._stored.compared(day, snapshot, self._unread_figures)
            return last_versions.with_lost_versions(in_table, recorded)
        if sent or not self._is_room_limited:
            return recorded
        if self._cursor.has_lost_ledger:
            return self._without_ledger(day, snapshot.keys)
        by_report = self._by_report.before.get(day)
        if self._is_first_poll and by_report and not by_report.key_digest:  # with one, it lists other days' keys too
            # Its state may have been cleared and its table kept, so the rows that the report drops need zeros.
            return self._outdated(by_report, snapshot.keys)
        return {}

    def _is_enough(self, sent: Contents) -> bool:
        """Tell whether the ledger knows the figures that the table has of each row."""
        has_same_figures = sent.revision == self._figures.mark_of(frozenset()) and not self._unread_figures
        return sent.digest is not None and bool(sent.valid_from) and has_same_figures

    def _without_ledger(self, day: int, keys_read: Collection[str]) -> LastVersions:
        """Under Airbyte, judge a day that the ledger may have lost for lack of room, by the report's ledger."""
        cursor = self._cursor
        by_report = self._by_report
        is_versioned = days.holds(cursor.versioned, day)
        # A day before the oldest that had rows has no versions: it was read in an outage.
        is_final = (self._oldest_served or self._horizon) <= day < self._horizon and not days.holds(cursor.repairs, day)
        if is_versioned and (is_final or day in by_report.unchanged or day in by_report.skipped):
            return last_versions.all_current(keys_read)
        report = self._context.base_state
        if not report:
            return {}
        sent = by_report.before.get(day)
        if not is_versioned and self._was_read_before(day):
            # The report may have dropped rows unseen, so any row that it knows on other days may need zeros.
            keys = report.ledgers.of(self._account.id).repeating_keys()
            sent = Contents(digest=None, keys=keys, gone=(sent and sent.keys) or ())
        return self._outdated(sent, keys_read)

    def _outdated(self, by_report: Contents | None, keys_read: Collection[str]) -> LastVersions:
        """Count as outdated each row that the report's ledger had on a day."""
        outdated = last_versions.all_outdated(by_report, keys_read) if by_report else {}
        outdated.pop(self._lines.identity.placeholder_key(self._account.id), None)
        return outdated

    def _was_read_before(self, day: int) -> bool:
        """Tell whether a day lies among those that earlier reads have given versions."""
        oldest = self._cursor.oldest_served
        return oldest is not None and oldest <= day < (self._cursor.through or 0)

    def _record(self, day: int, hashes: Hashes, valid_from: Mapping[str, int]) -> None:
        """Record a day's rows, with any that get zeros now. Earlier zeros are forgotten."""
        if not self._context.is_incremental or not (valid_from or day in self._ledger):
            return
        contents = Contents(
            digest=hashes.digest,
            keys=list(valid_from),
            fingerprints=[hashes.fingerprints.get(key, DROPPED) for key in valid_from],
            revision=self._figures.mark_of(self._unread_figures),
            valid_from=list(valid_from.values()),
        )
        self._ledger.record(day, contents)

    def _lost_figures(self, day: int) -> dict[str, dict[str, float]]:
        """Give, by key, the figures that Google no longer serves. A warehouse keeps them, so a new version does too."""
        if not (self._stored and self._unread_figures and self._may_have_versions(day)):
            return {}
        stored_rows = self._stored.rows_of(day)
        return {key: {name: row[name] for name in self._unread_figures} for key, row in stored_rows.items()}

    def _chunks(
        self, day: int, snapshot: Snapshot, to_send: Mapping[str, int], lost: Mapping[str, Mapping[str, float]]
    ) -> Iterator[Chunk]:
        """Write the versions of the rows that were read, and then those of zeros."""
        saved = self._context.state.saved
        # The revision never grows, since a greater one would hide the earlier versions.
        saved.revision = saved.revision or self._context.now
        stamp = self._context.stamps(saved.revision)
        for rows in snapshot.slices():
            lines = {key: line for key, line in zip(rows.keys, rows.lines, strict=True) if key in to_send}
            for key in lines.keys() & lost.keys():
                lines[key] = with_values(lines[key], lost[key])
            yield chunk_of(self._as_versions(day, lines, to_send), stamp)
        dropped = sorted(to_send.keys() - set(snapshot.keys))
        zeros = {key: self._lines.zeros(self._account, day, key) for key in dropped}
        yield chunk_of(self._as_versions(day, zeros, to_send), stamp)

    def _as_versions(self, day: int, lines: Mapping[str, bytes], valid_from: Mapping[str, int]) -> list[bytes]:
        versions = [self._lines.version(line, valid_from[key]) for key, line in lines.items()]
        if wrong_time := self._dating.wrong_time_of(day):
            versions += [
                self._lines.version(line, wrong_time) for key, line in lines.items() if valid_from[key] < wrong_time
            ]
        return versions
