"""Plays Airbyte for the tests and benchmarks: runs the real commands, keeps state, and loads a warehouse."""

from harness.commands import Output, let_time_pass, run_command
from harness.connection import Connection
from harness.fields import FIELDS_FILE
from harness.truth import entities, facts
from harness.warehouse import DELETED_AT, Warehouse

__all__ = [
    "DELETED_AT",
    "FIELDS_FILE",
    "Connection",
    "Output",
    "Warehouse",
    "entities",
    "facts",
    "let_time_pass",
    "run_command",
]
