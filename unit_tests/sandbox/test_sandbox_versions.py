"""Versions come and go, and fields with them."""

import subprocess
import sys
from pathlib import Path

import pytest

from dev.sandbox import Sandbox

IDS = "SELECT campaign.id FROM campaign"
LEADS = "customer.conversion_tracking_setting.enhanced_conversions_for_leads_enabled"


def listed(post, name, version="v25"):
    query = f"SELECT name, selectable_with, metrics WHERE name = '{name}'"
    return next(iter(post(query, version).json().get("results", ())), None)


def test_v26_lacks_what_its_protos_lack(google, post, refusal):
    query = f"SELECT {LEADS} FROM customer"
    assert listed(post, LEADS) and not listed(post, LEADS, "v26")
    assert refusal(query) is None
    assert refusal(query, "v26")[1:] == ("UNRECOGNIZED_FIELD", f"Unrecognized field in the query: '{LEADS}'.")
    assert ".v26.errors." in post(query, "v26").json()["error"]["details"][0]["@type"]
    gone = google.catalog.fields.keys() - google.versions.catalog("v26").fields.keys()
    assert {name for name in gone if not name.startswith("ad_group_bid_modifier.hotel_")} == {LEADS}
    ordered = IDS + " ORDER BY campaign.id"
    assert post(ordered, "v26").json() == post(ordered).json() == post(ordered, "v23").json()


def test_v26_has_its_new_fields_when_the_metadata_comes_from_the_protos():
    google = Sandbox()
    google.quirks.fill_unset_fields = True
    account = google.add_account(1112223333)
    account.add_fact(account.today(), impressions=5)
    account.edit(account.customer, conversion_tracking_setting={LEADS.rpartition(".")[2]: True})
    query = "SELECT campaign.lift_measurement_config, segments.search_property, metrics.search_lift_impressions"
    rows = google.rows(account, f"{query}, metrics.impressions FROM campaign", "v26")
    assert "liftMeasurementConfig" in rows[0]["campaign"] and "searchProperty" in rows[0]["segments"]
    (row,) = google.rows(account, "SELECT customer.conversion_tracking_setting FROM customer", "v26")
    assert row["customer"]["conversionTrackingSetting"] == {}


def test_v26_is_not_loaded_until_it_is_asked_for():
    code = (
        "import sys; from dev.sandbox import *; g = Sandbox(); "
        f"g.rows(seed_account(g.add_account(1)), '{IDS}'); assert 'google.ads.googleads.v26' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])


def test_a_version_is_blocked_and_later_gone(google, post, refusal):
    google.versions.sunset("v25")
    blocked = "Version v25 is deprecated. Requests to this version will be blocked."
    assert refusal(IDS) == refusal("SELECT name") == ("requestError", "UNSUPPORTED_VERSION", blocked)
    assert post(IDS, "v26").ok
    google.versions.sunset("v25", gone=True)
    spent = google.operations
    for version in ("v25", "v12", "v27"):
        response = post(IDS, version)
        assert (response.status_code, response.text[:15]) == (404, "<!DOCTYPE html>")
    assert google.operations == spent


def test_an_invented_version_is_v26_less_some_fields(google, post, refusal):
    google.versions.invent("v27", without=["metrics.ctr", "campaign.network_settings"])
    assert post(IDS, "v27").ok and listed(post, "metrics.ctr", "v26")
    assert "metrics.ctr" not in listed(post, "campaign", "v27")["metrics"]
    for name in (LEADS, "metrics.ctr", "campaign.network_settings.target_youtube"):
        assert not listed(post, name, "v27")
        assert refusal(f"SELECT {name} FROM campaign", "v27")[1] == "UNRECOGNIZED_FIELD"
    with pytest.raises(ValueError, match="no field"):
        google.versions.invent("v28", without=["campaign.nome"])


def test_a_dropped_field_leaves_the_metadata_and_searches_until_restored(google, post, refusal):
    query = "SELECT metrics.ctr FROM campaign"
    google.prepare = True
    assert refusal(query) is None
    google.versions.drop_field("metrics.ctr")
    assert not listed(post, "metrics.ctr") and "metrics.ctr" not in listed(post, "segments.date")["selectableWith"]
    assert refusal(query)[1] == refusal(query, "v26")[1] == "UNRECOGNIZED_FIELD"
    google.versions.restore_fields()
    google.versions.drop_field("metrics.ctr", "v26")
    assert listed(post, "metrics.ctr") and refusal(query) is None and refusal(query, "v26")


@pytest.mark.parametrize(
    ("field", "code", "words"),
    [
        ("campaign.name", "UNRECOGNIZED_FIELD", "Unrecognized field in the query: 'campaign.name'."),
        ("campaign.name", "PROHIBITED_FIELD_IN_SELECT_CLAUSE", "may not be used in SELECT clause: 'campaign.name'."),
        ("campaign.name", "PROHIBITED_RESOURCE_TYPE_IN_SELECT_CLAUSE", "the following resource: 'CAMPAIGN',"),
        (
            "metrics.ctr",
            "PROHIBITED_METRIC_IN_SELECT_OR_WHERE_CLAUSE",
            "metrics: 'ctr'(could not support requested resources: 'AD_GROUP')",
        ),
        (
            "metrics.ctr",
            "PROHIBITED_SEGMENT_WITH_METRIC_IN_SELECT_OR_WHERE_CLAUSE",
            "'segments.device'(unsupported metrics: 'ctr')",
        ),
        ("metrics.ctr", "METRIC_ACCESS_DENIED", "access to the metrics queried"),
    ],
)
def test_a_refused_field_stays_in_the_metadata(google, post, refusal, field, code, words):
    google.versions.refuse_field(field, code, resource="ad_group")
    select = "SELECT campaign.name, segments.device, metrics.ctr"
    _, found, message = refusal(f"{select} FROM ad_group")
    assert found == code and words in message
    assert listed(post, field) and post(f"{select} FROM campaign").ok and post("SELECT ad_group.id FROM ad_group").ok


def test_selectable_with_can_list_a_pair_on_one_side_only(google, post):
    google.quirks.selectable_with_one_way = True
    metrics = ["metrics.clicks", "metrics.impressions"]
    by_segment = [name in listed(post, "segments.device")["selectableWith"] for name in metrics]
    by_metric = ["segments.device" in listed(post, name)["selectableWith"] for name in metrics]
    assert (by_segment, by_metric) == ([False, True], [True, False])
    assert post("SELECT segments.device, metrics.clicks, metrics.impressions FROM campaign").ok
