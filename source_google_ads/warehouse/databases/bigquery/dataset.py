"""A dataset's tables, read and changed through BigQuery's metadata, which runs no job and is free."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from google.api_core.exceptions import Forbidden, NotFound, PreconditionFailed
from google.cloud import bigquery
from google.cloud.bigquery import Client, DatasetReference, SchemaField, Table, TimePartitioning

from source_google_ads.common.problems import ConfigError
from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.databases.bigquery.client import project_of
from source_google_ads.warehouse.databases.bigquery.errors import (
    DRIVER_ERRORS,
    TIMEOUT_SECONDS,
    retry_policy,
    translating_errors,
)
from source_google_ads.warehouse.databases.bigquery.jobs import tries
from source_google_ads.warehouse.databases.interface import NO_COMMENTS, TABLE, Comments, WarehouseError

_ROW_PERMISSIONS = ("bigquery.tables.getData", "bigquery.tables.updateData")
# The most characters that BigQuery takes in a description.
_LONGEST_OF_COLUMN = 1024
_LONGEST_OF_TABLE = 16_384


class Dataset:
    """The dataset that `--schema` names, which may not exist yet."""

    def __init__(self, address: Address, client: Client) -> None:
        self.project = project_of(address)
        # Staging tables that are no longer needed. A request deletes only one, so it is put off until there is time.
        self.unwanted_stages: set[str] = set()
        self._address = address
        self._client = client
        self._reference = DatasetReference(self.project, address.schema)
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

    def create_table(
        self, name: str, fields: Sequence[SchemaField], day: str | None, comments: Comments = NO_COMMENTS
    ) -> None:
        """Create a table, partitioned by the column `day` if given, and clustered by customer_id if it has one."""
        table = Table(self._reference.table(name), fields)
        _describe(table, comments)
        if day:
            table.time_partitioning = TimePartitioning(field=day)
        if any(field.name == "customer_id" for field in fields):
            table.clustering_fields = ["customer_id"]
        with translating_errors(self._address):
            self._tables[name] = self._client.create_table(table, exists_ok=True, **self._retry_options)

    def add_fields(self, name: str, fields: Sequence[SchemaField]) -> None:
        """Add those of these fields that a table lacks."""

        def add(table: Table) -> list[str]:
            present = {field.name.lower() for field in table.schema}
            added = [field for field in fields if field.name.lower() not in present]
            table.schema = [*table.schema, *added]
            return ["schema"] if added else []

        self._update(name, add)

    def set_descriptions(self, name: str, comments: Comments) -> None:
        self._update(name, lambda table: _describe(table, comments))

    def _update(self, name: str, change: Callable[[Table], list[str]]) -> None:
        """Update a table in one request, if `change` names any properties that it has changed."""
        for _ in tries():
            table = self.fresh_table(name)
            self.forget_table(name)
            properties = change(table)
            if not properties:
                return
            # The update is refused if the table has changed since we looked. Then look again.
            with translating_errors(self._address), suppress(PreconditionFailed):
                self._client.update_table(table, properties, **self._retry_options)
                return
        raise WarehouseError(f"The columns of {name} cannot be changed, since something else keeps changing it.")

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

    def delete_unwanted_stages(self, seconds: float) -> None:
        """Delete as many as can be in this time. The rest expire by themselves."""
        deadline = time.monotonic() + seconds
        while self.unwanted_stages and (seconds_left := deadline - time.monotonic()) > 0:
            stage = self._reference.table(self.unwanted_stages.pop())
            retry = retry_policy().with_timeout(min(seconds_left, 5))
            with suppress(*DRIVER_ERRORS):
                self._client.delete_table(stage, retry=retry, timeout=min(seconds_left, 10))


def _describe(table: Table, comments: Comments) -> list[str]:
    """Put comments into a table's descriptions, keeping all else of its fields, and list the changed properties."""
    changed = []
    by_column = {name.lower(): comment[:_LONGEST_OF_COLUMN] for name, comment in comments.items()}
    fields = []
    for field in table.schema:
        description = by_column.get(field.name.lower(), field.description or "")
        if description == (field.description or ""):
            fields.append(field)
        else:
            fields.append(SchemaField.from_api_repr(field.to_api_repr() | {"description": description}))
            changed = ["schema"]
    table.schema = fields
    if TABLE in comments and comments[TABLE][:_LONGEST_OF_TABLE] != (table.description or ""):
        table.description = comments[TABLE][:_LONGEST_OF_TABLE]
        changed.append("description")
    return changed
