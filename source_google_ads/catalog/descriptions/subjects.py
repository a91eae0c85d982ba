"""What the rows of each of Google's resources are about, and which traffic they hold."""

from typing import NamedTuple


class Subject(NamedTuple):
    """One of Google's resources, as the FROM of a query."""

    # It completes "One row for each ...".
    noun: str
    # What a reader of its settings should know.
    note: str = ""
    # Which of the account's traffic its metrics cover.
    traffic: str = ""
    # What its metrics must not be summed across, if its rows may share traffic.
    overlap: str = ""


ALL_CAMPAIGNS = "It covers every campaign, Performance Max and removed ones included."
_NO_PERFORMANCE_MAX = "Performance Max has no ad groups or ads, so this falls short of the account total."
_TARGETED_ONLY = (
    "It holds only the traffic that was credited to these targets, so this falls short of the account total."
)
_DEMOGRAPHIC = "Campaigns without ad groups or demographic data are absent, so this falls short of the account total."
_NOT_THE_TOTAL = "It need not add up to the account total."
_SOME_PLACEMENTS = "It holds only the traffic of listed placements, so this falls short of the account total."
_SUBDIVISIONS = "A SUBDIVISION repeats the groups below it, so sum only the units."
_OF_MANAGERS = "Managers have rows too, since their clients may use theirs."
_NEGATIVE = "A row whose negative column is true is an exclusion."


def _asset(noun: str) -> Subject:
    return Subject(
        noun, traffic="Each asset is credited with all the traffic of the ads that showed it.", overlap="assets"
    )


