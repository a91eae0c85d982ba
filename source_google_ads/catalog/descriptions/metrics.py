"""What each metric counts, its unit, and how rows of it combine. Names are without `metrics.`."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple


class Unit(Enum):
    COUNT = auto()
    # A count of which several ads may each get a part.
    CREDIT = auto()
    MICROS = auto()
    MONEY = auto()
    # Money, of which Google does not say whether it is in micros.
    MONEY_OF_UNKNOWN_SCALE = auto()
    FRACTION = auto()
    # The metric's own text gives the unit, or it is no number.
    STATED = auto()


class Ratio(NamedTuple):
    """A metric that is one sum divided by another."""

    # None if no metric is exactly its dividend. The ratio is then weighted by its divisor.
    dividend: str | None
    divisor: str
    factor: int = 1
    # False if the terms only come close to Google's own, which are no metrics.
    is_exact: bool = True


class Share(NamedTuple):
    """A metric that is what was won out of what was possible. Google does not give the latter, but the two imply it."""

    won: str
    network: str


class Metric(NamedTuple):
    """One of Google's metrics."""

    meaning: str
    unit: Unit
    # SUMMED, a way to work it out, or a sentence that says why there is none.
    total: Ratio | Share | str


SUMMED = "summed"
_NEVER = "Never sum or average it over rows."
_UNKNOWN = "It is not known to add up, so do not sum or average it."
_PEOPLE = "Never sum or average it: one person counts in every row that reached them."
# A figure for several days can only be had from Google.
GOOGLES_OWN = "Never sum or average it."
_STATISTIC = "A result for one study or experiment: never sum or average it."
_PRESENT = "It describes the present, not a day: never sum or average it."


def _count(meaning: str) -> Metric:
    return Metric(meaning, Unit.COUNT, SUMMED)


def _credit(meaning: str) -> Metric:
    return Metric(meaning, Unit.CREDIT, SUMMED)


def _rate(meaning: str, dividend: str, divisor: str) -> Metric:
    return Metric(meaning, Unit.FRACTION, Ratio(dividend, divisor))


def _rough_rate(meaning: str, weight: str) -> Metric:
    return Metric(meaning, Unit.FRACTION, Ratio(None, weight, is_exact=False))


def _fraction(meaning: str) -> Metric:
    return Metric(meaning, Unit.FRACTION, _NEVER)


