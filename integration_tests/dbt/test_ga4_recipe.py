"""The recipe that makes the conversions table from GA4's export, on BigQuery's emulator and Google's analyser."""

import secrets
from datetime import date
from types import SimpleNamespace

from jinja2 import Template

from dev.stand_ins.bigquery import rejected
from integration_tests.dbt.recipes import GA4_ORDERS, blocks

# The fields of Google's export schema that the recipe reads.
COLUMNS = """
    event_date string, event_timestamp int64, event_name string, user_pseudo_id string,
    ecommerce struct<transaction_id string>,
    session_traffic_source_last_click struct<
        manual_campaign struct<source string, medium string>, google_ads_campaign struct<campaign_name string>
    >
"""


def event(time, order, name="purchase", source="(not set)", medium="(not set)", campaign="(not set)"):
    order = "cast(null as string)" if order is None else f"'{order}'"
    return f"""{time}, '{name}', 'visitor', struct({order} as transaction_id), struct(
        struct('{source}' as source, '{medium}' as medium) as manual_campaign,
        struct('{campaign}' as campaign_name) as google_ads_campaign
    )"""


EXPORTS = {
    "111111111": {
        "20260831": [
            event(1, "A", campaign="Search | Boots"),
            event(2, "B", source="Google", medium="CPC"),
            event(3, "C", source="facebook", medium="paid_social"),
            event(4, "D", source="google", medium="organic"),
            event(5, "E", name="begin_checkout"),
        ],
        "20260901": [
            event(6, "A"),  # the page was reloaded on the next day
            *(event(time, order) for time, order in ((7, None), (7, None), (8, ""), (9, ""))),
            *(event(time, "(not set)") for time in (10, 11)),
        ],
        "intraday_20260902": [event(12, "F")],
    },
    "222222222": {"20260831": [event(1, "A")]},
}


def test_each_order_counts_once_for_its_client_day_and_platform(bigquery):
    prefix = f"test_{secrets.token_hex(4)}_"
    (model,) = blocks(GA4_ORDERS, "sql")
    sql = Template(model.replace("my-project.analytics_", f"{bigquery.project}.{prefix}")).render(config=lambda **_: "")
    wildcards = {}
    for id, tables in EXPORTS.items():
        dataset = prefix + id
        bigquery.client.create_dataset(dataset)
        for suffix, events in tables.items():
            rows = ", ".join(f"('{suffix[-8:]}', {fields})" for fields in events)
            bigquery.sql(
                dataset, f"create table events_{suffix} ({COLUMNS}); insert into events_{suffix} values {rows}"
            )
        fields = [field.to_api_repr() for field in bigquery.table(dataset, "events_20260831").schema]
        wildcards[f"{bigquery.project}.{dataset}.events_*"] = [*fields, {"name": "_TABLE_SUFFIX", "type": "STRING"}]

    rows = bigquery.sql(dataset, f"select client_key, conversion_date, platform, conversions from ({sql})")

    assert sorted(rows, key=str) == [
        ("harbour", date(2026, 8, 31), "google_ads", 2),
        ("harbour", date(2026, 8, 31), "meta", 1),
        ("harbour", date(2026, 8, 31), None, 1),
        ("harbour", date(2026, 9, 1), None, 5),
        ("nordlicht", date(2026, 8, 31), None, 1),
    ]
    assert rejected([SimpleNamespace(sql=sql, tables=wildcards)]) == []
