"""BigQuery. Jobs are slow and billed, so tables are read and changed through their metadata wherever it allows."""

import re
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import IO, ClassVar

from google.auth.credentials import Credentials
from google.cloud.bigquery import Client, SchemaField, Table

from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.databases.bigquery.client import client_of
from source_google_ads.warehouse.databases.bigquery.dataset import Dataset
from source_google_ads.warehouse.databases.bigquery.errors import DRIVER_ERRORS, Failure
from source_google_ads.warehouse.databases.bigquery.jobs import Jobs, tries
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
# The messages of a commit's two assertions, by which their failures are recognised.
_NOT_HELD = "google_ads_shard_not_held"
_APPLIED = "google_ads_commit_applied"
_ONLY_COPY = "The warehouse is the only copy of days that Google no longer has."


def connect(address: Address, credentials: Credentials | None) -> Database:
    return BigQuery(address, client_of(address, credentials))


class BigQuery(LeasedDatabase):
    """A connection to one dataset."""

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
        self._client = client
        self._dataset = Dataset(address, client)
        self._jobs = Jobs(address, client, self._dataset.location)
        self._is_lost = False

    # SQL dialect.

    def table(self, name: str) -> str:
        return ".".join(self.column(part) for part in (self._client.project, self.address.schema, name))

    def column(self, name: str) -> str:
        return _quoted(name, "`")

    def text(self, value: str) -> str:
        return _quoted(value, "'")

    def epoch_micros(self, timestamp: str) -> str:
        return f"unix_micros({timestamp})"

    # Reading.

    def describe(self, names: Collection[str]) -> dict[str, StoredTable]:
        tables = {}
        for name in names:
            table = self._dataset.find_table(name) if self._dataset.metadata() else None
            if table:
                columns = [field.name for field in _fillable_fields(table)]
                tables[name] = StoredTable(columns, is_view="VIEW" in (table.table_type or ""))
        return tables

    def is_empty(self, name: str) -> bool:
        table = self._dataset.cached_table(name)
        if table.table_type != "TABLE":  # only a query can read a view
            return super().is_empty(name)
        return not self._dataset.has_rows(table)

    def rows(self, select: str) -> Iterator[Row]:
        self.keep_leases()
        return self._jobs.query(select)

    # Changing tables.

    def create_schema(self) -> None:
        self._dataset.create_unless_exists()

    def create_table(self, name: str, columns: Columns, day: str | None = None) -> None:
        if not self._dataset.find_table(name):
            self._refuse_default_expiry()
            self._dataset.create_table(name, self._fields(columns), day)

    def create_like(self, name: str, model: str) -> None:
        if self._dataset.find_table(name):
            raise WarehouseError(f"The table {name} already exists in {self.address}, schema {self.address.schema}.")
        fields = _fillable_fields(self._dataset.fresh_table(model))
        self._refuse_default_expiry()
        # Not partitioned, since BigQuery limits the partitions that one statement may write.
        self._dataset.create_table(name, fields, day=None)

    def add_columns(self, name: str, columns: Columns) -> None:
        self._dataset.add_fields(name, self._fields(columns))

    def drop_columns(self, name: str, columns: Collection[str]) -> None:
        if columns:
            self._dataset.forget_table(name)
            drops = ", ".join(f"drop column if exists {self.column(column)}" for column in columns)
            self._jobs.query(f"alter table {self.table(name)} {drops}")

    def drop_table(self, name: str) -> None:
        self._dataset.drop_table(name)

    def check_writable(self, name: str) -> None:
        table = self._dataset.cached_table(name)
        if table.table_type != "TABLE":
            raise WarehouseError(f"{name} cannot be written, since it is no table but of the type {table.table_type}.")
        self._refuse_expiry(name, table)
        if lacking := self._dataset.lacking_permissions(table):
            raise Failure("accessDenied", f"No {' or '.join(lacking)} on {name}.").as_error(self.address)

    # Writing rows.

    def run_script(self, statements: Sequence[str]) -> list[Row]:
        return list(self._jobs.query(";\n".join(statements)))

    def stage(self, columns: Columns) -> Stage:
        name = _stage_name()
        table = self._dataset.define_table(name, self._fields(columns))
        # The table is created at the first load. If that request fails, it may exist all the same.
        may_exist = False
        exists = False

        def load(file: IO[bytes] | None) -> None:
            nonlocal may_exist, exists
            self.keep_leases()
            if not exists:
                expires = self._jobs.recent_time() + timedelta(hours=_STAGE_HOURS)
                may_exist = True
                self._dataset.create_stage(table, expires)
                exists = True
            if file:
                self._jobs.load(file, table)

        def delete() -> None:
            if may_exist:
                self._dataset.drop_stage(name)

        return FileStage(self.table(name), columns, load, delete)

    def stage_query(self, select: str) -> Stage:
        name = _stage_name()
        expiry = f"expiration_timestamp = timestamp_add(current_timestamp(), interval {_STAGE_HOURS} hour)"
        self._jobs.query(f"create or replace table {self.table(name)} options ({expiry}) as {select}")
        return TableStage(self.table(name), lambda: self._dataset.drop_stage(name))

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
        """Run the transaction, and run it again after a transient failure, so that it is applied at most once.

        A script that BigQuery reports as crashed or stopped may have committed first. The commit is then in doubt, and
        each further script starts by asserting that this commit's renewal of the leases is not there yet.
        """
        body = [self.next_renewal(), f"assert {self.renewed_condition} as '{_NOT_HELD}'", *statements]
        is_in_doubt = False
        for _ in tries():
            failure = self._run_transaction(body, is_in_doubt=is_in_doubt)
            if not failure:
                return
            if failure.leaves_doubt:
                is_in_doubt = True
            # Without a lease, nothing would show that an earlier try was applied.
            could_apply_twice = is_in_doubt and not self._held_shards
            if not failure.is_transient or could_apply_twice:
                break
        assert failure
        # A transient fault has been retried for minutes by now. End the run, or each table's commit would wait as long.
        raise failure.as_error(self.address, is_lost=is_in_doubt or failure.is_transient)

    def _run_transaction(self, body: Sequence[str], is_in_doubt: bool) -> Failure | None:
        """Try a commit once. Give None if it is applied, by this try or an earlier one, and else why it failed."""
        script = ["begin transaction"]
        if is_in_doubt:
            script.append(f"assert not ({self.renewed_condition}) as '{_APPLIED}'")
        script += [*body, "commit transaction"]
        try:
            failure = self._jobs.run_once(";\n".join(script))
        except WarehouseError as error:
            if is_in_doubt or error.is_transient:
                raise WarehouseLost(str(error)) from None
            raise
        if not failure or (is_in_doubt and _APPLIED in failure.message):
            return None
        if _NOT_HELD in failure.message:
            raise WarehouseLost(LOST)
        return failure

    def _fields(self, columns: Columns) -> list[SchemaField]:
        fields = []
        for name, column_type in columns.items():
            if column_type is ColumnType.MONEY:
                fields.append(SchemaField(name, "NUMERIC", precision=24, scale=6))
            else:
                fields.append(SchemaField(name, self.type_names[column_type]))
        return fields

    def _refuse_expiry(self, name: str, table: Table) -> None:
        """Raise if the table or its partitions are set to expire, with the SQL that undoes that."""
        resets = []
        if table.expires:
            resets.append("expiration_timestamp = null")
        if table.time_partitioning and table.time_partitioning.expiration_ms:
            resets.append("partition_expiration_days = null")
        if resets:
            raise WarehouseError(
                f"BigQuery is set to delete rows of {name}. {_ONLY_COPY} "
                f"Run: alter table {self.table(name)} set options ({', '.join(resets)})"
            )

    def _refuse_default_expiry(self) -> None:
        """Refuse a default expiry: a new table inherits it, and the run could be killed before removing it."""
        dataset = self._dataset.metadata()
        if dataset and (dataset.default_table_expiration_ms or dataset.default_partition_expiration_ms):
            raise WarehouseError(
                f"The dataset {self.address.schema} makes new tables or their partitions expire. {_ONLY_COPY} "
                "If the project has no billing account, link one. Then run: "
                f"alter schema {self.column(dataset.project)}.{self.column(self.address.schema)} "
                "set options (default_table_expiration_days = null, default_partition_expiration_days = null)"
            )


def _stage_name() -> str:
    return f"_google_ads_stage_{secrets.token_hex(8)}"


def _fillable_fields(table: Table) -> list[SchemaField]:
    """List the fields that an INSERT can fill, so no generated ones."""
    return [field for field in table.schema if "generatedColumn" not in field.to_api_repr()]


def _quoted(text: str, quote: str) -> str:
    """Put text between quotes, escaping backslashes, that quote and control characters."""
    escaped = text.replace("\\", "\\\\").replace(quote, "\\" + quote)
    return quote + re.sub(r"[\x00-\x1f]", lambda match: f"\\x{ord(match[0]):02x}", escaped) + quote
