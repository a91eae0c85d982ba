"""A report names what is missing even where sync_status does not show it, and nothing where all is there."""

from datetime import timedelta

import pytest

from dev.sandbox import seed_account
from integration_tests.commands.answers import ask, expected, figures_in, last_days, only
from integration_tests.commands.deaths import Killed
from integration_tests.commands.released.scenario import play
from integration_tests.commands.test_released import restore
from source_google_ads.warehouse.databases.duckdb import DuckDb
from source_google_ads.warehouse.loading import loader
from source_google_ads.warehouse.loading.committer import Committer

REPORT = "campaign_performance"
WEEK = ("--period", "last-7-days")


@pytest.fixture
def user(on_duckdb):
    return on_duckdb


def warning(user, *arguments):
    return ask(user, *WEEK, *arguments, code=3)["notes"][0]


def test_accounts_that_a_narrowed_or_killed_sync_left_out_are_named(google, user, manager, clients, monkeypatch):
    user.configure(manager, REPORT, start_date="2026-09-17", excluded_customer_ids=[str(clients[3].id)], num_workers=1)
    user.sync(*only(clients[0]))
    assert "Client 1 (1000000001), Client 2 (1000000002)" in warning(user)
    assert ask(user, *WEEK, *only(clients[0]))["status"] == "ok"

    commit = Committer.commit

    def commit_and_die(committer, *arguments):
        commit(committer, *arguments)
        if committer.committed.written:
            raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(DuckDb, "commit_seconds", 0)
        patch.setattr(Committer, "commit", commit_and_die)
        patch.setattr(loader, "_LONGEST_GAP_SECONDS", 0)
        user.sync()
    result = ask(user, *WEEK, code=3)
    assert len(result["rows"]) > 1
    assert "without --account" in result["notes"][0]
    assert "Client 3" not in " ".join(result["notes"]), "it is excluded"


def test_a_day_that_was_cut_off_by_a_new_end_date_is_not_whole(google, user):
    user.configure(seed_account(google.add_account(1112223333), days=9, full=False, active=True), REPORT)
    user.sync()
    user.config["end_date"] = "2026-09-23"
    user.sync(days=2)
    notes = ask(user, "--from", "2026-09-20", "--until", "2026-09-24", code=3)["notes"]
    assert "not synced in full for 2026-09-24." in notes[0]


def test_rows_that_were_deleted_or_doubled_are_named_and_the_advice_mends_them(google, user):
    account = seed_account(google.add_account(1112223333, name="Alpine"), days=9, full=False, active=True)
    user.configure(account, REPORT, "keyword_view", start_date="2026-09-10")
    user.sync()
    user.query(f"delete from {REPORT} where segments_date = '2026-09-18'")
    user.query("insert into keyword_view select * from keyword_view where segments_date = '2026-09-20'")
    deleted, doubled, *_ = ask(user, *WEEK, "--by", "keyword", code=3)["notes"]
    assert f"for 2026-09-18. Rows that sync wrote have been deleted from {REPORT}" in deleted
    assert "for 2026-09-20 are counted more than once" in doubled
    assert ask(user, "--period", "last-3-days", "--by", "keyword")["status"] == "ok"

    # What Google itself takes back is no loss.
    account.drop(*account.facts(account.today() - timedelta(2)))
    user.verify("--repair")
    rows = ask(user, *WEEK, "--by", "keyword")["rows"]
    assert figures_in(rows, ["keyword"]) == expected(last_days([account], 7), ["keyword"])

    user.query("delete from sync_status")
    google.clock.advance(timedelta(2))
    assert "not synced in full for 2026-09-24 to 2026-09-25" in warning(user), "it is no former client"


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_an_earlier_releases_warehouse_is_whole_before_any_new_sync(google, user, release):
    clients = play(google, user, sync=lambda: None)
    restore(user, release)
    result = ask(user)
    assert figures_in(result["rows"], ["account"]) == expected(last_days(clients, 30), ["account"])
    assert len(result["notes"]) == 1
