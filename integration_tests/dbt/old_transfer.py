"""What BigQuery's transfer left behind for September's clients, small enough to work out on paper."""

from datetime import date

from integration_tests.dbt.old_fivetran import FORMER_CLIENT, OLD_COST, OLD_DAYS

TRANSFER_ID = 1234567890
# The transfer took snapshots before the first sync on the 10th, missed two days, and went on after it.
SNAPSHOT_DAYS = [date(2026, 9, day) for day in (5, 8, 9, 10, 11)]
LATEST_DAY = SNAPSHOT_DAYS[-1]


def view_name(table):
    return f"ads_{table}_{TRANSFER_ID}"


def old_views(schema, boots):
    """Give the SQL for 3 of the transfer's views. They lack some of its columns, as older ones do.

    Nothing is quoted, so each warehouse gives the names its own letter case.
    """
    campaigns = ((boots.id, boots.first("campaign").id), (FORMER_CLIENT, 1))
    days = ", ".join(
        f"({account}, {id}, '{day}', '{day}', '{LATEST_DAY}', 'MOBILE', '{slot}', {cost})"
        for account, id in campaigns
        for day in OLD_DAYS
        for slot, cost in (("SEARCH_TOP", OLD_COST - 1), ("SEARCH_OTHER", 1))
    )
    # The transfer fills the start date at first, and later only the start time.
    starts = ["'2025-03-01', null", *["null, '2025-03-01 00:00:00'"] * 4]
    snapshots = ", ".join(
        f"({account}, {id}, '{day}', '{LATEST_DAY}', 'As the transfer saw it', {start})"
        for account, id in campaigns
        for day, start in zip(SNAPSHOT_DAYS, starts, strict=True)
    )
    return f"""
        create schema {schema};
        create table {schema}.{view_name("CampaignBasicStats")} (
            customer_id bigint, campaign_id bigint, segments_date date, _DATA_DATE date, _LATEST_DATE date,
            segments_device text, segments_slot text, metrics_cost_micros bigint
        );
        insert into {schema}.{view_name("CampaignBasicStats")} values {days};
        create table {schema}.{view_name("Campaign")} (
            customer_id bigint, campaign_id bigint, _DATA_DATE date, _LATEST_DATE date, campaign_name text,
            campaign_start_date date, campaign_start_date_time timestamp
        );
        insert into {schema}.{view_name("Campaign")} values {snapshots};
        create table {schema}.{view_name("Ad")} (customer_id bigint, _DATA_DATE date, ad_group_ad_ad_group text);
        insert into {schema}.{view_name("Ad")} values
            ({FORMER_CLIENT}, '2026-09-05', 'customers/{FORMER_CLIENT}/adGroups/77'),
            ({FORMER_CLIENT}, '2026-09-08', 'customers/{FORMER_CLIENT}/adGroups/78');
    """
