"""Keep the descriptions of a table and its columns as comments in the warehouse. A user's own comment stays."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from source_google_ads.catalog.descriptions.key import descriptions_key, wording_key
from source_google_ads.catalog.records.layout import FieldTypes
from source_google_ads.catalog.records.packing import digest
from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.warehouse.databases.interface import TABLE, Comments, WarehouseError, WarehouseLost
from source_google_ads.warehouse.records import WrittenComments
from source_google_ads.warehouse.warehouse import Warehouse

_HASH_DIGITS = 8


class WantedComments(NamedTuple):
    """The comments that a table should have. Building them takes time, so a run that has seen `key` does not."""

    key: str
    build: Callable[[], Comments]

    @classmethod
    def of_stream(cls, resource: Resource, field_types: FieldTypes, columns: Collection[str]) -> "WantedComments":
        def build() -> Comments:
            from source_google_ads.catalog.descriptions.streams import describe_stream

            descriptions = describe_stream(resource, field_types, columns)
            return {TABLE: descriptions.table, **descriptions.columns}

        return cls(descriptions_key(resource, field_types, columns), build)

    @classmethod
    def of_own_table(cls, name: str, columns: Collection[str]) -> "WantedComments":
        """`name` is sync_status or sync_runs."""

        def build() -> Comments:
            from source_google_ads.catalog.descriptions.streams import SYNC_RUNS_DESCRIPTIONS, SYNC_STATUS_DESCRIPTIONS

            descriptions = SYNC_STATUS_DESCRIPTIONS if name == SYNC_STATUS else SYNC_RUNS_DESCRIPTIONS
            return {TABLE: descriptions.table} | {column: descriptions.columns[column] for column in columns}

        return cls(wording_key(), build)

    def as_written(self, comments: Comments) -> WrittenComments:
        """Make the record to save once `comments`, which `build` gave, are in the warehouse."""
        return WrittenComments(self.key, sorted({_hash(comment) for comment in comments.values()}))


def update_comments(warehouse: Warehouse, name: str, wanted: WantedComments, last: WrittenComments) -> WrittenComments:
    """Set the comments that are missing, or are ours and outdated. Give the record to save.

    If that fails, the sync goes on, and the next tries again.
    """
    if wanted.key == last.key:
        return last
    comments = wanted.build()
    try:
        stored = warehouse.database.read_comments(name)
        changes = {}
        for column, comment in comments.items():
            may_replace = column not in stored or _hash(stored[column]) in last.hashes
            if may_replace and stored.get(column) != comment:
                changes[column] = comment
        if changes:
            warehouse.database.write_comments(name, changes)
    except WarehouseLost:
        raise
    except WarehouseError as error:
        warehouse.log.warn(f"The descriptions of {name} could not be stored as its comments. {error}")
        return last
    return wanted.as_written(comments)


def _hash(comment: str) -> str:
    return digest(comment)[:_HASH_DIGITS]
