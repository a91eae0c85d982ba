"""Under Airbyte, keep a lost column in the days before the window.

Airbyte replaces whole rows, so a day that is sent again loses the column. When one is lost, the cursor notes the days
sent so far in `days_with_lost_columns`. Such a day is sent only if it is in the window, Google restates it, or `resync`
asks. Its digest changes with the loss, so a restatement is told by a checksum of its figures: its numeric metrics.
"""

from collections.abc import Callable, Collection
from functools import cached_property, partial
from typing import Any, NamedTuple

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
_SHARE_OF_STATE = 0.05
_BYTES_AN_ACCOUNT = 4 * REOPENED_DAYS
# A larger day gets its checksum only once it has left the window, so that first reads and polls are not slowed.
_FEW_ROWS = 1_000
_NO_CHECKSUM = 0


def can_be_erased(context: StreamContext[Any]) -> bool:
    """Tell whether sending a row again erases its lost columns. A host that replaces days keeps them by itself."""
    return context.is_incremental and not context.replaces_days


def note_lost(cursor: DailyCursor, column_hashes: Collection[int], first_wanted_day: int = 1) -> None:
    """If any of these columns is newly lost, note that all the days sent so far hold it."""
    if set(column_hashes) <= set(cursor.lost_columns):
        return
    cursor.lost_columns = sorted({*cursor.lost_columns, *column_hashes})
    if not cursor.through:
        return
    # With no day settled, a poll has reopened them all.
    first = cursor.settled[0].first if cursor.settled else max(first_wanted_day, cursor.through - REOPENED_DAYS)
    first = min(first, cursor.through, *(span.first for span in cursor.days_to_resend))
    cursor.days_with_lost_columns = days.joined(cursor.days_with_lost_columns, Span(first, cursor.through))


def note_served(cursor: DailyCursor, column_hashes: Collection[int]) -> None:
    """Note that these columns are not lost. Once none is, any day may be sent again."""
    cursor.lost_columns = [column for column in cursor.lost_columns if column not in column_hashes]
    if not cursor.lost_columns:
        cursor.days_with_lost_columns = []


class Decision(NamedTuple):
    """Whether a day is skipped to keep a lost column, and what to call once the day is settled."""

    skips_day: bool
    save_checksum: Callable[[], None] | None = None


