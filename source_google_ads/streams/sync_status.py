"""The stream sync_status, which tells how each account stands in each of the other streams."""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from source_google_ads.airbyte.sync import SyncOutcome
from source_google_ads.airbyte.undated_statuses import DueTimes, deleted_in, due_times_in, state_with
from source_google_ads.catalog.descriptions.streams import SYNC_STATUS_DESCRIPTIONS, schema_with
from source_google_ads.catalog.records.columns import Schema
from source_google_ads.catalog.records.stamps import Stamps
from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.common.problems import SourceError
from source_google_ads.engine.events import Checkpoint, Event, StreamEnded, UpsertedRows
from source_google_ads.engine.status.statuses import STATUS_COLUMNS, AccountStatus, StatusRows
from source_google_ads.state.positions import Cause
from source_google_ads.streams.base import GoogleAdsStream
from source_google_ads.streams.options import ReadOptions

if TYPE_CHECKING:
    from source_google_ads.streams.group import StreamGroup


class SyncStatusStream(GoogleAdsStream):
    """A row for each account in each stream, sent at every sync. It asks Google nothing.

    Read by itself, it reports on the streams of its group that have been read, and on the others as their states
    stand. Its own state lists the rows that no other state accounts for, so that it can delete them later.
    """

    def __init__(self, group: "StreamGroup") -> None:
        super().__init__(SYNC_STATUS, group)

    def table_schema(self) -> Schema:
        return schema_with(SYNC_STATUS_DESCRIPTIONS, STATUS_COLUMNS | Stamps(None, None, "").columns)

    def events_alone(self, options: ReadOptions) -> Iterator[Event]:
        # Only a read can tell that a failed look-up has been cured, so the rows of the unread streams stay listed.
        still_listed = {
            (account_id, stream): due_at
            for (account_id, stream), due_at in due_times_in(self.state).items()
            if stream not in self.group.one_by_one.outcomes
        }
        return self._report(self.group.one_by_one.outcome_so_far(), options.columns, still_listed)

    def events_after(self, outcome: SyncOutcome, options: ReadOptions) -> Iterator[Event]:
        """Report on a sync that has read all the selected streams together."""
        return self._report(outcome, options.columns, still_listed={})

    def _report(self, outcome: SyncOutcome, columns: Collection[str] | None, still_listed: DueTimes) -> Iterator[Event]:
        """Yield the rows, and a deletion for each dropped or listed row that is gone and not `still_listed`."""
        if outcome.failure and _is_retried(outcome.failure) and not outcome.has_read:
            # The platform takes any record for progress, and would retry 20 times at once instead of 5 with back-off.
            yield StreamEnded(self.name, outcome.failure)
            return
        listed_before = due_times_in(self.state)
        rows = StatusRows(outcome.now, outcome.synced_at, listed_before, columns)
        present = still_listed.keys() | {status.key for status in outcome.statuses}
        dropped = outcome.dropped - present
        gone = (listed_before.keys() - present) | (dropped - deleted_in(self.state))
        for chunk in chain(rows.chunks(outcome.statuses), rows.deletions(sorted(gone))):
            yield UpsertedRows(self.name, chunk)

        listed = still_listed | {status.key: rows.due_at(status) for status in outcome.statuses if _is_listed(status)}
        checkpoint = Checkpoint(self.name, state_with(listed, deleted=dropped))
        if outcome.failure:
            # After a failure, the platform shows a stream as complete only if its last state comes after its end.
            yield StreamEnded(self.name)
            yield checkpoint
        else:
            yield checkpoint
            yield StreamEnded(self.name)


def _is_listed(status: AccountStatus) -> bool:
    """Tell whether the stream's own state is not enough to date the row, or to delete it later."""
    # A stream forgets a client that has left as soon as it is excluded, and that sync may die before its deletion.
    if status.problem and status.problem.cause is Cause.LEFT:
        return True
    return not (status.position.schedule.due_at or status.position.cursor.polled_at)


def _is_retried(error: Exception) -> bool:
    """Tell whether the platform will retry a sync that fails with this error."""
    return not isinstance(error, SourceError) or error.is_transient
