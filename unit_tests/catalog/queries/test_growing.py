"""Custom queries and built-in streams can gain columns."""

from datetime import datetime, timedelta

import pytest

from dev.harness import Connection, facts
from unit_tests.catalog.queries.helpers import Q


def test_a_parents_field_in_an_entity_follows_the_parents_changes(google, account):
    extra = [{"stream": "campaign", "fields": ["campaign_budget.amount_micros"]}]
    connection = Connection(google, account, ["campaign", "campaign_history"], extra_fields=extra)
    connection.sync()
    google.clock.advance(timedelta(hours=2))
    account.edit(account.first("campaign"), name="Renamed")
    google.clock.advance(timedelta(hours=2))
    account.edit(account.first("campaign_budget"), amount_micros=7)
    changed_at, rows = google.clock.now(), connection.sync(minutes=5).records()
    assert [row["campaign_budget_amount_micros"] for row in rows] == [7, 7]
    assert datetime.fromisoformat(rows[1]["valid_from"]) == changed_at
    assert connection.sync(minutes=5).operations == 1


def test_an_added_metric_fills_its_column_for_all_days_and_a_changed_grain_stops_only_its_stream(google, account):
    entry = {"name": "q", "query": "SELECT campaign.id, metrics.clicks FROM campaign"}
    connection = Connection(google, account, [Q, "customer_performance"], custom_queries=[entry])
    connection.sync()
    entry["query"] = (
        "SELECT campaign.name, metrics.cost_micros, metrics.clicks FROM campaign WHERE segments.date > '2026-01-01'"
    )
    connection.discover()
    connection.sync(minutes=1)
    assert connection.warehouse.totals(Q) == facts(account)

    entry["period"] = "week"
    account.restate(account.facts(account.today())[0], cost_micros=1)
    output = connection.sync(hours=1, may_fail=True)
    assert "Rename it" in output.errors[0]["message"] and not output.queries("campaign")
    assert connection.warehouse.totals("customer_performance") == facts(account)


def test_extra_fields_fill_their_columns_for_all_days(google, account):
    connection = Connection(google, account, ["campaign_performance", "ad_group", "ad_group_history"])
    connection.sync()
    connection.config["extra_fields"] = [
        {"stream": "Campaign Performance", "fields": ["Campaign.Name, metrics.interaction_rate"]},
        {"stream": "ad_group", "fields": "campaign.name"},
    ]
    connection.discover()
    connection.sync(minutes=1)
    for stream in ("campaign_performance", "ad_group"):
        assert set(connection.warehouse.column(stream, "campaign_name").values()) == {"Search | Boots"}


@pytest.mark.parametrize(
    ("stream", "field", "said"),
    [
        ("campaign_performance", "segments.hour", "custom query"),
        ("geographic_view", "ad_group.name", "custom query"),
        ("campaign", "metrics.clicks", "custom query"),
        ("call_view", "ad_group.name", "Performance Max"),
        ("campaign_performance", "metrics.video_views", "video_trueview_views"),
        ("campaign_conversions", "metrics.clicks", "cannot be used together"),
        ("campaing", "campaign.name", "Did you mean campaign?"),
    ],
)
def test_a_bad_extra_field_is_refused_before_any_data_is_read(google, google_fields, account, stream, field, said):
    connection = Connection(google, account, [stream.replace("campaing", "campaign")])
    connection.discover()
    connection.config["extra_fields"] = [{"stream": stream, "fields": [field]}]
    assert said in connection.check().connection_status["message"]
    output = connection.sync(may_fail=True)
    assert said in output.errors[0]["message"] and {each.resource for each in output.queries()} <= {"customer"}
