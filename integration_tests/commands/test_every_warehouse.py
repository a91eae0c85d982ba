"""The same life of a warehouse, through the commands, on all four, and through a pooler."""

import json
import multiprocessing
import os
import re
import signal
import threading
from datetime import timedelta
from itertools import count
from unittest import mock

import pytest

from dev.harness import facts
from dev.harness.agency import of
from dev.sandbox import faults, seed_account
from dev.stand_ins import bigquery_proxy
from source_google_ads.config.values import Shard
from source_google_ads.warehouse import warehouse

REPORT, SPEND = "campaign_performance", "custom_spend"


@pytest.fixture(params=["duckdb", "postgres", "pooler", "bigquery", "snowflake"])
def user(request):
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture
def account(google):
    return seed_account(google.add_account(1112223333), days=5, full=False)


def spend(*fields):
    selected = ", ".join(["campaign.id", "metrics.cost_micros", *fields])
    return [{"name": "spend", "query": f"SELECT {selected} FROM campaign"}]


def restate(account, ago):
    fact = account.facts(account.today() - timedelta(ago))[0]
    account.restate(fact, cost_micros=fact.cost_micros + 1)


def test_a_table_follows_google_and_its_query_and_loses_nothing(google, account, user):
    user.configure(account, REPORT, custom_queries=spend())
    user.sync()
    assert user.totals(REPORT) == user.totals(SPEND) == facts(account)

    restate(account, 1)
    account.drop(*account.facts(account.today() - timedelta(3)))
    (dropped,) = user.values(f"select count(*) from {REPORT} where segments_date = '{account.today() - timedelta(3)}'")
    user.configure(account, REPORT, custom_queries=spend("metrics.clicks"))
    assert json.loads(user.sync("--json", hours=1).text)["deleted"] == {REPORT: dropped, SPEND: 1}
    assert user.totals(REPORT) == user.totals(SPEND) == facts(account)
    clicks = facts(account, figure="clicks")
    assert user.totals(SPEND, "metrics_clicks") == clicks, "a new column is filled for all days"

    google.versions.refuse_field("metrics.clicks")
    restate(account, 1)
    user.configure(account, REPORT)
    assert "is read without metrics.clicks" in user.sync(hours=1).text
    assert user.totals(REPORT) == facts(account)
    assert user.totals(REPORT, "metrics_clicks") == clicks, "a retired column keeps its values"

    user.query(f"update {SPEND} set metrics_cost_micros = 1 where true")
    user.configure(account, custom_queries=spend())
    user.sync("--reset", SPEND, minutes=1)
    assert (user.totals(SPEND), user.totals(SPEND, "metrics_clicks")) == (facts(account), clicks)

    user.configure(account, custom_queries=spend("segments.device"))
    kept = re.search(r"kept in the table (\w+)", user.sync("--reset", SPEND, minutes=1).text)[1]
    assert user.totals(SPEND) == user.totals(kept) == facts(account)
    assert user.totals(kept, "metrics_clicks") == clicks
    assert user.values(f"select count(*) from {SPEND} where segments_device is null") == [0]

    user.query(f"truncate table {SPEND}")
    user.sync(minutes=1)
    assert user.totals(SPEND) == facts(account)


def test_shards_share_tables_which_are_repaired_and_purged(request, manager, clients, user):
    def as_shard(shard):
        user.configure(manager, "campaign", custom_queries=spend(), shard=shard)
        return user

    if user.target["type"] == "bigquery":
        together = bigquery_proxy.before(threading.Barrier(2, timeout=120).wait)
        request.getfixturevalue("proxy").inject(bigquery_proxy.submits_commit, together, times=2)
        with as_shard("1/2").start_sync() as one, as_shard("2/2").start_sync() as two:
            printed = one.communicate()[0] + two.communicate()[0]
        assert (one.returncode, two.returncode) == (0, 0), printed
    else:
        as_shard("1/2").sync()
        as_shard("2/2").sync()
    assert user.totals(SPEND) == facts(*clients)

    names = user.query("select id, campaign_name from campaign order by id")
    assert len(names) == len(clients)
    user.query("update campaign set campaign_name = 'Wrong' where customer_id = 1000000001")
    user.query(f"update {SPEND} set metrics_cost_micros = 1 where customer_id = 1000000001")
    as_shard("1/2" if Shard(1, 2).holds("1000000001") else "2/2")
    user.verify("--repair", "--account", "1000000001")
    assert user.totals(SPEND) == facts(*clients)
    assert user.query("select id, campaign_name from campaign order by id") == names

    user.purge("--account", clients[0].id, "--yes")
    assert user.totals(SPEND) == facts(*clients[1:])
    user.purge("--stream", "campaign", "--yes")
    assert set(user.values("select stream from _google_ads_state")) == {"_connection", SPEND}


