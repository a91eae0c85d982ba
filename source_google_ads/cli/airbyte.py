"""The Airbyte entry point. Unlike the CDK's, it writes a whole page of records at once."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import msgspec
from airbyte_cdk.entrypoint import AirbyteEntrypoint
from airbyte_cdk.logger import PRINT_BUFFER
from airbyte_cdk.models import AirbyteMessage, AirbyteMessageSerializer, AirbyteStateStats, ConnectorSpecification

from source_google_ads.airbyte.failures import tracing
from source_google_ads.airbyte.log import AIRBYTE_LOG
from source_google_ads.airbyte.messages import RecordBatch
from source_google_ads.common.debugging import debugging_to
from source_google_ads.source import SourceGoogleAds


class PageEntrypoint(AirbyteEntrypoint):
    """The four commands of the Airbyte protocol."""

    def __init__(self, output: BinaryIO) -> None:
        super().__init__(SourceGoogleAds(sends_pages=True))
        self._output = output

    def execute(self, arguments: Sequence[str]) -> None:
        """Run a command, and write its messages."""
        with debugging_to(AIRBYTE_LOG.info):
            for message in self.run(self.parse_args(list(arguments))):
                self._write(f"{message}\n".encode())

    @staticmethod
    def validate_connection(source_spec: ConnectorSpecification, config: Any) -> None:
        """Skip the CDK's validation. The source reports all problems at once, and prints no secrets."""

    def read(
        self, source_spec: ConnectorSpecification, config: Any, catalog: Any, state: list[Any]
    ) -> Iterator[AirbyteMessage]:
        self.set_up_secret_filter(config, source_spec.connectionSpecification)
        with tracing():
            yield from self._write_pages_and_states(self.source.read(self.logger, config, catalog, state))

    def _write_pages_and_states(self, messages: Iterable[AirbyteMessage]) -> Iterator[AirbyteMessage]:
        """Write the pages and the states, and yield the other messages."""
        rows_since_checkpoint: Counter[str] = Counter()
        for message in messages:
            if isinstance(message, RecordBatch):
                rows_since_checkpoint[message.stream] += message.chunk.rows
                self._write(message.protocol_lines())
            elif message.state and message.state.stream:
                rows = rows_since_checkpoint.pop(message.state.stream.stream_descriptor.name, 0)
                message.state.sourceStats = AirbyteStateStats(recordCount=float(rows))
                # Write it directly: the CDK would make 4 more copies of a state that can be megabytes.
                self._write(msgspec.json.encode(AirbyteMessageSerializer.dump(message)), b"\n")
            else:
                yield message

    def _write(self, *parts: bytes) -> None:
        # Logs from any thread go through this buffer, and must not land inside a line.
        with PRINT_BUFFER.lock:
            PRINT_BUFFER.flush()
            self._output.writelines(parts)
            self._output.flush()


def run() -> None:
    """Run the command that the process's arguments name, on standard output."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    PRINT_BUFFER.flush_interval = 0
    PageEntrypoint(sys.stdout.buffer).execute(sys.argv[1:])
