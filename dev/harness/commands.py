"""Run a command through the connector's entry point, in this process so that its clock can be set."""

import io
import json
import logging
import os
import sys
import tempfile
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from unittest import mock

import msgspec
import time_machine
from airbyte_cdk.entrypoint import AirbyteEntrypoint
from airbyte_cdk.exception_handler import assemble_uncaught_exception
from airbyte_cdk.logger import AirbyteLogFormatter

from source_google_ads import SourceGoogleAds
from source_google_ads.cli.airbyte import PageEntrypoint

_clocks = []


class Output:
    """What a command printed, and what it asked of the sandbox."""

    def __init__(self, text: bytes, failed: bool, requests=()):
        self.text = text
        self.failed = failed
        self.requests = list(requests)

    @cached_property
    def messages(self):
        return msgspec.json.Decoder().decode_lines(self.text)

    def of_type(self, kind, key=None):
        return [message[key or kind.lower()] for message in self.messages if message["type"] == kind]

    def records(self, stream=None):
        """List one stream's records, or those of all but sync_status."""
        return [
            record["data"]
            for record in self.of_type("RECORD")
            if (record["stream"] == stream if stream else record["stream"] != "sync_status")
        ]

    def statuses(self, stream):
        rows = [row for row in self.records("sync_status") if not row.get("_ab_cdc_deleted_at")]
        return {row["customer_id"]: row for row in rows if row["stream"] == stream}

    def queries(self, resource=None):
        searches = [request for request in self.requests if request.kind == "search" and not request.page_token]
        return [request for request in searches if resource in (None, request.resource)]

    @property
    def operations(self):
        return sum(request.operation for request in self.requests)

    @property
    def logs(self):
        return "\n".join(log["message"] for log in self.of_type("LOG"))

    @property
    def warnings(self):
        return "\n".join(log["message"] for log in self.of_type("LOG") if log["level"] == "WARN")

    @property
    def errors(self):
        return [trace["error"] for trace in self.of_type("TRACE") if trace["type"] == "ERROR"]

    @property
    def connection_status(self):
        (status,) = self.of_type("CONNECTION_STATUS", "connectionStatus")
        return status


def run_command(google, command, *, stock_entry_point=False, **files):
    """Run `command` at the sandbox's time; each of `files` (config, catalog, state) is written out as JSON."""
    output, failed, asked_before = io.BytesIO(), False, len(google.requests)
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, google.env),
        mock.patch.object(sys, "excepthook"),
        _clock_at(google.clock.now()),
        _logging_to(output),
    ):
        arguments = [command]
        for name, content in files.items():
            Path(folder, name).write_bytes(
                msgspec.json.encode(content) if name == "catalog" else json.dumps(content).encode()
            )
            arguments += [f"--{name}", str(Path(folder, name))]
        try:
            if stock_entry_point:
                entry_point = AirbyteEntrypoint(SourceGoogleAds())
                for line in entry_point.run(entry_point.parse_args(arguments)):
                    output.write(f"{line}\n".encode())
            else:
                PageEntrypoint(output).execute(arguments)
        except Exception as error:
            failed = True
            trace = assemble_uncaught_exception(type(error), error).as_sanitized_airbyte_message()
            output.write(f"{AirbyteEntrypoint.airbyte_message_to_string(trace)}\n".encode())
    return Output(output.getvalue(), failed, google.requests[asked_before:])


def let_time_pass(**time):
    """Move the clock of the command that is running."""
    _clocks[-1].shift(timedelta(**time))


@contextmanager
def _clock_at(moment):
    with time_machine.travel(moment, tick=False) as clock:
        _clocks.append(clock)
        try:
            yield
        finally:
            _clocks.pop()


@contextmanager
def _logging_to(output):
    class Handler(logging.Handler):
        """Writes log records among the command's other output."""

        def emit(self, record):
            output.write(f"{AirbyteLogFormatter().format(record)}\n".encode())

    with mock.patch.object(logging.getLogger(), "handlers", [Handler()]):
        yield
