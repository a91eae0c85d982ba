"""Plan what `verify` compares, from the saved state alone."""

import time
from collections.abc import Collection, Sequence

import msgspec

from source_google_ads.config import Config
from source_google_ads.engine.pacing import recorded
from source_google_ads.problems import ConfigError, SourceError, some_of
from source_google_ads.resources.resource import Resource
from source_google_ads.state.positions import Position
from source_google_ads.state.stored import StreamState
from source_google_ads.timing.days import Span
from source_google_ads.warehouse.comparison import Comparison
from source_google_ads.warehouse.loader import engine_for
from source_google_ads.warehouse.store import Warehouse
from source_google_ads.warehouse.tables import Table

# A state of no stream, which counts against the budget as any other does.
_SPENDING = "_verify"


class Verification:
    """The comparisons of some reports, accounts and days, and their cost."""

    def __init__(
        self,
        warehouse: Warehouse,
        config: Config,
        reports: Sequence[Resource],
        account_ids: Collection[str],
        days: Span,
    ) -> None:
        self._warehouse = warehouse
        warehouse.claim([resource.name for resource in reports])
        self._saved, tables = warehouse.states(), warehouse.own_tables()
        _require_synced([each.name for each in reports if each.name not in self._saved.keys() & tables.keys()])
        sync = engine_for(config, reports, self._saved)
        readers, columns = sync.readers(), sync.columns()
        if sync.unopened:
            raise ConfigError(*map(str, sync.unopened.values()))
        _require_synced(
            [each.name for each in reports if not set(columns.get(each.name, [""])) <= set(tables[each.name])]
        )
        known = {account.id for _, _, accounts in readers for account in accounts}
        if unknown := sorted(set(account_ids) - known):
            others = some_of(sorted(known)) or "none"
            raise ConfigError(f"--account: {', '.join(unknown)} is not synced by this config. It has {others}.")
        planned = [
            Comparison.of(
                warehouse.database, Table.of(stream.resource, columns[stream.resource.name]), stream, account, days
            )
            for stream, _, accounts in readers
            for account in accounts
            if account.id in (account_ids or known) and not account.zone_error
        ]
        unsynced = {*sync.never_reached(), *(each.id for *_, some in readers for each in some if each.zone_error)}
        # What cannot be compared at all, and why.
        self.skipped = [
            f"account {each}: it has never been synced. Run sync, which says why if it cannot."
            for each in sorted(unsynced)
            if each in (account_ids or unsynced)
        ]
        self.comparisons = []
        for each in planned:
            if each.reads and (pause := sync.error_of(each.table.name, each.account.id)):
                self.skipped.append(f"{each.table.name}, account {each.account}: {pause}")
            elif each.reads:
                self.comparisons.append(each)
        if not self.comparisons and self.skipped:
            raise SourceError("\n".join(["Nothing can be compared.", *self.skipped]))
        if not self.comparisons:
            raise ConfigError("None of those days is synced, so there is nothing to compare. Check the dates.")
        self.cost = sum(each.cost for each in self.comparisons)
        self.operations_left = sync.operations_left

    def record(self, operations: int) -> None:
        """Count what was spent, so that the next syncs keep within the budget."""
        stored = StreamState(_SPENDING, self._saved.get(_SPENDING, {}), Position).stored
        stored.spent = recorded(stored.spent, operations, time.time())
        self._warehouse.commit([], {_SPENDING: msgspec.to_builtins(stored)})


def _require_synced(unsynced: Sequence[str]) -> None:
    if unsynced:
        raise ConfigError(f"{some_of(unsynced)} has not been synced as this config has it. Run sync first.")
