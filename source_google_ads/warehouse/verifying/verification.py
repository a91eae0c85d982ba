"""Plan `verify`'s comparisons from the saved state, and run them. Only their time and cost are saved."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Any

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.days import Span
from source_google_ads.common.problems import ConfigError, SourceError, some_of
from source_google_ads.config import Config
from source_google_ads.engine.running.jobs import Arrival
from source_google_ads.engine.setup.field_types import row_definition_hash
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.errors import ApiError, disk_error, stream_error
from source_google_ads.readers.contract import StreamContext
from source_google_ads.warehouse.databases.interface import WarehouseLost
from source_google_ads.warehouse.loading.engine_state import connection_record, engine_for
from source_google_ads.warehouse.tables import Table
from source_google_ads.warehouse.verifying.comparison import Comparison
from source_google_ads.warehouse.verifying.days_comparison import DaysComparison
from source_google_ads.warehouse.verifying.whole_comparison import WholeComparison
from source_google_ads.warehouse.warehouse import Commit, Warehouse


def is_comparable(resource: Resource) -> bool:
    """Exclude history tables and logs, whose old rows Google does not serve, and `as_written` queries (no ids)."""
    return resource.kind in (Kind.REPORT, Kind.ENTITY, Kind.REREAD) and not resource.history_of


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
        """Plan the comparisons, or raise if there is none. With no `account_ids`, all accounts are compared."""
        self._warehouse = warehouse
        self.comparisons: list[Comparison] = []
        # What cannot be compared at all, and why.
        self.skipped: list[str] = []
        # The comparisons that did not finish, each with its error.
        self.unread: list[tuple[Comparison, ApiError]] = []
        self._stored_tables = warehouse.database.describe([resource.name for resource in resources])

        synced_resources = self._pick_synced_streams(resources)
        self.sync = engine_for(warehouse, config, synced_resources)
        self.sync.find_accounts(may_ask=False)
        self.skipped += [f"{name}: {error}" for name, error in self.sync.unopened.items()]
        if synced_resources:
            self._check_accounts_are_known(account_ids)
        self._plan(self._pick_synced_accounts(account_ids), days)

        if not self.comparisons and self.skipped:
            raise SourceError("\n".join(["Nothing can be compared.", *self.skipped]))
        if not self.comparisons:
            raise ConfigError("None of those days is synced, so there is nothing to compare. Check the dates.")
        self.cost = sum(comparison.cost for comparison in self.comparisons)

    def run(self, most_operations: int) -> None:
        """Run the comparisons, table by table. The operations that they spend are saved even if they fail."""
        self.sync.spend_at_most(most_operations)
        self.sync.dispatcher.budget.promised += self.cost
        try:
            for name, comparisons in groupby(self.comparisons, key=lambda comparison: comparison.table.name):
                self._compare_table(name, list(comparisons))
        except Exception:  # not after an interruption, which leaves only the time to free the lock
            self._save_time_and_cost()
            raise
        self._save_time_and_cost()

    def _save_time_and_cost(self) -> None:
        record = connection_record(self._warehouse, self.sync)
        has_compared = any(comparison.rows or comparison.days for comparison in self.comparisons)
        if has_compared and not self._warehouse.stop_request.signal:
            record.verified_at = self.sync.connection.now
        self._warehouse.state.connection = record
        self._warehouse.commit(Commit(connections={self._warehouse.label: record}))

    def _compare_table(self, name: str, comparisons: Sequence[Comparison]) -> None:
        """Run one table's comparisons. Errors are recorded in `unread`, so that the other tables are still compared."""
        unfinished = dict.fromkeys(comparisons)  # a set that keeps its order
        try:
            jobs = [comparison.job() for comparison in comparisons]
            for event in self.sync.dispatcher.run(name, jobs):
                if event is None:
                    continue
                comparison: Comparison = event.job.made_for
                if isinstance(event, Arrival):
                    for item in event.items:
                        comparison.take(item)
                else:
                    comparison.finish()
                    del unfinished[comparison]
                    if event.error:
                        self.unread.append((comparison, event.error))
        except WarehouseLost:
            raise
        except (SourceError, OSError) as error:
            reason = disk_error(error) if isinstance(error, OSError) else stream_error(str(error))
            for comparison in unfinished:
                self.unread.append((comparison, reason))

    def _pick_synced_streams(self, resources: Sequence[Resource]) -> list[Resource]:
        """Give the streams that have a table and a saved state, and note the others in `skipped`."""
        synced = []
        for resource in resources:
            name = resource.name
            if error := self._warehouse.state.unreadable.get(name):
                self.skipped.append(f"{name}: {error}")
            elif name in self._stored_tables and name in self._warehouse.state.streams:
                synced.append(resource)
            else:
                self.skipped.append(f"{name}: its table or its state is not there. Run sync first.")
        return synced

    def _known_accounts(self) -> list[Account]:
        """List the accounts of every stream, as the last sync looked them up."""
        known: list[Account] = []
        for _stream, _reader, accounts in self.sync.readers():
            known += accounts
        return known

    def _check_accounts_are_known(self, requested_ids: Collection[str]) -> None:
        known_ids = {account.id for account in self._known_accounts()}
        if unknown_ids := sorted(set(requested_ids) - known_ids):
            choices = some_of(sorted(known_ids)) or "none"
            raise ConfigError(f"--account: {', '.join(unknown_ids)} is not synced by this config. It has {choices}.")

    def _pick_synced_accounts(self, requested_ids: Collection[str]) -> set[str]:
        """Give the requested accounts, or all if none is, less those never synced, which are noted in `skipped`."""
        accounts = self._known_accounts()
        unsynced_ids = {account.id for account in accounts if account.zone_error}.union(self.sync.never_reached())
        chosen_ids = set(requested_ids) if requested_ids else unsynced_ids.union(account.id for account in accounts)
        for account_id in sorted(chosen_ids & unsynced_ids):
            self.skipped.append(
                f"account {account_id}: it has never been synced. Run sync, which says why if it cannot."
            )
        return chosen_ids - unsynced_ids

    def _plan(self, account_ids: Collection[str], days: Span) -> None:
        """Add a comparison for each stream in each of these accounts."""
        for stream, reader, accounts in self.sync.readers():
            table = Table.of(stream.resource, {**reader.columns, **stream.stamps.columns})
            if not self._is_synced_as_configured(stream, table):
                self.skipped.append(f"{table.name}: it has not been synced as this config has it. Run sync first.")
                continue
            for account in accounts:
                if account.id in account_ids:
                    self._add_comparison(stream, table, account, days)

    def _is_synced_as_configured(self, stream: StreamContext[Any], table: Table) -> bool:
        """Tell whether the table was filled with the query's present key, filter and types, and has all its columns."""
        synced_definition = self._warehouse.state.streams[table.name].state.row_definition
        if synced_definition not in (None, row_definition_hash(stream.resource, stream.field_types)):
            return False
        return set(table.columns).issubset(self._stored_tables[table.name].columns)

    def _add_comparison(self, stream: StreamContext[Any], table: Table, account: Account, days: Span) -> None:
        """Plan one comparison, unless it has nothing to read or the account may not be asked now."""
        comparison: Comparison
        if table.day:
            comparison = DaysComparison(self._warehouse.database, table, stream, account, days)
        else:
            comparison = WholeComparison(self._warehouse.database, table, stream, account)
        if not comparison.reads:
            return
        if error := self.sync.error_of(table.name, account.id):
            self.skipped.append(f"{table.name}, account {account}: {error}")
        else:
            self.comparisons.append(comparison)
