"""Compare complete days with the ledger, and decide which of them are sent and how much the ledger keeps."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple, Protocol

from source_google_ads.catalog.resources.attributes import editable_segments
from source_google_ads.catalog.resources.histories import history_of
from source_google_ads.common import days
from source_google_ads.common.days import Span, day_text
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.daily import lost_columns
from source_google_ads.readers.daily.day_ranges import Days
from source_google_ads.readers.daily.rows import DailyRows
from source_google_ads.readers.daily.windows import Window
from source_google_ads.readers.replacements import Replacements
from source_google_ads.readers.upserts import Memory, Update, Upserts
from source_google_ads.state.ledgers.contents import Contents
from source_google_ads.state.ledgers.interface import AccountLedger
from source_google_ads.state.ledgers.snapshot import Snapshot
from source_google_ads.state.positions import DailyCursor


class DayChanges(NamedTuple):
    """What comparing some days with the ledger gives."""

    # The rows to send, by day.
    updates: dict[int, Update]
    # To be called once those rows are sent.
    once_sent: list[Callable[[], None]]
    # Some of the days were not compared after all, so any repair of them stays owed.
    is_still_owed: bool = False


class Compared(NamedTuple):
    """What a report has made of some days, for its history to go by."""

    # The days that Google lacked, and whose rows stay all the same.
    kept: Collection[int]
    # The days that were not sent, so that they keep a lost column.
    skipped: set[int]
    # Under Airbyte: the days that the ledger shows to be unchanged, and what it had of the others.
    unchanged: set[int]
    before: dict[int, Contents]


class DayComparison(Protocol):
    """Works out the rows to send for each day of one read of one account."""

    def changes_in(self, item: Days, kept_days: Collection[int], unread_columns: frozenset[str]) -> DayChanges:
        """Compare each of these days, newest first. The stored rows of `kept_days` are left as they are."""

    def forget_old_days(self) -> None:
        """Drop from the ledger what no later read will need."""


class DayUpdates:
    """The `DayComparison` of a report or log, whose table has each row as it is now."""

    def __init__(
        self,
        context: StreamContext[Any],
        rows: DailyRows,
        updates: Upserts | Replacements,
        account: Account,
        window: Window,
    ) -> None:
        self._context = context
        self._rows = rows
        self._updates = updates
        self._account = account
        self._window = window
        self._cursor: DailyCursor = context.state.cursor(account.id)
        self._lost_column_check: lost_columns.LostColumnCheck | None = None
        if lost_columns.can_be_erased(context):
            self._lost_column_check = lost_columns.LostColumnCheck(context, self._cursor, window)
        # An upsert of a day whose ids have changed doubles its rows, unless the old ids are known and deleted.
        is_upserted = context.is_incremental and not context.replaces_days
        self._needs_old_keys = is_upserted and bool(editable_segments(context.resource))
        # By an item's span, until the history takes it. None if no history follows this read.
        self.compared: dict[Span, Compared] | None = None

    def changes_in(self, item: Days, kept_days: Collection[int], unread_columns: frozenset[str]) -> DayChanges:
        ledger = self._context.state.ledgers.of(self._account.id)
        changes = DayChanges(updates={}, once_sent=[])
        compared = Compared(kept_days, skipped=set(), unchanged=set(), before={})
        if self.compared is not None:
            self.compared[item.span] = compared
        if not item.is_served:
            return changes
        for day in range(item.span.last, item.span.first - 1, -1):
            if day in kept_days:
                continue
            if day == item.span.first and item.snapshot.count:
                if self._might_double(ledger, day):
                    self._warn_of_doubling()
                    continue
                snapshot = self._with_selected_columns(item.snapshot)
            elif self._may_have_rows_to_delete(ledger, day):
                snapshot = Snapshot()
            else:
                continue
            if self._lost_column_check:
                decision = self._lost_column_check.decide(ledger, day, snapshot, unread_columns)
                if decision.save_checksum:
                    changes.once_sent.append(decision.save_checksum)
                if decision.skips_day:
                    compared.skipped.add(day)
                    continue
            self._note_for_history(compared, day, snapshot)
            changes.updates[day] = self._update_of(day, snapshot)
        return changes

    def _with_selected_columns(self, snapshot: Snapshot) -> Snapshot:
        """Take out the columns that were fetched only for the report's history."""
        selected = self._context.selected
        if not self._context.is_recorded or selected is None or self._rows.columns.keys() <= set(selected):
            return snapshot
        return snapshot.with_columns({"id", *selected})

    def _note_for_history(self, compared: Compared, day: int, snapshot: Snapshot) -> None:
        """Note what the ledger has of a day that is about to be sent, and whether it was to be sent again."""
        context = self._context
        cursor = self._cursor
        if history_of(context.resource) and (self._is_repair(day) or days.holds(cursor.days_to_resend, day)):
            _, oldest_day = cursor.last_resend or (0, day)
            cursor.last_resend = (context.now, min(day, oldest_day))
        if self.compared is None or context.replaces_days:
            return
        ledger = context.state.ledgers.of(self._account.id)
        if ledger.digest_of(day) == snapshot.digest:
            compared.unchanged.add(day)
        elif contents := ledger.recall(day):
            compared.before[day] = contents

    def _may_have_rows_to_delete(self, ledger: AccountLedger, day: int) -> bool:
        """Tell whether a day that came back empty may have stored rows, and is too young to be past retention."""
        return day >= self._window.oldest_whole and (day in ledger or self._is_repair(day))

    def _is_repair(self, day: int) -> bool:
        """Tell whether a day is under repair. A week's or month's rows are all on its first day."""
        return days.holds(self._cursor.repairs, day) and day == self._window.period.start(day)

    def _might_double(self, ledger: AccountLedger, day: int) -> bool:
        """Tell whether a day is in the table under ids that may have changed, and that the ledger has forgotten."""
        if not self._needs_old_keys or day in ledger:
            return False
        was_sent = days.holds(self._cursor.days_to_resend, day) or days.holds(self._cursor.repairs, day)
        return was_sent and day < self._window.horizon(self._cursor)

    def _warn_of_doubling(self) -> None:
        self._context.warn(
            f"Some older days of {self._context.resource.name} are not sent again for a new column, a changed "
            "attribute or a resync: state no longer has their keys, so a conversion action that was renamed or "
            "recategorised would count twice. To send them, refresh the stream, removing its records."
        )

    def _update_of(self, day: int, snapshot: Snapshot) -> Update:
        """Give a day's rows to send. The older the day, the less the ledger keeps of it."""
        if day >= self._window.first_polled_day:
            memory = Memory.FINGERPRINTS
        elif day >= self._oldest_day_with_keys():
            memory = Memory.KEYS
        else:
            memory = Memory.NOTHING
        tombstones = partial(self._rows.tombstones, self._account, day_text(day))
        return self._updates.of(self._account.id, day, snapshot, tombstones, memory, is_repair=self._is_repair(day))

    def _oldest_day_with_keys(self) -> int:
        """Give the oldest day whose keys are kept, or 0 for all: in a ledger store, or if the report needs them."""
        resource = self._context.resource
        needs_all_keys = resource.is_filtered or self._needs_old_keys
        if resource.deletes and (self._context.state.ledgers.keeps_all_days or needs_all_keys):
            return 0
        return self._window.horizon(self._cursor)

    def forget_old_days(self) -> None:
        """Drop the fingerprints from before the window, and the checksums and keys that no later read will need."""
        cursor = self._cursor
        window = self._window
        oldest_with_keys = self._oldest_day_with_keys()

        def is_obsolete(day: int) -> bool:
            return day < window.oldest_kept or (day < oldest_with_keys and days.holds(cursor.settled, day))

        if cursor.figures:
            cursor.figures.forget_before(window.horizon(cursor))
        self._context.state.ledgers.of(self._account.id).expire(window.first_polled_day, is_obsolete)


def known_keys(ledger: AccountLedger, day: int) -> set[str]:
    """Give the keys that a ledger has for a day, with those whose deletion may not have reached the table."""
    contents = ledger.recall(day)
    if not contents:
        return set()
    return {*(contents.keys or ()), *contents.gone}