class LostColumnCheck:
    """Decides, in one read of one account, which days are skipped, and keeps the checksums that it goes by."""

    def __init__(self, context: StreamContext[Any], cursor: DailyCursor, window: Window) -> None:
        self._context = context
        self._cursor = cursor
        self._window = window
        # These two are taken before the poll begins, which moves them.
        self._start_of_last_window = cursor.first_polled_day or 0
        self._horizon = window.horizon(cursor)
        # The columns that Google did not serve with the last day, and the figures that it did.
        self._unread_columns: frozenset[str] | None = None
        self._served_figures: list[str] = []

    def decide(self, ledger: AccountLedger, day: int, snapshot: Snapshot, unread_columns: frozenset[str]) -> Decision:
        """Tell whether to skip a day that has just been read. One that is not skipped gives up its lost columns."""
        if unread_columns != self._unread_columns:
            self._note_unread(unread_columns)
        cursor = self._cursor
        checksums = cursor.figures or figures.Checksums()
        old_checksum = checksums.of(day)
        if ledger.digest_of(day) == snapshot.digest and old_checksum:
            return Decision(skips_day=False)  # it is unchanged, so none of its rows will be sent

        new_checksum = self._new_checksum(ledger, day, snapshot, checksums)
        if not days.holds(cursor.days_with_lost_columns, day):
            skips_day = False
        elif old_checksum and new_checksum and day in ledger:
            skips_day = figures.agree(old_checksum, new_checksum, checksums.columns, self._served_figures)
        elif day < self._horizon and days.holds(cursor.days_to_resend, day):
            # The column was lost while the day waited to be sent again. It is too old to be read for anything else.
            skips_day = True
        else:
            skips_day = day < self._start_of_last_window and self._has_same_keys(ledger, day, snapshot)

        if cursor.days_with_lost_columns and not skips_day:
            cursor.days_with_lost_columns = days.without(cursor.days_with_lost_columns, Span(day, day))
        return Decision(skips_day, save_checksum=partial(checksums.note, day, new_checksum))

    def _note_unread(self, unread_columns: frozenset[str]) -> None:
        """Count the columns that Google has not served as lost, and start new checksums if the old are of no use."""
        cursor = self._cursor
        self._unread_columns = unread_columns
        lost = key_hashes(name for name in unread_columns if self._is_selected(name))
        note_lost(cursor, lost, self._window.wanted.first)
        cursor.days_with_lost_columns = days.before(cursor.days_with_lost_columns, self._window.first_polled_day)

        self._served_figures = [name for name in self._all_figures if name not in unread_columns]
        if self._are_checksums_usable():
            return
        if self._served_figures and self._has_room:
            cursor.figures = figures.Checksums(self._served_figures)
        else:
            cursor.figures = None

    def _are_checksums_usable(self) -> bool:
        """Tell whether the saved checksums are of the served figures, or are still needed and lack at most one."""
        if not self._cursor.figures:
            return False
        columns = self._cursor.figures.columns
        if columns == self._served_figures:
            return True
        lost_figures = set(columns) - set(self._served_figures)
        return bool(columns and self._cursor.days_with_lost_columns) and len(lost_figures) <= 1

    def _new_checksum(self, ledger: AccountLedger, day: int, snapshot: Snapshot, checksums: figures.Checksums) -> int:
        """Work out a day's checksum, unless that is too slow for now or no read will compare it."""
        is_leaving_window = day in ledger and day <= self._window.first_polled_day
        is_worth_the_time = snapshot.count <= _FEW_ROWS or is_leaving_window
        will_be_compared = checksums.of(day) or day >= self._horizon
        if checksums.columns and is_worth_the_time and will_be_compared:
            return figures.checksum(snapshot, checksums.columns)
        return _NO_CHECKSUM

    def _has_same_keys(self, ledger: AccountLedger, day: int, snapshot: Snapshot) -> bool:
        """Tell, with a warning, whether a changed day with no checksum has the keys that it was sent with.

        Such a day is skipped, since sending it would erase the column. A missed restatement can be had with `resync`.
        """
        sent = ledger.recall(day)
        if not sent or sent.digest == snapshot.digest:
            return False
        # With no digest its rows may never have arrived, unless the digest was only dropped to have it sent again.
        if sent.digest is None and not days.holds(self._cursor.days_to_resend, day):
            return False
        sent_keys = snapshot.keys if sent.keys is None else sent.keys  # unknown keys count as the same
        sent_key_digest = sent.key_digest or digest_of(key_hashes(sent_keys))
        if sent_key_digest != digest_of(key_hashes(snapshot.keys)):
            return False
        self._context.warn(
            f"{self._context.resource.name} has lost a column, which its rows from before the window keep. If "
            "Google restated any of them in the week before, that could not be told. To send them again without "
            "the column, add an entry to resync."
        )
        return True

    @cached_property
    def _all_figures(self) -> list[str]:
        """Name the selected columns that show a restatement."""
        if self._context.resource.companions:  # ad_spend_daily has columns of its own
            names = ["impressions", "clicks", *(name for name, kind in SPEND_COLUMNS.items() if kind == NUMBER)]
        else:
            types = self._context.field_types.types_by_field(self._context.resource.query)
            names = [column_name(field) for field, kind in types.items() if self._is_figure(field, kind)]
        return sorted(name for name in names if self._is_selected(name))

    def _is_figure(self, field: str, kind: ValueType) -> bool:
        """Tell whether a field is a numeric metric. A built-in report's rates follow from the rest, so are not."""
        resource = self._context.resource
        is_metric = field.startswith("metrics.") and field in resource.query.fields
        if not is_metric or kind not in (ValueType.INTEGER, ValueType.NUMBER):
            return False
        return resource.is_custom or default_of(field, kind) == 0

    def _is_selected(self, column: str) -> bool:
        return self._context.selected is None or column in self._context.selected

    @cached_property
    def _has_room(self) -> bool:
        """Tell whether this account may keep checksums: it has lost a column, or they fit this report's share."""
        if self._cursor.days_with_lost_columns:
            return True
        config = self._context.config
        reports = [resource for resource in config.offered if resource.kind is Kind.REPORT]
        cursors = [position.cursor for position in self._context.state.positions.values()]
        others_with_checksums = [cursor for cursor in cursors if cursor.figures and cursor is not self._cursor]
        bytes_a_report = (len(others_with_checksums) + 1) * _BYTES_AN_ACCOUNT
        return bytes_a_report * max(1, len(reports)) <= config.state_limit * _SHARE_OF_STATE
