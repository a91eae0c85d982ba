"""Every built-in stream, against Google's real field list."""

import json
from datetime import timedelta

import jsonschema
import pytest

from dev.harness import Connection
from dev.sandbox import faults, seed_account
from source_google_ads.catalog.gaql.validate import problems_of
from source_google_ads.catalog.resources import BUILT_IN
from source_google_ads.catalog.resources.more_reports import MORE_REPORTS
from source_google_ads.catalog.resources.reports import REPORTS, STANDARD_METRICS
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.catalog.resources.rules import SHARED_IDENTITIES, sent_query
from source_google_ads.catalog.resources.target_reports import TARGET_REPORTS

CUSTOM = [
    {"name": "by_hour", "query": "SELECT campaign.name, segments.hour, metrics.clicks FROM campaign"},
    {"name": "urls", "query": "SELECT ad_group_ad.ad.final_urls FROM ad_group_ad"},
]


@pytest.fixture
def full(google):
    return seed_account(google.add_account(1112223333), days=8)


def test_the_catalog_has_as_many_streams_as_the_readme_says():
    kinds = [resource.kind for resource in BUILT_IN.values() if not resource.history_of]
    assert len(BUILT_IN) - len(kinds) == 21
    assert [kinds.count(kind) for kind in (Kind.ENTITY, Kind.REREAD, Kind.LOG, Kind.REPORT)] == [
        17,
        22,
        4,
        47 + 1,  # with ad_spend_daily
    ]


@pytest.mark.parametrize(
    ("version", "quirks"),
    [
        ("v25", ()),
        (
            "v26",
            ("fill_unset_fields", "nan_for_zero_divisor", "change_times_without_fraction", "selectable_with_one_way"),
        ),
    ],
)
def test_every_stream_has_rows_that_fit_its_schema_with_distinct_ids(google, full, version, quirks):
    for quirk in quirks:
        setattr(google.quirks, quirk, True)
    connection = Connection(
        google, full, resources=["%"], custom_queries=CUSTOM, start_date="2026-09-10", api_version=version
    )
    output = connection.sync()

    assert all(request.status == 200 for request in output.requests) and not output.warnings
    assert len(connection.streams) == len(BUILT_IN) + len(CUSTOM) + 1
    for name, stream in connection.streams.items():
        records, schema = output.records(name), stream["json_schema"]
        assert records, name
        validator = jsonschema.Draft7Validator(schema, format_checker=jsonschema.FormatChecker(["date"]))
        for record in records:
            validator.validate(record)
            assert list(record) == list(schema["properties"])
        assert max(map(len, schema["properties"])) <= 63
        if name in BUILT_IN and name not in ("ad_spend_daily", "campaign_performance_history"):
            served = sum(len(google.rows(full, request.query)) for request in asked_for(output, name))
            assert len({record["id"] for record in records}) == served, name
            assert SHARED_IDENTITIES.fullmatch(name) or not any("|%2" in record["id"] for record in records), name
    assert not connection.sync(hours=1).records()


def asked_for(output, name):
    return [
        request
        for request in output.queries()
        if request.query.startswith(f"{sent_query(BUILT_IN[name], BUILT_IN[name].query)}")
    ]


def test_built_in_queries_are_valid_and_take_every_standard_metric_they_may(google_fields):
    for resource in BUILT_IN.values():
        assert problems_of(sent_query(resource, resource.query), google_fields) == [], resource.name
    for report in (
        *REPORTS,
        *TARGET_REPORTS,
        *(each for each in MORE_REPORTS if each.name != "campaign_monthly_reach"),
    ):
        segments = [google_fields[field] for field in report.query.fields if field.startswith("segments.")]
        allowed = {f"metrics.{name}" for name in STANDARD_METRICS.split()} & google_fields[
            report.query.resource
        ].metrics
        allowed = allowed.intersection(*(segment.selectable_with for segment in segments))
        assert {field for field in report.query.fields if field[8:] in STANDARD_METRICS.split()} == allowed, report.name


def test_no_built_in_report_has_a_segment_that_drops_spend():
    selected = {
        field for name, each in BUILT_IN.items() if name != "search_term_keyword_view" for field in each.query.fields
    }
    assert not [field for field in selected if field.startswith(("segments.keyword", "segments.click_type"))]


def test_each_segment_and_segmenting_resource_is_part_of_the_id(google, full, google_fields):
    queries = {}
    for source in {resource.query.resource for resource in REPORTS} - {
        "click_view",
        "customer_search_term_insight",
        "group_placement_view",
    }:
        for splitter in google_fields[source].segments - {"segments.date"}:
            usable = google_fields[source].metrics & google_fields[splitter].selectable_with
            metric = next((m for m in ("metrics.impressions", "metrics.all_conversions") if m in usable), None)
            field = splitter if "." in splitter else f"{splitter}.resource_name"
            if metric:
                queries[f"q{len(queries)}"] = f"SELECT {field}, {metric}, segments.date FROM {source}"
    entries = [{"name": name, "query": query} for name, query in queries.items()]
    assert len(entries) > 400

    ids = []
    for batch in (entries[:300], entries[300:]):
        connection = Connection(
            google, full, resources=[], custom_queries=batch, mode="full_refresh", start_date="2026-09-24"
        )
        connection.sync()
        for entry in batch:
            table = connection.warehouse.tables[f"custom_{entry['name']}"]
            assert len(table) == len(google.rows(full, f"{entry['query']} WHERE segments.date DURING TODAY")), entry
            ids += table
    assert not any(id.endswith("|%2") for id in ids), "rows were told apart only by numbering them"
    assert any("%7C" in id for id in ids) and any(id.endswith("|") for id in ids)


