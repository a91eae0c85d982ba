"""One stream's load during a run: its table, its audit, and the rows that wait for a commit."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from msgspec import structs

from source_google_ads.catalog.records.columns import column_name
from source_google_ads.common.days import ALL_DAYS, Span
from source_google_ads.common.problems import ConfigError, some_of
from source_google_ads.engine.setup.field_types import row_definition_hash
from source_google_ads.engine.sync import Sync
from source_google_ads.readers.contract import Reader, StreamContext
from source_google_ads.warehouse.databases.interface import StoredTable
from source_google_ads.warehouse.loading import audit, table_setup
from source_google_ads.warehouse.loading.batch import Batch
from source_google_ads.warehouse.loading.row_totals import Counted, RowTotals
from source_google_ads.warehouse.loading.stored_days import StoredDays
from source_google_ads.warehouse.records import VERSION, Audit, StreamRecord, TableRecord
from source_google_ads.warehouse.tables import Table
from source_google_ads.warehouse.warehouse import Commit, Warehouse


class StreamLoad:
    """Keeps one stream's table and saved state in step with each other."""

    def __init__(
        self, warehouse: Warehouse, sync: Sync, stream: StreamContext[Any], reader: Reader, is_reset: bool
    ) -> None:
        self._warehouse, self._sync, self._stream, self._reader = warehouse, sync, stream, reader
        self.name, self.is_reset = stream.resource.name, is_reset
        saved = warehouse.state.streams.get(self.name) or StreamRecord.blank()
        self.audit, self._saved_meaning = saved.audit, saved.state.row_definition
        self._saved_accounts = set(stream.state.positions)
        self._meaning = row_definition_hash(stream.resource, stream.field_types) if stream.is_incremental else None
        self._unfilled = set(map(column_name, stream.field_types.missing))
        table = Table.of(stream.resource, {**reader.columns, **stream.stamps.columns})
        self.table = table_setup.with_recorded_types(table, warehouse.tables.get(self.name), self._unfilled)
        self.batch = Batch(warehouse.database, self.table)
        if self.table.day:
            stream.state.table_days = StoredDays(warehouse.database, self.table)
        # While true, nothing is committed. A reset waits for Google's first answer, and an `as_written` query waits
        # until it has read every account.
        self.is_held_back = is_reset or not stream.is_incremental
        # True if the table's rows have an old primary key, type or filter. They move to a backup table before the first
        # new row is committed.
        self.is_rebuilt = False
        self._has_kept_lost_columns = False

    def open_table(self, stored: StoredTable | None) -> None:
        """Create or widen the table, or raise if the stream's rows do not belong in it any more."""
        warehouse, table, record = self._warehouse, self.table, self._warehouse.tables.get(self.name)
        has_other_shape = bool(record and table_setup.has_other_shape(table, record))
        has_changed = has_other_shape or self._has_other_meaning(record)
        self.is_rebuilt = bool(stored and has_changed and not warehouse.database.is_empty(self.name))
        if self.is_rebuilt and not self.is_reset:
            raise ConfigError(
                f"{self._what_changed}, so its table would mix two meanings. Rename the query, or run sync with "
                f"--reset {self.name}, which keeps the old rows in a table of their own."
            )
        if self.is_rebuilt or self._saved_meaning not in (None, self._meaning):
            self._forget_rows()
        if self.is_rebuilt and stored:
            self.stored, self.record = stored, record or TableRecord(VERSION, dict(table.columns))
            return
        if stored and has_other_shape:
            stored = table_setup.reshape(warehouse, table, stored)
        expects_rows = self._state_describes(record) and any(
            each.rows > 0 for each in (self.audit.row_totals or {}).values()
        )
        self.record, self.stored = table_setup.ensure_table(warehouse, table, stored, expects_rows, self._unfilled)

    def check_is_alone(self, of_other_configs: Collection[str]) -> None:
        """Refuse a rebuild that would move the rows of another config, or of accounts that this run leaves out."""
        if self.is_rebuilt and (theirs := sorted(self._saved_accounts.intersection(of_other_configs))):
            raise ConfigError(
                f"{self._what_changed}, but another config syncs {some_of(theirs)} into the same table. "
                f"Rename the query; or rename the table {self.name}, and the next sync makes a new one."
            )
        if self.is_rebuilt and not all(map(self._sync.connection.is_chosen, self._saved_accounts)):
            raise ConfigError(
                f"{self._what_changed}, so --reset moves every account's rows aside. Run it without --account."
            )

    def is_audit_due(self, arrivals: Collection[str]) -> bool:
        if self.is_rebuilt or not self._stream.is_incremental:
            return False
        is_urgent = self.is_reset or self.has_uncounted_accounts or not self._current_accounts.isdisjoint(arrivals)
        return audit.is_audit_due(self.audit, self.record.generation, is_urgent, self._stream.now)

    @property
    def has_uncounted_accounts(self) -> bool:
        """Tell whether an account has no tally. It may have rows that its state lacks, so it needs an audit first."""
        row_totals = self.audit.row_totals
        return row_totals is not None and not self.table.is_constant and not self._current_accounts <= row_totals.keys()

    def take_audit(self, found: Sequence[Counted]) -> None:
        """Mark for a full re-read each account whose rows in the table differ from what was written."""
        state, current, generation = self._stream.state, self._current_accounts, self.record.generation
        synced = [
            account_id
            for account_id, each in state.positions.items()
            if each.schedule.tried_at or each.cursor.polled_at
        ]
        synced += state.saved.ledgers
        findings = audit.compare(
            self.table, self.audit, generation, found, synced, current, state.saved.ledgers, self._stream.now
        )
        if not self.is_reset:
            audit.warn_of(
                self._warehouse.log, self.name, findings.differing.intersection(synced), self._configs_accounts
            )
        to_read = findings.differing | (current if self.is_reset else set())
        self.read_again({account_id: [ALL_DAYS] for account_id in to_read}, found)
        self.audit = findings.audit

    def read_again(self, to_read: Mapping[str, Sequence[Span]], found: Sequence[Counted]) -> None:
        first_synced = {each.account_id: each.first_synced for each in found}
        audit.read_again(self._warehouse.database, self._sync, self.table, self._reader, to_read, first_synced)

    def accept(self, account_ids: Collection[str], found: Sequence[Counted]) -> None:
        """Set some accounts' tallies to the table's counts, since their rows have been compared with Google."""
        if self.audit.row_totals is not None and not self.table.is_constant:
            counted = dict.fromkeys(account_ids, RowTotals()) | {each.account_id: each.totals for each in found}
            row_totals = self.audit.row_totals | {account_id: counted[account_id] for account_id in account_ids}
            self.audit = structs.replace(self.audit, row_totals=row_totals)

    def set_old_rows_aside(self) -> str:
        warehouse, blank = self._warehouse, StreamRecord.blank()
        blank.state.row_definition, blank.audit.generation = self._meaning, self.record.generation
        commit = Commit(streams={(warehouse.label, self.name): blank})
        synced_at = self._sync.connection.synced_at
        kept = table_setup.set_aside(warehouse, self.table, self.record, self.stored, commit, synced_at)
        self.is_rebuilt = False
        return kept

    def fit_emptied_table(self) -> None:
        if table_setup.has_other_shape(self.table, self.record):
            self.stored = table_setup.reshape(self._warehouse, self.table, self.stored)
        self.record, self.stored = table_setup.ensure_table(
            self._warehouse, self.table, self.stored, False, self._unfilled
        )
        self.audit = structs.replace(self.audit, generation=self.record.generation)

    def add_to(self, commit: Commit) -> None:
        """Add the stream's state as it stands, and its table's record."""
        if not self.table.is_keyed and self.batch.replaced and not self._has_kept_lost_columns:
            self._keep_lost_columns()
            self._has_kept_lost_columns = True  # a commit that fails is tried again
        commit.tables[self.name] = structs.replace(self.record, row_definition=self._meaning)
        if self._stream.is_incremental:
            state = structs.replace(self._sync.state_of(self.name), row_definition=self._meaning)
            commit.streams[self._warehouse.label, self.name] = StreamRecord(state, self.audit)

    def _keep_lost_columns(self) -> None:
        """Copy aside the rows that the batch replaces, if they hold a field that their query no longer selects.

        The rows of an `as_written` query have no id, by which a new row could take over an old one's values.
        """
        warehouse, name, replaced = self._warehouse, self.name, self.batch.replace_condition(self.batch.replaced)
        unselected = self.record.columns.keys() - self.table.columns.keys()
        lost = table_setup.columns_with_values(
            warehouse.database, name, sorted(unselected.intersection(self.stored.columns)), replaced
        )
        if not lost:
            return
        commit, synced_at = Commit(), self._sync.connection.synced_at
        kept = table_setup.copy_aside(warehouse, name, self.record, self.stored, replaced, commit, synced_at)
        warehouse.commit(commit)
        self._warehouse.log.warn(f"{name} no longer fills {some_of(lost)}. Its old rows are kept in the table {kept}.")

    def _state_describes(self, record: TableRecord | None) -> bool:
        """Tell whether the saved state describes this table, and not one that was emptied since."""
        return not record or record.generation == self.audit.generation

    def _has_other_meaning(self, record: TableRecord | None) -> bool:
        filled_as = (self._saved_meaning if self._state_describes(record) else None) or (
            record and record.row_definition
        )
        return bool(self._meaning) and filled_as not in (None, self._meaning)

    def _forget_rows(self) -> None:
        """Clear every account's position and ledger, since they describe rows that the table will not have."""
        state = self._stream.state
        for account_id in list(state.positions):
            del state.positions[account_id]
            state.ledgers.drop(account_id)
        self.audit = Audit(self.audit.generation, row_totals={})

    @property
    def _what_changed(self) -> str:
        label = self._stream.resource.label
        return f"{label} has changed what a row is, its filter or a column's type since it was synced"

    @property
    def _configs_accounts(self) -> set[str]:
        """List the stream's accounts, with those that --account leaves to the next run."""
        return {account.id for account in self._sync.connection.directory.accounts_of(self._stream.resource)}

    @property
    def _current_accounts(self) -> set[str]:
        return {account.id for account in self._sync.connection.accounts_of(self._stream.resource)}