_TRAFFIC = {
    "impressions": _count("How many times the ads were shown."),
    "clicks": _count("Clicks on the ads, less those that Google found invalid."),
    "interactions": _count("Each ad format's main action, such as a click on a text ad or a view of a video."),
    "engagements": _count("Times that people engaged with an ad short of visiting its site, such as by expanding it."),
    "cost_micros": Metric("Spend: what the ads cost, before any credit on the invoice.", Unit.MICROS, SUMMED),
    "ctr": _rate("Click-through rate: clicks for each impression.", "clicks", "impressions"),
    "interaction_rate": _rate("Interactions for each impression.", "interactions", "impressions"),
    "engagement_rate": _rough_rate("Engagements for each impression of an ad that allows them.", "impressions"),
    "average_cpc": Metric("Cost for each click (CPC).", Unit.MICROS, Ratio("cost_micros", "clicks")),
    "average_cpm": Metric("Cost for 1,000 impressions (CPM).", Unit.MICROS, Ratio("cost_micros", "impressions", 1000)),
    "average_cost": Metric("Cost for each interaction.", Unit.MICROS, Ratio("cost_micros", "interactions")),
    "average_cpe": Metric("Cost for each engagement.", Unit.MICROS, Ratio(None, "engagements")),
    "interaction_event_types": Metric(
        "The kinds of action that the row's interactions were.", Unit.STATED, "No number to sum."
    ),
    "invalid_clicks": _count("Clicks that Google filtered out and did not charge for. They are not among the clicks."),
    "general_invalid_clicks": _count("The invalid clicks that routine filters caught, such as those of known bots."),
    "invalid_click_rate": _fraction("Invalid clicks, out of valid and invalid ones together."),
    "general_invalid_click_rate": _fraction(
        "Clicks that routine filters caught, out of valid and invalid ones together."
    ),
    "relative_ctr": Metric(
        "The click-through rate as a multiple of other ads' on the same sites.", Unit.STATED, _NEVER
    ),
    "phone_calls": _count("Calls to the phone number in an ad."),
    "phone_impressions": _count("How many times an ad showed a phone number."),
    "phone_through_rate": _rate("Calls for each showing of a phone number.", "phone_calls", "phone_impressions"),
    "message_chats": _count("Chats that people began from an ad."),
    "message_impressions": _count("How many times an ad offered a chat that could be tracked."),
    "message_chat_rate": _rate("Chats for each offer of one.", "message_chats", "message_impressions"),
    "gmail_forwards": _count("Times that people forwarded a Gmail ad."),
    "gmail_saves": _count("Times that people kept a Gmail ad in their inbox."),
    "gmail_secondary_clicks": _count("Clicks from an opened Gmail ad through to its landing page."),
    "publisher_organic_clicks": _count("Clicks from visitors whom the publisher neither bought nor rewarded."),
    "publisher_purchased_clicks": _count("Clicks from visitors whom the publisher bought or rewarded."),
    "publisher_unknown_clicks": _count("Clicks from visitors of whom it is not known how the publisher got them."),
    "average_target_cpa_micros": Metric("The target cost for a conversion that bidding aimed at.", Unit.MICROS, _NEVER),
    "average_target_roas": Metric(
        "The target return that bidding aimed at, as a ratio: 4 is 400%.", Unit.STATED, _NEVER
    ),
    "benchmark_average_max_cpc": Metric("What rivals bid for a click on products like these.", Unit.MICROS, _NEVER),
    "benchmark_ctr": _fraction("The click-through rate of rivals' ads for products like these."),
}

_ACTIVE_VIEW = {
    "active_view_impressions": _count("Impressions that Active View found were on screen long enough to be seen."),
    "active_view_measurable_impressions": _count(
        "Impressions for which Active View could tell if they were on screen."
    ),
    "active_view_measurable_cost_micros": Metric(
        "The part of the cost that went on impressions which Active View could measure. Never add it to the cost.",
        Unit.MICROS,
        SUMMED,
    ),
    "active_view_viewability": _rate(
        "Viewable impressions, out of those that Active View could measure.",
        "active_view_impressions",
        "active_view_measurable_impressions",
    ),
    "active_view_measurability": _rough_rate(
        "The part of the impressions that Active View could measure.", "impressions"
    ),
    "active_view_ctr": _rough_rate("Measured clicks for each viewable impression.", "active_view_impressions"),
    "active_view_cpm": Metric(
        "Cost for 1,000 viewable impressions.", Unit.MICROS, Ratio(None, "active_view_impressions", is_exact=False)
    ),
    "active_view_audibility_measurable_impressions": _count(
        "Impressions for which Active View could tell if sound was on."
    ),
    "active_view_audibility_measurable_impressions_rate": _fraction(
        "The part of the impressions whose sound was measured."
    ),
    "active_view_audibility_invalid_measurable_impressions_rate": _fraction(
        "Impressions filtered out as invalid, against those whose sound was measured."
    ),
    "active_view_audibility_invalid_givt_measurable_impressions_rate": _fraction(
        "Impressions that routine filters caught, against those whose sound was measured."
    ),
}

