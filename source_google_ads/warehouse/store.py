"""A schema that `sync` keeps: which tables are its own, and each shard's state."""

import json
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa

from source_google_ads.config.values import Shard
from source_google_ads.problems import some_of
from source_google_ads.warehouse.address import Address, System
from source_google_ads.warehouse.database import Database, WarehouseError
from source_google_ads.warehouse.handover import State, redealt, with_quota_of
from source_google_ads.warehouse.locks import Locks, locks_of
from source_google_ads.warehouse.staging import Stage, delete_rows_of
from source_google_ads.warehouse.tables import Table

logger = logging.getLogger("airbyte")

_STATES = Table("_google_ads_state", pa.schema(dict.fromkeys(("id", "shard", "stream", "state"), pa.string())))
_OWN_TABLES = Table("_google_ads_tables", pa.schema(dict.fromkeys(("name", "types"), pa.string())))


class Warehouse:
    """One shard's hold on the schema."""

    def __init__(self, database: Database, shard: Shard, locks: Locks) -> None:
        self.database, self.shard, self._locks = database, shard, locks
        self._label = _label(shard)
        self._states, self._own_tables = database.table(_STATES.name), database.table(_OWN_TABLES.name)

    @classmethod
    @contextmanager
    def opened(
        cls, address: Address, shard: Shard, service_account_key: str | None, must_exist: bool = False
    ) -> Iterator["Warehouse"]:
        unsynced = WarehouseError(f"Nothing has been synced into {address}, schema {address.schema}. Run sync first.")
        if must_exist and address.system is System.DUCKDB and not Path(address.location).exists():
            raise unsynced
        with Database.connected(address, service_account_key) as database:
            if must_exist and not (database.has_schema() and database.key(_STATES.name) in database.columns_by_table()):
                raise unsynced
            warehouse = cls(database, shard, locks := locks_of(database))
            with locks.shard(warehouse._label):
                yield warehouse

    def claim(self, streams: Collection[str]) -> None:
        """Prove that these streams' tables can be written, before any quota is spent on them."""
        database = self.database
        with self._locks.turn(), self._locks.impatient():
            database.create_schema()
            present = database.columns_by_table()
            for table in (_STATES, _OWN_TABLES):
                if database.key(table.name) not in present:
                    self._create(table)
            own = self.own_tables()
            if foreign := [name for name in streams if not self._is_free_or_ours(name, own, present)]:
                raise WarehouseError(
                    f"The schema {database.address.schema} has tables that sync did not make, or that have lost "
                    f"columns since: {', '.join(foreign)}. They are untouched. Choose another --schema, or drop them."
                )
            for name in own.keys() - {name for name in own if database.key(name) in present}:
                self._forget(name)  # it was dropped, so its state describes nothing
            for name in (_STATES.name, *(name for name in streams if database.key(name) in present)):
                database.run(f"delete from {database.table(name)} where false")
                database.run(f"insert into {database.table(name)} select * from {database.table(name)} where false")
            Stage(database, _STATES, self.shard).drop()

    def take_over(self) -> None:
        """If the number of shards has changed, deal the old shards' states to all the new ones."""
        with self._locks.turn(), ExitStack() as held:
            labels = [label for (label,) in self.database.run(f"select distinct shard from {self._states}")]
            if all(label.endswith(f"/{self.shard.total}") for label in labels):
                return
            for label in labels:
                held.enter_context(self._locks.shard(label))
            old: defaultdict[str, list[State]] = defaultdict(list)
            for stream, state in self.database.run(f"select stream, state from {self._states}"):
                old[stream].append(json.loads(state))
            stage = self._staged(
                (_label(shard), stream, state)
                for stream, states in old.items()
                for shard, state in redealt(states, self.shard.total).items()
            )
            with self.database.transaction():
                self.database.run(f"delete from {self._states} where true")
                stage.merge()
            stage.drop()
        logger.warning(
            f"These tables were synced as shard {some_of(sorted(labels))}, and are now dealt to {self.shard.total}. "
            "Give every config that number of shards."
        )

    def own_tables(self) -> dict[str, dict[str, str]]:
        """Give the type of each column that `sync` has made, by table."""
        return {
            name: json.loads(types) for name, types in self.database.run(f"select name, types from {self._own_tables}")
        }

    def states(self) -> dict[str, State]:
        rows = self.database.run(f"select stream, state from {self._states} where shard = %s", self._label)
        return {stream: json.loads(state) for stream, state in rows}

    def reset(self, stream: str) -> str:
        """Forget a stream's rows and state together, and say what was done."""
        database, old = self.database, self.states().get(stream)
        kept = {stream: with_quota_of(old)} if old else {}
        with self._merging([], kept):
            delete_rows_of(database, stream, self.shard)
        if self.shard.total > 1:
            return f"Deleted the rows and state that shard {self._label} has in {stream}."
        if database.dialect.views_on_table and database.run(database.dialect.views_on_table, database.table(stream)):
            return f"Emptied {stream} and dropped its state. The table stays, since views depend on it."
        database.run(f"drop table {database.table(stream)}")
        database.run(f"delete from {self._own_tables} where name = %s", stream)
        return f"Dropped {stream} and its state."

    def provide(self, tables: Sequence[Table]) -> None:
        """Create the tables that are new, and add the columns that the others have gained."""
        database = self.database
        with self._locks.turn():
            own, present = self.own_tables(), database.columns_by_table()
            for table in tables:
                target, types = database.table(table.name), {each.name: str(each.type) for each in table.schema}
                if (known := own.get(table.name)) is None:
                    # Claimed first: a claim without its table is forgotten, but a table without one is a stranger's.
                    database.run(f"insert into {self._own_tables} values (%s, %s)", table.name, json.dumps(types))
                    self._create_claimed(table)
                elif ("id" in known) != ("id" in types) or any(
                    known.get(name, kind) != kind for name, kind in types.items()
                ):
                    raise WarehouseError(
                        f"The key or the types of {table.name} have changed since its table was made. Run sync with "
                        f"--reset {table.name}, or drop the table if shards or views share it."
                    )
                elif not types.keys() <= known.keys():
                    for field in table.schema:
                        if database.key(field.name) not in present[database.key(table.name)]:
                            database.run(f"alter table {target} add column {database.definition(field)}")
                    changed = json.dumps(known | types)
                    database.run(f"update {self._own_tables} set types = %s where name = %s", changed, table.name)

    def commit(self, stages: Sequence[Stage], states: Mapping[str, State]) -> None:
        """Merge rows and save states, all or nothing."""
        with self._merging(stages, states):
            pass

    @contextmanager
    def _merging(self, stages: Sequence[Stage], states: Mapping[str, State]) -> Iterator[None]:
        stages = [*stages, self._staged((self._label, stream, state) for stream, state in states.items())]
        with self._locks.turn(), self.database.transaction():
            yield
            for stage in stages:
                stage.merge()
        for stage in stages:
            stage.drop()

    def _staged(self, states: Iterable[tuple[str, str, State]]) -> Stage:
        rows = [
            {"id": f"{label}|{stream}", "shard": label, "stream": stream, "state": json.dumps(state)}
            for label, stream, state in states
        ]
        stage = Stage(self.database, _STATES, self.shard)
        stage.add(pa.Table.from_pylist(rows, _STATES.schema))
        return stage

    def _is_free_or_ours(self, name: str, own: Mapping[str, Collection[str]], present: Mapping[str, set[str]]) -> bool:
        columns = present.get(self.database.key(name))
        return columns is None or (name in own and columns >= set(map(self.database.key, own[name])))

    def _create(self, table: Table) -> None:
        database = self.database
        database.run(f"create table {database.table(table.name)} ({', '.join(map(database.definition, table.schema))})")

    def _create_claimed(self, table: Table) -> None:
        database = self.database
        if not database.dialect.is_row_store:
            self._create(table)
            return
        with database.transaction():
            self._create(table)
            if table.day:
                database.run(f"create index on {database.table(table.name)} ({table.day}, customer_id)")

    def _forget(self, stream: str) -> None:
        run = self.database.run
        for name, state in run(f"select id, state from {self._states} where stream = %s", stream):
            run(
                f"update {self._states} set state = %s where id = %s",
                json.dumps(with_quota_of(json.loads(state))),
                name,
            )
        run(f"delete from {self._own_tables} where name = %s", stream)


def _label(shard: Shard) -> str:
    return f"{shard.number}/{shard.total}"
