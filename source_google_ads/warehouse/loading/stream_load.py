"""One stream's load during a run: its table, its audit, and the rows that wait for a commit."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from msgspec import structs

from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.common.days import ALL_DAYS, Span
from source_google_ads.common.problems import ConfigError, some_of
from source_google_ads.engine.setup.field_types import row_definition_hash
from source_google_ads.engine.sync import Sync
from source_google_ads.readers.contract import Reader, StreamContext, TableRows
from source_google_ads.state.reopening import Reason
from source_google_ads.warehouse.databases.interface import StoredTable
from source_google_ads.warehouse.loading import audit, table_setup
from source_google_ads.warehouse.loading.backups import Backup
from source_google_ads.warehouse.loading.batch import Batch
from source_google_ads.warehouse.loading.comments import WantedComments
from source_google_ads.warehouse.loading.row_totals import AccountCount, RowTotals
from source_google_ads.warehouse.loading.stored_rows import StoredDays, stored_rows
from source_google_ads.warehouse.records import VERSION, Audit, StreamRecord, TableRecord
from source_google_ads.warehouse.tables import Table
from source_google_ads.warehouse.warehouse import Commit, Warehouse


class StreamLoad:
    """Keeps one stream's table and saved state in step with each other."""

    def __init__(
        self,
        warehouse: Warehouse,
        sync: Sync,
        stream: StreamContext[Any],
        reader: Reader,
        stored: StoredTable | None,
        *,
        is_reset: bool,
    ) -> None:
        """Create or widen the table, or raise if the stream's rows do not belong in it any more."""
        self.name = stream.resource.name
        self._warehouse = warehouse
        self._sync = sync
        self._stream = stream
        self._reader = reader
        self._is_reset = is_reset

        saved = warehouse.state.streams.get(self.name) or StreamRecord.blank()
        self.audit = saved.audit
        self._saved_account_ids = set(stream.state.positions)
        # Hashes of a custom query's key, filter and types: as it was last synced, and as it is now.
        self._saved_row_definition = saved.state.row_definition
        self._row_definition = (
            row_definition_hash(stream.resource, stream.field_types) if stream.is_incremental else None
        )

        record = warehouse.tables.get(self.name)
        self._retired_columns = {column_name(field) for field in stream.field_types.missing}
        table = Table.of(stream.resource, {**reader.columns, **stream.stamps.columns})
        self.table = table_setup.with_recorded_types(table, record, self._retired_columns)
        if stream.resource.kind is Kind.REPORT:
            # A report's history is written by id, and looked into by day.
            by_day = replace(self.table, day=stream.resource.day_column)
            stream.state.table_days = StoredDays(warehouse.database, by_day)

        self._comments = WantedComments.of_stream(stream.resource, stream.field_types, self.table.columns)
        self.batch = Batch(warehouse.database, self.table)
        # While true, nothing is committed. A reset waits for Google's first answer, and an `as_written` query waits
        # until it has read every account.
        self.is_held_back = is_reset or not stream.is_incremental
        self._has_kept_lost_columns = False
        # True if the table's rows have an old primary key, type or filter. They move to a backup table before the first
        # new row is committed.
        self.has_outdated_rows = (
            stored is not None and self._has_query_changed(record) and not warehouse.database.is_empty(self.name)
        )
        self._record, self.stored = self._open_table(record, stored)

    # The table.

    def _has_query_changed(self, record: TableRecord | None) -> bool:
        """Tell whether the stream's key, filter or types are not those with which the table was filled."""
        if record and table_setup.has_other_shape(self.table, record):
            return True
        filled_with = self._saved_row_definition if self._state_describes(record) else None
        if not filled_with and record:
            filled_with = record.row_definition
        return self._row_definition is not None and filled_with not in (None, self._row_definition)

    def _state_describes(self, record: TableRecord | None) -> bool:
        """Tell whether the saved state describes this table, and not one that was emptied since."""
        return not record or record.generation == self.audit.generation

    def _open_table(self, record: TableRecord | None, stored: StoredTable | None) -> tuple[TableRecord, StoredTable]:
        """Make the table fit the stream. One with outdated rows is left as it is until `move_outdated_rows`."""
        if stored and self.has_outdated_rows:
            if not self._is_reset:
                raise ConfigError(
                    f"{self._what_changed}, so its table would mix two meanings. Rename the query, or run sync with "
                    f"--reset {self.name}, which keeps the old rows in a table of their own."
                )
            self._clear_state()
            return record or TableRecord(VERSION, dict(self.table.columns)), stored

        if self._saved_row_definition not in (None, self._row_definition):
            self._clear_state()
        if stored and record and table_setup.has_other_shape(self.table, record):
            stored = table_setup.reshape(self._warehouse, self.table, stored)
        has_written_rows = any(totals.rows > 0 for totals in (self.audit.row_totals or {}).values())
        return table_setup.ensure_table(
            self._warehouse,
            self.table,
            stored,
            self._comments,
            expects_rows=has_written_rows and self._state_describes(record),
            retired_columns=self._retired_columns,
        )

    def _clear_state(self) -> None:
        """Clear every account's position and ledger, since they describe rows that the table will not have."""
        state = self._stream.state
        for account_id in list(state.positions):
            del state.positions[account_id]
            state.ledgers.drop(account_id)
        self.audit = Audit(self.audit.generation, row_totals={})

    def check_may_move_rows(self, of_other_configs: Collection[str]) -> None:
        """Refuse a reset that would move the rows of another config, or of accounts that this run leaves out."""
        if not self.has_outdated_rows:
            return
        if their_accounts := sorted(self._saved_account_ids.intersection(of_other_configs)):
            raise ConfigError(
                f"{self._what_changed}, but another config syncs {some_of(their_accounts)} into the same table. "
                f"Rename the query; or rename the table {self.name}, and the next sync makes a new one."
            )
        if not all(self._sync.connection.is_chosen(account_id) for account_id in self._saved_account_ids):
            raise ConfigError(
                f"{self._what_changed}, so --reset moves every account's rows aside. Run it without --account."
            )

    def move_outdated_rows(self) -> None:
        """Move the outdated rows to a backup table, and then make the emptied table fit the stream."""
        blank_state = StreamRecord.blank()
        blank_state.state.row_definition = self._row_definition
        blank_state.audit.generation = self._record.generation
        self._backup().move_outdated_rows(blank_state)
        self.has_outdated_rows = False

        if table_setup.has_other_shape(self.table, self._record):
            self.stored = table_setup.reshape(self._warehouse, self.table, self.stored)
        self._record, self.stored = table_setup.ensure_table(
            self._warehouse, self.table, self.stored, self._comments, retired_columns=self._retired_columns
        )
        self.audit = structs.replace(self.audit, generation=self._record.generation)

    def _backup(self) -> Backup:
        return Backup(self._warehouse, self.table, self._record, self.stored, self._sync.connection.synced_at)

    @property
    def _what_changed(self) -> str:
        label = self._stream.resource.label
        return f"{label} has changed what a row is, its filter or a column's type since it was synced"

    # The audit.

    def is_audit_due(self, arrivals: Collection[str]) -> bool:
        """Tell whether to count the table in this run. `arrivals` are the accounts that the last run did not read."""
        if self.has_outdated_rows or not self._stream.is_incremental:
            return False
        if self._is_reset or self.has_uncounted_accounts or self._current_account_ids.intersection(arrivals):
            return True
        return audit.is_audit_due(self.audit, self._record.generation, self._stream.now)

    @property
    def has_uncounted_accounts(self) -> bool:
        """Tell whether an account has no totals. It may have rows that its state lacks, so it needs an audit first."""
        if self.audit.row_totals is None or self.table.is_constant:
            return False
        return not self._current_account_ids.issubset(self.audit.row_totals)

    def run_audit(self, counts: Sequence[AccountCount]) -> None:
        """Mark for a full re-read each account whose `counts` differ from what was written, or all in a reset."""
        accounts = self._audited_accounts()
        result = audit.compare(
            self.table, self.audit, counts, accounts, generation=self._record.generation, now=self._stream.now
        )
        if self._is_reset:
            to_read = result.differing | accounts.current
        else:
            to_read = result.differing
            # These include the accounts that --account leaves to the next run.
            in_config = {account.id for account in self._sync.connection.directory.accounts_of(self._stream.resource)}
            audit.warn_of_differences(self._warehouse.log, self.name, result.differing & accounts.synced, in_config)
        reason = Reason.RESET if self._is_reset else Reason.AUDIT
        self.read_again({account_id: [ALL_DAYS] for account_id in to_read}, counts, reason)
        self.audit = result.audit

    def _audited_accounts(self) -> audit.AuditedAccounts:
        with_ledgers = set(self._stream.state.saved.ledgers)
        tried = {
            account_id
            for account_id, position in self._stream.state.positions.items()
            if position.schedule.tried_at or position.cursor.polled_at
        }
        return audit.AuditedAccounts(
            synced=tried | with_ledgers, current=self._current_account_ids, with_ledgers=with_ledgers
        )

    def read_again(
        self, spans_by_account: Mapping[str, Sequence[Span]], counts: Sequence[AccountCount], reason: Reason
    ) -> None:
        """Mark some accounts' days to be read again.

        `counts` tell which accounts have rows in the table. The reader gets those rows first, to rebuild its ledger.
        """
        first_synced = {count.account_id: count.first_synced for count in counts}
        with_rows = spans_by_account.keys() & first_synced.keys()
        columns = self._reader.columns_for_rebuild
        remaining = dict(spans_by_account)
        for account_id, rows in stored_rows(self._warehouse.database, self.table, columns, with_rows, ALL_DAYS):
            spans = remaining.pop(account_id)
            self._sync.read_again(self.name, account_id, spans, TableRows(rows, first_synced[account_id]), reason)
        for account_id, spans in remaining.items():
            self._sync.read_again(self.name, account_id, spans, TableRows((), first_synced.get(account_id)), reason)

    def accept_counts(self, account_ids: Collection[str], counts: Sequence[AccountCount]) -> None:
        """Set some accounts' totals to the table's counts, since their rows have been compared with Google."""
        if self.audit.row_totals is None or self.table.is_constant:
            return
        in_table = {count.account_id: count.totals for count in counts}
        accepted = {account_id: in_table.get(account_id, RowTotals()) for account_id in account_ids}
        self.audit = structs.replace(self.audit, row_totals=self.audit.row_totals | accepted)

    @property
    def _current_account_ids(self) -> set[str]:
        """The stream's accounts that this run reads."""
        return {account.id for account in self._sync.connection.accounts_of(self._stream.resource)}

    # The commit.

    def keep_lost_columns(self) -> None:
        """Back up the rows that an `as_written` query's batch replaces, if they hold a field that it no longer selects.

        Its rows have no id, by which a new row could take over an old one's values.
        """
        if not self.table.is_keyed and self.batch.replaced and not self._has_kept_lost_columns:
            self._backup().copy_rows_with_lost_columns(self.batch.replace_condition(self.batch.replaced))
            self._has_kept_lost_columns = True  # a commit that fails is tried again

    def add_records_to(self, commit: Commit) -> None:
        """Add the stream's state as it stands, and its table's record."""
        commit.tables[self.name] = structs.replace(self._record, row_definition=self._row_definition)
        if self._stream.is_incremental:
            state = structs.replace(self._sync.state_of(self.name), row_definition=self._row_definition)
            commit.streams[self._warehouse.label, self.name] = StreamRecord(state, self.audit)

    def start_next_batch(self) -> None:
        self.batch.drop()
        self.batch = Batch(self._warehouse.database, self.table)
