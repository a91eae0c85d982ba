"""Serve local-bigquery's REST API on an inherited socket, until standard input closes. Runs in .venv-bigquery."""

import gc
import os
import re
import socket
import sys
import threading

import uvicorn
from local_bigquery import app
from local_bigquery.engine import database
from local_bigquery.errors import BigQueryError
from local_bigquery.jobs import query

from dev.host.guard import stay_on_loopback
from dev.stand_ins.bigquery_catalog import speed_up

_execute = query.execute
_changing = threading.Lock()


def _execute_in_turn(cursor, project, job, config, *more, **options):
    """As in BigQuery, a transaction that meets another change is cancelled, and other DML waits. Here all meet."""
    if not (verb := re.match(r"\s*(begin|delete|insert|merge|update)\b", config.query.lower())):
        return _execute(cursor, project, job, config, *more, **options)
    if not _changing.acquire(blocking=verb[1] != "begin"):
        raise BigQueryError("invalidQuery", "Query error: Transaction is aborted due to concurrent update.")
    try:
        return _execute(cursor, project, job, config, *more, **options)
    finally:
        _changing.release()


def _end_with_parent():
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    stay_on_loopback()
    speed_up()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    database.execute("set global autoinstall_known_extensions = false; set global threads = 1")
    query.execute = _execute_in_turn
    gc.freeze()
    gc.set_threshold(100_000)
    settings = uvicorn.Config(app, log_level="warning", timeout_keep_alive=3600)
    uvicorn.Server(settings).run([socket.socket(fileno=int(sys.argv[1]))])
