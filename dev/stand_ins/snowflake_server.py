"""Serve fakesnow on an inherited socket, until standard input closes. Runs in .venv-snowflake.

Its replies gain the fields that Snowflake sends and version 5 of the connector insists on.
A few of its wrong answers are mended too.
"""

import gc
import os
import socket
import sys
import threading
from importlib import import_module

import pyarrow
import uvicorn
from starlette.responses import JSONResponse

from dev.host.guard import stay_on_loopback
from dev.stand_ins.snowflake_rewrites import speed_up


def _completed_reply(content, **options):
    data = content.get("data") or {}
    if "token" in data:
        data.update(masterToken="made-up-master", validityInSeconds=3600, masterValidityInSeconds=14400, sessionId=1)
    if "stageInfo" in data:
        data.update(overwrite=True, threshold=200 * 2**20)
        data["stageInfo"]["region"] = "made-up"
    return JSONResponse(content, **options)


def _mend_answers():
    """fakesnow sums decimals as doubles, trims spaces whatever it is asked to, and sends a null time as 1970."""
    transforms = import_module("fakesnow.transforms")
    transforms.numeric_agg_implicit_cast = lambda expression: expression
    transforms.trim_cast_varchar = lambda expression: expression
    # It also splits a MERGE into steps that fail on dbt's. DuckDB's own runs instead, and gives no counts.
    transforms.merge = lambda sql: [sql, transforms.SUCCESS_NOP.copy()] if sql.key == "merge" else [sql]
    arrow = import_module("fakesnow.arrow")
    as_struct = arrow.timestamp_to_sf_struct

    def with_nulls(times):
        struct = as_struct(times)
        is_null = pyarrow.array(times.is_null().to_pylist(), pyarrow.bool_())
        return pyarrow.StructArray.from_arrays(struct.flatten(), fields=list(struct.type), mask=is_null)

    arrow.timestamp_to_sf_struct = with_nulls


def _end_with_parent():
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    stay_on_loopback()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    server = import_module("fakesnow.server")  # a function of that name hides the module
    server.JSONResponse = _completed_reply
    _mend_answers()
    speed_up()
    server.shared_fs.duck_conn.execute("set global threads = 1")
    sys.modules["pandas"] = None  # DuckDB would search the disk for it at each parameter
    gc.freeze()
    gc.set_threshold(100_000)  # it keeps every statement's tree, which the collector would rescan
    settings = uvicorn.Config(server.app, log_level="warning", timeout_keep_alive=3600)
    uvicorn.Server(settings).run([socket.socket(fileno=int(sys.argv[1]))])
