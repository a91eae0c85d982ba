"""The engine's events as messages of the Airbyte protocol."""

import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import msgspec
from airbyte_cdk.models import (
    AirbyteMessage,
    AirbyteRecordMessage,
    AirbyteStateBlob,
    AirbyteStateMessage,
    AirbyteStateType,
    AirbyteStreamState,
    AirbyteStreamStatus,
    AirbyteStreamStatusReason,
    AirbyteStreamStatusReasonType,
    StreamDescriptor,
    Type,
)
from airbyte_cdk.utils.stream_status_utils import as_airbyte_message as stream_status
from airbyte_protocol_dataclasses.models import AirbyteStreamStatusRateLimitedReason

from source_google_ads.airbyte.failures import traced
from source_google_ads.catalog.records.spool import Chunk
from source_google_ads.engine.events import Checkpoint, Event, RateLimited, StreamEnded, UpsertedRows

_NO_STATE = {"__ab_no_cursor_state_message": True}


@dataclass(kw_only=True)
class RecordBatch(AirbyteMessage):
    """Many records as one message, which the CDK passes along untouched."""

    stream: str
    chunk: Chunk

    def protocol_lines(self) -> bytes:
        """Wrap every row in a RECORD message in one pass. JSON has no raw newlines, so each newline ends a row."""
        head = b'{"type":"RECORD","record":{"stream":%b,"emitted_at":%d,"data":' % (
            msgspec.json.encode(self.stream),
            time.time_ns() // 1_000_000,
        )
        tail = self.chunk.stamp + b"}}}\n"
        return head + memoryview(self.chunk.lines.replace(b"\n", tail + head))[: -len(head)]

    def records(self) -> Iterator[AirbyteMessage]:
        for line in self.protocol_lines().splitlines():
            yield AirbyteMessage(type=Type.RECORD, record=AirbyteRecordMessage(**msgspec.json.decode(line)["record"]))


def messages_of(events: Iterable[Event], streams: Collection[str], sends_pages: bool) -> Iterator[AirbyteMessage]:
    """Translate the events of some streams, and raise the first failure once all have ended."""
    started: set[str] = set()
    running: set[str] = set()
    failures: dict[str, Exception] = {}
    for event in (event for event in events if event.stream in streams):
        stream = StreamDescriptor(name=event.stream)
        if event.stream not in started:
            started.add(event.stream)
            yield stream_status(stream, AirbyteStreamStatus.STARTED)
        if isinstance(event, UpsertedRows):
            if event.stream not in running:
                running.add(event.stream)
                yield stream_status(stream, AirbyteStreamStatus.RUNNING)
            page = RecordBatch(type=Type.RECORD, stream=event.stream, chunk=event.chunk)
            yield from [page] if sends_pages else page.records()
        elif isinstance(event, Checkpoint):
            state = AirbyteStreamState(stream, AirbyteStateBlob(event.state or _NO_STATE))
            yield AirbyteMessage(type=Type.STATE, state=AirbyteStateMessage(AirbyteStateType.STREAM, state))
        elif isinstance(event, RateLimited):
            reset = AirbyteStreamStatusRateLimitedReason(quota_reset=event.until * 1000)
            reason = AirbyteStreamStatusReason(AirbyteStreamStatusReasonType.RATE_LIMITED, reset)
            yield stream_status(stream, AirbyteStreamStatus.RUNNING, [reason])
        elif isinstance(event, StreamEnded):
            yield stream_status(stream, AirbyteStreamStatus.INCOMPLETE if event.error else AirbyteStreamStatus.COMPLETE)
            if event.error and str(event.error) not in failures:
                failures[str(event.error)] = event.error
                yield traced(event.error).as_sanitized_airbyte_message(stream)
    for failure in failures.values():
        raise failure
