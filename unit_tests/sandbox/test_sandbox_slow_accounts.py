"""Entity reads that are too big, the filters by campaign that cure them, and the empty reply."""

import pytest

from dev.sandbox import faults

ADS = "SELECT ad_group_ad.status FROM ad_group_ad"
UNDER_A_CAMPAIGN = """
    campaign_criterion ad_group ad_group_ad ad_group_criterion ad_group_bid_modifier campaign_shared_set
    asset_group campaign_asset_set campaign_asset ad_group_asset
"""


@pytest.mark.parametrize("resource", UNDER_A_CAMPAIGN.split())
def test_reads_by_campaign_add_up_to_the_whole(google, account, post, resource):
    google.inject(faults.too_big())
    select = f"SELECT campaign.id, {resource}.resource_name FROM {resource}"
    assert post(select).status_code == 504
    for campaign in account.all("campaign"):
        expected = sorted(e.resource_name for e in account.all(resource) if e.related("campaign") is campaign)
        filters = [f"campaign.id IN ({campaign.id}, 1)"]
        if f"{resource}.campaign" in google.catalog.fields:
            filters.append(f"{resource}.campaign = '{campaign.resource_name}'")
        for where in filters:
            rows = post(f"{select} WHERE {where}").json().get("results", ())
            assert sorted(row[key]["resourceName"] for row in rows for key in row if key != "campaign") == expected


def test_only_whole_reads_are_too_big(google, account, post):
    google.inject(faults.too_big(over_campaigns=2))
    name = account.first("ad_group_ad").resource_name
    statuses = {
        f"{ADS} WHERE ad_group_ad.status = ENABLED": 504,
        f"{ADS} WHERE campaign.id NOT IN (1)": 504,
        f"{ADS} WHERE campaign.id IN (1, 2, 3)": 504,
        f"{ADS} WHERE campaign.id IN (1, 2)": 200,
        f"{ADS} WHERE ad_group_ad.resource_name IN ('{name}')": 200,
        f"{ADS} LIMIT 1": 200,
        "SELECT metrics.clicks FROM ad_group_ad WHERE segments.date DURING TODAY": 200,
        "SELECT campaign.id FROM campaign": 200,
    }
    assert {query: post(query).status_code for query in statuses} == statuses
    google.inject(faults.too_big("asset", fault=faults.bare(503)))
    assert post("SELECT asset.id FROM asset").status_code == 503


def test_an_empty_reply_has_not_even_a_field_mask(google, post):
    google.inject(faults.empty(), times=1)
    response = post(ADS)
    assert (response.status_code, response.text) == (200, "{}")
    assert post(ADS).json()["results"]
