"""An exclusion is never listed as a target, and a change has its author only where change_event proves it."""

from collections import Counter
from datetime import UTC, datetime

from integration_tests.dbt.test_changes import changes

ADMIN = "ads-admin@example.com"


def test_what_keeps_ads_away_is_negative_and_has_its_author(september):
    columns = "entity, event, entity_name, entity_type, is_negative, match_type, changed_by"
    stored = changes(september, columns, f"customer_id = {september.bikes.id}")

    assert stored >= Counter(
        [
            ("ad_group_criterion", "ADDED", "free", "KEYWORD", True, "BROAD", ADMIN),
            ("campaign_criterion", "ADDED", "cheap red", "KEYWORD", True, "PHRASE", ADMIN),
            ("campaign_criterion", "ADDED", None, "LOCATION", True, None, ADMIN),
            # change_event has no type for these two.
            ("shared_set", "ADDED", "Everywhere", "ACCOUNT_LEVEL_NEGATIVE_KEYWORDS", True, None, None),
            ("campaign_shared_set", "ADDED", "The agency's", "NEGATIVE_KEYWORDS", True, None, None),
        ]
    )
    assert {is_negative for _, event, _, _, is_negative, *_ in stored if event == "ADDED"} == {True}
    assert {(is_negative, by) for _, event, _, _, is_negative, _, by in stored if event == "CHANGED"} == {
        (False, ADMIN)
    }


def test_the_author_is_whoever_last_touched_that_setting_between_the_two_versions(september):
    account = september.boots.id
    keyword, ad = "customers/1/adGroupCriteria/2~3", "customers/1/adGroupAds/2~4"

    def event(day, hour, name, fields, user, kind="AD_GROUP_CRITERION", operation="UPDATE"):
        micros = int(datetime(2026, 9, day, hour, tzinfo=UTC).timestamp()) * 10**6 + 250_000
        return str((f"customers/1/changeEvents/{micros}~0~0", account, name, kind, operation, fields, user))

    events = [
        event(21, 5, keyword, "status", "made the version before"),
        event(22, 1, keyword, "cpcBidMicros", "was overwritten"),
        event(22, 2, keyword, "finalUrlSuffix,cpcBidMicros", "bids"),
        event(22, 5, keyword, "bidModifier", "adjusts"),
        event(22, 6, keyword, "status", "came later"),
        event(23, 5, keyword, "", "removes", operation="REMOVE"),
        event(22, 3, "customers/1/ads/4", "responsiveSearchAd.path1", "writes", kind="AD"),
        event(22, 4, "customers/1/adGroupAds/9~4", "status", "pauses its twin", kind="AD_GROUP_AD"),
    ]
    edits = f"""insert into change_event (
        id, customer_id, change_event_change_resource_name, change_event_change_resource_type,
        change_event_resource_change_operation, change_event_changed_fields, change_event_user_email
    ) values {", ".join(events)}"""
    keywords = f"""insert into ad_group_criterion_history (
        id, customer_id, ad_group_criterion_status, ad_group_criterion_negative, ad_group_criterion_cpc_bid_micros,
        ad_group_criterion_bid_modifier
    ) values
        ('{keyword}|2026-09-21T05:00:00+00:00', {account}, 'ENABLED', true, 1, 1),
        ('{keyword}|2026-09-22T05:00:00+00:00', {account}, 'PAUSED', true, 2, 2),
        ('{keyword}|2026-09-23T05:00:00+00:00', {account}, 'REMOVED', null, null, null)"""
    ads = f"""insert into ad_group_ad_history
        (id, customer_id, ad_group_ad_status, ad_group_ad_ad_responsive_search_ad_path1)
        values ('{ad}|2026-09-21T05:00:00+00:00', {account}, 'ENABLED', 'a'),
            ('{ad}|2026-09-22T05:00:00+00:00', {account}, 'PAUSED', 'b')"""
    warehouse = september.warehouse
    with (
        warehouse.changed("change_event", edits),
        warehouse.changed("ad_group_criterion_history", keywords),
        warehouse.changed("ad_group_ad_history", ads),
    ):
        assert changes(september, "setting, is_negative, changed_by", "resource_name like 'customers/1/%'") == Counter(
            [
                *(("status", True, None), ("cpc_bid", True, "bids"), ("bid_modifier", True, "adjusts")),
                *((None, True, "removes"), ("ad_responsive_search_ad_path1", False, "writes"), ("status", False, None)),
            ]
        )
