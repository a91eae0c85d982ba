"""What the syncs have recorded of the accounts, and of the days that they read.

Any of it may be missing. Airbyte keeps no state in the warehouse, an excluded account has no row in sync_status, and
a login may not be allowed to read the state.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.records.packing import unpack
from source_google_ads.catalog.resources import BUILT_IN, SYNC_STATUS
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.commands.report.dimensions import HISTORY
from source_google_ads.commands.report.tables import Tables
from source_google_ads.commands.status.configs import failed_configs, missing_shards, runs_by_config
from source_google_ads.common.days import Span, day_number, joined, without
from source_google_ads.common.schedule import HOUR
from source_google_ads.engine.shared_state import SharedState
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.accounts.directory import Listing
from source_google_ads.state.ledgers.ledger import Ledger
from source_google_ads.state.positions import DailyCursor, Position
from source_google_ads.state.saved import SavedState
from source_google_ads.warehouse.databases.interface import WarehouseError
from source_google_ads.warehouse.loading.ownership import ids_being_read
from source_google_ads.warehouse.records import ConnectionRecord, NewerFormat, read_stream
from source_google_ads.warehouse.tables import SYNC_RUNS, SYNC_RUNS_COLUMNS
from source_google_ads.warehouse.warehouse import STATE, connection_records

BOOKKEEPING_TABLES = ("customer", SYNC_STATUS, SYNC_RUNS, STATE)
# As the default of `status --max-age`.
MAX_AGE = 48 * HOUR
_DEFAULT_WINDOW_DAYS = 30


@dataclass
class Progress:
    """How far one stream has read one account."""

    days: list[Span] = field(default_factory=list)
    # The recent days of which `sync` has written rows. Its ledger forgets older ones.
    days_with_rows: set[int] = field(default_factory=set)
    # When its last poll was, in epoch seconds.
    read_at: int | None = None
    # How far back from then a poll re-reads, since conversions still come in.
    window_days: int = _DEFAULT_WINDOW_DAYS
    # As in sync_status. None if it has no row there, since no config reads it any more.
    status: str | None = None
    message: str = ""
    # The columns that it is read without, since Google refuses or has retired their fields.
    unread_columns: set[str] = field(default_factory=set)

    def add(self, spans: Sequence[Span]) -> None:
        for span in spans:
            self.days = joined(self.days, span)

    def remove(self, spans: Sequence[Span]) -> None:
        for span in spans:
            self.days = without(self.days, span)


class _StreamRow(msgspec.Struct):
    """The part of a stream's row in the state table that has its positions."""

    state: SavedState


class _LedgerRow(msgspec.Struct):
    """An account's row in the state table."""

    ledger: bytes


class _Customer(NamedTuple):
    """A row of the table `customer`, by the names of its columns."""

    customer_id: int
    customer_descriptive_name: str | None
    customer_time_zone: str | None
    customer_currency_code: str | None
    customer_manager: bool | None