_SUBJECTS = {
    # Accounts
    "customer": Subject("account", "It has the name, currency and time zone of each.", ALL_CAMPAIGNS),
    "customer_client": Subject(
        "account at or below the account in customer_id",
        "A client stands once under each manager above it, so count accounts in customer.",
    ),
    "account_budget": Subject("account budget, which caps what an invoiced account may spend"),
    # Campaigns and what is in them
    "campaign": Subject("campaign", traffic=ALL_CAMPAIGNS),
    "campaign_budget": Subject(
        "campaign budget",
        "Campaigns may share a budget, so a sum of budgets after a join to campaign counts it several times.",
        _NOT_THE_TOTAL,
    ),
    "campaign_group": Subject("campaign group", traffic=_TARGETED_ONLY),
    "campaign_criterion": Subject(
        "criterion of a campaign, such as a location, language or negative keyword", _NEGATIVE
    ),
    "campaign_bid_modifier": Subject(
        "bid adjustment of a campaign for a kind of interaction",
        "It has those for calls. Those for devices, locations and hours are in campaign_criterion.",
        _TARGETED_ONLY,
    ),
    "campaign_conversion_goal": Subject(
        "campaign and conversion goal", "The biddable goals decide what counts as a conversion of the campaign."
    ),
    "ad_group": Subject("ad group", traffic=_NO_PERFORMANCE_MAX),
    "ad_group_ad": Subject("ad in an ad group", "One ad id may stand in several ad groups.", _NO_PERFORMANCE_MAX),
    "ad_group_criterion": Subject("criterion of an ad group, such as a keyword, audience or placement", _NEGATIVE),
    "ad_group_bid_modifier": Subject("bid adjustment of an ad group, such as for a device"),
    "bidding_strategy": Subject("portfolio bid strategy", _OF_MANAGERS, _TARGETED_ONLY),
    "accessible_bidding_strategy": Subject(
        "portfolio bid strategy that an account may use",
        "The strategy of a manager stands once under each of its clients.",
    ),
    "conversion_action": Subject("conversion action", traffic="It holds conversions, and no cost."),
    # Lists and labels
    "shared_set": Subject("shared list, such as one of negative keywords", _OF_MANAGERS),
    "shared_criterion": Subject("entry of a shared list", _OF_MANAGERS),
    "campaign_shared_set": Subject("link from a campaign to a shared list"),
    "customer_negative_criterion": Subject("exclusion that holds for a whole account"),
    "user_list": Subject("user list", "One person may be on several lists, so never sum their sizes."),
    "audience": Subject("audience"),
    "combined_audience": Subject("combined audience"),
    "label": Subject("label", _OF_MANAGERS),
    **{
        f"{resource}_label": Subject(
            f"label on {holder}", f"A report that is joined to it repeats {holder} once for each of its labels."
        )
        for resource, holder in (
            ("customer", "an account"),
            ("campaign", "a campaign"),
            ("ad_group", "an ad group"),
            ("ad_group_ad", "an ad"),
            ("ad_group_criterion", "a criterion"),
        )
    },
    "geo_target_constant": Subject("place that Google can target", "The list is the same for every account."),
    # Assets
    "asset": _asset("asset, such as a text, image, video or sitelink"),
    "customer_asset": _asset("asset in one role in an account"),
    "campaign_asset": _asset("asset in one role in a campaign"),
    "ad_group_asset": _asset("asset in one role in an ad group"),
    "asset_group_asset": _asset("asset in one role in an asset group"),
    "ad_group_ad_asset_view": _asset("asset in one role in an ad"),
    "asset_set_asset": _asset("asset in an asset set"),
    "campaign_aggregate_asset_view": _asset("asset in one role in a campaign"),
    "channel_aggregate_asset_view": _asset("asset in one role in a type of campaign"),
    "final_url_expansion_asset_view": _asset("asset that Google made for an expanded final URL"),
    "asset_set": Subject("asset set"),
    "campaign_asset_set": Subject("link from a campaign to an asset set"),
    "asset_group": Subject("asset group", traffic="It holds Performance Max alone."),
    "asset_group_signal": Subject(
        "audience signal or search theme of an asset group",
        "Only a search theme has an approval status. Google reports no traffic by signal.",
    ),
    "asset_group_listing_group_filter": Subject(
        "node in the product tree of an asset group",
        "The root has no parent, and a node that tests no value is everything else. The figures are in "
        "asset_group_product_group_view.",
    ),
    # Events
    "change_event": Subject(
        "edit to an account, with who made it and the old and new values", "Edits made in Google Ads Editor are absent."
    ),
    "call_view": Subject("phone call from an ad"),
    "lead_form_submission_data": Subject("lead form that was sent in", "It holds personal data."),
    "local_services_lead": Subject("lead from a Local Services ad", "It holds personal data."),
    "click_view": Subject("click", traffic="It includes invalid clicks, so it may count more than other reports do."),
    # Searches
    "keyword_view": Subject(
        "keyword",
        traffic="Traffic without a keyword (Performance Max, Shopping, dynamic search ads) is absent, so it "
        "falls short of the account total, and can fall short of that of a Search campaign too.",
    ),
    "search_term_view": Subject(
        "search term in an ad group",
        traffic="Google withholds rare terms and Performance Max here, so this falls short of the account total, and "
        "can fall short of that of a Search campaign too.",
    ),
    "campaign_search_term_view": Subject(
        "search term in a campaign",
        traffic="It includes Performance Max, but Google withholds rare terms, so this falls short of the total.",
    ),
    "customer_search_term_insight": Subject("category of search terms", traffic=f"It has no cost. {_NOT_THE_TOTAL}"),
    "campaign_search_term_insight": Subject(
        "category of search terms in a campaign", traffic=f"It has no cost. {_NOT_THE_TOTAL}"
    ),
    "dynamic_search_ads_search_term_view": Subject("search term of a dynamic search ad", traffic=_TARGETED_ONLY),
    "smart_campaign_search_term_view": Subject("search term in a Smart campaign", traffic=_TARGETED_ONLY),
    # People and places
    "age_range_view": Subject("age range in an ad group", traffic=_DEMOGRAPHIC),
    "gender_view": Subject("gender in an ad group", traffic=_DEMOGRAPHIC),
    "income_range_view": Subject("income range in an ad group", traffic=_DEMOGRAPHIC),
    "parental_status_view": Subject("parental status in an ad group", traffic=_DEMOGRAPHIC),
    "ad_group_audience_view": Subject("audience of an ad group", traffic=_TARGETED_ONLY),
    "campaign_audience_view": Subject("audience of a campaign", traffic=_TARGETED_ONLY),
    "geographic_view": Subject(
        "country, by location type",
        traffic=f"Where people were and what place they showed interest in are separate rows. {_NOT_THE_TOTAL}",
    ),
    "user_location_view": Subject("country that people were in, targeted or not", traffic=_NOT_THE_TOTAL),
    "location_view": Subject(
        "location that a campaign targets",
        traffic="A campaign that targets no location is absent, so this falls short of the account total. For where "
        "people were, use user_location_view.",
    ),
    "distance_view": Subject(
        "distance from a business location",
        traffic="Each distance includes the traffic of all the shorter ones.",
        overlap="distances",
    ),
    "ad_schedule_view": Subject("ad schedule of a campaign", traffic=_TARGETED_ONLY),
    # Pages, placements and products
    "landing_page_view": Subject("landing page, by its final URL as entered", traffic=_NOT_THE_TOTAL),
    "expanded_landing_page_view": Subject(
        "landing page, with the parameters of its URL filled in", traffic=_NOT_THE_TOTAL
    ),
    "display_keyword_view": Subject("keyword on the Display Network", traffic=_TARGETED_ONLY),
    "topic_view": Subject("topic that an ad group targets", traffic=_TARGETED_ONLY),
    "managed_placement_view": Subject(
        "placement that an ad group targets",
        traffic=f"{_TARGETED_ONLY} For the placements that Google chose too, use group_placement_view.",
    ),
    "webpage_view": Subject("target of a dynamic search ad", traffic=_TARGETED_ONLY),
    "group_placement_view": Subject(
        "site, app or channel that showed the ads of an ad group", traffic=_SOME_PLACEMENTS
    ),
    "detail_placement_view": Subject("page or video that showed the ads of an ad group", traffic=_SOME_PLACEMENTS),
    "performance_max_placement_view": Subject("place that showed Performance Max ads", traffic=_SOME_PLACEMENTS),
    "video": Subject("video", traffic="It holds video ads alone."),
    "shopping_performance_view": Subject(
        "account",
        traffic="It counts the products that were shown, not the ads, so it differs from the campaign totals.",
    ),
    "product_group_view": Subject(
        "product group in an ad group",
        traffic=f"Performance Max is absent: see asset_group_product_group_view. {_SUBDIVISIONS}",
        overlap="levels of the tree",
    ),
    "asset_group_product_group_view": Subject(
        "product group in an asset group", traffic=_SUBDIVISIONS, overlap="levels of the tree"
    ),
}


def subject_of(resource: str) -> Subject:
    """Give a resource's subject. The rows of one that is not listed here are not promised to be free of overlap."""
    subject = _SUBJECTS.get(resource) or Subject(f"{resource} in Google Ads")
    if subject.traffic:
        return subject
    return subject._replace(traffic="Its rows may share traffic.", overlap=f"different {resource} rows")
