"""Read the days that differ again, as a `resync`, so that the ledger stays true to the table."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from source_google_ads.config import Config
from source_google_ads.config.resync import Resync
from source_google_ads.state.positions import Position
from source_google_ads.timing.days import Span, joined
from source_google_ads.timing.schedule import DAY
from source_google_ads.warehouse.comparison import Comparison
from source_google_ads.warehouse.loader import Loader, engine_for
from source_google_ads.warehouse.store import Warehouse

# Under this interval no poll is due for its age alone.
_NEVER = 36_500 * DAY
_IDS_A_STATEMENT = 500


class Repair:
    """A sync of the streams that differ, which owes their differing days."""

    def __init__(self, warehouse: Warehouse, config: Config, comparisons: Sequence[Comparison]) -> None:
        self._warehouse, self._comparisons = warehouse, comparisons
        entries = [
            Resync(secrets.token_hex(8), span, [each.account.id], [each.table.name])
            for each in comparisons
            for span in reduce(joined, (difference.days for difference in each.differences), list[Span]())
        ]
        names = {each.table.name for each in comparisons}
        resources = [resource for resource in config.offered if resource.name in names]
        config = replace(config, resync=(*config.resync, *entries), report_interval=_NEVER)
        self.sync = engine_for(config, resources, warehouse.states())
        self.loader = Loader(warehouse, self.sync, resources, is_whole=False)
        # It takes in whatever else these streams owe, and a look-up of each configured account that may be due.
        self.cost = len(config.customer_ids) + sum(
            read.cost
            for stream, reader, accounts in self.sync.readers()
            for account in accounts
            if not account.zone_error
            for read in reader.reads(account, _is_owed_a_poll(stream.state.position(account.id)))
        )

    def run(self, most_operations: int) -> None:
        self.sync.spend_at_most(most_operations)
        self.loader.run()
        for comparison in self._comparisons:
            if not comparison.table.is_revised:
                self._delete_strays(comparison)

    def _delete_strays(self, comparison: Comparison) -> None:
        """A filtered report has no revisions to replace a day by, so rows that its ledger never knew are named."""
        database = self._warehouse.database
        for difference in comparison.differences:
            for start in range(0, len(difference.strays), _IDS_A_STATEMENT):
                ids = difference.strays[start : start + _IDS_A_STATEMENT]
                places = ", ".join(["%s"] * len(ids))
                database.run(f"delete from {database.table(comparison.table.name)} where id in ({places})", *ids)


def _is_owed_a_poll(position: Position) -> bool:
    return position.is_stale or not position.polled_at or bool(position.problem)
