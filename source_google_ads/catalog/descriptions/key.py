"""Tell that descriptions have not changed without building them, or importing what builds them."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

from xxhash import xxh64_hexdigest

from source_google_ads.catalog.records.layout import FieldTypes
from source_google_ads.catalog.records.packing import digest
from source_google_ads.catalog.resources import BUILT_IN
from source_google_ads.catalog.resources.resource import Resource


def descriptions_key(resource: Resource, field_types: FieldTypes, columns: Collection[str]) -> str:
    """Hash all that `describe_stream` depends on, for a stream whose table has these columns."""
    facts = (resource.name, str(resource.query), resource.kind.name, str(resource.period))
    return digest(wording_key(), facts, field_types.types, field_types.splitting_resources, sorted(columns))


@cache
def wording_key() -> str:
    """Hash this folder's files and the streams' names. It is the whole key of sync_status and sync_runs."""
    paths = sorted(path for path in Path(__file__).parent.iterdir() if path.suffix in (".py", ".txt"))
    return digest([xxh64_hexdigest(path.read_bytes()) for path in paths], list(BUILT_IN))
