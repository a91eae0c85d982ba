"""The engine's events as messages of the Airbyte protocol."""

import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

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

# What the CDK saves for a full refresh.
_NO_STATE = {"__ab_no_cursor_state_message": True}


@dataclass(kw_only=True)
class RecordBatch(AirbyteMessage):
    """Many records as one message, which the CDK passes along untouched."""

    type: Type = Type.RECORD
    stream: str
    chunk: Chunk

    def protocol_lines(self) -> bytes:
        """Wrap every row in a RECORD message in one pass. JSON has no raw newlines, so each newline ends a row."""
        head = b'{"type":"RECORD","record":{"stream":%b,"emitted_at":%d,"data":' % (
            msgspec.json.encode(self.stream),
            time.time_ns() // 1_000_000,
        )
        tail = self.chunk.stamp + b"}}}\n"
        # The last newline leaves a head with no row after it, which is cut off without a copy.
        return head + memoryview(self.chunk.lines.replace(b"\n", tail + head))[: -len(head)]

    def records(self) -> Iterator[AirbyteMessage]:
        """Yield a message for each row, for a caller that takes no pages."""
        for line in self.protocol_lines().splitlines():
            yield AirbyteMessage(type=Type.RECORD, record=AirbyteRecordMessage(**msgspec.json.decode(line)["record"]))


def messages_of(events: Iterable[Event], streams: Collection[str], sends_pages: bool) -> Iterator[AirbyteMessage]:
    """Translate the events of some streams, and raise the first failure once all have ended."""
    started: set[str] = set()
    running: set[str] = set()
    failures: dict[str, Exception] = {}
    for event in events:
        if event.stream not in streams:
            continue
        stream = StreamDescriptor(name=event.stream)
        if event.stream not in started:
            started.add(event.stream)
            yield stream_status(stream, AirbyteStreamStatus.STARTED)
        if isinstance(event, UpsertedRows) and event.stream not in running:
            running.add(event.stream)
            yield stream_status(stream, AirbyteStreamStatus.RUNNING)

        if not isinstance(event, StreamEnded):
            yield from messages_of_event(event, sends_pages=sends_pages)
        elif event.error is None:
            yield stream_status(stream, AirbyteStreamStatus.COMPLETE)
        else:
            yield stream_status(stream, AirbyteStreamStatus.INCOMPLETE)
            # An error that has ended several streams is reported once.
            if str(event.error) not in failures:
                failures[str(event.error)] = event.error
                yield traced(event.error).as_sanitized_airbyte_message(stream)
    if failures:
        raise next(iter(failures.values()))


def messages_of_event(event: Event, sends_pages: bool) -> Iterator[AirbyteMessage]:
    """Translate rows, a checkpoint or a rate limit. The messages for a stream's start and end are the caller's."""
    if isinstance(event, UpsertedRows):
        page = RecordBatch(stream=event.stream, chunk=event.chunk)
        if sends_pages:
            yield page
        else:
            yield from page.records()
    elif isinstance(event, Checkpoint):
        yield _state_message(event.stream, event.state or _NO_STATE)
    elif isinstance(event, RateLimited):
        reset = AirbyteStreamStatusRateLimitedReason(quota_reset=event.until * 1000)
        reason = AirbyteStreamStatusReason(AirbyteStreamStatusReasonType.RATE_LIMITED, reset)
        yield stream_status(StreamDescriptor(name=event.stream), AirbyteStreamStatus.RUNNING, [reason])


def _state_message(stream: str, state: dict[str, Any]) -> AirbyteMessage:
    stream_state = AirbyteStreamState(StreamDescriptor(name=stream), AirbyteStateBlob(state))
    return AirbyteMessage(type=Type.STATE, state=AirbyteStateMessage(AirbyteStateType.STREAM, stream_state))