_VIDEO = {
    "video_trueview_views": _count("Video views: plays that lasted long enough to count, or in which the ad was used."),
    "video_trueview_view_rate": _rough_rate("Video views for each impression of a video ad.", "impressions"),
    "video_trueview_view_rate_in_feed": _fraction("Video views for each impression in a feed."),
    "video_trueview_view_rate_in_stream": _fraction("Video views for each impression within another video."),
    "video_trueview_view_rate_shorts": _fraction("Video views for each impression among Shorts."),
    "trueview_average_cpv": Metric("Cost for each video view (CPV).", Unit.MICROS, Ratio(None, "video_trueview_views")),
    "video_watch_time_duration_millis": Metric("How long the video ads played, in milliseconds.", Unit.STATED, SUMMED),
    "average_video_watch_time_duration_millis": Metric(
        "The length of an average play, in milliseconds.", Unit.STATED, _NEVER
    ),
    "youtube_comments": _count("Comments on Shorts that came from the ads."),
    "youtube_likes": _count("Likes of Shorts that came from the ads."),
    "youtube_shares": _count("Times that people passed on Shorts from the ads."),
    "unique_users": Metric("Reach: an estimate of how many different people saw the ads.", Unit.COUNT, _PEOPLE),
    "average_impression_frequency_per_user": Metric(
        "Frequency: impressions for each person reached.", Unit.STATED, _PEOPLE
    ),
    "primary_impressions": _count("Impressions, each counted once however many people watched the screen."),
    "coviewed_impressions": _count("Impressions, counted once for each person thought to have watched the screen."),
}

_OTHER_CONVERSIONS = {
    "view_through_conversions": _count("Conversions by people who saw an ad, and neither clicked nor used any."),
    "cross_device_conversions": _credit("The part of all conversions that ended on another device than the click's."),
    "cross_device_conversions_value": Metric(
        "The value of conversions that ended on another device.", Unit.MONEY, SUMMED
    ),
    "cross_device_conversions_value_micros": Metric(
        "The value of conversions that ended on another device.", Unit.MICROS, SUMMED
    ),
    "original_conversion_value": Metric(
        "The value of conversions before value rules and goals changed it.", Unit.MONEY, SUMMED
    ),
    "value_adjustment": Metric("What value rules added to the value of conversions.", Unit.MONEY, SUMMED),
    "all_value_adjustment": Metric("What value rules added to the value of all conversions.", Unit.MONEY, SUMMED),
    "new_customer_lifetime_value": Metric("The extra value given to conversions by new customers.", Unit.MONEY, SUMMED),
    "all_new_customer_lifetime_value": Metric(
        "The extra value given to all conversions by new customers.", Unit.MONEY, SUMMED
    ),
    "biddable_app_install_conversions": _credit("App installs that bidding counts."),
    "biddable_app_post_install_conversions": _credit("Actions in an app, after its install, that bidding counts."),
    "biddable_cohort_app_post_install_conversions": Metric(
        "Actions in an app that the campaign had a direct or indirect part in.", Unit.CREDIT, _UNKNOWN
    ),
    "biddable_indirect_install_first_in_app_conversion_micros": Metric(
        "First conversions in an app whose install came from a web campaign. It is no money, despite its name.",
        Unit.STATED,
        _UNKNOWN,
    ),
    "results_conversions_purchase": Metric("Purchases, as the results by goal count them.", Unit.CREDIT, _UNKNOWN),
    "store_visits_last_click_model_attributed_conversions": _credit("Store visits, each credited to its last click."),
    "sk_ad_network_installs": _count("Installs on iOS that Apple's SKAdNetwork reported."),
    "sk_ad_network_total_conversions": Metric(
        "Conversions on iOS that Apple's SKAdNetwork reported.", Unit.COUNT, _UNKNOWN
    ),
    "cost_converted_currency_per_platform_comparable_conversion": Metric(
        "Cost for each platform-comparable conversion, converted to the currency of the account that signed in. Google "
        "does not say if it is in micros.",
        Unit.STATED,
        _NEVER,
    ),
    "conversion_last_conversion_date": Metric("The day of the action's latest conversion.", Unit.STATED, _PRESENT),
    "conversion_last_received_request_date_time": Metric(
        "When the action's tag last reached Google, in the account's time zone.", Unit.STATED, _PRESENT
    ),
}

