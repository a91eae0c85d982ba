"""A signal's exception ends a call that the warehouse never answers. The run is then recorded, and its shard freed."""

import base64
import json
import signal
import threading
from contextlib import contextmanager, suppress

import pytest

from dev.stand_ins import bigquery_proxy
from dev.stand_ins.bigquery_proxy import polls_commit, submits_commit, submits_load
from source_google_ads.warehouse.databases.interface import WarehouseError


@contextmanager
def stalling():
    """Yield a fault that stops the run and holds its request. The request arrives late, when the block ends."""
    is_over = threading.Event()
    has_arrived = threading.Event()
    in_time = []

    def stall(request, forward):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        in_time.append(is_over.wait(60))
        try:
            return forward()
        finally:
            has_arrived.set()

    try:
        yield stall
    finally:
        is_over.set()
    assert has_arrived.wait(60)
    assert in_time == [True], "the run waited for the request"


def stop_during(cloud, work):
    """Do as `sync` does, and give the requests from the stop to the end of the connection."""
    database = cloud.database
    with database.lock_shard("1/1"):
        stage = cloud.staged("new")
        with pytest.raises(KeyboardInterrupt):
            work(stage)
        database.is_interrupted = True
        before = len(cloud.proxy.requests)
        stage.drop()
        database.record_failure(f"insert into {database.table('ads')} (id) values ('record')")
    database.close()
    return cloud.proxy.requests[before:]


def assert_is_free(cloud):
    if hasattr(cloud.emulator, "wait_for_jobs"):
        cloud.emulator.wait_for_jobs()
    assert cloud.sql("select count(*) from _google_ads_leases") == [(0,)]


@pytest.mark.parametrize("words", ["put ", "upload", "copy into", "set renewed", "where true", "select * from"])
def test_snowflake(in_snowflake, words):
    with stalling() as stall:
        in_snowflake.proxy.faults[words] = stall
        last_requests = stop_during(in_snowflake, in_snowflake.replace_with)
    assert [request.summary.split()[0] for request in last_requests] == ["login-request", "delete", "insert", "session"]
    assert "rollback" in in_snowflake.proxy.summaries
    assert words == "upload" or "abort-request" in in_snowflake.proxy.summaries
    assert in_snowflake.ids() == ["old", "record"]
    assert_is_free(in_snowflake)


def test_snowflake_between_two_statements(in_snowflake):
    def interrupted():
        yield f"delete from {in_snowflake.database.table('ads')} where true"
        raise KeyboardInterrupt

    stop_during(in_snowflake, lambda stage: in_snowflake.database.commit(interrupted()))
    assert in_snowflake.ids() == ["old", "record"]
    assert_is_free(in_snowflake)


def test_snowflake_while_it_fetches_the_rest_of_a_result(in_snowflake):
    """The stand-in sends every result whole, where Snowflake sends the URLs of a large one's parts."""

    def with_second_part(request, forward):
        reply = json.loads(forward())
        parts.append(base64.b64decode(reply["data"]["rowsetBase64"]))
        sizes = {"rowCount": 1, "uncompressedSize": len(parts[0]), "compressedSize": len(parts[0])}
        reply["data"].update(total=2, chunks=[{"url": f"http://127.0.0.1:{proxy.port}/second-part", **sizes}])
        return json.dumps(reply).encode()

    parts = []
    proxy = in_snowflake.proxy
    with stalling() as stall:
        proxy.faults["select 7"] = with_second_part
        proxy.faults["second-part"] = lambda request, forward: stall(request, parts.pop)
        stop_during(in_snowflake, lambda stage: list(in_snowflake.database.rows("select 7")))
    assert in_snowflake.ids() == ["old", "record"]
    assert_is_free(in_snowflake)


def test_snowflake_while_it_signs_in(in_snowflake):
    with stalling() as stall, pytest.raises(KeyboardInterrupt):
        in_snowflake.proxy.faults["login-request"] = stall
        in_snowflake.connect()


@pytest.mark.parametrize("when", [submits_load, submits_commit, polls_commit])
def test_bigquery(in_bigquery, when):
    proxy = in_bigquery.proxy
    is_applied = when is polls_commit
    with stalling() as stall:
        if is_applied:
            proxy.inject(submits_commit, bigquery_proxy.report_running)
        proxy.inject(when, stall)
        last_requests = stop_during(in_bigquery, in_bigquery.replace_with)
    assert sum(request.submits for request in last_requests) == 1
    assert any(request.path.endswith("/cancel") for request in proxy.requests)
    assert_is_free(in_bigquery)
    assert in_bigquery.ids() == ["new" if is_applied else "old", "record"]


def test_bigquery_while_it_waits_to_retry(in_bigquery, monkeypatch):
    def interrupted_waits(**_):
        raise KeyboardInterrupt
        yield

    monkeypatch.setattr(
        "source_google_ads.warehouse.databases.bigquery.jobs.exponential_sleep_generator", interrupted_waits
    )
    in_bigquery.proxy.inject(submits_commit, bigquery_proxy.conflict)
    # The last job meets a conflict too, as it may with a commit that is still being cancelled.
    in_bigquery.proxy.inject(
        lambda request: request.submits and "record" in (request.job.sql or ""), bigquery_proxy.conflict
    )
    stop_during(in_bigquery, in_bigquery.replace_with)
    assert_is_free(in_bigquery)
    assert in_bigquery.ids() == ["old", "record"]


def test_a_stop_while_the_shard_is_released_still_frees_it(cloud):
    with stalling() as stall:
        with pytest.raises(KeyboardInterrupt), cloud.database.lock_shard("1/1"):
            if hasattr(cloud.proxy, "faults"):
                cloud.proxy.faults["delete"] = stall
            else:
                cloud.proxy.inject(lambda request: request.submits, stall)
        assert_is_free(cloud)


def test_a_stopped_run_that_cannot_be_recorded_still_frees_its_shard(cloud):
    with cloud.database.lock_shard("1/1"):
        cloud.database.is_interrupted = True
        with suppress(WarehouseError):  # on a busy machine, BigQuery's last job is not seen to end
            cloud.database.record_failure(f"insert into {cloud.database.table('missing')} (id) values ('record')")
    assert_is_free(cloud)


def test_a_stopped_run_does_not_wait_for_its_stages_to_be_deleted(in_bigquery):
    stages = [in_bigquery.staged() for _ in range(3)]
    for stage in stages:
        stage.finish()
    is_over = threading.Event()
    deletions = in_bigquery.proxy.inject(
        lambda request: request.method == "DELETE", lambda *_: is_over.wait() and None, times=9
    )
    for stage in stages:
        stage.drop()
    in_bigquery.database.is_interrupted = True
    in_bigquery.database.close()
    is_over.set()
    assert deletions.hits <= 1
