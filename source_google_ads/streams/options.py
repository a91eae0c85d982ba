"""What a configured catalog asks of one stream."""

from typing import NamedTuple

from airbyte_cdk.models import ConfiguredAirbyteStream, DestinationSyncMode, SyncMode


class ReadOptions(NamedTuple):
    """How one stream is to be read."""

    is_incremental: bool
    # The columns that the user has selected. None stands for all.
    columns: set[str] | None = None
    # The platform will replace the table with what the stream sends, if the job succeeds.
    is_truncating: bool = False
    # The CDK's `read` is taking the catalog's streams one by one, so this one cannot know how the others go.
    is_part_of_job: bool = False

    @classmethod
    def of(cls, configured: ConfiguredAirbyteStream) -> "ReadOptions":
        columns = set(configured.stream.json_schema.get("properties") or ())
        return cls(
            is_incremental=configured.sync_mode is SyncMode.incremental,
            columns=columns or None,
            is_truncating=bool(configured.minimum_generation_id) and not _is_from_pyairbyte(configured),
        )

    @property
    def is_incremental_refresh(self) -> bool:
        """Tell whether it is "Refresh and remove records" of an incremental stream, which is owed until it ends."""
        return self.is_incremental and self.is_truncating


def _is_from_pyairbyte(configured: ConfiguredAirbyteStream) -> bool:
    """PyAirbyte gives every stream these values at every sync, whatever it does with the table."""
    return (
        configured.minimum_generation_id == 1
        and configured.sync_id == 1
        and configured.destination_sync_mode is DestinationSyncMode.overwrite
    )