_RATING = "A rating: never sum it, but count the rows that have each value."
_QUALITY = {
    "historical_quality_score": Metric(
        "The keyword's quality score on that day, from 1 to 10.", Unit.STATED, "A score: never sum it."
    ),
    "historical_creative_quality_score": Metric(
        "How well the ads fitted the keyword on that day.", Unit.STATED, _RATING
    ),
    "historical_landing_page_quality_score": Metric(
        "How Google rated the landing page on that day.", Unit.STATED, _RATING
    ),
    "historical_search_predicted_ctr": Metric("How likely Google thought a click on that day.", Unit.STATED, _RATING),
    "speed_score": Metric(
        "How fast the landing page loads on phones, from 1 to 10 for the fastest.", Unit.STATED, _NEVER
    ),
    "mobile_friendly_clicks_percentage": _fraction("The part of the clicks on phones that led to a page fit for them."),
    "valid_accelerated_mobile_pages_clicks_percentage": _fraction(
        "The part of the clicks to AMP pages that found a valid one."
    ),
    "optimization_score_uplift": Metric(
        "How much the open recommendations would raise the optimization score.", Unit.FRACTION, _PRESENT
    ),
    "optimization_score_url": Metric("A link to the recommendations in Google Ads.", Unit.STATED, _PRESENT),
    "linked_entities_count": Metric("How many ads, ad groups and the like use the asset.", Unit.COUNT, _PRESENT),
    "linked_sample_entities": Metric(
        "Some of the ads, ad groups and the like that use the asset.", Unit.STATED, _PRESENT
    ),
    "asset_pinned_total_count": Metric("How many uses of the asset pin it to a position.", Unit.COUNT, _PRESENT),
    "bounce_rate": _fraction("Visits that ended on their first page, by Google Analytics."),
    "percent_new_visitors": _fraction("Visits that were someone's first, by Google Analytics."),
    "average_page_views": Metric("Pages seen in an average visit, by Google Analytics.", Unit.STATED, _NEVER),
    "average_time_on_site": Metric("Seconds that an average visit lasted, by Google Analytics.", Unit.STATED, _NEVER),
}

_SEARCHES = "Several rows may count the same search, so do not sum it."
_UNPAID = {
    "search_volume": Metric("The range in which the number of searches lies, with min and max.", Unit.STATED, _NEVER),
    "search_volume.min": Metric("The low end of the range in which the number of searches lies.", Unit.COUNT, _NEVER),
    "search_volume.max": Metric("The high end of the range in which the number of searches lies.", Unit.COUNT, _NEVER),
    "organic_clicks": Metric("Clicks on the site's unpaid listings.", Unit.COUNT, _SEARCHES),
    "organic_impressions": Metric("How many unpaid listings of the site were shown.", Unit.COUNT, _SEARCHES),
    "organic_queries": Metric("Searches that showed an unpaid listing of the site.", Unit.COUNT, _SEARCHES),
    "organic_clicks_per_query": Metric("Unpaid clicks for each search that listed the site.", Unit.STATED, _NEVER),
    "organic_impressions_per_query": Metric("Unpaid listings for each search that had one.", Unit.STATED, _NEVER),
    "combined_clicks": Metric("Clicks on the ads and on unpaid listings together.", Unit.COUNT, _SEARCHES),
    "combined_queries": Metric("Searches that showed an ad or an unpaid listing.", Unit.COUNT, _SEARCHES),
    "combined_clicks_per_query": Metric(
        "Paid and unpaid clicks for each search that showed either.", Unit.STATED, _NEVER
    ),
}

