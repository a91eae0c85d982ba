"""Open the schema that `sync` maintains, and read and commit one shard's saved state."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from google.auth.credentials import Credentials

from source_google_ads.common.log import Log
from source_google_ads.config.values import Shard
from source_google_ads.engine.shared_state import SharedState, merged
from source_google_ads.google.accounts.directory import Listing
from source_google_ads.warehouse import records
from source_google_ads.warehouse.address import Address, System
from source_google_ads.warehouse.databases import connect
from source_google_ads.warehouse.databases.interface import ColumnType, Database, WarehouseError
from source_google_ads.warehouse.records import ConnectionRecord, NewerFormat, StreamRecord, TableRecord

STATE, TABLES = "_google_ads_state", "_google_ads_tables"
_COLUMNS = {
    STATE: dict.fromkeys(("id", "shard", "stream", "state"), ColumnType.TEXT),
    TABLES: dict.fromkeys(("name", "types"), ColumnType.TEXT),
}
# Used as the stream name in the row that holds a ConnectionRecord.
_CONNECTION = "_connection"


@dataclass
class ShardState:
    """All that one shard has saved."""

    connection: ConnectionRecord = field(default_factory=lambda: ConnectionRecord(records.VERSION, SharedState()))
    streams: dict[str, StreamRecord] = field(default_factory=dict)
    # Why some streams' states cannot be used.
    unreadable: dict[str, NewerFormat] = field(default_factory=dict)
    damaged: list[str] = field(default_factory=list)


@dataclass
class Commit:
    """The changes of one transaction, where a record of None is deleted."""

    statements: list[str] = field(default_factory=list)
    # By shard and stream.
    streams: dict[tuple[str, str], StreamRecord | None] = field(default_factory=dict)
    connections: dict[str, ConnectionRecord | None] = field(default_factory=dict)
    tables: dict[str, TableRecord | None] = field(default_factory=dict)


class Warehouse:
    """The database, with the saved state of one shard and the records of all tables."""

    def __init__(self, database: Database, shard: Shard, held: ExitStack, log: Log) -> None:
        self.log = log
        self.database, self.shard, self.label = database, shard, label_of(shard)
        self._held = held
        self.state = ShardState()
        self.tables: dict[str, TableRecord] = {}
        # The labels of all shards that have saved a state.
        self.labels: list[str] = []
        # A hash of each row that was read or written, by shard and stream, so that only changes are written.
        self._saved: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)

    @classmethod
    @contextmanager
    def opened(
        cls,
        address: Address,
        shard: Shard,
        credentials: Credentials | None,
        log: Log,
        may_create: bool,
        holds: bool = True,
    ) -> Iterator["Warehouse"]:
        """Connect and read the state. With `holds`, also lock the shard and check that its state is writable."""
        unsynced = nothing_synced(address)
        if not may_create and address.system is System.DUCKDB and not Path(address.location).exists():
            raise unsynced
        with closing(connect(address, credentials)) as database, ExitStack() as held:
            present = database.describe(_COLUMNS)
            if not (present or may_create):
                raise unsynced
            if holds:
                held.enter_context(database.hold(label_of(shard)))
                if not present:
                    database.create_schema()
                for name, columns in _COLUMNS.items():
                    if name not in present:
                        database.create_table(name, columns)
                    database.check_writable(name)
            elif len(present) < len(_COLUMNS):
                raise unsynced
            warehouse = cls(database, shard, held, log)
            warehouse.read()
            yield warehouse

    def read(self, of_all_shards: bool = False) -> dict[str, ShardState]:
        """Read the records in one query. With `of_all_shards`, lock the other shards first and read theirs too."""
        database, state = self.database, self.database.table(STATE)
        for label in set(self.labels) - {self.label} if of_all_shards else ():
            self._held.enter_context(database.hold(label))
        own = "" if of_all_shards else f" where shard = {database.text(self.label)}"
        found = database.rows(
            f"select 'state' as kind, shard, id, state from {state}{own} "
            f"union all select 'shard', shard, '', '' from {state} group by shard "
            f"union all select 'table', '', name, types from {database.table(TABLES)}"
        )
        rows: defaultdict[str, defaultdict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
        self.tables, self.labels = {}, []
        self._saved.clear()
        for kind, label, name, text in list(found):
            if kind == "shard" and label:
                self.labels.append(label)
            elif kind == "table" and name:
                with suppress(ValueError, msgspec.DecodeError):  # check_is_ours falls back on the columns
                    self.tables[name] = records.read_table(name, text or "")
            elif kind == "state" and name and name.startswith(f"{label}|"):
                stream, bar, account = name.removeprefix(f"{label}|").partition("|")
                rows[label][stream][bar + account] = text or ""
                self._saved[label, stream][bar + account] = hash(text)
        states = {label: _shard_state(each, self.log) for label, each in rows.items()}
        self.state = states.get(self.label, ShardState())
        return states

    def commit(self, commit: Commit) -> None:
        database, rows = self.database, self._rows_of(commit)
        statements = [*commit.statements, *self._table_statements(commit.tables)]
        with ExitStack() as staged:
            if lines := list(self._changed(rows)):
                stage = database.stage(_COLUMNS[STATE])
                staged.callback(stage.drop)
                for line in lines:
                    stage.write(line)
                source, target, columns = stage.finish(), database.table(STATE), ", ".join(_COLUMNS[STATE])
                statements += [
                    f"delete from {target} where id in (select id from {source})",
                    f"insert into {target} ({columns}) select {columns} from {source} where state is not null",
                ]
            if statements:
                database.commit(statements)
        self._saved |= {key: {end: hash(text) for end, text in each.items()} for key, each in rows.items()}
        self.tables = {name: each for name, each in (self.tables | commit.tables).items() if each}

    def _rows_of(self, commit: Commit) -> dict[tuple[str, str], dict[str, str]]:
        rows = {key: dict(records.stream_rows(each)) if each else {} for key, each in commit.streams.items()}
        for label, record in commit.connections.items():
            rows[label, _CONNECTION] = {"": records.encode(record)} if record else {}
        return rows

    def _changed(self, rows: Mapping[tuple[str, str], Mapping[str, str]]) -> Iterator[bytes]:
        for (label, stream), texts in rows.items():
            saved = self._saved[label, stream]
            for end in sorted(texts.keys() | saved.keys()):
                if end not in texts or hash(texts[end]) != saved.get(end):
                    row = {"id": f"{label}|{stream}{end}", "shard": label, "stream": stream, "state": texts.get(end)}
                    yield msgspec.json.encode(row) + b"\n"

    def _table_statements(self, tables: Mapping[str, TableRecord | None]) -> Sequence[str]:
        text, target = self.database.text, self.database.table(TABLES)
        changed = {name: record for name, record in tables.items() if record != self.tables.get(name)}
        values = [f"({text(name)}, {text(records.encode(each))})" for name, each in changed.items() if each]
        delete = f"delete from {target} where name in ({', '.join(map(text, changed))})"
        insert = f"insert into {target} (name, types) values {', '.join(values)}"
        return [delete] * bool(changed) + [insert] * bool(values)


def nothing_synced(address: Address) -> WarehouseError:
    return WarehouseError(f"Nothing has been synced into {address}, schema {address.schema}. Run sync first.")


def connection_records(database: Database) -> list[ConnectionRecord]:
    """Read every shard's record, without reading a stream's state."""
    found = []
    for (text,) in list(database.rows(f"select state from {database.table(STATE)} where stream = '{_CONNECTION}'")):
        with suppress(ValueError, msgspec.DecodeError, NewerFormat):
            found.append(records.read_connection(text))
    return found


def account_names(connections: Sequence[ConnectionRecord]) -> dict[str, str]:
    """Give the names of the accounts that any shard has looked up."""
    names: dict[str, str] = {}
    for record in connections:
        for listing in record.shared.directory.values():
            if isinstance(listing, Listing):
                names |= {account.id: account.name for account in listing.accounts if account.name}
    return names


def label_of(shard: Shard) -> str:
    return f"{shard.number}/{shard.total}"


def _shard_state(rows: Mapping[str, Mapping[str, str]], log: Log) -> ShardState:
    state, carried = ShardState(), list[SharedState]()
    for name in rows.keys() - {_CONNECTION}:
        try:
            state.streams[name], shared = records.read_stream(name, rows[name])
            carried.append(shared)
        except NewerFormat as error:
            state.unreadable[name] = error
        except (ValueError, msgspec.DecodeError):
            state.damaged.append(name)
    state.connection.shared = merged(carried)
    if _CONNECTION in rows:
        try:
            state.connection = records.read_connection(rows[_CONNECTION].get("", ""))
        except (ValueError, msgspec.DecodeError):
            log.warn("The record of the last day's operations is damaged, so the count restarts at 0.")
    return state
