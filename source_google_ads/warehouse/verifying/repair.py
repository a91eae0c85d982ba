"""Re-read what `verify` found to differ. It runs as a sync, so that the state keeps matching the tables."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from source_google_ads.common.days import Span, joined
from source_google_ads.common.schedule import DAY
from source_google_ads.config import Config
from source_google_ads.state.positions import Cursor, Position
from source_google_ads.warehouse.loading.audit import count_for
from source_google_ads.warehouse.loading.loader import Loader
from source_google_ads.warehouse.loading.row_totals import count
from source_google_ads.warehouse.verifying.comparison import Comparison
from source_google_ads.warehouse.warehouse import Warehouse

# An interval so long that no regular poll comes due during a repair.
_NEVER = 36_500 * DAY


class Repair:
    """A sync of only the streams that differ, with the differing days marked to be read again."""

    def __init__(self, warehouse: Warehouse, config: Config, comparisons: Sequence[Comparison]) -> None:
        """`comparisons` have run to their end, and have differences."""
        warehouse.read()  # reload the state, since the comparisons have used the copy in memory
        names = {each.table.name for each in comparisons}
        config = replace(config, report_interval=_NEVER, entity_interval=_NEVER, reread_interval=_NEVER)
        self.loader = loader = Loader(warehouse, config, [each for each in config.offered if each.name in names])
        loader.open_tables()
        loader.find_accounts(may_ask=False)
        loader.audit([load for load in loader.loads.values() if load.has_uncounted_accounts])
        loads = list(loader.loads.values())
        counts = count(warehouse.database, [count_for(load.table, load.audit) for load in loads])
        for load, found in zip(loads, counts, strict=True):
            own = [each for each in comparisons if each.table.name == load.name]
            load.read_again({each.account.id: _spans(each) for each in own}, found)
            load.accept([each.account.id for each in own if each.is_whole], found)
        # The cost includes anything else that these streams still have to read, and an entity stream's change feed.
        self.cost = sum(
            read.cost + bool(read.shared_request)
            for stream, reader, accounts in loader.sync.readers()
            for account in accounts
            if not account.zone_error
            for read in reader.reads(account, _needs_poll(stream.state.position(account.id)))
        )

    def run(self, most_operations: int) -> None:
        self.loader.sync.spend_at_most(most_operations)
        with self.loader.committing_at_end(is_whole=False):
            self.loader.read()


def _spans(comparison: Comparison) -> list[Span]:
    return reduce(joined, (difference.to_read for difference in comparison.differences), list[Span]())


def _needs_poll(position: Position[Cursor]) -> bool:
    return position.cursor.is_stale or not position.cursor.polled_at or bool(position.health.problem)