_TRAVEL = {
    "hotel_average_lead_value_micros": Metric(
        "The average value of the stays that were clicked on.", Unit.MICROS, _NEVER
    ),
    "hotel_commission_rate_micros": Metric(
        "The commission that was bid, in millionths: 200,000 is 20%.", Unit.STATED, _NEVER
    ),
    "hotel_expected_commission_cost": Metric(
        "The commission that is expected to fall due.", Unit.MONEY_OF_UNKNOWN_SCALE, _UNKNOWN
    ),
    "hotel_eligible_impressions": Metric("Impressions that the hotel feed could have had.", Unit.COUNT, _UNKNOWN),
    "hotel_price_difference_percentage": Metric(
        "How far the price was from the cheapest rival's, relative to it.", Unit.STATED, _NEVER
    ),
    "vertical_ads_average_booking_value_micros": Metric(
        "The average daily price of what was clicked on.", Unit.MICROS, _NEVER
    ),
    "vertical_ads_potential_impressions": Metric("Impressions that the listings could have had.", Unit.COUNT, _UNKNOWN),
    "vertical_ads_price_difference_percentage": Metric(
        "How far the price was from the cheapest rival's, relative to it.", Unit.STATED, _NEVER
    ),
}

_FLOOR = "Anything under 10% is given as 0.0999."
_CEILING = "Anything over 90% is given as 0.9001."
_SHARES = {
    "search_click_share": f"Clicks won on Search, out of those that Google thinks were possible. {_FLOOR}",
    "search_exact_match_impression_share": f"Impression share among searches that match a keyword exactly. {_FLOOR}",
    "auction_insight_search_impression_share": f"A rival's impressions, out of those open to these ads. {_FLOOR}",
    "auction_insight_search_outranking_share": f"How often these ads beat a rival's in the auction. {_FLOOR}",
    "auction_insight_search_overlap_rate": "How often a rival's ad was shown when these were.",
    "auction_insight_search_position_above_rate": "How often a rival's ad stood higher when both were shown.",
    "auction_insight_search_top_impression_percentage": "How often a rival's ad stood among the top ads.",
    "auction_insight_search_absolute_top_impression_percentage": "How often a rival's ad was the first ad.",
}
_ESTIMABLE_SHARES = {
    "search_impression_share": Share("impressions", "Search"),
    "search_click_share": Share("clicks", "Search"),
    "content_impression_share": Share("impressions", "Display"),
}


def _shares() -> Iterator[tuple[str, Metric]]:
    """List what was won and lost of the possible impressions, at each position."""
    shares = dict(_SHARES)
    places = (
        ("search", "", "on Search"),
        ("search", "top_", "among the top ads on Search"),
        ("search", "absolute_top_", "as the first ad on Search"),
        ("content", "", "on the Display Network"),
    )
    for network, position, where in places:
        possible = "out of those that Google thinks were possible"
        shares[f"{network}_{position}impression_share"] = f"Impressions won {where}, {possible}. {_FLOOR}"
        for cause, why in (("budget", "lack of budget"), ("rank", "a low ad rank")):
            name = f"{network}_{cause}_lost_{position}impression_share"
            shares[name] = f"Impressions {where} that were missed for {why}, {possible}. {_CEILING}"
    for name, meaning in shares.items():
        yield name, Metric(meaning, Unit.FRACTION, _ESTIMABLE_SHARES.get(name, GOOGLES_OWN))
    for position, where in (("top", "among the top ads"), ("absolute_top", "as the first ad")):
        meaning = f"The part of the impressions on Search that were shown {where}."
        yield f"{position}_impression_percentage", _rough_rate(meaning, "impressions")


