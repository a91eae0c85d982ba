"""BigQuery. Jobs are slow and billed, so tables are read and changed through their metadata wherever it allows."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import ClassVar

from google.auth.credentials import Credentials
from google.cloud.bigquery import Client, SchemaField, Table

from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.databases.bigquery.client import client_of
from source_google_ads.warehouse.databases.bigquery.dataset import Dataset
from source_google_ads.warehouse.databases.bigquery.errors import DRIVER_ERRORS, Failure
from source_google_ads.warehouse.databases.bigquery.jobs import Jobs, tries
from source_google_ads.warehouse.databases.bigquery.stages import STAGE_PREFIX, LoadedStage, QueryStage
from source_google_ads.warehouse.databases.interface import (
    NO_COMMENTS,
    TABLE,
    Columns,
    ColumnType,
    Comments,
    Database,
    Row,
    Stage,
    StoredTable,
    WarehouseError,
    WarehouseLost,
)
from source_google_ads.warehouse.databases.leases import LOST, LeasedDatabase

# How long stages may take to delete, in an ordinary run and in an interrupted one.
_CLEAN_UP_SECONDS = 120
_HASTY_CLEAN_UP_SECONDS = 0.5
# The messages of a commit's assertions, by which their failures are recognised.
_NOT_HELD = "google_ads_shard_not_held"
_APPLIED = "google_ads_commit_applied"
_NOT_WHOLE = "google_ads_stage_not_whole"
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
        self._stages: list[LoadedStage] = []
        self._is_lost = False

    # SQL dialect.

    def table(self, name: str) -> str:
        return ".".join(self.column(part) for part in (self._dataset.project, self.address.schema, name))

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

    def create_table(
        self, name: str, columns: Columns, day: str | None = None, comments: Comments = NO_COMMENTS
    ) -> None:
        if not self._dataset.find_table(name):
            self._refuse_default_expiry()
            self._dataset.create_table(name, self._fields(columns), day, comments)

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

    def read_comments(self, name: str) -> dict[str, str]:
        table = self._dataset.fresh_table(name)
        comments = {TABLE: table.description} | {field.name: field.description for field in table.schema}
        return {column: comment for column, comment in comments.items() if comment}

    def write_comments(self, name: str, comments: Comments) -> None:
        self._dataset.set_descriptions(name, comments)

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

    def run_last_script(self, statements: Sequence[str]) -> None:
        self._jobs.run_last(";\n".join(statements))

    def stage(self, columns: Columns) -> Stage:
        if not self.is_interrupted:
            self._dataset.delete_unwanted_stages(_CLEAN_UP_SECONDS)
        stage = LoadedStage(self._dataset, self._jobs, self.table, self._fields(columns), before_load=self.keep_leases)
        self._stages = [kept for kept in self._stages if not kept.is_dropped]
        self._stages.append(stage)
        return stage

    def stage_query(self, select: str) -> Stage:
        return QueryStage(self._dataset, self._jobs, self.table, select)

    def run_transaction(self, statements: Sequence[str]) -> None:
        if self._is_lost:
            raise WarehouseLost("An earlier commit was given up, so this run writes nothing more.")
        try:
            self._commit(statements)
        except WarehouseLost:
            self._is_lost = True
            raise

    def close(self) -> None:
        with suppress(*DRIVER_ERRORS), closing(self._client):
            self._dataset.delete_unwanted_stages(_HASTY_CLEAN_UP_SECONDS if self.is_interrupted else _CLEAN_UP_SECONDS)

    @property
    def bytes_billed(self) -> int:
        return self._jobs.bytes_billed

    def _commit(self, statements: Sequence[str]) -> None:
        """Run the transaction, and run it again after a transient failure, so that it is applied at most once.

        A script that BigQuery reports as crashed or stopped may have committed first. The commit is then in doubt, and
        each further script starts by asserting that this commit's renewal of the leases is not there yet.
        """
        changes = ";\n".join(statements)
        body = [self.next_renewal(), f"assert {self.renewed_condition} as '{_NOT_HELD}'"]
        # A stage is an ordinary table, which may have changed since it was loaded.
        stages = [stage for stage in self._stages if stage.name in changes]
        if stages:
            body.append(f"assert {' and '.join(stage.whole_condition for stage in stages)} as '{_NOT_WHOLE}'")
        if changes:
            body.append(changes)
        is_in_doubt = False
        for _ in tries():
            failure = self._try_script(body, is_in_doubt=is_in_doubt)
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

    def _try_script(self, body: Sequence[str], is_in_doubt: bool) -> Failure | None:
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
        # BigQuery may call a missing table one that this login may not read.
        is_stage_gone = failure.reason in ("notFound", "accessDenied") and STAGE_PREFIX in failure.message
        if is_stage_gone or _NOT_WHOLE in failure.message:
            error_class = WarehouseLost if is_in_doubt else WarehouseError
            raise error_class(
                "A staging table is gone or does not hold the rows that were sent to it, so no row was replaced. The "
                "next sync tries again."
            )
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


def _fillable_fields(table: Table) -> list[SchemaField]:
    """List the fields that an INSERT can fill, so no generated ones."""
    return [field for field in table.schema if "generatedColumn" not in field.to_api_repr()]


def _quoted(text: str, quote: str) -> str:
    """Put text between quotes, escaping backslashes, that quote and control characters."""
    escaped = text.replace("\\", "\\\\").replace(quote, "\\" + quote)
    return quote + re.sub(r"[\x00-\x1f]", lambda match: f"\\x{ord(match[0]):02x}", escaped) + quote
