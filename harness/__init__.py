"""Plays Airbyte for the tests and benchmarks: runs the real commands, keeps state, and loads a warehouse."""

from harness.commands import Output, run_command
from harness.connection import Connection
from harness.fields import FIELDS_FILE
from harness.warehouse import Warehouse

__all__ = ["FIELDS_FILE", "Connection", "Output", "Warehouse", "run_command"]