# For each way of counting conversions: what it counts, the words for one, and how the names of its ratios spell one.
_CONVERSION_KINDS = {
    "conversions": (
        "Conversions of the actions that count towards the campaign's goals, which Google Ads shows by default.",
        "conversion",
        "conversion",
    ),
    "all_conversions": (
        "Conversions of every action, goal or not. It includes the plain conversions, so never add the two.",
        "conversion of any action",
        "all_conversions",
    ),
    "current_model_attributed_conversions": (
        "The conversions as today's attribution model would have credited them. Never add it to the plain conversions.",
        "conversion under today's attribution model",
        "current_model_attributed_conversion",
    ),
    "platform_comparable_conversions": (
        "Conversions counted much as other ad platforms count theirs. Never add it to the plain conversions.",
        "platform-comparable conversion",
        "platform_comparable_conversion",
    ),
}
# Which conversions each kind's value is of.
_VALUED = {
    "conversions": "the conversions that count towards the campaign's goals, and of no others.",
    "all_conversions": "the conversions of every action. It includes the plain value, so never add the two.",
    "current_model_attributed_conversions": (
        "the conversions under today's attribution model. Never add it to the plain value."
    ),
    "platform_comparable_conversions": "the platform-comparable conversions. Never add it to the plain value.",
}
_ON_CLICKS_DAY = "It is booked on the day of the click or view, so recent days still grow."
_ON_OWN_DAY = "It is booked on the day of the conversion. Never add it to the same figure by the day of the click."


def _conversions() -> Iterator[tuple[str, Metric]]:
    """List each kind of conversions with its value and its ratios, by either date."""
    for count, (meaning, one, spelling) in _CONVERSION_KINDS.items():
        value = f"{count}_value"
        for suffix, booked in (("", _ON_CLICKS_DAY), ("_by_conversion_date", _ON_OWN_DAY)):
            yield count + suffix, _credit(f"{meaning} {booked}")
            yield (
                value + suffix,
                Metric(f"The total value, such as revenue, of {_VALUED[count]} {booked}", Unit.MONEY, SUMMED),
            )
            name = f"value_per_{count}{suffix}" if suffix else f"value_per_{spelling}"
            yield name, Metric(f"The average value of a {one}.", Unit.MONEY, Ratio(value + suffix, count + suffix))
        yield f"cost_per_{spelling}", Metric(f"Cost for each {one} (CPA).", Unit.MICROS, Ratio("cost_micros", count))
        return_on_spend = f"Return on ad spend (ROAS), counting each {one}: value over cost, as a ratio, so 4 is 400%."
        yield f"{value}_per_cost", Metric(return_on_spend, Unit.STATED, Ratio(value, "cost_micros"))
        # Google leaves the conversions that followed no interaction out of these two, and has no metric for the rest.
        rate = Ratio(count, "interactions", is_exact=False)
        value_rate = Ratio(value, "interactions", is_exact=False)
        yield (
            f"{count}_from_interactions_rate",
            Metric(f"Conversion rate: how often an interaction led to a {one}.", Unit.FRACTION, rate),
        )
        yield (
            f"{count}_from_interactions_value_per_interaction",
            Metric(f"Value for each interaction, counting each {one}.", Unit.MONEY, value_rate),
        )
    for name in ("cross_device_conversions", "cross_device_conversions_value"):
        plain = _OTHER_CONVERSIONS[name]
        yield f"{name}_by_conversion_date", plain._replace(meaning=f"{plain.meaning} {_ON_OWN_DAY}")


