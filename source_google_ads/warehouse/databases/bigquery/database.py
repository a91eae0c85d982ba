"""BigQuery. Jobs are slow and billed, so tables are read and changed through their metadata wherever it allows."""

import re
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import IO, Any, ClassVar

from google.api_core.exceptions import Forbidden, NotFound, PreconditionFailed
from google.auth.credentials import Credentials
from google.cloud.bigquery import Client, Dataset, DatasetReference, SchemaField, Table, TimePartitioning

from source_google_ads.common.problems import ConfigError
from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.databases.bigquery.client import client_of
from source_google_ads.warehouse.databases.bigquery.errors import (
    DRIVER_ERRORS,
    TIMEOUT_SECONDS,
    Failure,
    explained,
    patiently,
)
from source_google_ads.warehouse.databases.bigquery.jobs import Jobs, attempts
from source_google_ads.warehouse.databases.bigquery.stages import FileStage, TableStage
from source_google_ads.warehouse.databases.interface import (
    Columns,
    ColumnType,
    Database,
    Row,
    Stage,
    StoredTable,
    WarehouseError,
    WarehouseLost,
)
from source_google_ads.warehouse.databases.leases import LOST, LeasedDatabase

_STAGE_HOURS = 24
_NOT_HELD, _APPLIED = "google_ads_shard_not_held", "google_ads_commit_applied"
_ROW_PERMISSIONS = ("bigquery.tables.getData", "bigquery.tables.updateData")
_ONLY_COPY = "The warehouse is the only copy of days that Google no longer has."


def connect(address: Address, credentials: Credentials | None) -> Database:
    return BigQuery(address, client_of(address, credentials))


