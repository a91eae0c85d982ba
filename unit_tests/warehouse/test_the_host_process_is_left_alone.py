"""A program that calls `sync` keeps its variables, its logging, its warnings filters and its libraries' settings."""

import io
import json
import logging
import os
import subprocess
import sys
import warnings

import pytest

from source_google_ads.config.default_credentials import DefaultCredentials
from source_google_ads.warehouse.address import read_address
from source_google_ads.warehouse.databases import connect
from source_google_ads.warehouse.databases.bigquery.client import client_of

# It first imports the libraries that add filters and handlers for their own classes and loggers, as any host has.
IMPORT_EVERY_DRIVER = """
import logging, os, sys, warnings
from importlib import import_module

def refuse_sockets(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise RuntimeError(event)

sys.addaudithook(refuse_sockets)
import duckdb, psycopg, requests
from google.cloud.bigquery import client

def snapshot():
    loggers = {"": logging.root, **logging.root.manager.loggerDict}
    settings = {
        name: (logger.level, logger.propagate, [h for h in logger.handlers if type(h) is not logging.NullHandler])
        for name, logger in loggers.items()
        if isinstance(logger, logging.Logger)
    }
    changed = {name: values for name, values in settings.items() if values != (logging.NOTSET, True, [])}
    return dict(os.environ), list(warnings.filters), changed, dict(vars(client))

import backoff  # sets the level of its own logger
before = snapshot()
for driver in ("duckdb", "postgresql", "bigquery.database", "snowflake.database"):
    import_module(f"source_google_ads.warehouse.databases.{driver}")
for was, now in zip(before, snapshot()):
    assert was == now, (was, now)
"""


def test_importing_every_driver_changes_nothing():
    command = [sys.executable, "-c", IMPORT_EVERY_DRIVER]
    environment = {"PYTHONPATH": os.pathsep.join(sys.path), "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true"}
    process = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")


def test_default_credentials_are_found_quietly_and_the_host_hears_google_auth_afterwards(tmp_path, monkeypatch, caplog):
    login = {"type": "authorized_user", "client_id": "id", "client_secret": "made-up-1", "refresh_token": "made-up-2"}
    (tmp_path / "login.json").write_text(json.dumps(login))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "login.json"))
    logger = logging.getLogger("google.auth._default")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    monkeypatch.setattr(logger, "propagate", False)
    filters = list(warnings.filters)

    assert DefaultCredentials("scope").underlying.refresh_token == "made-up-2"
    logger.warning("The host's own.")
    assert caplog.messages == ["The host's own."]
    assert warnings.filters == filters


@pytest.mark.parametrize(("version", "seconds"), [("4.8.1", 0), ("5.4.0", None)])
def test_each_snowflake_connector_is_told_not_to_probe_only_while_it_signs_in(monkeypatch, version, seconds):
    def sign_in(**arguments):
        seen.append((arguments.get("platform_detection_timeout_seconds"), os.environ.get(name)))

    seen = []
    name = "SNOWFLAKE_DISABLE_PLATFORM_DETECTION"
    monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("source_google_ads.warehouse.databases.snowflake.connection.connector.__version__", version)
    monkeypatch.setattr("source_google_ads.warehouse.databases.snowflake.connection.connector.connect", sign_in)
    connect(read_address("snowflake://loader@made-up/ads?token=made-up-token&host=127.0.0.1", "ads"), None).close()
    assert seen == [(seconds, "true")]
    assert name not in os.environ


def test_our_bigquery_client_uploads_in_small_chunks(monkeypatch, requests_mock):
    def take_chunk(request, reply):
        sizes.append(len(request.body))
        if sum(sizes) < size:
            reply.status_code = 308
            reply.headers["range"] = f"bytes=0-{sum(sizes) - 1}"
        return {"jobReference": {"projectId": "ads", "jobId": "load"}, "configuration": {"load": {}}}

    sizes = []
    size = 9 * 2**20
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", "127.0.0.1:1")
    requests_mock.post("/upload/bigquery/v2/projects/ads/jobs", headers={"location": "http://127.0.0.1:1/chunks"})
    requests_mock.put("/chunks", json=take_chunk)
    client = client_of(read_address("bigquery://ads", "ads"), None)
    client.load_table_from_file(io.BytesIO(bytes(size)), "ads.ads.stage", size=size)
    assert sizes == [8 * 2**20, 2**20]
