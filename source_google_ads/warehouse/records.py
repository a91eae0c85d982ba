"""The records saved in the tables `_google_ads_state` and `_google_ads_tables`. See docs/formats.md."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from source_google_ads.common.problems import ConfigError
from source_google_ads.engine.shared_state import SharedState, read_shared_copy
from source_google_ads.state.positions import Cursor
from source_google_ads.state.saved import SavedState, StreamState
from source_google_ads.warehouse.databases.interface import ColumnType
from source_google_ads.warehouse.loading.row_totals import RowTotals

# Release 0.2.0 saved each stream's SavedState alone, with version 2. Version 4 only adds fields to version 3.
VERSION = 4
# A ledger begins with its checksum.
_CHECKSUM_BYTES = 4


class Audit(msgspec.Struct, omit_defaults=True):
    """What a stream's table should hold of each account, and when that was last checked."""

    # The table's `TableRecord.generation` when these rows were written.
    generation: int = 0
    checked_at: int | None = None
    # A report's first day that was written. Older rows are the user's own, and are not counted.
    first_day: int | None = None
    # None in the state of 0.2.0, which kept none.
    row_totals: dict[str, RowTotals] | None = msgspec.field(default=None, name="tallies")


class StreamRecord(msgspec.Struct):
    """One shard's state of one stream."""

    state: SavedState
    audit: Audit

    @classmethod
    def blank(cls) -> "StreamRecord":
        return cls(SavedState.blank(), Audit(row_totals={}))


class WrittenComments(msgspec.Struct, frozen=True, omit_defaults=True):
    """The comments that `sync` last gave a table."""

    # It changes whenever their wording may have. See `descriptions_key`.
    key: str = ""
    # A hash of each, by which ours are told from a user's own.
    hashes: list[str] = []


class ConnectionRecord(msgspec.Struct, omit_defaults=True):
    """The part of one shard's state that all its streams share."""

    version: int
    shared: SharedState
    # By account, a hash of the account options of the config that last synced it.
    owners: dict[str, str] = {}
    # By that hash: the hashes of the warnings that the config's last run gave.
    warned: dict[str, list[str]] = {}
    # When `verify` last compared anything.
    verified_at: int | None = None
    # The table sync_runs is no stream's, and so has no TableRecord.
    sync_runs_comments: WrittenComments = WrittenComments()


class TableRecord(msgspec.Struct, omit_defaults=True):
    """The record of a table that `sync` made, which all shards share."""

    version: int
    # The type of each column that `sync` has ever filled.
    columns: dict[str, ColumnType]
    # The hash of the custom query that last filled it. See `row_definition_hash`.
    row_definition: str | None = msgspec.field(default=None, name="meaning")
    # Incremented when all its rows have to be read again, so that every shard does so.
    generation: int = 0
    comments: WrittenComments = WrittenComments()


class NewerFormat(ConfigError):
    """A record was written by a later release, so it must not be treated as damaged and overwritten."""


class _StreamRow(msgspec.Struct):
    """A StreamRecord as saved, with checksums in place of its ledgers."""

    version: int
    state: SavedState
    audit: Audit
    ledgers: dict[str, bytes]


class _LedgerRow(msgspec.Struct):
    """An account's ledger. It has a row of its own, since it may be large and seldom changes."""

    version: int
    ledger: bytes


def encode(record: msgspec.Struct) -> str:
    return msgspec.json.encode(record).decode()


def stream_rows(record: StreamRecord) -> Iterator[tuple[str, str]]:
    """Yield a stream's rows for the state table, as (id suffix, JSON). The suffix is empty or `|account`."""
    ledgers = record.state.ledgers
    row = _StreamRow(
        version=VERSION,
        state=msgspec.structs.replace(record.state, ledgers={}),
        audit=record.audit,
        ledgers={account_id: ledger[:_CHECKSUM_BYTES] for account_id, ledger in ledgers.items()},
    )
    yield "", encode(row)
    for account_id, ledger in ledgers.items():
        yield f"|{account_id}", encode(_LedgerRow(VERSION, ledger))


def read_stream(name: str, rows: Mapping[str, str]) -> tuple[StreamRecord, SharedState]:
    """Read a stream's rows, and the shared state that 0.2.0 kept in them. Raise ValueError if they are damaged."""
    document = _document(rows.get("", ""), f"The state of {name}")
    if document.get("version") in (3, VERSION):
        row = msgspec.convert(document, _StreamRow)
        row.state.ledgers |= _read_ledgers(row.ledgers, rows)
        saved = state_for_engine(row.state)
        audit = row.audit
    else:
        # The bare state of release 0.2.0. An empty one must count as damaged, and not as new.
        saved = document or {"version": None}
        audit = Audit()
    try:
        state = StreamState(name, saved, Cursor)
        return StreamRecord(state.saved, audit), read_shared_copy(state)
    except ConfigError as error:
        raise ValueError(error) from None


def _read_ledgers(checksums: Mapping[str, bytes], rows: Mapping[str, str]) -> dict[str, bytes]:
    """Read each account's ledger from its own row, and check that it is the one that the stream's row lists."""
    ledgers = {}
    for account_id, checksum in checksums.items():
        ledger = msgspec.json.decode(rows.get(f"|{account_id}", ""), type=_LedgerRow).ledger
        if ledger[:_CHECKSUM_BYTES] != checksum:
            raise ValueError("a ledger does not match its checksum")
        ledgers[account_id] = ledger
    return ledgers


def state_for_engine(state: SavedState) -> dict[str, Any]:
    """Give a state as the mapping that the engine takes. Bytes stay bytes, which saves encoding the ledgers."""
    document: dict[str, Any] = msgspec.to_builtins(state, builtin_types=[bytes])
    return document


def read_connection(text: str) -> ConnectionRecord:
    return msgspec.convert(_document(text, "The warehouse's state"), ConnectionRecord)


def read_table(name: str, text: str) -> TableRecord:
    document = _document(text, f"The record of the table {name}")
    if not isinstance(document.get("version"), int):
        # Release 0.2.0 saved only the columns.
        document = {"version": VERSION, "columns": document}
    return msgspec.convert(document, TableRecord)


def _document(text: str, description: str) -> dict[str, Any]:
    """Parse a record's JSON, and raise if a later release wrote it."""
    document = msgspec.json.decode(text, type=dict[str, Any])
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise NewerFormat(f"{description} has version {version}, from a newer release of this connector. Upgrade it.")
    return document
