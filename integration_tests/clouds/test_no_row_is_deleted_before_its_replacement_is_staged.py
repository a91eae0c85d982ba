import json
import zlib

import pytest

from dev.stand_ins.bigquery import rejected
from dev.stand_ins.bigquery_proxy import Reply, submits_load
from dev.stand_ins.snowflake_proxy import run_instead
from source_google_ads.warehouse.databases.interface import WarehouseError, WarehouseLost


def assert_replaces_nothing(cloud, stage, message):
    """The loader tries a failed commit again table by table, and other tables must then go on."""
    with cloud.database.lock_shard("1/1"):
        for _ in range(2):
            with pytest.raises(WarehouseError, match=message) as refusal:
                cloud.replace_with(stage)
            assert not isinstance(refusal.value, WarehouseLost)
        assert cloud.ids() == ["old"]
        cloud.replace_with(cloud.staged("later"))
    assert cloud.ids() == ["later"]


def test_a_copy_that_finds_no_file(in_snowflake):
    in_snowflake.proxy.faults["copy into"] = run_instead("select 'Copy executed with 0 files processed.' as status")
    assert_replaces_nothing(in_snowflake, in_snowflake.staged("a", "b"), "took 0 of the 2 rows")


def test_a_copy_that_misses_one_file(in_snowflake, monkeypatch):
    monkeypatch.setattr("source_google_ads.warehouse.databases.snowflake.stage._PIECE_BYTES", 1)
    in_snowflake.proxy.faults["upload"] = lambda request, forward: b""
    assert_replaces_nothing(in_snowflake, in_snowflake.staged("a", "b", "c"), "took 2 of the 3 rows")


def test_a_file_for_snowflake_is_one_gzip_stream(in_snowflake):
    in_snowflake.staged("a", "b").finish()
    (upload,) = [request.body for request in in_snowflake.proxy.requests if request.method == "PUT"]
    assert zlib.decompressobj(wbits=31).decompress(upload) == b'{"id":"a"}\n{"id":"b"}\n'


def test_a_load_that_reports_fewer_rows(in_bigquery):
    def lose_a_row(request, forward):
        job = json.loads(forward(to_end=True).body)
        job["statistics"]["load"]["outputRows"] = "1"
        return Reply(200, json.dumps(job).encode())

    in_bigquery.proxy.inject(submits_load, lose_a_row)
    assert_replaces_nothing(in_bigquery, in_bigquery.staged("a", "b"), "took 1 of the 2 rows")


def test_a_stage_that_loses_a_row_before_the_commit(in_bigquery):
    stage = in_bigquery.staged("a", "b")
    in_bigquery.sql(f"delete from {stage.finish()} where id = 'a'")
    assert_replaces_nothing(in_bigquery, stage, "does not hold the rows")
    assert rejected(in_bigquery.proxy.jobs) == []


def test_a_stage_that_vanishes_before_the_commit(cloud):
    stage = cloud.staged("a")
    cloud.database.run_script([f"drop table {stage.finish()}"])
    assert_replaces_nothing(cloud, stage, "does not exist|does not hold the rows")
