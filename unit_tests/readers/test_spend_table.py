"""ad_spend_daily adds up to what each account spent."""

import re
from datetime import timedelta

import pytest

from dev.harness import DELETED_AT, Connection, facts
from dev.sandbox import faults, seed_account

SPEND = "ad_spend_daily"


@pytest.fixture
def account(google):
    return seed_account(google.add_account(1112223333, currency="EUR"), days=60)


@pytest.fixture
def connection(google, account):
    connection = Connection(google, account, [SPEND])
    connection.sync()
    return connection


def assert_adds_up(connection, account):
    micros = {key: round(value * 1e6) for key, value in connection.warehouse.totals(SPEND, "spend").items()}
    assert micros == facts(account)
    for column, figure in (
        ("clicks", "clicks"),
        ("conversions", "conversions"),
        ("conversion_value", "conversions_value"),
    ):
        assert connection.warehouse.totals(SPEND, column) == facts(account, figure=figure)


def test_a_days_rows_sum_to_the_account_with_performance_max_outside_any_ad(account, connection):
    assert_adds_up(connection, account)
    today = [row for row in connection.warehouse.rows(SPEND) if row["stat_date"] == "2026-09-24"]
    (outside,) = (row for row in today if row["ad_id"] is None)
    pmax = account.first("asset_group").related("campaign")

    assert (outside["campaign_id"], outside["adgroup_id"]) == (str(pmax.id), None)
    assert (outside["platform"], outside["client_key"], outside["currency"]) == ("google_ads", "1112223333", "EUR")
    assert outside["attribution_setting"] == "GOOGLE_SEARCH_ATTRIBUTION_DATA_DRIVEN 30d_click 1d_view"
    assert len({row["adgroup_id"] for row in today if row["ad_id"] == str(account.first("ad_group_ad").id)}) == 2


def test_it_is_restated_and_deleted_like_any_report(account, connection):
    assert not connection.sync(hours=1).records()
    day = account.facts(account.today() - timedelta(9))
    account.restate(day[0], cost_micros=1_234_567)
    account.drop(*(fact for fact in day if fact.line.asset_group))

    assert sorted((bool(row[DELETED_AT]), row["ad_id"] is None) for row in connection.sync(hours=1).records()) == [
        (False, False),
        (True, True),
    ]
    assert_adds_up(connection, account)


def test_spend_is_exact_to_the_micro_beyond_what_a_double_holds(google):
    account = google.add_account(1112223333, currency="VND")
    account.add_fact(account.today(), account.first("ad_group_ad"), cost_micros=12_345_678_901_234_567)
    account.add_fact(account.today(), cost_micros=1)
    text = Connection(google, account, [SPEND]).sync().text
    assert re.findall(rb'"spend":([^,]+)', text) == [b"12345678901.234567", b"0.000001"]


def test_a_changed_client_key_sends_that_accounts_history_again(google, account):
    other = seed_account(google.add_account(2223334444), days=5, full=False)
    account.add_fact(account.today() - timedelta(729), cost_micros=5)
    connection = Connection(google, f"{account.id},{other.id}", [SPEND])
    connection.sync()
    connection.sync(days=30)
    connection.config["client_keys"] = [{"customer_id": "111-222-3333", "client_key": "alpine's"}]

    assert {row["customer_id"] for row in connection.sync(minutes=1).records()} == {account.id}
    keys = {(row["account_id"], row["client_key"]) for row in connection.warehouse.tables[SPEND].values()}
    assert keys == {("1112223333", "alpine's"), ("2223334444", "2223334444")}


def test_attribution_is_asked_daily_and_lists_only_actions_that_count(account, connection):
    account.create("conversion_action", attribution_model_settings={"attribution_model": "GOOGLE_ADS_LAST_CLICK"})
    assert not connection.sync(hours=1).queries("conversion_action")
    (setting,) = {row["attribution_setting"] for row in connection.sync(days=1).records()}
    assert setting.count("30d_click") == 2 and "LAST_CLICK" in setting and "90d" not in setting


def test_it_adds_up_when_either_query_is_restarted(google, account):
    google.page_size = 20
    for resource in ("ad_group_ad", "campaign"):
        google.inject(
            faults.expired_page_token(), when=lambda request, wanted=resource: request.resource == wanted, times=1
        )
    connection = Connection(google, account, [SPEND])
    connection.sync()
    assert_adds_up(connection, account)
