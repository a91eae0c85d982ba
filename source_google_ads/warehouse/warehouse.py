"""Open the schema that `sync` maintains, and read and commit one shard's saved state.

The state table has a row for each stream of each shard, with the id `SHARD|STREAM`, and a row for each account's
ledger, `SHARD|STREAM|ACCOUNT`. The *suffix* of an id is what follows the stream: nothing, or `|ACCOUNT`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from google.auth.credentials import Credentials

from source_google_ads.common.log import Log
from source_google_ads.common.stopping import StopRequest
from source_google_ads.config.values import Shard
from source_google_ads.engine.shared_state import SharedState, merged
from source_google_ads.google.accounts.directory import Listing
from source_google_ads.warehouse import records
from source_google_ads.warehouse.address import Address, System
from source_google_ads.warehouse.databases import connect
from source_google_ads.warehouse.databases.interface import TABLE, ColumnType, Database, WarehouseError
from source_google_ads.warehouse.records import ConnectionRecord, NewerFormat, StreamRecord, TableRecord

STATE = "_google_ads_state"
TABLES = "_google_ads_tables"
_COLUMNS = {
    STATE: dict.fromkeys(("id", "shard", "stream", "state"), ColumnType.TEXT),
    TABLES: dict.fromkeys(("name", "types"), ColumnType.TEXT),
}
_COMMENT = "The saved state of source-google-ads. It holds no figures. Back it up with the schema, and do not edit it."
# Used as the stream name in the row that holds a ConnectionRecord.
_CONNECTION = "_connection"

# Rows of the state table: by shard and stream, the JSON in each row by the suffix of its id.
_StateRows = dict[tuple[str, str], dict[str, str]]


@dataclass
class ShardState:
    """All that one shard has saved."""

    connection: ConnectionRecord = field(default_factory=lambda: ConnectionRecord(records.VERSION, SharedState()))
    streams: dict[str, StreamRecord] = field(default_factory=dict)
    # The streams whose states a later release wrote, with the error that says so.
    unreadable: dict[str, NewerFormat] = field(default_factory=dict)
    # The streams whose states cannot be decoded.
    damaged: list[str] = field(default_factory=list)


@dataclass
class Commit:
    """The changes of one transaction, where a record of None is deleted."""

    statements: list[str] = field(default_factory=list)
    # By shard and stream.
    streams: dict[tuple[str, str], StreamRecord | None] = field(default_factory=dict)
    # By shard.
    connections: dict[str, ConnectionRecord | None] = field(default_factory=dict)
    tables: dict[str, TableRecord | None] = field(default_factory=dict)


class Warehouse:
    """The database, with the saved state of one shard and the records of all tables."""

    def __init__(self, database: Database, shard: Shard, locks: ExitStack, log: Log, stop_request: StopRequest) -> None:
        self.database = database
        self.shard = shard
        self.label = label_of(shard)
        self.log = log
        self.stop_request = stop_request
        self._locks = locks
        self.state = ShardState()
        self.tables: dict[str, TableRecord] = {}
        # The labels of all shards that have saved a state.
        self.labels: list[str] = []
        # A hash of each state row that was read or written, so that only changes are written. Keyed as `_StateRows`.
        self._saved_hashes: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)

    @classmethod
    @contextmanager
    def opened(
        cls,
        address: Address,
        shard: Shard,
        credentials: Credentials | None,
        log: Log,
        *,
        stop_request: StopRequest,
        before_creating: Callable[[Database], None] | None = None,
        locks_shard: bool = True,
    ) -> Iterator["Warehouse"]:
        """Connect and read the state. With `locks_shard`, also lock the shard and check that its state is writable.

        A schema that has no state is refused, unless `before_creating` is given and does not raise.
        """
        if not before_creating and address.system is System.DUCKDB and not Path(address.location).exists():
            raise nothing_synced(address)  # connecting would create the file
        with closing(connect(address, credentials)) as database, ExitStack() as locks:
            existing_tables = database.describe(_COLUMNS)
            if not existing_tables:
                if not before_creating:
                    raise nothing_synced(address)
                before_creating(database)
            if locks_shard:
                locks.enter_context(database.lock_shard(label_of(shard)))
                _ensure_state_tables(database, existing_tables)
            elif len(existing_tables) < len(_COLUMNS):
                raise nothing_synced(address)
            warehouse = cls(database, shard, locks, log, stop_request)
            warehouse.read()
            try:
                yield warehouse
            finally:
                stop_request.note_work_over()

    def read(self, of_all_shards: bool = False) -> dict[str, ShardState]:
        """Load `state`, `tables` and `labels` in one query, and give the states that were read, by shard.

        With `of_all_shards`, lock the other shards first and read their states too.
        """
        if of_all_shards:
            for label in set(self.labels) - {self.label}:
                self._locks.enter_context(self.database.lock_shard(label))
        rows = list(self.database.rows(self._select_records(of_all_shards)))
        self.tables = {}
        self.labels = []
        self._saved_hashes.clear()
        # By shard, stream and suffix.
        state_texts: defaultdict[str, dict[str, dict[str, str]]] = defaultdict(dict)
        for kind, label, key, text in rows:
            if kind == "shard" and label:
                self.labels.append(label)
            elif kind == "table" and key:
                self._load_table_record(key, text or "")
            elif kind == "state" and (parts := _stream_and_suffix(key, label)):
                stream, suffix = parts
                state_texts[label].setdefault(stream, {})[suffix] = text or ""
                self._saved_hashes[label, stream][suffix] = hash(text)
        states = {label: _shard_state(texts, self.log) for label, texts in state_texts.items()}
        self.state = states.get(self.label, ShardState())
        return states

    def read_table_record(self, name: str) -> TableRecord | None:
        """Look again for a table's record, which another shard may have written since `read`."""
        select = f"select types from {self.database.table(TABLES)} where name = {self.database.text(name)}"
        for (text,) in list(self.database.rows(select)):
            self._load_table_record(name, text or "")
        return self.tables.get(name)

    def commit(self, commit: Commit) -> None:
        """Run the commit's statements, and write those of its records that have changed, in one transaction."""
        state_rows = _state_rows_of(commit)
        statements = [*commit.statements, *self._table_statements(commit.tables)]
        with ExitStack() as staged:
            statements += self._state_statements(state_rows, staged)
            if statements:
                self.database.commit(statements)
        for (label, stream), texts in state_rows.items():
            self._saved_hashes[label, stream] = {suffix: hash(text) for suffix, text in texts.items()}
        self.tables = {name: record for name, record in (self.tables | commit.tables).items() if record}

    def _select_records(self, of_all_shards: bool) -> str:
        """Build the query for three kinds of row: the states, the labels of all shards, and the tables' records."""
        state_table = self.database.table(STATE)
        shard_filter = "" if of_all_shards else f" where shard = {self.database.text(self.label)}"
        return (
            f"select 'state' as kind, shard, id, state from {state_table}{shard_filter} "
            f"union all select 'shard', shard, '', '' from {state_table} group by shard "
            f"union all select 'table', '', name, types from {self.database.table(TABLES)}"
        )

    def _load_table_record(self, name: str, text: str) -> None:
        """Skip a record that is damaged: `check_is_ours` then recognises the table by its columns."""
        with suppress(ValueError, msgspec.DecodeError):
            self.tables[name] = records.read_table(name, text)

    def _state_statements(self, state_rows: _StateRows, staged: ExitStack) -> list[str]:
        """Stage the state rows that have changed, and build the SQL that writes them. Their stage goes on `staged`."""
        lines = list(self._changed_state_lines(state_rows))
        if not lines:
            return []
        stage = self.database.stage(_COLUMNS[STATE])
        staged.callback(stage.drop)
        for line in lines:
            stage.write(line)
        source = stage.finish()
        target = self.database.table(STATE)
        columns = ", ".join(_COLUMNS[STATE])
        return [
            f"delete from {target} where id in (select id from {source})",
            f"insert into {target} ({columns}) select {columns} from {source} where state is not null",
        ]

    def _changed_state_lines(self, state_rows: _StateRows) -> Iterator[bytes]:
        """Yield a line of JSON for each row that is not as it was saved. A row to delete has a null `state`."""
        for (label, stream), texts in state_rows.items():
            saved_hashes = self._saved_hashes[label, stream]
            for suffix in sorted(texts.keys() | saved_hashes.keys()):
                text = texts.get(suffix)
                if text is None or hash(text) != saved_hashes.get(suffix):
                    row = {"id": f"{label}|{stream}{suffix}", "shard": label, "stream": stream, "state": text}
                    yield msgspec.json.encode(row) + b"\n"

    def _table_statements(self, tables: Mapping[str, TableRecord | None]) -> list[str]:
        """Build the SQL that writes the tables' records that have changed, and deletes those that are None."""
        changed = {name: record for name, record in tables.items() if record != self.tables.get(name)}
        if not changed:
            return []
        target = self.database.table(TABLES)
        names = ", ".join(self.database.text(name) for name in changed)
        statements = [f"delete from {target} where name in ({names})"]
        values = [
            f"({self.database.text(name)}, {self.database.text(records.encode(record))})"
            for name, record in changed.items()
            if record
        ]
        if values:
            statements.append(f"insert into {target} (name, types) values {', '.join(values)}")
        return statements