def test_clicks_without_a_gclid_are_all_kept(google, full):
    connection = Connection(google, full, ["click_view"], start_date="2026-09-23")
    output = connection.sync()
    served = [row for request in output.queries("click_view") for row in google.rows(full, request.query)]

    assert any("gclid" not in row["clickView"] for row in served)
    assert sum(connection.warehouse.totals("click_view", "metrics_clicks").values()) == sum(
        int(row["metrics"]["clicks"]) for row in served
    )


def test_click_view_is_read_a_day_at_a_time_and_polls_three_days(google, account):
    connection = Connection(google, account, ["click_view"], start_date="2020-01-01")
    assert [request.days for request in connection.sync().queries("click_view")] == [1] * 90
    assert len(connection.sync(hours=1).queries("click_view")) == 3
    assert len(connection.sync(days=8).queries("click_view")) == 11


def test_geo_targets_are_read_once_and_weekly_through_any_account(google, account):
    google.add_account(2223334444)
    connection = Connection(google, f"{account.id},2223334444", ["geo_target_constant"])
    refusal = faults.ads_error("authorizationError", "CUSTOMER_NOT_ENABLED")
    google.inject(refusal, when=lambda request: request.resource == "geo_target_constant", times=1)

    assert len(connection.sync().records()) == len(google.constants.all("geo_target_constant"))
    assert not connection.sync(days=3).queries()
    weekly = connection.sync(days=4)
    assert (len(weekly.queries("geo_target_constant")), weekly.records()) == (1, [])


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        (["asset_s%"], {"asset_set", "asset_set_history"}),
        (["Keyword View, label"], {"keyword_view", "label"}),
        (
            ["performance_max_and_assets"],
            {"campaign", "customer", "asset_group", "asset", "campaign_asset", "ad_group_asset", "asset_set"}
            | {"campaign_asset_set", "asset_group_asset", "asset_group_performance", "asset_group_asset_performance"}
            | {"campaign_network_performance"},
        ),
    ],
)
def test_names_presets_and_patterns_choose_the_streams(google, account, resources, expected):
    assert set(Connection(google, account, resources=resources).discover()) == expected | {"sync_status"}


def test_omitted_fields_take_defaults_unless_that_invents_a_fact(google):
    account = google.add_account(1112223333)
    account.add_fact(
        account.today(), account.create("ad_group_ad", ad={"final_urls": ["https://a.example", "ü"]}), impressions=5
    )
    streams = ["campaign", "campaign_performance", "ad_group_ad"]
    output = Connection(google, account, streams).sync()
    campaign, report, ad = (output.records(stream)[0] for stream in streams)

    assert campaign["campaign_target_cpa_target_cpa_micros"] == 0
    assert campaign["campaign_network_settings_target_youtube"] is False
    assert campaign["campaign_final_url_suffix"] == ""
    assert campaign["campaign_keyword_match_type"] == "UNSPECIFIED"
    assert campaign["campaign_labels"] == "[]"
    assert campaign["campaign_optimization_score"] is campaign["campaign_end_date_time"] is None
    assert ad["ad_group_ad_ad_responsive_display_ad_long_headline"] is report["metrics_average_cpc"] is None
    assert json.loads(ad["ad_group_ad_ad_final_urls"]) == ["https://a.example", "ü"]
    assert (type(report["metrics_impressions"]), type(report["metrics_conversions"])) == (int, float)

    (campaign,) = Connection(google, account, ["campaign"], omitted_as_null=True).sync().records()
    assert campaign["campaign_labels"] is campaign["campaign_target_cpa_target_cpa_micros"] is None


def test_only_what_is_always_a_day_is_declared_a_date(google, account):
    streams = Connection(google, account, resources=["%"], custom_queries=CUSTOM).discover()

    def column(stream, name):
        return streams[stream]["json_schema"]["properties"][name]

    assert column("keyword_view", "segments_date") == column("custom_by_hour", "segments_date")
    assert column("keyword_view", "segments_date")["format"] == "date"
    assert "format" not in column("campaign", "campaign_start_date_time")
    assert "format" not in column("lead_form_submission_data", "lead_form_submission_data_submission_date_time")


def test_deselected_columns_are_not_sent_and_change_no_row(google, account):
    account.add_fact(account.today() - timedelta(60), conversions=1)
    whole = Connection(google, account, ["campaign_performance"]).sync().records()
    connection = Connection(google, account, ["campaign_performance"])
    kept = ["id", "metrics_clicks", "synced_at", "_ab_cdc_deleted_at"]
    schema = connection.discover()["campaign_performance"]["json_schema"]
    schema["properties"] = {name: schema["properties"][name] for name in reversed(kept)}
    narrow = connection.sync().records()

    assert {row["id"]: row for row in narrow} == {row["id"]: {name: row[name] for name in kept} for row in whole}
    fact = account.facts(account.today())[0]
    account.restate(fact, cost_micros=fact.cost_micros + 1)
    assert not connection.sync(hours=1).records()


def test_a_column_that_is_gone_is_said_to_be(google, account):
    connection = Connection(google, account, ["campaign"])
    connection.discover()["campaign"]["json_schema"]["properties"]["campaign_start_date"] = {"type": "string"}
    warnings = connection.sync().warnings
    assert "campaign_start_date of campaign is gone" in warnings and "campaign.start_date_time" in warnings
