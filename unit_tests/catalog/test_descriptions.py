"""Every stream and column says what it holds, in the same words everywhere, and what it says is true."""

import re
from datetime import UTC, datetime, timedelta

import duckdb
import pytest
import yaml

from dev.dbt_descriptions import PACKAGE
from dev.described_tables import proto_fields
from dev.generated import generated_files
from dev.harness import FIELDS_FILE, Connection
from dev.sandbox import Sandbox, seed_account
from dev.sandbox.facts import Totals
from dev.sandbox.metrics import RATIOS, metric
from source_google_ads.catalog.descriptions.key import descriptions_key
from source_google_ads.catalog.descriptions.streams import SYNC_RUNS_DESCRIPTIONS, describe_stream
from source_google_ads.catalog.gaql.fields import Field
from source_google_ads.catalog.gaql.parse import parse
from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records.columns import column_name, default_of, type_of
from source_google_ads.catalog.records.layout import FieldTypes, RecordLayout
from source_google_ads.catalog.resources.custom import custom_resource
from source_google_ads.common.periods import Period
from source_google_ads.warehouse.tables import SYNC_RUNS_COLUMNS

CUSTOM = [
    {"name": "weeks", "query": "SELECT campaign.name, metrics.ctr FROM campaign", "period": "week"},
    {"name": "groups", "query": "SELECT campaign_group.name FROM campaign_group"},
    {"name": "top", "query": "SELECT customer.id, metrics.clicks FROM customer LIMIT 1", "as_written": True},
]


@pytest.fixture(scope="module")
def schemas():
    with Sandbox(fields=FIELDS_FILE, now=datetime(2026, 9, 24, 15, tzinfo=UTC)) as google:
        account = seed_account(google.add_account(1112223333), days=1, full=False)
        streams = Connection(google, account, resources=["%"], custom_queries=CUSTOM).discover()
    return {name: stream["json_schema"] for name, stream in streams.items()}


def texts_of(schema):
    return {name: column["description"] for name, column in schema["properties"].items()}


def inputs_of(query, fields=None, **options):
    resource = custom_resource("q", parse(query) if isinstance(query, str) else query, **options)
    types = FieldTypes.of(resource, fields or proto_fields())
    return resource, types, RecordLayout(resource, types).properties


def described(query, fields=None, **options):
    return describe_stream(*inputs_of(query, fields, **options))


def in_campaigns(*fields):
    return described(Query(fields, "campaign")).columns


def test_every_stream_and_column_has_a_description_that_any_warehouse_takes(schemas):
    for name, schema in schemas.items():
        assert "One row for each" in schema["description"] and "'" not in schema["description"], name
        assert re.search("never (add|sum|count)|nothing to sum", schema["description"], re.IGNORECASE), name
        for text in (schema["description"], *texts_of(schema).values()):
            assert 10 < len(text) < 1024 and text.isascii() and text.isprintable() and text.endswith("."), name
    assert SYNC_RUNS_DESCRIPTIONS.columns.keys() == SYNC_RUNS_COLUMNS.keys()


def test_a_description_names_only_metrics_that_its_table_has_and_keys_that_both_tables_have(schemas):
    joins = 0
    for name, schema in schemas.items():
        for text in texts_of(schema).values():
            assert set(re.findall(r"\bmetrics_\w+", text)) <= schema["properties"].keys(), (name, text)
            if join := re.search(r"Join (\w+) on ((?:customer_id, )?\w+_id(?: and \w+)?)(?:\.| alone)", text):
                keys = set(re.findall(r"\w+_id", join[2]))
                assert keys <= schema["properties"].keys() & schemas[join[1]]["properties"].keys(), (name, text)
                joins += 1
    assert joins > 100