def nothing_synced(address: Address) -> WarehouseError:
    return WarehouseError(
        f"Nothing has been synced into {address}, schema {address.schema}. "
        "Run sync first. If it loads another warehouse, give the same --to and --schema here."
    )


def connection_records(database: Database) -> list[ConnectionRecord]:
    """Read every shard's record, without reading a stream's state. One that cannot be read is left out."""
    connections = []
    for (text,) in list(database.rows(f"select state from {database.table(STATE)} where stream = '{_CONNECTION}'")):
        with suppress(ValueError, msgspec.DecodeError, NewerFormat):
            connections.append(records.read_connection(text))
    return connections


def account_names(connections: Sequence[ConnectionRecord]) -> dict[str, str]:
    """Give the names of the accounts that any shard has looked up."""
    names: dict[str, str] = {}
    for record in connections:
        for listing in record.shared.directory.values():
            if isinstance(listing, Listing):
                names |= {account.id: account.name for account in listing.accounts if account.name}
    return names


def label_of(shard: Shard) -> str:
    """Give the name under which a shard is locked and its state saved, such as `1/1`."""
    return f"{shard.number}/{shard.total}"


def _ensure_state_tables(database: Database, existing_tables: Collection[str]) -> None:
    """Create the schema and the two tables of records if they are missing, and raise if they cannot be written."""
    if not existing_tables:
        database.create_schema()
    for name, columns in _COLUMNS.items():
        if name not in existing_tables:
            database.create_table(name, columns, comments={TABLE: _COMMENT})
        database.check_writable(name)


