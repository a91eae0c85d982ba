"""Two threads of one process never have the same DuckDB file open, since each would delete the other's stages."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest

from source_google_ads.warehouse.address import read_address
from source_google_ads.warehouse.databases import connect
from source_google_ads.warehouse.databases.interface import ColumnType, WarehouseLost


def opened(path):
    return closing(connect(read_address(str(path), "ads"), None))


def open_and_close(path):
    with opened(path):
        pass


def test_a_thread_waits_for_the_same_file_but_not_for_another(tmp_path):
    with ThreadPoolExecutor() as threads:
        with opened(tmp_path / "a.duckdb") as database:
            stage = database.stage({"id": ColumnType.INTEGER})
            stage.write(b'{"id":1}\n')
            same_file = threads.submit(open_and_close, tmp_path / "a.duckdb")
            threads.submit(open_and_close, tmp_path / "b.duckdb").result(timeout=60)
            assert not wait([same_file], timeout=0.1).done
            assert list(database.rows(f"select id from {stage.finish()}")) == [(1,)]
        same_file.result(timeout=60)


def test_a_file_that_cannot_be_opened_keeps_no_thread_waiting(tmp_path):
    path = tmp_path / "a.duckdb"
    path.write_bytes(b"12345678DUCK, and then damaged")
    with pytest.raises(WarehouseLost):
        open_and_close(path)
    path.unlink()
    with ThreadPoolExecutor() as threads:
        threads.submit(open_and_close, path).result(timeout=60)
