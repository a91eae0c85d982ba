"""Plan `verify`'s comparisons from the saved state, and run them. Only their time and cost are saved."""

from collections.abc import Collection, Sequence
from itertools import groupby

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.days import Span
from source_google_ads.common.problems import ConfigError, SourceError, some_of
from source_google_ads.config import Config
from source_google_ads.engine.running.jobs import Arrival
from source_google_ads.engine.setup.field_types import row_definition_hash
from source_google_ads.google.api.errors import ApiError, disk_error, stream_error
from source_google_ads.warehouse.databases.interface import WarehouseLost
from source_google_ads.warehouse.loading.loader import connection_record, engine_for
from source_google_ads.warehouse.tables import Table
from source_google_ads.warehouse.verifying.comparison import Comparison, DaysComparison, WholeComparison
from source_google_ads.warehouse.warehouse import Commit, Warehouse


def is_comparable(resource: Resource) -> bool:
    """Exclude history tables and logs, whose old rows Google does not serve, and `as_written` queries (no ids)."""
    return resource.kind in (Kind.REPORT, Kind.ENTITY, Kind.REREAD) and not resource.base


class Verification:
    """The comparisons of some streams, accounts and days, and their cost."""

    def __init__(
        self,
        warehouse: Warehouse,
        config: Config,
        resources: Sequence[Resource],
        account_ids: Collection[str],
        days: Span,
    ) -> None:
        self._warehouse = warehouse
        # What cannot be compared at all, and why.
        self.skipped: list[str] = []
        self.comparisons: list[Comparison] = []
        # The comparisons that did not finish, each with its error.
        self.unread: list[tuple[Comparison, ApiError]] = []
        self._stored = warehouse.database.describe([each.name for each in resources])
        synced = [each for each in resources if self._is_synced(each.name)]
        self.sync = sync = engine_for(warehouse, config, synced)
        sync.find_accounts(may_ask=False)
        self.skipped += [f"{name}: {error}" for name, error in sync.unopened.items()]
        known = {account.id for *_, accounts in sync.readers() for account in accounts}
        if synced and (unknown := sorted(set(account_ids) - known)):
            others = some_of(sorted(known)) or "none"
            raise ConfigError(f"--account: {', '.join(unknown)} is not synced by this config. It has {others}.")
        unsynced = {
            *sync.never_reached(),
            *(each.id for *_, some in sync.readers() for each in some if each.zone_error),
        }
        self.skipped += [
            f"account {each}: it has never been synced. Run sync, which says why if it cannot."
            for each in sorted(unsynced)
            if each in (account_ids or unsynced)
        ]
        self._plan(set(account_ids or known) - unsynced, days)
        if not self.comparisons and self.skipped:
            raise SourceError("\n".join(["Nothing can be compared.", *self.skipped]))
        if not self.comparisons:
            raise ConfigError("None of those days is synced, so there is nothing to compare. Check the dates.")
        self.cost = sum(each.cost for each in self.comparisons)

    def run(self, most_operations: int) -> None:
        warehouse = self._warehouse
        self.sync.spend_at_most(most_operations)
        self.sync.dispatcher.budget.promised += self.cost
        try:
            for name, comparisons in groupby(self.comparisons, lambda each: each.table.name):
                self._compare(name, list(comparisons))
        finally:
            warehouse.state.connection = connection_record(warehouse, self.sync)
            if any(comparison.rows or comparison.days for comparison in self.comparisons):
                warehouse.state.connection.verified_at = self.sync.connection.now
            warehouse.commit(Commit(connections={warehouse.label: warehouse.state.connection}))

    def _compare(self, name: str, comparisons: Sequence[Comparison]) -> None:
        """Run one table's comparisons. Errors are recorded in `unread`, so that the other tables are still compared."""
        left = set(comparisons)
        try:
            for event in filter(None, self.sync.dispatcher.run(name, [each.job() for each in comparisons])):
                comparison: Comparison = event.job.made_for
                if isinstance(event, Arrival):
                    for item in event.items:
                        comparison.take(item)
                    continue
                comparison.end()
                left.remove(comparison)
                self.unread += [(comparison, event.error)] if event.error else []
        except WarehouseLost:
            raise
        except (SourceError, OSError) as error:
            reason = disk_error(error) if isinstance(error, OSError) else stream_error(str(error))
            self.unread += [(each, reason) for each in comparisons if each in left]

    def _is_synced(self, name: str) -> bool:
        warehouse = self._warehouse
        if error := warehouse.state.unreadable.get(name):
            self.skipped.append(f"{name}: {error}")
        elif name not in self._stored or name not in warehouse.state.streams:
            self.skipped.append(f"{name}: its table or its state is not there. Run sync first.")
        return name in self._stored and name in warehouse.state.streams

    def _plan(self, account_ids: Collection[str], days: Span) -> None:
        database = self._warehouse.database
        for stream, reader, accounts in self.sync.readers():
            table = Table.of(stream.resource, {**reader.columns, **stream.stamps.columns})
            row_definition = self._warehouse.state.streams[table.name].state.row_definition
            is_same = row_definition in (None, row_definition_hash(stream.resource, stream.field_types))
            if not (is_same and table.columns.keys() <= set(self._stored[table.name].columns)):
                self.skipped.append(f"{table.name}: it has not been synced as this config has it. Run sync first.")
                continue
            for account in (each for each in accounts if each.id in account_ids):
                comparison = (
                    DaysComparison(database, table, stream, account, days)
                    if table.day
                    else WholeComparison(database, table, stream, account)
                )
                if comparison.reads and (pause := self.sync.error_of(table.name, account.id)):
                    self.skipped.append(f"{table.name}, account {account}: {pause}")
                elif comparison.reads:
                    self.comparisons.append(comparison)
