"""sync_status: how each account stands in each selected stream."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from airbyte_cdk.models import AirbyteMessage

from source_google_ads.records.columns import DATE, INTEGER, TEXT, TIMESTAMP
from source_google_ads.records.layout import Properties, Writer
from source_google_ads.records.spool import chunk_of
from source_google_ads.resources import SYNC_STATUS
from source_google_ads.state.stored import Position, Status
from source_google_ads.streams.base import NO_STATE, PagedStream
from source_google_ads.streams.polled import PolledStream
from source_google_ads.streams.run import Run
from source_google_ads.streams.standing import status_of
from source_google_ads.timing.days import day_text

_COLUMNS: Properties = {
    "id": {"type": "string"},
    "customer_id": INTEGER,
    "stream": TEXT,
    "status": TEXT,
    "message": TEXT,
    "last_success_at": TIMESTAMP,
    "synced_through": DATE,
}


def status_rows(stream: PolledStream) -> Iterator[dict[str, Any]]:
    run = stream.run
    failed_lookups = run.directory.errors_of(stream.resource)
    dropped = [account_id for account_id in run.directory.dropped if account_id in stream.memory.positions]
    for account_id in dict.fromkeys([*stream.accounts, *failed_lookups, *dropped]):
        position = stream.memory.positions.get(account_id) or Position()
        status, message = position.status, position.message
        # A refusal in a later stream holds for this one too.
        is_listed = account_id in stream.accounts
        error = run.troubles.refusal_of(stream.resource, account_id) if is_listed else failed_lookups.get(account_id)
        if error:
            status, message = status_of(error), error.safe_message
        elif not is_listed:
            status, message = Status.REFUSED, run.directory.dropped[account_id]
        polled_at = datetime.fromtimestamp(position.polled_at, UTC).isoformat() if position.polled_at else None
        yield {
            "id": f"customers/{account_id}|{stream.name}",
            "customer_id": int(account_id),
            "stream": stream.name,
            "status": status,
            "message": message or None,
            "last_success_at": polled_at,
            "synced_through": day_text(position.through) if position.through else None,
        }


class StatusStream(PagedStream):
    def __init__(self, others: Sequence[PolledStream], run: Run) -> None:
        super().__init__(SYNC_STATUS, run)
        self._others = others

    def row_columns(self) -> Properties:
        return _COLUMNS

    def sync(self) -> Iterator[AirbyteMessage]:
        writer = Writer(_COLUMNS, self.selected)
        for stream in self._others:
            if rows := list(status_rows(stream)):
                lines = writer.lines(len(rows), {name: [row[name] for row in rows] for name in _COLUMNS})
                yield self.page(chunk_of(lines, self.stamp()))
        yield self.state_message(NO_STATE)
