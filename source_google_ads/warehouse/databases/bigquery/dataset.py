"""A dataset's tables, read and changed through BigQuery's metadata, which runs no job and is free."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from google.api_core.exceptions import Forbidden, NotFound, PreconditionFailed
from google.cloud import bigquery
from google.cloud.bigquery import Client, DatasetReference, SchemaField, Table, TimePartitioning

from source_google_ads.common.problems import ConfigError
from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.databases.bigquery.errors import (
    DRIVER_ERRORS,
    TIMEOUT_SECONDS,
    retry_policy,
    translating_errors,
)
from source_google_ads.warehouse.databases.bigquery.jobs import tries
from source_google_ads.warehouse.databases.interface import WarehouseError

_ROW_PERMISSIONS = ("bigquery.tables.getData", "bigquery.tables.updateData")


class Dataset:
    """The dataset that `--schema` names, which may not exist yet."""

    def __init__(self, address: Address, client: Client) -> None:
        self._address = address
        self._client = client
        self._reference = DatasetReference(client.project, address.schema)
        self._retry_options: dict[str, Any] = {"retry": retry_policy(), "timeout": TIMEOUT_SECONDS}
        self._metadata: bigquery.Dataset | None = None
        # Each table as it was last fetched or created. Its row count is never used.
        self._tables: dict[str, Table] = {}

    def metadata(self) -> bigquery.Dataset | None:
        """Fetch the dataset's settings, once, or give None while it does not exist."""
        if not self._metadata:
            with translating_errors(self._address), suppress(NotFound):
                metadata = self._client.get_dataset(self._reference, **self._retry_options)
                self._refuse_other_location(metadata.location)
                self._metadata = metadata
        return self._metadata

    def _refuse_other_location(self, location: str) -> None:
        asked = self._client.location
        if asked and asked.lower() != location.lower():
            raise ConfigError(
                f"The dataset {self._address.schema} is in {location}, but the URL has location={asked}. "
                "A dataset cannot move: leave location out, or choose another --schema."
            )

    def location(self) -> str | None:
        """Give the region in which jobs must run: the dataset's, or the URL's while there is no dataset."""
        metadata = self.metadata()
        location: str | None = metadata.location if metadata else self._client.location
        return location

    def create_unless_exists(self) -> None:
        if not self.metadata():
            dataset = bigquery.Dataset(self._reference)
            dataset.location = self._client.location or "US"
            with translating_errors(self._address):
                self._client.create_dataset(dataset, exists_ok=True, **self._retry_options)

    def find_table(self, name: str) -> Table | None:
        """Fetch a table's description anew, or give None if there is no such table."""
        self.forget_table(name)
        with translating_errors(self._address), suppress(NotFound):
            self._tables[name] = self._client.get_table(self._reference.table(name), **self._retry_options)
        return self._tables.get(name)

    def fresh_table(self, name: str) -> Table:
        """Fetch anew the description of a table that must exist."""
        table = self.find_table(name)
        if not table:
            raise WarehouseError(f"The table {name} does not exist in {self._address}, schema {self._address.schema}.")
        return table

    def cached_table(self, name: str) -> Table:
        """Give the last description of a table that must exist, fetching one only if there is none."""
        return self._tables.get(name) or self.fresh_table(name)

    def forget_table(self, name: str) -> None:
        """Drop a table's cached description, before a change makes it wrong."""
        self._tables.pop(name, None)

    def has_rows(self, table: Table) -> bool:
        # Listing a row is free, and unlike the row count in the metadata it is never out of date.
        with translating_errors(self._address):
            rows = self._client.list_rows(table, table.schema[:1], max_results=1, **self._retry_options)
            return bool(list(rows))

    def lacking_permissions(self, table: Table) -> list[str]:
        """List the permissions to read and change a table's rows that this login is known to lack."""
        with translating_errors(self._address):
            try:
                reply = self._client.test_iam_permissions(table, _ROW_PERMISSIONS, **self._retry_options)
            except Forbidden:  # a login that may not test its permissions may still be able to write
                return []
        granted = reply.get("permissions", ())
        return [permission for permission in _ROW_PERMISSIONS if permission not in granted]

    def create_table(self, name: str, fields: Sequence[SchemaField], day: str | None) -> None:
        """Create a table, partitioned by the column `day` if given, and clustered by customer_id if it has one."""
        table = Table(self._reference.table(name), fields)
        if day:
            table.time_partitioning = TimePartitioning(field=day)
        if any(field.name == "customer_id" for field in fields):
            table.clustering_fields = ["customer_id"]
        with translating_errors(self._address):
            self._tables[name] = self._client.create_table(table, exists_ok=True, **self._retry_options)

    def add_fields(self, name: str, fields: Sequence[SchemaField]) -> None:
        """Add those of these fields that a table lacks."""
        for _ in tries():
            table = self.fresh_table(name)
            present = {field.name.lower() for field in table.schema}
            added = [field for field in fields if field.name.lower() not in present]
            if not added:
                return
            table.schema = [*table.schema, *added]
            self.forget_table(name)
            # The update is refused if the table has changed since we looked. Then look again.
            with translating_errors(self._address), suppress(PreconditionFailed):
                self._client.update_table(table, ["schema"], **self._retry_options)
                return
        raise WarehouseError(f"Columns cannot be added to {name}, since something else keeps changing it.")

    def drop_table(self, name: str) -> None:
        self.forget_table(name)
        with translating_errors(self._address):
            self._client.delete_table(self._reference.table(name), not_found_ok=True, **self._retry_options)

    def define_table(self, name: str, fields: Sequence[SchemaField]) -> Table:
        """Describe a table of this dataset, without creating it."""
        return Table(self._reference.table(name), fields)

    def create_stage(self, table: Table, expires: datetime) -> None:
        table.expires = expires
        with translating_errors(self._address):
            self._client.create_table(table, exists_ok=True, **self._retry_options)

    def drop_stage(self, name: str) -> None:
        """Try briefly to delete a staging table. If that fails, it expires by itself."""
        with suppress(*DRIVER_ERRORS):
            self._client.delete_table(self._reference.table(name), retry=retry_policy().with_timeout(5), timeout=10)