class Bookkeeping:
    """The records of the chosen accounts."""

    def __init__(self, tables: Tables, streams: Sequence[str]) -> None:
        """Read them. Of the state, only that of `streams` is read."""
        self._tables = tables
        self._connections: list[ConnectionRecord] = []
        # By stream and account.
        self.progress: defaultdict[str, dict[int, Progress]] = defaultdict(dict)
        self.accounts: dict[int, Account] = {}
        # The accounts that have a name in the table `customer`.
        self.named_ids: set[int] = set()
        # The accounts that have a row in sync_status.
        self.ids_with_status: set[int] = set()
        self._read_statuses()
        if tables.has(STATE):
            with suppress(WarehouseError):
                self._read_state(streams)
        self._read_customers()

    @cached_property
    def ids_being_synced(self) -> frozenset[int]:
        """List the accounts whose spend a config reads, in any stream, or that a config has yet to report on."""
        ids = self._ids_in_configs - self.ids_with_status
        for stream, by_account in self.progress.items():
            if stream == "campaign" or (stream in BUILT_IN and BUILT_IN[stream].kind is Kind.REPORT):
                ids |= {account_id for account_id, progress in by_account.items() if progress.status}
        return frozenset(ids)

    @cached_property
    def _ids_in_configs(self) -> set[int]:
        """List the accounts that `sync` is to read. A run that is killed or narrowed leaves some without a status."""
        if any(record.owners for record in self._connections):
            ids = {account_id for record in self._connections for account_id in ids_being_read(record.owners)}
        elif self._connections:  # only narrowed runs so far, which do not record the config's choice
            ids = {account.id for account in self.accounts.values() if not account.is_closed}
        else:
            ids = set()
        manager_ids = {account.id for account in self.accounts.values() if account.is_manager}
        return {int(account_id) for account_id in ids - manager_ids if self._is_chosen(account_id)}

    @property
    def knows_who_is_synced(self) -> bool:
        """Tell whether the accounts that are being synced can be told from the others."""
        return self._tables.has(SYNC_STATUS) or bool(self._connections)

    def is_former(self, account_id: int) -> bool:
        """Tell whether an account is no longer synced on purpose, as when it is excluded."""
        return (
            self.knows_who_is_synced
            and account_id not in self.ids_being_synced
            and account_id not in self._ids_in_configs
        )

    def progress_of(self, stream: str, account_id: int) -> Progress:
        return self.progress[stream].get(account_id) or Progress()

    def never_synced(self, now: float) -> list[str]:
        """Name the shards and configs whose accounts are not even listed, since they have never succeeded."""
        if not self._tables.has(SYNC_RUNS, "shard", "started_at", "status"):
            return []
        try:
            configs = runs_by_config(self._tables.database, SYNC_RUNS_COLUMNS.keys() & self._tables.columns(SYNC_RUNS))
        except WarehouseError:
            return []
        listed_ids = {account_id for by_account in self.progress.values() for account_id in by_account}
        names = [f"shard {shard}" for shard in missing_shards(configs, listed_ids, MAX_AGE, now)]
        owners = {owner.lstrip("-") for record in self._connections for owner in record.owners.values()}
        for config in failed_configs(configs, MAX_AGE, now):
            if owners and config["config_id"] and config["config_id"] not in owners:
                names.append(f"the config {config['config_file'] or config['config_id']}")
        return list(dict.fromkeys(names))

    def _is_chosen(self, account_id: str) -> bool:
        if not account_id.isdecimal():  # the state has keys that are no account, such as `all`
            return False
        return not self._tables.account_ids or int(account_id) in self._tables.account_ids

    def _select(self, table: str, columns: Sequence[str]) -> Iterator[Sequence[Any]]:
        """Read the chosen accounts' rows, with null for a column that the table lacks. A time comes in epoch micros."""
        tables = self._tables
        if not tables.has(table, "customer_id"):
            return iter(())
        selected = []
        for column in columns:
            if not tables.has(table, column):
                selected.append("null")
            else:
                selected.append(tables.database.epoch_micros(column) if column.endswith("_at") else column)
        condition = f"{tables.of_accounts} and {tables.is_live(table)}"
        return tables.database.rows(f"select {', '.join(selected)} from {tables.name(table)} where {condition}")

    def _read_statuses(self) -> None:
        columns = ("customer_id", "stream", "status", "message", "last_success_at", "synced_from", "synced_through")
        for account_id, stream, status, message, micros, first, last, gaps in self._select(
            SYNC_STATUS, (*columns, "gaps")
        ):
            progress = Progress(status=status, message=message or "")
            if micros is not None:
                progress.read_at = int(micros) // 10**6
            if first and last and first <= last:
                progress.add([Span(_ordinal(first), _ordinal(last))])
            if gaps:
                progress.remove([Span(*map(day_number, gap.split("/"))) for gap in gaps.split(",")])
            self.progress[stream][int(account_id)] = progress
            self.ids_with_status.add(int(account_id))

    def _read_state(self, streams: Sequence[str]) -> None:
        """Add what sync_status does not show: excluded accounts, older spans, and days that were read as empty."""
        database = self._tables.database
        self._connections = connection_records(database)
        shared_states = [record.shared for record in self._connections]
        names = ", ".join(database.text(stream) for stream in streams)
        # Release 0.2.0 has no connection record, and may have saved the accounts in any stream's row.
        of_streams = f"stream in ({names})" if self._connections else "true"
        # A history's ledgers are large, and not needed.
        query = (
            f"select shard, stream, id, state from {database.table(STATE)} where {of_streams} "
            f"and (id = shard || '|' || stream or stream <> '{HISTORY.stream}')"
        )
        for shard, stream, row_id, text in database.rows(query):
            account_id = row_id.removeprefix(f"{shard}|{stream}").removeprefix("|")
            with suppress(ValueError, msgspec.DecodeError, zlib.error, NewerFormat):  # damaged, or a later release's
                if not account_id:
                    saved, shared = _decode_state(stream, text or "")
                    shared_states.append(shared)
                    self._add_positions(stream, saved)
                elif self._is_chosen(account_id):
                    ledger = Ledger(msgspec.json.decode(text or "", type=_LedgerRow).ledger)
                    self._progress_to_fill(stream, account_id).days_with_rows.update(ledger.partitions)
        self._add_accounts(shared_states)

    def _progress_to_fill(self, stream: str, account_id: str) -> Progress:
        return self.progress[stream].setdefault(int(account_id), Progress())

    def _add_positions(self, stream: str, saved: SavedState) -> None:
        retired_fields = saved.field_types.missing if saved.field_types else ()
        for account_id, position in unpack(saved.positions, Position[DailyCursor]).items():
            if self._is_chosen(account_id):
                progress = self._progress_to_fill(stream, account_id)
                _add_cursor(progress, position.cursor)
                progress.unread_columns.update(map(column_name, (*retired_fields, *position.health.refused_fields)))

    def _add_accounts(self, shared_states: Sequence[SharedState]) -> None:
        look_ups = [look_up for shared in shared_states for look_up in shared.directory.values()]
        listings = [look_up for look_up in look_ups if isinstance(look_up, Listing)]
        # The newest word on an account wins.
        for listing in sorted(listings, key=lambda listing: listing.looked_up_at):
            for account in listing.accounts:
                if self._is_chosen(account.id):
                    self.accounts[int(account.id)] = account

    def _read_customers(self) -> None:
        for values in self._select("customer", _Customer._fields):
            row = _Customer(*values)
            account_id = int(row.customer_id)
            listed = self.accounts.get(account_id) or Account(str(account_id), time_zone="")
            self.accounts[account_id] = Account(
                id=listed.id,
                name=row.customer_descriptive_name or listed.name,
                # The directory is looked up hourly, and `customer` daily.
                time_zone=listed.time_zone or row.customer_time_zone or "",
                currency=row.customer_currency_code or listed.currency,
                is_manager=bool(row.customer_manager or listed.is_manager),
            )
            if row.customer_descriptive_name:
                self.named_ids.add(account_id)


def _decode_state(stream: str, text: str) -> tuple[SavedState, SharedState]:
    """Decode a stream's row of the state table. Only that of release 0.2.0 may hold shared state."""
    try:
        return msgspec.json.decode(text, type=_StreamRow).state, SharedState()
    except msgspec.ValidationError:
        record, shared = read_stream(stream, {"": text})
        return record.state, shared


def _add_cursor(progress: Progress, cursor: DailyCursor) -> None:
    progress.add([*cursor.settled, *cursor.days_to_resend, *cursor.to_ask_again])
    progress.remove([*cursor.gaps, *cursor.repairs])
    progress.read_at = progress.read_at or cursor.polled_at
    if cursor.through and cursor.first_polled_day:
        progress.window_days = max(progress.window_days, cursor.through - cursor.first_polled_day)


def _ordinal(day: date | str) -> int:
    """Some of Airbyte's destinations keep a date as text, or as a time."""
    return day_number(str(day)[:10])