def _sales() -> Iterator[tuple[str, Metric]]:
    """List the figures of conversions that came with cart data."""
    goods = {
        "": "the products sold",
        "lead_": "the products sold that were themselves advertised",
        "cross_sell_": "the products sold through an ad for another product",
    }
    for scope, orders in (("", "orders with cart data"), ("all_", "orders with cart data of any conversion action")):
        for part, products in goods.items():
            prefix = scope + part
            sold = f"{products}, in {orders}."
            yield f"{prefix}units_sold", _credit(f"Units of {sold}")
            yield f"{prefix}revenue_micros", Metric(f"Revenue from {sold}", Unit.MICROS, SUMMED)
            yield (
                f"{prefix}gross_profit_micros",
                Metric(f"Revenue less the cost of goods, from {sold}", Unit.MICROS, SUMMED),
            )
            yield f"{prefix}cost_of_goods_sold_micros", Metric(f"What the seller paid for {sold}", Unit.MICROS, SUMMED)
        count = f"{scope}orders"
        yield count, _credit(f"Purchases: {orders}.")
        order_value = Ratio(f"{scope}revenue_micros", count)
        yield (
            f"{scope}average_order_value_micros",
            Metric(f"Revenue for each of the {orders}.", Unit.MICROS, order_value),
        )
        cart_size = Ratio(f"{scope}units_sold", count)
        yield f"{scope}average_cart_size", Metric(f"Units sold for each of the {orders}.", Unit.STATED, cart_size)
        yield (
            f"{scope}gross_profit_margin",
            _fraction(f"Gross profit over revenue, for products of known cost in {orders}."),
        )


def _local_actions() -> Iterator[tuple[str, Metric]]:
    """List what people did about a business location. Each has an older name, and two for location assets."""
    actions = (
        ("click_to_call", "click_to_call", "Taps on a business's call button"),
        ("directions", "directions", "Requests for the way to a business"),
        ("menu", "menu", "Looks at a business's menu"),
        ("order", "order", "Orders begun with a business"),
        ("other_engagement", "other_engagement", "Other local actions, such as saving a place,"),
        ("store_visit", "store_visits", "Estimated visits to a business"),
        ("store_website", "website", "Clicks through to a business's site"),
    )
    for old_name, name, what in actions:
        yield f"all_conversions_from_{old_name}", _credit(f"{what} after a click on an ad.")
        yield f"all_conversions_from_location_asset_{name}", _credit(f"{what} after a paid click or impression.")
        yield f"view_through_conversions_from_location_asset_{name}", _credit(f"{what} after an impression alone.")
    reach = Metric("Impressions that showed a business location, or were targeted by it.", Unit.COUNT, _UNKNOWN)
    yield "eligible_impressions_from_location_asset_store_reach", reach
    yield "impressions_from_store_reach", reach


def _plays() -> Iterator[tuple[str, Metric]]:
    """List how far videos were played, and for how long with sound."""
    measured = "active_view_audibility_measurable_impressions"
    for percent in (25, 50, 75, 100):
        played = f"The part of a video ad's impressions in which {percent}% of it was played."
        yield f"video_quartile_p{percent}_rate", _rough_rate(played, "impressions")
        heard = f"The part of the measured impressions that had sound on at {percent}% of the video."
        yield f"active_view_audible_quartile_p{percent}_rate", _rough_rate(heard, measured)
    for length, how_long in (
        ("", "at some point"),
        ("two_seconds_", "for 2 seconds"),
        ("thirty_seconds_", "for 30 seconds"),
    ):
        name = f"active_view_audible_{length}impressions"
        yield name, _count(f"Impressions that had sound on {how_long}.")
        yield (
            f"{name}_rate",
            _rate(f"The part of the measured impressions that had sound on {how_long}.", name, measured),
        )


