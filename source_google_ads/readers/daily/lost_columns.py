"""Under Airbyte, keep a lost column in the days before the window.

Airbyte replaces whole rows, so a day that is sent again loses it. When a column is lost, the days sent so far become
guarded. A guarded day is sent only if it is in the window, Google restates it, or `resync` asks.
"""

from collections.abc import Callable, Collection
from functools import cached_property, reduce
from typing import Any

from source_google_ads.catalog.records.columns import NUMBER, ValueType, column_name, default_of
from source_google_ads.catalog.records.spend import SPEND_COLUMNS
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.common import days
from source_google_ads.common.days import Span
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.daily.windows import REOPENED_DAYS, Window
from source_google_ads.state.ledgers import figures
from source_google_ads.state.ledgers.contents import digest_of, key_hashes
from source_google_ads.state.ledgers.interface import AccountLedger
from source_google_ads.state.ledgers.snapshot import Snapshot
from source_google_ads.state.positions import DailyCursor

# The part of the state's limit that all reports' checksums may take while no column is lost.
_SHARE = 0.05
_BYTES_AN_ACCOUNT = 4 * REOPENED_DAYS
# A larger day gets its checksum only once it has left the window, so that first reads and polls are not slowed.
_FEW_ROWS = 1_000


def note_lost(cursor: DailyCursor, columns: Collection[int], start: int = 1) -> None:
    """Guard the days that were sent, if any of these columns' hashes is newly lost."""
    if not set(columns) <= set(cursor.lost_columns):
        cursor.lost_columns = sorted({*cursor.lost_columns, *columns})
        if cursor.through:
            # With no day settled, a poll has reopened them all.
            first = cursor.settled[0].first if cursor.settled else max(start, cursor.through - REOPENED_DAYS)
            first = min(first, cursor.through, *(span.first for span in cursor.days_to_resend))
            cursor.days_with_lost_columns = days.joined(cursor.days_with_lost_columns, Span(first, cursor.through))


def note_filled(cursor: DailyCursor, columns: Collection[int]) -> None:
    cursor.lost_columns = [each for each in cursor.lost_columns if each not in columns]
    cursor.days_with_lost_columns = cursor.days_with_lost_columns if cursor.lost_columns else []


def refill(context: StreamContext[Any], cursor: DailyCursor, span: Span) -> list[Span]:
    """Reopen the days of a span that may be sent again, and give them. Warn if others may not."""
    days_with_lost_columns = days.before(cursor.days_with_lost_columns, cursor.first_polled_day or 0)
    if any(days.missing(days_with_lost_columns, each) != [each] for each in cursor.settled):
        context.warn(
            f"{context.resource.name} has lost a column that only its older rows still hold, so those are not sent "
            "again for a new column or a changed attribute. To send them all the same, add an entry to resync."
        )
    # The days between guarded ones are left out too, since each would cost a query.
    spans, before = (
        days.missing(
            [Span(days_with_lost_columns[0].first, days_with_lost_columns[-1].last)] if days_with_lost_columns else [],
            span,
        ),
        cursor.settled,
    )
    cursor.settled = reduce(days.without, spans, before)
    reopened = (gap for each in before for gap in days.missing(cursor.settled, each))
    cursor.days_to_resend = reduce(days.joined, reopened, cursor.days_to_resend)
    return spans