def test_each_formula_gives_googles_own_figure_for_the_rows_together(account):
    days = [account.totals()[account.today() - timedelta(age)]._replace(video_views=age) for age in (1, 2, 3)]
    days = [day._replace(search_impressions=day.impressions // (age + 2)) for age, day in enumerate(days)]
    together = Totals(*map(sum, zip(*days, strict=True)))
    terms = {term for dividend, divisor, _ in RATIOS.values() for term in (dividend, divisor)}
    fields = [f"metrics.{name}" for name in (*RATIOS, *terms - {"video_views"}, "video_trueview_views")]
    values = [[f"{metric(field)(day) or 0}::double" for field in fields] for day in days]
    rows = ", ".join(f"({', '.join(row)})" for row in values)
    table = f"(values {rows}) as report({', '.join(map(column_name, fields))})"
    texts = in_campaigns(*fields)
    assert any(day.cost_micros and not day.conversions for day in days)  # which a weighted mean would miss
    for name, (dividend, _, _) in RATIOS.items():
        text = texts[f"metrics_{name}"]
        is_money = dividend.endswith("micros")
        assert ("In micros" in text) == is_money and "Never sum or average it" in text, text
        formula = re.search(r"(?:use|estimate it as) (.*, 0\))", text)[1]
        ((value,),) = duckdb.sql(f"select {formula} from {table}").fetchall()
        googles_own = metric(f"metrics.{name}")(together) / (1e6 if is_money else 1)
        assert value == pytest.approx(googles_own, rel=0.005), text  # the sandbox rounds viewable impressions


def test_cost_gives_the_formulas_for_cpa_and_roas():
    text = in_campaigns("metrics.cost_micros", "metrics.conversions", "metrics.conversions_value")[
        "metrics_cost_micros"
    ]
    formulas = ", ".join(re.findall(r"is (sum.*?, 0\))\.", text))
    columns = "metrics_cost_micros, metrics_conversions, metrics_conversions_value"
    table = f"(values (4000000, 0, 0), (6000000, 2, 30)) as report({columns})"
    assert duckdb.sql(f"select {formulas} from {table}").fetchall() == [(5, 3)]


def test_a_ratio_gets_no_formula_in_a_table_that_lacks_one_of_its_terms():
    texts = in_campaigns("metrics.ctr", "metrics.clicks", "metrics.cost_per_conversion", "metrics.conversions")
    assert "lacks the impressions" in texts["metrics_ctr"] and "lacks the cost" in texts["metrics_cost_per_conversion"]
    assert "sum(" not in str(texts)


def test_every_field_of_googles_is_described_and_no_rate_is_said_to_add_up():
    fields = [field for field in proto_fields().values() if field.category != "RESOURCE"]
    texts = described(Query(tuple(field.name for field in fields), "campaign"), as_written=True)
    assert len(texts.table) < 1024
    not_written = []
    for field in fields:
        text = texts.columns[column_name(field.name)]
        assert 10 < len(text) < 1024 and not text.endswith("..."), field.name
        if field.category == "METRIC":
            assert re.search(r"\b(sum|summed)\b", text), text
            if "field reference" in text:
                not_written.append(field.name)
    assert not_written == ["metrics.svr"]  # of which Google says nothing

    metrics = [field for field in fields if field.category == "METRIC"]
    alone = in_campaigns(*(field.name for field in metrics))
    summed = [field for field in metrics if "Can be summed" in alone[column_name(field.name)]]
    assert len(summed) > 90
    # The connector leaves null what it takes for a rate, an average, a share, a score or reach.
    assert [field.name for field in summed if default_of(field.name, type_of(field)) != 0] == []


def test_a_field_or_resource_that_google_adds_later_is_promised_nothing():
    new = [Field("metrics.new_micros", data_type="INT64"), Field("segments.new_kind", data_type="ENUM")]
    fields = proto_fields() | {field.name: field for field in new}
    texts = described("SELECT segments.new_kind, metrics.new_micros, metrics.clicks FROM new_view", fields)
    assert "in micros" in texts.columns["metrics_new_micros"] and "do not sum" in texts.columns["metrics_new_micros"]
    assert "segments.new_kind" in texts.columns["segments_new_kind"]
    assert "across different new_view rows or the values of a segment" in texts.columns["metrics_clicks"]


def test_no_figure_is_said_to_add_up_where_rows_share_traffic(schemas):
    overlapping = (
        "ad_group_ad_asset_view",
        "campaign_asset_performance",
        "asset_group_product_group_view",
        "product_group_view",
    )
    histories = [name for name in schemas if name.endswith("_history")]
    for name in (*overlapping, *histories):
        assert "Can be summed" not in str(schemas[name]), name
    assert "across click types" in in_campaigns("segments.click_type", "metrics.impressions")["metrics_impressions"]
    assert "Can be summed" in texts_of(schemas["campaign_performance"])["metrics_impressions"]


@pytest.mark.parametrize(
    ("stream", "column", "words"),
    [
        ("campaign", "campaign_status", "ENABLED, PAUSED, REMOVED"),
        ("campaign", "campaign_target_cpa_target_cpa_micros", "Money in micros"),
        ("campaign", "campaign_target_impression_share_location_fraction_micros", "not money"),
        ("campaign", "campaign_campaign_budget", "the id of campaign_budget"),
        ("bidding_strategy", "bidding_strategy_maximize_conversion_value_cpc_bid_cei_647f8137", "Money in micros"),
        ("campaign_performance", "metrics_conversions_value", "not in micros"),
        ("campaign_monthly_reach", "segments_date", "first day of the month"),
        ("keyword_view", "ad_group_criterion_criterion_id", "customer_id, ad_group_id and"),
        ("ad_spend_daily", "campaign_id", "as text"),
        ("campaign_conversions", "metrics_conversions_value_by_conversion_date", "goals, and of no others"),
        ("campaign_conversions", "metrics_all_conversions_value", "never add the two"),
        ("campaign_performance", "metrics_average_cpc", "no further division"),
        ("campaign_performance", "metrics_search_impression_share", "is in campaign_monthly_performance"),
        ("campaign_monthly_performance", "metrics_search_rank_lost_impression_share", "own figure for its month"),
        ("customer", "customer_manager", "Whether this is a manager account"),
        ("location_view", "campaign_criterion_display_name", "today's value on every past day"),
        ("custom_weeks", "campaign_name", "today's value on every past day"),
    ],
)
def test_a_column_that_is_easily_misread_says_so(schemas, stream, column, words):
    assert words in texts_of(schemas[stream])[column]


def test_a_custom_query_says_what_its_rows_are_and_what_they_lack(schemas):
    assert "each week and campaign. It covers every campaign" in schemas["custom_weeks"]["description"]
    assert "as written" in schemas["custom_top"]["description"] and "LIMIT" in schemas["custom_top"]["description"]
    filtered = described("SELECT metrics.clicks FROM campaign WHERE campaign.name = 'Secret'").table
    assert "filter on campaign.name" in filtered and "Secret" not in filtered and "every campaign" not in filtered
    calls = described("SELECT call_view.call_status FROM call_view").table
    assert "each phone call" in calls and "settings" not in calls
    budgets = described("SELECT campaign_budget.amount_micros, metrics.clicks FROM campaign", as_written=True)
    assert "so never sum it" in budgets.columns["campaign_budget_amount_micros"]


def test_the_key_changes_with_whatever_changes_the_text():
    query = "SELECT campaign.name, metrics.ctr, metrics.impressions FROM campaign"
    resource, types, columns = inputs_of(query)
    variants = [
        (resource, types, columns),
        (resource, types, columns.keys() - {"metrics_impressions"}),
        (resource, FieldTypes(types.types.replace("t", "i"), ()), columns),
        (resource, FieldTypes(types.types, ("ad_group",)), columns),
        inputs_of(query, period=Period.MONTH),
        inputs_of(f"{query} WHERE campaign.id = 1"),
    ]
    assert len({str(describe_stream(*variant)) for variant in variants}) == len(variants)
    assert len({descriptions_key(*variant) for variant in variants}) == len(variants)
    assert descriptions_key(*inputs_of(query)) == descriptions_key(*variants[0])


def test_a_catalog_that_gains_descriptions_changes_no_state_and_sends_nothing_again(google, account):
    connection = Connection(google, account, resources=["campaign", "campaign_performance"], custom_queries=CUSTOM[:1])
    columns = [
        column for stream in connection.discover().values() for column in stream["json_schema"]["properties"].values()
    ]
    texts = [column.pop("description") for column in columns]  # as release 0.3.0 saved it
    first = connection.sync()
    assert first.records("custom_weeks") and not first.warnings
    assert not any(text in str(connection.state) for text in texts)

    for column, text in zip(columns, texts, strict=True):
        column["description"] = text
    later = connection.sync(hours=1)
    assert later.requests and not later.warnings
    assert not any(later.records(name) for name in ("campaign", "campaign_performance", "custom_weeks"))


def test_the_generated_files_are_current():
    assert [path.name for path, text in generated_files() if path.read_text() != text] == [], "run `make docs`"


def test_dbts_sources_say_what_discover_says(schemas):
    (source,) = yaml.load((PACKAGE / "models" / "sources.yml").read_text(), yaml.CSafeLoader)["sources"]
    tables = {table["name"]: table for table in source["tables"]}
    for name in schemas.keys() - {f"custom_{query['name']}" for query in CUSTOM}:
        assert tables[name]["description"] == schemas[name]["description"]
        assert {column["name"]: column["description"] for column in tables[name]["columns"]} == texts_of(schemas[name])
