"""Every table and column has its description as a comment, and a user's own comment stays."""

from contextlib import closing

import pytest

from dev.harness import facts
from dev.sandbox import seed_account
from source_google_ads.catalog.descriptions import streams
from source_google_ads.warehouse.address import read_address
from source_google_ads.warehouse.databases import connect
from source_google_ads.warehouse.databases.duckdb import DuckDb
from source_google_ads.warehouse.databases.interface import TABLE, WarehouseError
from source_google_ads.warehouse.loading import comments

REPORT = "campaign_performance"


@pytest.fixture
def account(google):
    return seed_account(google.add_account(1112223333), days=2, full=False)


def opened(user):
    return closing(connect(read_address(str(user.to), user.target["schema"]), None))


def comments_of(user, table):
    with opened(user) as database:
        return database.read_comments(table)


def assert_all_described(user, *tables):
    with opened(user) as database:
        for table, stored in database.describe(tables).items():
            assert database.read_comments(table).keys() == {TABLE, *stored.columns}, table


def reword(monkeypatch):
    """Play a later release, whose descriptions all differ."""
    monkeypatch.setattr(streams, "_within_limit", lambda text: f"New. {text}"[: streams.LONGEST])
    monkeypatch.setattr(comments, "descriptions_key", lambda *_: "later")


def test_snowflake_gets_comments(account, on_snowflake):
    """Its emulator keeps only a table's. The driver's tests have the columns'."""
    on_snowflake.configure(account, REPORT)
    assert on_snowflake.sync().errors == ""
    assert "campaign" in comments_of(on_snowflake, REPORT)[TABLE]


@pytest.mark.parametrize("warehouse", ["duckdb", "postgres", "bigquery"])
def test_comments_follow_the_descriptions_and_spare_the_users_own(request, account, warehouse, monkeypatch):
    user = request.getfixturevalue(f"on_{warehouse}")
    user.configure(account, REPORT)
    user.sync()
    assert_all_described(user, REPORT, "sync_status", "sync_runs")
    assert "micros" in comments_of(user, REPORT)["metrics_average_cpc"]

    with opened(user) as database:
        database.write_comments(REPORT, {"metrics_clicks": "Ann's \\ own"})
    reword(monkeypatch)
    user.configure(account, REPORT, extra_fields=[{"stream": REPORT, "fields": ["metrics.engagements"]}])
    user.sync(minutes=1)
    assert_all_described(user, REPORT)
    stored = comments_of(user, REPORT)
    assert stored.pop("metrics_clicks") == "Ann's \\ own"
    assert all(comment.startswith("New. ") for comment in stored.values())


def test_a_quiet_sync_neither_reads_nor_writes_a_comment(account, on_duckdb, monkeypatch):
    on_duckdb.configure(account, REPORT, "campaign")
    on_duckdb.sync()
    monkeypatch.delattr(DuckDb, "read_comments")
    monkeypatch.setattr(comments.WantedComments, "as_written", None)
    assert on_duckdb.sync(hours=1).errors == ""


def test_a_users_view_and_index_and_a_dropped_column_keep_no_comment_away(account, user, monkeypatch):
    user.configure(account, REPORT)
    user.sync()
    user.query(f"alter table {REPORT} drop column metrics_clicks")
    user.sync(minutes=1)
    assert_all_described(user, REPORT)
    user.query(f"create view mine as select id from {REPORT}; create index by_id on {REPORT} (id)")
    reword(monkeypatch)
    assert user.sync(minutes=1).errors == ""
    assert comments_of(user, REPORT)[TABLE].startswith("New. ")


def test_comments_that_are_refused_stop_no_rows_and_are_tried_again(account, on_duckdb, monkeypatch):
    def refuse(*_):
        raise WarehouseError("must be owner")

    on_duckdb.configure(account, REPORT)
    on_duckdb.sync()
    reword(monkeypatch)
    account.drop(account.facts(account.today())[0])
    with monkeypatch.context() as patch:
        patch.setattr(DuckDb, "write_comments", refuse)
        assert "must be owner" in on_duckdb.sync(hours=1).errors
    assert on_duckdb.totals(REPORT) == facts(account)
    on_duckdb.sync(minutes=1)
    assert comments_of(on_duckdb, REPORT)[TABLE].startswith("New. ")
