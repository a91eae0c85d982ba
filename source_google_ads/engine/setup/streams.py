"""Open the selected streams: give each its field types, its context and its reader."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from source_google_ads.catalog.gaql.fields import Fields
from source_google_ads.catalog.gaql.renames import column_advice
from source_google_ads.catalog.records.layout import FieldTypes
from source_google_ads.catalog.records.stamps import Stamps
from source_google_ads.catalog.resources.fitting import fitted
from source_google_ads.common.problems import as_source_error
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.events import Selection
from source_google_ads.engine.output import Output
from source_google_ads.engine.running.dispatcher import Dispatcher
from source_google_ads.engine.running.jobs import FIELD_LIST
from source_google_ads.engine.setup.field_types import load_field_types
from source_google_ads.google.accounts.account import NO_ACCOUNT
from source_google_ads.google.api.errors import ApiError, as_api_error
from source_google_ads.google.api.fields import fetch_fields
from source_google_ads.readers import reader_for
from source_google_ads.readers.contract import Reader, StreamContext
from source_google_ads.readers.entities.change_feed import ChangeFeed
from source_google_ads.readers.recordings import Recordings


class OpenStream(NamedTuple):
    """A stream that is ready to be read."""

    context: StreamContext[Any]
    reader: Reader


class SelectedStreams:
    """The streams of one sync: those that could be opened, and why the others could not."""

    def __init__(
        self,
        selections: Sequence[Selection],
        *,
        connection: ConnectionState,
        dispatcher: Dispatcher,
        output: Output,
        feed: ChangeFeed,
        warn: Callable[[str], None],
    ) -> None:
        self._selections = selections
        self._connection = connection
        self._dispatcher = dispatcher
        self._output = output
        self._feed = feed
        self._warn = warn
        # By stream: the error that kept it from opening, or that stopped it afterwards.
        self.unopened: dict[str, Exception] = {}

    def readable(self) -> dict[str, OpenStream]:
        """Give the streams that were opened and have not been stopped since."""
        return {name: stream for name, stream in self.opened.items() if name not in self.unopened}

    def stop(self, name: str, error: Exception) -> None:
        """Ask Google nothing more for a stream, and have it fail with this error."""
        self._connection.policy.rule_out_stream(name, as_api_error(error))
        self.unopened[name] = error

    @cached_property
    def opened(self) -> dict[str, OpenStream]:
        """Open every stream that has not been stopped. This waits for the first use, since it may ask Google."""
        selections = [selection for selection in self._selections if selection.resource.name not in self.unopened]
        resources = [selection.resource for selection in selections]
        types_by_stream = load_field_types(resources, self._connection, self._fetch_fields)
        # The streams that are read together with their history streams.
        names = {resource.name for resource in resources}
        bases = {resource.history_of for resource in resources if resource.history_of and resource.history_of in names}
        recordings = Recordings(bases)

        streams: dict[str, OpenStream] = {}
        for selection in selections:
            name = selection.resource.name
            types = types_by_stream[name]
            if isinstance(types, ApiError):
                self._skip(selection, types)
            elif stream := self._open(self._context_of(selection, types, recordings, streams)):
                streams[name] = stream
                self._warn_of_gone_columns(stream)
        return streams

    def _fetch_fields(self) -> Fields | ApiError:
        return self._dispatcher.gather(FIELD_LIST, {NO_ACCOUNT: fetch_fields})[NO_ACCOUNT.id]

    def _skip(self, selection: Selection, error: ApiError) -> None:
        """Skip a stream that has no field types. An incremental one that only has to wait does not fail."""
        name = selection.resource.name
        self._connection.policy.rule_out_stream(name, error)
        if error.is_fault or not selection.is_incremental:
            self.unopened[name] = error

    def _context_of(
        self, selection: Selection, types: FieldTypes, recordings: Recordings, opened: Mapping[str, OpenStream]
    ) -> StreamContext[Any]:
        resource = fitted(selection.resource, types.splits_by_period)
        states = self._connection.streams
        base = opened.get(resource.history_of or "")
        return StreamContext(
            resource=resource,
            config=self._connection.config,
            state=states[resource.name],
            field_types=types,
            is_incremental=selection.is_incremental,
            selected=selection.columns,
            stamps=Stamps(selection.resource, selection.columns, self._connection.synced_at),
            now=self._connection.now,
            warn=self._warn,
            recordings=recordings,
            replaces_days=self._output.replaces_days,
            base_state=base.context.state if base and _can_serve(base.context, selection) else None,
            is_truncating=selection.is_truncating,
        )

    def _open(self, context: StreamContext[Any]) -> OpenStream | None:
        """Make a stream's reader and get its state ready. If that fails, stop this stream alone."""
        try:
            reader = reader_for(context, self._feed)
            if context.is_incremental:
                self._output.open(context)
        except Exception as error:
            self.stop(context.resource.name, as_source_error(error))
            return None
        return OpenStream(context, reader)

    def _warn_of_gone_columns(self, stream: OpenStream) -> None:
        """Warn of each column that the host selects, and that the stream no longer has."""
        context, reader = stream
        gone = set(context.selected or ()) - {*reader.columns, *context.stamps.columns}
        for column in sorted(gone):
            self._warn(
                f"The column {column} of {context.resource.name} is gone and is no longer filled. "
                f"{column_advice(column)}Refresh the source's schema."
            )


def _can_serve(base: StreamContext[Any], history: Selection) -> bool:
    """Tell whether a stream's reads can serve its history. A report's do not if only the history is refreshed."""
    if not history.resource.is_report_history or not base.is_incremental:
        return True
    return history.is_incremental and (base.is_truncating or not history.is_truncating)