# For the metrics that are not written out: a pattern, and the metric whose meaning takes the words that it captures.
_RULES = (
    (
        r"(.+)_p90_lower_bound",
        Metric("The low end of the 90% confidence interval of {}, in its unit.", Unit.STATED, _STATISTIC),
    ),
    (
        r"(.+)_p90_upper_bound",
        Metric("The high end of the 90% confidence interval of {}, in its unit.", Unit.STATED, _STATISTIC),
    ),
    (
        r"(.+?)(?:_micros)?_p_value",
        Metric("The p-value of the measured effect on {}, from 0 to 1.", Unit.STATED, _STATISTIC),
    ),
    (
        r"(.+)_winner_score",
        Metric("The chance, from 0 to 1, that this arm is the best in {}.", Unit.STATED, _STATISTIC),
    ),
    (
        r"(.+?)(?:_micros)?_margin_of_error",
        Metric(
            "The margin of error of an experiment's effect on {}, in the unit of its point estimate.",
            Unit.STATED,
            _STATISTIC,
        ),
    ),
    (
        r"(.+)_absolute_change_point_estimate",
        Metric("An experiment's effect on {}: the treatment's less the control's.", Unit.STATED, _STATISTIC),
    ),
    (
        r"(.+?)(?:_micros)?(?:_change)?_point_estimate",
        Metric("An experiment's effect on {}, relative to its control.", Unit.FRACTION, _STATISTIC),
    ),
    (r"control_(cost)_micros", Metric("The {} of an experiment's control arm.", Unit.MICROS, _STATISTIC)),
    (r"control_(cost_per_conversion)", Metric("The {} of an experiment's control arm.", Unit.MICROS, _STATISTIC)),
    (r"control_(conversion_value)", Metric("The {} of an experiment's control arm.", Unit.MONEY, _STATISTIC)),
    (
        r"control_(clicks|impressions|conversions)",
        Metric("The {} of an experiment's control arm.", Unit.COUNT, _STATISTIC),
    ),
    (r"control_(.+_per_cost)", Metric("The {} of an experiment's control arm, as a ratio.", Unit.STATED, _STATISTIC)),
    (r"(search_lift_cost)_micros", Metric("From a lift study: {}.", Unit.MICROS, _STATISTIC)),
    (
        r"(cost_per_(?:incremental|lifted).+|(?:incremental|conversion_lift).*_value)",
        Metric("From a lift study: {}.", Unit.MONEY_OF_UNKNOWN_SCALE, _STATISTIC),
    ),
    (r"(.+_lift|.*lift.*_rate)", Metric("From a lift study: {}.", Unit.FRACTION, _STATISTIC)),
    (r"(.*incremental.*_per_.+)", Metric("From a lift study: {}, as a ratio.", Unit.STATED, _STATISTIC)),
    (r"(.*lift_outcome)", Metric("From a lift study: {}.", Unit.STATED, _STATISTIC)),
    (r"(.*(?:lift|incremental).*)", Metric("From a lift study: {}.", Unit.COUNT, _STATISTIC)),
    (
        r"unique_users_(\w+)_plus",
        Metric("An estimate of how many different people saw the ads {} times or more.", Unit.COUNT, _PEOPLE),
    ),
    (r"(unique_users.*)_info", Metric("Google's notes on the quality of the figure for {}.", Unit.STATED, _NEVER)),
    (
        r"(.+)_unique_query_clusters",
        Metric("How many different groups of like searches led to {}.", Unit.COUNT, _SEARCHES),
    ),
    (r"asset_pinned_as_(.+)_count", Metric("How many uses of the asset pin it to {}.", Unit.COUNT, _PRESENT)),
)


def metric_named(name: str) -> Metric:
    """Give a metric as it is written here, or by rule. Only one that is written out is ever said to add up.

    >>> metric_named("new_thing_micros").unit, metric_named("new_thing").total == SUMMED
    (<Unit.STATED: 7>, False)
    """
    if metric := written_metrics().get(name):
        return metric
    for pattern, template in _RULES:
        if match := re.fullmatch(pattern, name):
            return template._replace(meaning=template.meaning.format(match[1].replace("_", " ")))
    unit = "By its name it is in micros, or millionths" if name.endswith("_micros") else "Its unit is not known here"
    return Metric(f"Google's metric {name}. {unit}: see Google's field reference.", Unit.STATED, _UNKNOWN)


@cache
def written_metrics() -> dict[str, Metric]:
    metrics = _TRAFFIC | _ACTIVE_VIEW | _VIDEO | _OTHER_CONVERSIONS | _QUALITY | _UNPAID | _TRAVEL
    for family in (_shares, _conversions, _sales, _local_actions, _plays):
        metrics.update(family())
    return metrics
