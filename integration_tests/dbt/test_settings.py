"""Settings that name tables, and settings that are wrong."""

import pytest


def test_tables_are_named_by_schema_and_one_that_does_not_fit_is_explained(built):
    built.query("""
        create schema "other-ads";
        create table "other-ads".spend as select * replace ('bing' as platform) from agency__ad_spend_daily;
        create table orders (client_key text, day date, conversions int);
    """)
    settings = {"agency_other_spend_tables": "other-ads.spend", "agency_conversions_table": "warehouse.main.orders"}

    run = built.dbt("run", "--select", "agency__current_spend+1", "agency__actual_conversions", **settings)

    assert list(run.problems) == ["agency__actual_conversions"]
    assert "lacks conversion_date" in run.problems["agency__actual_conversions"]
    bing, google = built.query("select sum(spend) from agency__ad_spend_daily group by platform")
    assert bing == google


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("agency_conversions_table", 'main.orders"; drop table campaign; --'),
        ("google_ads_retired_accounts", ["1) or (1 = 1"]),
        ("google_ads_stale_after_hours", "two days"),
        ("google_ads_search_term_days", "30 or true"),
        ("agency_exchange_rates_table", "rates; --"),
        ("agency_reporting_currency", "USD' --"),
        ("agency_reporting_currency", None),
        ("google_ads_as_of", "2026-09-24T15:00:00Z' as date) --"),
    ],
)
def test_a_setting_never_becomes_sql(empty_duckdb, setting, value):
    rates = {"agency_exchange_rates_table": "main.rates", "agency_reporting_currency": "USD"}
    assert f"{setting} must be" in empty_duckdb.dbt("parse", **rates | {setting: value}).error
