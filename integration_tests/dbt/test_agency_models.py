"""The cross-platform models, as a package in a user's project."""

from datetime import date

from integration_tests.dbt.client_project import GOOGLE_SPEND, OTHER_TABLES, install

AUGUST, SEPTEMBER = date(2026, 8, 1), date(2026, 9, 1)


def test_platforms_are_blended_and_currencies_are_not(empty, tmp_path):
    empty.query(GOOGLE_SPEND + OTHER_TABLES)
    install(empty, tmp_path / "client")
    empty.succeed("run", "--select", "+agency__blended_cpa", "agency__claimed_conversions")

    assert empty.query("select id, spend from agency__ad_spend_daily where id like '%1' order by id") == [
        ("1", 100),
        ("meta|1", 200),
    ]
    assert empty.query("select * from agency__blended_cpa where stat_month > '2026-07-01' order by 1, 2, 3") == [
        # currency, spend, claimed, actual, CPA, mixed currencies, mixed attribution
        ("alpine", AUGUST, "USD", 500, 35, 5, 100, False, True),
        ("alpine", SEPTEMBER, "USD", 50, 0, None, None, False, False),
        ("birch", AUGUST, "EUR", 900, 4, 1, None, True, False),
        ("birch", AUGUST, "USD", 80, 4, 1, None, True, False),
        ("cedar", SEPTEMBER, "USD", 10, 1, 1, 10, False, True),
    ]
    assert empty.query(
        "select * from agency__claimed_conversions where stat_month > '2026-07-01' order by 1, 2, 3"
    ) == [
        # claimed, actual, credited, this platform's ratio, all platforms' ratio
        ("alpine", AUGUST, "google_ads", 20, 5, 2, 4, 7, "last_click", True),
        ("alpine", AUGUST, "meta", 15, 5, 1, 3, 7, "7d_click", True),
        ("alpine", SEPTEMBER, "google_ads", 0, None, None, None, None, "last_click", False),
        ("birch", AUGUST, "google_ads", 8, 1, None, 8, 8, "last_click", False),
        ("cedar", SEPTEMBER, "google_ads", 1, 1, None, 1, 1, "mixed", True),
    ]

    empty.query("delete from meta_raw")
    empty.succeed("run", "--select", "agency__ad_spend_daily")
    assert empty.query("select distinct platform from agency__ad_spend_daily") == [("google_ads",)]
