"""Spend in the reporting currency."""

import re
from datetime import date
from decimal import Decimal

import pytest

from integration_tests.dbt.september import rate_on, units

MODEL = "agency__converted_spend"
RATES = "agency__exchange_rates"
DAY = date(2026, 9, 20)
FAULTS = {
    "missing": f"delete from rates where rate_date = '{DAY}'",
    "null": f"update rates set rate = null where rate_date = '{DAY}'",
    "zero": f"update rates set rate = 0 where rate_date = '{DAY}'",
    "contradicted": f"insert into rates values ('{DAY}', 'NZD', 0.5)",
}


def days_without_a_rate(warehouse):
    return warehouse.query(f"select distinct currency, stat_date from {MODEL} where reporting_spend is null")


def test_each_day_is_converted_at_its_own_rate_even_if_that_is_listed_twice(september):
    warehouse = september.warehouse
    with warehouse.changed("rates", "insert into rates select rate_date, lower(currency), rate from rates"):
        stored = warehouse.by_day(
            f"""select account_id, stat_date, sum(reporting_spend), sum(reporting_conversion_value)
            from {MODEL} where platform = 'google_ads' group by 1, 2"""
        )

    for account in september.accounts:
        for day, totals in account.totals().items():
            # Each ad's row is rounded to the micro.
            rate, error = (rate_on(day), Decimal("1e-5")) if account is september.bikes else (1, 0)
            expected = (units(totals.cost_micros) * rate, Decimal(totals.conversions_value) * rate)
            assert stored.pop((account.id, day)) == pytest.approx(expected, abs=error)
    assert stored == {}
    assert warehouse.query(f"select reporting_currency, reporting_spend from {MODEL} where id = 'meta|1'") == [
        ("USD", 200)
    ]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_day_without_a_sound_rate_is_not_converted(september, fault):
    with september.warehouse.changed("rates", FAULTS[fault]):
        assert days_without_a_rate(september.warehouse) == [("NZD", DAY)]


def test_a_missing_rate_fails_the_data_test(september):
    with september.warehouse.changed("rates", FAULTS["missing"]):
        run = september.warehouse.dbt("test", "--select", "spend_has_rates")
    assert run.nodes["spend_has_rates"].status == "fail"


def test_a_rate_is_carried_only_as_far_as_allowed_and_only_to_the_reporting_currency(september):
    warehouse = september.warehouse
    warehouse.query(
        """create table pairs as
        select rates.*, 'USD' as to_currency from rates where rate_date not between '2026-09-18' and '2026-09-20'
        union all select rate_date, currency, 9, 'EUR' from rates
        union all select date '2026-09-18', 'NZD', 0, 'USD';
        alter table pairs add column _ab_cdc_deleted_at date;
        insert into pairs values ('2026-09-20', 'NZD', 13, 'USD', '2026-09-21')"""
    )
    pairs = f"{warehouse.target['schema']}.pairs"

    settings = {"agency_exchange_rates_table": pairs, "agency_rate_max_age_days": 2}
    nodes = warehouse.succeed("compile", "--select", RATES, MODEL, **settings).nodes
    converted = re.sub(rf'\S+"{RATES}"', lambda _: f"({nodes[RATES].sql})", nodes[MODEL].sql)

    rates = warehouse.query(
        f"""select distinct stat_date, rate from ({converted}) as converted
        where currency = 'NZD' and stat_date between '2026-09-16' and '2026-09-21' order by 1"""
    )
    expected = [day and float(rate_on(date(2026, 9, day))) for day in (16, 17, 17, 17, None, 21)]
    assert [rate for _, rate in rates] == pytest.approx(expected)
