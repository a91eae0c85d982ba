"""Under `sync`, campaign_performance_history ends in the table's figures, and keeps each version once."""

from datetime import timedelta

import pytest

from dev.harness.as_of import FIGURES, REPORT
from dev.harness.wrong_clock import wrong_clock
from dev.sandbox import faults

LAST_VERSIONS = f"""
    select * from (
        select *, row_number() over (
            partition by customer_id, campaign_id, segments_date, segments_device order by valid_from desc
        ) as place
        from {FIGURES}
    ) as versions where place = 1
"""


@pytest.fixture
def user(on_duckdb):
    """The random lives run the same on PostgreSQL."""
    return on_duckdb


@pytest.fixture
def account(google, user):
    account = google.add_account(1112223333)
    for age in (1, 2, 3, 60, 200):
        for device in ("MOBILE", "DESKTOP"):
            account.add_fact(account.today() - timedelta(age), device=device, clicks=age, conversions_value=0.1)
    user.configure(account, REPORT, FIGURES)
    user.sync()
    user.sync(hours=1)
    return account


def ids(user):
    return set(user.values(f"select id from {FIGURES}"))


def restate(account, age, **figures):
    account.restate(account.facts(account.today() - timedelta(age))[0], **figures)


def assert_equals_the_table(user):
    sums = "select segments_date, sum(metrics_clicks), sum(metrics_conversions_value) from {} as figures group by 1"
    assert sorted(user.query(sums.format(f"({LAST_VERSIONS})"))) == sorted(user.query(sums.format(REPORT)))


def test_resets_lost_state_and_new_columns_neither_add_nor_remove_a_version(user, account):
    restate(account, 2, clicks=50)
    account.drop(account.facts(account.today() - timedelta(3))[0])
    user.sync(hours=1)
    versions = ids(user)
    assert len(versions) == 12

    user.sync("--reset", REPORT, minutes=1)
    user.sync("--reset", FIGURES, minutes=1)
    user.config["extra_fields"] = [{"stream": REPORT, "fields": ["campaign.name", "metrics.engagements"]}]
    user.sync(hours=1)
    user.query("delete from _google_ads_state")
    user.sync(hours=1)
    user.config["extra_fields"] = []
    user.sync(hours=1)
    assert ids(user) == versions
    assert_equals_the_table(user)


def test_a_repair_or_resync_of_an_old_day_adds_only_what_changed(user, account):
    restate(account, 200, clicks=7)
    user.verify("--repair")
    assert len(ids(user)) == 11
    restate(account, 200, clicks=8)
    user.config["resync"] = [{"name": "old", "start_date": "2026-01-01", "end_date": "2026-06-01"}]
    user.sync(hours=1)
    assert len(ids(user)) == 12
    assert_equals_the_table(user)


def test_a_deleted_version_comes_back_as_it_was(user, account):
    restate(account, 2, clicks=50)
    user.sync(hours=1)
    versions = ids(user)
    user.query(f"delete from {FIGURES} where metrics_clicks = 50")
    user.sync(days=1)
    assert ids(user) == versions


def test_lost_state_does_not_leave_versions_under_a_wrong_clocks_time(google, user, account):
    restate(account, 2, clicks=50)
    with wrong_clock(timedelta(days=20)):
        user.sync(hours=1)
    user.query("delete from _google_ads_state")
    restate(account, 2, clicks=60)
    user.sync(hours=1)
    user.sync(hours=1)
    so_far = f"select max(metrics_clicks) from {FIGURES} where valid_from <= '{google.clock.now()}'"
    assert user.values(f"{so_far} and segments_date = '{account.today() - timedelta(2)}'") == [60]
    assert_equals_the_table(user)


def test_an_outage_after_lost_state_repeats_no_version(google, user, account):
    """With today's, the report has three days in its window, and the history two."""
    account.add_fact(account.today(), clicks=1)
    user.config["conversion_window_days"] = 2
    user.sync(hours=1)
    versions = ids(user)
    user.query("delete from _google_ads_state")
    google.inject(faults.no_rows(), lambda request: request.resource == "campaign")
    user.sync(hours=1, code=3)
    google.clear_faults()
    user.sync(hours=1)
    user.sync(hours=1)
    assert ids(user) == versions


def test_a_figure_that_google_refuses_keeps_its_value_in_a_new_version(google, user, account):
    refusal = faults.ads_error(
        "queryError", "UNRECOGNIZED_FIELD", "Unrecognized field in the query: 'metrics.conversions_value'."
    )
    google.inject(refusal, lambda request: "metrics.conversions_value" in (request.query or ""))
    restate(account, 2, clicks=50)
    user.sync(hours=1)
    assert len(ids(user)) == 11
    assert_equals_the_table(user)


def test_a_run_of_the_report_alone_keeps_its_versions(user, account):
    restate(account, 2, clicks=50)
    assert user.sync("--stream", REPORT, "--account", account.id, hours=1).operations == 1
    assert len(ids(user)) == 11


def test_a_run_of_the_history_alone_is_followed_by_the_report(user, account):
    restate(account, 2, clicks=50)
    user.sync("--stream", FIGURES, hours=1)
    assert len(ids(user)) == 11
    assert user.sync(minutes=1).operations == 1
    assert len(ids(user)) == 11
    assert_equals_the_table(user)


def test_it_catches_up_with_a_reset_during_which_its_table_was_broken(user, account):
    restate(account, 200, clicks=7)
    user.query(f"alter table {FIGURES} rename to aside; create view {FIGURES} as select 1 as one")
    user.sync("--reset", REPORT, hours=1, code=1)
    user.query(f"drop view {FIGURES}; alter table aside rename to {FIGURES}")
    user.sync(hours=1)
    assert len(ids(user)) == 11
    assert_equals_the_table(user)
    user.status()
