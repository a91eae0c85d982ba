"""One connection to a warehouse, through dlt's client for it.

dlt's pipeline is not used. It keeps load packages on the local disk and replays them, and commits each table apart,
whereas rows and state have to be committed together, from any machine.
"""

import secrets
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from dlt.common.libs.pyarrow import get_column_type_from_py_arrow
from dlt.common.schema import Schema

from source_google_ads.problems import SourceError
from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.destinations import Dialect, dialect_of

_WRITERS = {"csv": pyarrow.csv.write_csv, "parquet": pyarrow.parquet.write_table}


class WarehouseError(SourceError):
    """The warehouse cannot be used as it is."""


class Database:
    """Runs SQL in one schema, and fills staging tables from Arrow."""

    def __init__(self, address: Address, dialect: Dialect) -> None:
        self.address, self.dialect = address, dialect
        self._schema = Schema("google_ads")
        settings = dialect.destination.spec()._bind_dataset_name(dialect.temporary_schema or address.schema)
        settings.enable_dataset_name_normalization = False
        self._client = dialect.destination.client(self._schema, settings)
        self._sql = self._client.sql_client

    @classmethod
    @contextmanager
    def connected(cls, address: Address, service_account_key: str | None) -> Iterator["Database"]:
        with ExitStack() as stack:
            with _explained(f"The warehouse {address} cannot be reached. Check that it runs, its address and login."):
                database = cls(address, stack.enter_context(dialect_of(address, service_account_key)))
                database._sql.open_connection()
            stack.callback(database._sql.close_connection)
            for setting in database.dialect.settings:
                database.run(setting)
            yield database

    def run(self, sql: str, *values: object) -> Sequence[Sequence[Any]]:
        with self._reported():
            return self._sql.execute_sql(sql, *values) or []

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._reported(), self._sql.begin_transaction():
            yield

    def column(self, name: str) -> str:
        return str(self._sql.escape_column_name(name))

    def table(self, name: str | None) -> str:
        """Quote a table's full name, or with None the schema's."""
        path = self._sql.make_qualified_table_name_path(
            name, dataset_name=self.address.schema, catalog=self.dialect.catalog
        )
        return ".".join(path)

    def stage(self, name: str) -> str:
        return str(self._sql.make_qualified_table_name(name))

    def key(self, name: str) -> str:
        """Spell a name so that two are equal only if the warehouse takes them for one."""
        capabilities = self._sql.capabilities
        return str(
            capabilities.casefold_identifier(name) if capabilities.has_case_sensitive_identifiers else name.lower()
        )

    def definition(self, field: pa.Field) -> str:
        mapper = self._sql.capabilities.get_type_mapper()
        return f"{self.column(field.name)} {mapper.to_destination_type(_dlt_column(field), {'name': field.name})}"

    def has_schema(self) -> bool:
        with self._reported(), self._sql.with_alternative_dataset_name(self.address.schema):
            return bool(self._sql.has_dataset())

    def create_schema(self) -> None:
        if self.dialect.catalog:
            self.run(f"create schema if not exists {self.table(None)}")
        elif not self.has_schema():
            with self._reported(), self._sql.with_alternative_dataset_name(self.address.schema):
                self._sql.create_dataset()

    def columns_by_table(self) -> dict[str, set[str]]:
        """List the schema's tables and views, by `key`."""
        with self._sql.with_alternative_dataset_name(self.address.schema):
            catalog, schema, _ = self._sql._get_information_schema_components()
            query, values = self._client._get_info_schema_columns_query(catalog, schema, [])
        found: dict[str, set[str]] = {}
        for table, column, *_ in self.run(query, *values):
            found.setdefault(self._stored_key(table), set()).add(self._stored_key(column))
        return found

    def create_stage(self, name: str, fields: Collection[pa.Field]) -> None:
        """Start a staging table empty, whatever a killed sync left under its name."""
        kind = "temporary table" if self.dialect.temporary_schema else "table"
        self.run(f"drop table if exists {self.stage(name)}")
        self.run(f"create {kind} {self.stage(name)} ({', '.join(map(self.definition, fields))})")

    def fill_stage(self, name: str, rows: pa.Table) -> None:
        # Were a column nullable to dlt, it would have PostgreSQL turn empty text into null.
        columns = {field.name: {**_dlt_column(field), "nullable": False} for field in rows.schema}
        table: Any = {"name": name, "columns": columns, "write_disposition": "append"}
        self._schema.tables[name] = table
        load_id, file_format = secrets.token_hex(8), self.dialect.file_format
        with tempfile.TemporaryDirectory(prefix="google-ads-") as folder, self._reported():
            path = str(Path(folder, f"{name}.{load_id}.0.{file_format}"))
            _WRITERS[file_format](rows, path)
            job = self._client.create_load_job(table, path, load_id)
            job.set_run_vars(load_id, self._schema, table)
            # `run_managed` would connect anew, and so lose the session's locks and temporary tables.
            job._job_client = self._client
            job.run()

    def _stored_key(self, name: str) -> str:
        return name if self._sql.capabilities.has_case_sensitive_identifiers else name.lower()

    def _reported(self) -> Any:
        return _explained(
            f"The warehouse {self.address} refused a statement. Check that it has room, that nothing locks its tables, "
            f"and that this login may create and write tables in the schema {self.address.schema}."
        )


def _dlt_column(field: pa.Field) -> dict[str, Any]:
    return {"name": field.name, **get_column_type_from_py_arrow(field.type)}


@contextmanager
def _explained(advice: str) -> Iterator[None]:
    """Each driver has errors of its own, with no common class."""
    try:
        yield
    except SourceError:
        raise
    except Exception as error:
        # A failed rollback would hide the error that called for it.
        cause = error.__context__ if isinstance(error.__context__, WarehouseError) else None
        raise cause or WarehouseError(f"{advice} It said: {' '.join(str(error).split())[:600]}") from None
