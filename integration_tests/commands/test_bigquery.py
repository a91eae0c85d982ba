"""What `sync` asks of BigQuery, which bills and limits it, and how it meets BigQuery's faults."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from google.cloud.bigquery import Dataset, LoadJobConfig, SchemaField

from dev.benchmarks.bigquery_billing import uses_in
from dev.harness import facts
from dev.sandbox import seed_account
from dev.stand_ins import bigquery_proxy as faults
from dev.stand_ins.bigquery_proxy import Reply, submits_commit
from integration_tests.commands.test_every_warehouse import SPEND, restate, spend
from source_google_ads.warehouse.databases.bigquery.database import BigQuery

# The tables that release 0.2.0 wrote for `account` and `spend()`.
OLD_TABLES = Path(__file__).with_name("test_bigquery_0_2_0.json")
DAY_COLUMNS = ("segments_date", "stat_date")
DOCS = Path(__file__).parents[2] / "docs/bigquery.md"


@pytest.fixture
def account(google):
    return seed_account(google.add_account(1112223333), days=3, full=False)


@pytest.fixture
def user(account, on_bigquery):
    on_bigquery.configure(account, custom_queries=spend())
    return on_bigquery


def test_the_default_streams_take_few_jobs_and_name_their_days(google, account, bigquery, proxy, user):
    def jobs_of_sync(**wait):
        before = len(proxy.jobs)
        user.sync(**wait)
        assert sum(job.is_commit for job in proxy.jobs[before:]) == 1
        return len(proxy.jobs) - before

    user.configure(account, "overview")
    first, quiet, audited = jobs_of_sync(), jobs_of_sync(hours=1), jobs_of_sync(days=1)
    restate(account, 1)
    before = len(proxy.jobs)
    changed = jobs_of_sync(hours=1)
    assert first <= 40 and quiet <= 8 and audited <= 8 and changed <= 14

    dataset = user.target["schema"]
    tables = [bigquery.table(dataset, name) for name in bigquery.tables(dataset)]
    assert not [each for each in tables if "stage" in each.table_id]
    days = {each.table_id: day.name for each in tables for day in each.schema if day.name in DAY_COLUMNS}
    reports = [each for each in tables if each.table_id in days]
    assert all(each.time_partitioning.field == days[each.table_id] for each in reports)
    assert all(each.clustering_fields[0] == "customer_id" for each in reports)

    def uses(jobs):
        statements = (statement for job in jobs for statement in (job.sql or "").split(";\n"))
        return [use for statement in statements for use in uses_in(statement) if use.table in days]

    assert len({use.table for use in uses(proxy.jobs[before:]) if use.verb == "delete from"}) >= 3
    user.verify("--stream", "campaign_performance")
    user.purge("--account", account.id, "--yes")
    # An insert has no filter of its own, so it is its source's.
    assert [use for use in uses(proxy.jobs) if use.filter_on(days[use.table]) == "true"] == []


def test_an_edited_entity_is_replaced_by_statements_that_name_its_account(account, proxy, user):
    user.configure(account, "ad_group_criterion")
    user.sync()
    keyword = account.all("ad_group_criterion")[0]
    account.edit(keyword, cpc_bid_micros=1234567)
    before = len(proxy.jobs)
    user.sync(hours=1)

    statements = (statement for job in proxy.jobs[before:] for statement in (job.sql or "").split(";\n"))
    uses = [use for statement in statements for use in uses_in(statement) if use.table == "ad_group_criterion"]
    reads = [use for use in uses if use.verb != "insert into"]
    assert {use.verb for use in reads} == {None, "delete from"}
    assert all(f"customer_id in ({account.id})" in use.conditions for use in reads)
    bids = user.values("select ad_group_criterion_cpc_bid_micros from ad_group_criterion")
    assert (bids.count(1234567), len(bids)) == (1, len(account.all("ad_group_criterion")))


def test_a_sync_is_quiet_runs_where_its_dataset_is_and_outlasts_passing_faults(account, bigquery, proxy, user):
    def billed(request, forward):
        job = json.loads(forward(to_end=True).body)
        job["statistics"]["query"]["totalBytesBilled"] = "10000000"
        return Reply(200, json.dumps(job).encode())

    dataset = Dataset(f"{bigquery.project}.{user.target['schema']}")
    dataset.location = "EU"
    bigquery.client.create_dataset(dataset)
    rules = [proxy.inject(submits_commit, fault) for fault in (faults.rate_limit, faults.conflict)]
    proxy.inject(lambda request: request.submits and request.job.sql, billed, times=2)

    with user.start_sync(stderr=subprocess.PIPE) as process:
        printed, errors = process.communicate()

    assert (process.returncode, errors, [rule.hits for rule in rules]) == (0, "", [1, 1])
    assert "20,000,000 bytes billed" in printed
    assert {job.resource["jobReference"]["location"] for job in proxy.jobs} == {"EU"}
    assert "session" not in json.dumps([job.resource["configuration"] for job in proxy.jobs]).lower()
    assert user.totals(SPEND) == facts(account)


def test_ctrl_c_lets_the_last_commit_end_and_the_next_sync_runs(account, proxy, user, monkeypatch):
    monkeypatch.setattr("source_google_ads.common.stopping._SECONDS_TO_COMMIT", 120)  # the machine may be busy
    proxy.inject(submits_commit, faults.after(lambda: os.kill(os.getpid(), signal.SIGINT)))
    user.sync()
    assert user.totals(SPEND) == facts(account)
    assert user.sync().operations == 0


def test_more_tables_than_a_transaction_takes_are_committed_in_groups(account, proxy, user, monkeypatch):
    monkeypatch.setattr(BigQuery, "commit_tables", 2)
    user.configure(account, "campaign", "customer", custom_queries=spend())
    user.sync()
    assert sum(job.is_commit for job in proxy.jobs) == 2
    assert user.totals(SPEND) == facts(account)
    assert user.values("select count(*) from campaign union all select count(*) from customer") == [1, 1]


def test_a_commit_that_keeps_conflicting_is_not_tried_again_for_each_table(proxy, user, monkeypatch):
    monkeypatch.setattr("source_google_ads.warehouse.databases.bigquery.jobs._RERUN_SECONDS", 0)
    conflicts = proxy.inject(submits_commit, faults.conflict, times=10)
    assert "something else was changing" in user.sync(code=1).text
    assert conflicts.hits == 1


def test_the_tables_of_release_0_2_0_go_on_and_can_be_partitioned(account, bigquery, user):
    dataset = user.target["schema"]
    bigquery.client.create_dataset(dataset)
    for name, table in json.loads(OLD_TABLES.read_text()).items():
        settings = LoadJobConfig(schema=[SchemaField(*column) for column in table["columns"].items()])
        bigquery.client.load_table_from_json(table["rows"], f"{dataset}.{name}", job_config=settings).result()
    assert user.totals(SPEND) == facts(account)

    restate(account, 1)
    assert max(request.days for request in user.sync(hours=1).requests) <= 31, "there is no new backfill"
    assert user.totals(SPEND) == facts(account)
    assert bigquery.table(dataset, SPEND).time_partitioning is None

    copy = re.search(r"```sql\n(create table .*?);", DOCS.read_text(), re.DOTALL)[1]
    user.query(copy.replace("google_ads.", "").replace("keyword_view", SPEND))
    # The emulator cannot rename a table.
    user.query(f"drop table {SPEND}")
    user.query(f"create table {SPEND} partition by segments_date as select * from {SPEND}_partitioned")
    restate(account, 2)
    assert max(request.days for request in user.sync(days=1).requests) <= 32
    assert user.totals(SPEND) == facts(account)
    assert bigquery.table(dataset, f"{SPEND}_partitioned").time_partitioning.field == "segments_date"