class Guard:
    """Decides, in one read of one account, which days are held back, and keeps the checksums that it goes by."""

    def __init__(self, context: StreamContext[Any], cursor: DailyCursor, window: Window) -> None:
        self._context, self._cursor, self._window = context, cursor, window
        self._last_window, self._horizon = cursor.first_polled_day or 0, window.horizon(cursor)
        # The figures that the rows have now.
        self._figures: list[str] = []
        self._unread: frozenset[str] | None = None

    def _note_unread(self, unread: frozenset[str]) -> None:
        """Take note of the columns that Google has not served with the days to come."""
        cursor, selected, self._unread = self._cursor, self._context.selected, unread
        lost = key_hashes(each for each in unread if selected is None or each in selected)
        note_lost(cursor, lost, self._window.wanted.first)
        cursor.days_with_lost_columns = days.before(cursor.days_with_lost_columns, self._window.first_polled_day)
        self._figures = [each for each in self._all_figures if each not in unread]
        columns = cursor.figures.columns if cursor.figures else None
        is_comparable = columns and cursor.days_with_lost_columns and len(set(columns) - set(self._figures)) <= 1
        if columns != self._figures and not is_comparable:
            cursor.figures = figures.Checksums(self._figures) if self._figures and self._has_room else None

    def check(
        self, ledger: AccountLedger, day: int, snapshot: Snapshot, unread: frozenset[str]
    ) -> tuple[bool, Callable[[], None]]:
        """Tell whether to hold a day back, and give what to call once it is settled."""
        if unread != self._unread:
            self._note_unread(unread)
        cursor, checksums = self._cursor, self._cursor.figures or figures.Checksums()
        old = checksums.of(day)
        if ledger.digest_of(day) == snapshot.digest and old:
            return False, lambda: None
        is_worth_it = snapshot.count <= _FEW_ROWS or (day in ledger and day <= self._window.first_polled_day)
        is_needed = checksums.columns and is_worth_it and (old or day >= self._horizon)
        new = figures.checksum(snapshot, checksums.columns) if is_needed else 0
        is_held = days.holds(cursor.days_with_lost_columns, day)
        # A column may be lost while days wait for a refill. Those beyond the weekly read are read for nothing else.
        is_only_refilled = day < self._horizon and days.holds(cursor.days_to_resend, day)
        if is_held and old and new and day in ledger:
            is_held = figures.agree(old, new, checksums.columns, self._figures)
        elif is_held and not is_only_refilled:
            is_held = day < self._last_window and self._seems_unchanged(ledger, day, snapshot)
        if cursor.days_with_lost_columns and not is_held:
            cursor.days_with_lost_columns = days.without(cursor.days_with_lost_columns, Span(day, day))
        return is_held, lambda: checksums.note(day, new)

    def _seems_unchanged(self, ledger: AccountLedger, day: int, snapshot: Snapshot) -> bool:
        """Go by the keys alone. A late conversion can be had later with `resync`, but a lost column never."""
        if not (held := ledger.recall(day)) or held.digest == snapshot.digest:
            return False
        # With no digest, its rows may never have arrived, unless it was only dropped for a refill.
        if held.digest is None and not days.holds(self._cursor.days_to_resend, day):
            return False
        sent = held.key_digest or digest_of(key_hashes(snapshot.keys if held.keys is None else held.keys))
        if is_same := sent == digest_of(key_hashes(snapshot.keys)):
            self._context.warn(
                f"{self._context.resource.name} has lost a column, which its rows from before the window keep. If "
                "Google restated any of them in the week before, that could not be told. To send them again without "
                "the column, add an entry to resync."
            )
        return is_same

    @cached_property
    def _all_figures(self) -> list[str]:
        """Name the columns that show a restatement. In a built-in report, the rates only follow from the others."""
        resource, selected = self._context.resource, self._context.selected
        names = [
            column_name(field)
            for field, kind in self._context.field_types.types_by_field(resource.query).items()
            if field.startswith("metrics.") and field in resource.query.fields
            if kind in (ValueType.INTEGER, ValueType.NUMBER) and (resource.is_custom or default_of(field, kind) == 0)
        ]
        if resource.companions:
            names = ["impressions", "clicks", *(name for name, kind in SPEND_COLUMNS.items() if kind == NUMBER)]
        return sorted(name for name in names if selected is None or name in selected)

    @cached_property
    def _has_room(self) -> bool:
        config, positions = self._context.config, self._context.state.positions.values()
        reports = max(1, sum(each.kind is Kind.REPORT for each in config.offered))
        others = sum(bool(each.cursor.figures) for each in positions if each.cursor is not self._cursor)
        return (
            bool(self._cursor.days_with_lost_columns)
            or (others + 1) * _BYTES_AN_ACCOUNT * reports <= config.state_limit * _SHARE
        )
