"""The report streams by what a campaign or ad group targets: topics, placements, locations and product groups.

A criterion's target cannot be edited: another target is another criterion. Its status and bids can, so they come from
a join. Only its display name, which Google takes from the place, app or channel, may change on past days.
"""

from source_google_ads.catalog.resources.reports import CAMPAIGN, CRITERION, SHARE_AND_ACTIVE_VIEW, report
from source_google_ads.catalog.resources.rereads import PRODUCT_DIMENSIONS
from source_google_ads.catalog.resources.resource import fields_of


def _of(owner: str, attributes: str) -> str:
    return " ".join(fields_of(owner, attributes))


_TOPIC = _of("ad_group_criterion", "topic.topic_constant topic.path")
_PLACEMENT = _of(
    "ad_group_criterion",
    """
    type display_name placement.url mobile_application.app_id mobile_application.name
    mobile_app_category.mobile_app_category_constant youtube_channel.channel_id youtube_video.video_id
    """,
)
# A location is a place that Google lists, or a radius around a point.
_LOCATION = _of(
    "campaign_criterion",
    """
    criterion_id type display_name location.geo_target_constant proximity.radius proximity.radius_units
    proximity.address.city_name proximity.address.postal_code proximity.address.country_code
    proximity.geo_point.latitude_in_micro_degrees proximity.geo_point.longitude_in_micro_degrees
    """,
)
_PRODUCT_GROUP = _of("ad_group_criterion.listing_group", f"type parent_ad_group_criterion path {PRODUCT_DIMENSIONS}")

TARGET_REPORTS = (
    report("topic_view", f"{CRITERION} {_TOPIC}", without="search_impression_share"),
    report("managed_placement_view", f"{CRITERION} {_PLACEMENT}", without="search_impression_share"),
    report("location_view", f"{CAMPAIGN} {_LOCATION}", without=SHARE_AND_ACTIVE_VIEW),
    report(
        "product_group_view",
        f"{CRITERION} {_PRODUCT_GROUP}",
        metrics="""
        impressions clicks cost_micros conversions conversions_value all_conversions all_conversions_value
        view_through_conversions ctr average_cpc average_cpm search_impression_share
        """,
    ),
)