class BigQuery(LeasedDatabase):
    """One dataset."""

    type_names: ClassVar[Mapping[ColumnType, str]] = {
        ColumnType.TEXT: "STRING",
        ColumnType.INTEGER: "INT64",
        ColumnType.NUMBER: "FLOAT64",
        ColumnType.BOOLEAN: "BOOL",
        ColumnType.DATE: "DATE",
        ColumnType.TIMESTAMP: "TIMESTAMP",
        ColumnType.MONEY: "NUMERIC",  # a cast takes no precision
    }
    # Each commit is billed for every day in the lookback window, so a large poll should fit into one commit.
    commit_seconds = 480
    commit_bytes = 8_000_000_000
    # A transaction may change 100 tables, and a script hold 1 MB, of which a table with 1,000 accounts takes 20 kB.
    commit_tables = 40
    bills_whole_days = True

    def __init__(self, address: Address, client: Client) -> None:
        super().__init__(address)
        self._client, self._reference = client, DatasetReference(client.project, address.schema)
        self._jobs = Jobs(address, client, self._location)
        self._retry_options: dict[str, Any] = {"retry": patiently(), "timeout": TIMEOUT_SECONDS}
        self._found_dataset: Dataset | None = None
        # Each table as it was last described or changed. Its row count is never used.
        self._tables: dict[str, Table] = {}
        self._is_lost = False

    # SQL dialect.

    def table(self, name: str) -> str:
        return ".".join(map(self.column, (self._client.project, self.address.schema, name)))

    def column(self, name: str) -> str:
        return _quoted(name, "`")

    def text(self, value: str) -> str:
        return _quoted(value, "'")

    def epoch_micros(self, timestamp: str) -> str:
        return f"unix_micros({timestamp})"

    # Reading.

    def describe(self, names: Collection[str]) -> dict[str, StoredTable]:
        tables = {name: table for name in names if self._dataset() and (table := self._fetch(name))}
        return {
            name: StoredTable([field.name for field in _fillable(table)], "VIEW" in (table.table_type or ""))
            for name, table in tables.items()
        }

    def is_empty(self, name: str) -> bool:
        table = self._known(name)
        if table.table_type != "TABLE":
            return super().is_empty(name)
        # Listing a row is free, and unlike the row count in the metadata it is never out of date.
        with explained(self.address):
            return not list(self._client.list_rows(table, table.schema[:1], max_results=1, **self._retry_options))

    def rows(self, select: str) -> Iterator[Row]:
        self.keep_leases()
        return self._jobs.query(select)

    # Changing tables.

    def create_schema(self) -> None:
        if not self._dataset():
            dataset = Dataset(self._reference)
            dataset.location = self._client.location or "US"
            with explained(self.address):
                self._client.create_dataset(dataset, exists_ok=True, **self._retry_options)

    def create_table(self, name: str, columns: Columns, day: str | None = None) -> None:
        if not self._fetch(name):
            self._create(name, self._fields(columns), day)

    def create_like(self, name: str, model: str) -> None:
        if self._fetch(name):
            raise WarehouseError(f"The table {name} already exists in {self.address}, schema {self.address.schema}.")
        # Not partitioned, since BigQuery limits the partitions that one statement may write.
        self._create(name, _fillable(self._fresh(model)))

    def add_columns(self, name: str, columns: Columns) -> None:
        for _ in attempts():
            table = self._fresh(name)
            present = {field.name.lower() for field in table.schema}
            if not (added := [field for field in self._fields(columns) if field.name.lower() not in present]):
                return
            table.schema = [*table.schema, *added]
            del self._tables[name]
            # The update is refused if the table has changed since we looked.
            with explained(self.address), suppress(PreconditionFailed):
                self._client.update_table(table, ["schema"], **self._retry_options)
                return
        raise WarehouseError(f"Columns cannot be added to {name}, since something else keeps changing it.")

    def drop_columns(self, name: str, columns: Collection[str]) -> None:
        if columns:
            self._tables.pop(name, None)
            drops = ", ".join(f"drop column if exists {self.column(column)}" for column in columns)
            self._jobs.query(f"alter table {self.table(name)} {drops}")

    def drop_table(self, name: str) -> None:
        self._tables.pop(name, None)
        with explained(self.address):
            self._client.delete_table(self._reference.table(name), not_found_ok=True, **self._retry_options)

    def check_writable(self, name: str) -> None:
        table = self._known(name)
        if table.table_type != "TABLE":
            raise WarehouseError(f"{name} cannot be written, since it is no table but of the type {table.table_type}.")
        expiries = {
            "expiration_timestamp": table.expires,
            "partition_expiration_days": table.time_partitioning and table.time_partitioning.expiration_ms,
        }
        if options := ", ".join(f"{option} = null" for option, value in expiries.items() if value):
            raise WarehouseError(
                f"BigQuery is set to delete rows of {name}. {_ONLY_COPY} "
                f"Run: alter table {self.table(name)} set options ({options})"
            )
        # A login that may not test its permissions may still be able to write.
        with explained(self.address), suppress(Forbidden):
            granted = self._client.test_iam_permissions(table, _ROW_PERMISSIONS, **self._retry_options)
            if lacking := [each for each in _ROW_PERMISSIONS if each not in granted.get("permissions", ())]:
                raise Failure("accessDenied", f"No {' or '.join(lacking)} on {name}.").as_error(self.address)

    # Writing rows.

    def run_script(self, statements: Sequence[str]) -> list[Row]:
        return list(self._jobs.query(";\n".join(statements)))

    def stage(self, columns: Columns) -> Stage:
        name = _stage_name()
        table = Table(self._reference.table(name), self._fields(columns))
        was_sent = exists = False

        def load(file: IO[bytes] | None) -> None:
            nonlocal was_sent, exists
            self.keep_leases()
            if not exists:
                was_sent, table.expires = True, self._jobs.recent_time() + timedelta(hours=_STAGE_HOURS)
                with explained(self.address):
                    self._client.create_table(table, exists_ok=True, **self._retry_options)
                exists = True
            if file:
                self._jobs.load(file, table)

        return FileStage(self.table(name), columns, load, lambda: self._drop_stage(name) if was_sent else None)

    def stage_query(self, select: str) -> Stage:
        name = _stage_name()
        expiry = f"expiration_timestamp = timestamp_add(current_timestamp(), interval {_STAGE_HOURS} hour)"
        self._jobs.query(f"create or replace table {self.table(name)} options ({expiry}) as {select}")
        return TableStage(self.table(name), lambda: self._drop_stage(name))

    def commit(self, statements: Sequence[str]) -> None:
        if self._is_lost:
            raise WarehouseLost("An earlier commit was cut off or given up, so this run writes nothing more.")
        self._is_lost = True  # stays set if the outcome is unknown, as after Ctrl-C
        try:
            self._commit(statements)
        except WarehouseError as error:
            self._is_lost = isinstance(error, WarehouseLost)
            raise
        self._is_lost = False

    def close(self) -> None:
        with suppress(*DRIVER_ERRORS):
            self._client.close()  # type: ignore[no-untyped-call]

    @property
    def bytes_billed(self) -> int:
        return self._jobs.bytes_billed

    def _commit(self, statements: Sequence[str]) -> None:
        body = [self.next_renewal(), f"assert {self.is_renewed} as '{_NOT_HELD}'", *statements]
        is_new = f"assert not ({self.is_renewed}) as '{_APPLIED}'"
        # A script that BigQuery reports as crashed or stopped may have committed first.
        is_in_doubt = False
        for _ in attempts():
            script = ["begin transaction", *[is_new] * is_in_doubt, *body, "commit transaction"]
            try:
                failure = self._jobs.attempt(";\n".join(script))
            except WarehouseError as error:
                raise (WarehouseLost(str(error)) if is_in_doubt or error.is_transient else error) from None
            if not failure or (is_in_doubt and _APPLIED in failure.message):
                return
            if _NOT_HELD in failure.message:
                raise WarehouseLost(LOST)
            is_in_doubt |= failure.leaves_doubt
            if not failure.is_transient or (is_in_doubt and not self._held):
                break
        assert failure
        # A transient fault has been retried for minutes by now. End the run, or each table's commit would wait as long.
        raise failure.as_error(self.address, is_lost=is_in_doubt or failure.is_transient)

    def _dataset(self) -> Dataset | None:
        if not self._found_dataset:
            with explained(self.address), suppress(NotFound):
                found, asked = self._client.get_dataset(self._reference, **self._retry_options), self._client.location
                if asked and asked.lower() != found.location.lower():
                    raise ConfigError(
                        f"The dataset {self.address.schema} is in {found.location}, but the URL has location={asked}. "
                        "A dataset cannot move: leave location out, or choose another --schema."
                    )
                self._found_dataset = found
        return self._found_dataset

    def _location(self) -> str | None:
        location: str | None = (self._dataset() or self._client).location
        return location

    def _fetch(self, name: str) -> Table | None:
        self._tables.pop(name, None)
        with explained(self.address), suppress(NotFound):
            self._tables[name] = self._client.get_table(self._reference.table(name), **self._retry_options)
        return self._tables.get(name)

    def _fresh(self, name: str) -> Table:
        if not (table := self._fetch(name)):
            raise WarehouseError(f"The table {name} does not exist in {self.address}, schema {self.address.schema}.")
        return table

    def _known(self, name: str) -> Table:
        return self._tables.get(name) or self._fresh(name)

    def _fields(self, columns: Columns) -> list[SchemaField]:
        return [
            SchemaField(name, "NUMERIC", precision=24, scale=6)
            if kind is ColumnType.MONEY
            else SchemaField(name, self.type_names[kind])
            for name, kind in columns.items()
        ]

    def _create(self, name: str, fields: Sequence[SchemaField], day: str | None = None) -> None:
        self._refuse_default_expiry()
        table = Table(self._reference.table(name), fields)
        if day:
            table.time_partitioning = TimePartitioning(field=day)
        if any(field.name == "customer_id" for field in fields):
            table.clustering_fields = ["customer_id"]
        with explained(self.address):
            self._tables[name] = self._client.create_table(table, exists_ok=True, **self._retry_options)

    def _refuse_default_expiry(self) -> None:
        """Refuse a default expiry: a new table inherits it, and the run could be killed before removing it."""
        dataset = self._dataset()
        if dataset and (dataset.default_table_expiration_ms or dataset.default_partition_expiration_ms):
            raise WarehouseError(
                f"The dataset {self.address.schema} makes new tables or their partitions expire. {_ONLY_COPY} "
                "If the project has no billing account, link one. Then run: "
                f"alter schema {self.column(dataset.project)}.{self.column(self.address.schema)} "
                "set options (default_table_expiration_days = null, default_partition_expiration_days = null)"
            )

    def _drop_stage(self, name: str) -> None:
        with suppress(*DRIVER_ERRORS):  # it expires by itself
            self._client.delete_table(self._reference.table(name), retry=patiently().with_timeout(5), timeout=10)


def _stage_name() -> str:
    return f"_google_ads_stage_{secrets.token_hex(8)}"


def _fillable(table: Table) -> list[SchemaField]:
    return [field for field in table.schema if "generatedColumn" not in field.to_api_repr()]


def _quoted(text: str, quote: str) -> str:
    escaped = text.replace("\\", "\\\\").replace(quote, "\\" + quote)
    return quote + re.sub(r"[\x00-\x1f]", lambda found: f"\\x{ord(found[0]):02x}", escaped) + quote
