"""The stream of a report, such as campaign_performance. Its reader is in readers/daily/."""

from datetime import UTC, datetime

from source_google_ads.catalog.resources.attributes import editable_segments
from source_google_ads.readers.daily.windows import WEEKLY_READ_DAYS
from source_google_ads.state.ledgers.ledger import Needs
from source_google_ads.state.ledgers.size_limit import LedgerKind
from source_google_ads.state.positions import DailyCursor
from source_google_ads.state.saved import StreamState
from source_google_ads.streams.resource import ResourceStream

# An account's day may differ from the day in UTC, and its yesterday may still gain rows.
_MARGIN_DAYS = 2


class ReportStream(ResourceStream):
    """Metrics by day, restated as Google restates them.

    Its cursor is each account's set of settled days. A sync reads the days that may still change, and older days as
    the budget allows. It sends the rows that are new or changed, and a deletion for each row that Google has dropped.

    Deleting needs each day's keys. When they do not fit in the state, the stream stops rather than leave a wrong
    table, unless the config has a ledger store or accepts revisions.
    """

    @property
    def ledger_kind(self) -> LedgerKind:
        """A revision cannot replace a filtered report's keys, so those are never given up."""
        return LedgerKind.FILTERED_KEYS if self.resource.is_filtered else LedgerKind.KEYS

    def ledger_needs(self, state: StreamState[DailyCursor], now: int) -> Needs:
        """Tell which days need keys of their own, and which may lose their keys when there is no room."""
        if self.resource.is_filtered:
            # Only a day's own keys show which of its rows have stopped matching the filter.
            return Needs(first_partition=self._first_day_to_read_again(state, now))
        # Older days may share one list of keys. The newest gain keys at every poll, so they keep their own.
        first_own_keys = self.resource.period.start(_utc_day(now) - _MARGIN_DAYS)
        if editable_segments(self.resource):
            return Needs(first_partition=self._first_day_to_read_again(state, now), first_own_keys=first_own_keys)
        return Needs(first_own_keys=first_own_keys)

    def too_large_advice(self) -> str | None:
        if self.resource.is_filtered and not self.config.ledger_store:
            return "Set ledger_store to a bucket or folder: oversize_reports cannot keep a filtered report right."
        return super().too_large_advice()

    def _first_day_to_read_again(self, state: StreamState[DailyCursor], now: int) -> int:
        """Give the oldest day that the next weekly read covers, or that some account has not settled."""
        cursors = [position.cursor for position in state.positions.values()]
        oldest_weekly_read = min([now, *(cursor.weekly_read_at or now for cursor in cursors)])
        first_weekly_day = self.resource.period.start(_utc_day(oldest_weekly_read) - WEEKLY_READ_DAYS - _MARGIN_DAYS)
        first_unsettled_days = [cursor.settled[0].last + 1 if cursor.settled else 0 for cursor in cursors]
        return min([first_weekly_day, *first_unsettled_days])


def _utc_day(moment: int) -> int:
    return datetime.fromtimestamp(moment, UTC).toordinal()