def _stream_and_suffix(row_id: str | None, label: str) -> tuple[str, str] | None:
    """Split the id of a shard's state row, or give None if it is not one."""
    if not row_id or not row_id.startswith(f"{label}|"):
        return None
    stream, bar, account_id = row_id.removeprefix(f"{label}|").partition("|")
    return stream, bar + account_id


def _state_rows_of(commit: Commit) -> _StateRows:
    """Encode a commit's stream and connection records. One that is deleted has no rows."""
    rows = {key: dict(records.stream_rows(record)) if record else {} for key, record in commit.streams.items()}
    for label, connection in commit.connections.items():
        rows[label, _CONNECTION] = {"": records.encode(connection)} if connection else {}
    return rows


def _shard_state(texts: Mapping[str, Mapping[str, str]], log: Log) -> ShardState:
    """Decode one shard's state rows, which are given by stream and suffix."""
    state = ShardState()
    # Release 0.2.0 had no connection record, and kept the shared state in each stream's own.
    shared_parts: list[SharedState] = []
    for name in texts.keys() - {_CONNECTION}:
        try:
            state.streams[name], shared = records.read_stream(name, texts[name])
            shared_parts.append(shared)
        except NewerFormat as error:
            state.unreadable[name] = error
        except (ValueError, msgspec.DecodeError):
            state.damaged.append(name)
    state.connection.shared = merged(shared_parts)
    if _CONNECTION in texts:
        try:
            state.connection = records.read_connection(texts[_CONNECTION].get("", ""))
        except (ValueError, msgspec.DecodeError):
            log.warn("The record of the last day's operations is damaged, so the count restarts at 0.")
    return state
