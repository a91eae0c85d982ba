"""The CDK's view of a stream that works in pages."""

import time
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from airbyte_cdk.models import (
    AirbyteMessage,
    AirbyteRecordMessage,
    AirbyteStateBlob,
    AirbyteStateMessage,
    AirbyteStateType,
    AirbyteStream,
    AirbyteStreamState,
    StreamDescriptor,
    Type,
)
from airbyte_cdk.sources.streams import Stream

from source_google_ads.records.columns import TIMESTAMP
from source_google_ads.records.layout import Properties
from source_google_ads.records.spool import Chunk
from source_google_ads.streams.run import Run

DELETED_AT = "_ab_cdc_deleted_at"
NO_STATE = {"__ab_no_cursor_state_message": True}


@dataclass(kw_only=True)
class Page(AirbyteMessage):
    """Many records as one message, which the CDK passes along untouched."""

    stream: str
    chunk: Chunk

    def protocol_lines(self) -> bytes:
        """Wrap every row in its message in one pass: JSON holds no raw newline, so each one ends a row."""
        head = b'{"type":"RECORD","record":{"stream":%b,"emitted_at":%d,"data":' % (
            msgspec.json.encode(self.stream),
            time.time_ns() // 1_000_000,
        )
        tail = self.chunk.stamp + b"}}}\n"
        return head + memoryview(self.chunk.lines.replace(b"\n", tail + head))[: -len(head)]

    def records(self) -> Iterator[AirbyteMessage]:
        for line in self.protocol_lines().splitlines():
            yield AirbyteMessage(type=Type.RECORD, record=AirbyteRecordMessage(**msgspec.json.decode(line)["record"]))


class PagedStream(Stream):
    # The columns that hold one value for many rows, and so are no part of a row's fingerprint.
    stamp_columns: Mapping[str, dict[str, Any]] = {"synced_at": TIMESTAMP, DELETED_AT: TIMESTAMP}

    def __init__(self, name: str, run: Run) -> None:
        self.name = name
        self.run = run
        self.selected = run.selected_columns.get(name)
        self.rows_sent = 0

    @property
    def primary_key(self) -> str | None:
        return "id"

    @property
    def cursor_field(self) -> str | list[str]:
        return "synced_at"

    @abstractmethod
    def row_columns(self) -> Properties: ...

    @abstractmethod
    def sync(self) -> Iterator[AirbyteMessage]:
        """Yield the stream's pages and checkpoints."""

    def get_json_schema(self) -> Mapping[str, Any]:  # type: ignore[override]
        return {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "type": "object",
            "additionalProperties": True,
            "properties": {**self.row_columns(), **self.stamp_columns},
        }

    def as_airbyte_stream(self) -> AirbyteStream:
        stream = super().as_airbyte_stream()
        stream.is_resumable = False  # of a full refresh, which must replace the whole table or nothing
        return stream

    def read(self, *args: Any, **kwargs: Any) -> Iterator[AirbyteMessage]:
        for message in self.sync():
            yield from message.records() if isinstance(message, Page) else [message]

    def read_records(self, *args: Any, **kwargs: Any) -> Iterator[AirbyteMessage]:
        return (message for message in self.read() if message.type is Type.RECORD)

    def stamp(self, revision: int = 0, deleted: bool = False) -> bytes:
        at = self.run.synced_at
        values = {"revision": revision, "fetched_at": at, "synced_at": at, DELETED_AT: at if deleted else None}
        sent = {
            name: values[name]
            for name in self.stamp_columns
            if self.selected is None or name in self.selected or name in ("synced_at", DELETED_AT)
        }
        return b"," + msgspec.json.encode(sent)[1:-1] if sent else b""

    def page(self, chunk: Chunk) -> Page:
        self.rows_sent += chunk.rows
        return Page(type=Type.RECORD, stream=self.name, chunk=chunk)

    def state_message(self, state: Mapping[str, Any]) -> AirbyteMessage:
        stream_state = AirbyteStreamState(StreamDescriptor(name=self.name), AirbyteStateBlob(state))
        return AirbyteMessage(type=Type.STATE, state=AirbyteStateMessage(AirbyteStateType.STREAM, stream_state))
