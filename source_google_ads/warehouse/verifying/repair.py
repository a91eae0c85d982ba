"""Re-read what `verify` found to differ. It runs as a sync, so that the state keeps matching the tables."""

from collections.abc import Sequence
from dataclasses import replace

from source_google_ads.catalog.resources.histories import with_report_histories
from source_google_ads.common.days import Span, joined
from source_google_ads.common.schedule import DAY
from source_google_ads.config import Config
from source_google_ads.engine.sync import Sync
from source_google_ads.state.positions import Cursor, Position
from source_google_ads.state.reopening import Reason
from source_google_ads.warehouse.databases.interface import Database
from source_google_ads.warehouse.loading.audit import count_query
from source_google_ads.warehouse.loading.loader import Loader
from source_google_ads.warehouse.loading.row_totals import count_rows
from source_google_ads.warehouse.verifying.comparison import Comparison
from source_google_ads.warehouse.warehouse import Warehouse

# An interval so long that no regular poll comes due during a repair.
_NEVER = 36_500 * DAY


class Repair:
    """A sync of only the streams that differ, with the differing days marked to be read again."""

    def __init__(self, warehouse: Warehouse, config: Config, comparisons: Sequence[Comparison]) -> None:
        """Plan the repair, and estimate its cost. `comparisons` have run to their end, and have differences."""
        warehouse.read()  # reload the state, since the comparisons have used the copy in memory
        config = replace(config, report_interval=_NEVER, entity_interval=_NEVER, reread_interval=_NEVER)
        synced = [resource for resource in config.offered if resource.name in warehouse.state.streams]
        names = with_report_histories({comparison.table.name for comparison in comparisons}, synced)
        self.loader = Loader(warehouse, config, [resource for resource in config.offered if resource.name in names])
        self.loader.open_tables()
        self.loader.find_accounts(may_ask=False)
        self.loader.audit([load for load in self.loader.loads.running.values() if load.has_uncounted_accounts])
        self._mark_differences(warehouse.database, comparisons)
        self.cost = _cost_of_pending_reads(self.loader.sync)

    def run(self, most_operations: int) -> None:
        self.loader.sync.spend_at_most(most_operations)
        with self.loader.committing_at_end(is_whole=False):
            self.loader.read()

    def _mark_differences(self, database: Database, comparisons: Sequence[Comparison]) -> None:
        """Mark what differs to be read again. If all an account's rows were compared, the audit need not flag them."""
        loads = list(self.loader.loads.running.values())
        results = count_rows(database, [count_query(load.table, load.audit) for load in loads])
        for load, counts in zip(loads, results, strict=True):
            of_table = [comparison for comparison in comparisons if comparison.table.name == load.name]
            spans = {comparison.account.id: _spans_to_read(comparison) for comparison in of_table}
            load.read_again(spans, counts, Reason.VERIFY)
            load.accept_counts([comparison.account.id for comparison in of_table if comparison.is_whole], counts)


def _spans_to_read(comparison: Comparison) -> list[Span]:
    spans: list[Span] = []
    for difference in comparison.differences:
        spans = joined(spans, difference.to_read)
    return spans


def _cost_of_pending_reads(sync: Sync) -> int:
    """Estimate the operations of the repair, and of anything else that its streams still have to read."""
    cost = 0
    for stream, reader, accounts in sync.readers():
        for account in accounts:
            if account.zone_error:
                continue
            for read in reader.reads(account, is_due=_needs_poll(stream.state.position(account.id))):
                cost += read.cost
                if read.shared_request:  # an entity stream's change feed, which `read.cost` leaves out
                    cost += 1
    return cost


def _needs_poll(position: Position[Cursor]) -> bool:
    """Tell whether a poll is due whatever the interval: it was asked for, has never been made, or last failed."""
    return position.cursor.is_stale or not position.cursor.polled_at or bool(position.health.problem)
