"""What each segment splits rows by. Names are without `segments.`."""

import re

_SEGMENTS = {
    # Time
    "date": "The day of the figures, in the account's time zone. Today's are not complete.",
    "week": "The Monday that starts the week, in the account's time zone.",
    "month": "The first day of the month, in the account's time zone.",
    "quarter": "The first day of the calendar quarter, in the account's time zone.",
    "year": "The year, as a number.",
    "hour": "The hour of the day, from 0 to 23, in the account's time zone.",
    "day_of_week": "The weekday, in the account's time zone.",
    "month_of_year": "The month's name, without its year.",
    # Where and how the ad was shown
    "device": "The kind of device that showed the ad.",
    "mobile_device_platform": "The operating system of the phone or tablet.",
    "ad_network_type": "The network that showed the ad. CONTENT is the Display Network.",
    "ad_sub_network_type": "The part of YouTube that showed a Demand Gen ad.",
    "ad_format_type": "The format in which a video ad was shown.",
    "ad_sub_format_type": "The length of a video ad that cannot be skipped.",
    "ad_destination_type": "The kind of place that a click led to.",
    "ad_using_product_data": "Whether the Performance Max ad drew on a product feed.",
    "ad_using_video": "Whether the Performance Max ad had a video.",
    "slot": "Where on the page the ad stood.",
    "click_type": "The part of the ad that was clicked. An impression counts under each type that it offered.",
    "landing_page_source": "Whether the advertiser or Google chose the landing page.",
    "ad_group": "The ad group of the figures.",
    "asset_group": "The asset group of the figures.",
    "campaign": "The campaign of the figures.",
    "webpage": "The dynamic search ad's target that matched.",
    "experiment_arm": "The arm of the experiment.",
    "recommendation_type": "The kind of recommendation.",
    "auction_insight_domain": "The domain of a rival in the same auctions.",
    "asset_interaction_target.asset": "The asset that was shown with the ad.",
    "asset_interaction_target.interaction_on_this_asset": "Whether the asset itself was used, not the rest of its ad.",
    "budget_campaign_association_status.campaign": "A campaign that uses the budget, or once did.",
    "budget_campaign_association_status.status": "Whether that campaign still uses the budget.",
    # Searches
    "keyword.ad_group_criterion": "The keyword that matched. Traffic without one has no row.",
    "keyword.info.text": "The words of the keyword that matched.",
    "keyword.info.match_type": "The match type that is set on the keyword.",
    "match_type": "The kind of match that brought up the ad.",
    "search_term": "What people searched for.",
    "search_subcategory": "A group of like search terms within a category. Empty for those that fit no group.",
    "search_term_match_type": "How closely the search matched the keyword, whatever match type is set on that.",
    "search_term_match_source": "What matched the search: a keyword, or one of Google's automatic means.",
    "search_term_targeting_status": "Whether the search term has been added as a keyword, or excluded.",
    "search_engine_results_page_type": "Whether the results page had the ad, an unpaid listing, or both.",
    # People
    "age_range": "The age range of the people.",
    "gender": "The gender of the people.",
    "adjusted_age_range": "The age range of the people, as Google models it for reach.",
    "adjusted_gender": "The gender of the people, as Google models it for reach.",
    "new_versus_returning_customers": "Whether the person who converted had bought before.",
    "loyalty_membership": "The person's standing in the advertiser's loyalty programme.",
    "country": "The country of the figures.",
    "country_localized_name": "The country's name, translated.",
    "geo_target_most_specific_location": "The smallest place that Google knows for the traffic.",
    # Conversions
    "conversion_action": "The conversion action, such as a purchase or a call. Cost cannot be split by it.",
    "conversion_action_name": "The name of the conversion action.",
    "conversion_action_category": "The kind of conversion action.",
    "conversion_adjustment": "False for conversions as first recorded, and true for later corrections. Sum both.",
    "conversion_attribution_event_type": "The kind of contact with the ad that was credited with the conversion.",
    "conversion_lag_bucket": "How many days after the impression the conversion came.",
    "conversion_or_adjustment_lag_bucket": "How many days after the impression the conversion or its change came.",
    "conversion_value_rule_primary_dimension": "The kind of value rule behind this part of the conversions' value.",
    "external_conversion_source": "Where the conversion was recorded.",
    # Travel
    "advance_booking_window": "How many days ahead of its start the trip was searched for.",
    "length_of_booking": "How many days the trip lasts.",
    "start_date": "The first day of the booking, and not the day of the figures.",
    "start_day_of_week": "The weekday on which the booking starts.",
    "user_set_dates": "Whether the person chose the dates of the trip.",
    "hotel_booking_window_days": "How many days ahead of its start the stay was searched for.",
    "hotel_center_id": "The Hotel Center account that lists the hotel.",
    "hotel_length_of_stay": "How many nights the stay lasts.",
    "partner_hotel_id": "The advertiser's own id for the hotel.",
    "external_activity_id": "The advertiser's own id for the activity.",
    # Products
    "product_item_id": "The product's id in Merchant Center.",
    "product_merchant_id": "The Merchant Center account that lists the product.",
    "product_title": "The product's title when it was shown. One product may have had several, so group by its id.",
}
# For the others: a pattern, and the sentence that takes the words that it captures.
_RULES = (
    (r"geo_target_(.+)", "The {} of the traffic. Traffic with none has no row."),
    (r"product_custom_attribute(\d)", "Custom label {} of the product that was advertised."),
    (r"product_sold_custom_attribute(\d)", "Custom label {} of the product that was sold."),
    (r"product_sold_(.+)", "The {} of the product that was sold, which need not be the one advertised."),
    (r"product_(.+)", "The {} of the product that was advertised, as Merchant Center had it then."),
    (r"hotel_(.+)", "The {} of the hotel stay that the ad offered."),
    (r"(?:vertical_ads|activity)_(.+)", "The {} of what the ad offered, such as a stay, a car or an activity."),
    (r"travel_destination_(.+)", "The {} that the person wanted to travel to."),
    (r"(?:.+\.)?sk_ad_network_(.+)", "The {} in the report from Apple's SKAdNetwork."),
    (r"(?:brand|conversion|search)_lift_(.+)", "The {} of the lift study."),
)


def meaning_of_segment(field: str) -> str | None:
    """Give a segment's sentence, or None if it is not known here.

    >>> meaning_of_segment("segments.product_sold_type_l2")
    'The type at level 2 of the product that was sold, which need not be the one advertised.'
    """
    name = field.removeprefix("segments.")
    if name in _SEGMENTS:
        return _SEGMENTS[name]
    for pattern, sentence in _RULES:
        if match := re.fullmatch(pattern, name):
            words = re.sub(r"_(?:l|level)(\d)$", r"_at_level_\1", match[1])
            return sentence.format(words.replace("_", " "))
    return None