def test_status_reads_back_what_the_runs_wrote(google, manager, clients, user):
    name = 'O\'Brien \\ "東京" %s'
    refused = seed_account(google.add_account(1777777777, manager=manager, name=name), days=2, full=False)
    user.configure(manager, custom_queries=spend())
    assert "Nothing has been synced" in user.status(code=1).text
    google.inject(faults.bare(403), when=of(refused))
    first = json.loads(user.sync("--json", code=3).text)
    google.clock.advance(timedelta(hours=1))

    found = json.loads(user.status("--json", code=3).text)
    assert [(each["name"], each["status"], each["age_seconds"]) for each in found["accounts"]] == [
        (name, "refused", None),
        *((f"Client {number}", "ok", 3600) for number in range(4)),
    ]
    (run,) = found["runs"]
    assert run["started_at"][:19] == first["started_at"][:19] and run["rows"] == first["rows"][SPEND]
    assert all(run[key] == first[key] for key in ("status", "seconds", "accounts", "operations", "warnings", "error"))
    assert [json.loads(each) for each in user.values("select behind from sync_runs")] == [first["behind"]]

    google.clear_faults()
    user.sync("--account", refused.id, "--now")
    assert user.totals(SPEND) == facts(*clients, refused)
    user.status()
    assert "Overdue by more than 5m: 4 accounts" in user.status("--max-age", "5m", code=3).text


def sync_until_killed(user, step):
    """Sync, and die before that statement of the commit (-1 for its end), or else just after the commit."""
    connect = warehouse.connect

    def dying_connect(*arguments):
        database = connect(*arguments)
        commit = database.commit

        def die():
            if user.target["type"] == "snowflake":
                database._session.run("rollback")  # its emulator never ends a dead client's transaction
                raise database._session.abandon("Killed.")  # from here on, nothing is sent
            os.kill(os.getpid(), signal.SIGKILL)

        def dying_commit(statements):
            statements = [*statements, "select 1"]
            fatal = len(statements) - 1 if step == -1 else step
            commit(die() if number == fatal else each for number, each in enumerate(statements))
            die()

        database.commit = dying_commit
        return database

    with mock.patch.object(warehouse, "connect", dying_connect):
        assert "Killed." in user.sync(code=1).text


def test_a_kill_at_any_step_of_a_commit_leaves_all_of_it_or_none(google, account, user):
    user.configure(account, custom_queries=spend())
    user.sync()
    old = facts(account)
    restate(account, 2)

    # The first two are sent all the statements at once.
    # Snowflake's emulator is slow, and a kill at the end shows any statement that has committed by itself.
    steps = {"bigquery": (0, 100), "postgres": (0, 100), "snowflake": (0, -1, 100)}
    for step in steps.get(user.target["type"], count()):
        google.clock.advance(timedelta(hours=1))
        if user.target["type"] == "snowflake":  # its connector does not work in a fork
            sync_until_killed(user, step)
        else:
            process = multiprocessing.get_context("fork").Process(target=sync_until_killed, args=(user, step))
            process.start()
            process.join()
            assert process.exitcode == -signal.SIGKILL
        if user.totals(SPEND) != old or step > 20:
            break
    assert step > 6, "the rows, the statuses and the state each take two statements"
    assert user.totals(SPEND) == facts(account)

    assert not [each for each in user.sync(minutes=21).requests if each.days], "the state was saved with the rows"
