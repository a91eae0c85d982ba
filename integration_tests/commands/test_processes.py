"""Syncs in processes of their own: killed, side by side, and on a terminal."""

import os
import pty
import re
import resource
import signal
import threading
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import count

import pytest

from dev.harness import facts
from dev.sandbox import faults, seed_bulk
from integration_tests.commands import paced_commits
from integration_tests.commands.deaths import dying
from integration_tests.commands.test_tables import NAMES
from source_google_ads.warehouse.databases.interface import Database


@contextmanager
def stalled_sync(google, user, when):
    """Start a sync, wait until it makes a request that is never answered, and kill it at the end."""
    came = threading.Event()
    google.inject(faults.stall(), lambda each: when(each) and not came.set(), times=1)
    with user.start_sync(paced_commits.__name__) as process:
        try:
            assert came.wait(120)
            yield
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL


def later_page(number):
    pages = count(1)
    return lambda request: request.page_token and next(pages) == number


def test_a_killed_backfill_keeps_whole_days_and_is_resumed(google, user):
    account = seed_bulk(google.add_account(1112223333), keywords=300, days=120)
    # One worker is never more than a page or two ahead of the loader.
    user.configure(account, "keyword_view", conversion_window_days=2, state_limit_mb=0.01, num_workers=1)
    google.page_size, truth, stored = 1000, facts(account), {}

    for page in (1, 17):
        google.clock.advance(timedelta(minutes=1))
        with stalled_sync(google, user, later_page(page)):
            pass
        stored = user.totals("keyword_view")
        assert stored.items() <= truth.items(), "a day is there in part"
    assert 10 < len(stored) < 120

    account.drop(*account.facts(account.today() - timedelta(1))[:5])
    resumed = user.sync(hours=1)
    assert int(re.search(r"([\d,]+) rows", resumed.text)[1].replace(",", "")) < 300 * (130 - len(stored))
    assert user.totals("keyword_view") == facts(account)
    assert user.values("select count(*) from keyword_view") == [300 * 120 - 5]


def test_a_death_at_any_statement_leaves_each_day_old_or_new(google, user, monkeypatch):
    """Each sync dies one statement later than the last, and Google changes in between."""
    account = seed_bulk(google.add_account(1112223333), keywords=150, days=3)
    user.configure(account, "keyword_view", report_interval="0", start_date="2026-09-22")
    user.sync()
    monkeypatch.setattr(Database, "commit_bytes", 0)
    seen, deaths = set(facts(account).items()), 0

    for statements in range(12):
        for day in range(3):
            first, second, *_ = account.facts(account.today() - timedelta(day))
            account.drop(first)
            account.restate(second, cost_micros=statements + 1)
        seen |= facts(account).items()
        with dying(after=statements) as death:
            user.sync(seconds=5)
        deaths += death.has_come
        stored = user.totals("keyword_view")
        assert len(stored) == 3 and stored.items() <= seen

    assert deaths > 6
    user.sync(seconds=5)
    assert user.totals("keyword_view") == facts(account)
    user.verify()


def test_a_second_sync_of_a_shard_is_refused_until_the_first_is_gone(google, account, user):
    user.configure(account, "campaign_performance")
    with stalled_sync(google, user, lambda request: request.resource == "campaign"):
        second = user.sync(code=4)
    assert "Another sync" in second.text and second.operations == 0
    user.sync()
    assert user.totals("campaign_performance") == facts(account)


def test_shards_share_tables_and_leave_each_others_rows_alone(google, manager, clients, on_postgres):
    user = on_postgres

    def as_shard(shard):
        user.configure(manager, "campaign_performance", "geo_target_constant", custom_queries=[NAMES], shard=shard)
        return user

    def check():
        assert user.totals("campaign_performance") == facts(*clients)
        assert sorted(user.values("select customer_id from custom_names")) == [each.id for each in clients]
        assert user.values("select count(*) from sync_status where stream = 'campaign_performance'") == [4]
        assert user.values("select count(*) - count(distinct id) from geo_target_constant") == [0]

    with as_shard("1/2").start_sync() as one, as_shard("2/2").start_sync() as two:
        printed = one.communicate()[0] + two.communicate()[0]
    assert (one.returncode, two.returncode) == (0, 0), printed
    check()

    reset = as_shard("1/2").sync("--reset", "campaign_performance", minutes=1)
    assert 0 < len({each.customer_id for each in reset.requests if "metrics." in (each.query or "")}) < 4
    check()
    assert not [each for each in as_shard("2/2").sync().requests if "metrics." in (each.query or "")]

    clients[0].drop(clients[0].facts(clients[0].today())[0])
    as_shard("1/1").sync(hours=1)
    check()


@pytest.fixture
def with_files_up_to(monkeypatch):
    """As on a full disk, a write past a size fails."""
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would keep the part that it could write
    return lambda size: {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_a_full_disk_under_duckdb_is_named_and_the_file_opens_again(google, on_duckdb, tmp_path, with_files_up_to):
    user, account = on_duckdb, seed_bulk(google.add_account(1112223333), keywords=100, days=10)
    user.configure(account, "keyword_view")
    for size in (5_000, 100_000):
        with user.start_sync(**with_files_up_to(size)) as process:
            said = process.communicate()[0]
        assert process.returncode == 1 and "its disk has room" in said and "Google's side" not in said, said
        if size == 5_000:
            assert not google.requests and [each.suffix for each in tmp_path.iterdir()] == [".json"]
    user.sync()
    assert user.totals("keyword_view") == facts(account)


def test_a_full_temporary_folder_is_named_and_leaves_no_gap(google, on_postgres, with_files_up_to):
    user, account = on_postgres, seed_bulk(google.add_account(1112223333), keywords=2500, days=1)
    user.configure(account, "keyword_view", "campaign_performance")
    with user.start_sync(**with_files_up_to(100_000)) as process:
        said = process.communicate()[0]
    assert process.returncode == 1 and "set TMPDIR" in said and "Google's side" not in said, said
    user.sync(minutes=1)
    assert user.values("select count(*) from keyword_view") == [2500]


def test_a_terminal_gets_bars(google, account, on_duckdb):
    on_duckdb.configure(account, "campaign_performance")
    ours, theirs = pty.openpty()
    shown = b""
    with on_duckdb.start_sync(stdout=theirs) as process, suppress(OSError):
        os.close(theirs)
        while block := os.read(ours, 4096):
            shown += block
    os.close(ours)
    assert process.returncode == 0
    assert "━━━" in shown.decode() and b"1/1 accounts" in shown and b"Rows loaded" in shown
