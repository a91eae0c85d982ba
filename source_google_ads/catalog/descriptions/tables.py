"""A stream's description: what one row is, and what it must not be summed with.

It has no apostrophe, which Snowflake's driver would have to replace in a table's comment.
"""

from collections.abc import Iterator, Sequence

from source_google_ads.catalog.descriptions.own_columns import AD_SPEND_TABLE
from source_google_ads.catalog.descriptions.shape import Shape
from source_google_ads.catalog.descriptions.subjects import ALL_CAMPAIGNS
from source_google_ads.catalog.gaql.query import DATE_SEGMENTS
from source_google_ads.catalog.resources import BUILT_IN
from source_google_ads.catalog.resources.logs import LOGS
from source_google_ads.catalog.resources.reports import AD_SPEND_DAILY
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.common.periods import Period

# The resources whose rows are single events.
_EVENTS = {"click_view", *(log.query.resource for log in LOGS)}
# The report that most nearly holds the same traffic, by the resource in FROM. For any other it is campaign_performance.
_MAIN_REPORTS = {
    "customer": "customer_performance",
    "ad_group": "ad_group_performance",
    "ad_group_ad": "ad_group_ad_performance",
    "ad_group_ad_asset_view": "ad_group_ad_performance",
    "asset_group_asset": "asset_group_performance",
    "asset_group_product_group_view": "asset_group_performance",
    "keyword_view": "keyword_view",
    "search_term_view": "search_term_view",
    "campaign_search_term_view": "search_term_view",
    "geographic_view": "geographic_view",
    "user_location_view": "geographic_view",
    "location_view": "geographic_view",
    "topic_view": "ad_group_performance",
    "managed_placement_view": "group_placement_view",
    "product_group_view": "shopping_performance_view",
}
# What selecting a segment does to the totals, by the start of its name.
_SEGMENT_EFFECTS = {
    "segments.conversion_action": "It has conversions and no cost, which cannot be split by action.",
    "segments.keyword.": "Traffic that has no keyword is absent.",
    "segments.geo_target_": "Traffic with no known place at that level is absent.",
    "segments.click_type": "An impression counts under each type of click that it offered, and cost may be missing.",
}
# The segments that are known to split traffic without dropping any.
_WHOLE_SEGMENTS = {
    f"segments.{name}" for name in ("device", "ad_network_type", "hour", "day_of_week", "conversion_action")
}
# The words for a segment in a list of what splits the rows, by the start of its name. Others go by their own names.
_SEGMENT_NOUNS = {
    "segments.keyword.": "keyword",
    "segments.ad_network_type": "network",
    "segments.geo_target_region": "region",
    "segments.geo_target_city": "city",
    "segments.product_merchant_id": "merchant",
    "segments.product_item_id": "product",
}
# What else a reader should know of a built-in stream.
_NOTES = {
    "customer_performance": "Take the totals of an account from here.",
    "campaign_performance": "Take spend by campaign from here, and join campaign for the names.",
    "campaign_impression_share": "For the shares of a month, use campaign_monthly_performance.",
    "campaign_monthly_performance": "Its shares are for the whole month, which daily rows cannot give.",
    "campaign_monthly_reach": "A person counts in each month and campaign that reached them, so never sum reach.",
    "keyword_view": "search_term_view has the same traffic, by what people searched for.",
    "search_term_view": "keyword_view has the same traffic, by the keyword that matched.",
    "keyword_quality": "It has the scores of each day, and a row for a scored keyword even without traffic.",
}
_OTHER_TABLES = "A table that is named here, or under a column, exists only if its stream is synced."


def describe_table(shape: Shape) -> str:
    resource = shape.resource
    if resource.name == AD_SPEND_DAILY.name:
        return f"{AD_SPEND_TABLE} {_OTHER_TABLES}"
    sentences = [*_origin(shape)]
    if resource.history_of:
        sentences += _of_history(shape)
    elif shape.has_figures:
        sentences += _of_figures(shape)
    else:
        sentences += _of_settings(shape)
    sentences += _filters(shape)
    sentences.append(_OTHER_TABLES)
    return " ".join(sentence for sentence in sentences if sentence)


def _origin(shape: Shape) -> Iterator[str]:
    source = shape.resource.query.resource
    if shape.resource.kind is Kind.AS_WRITTEN:
        yield f"A custom query FROM {source}, sent as written. Each sync replaces all its rows, so it keeps no past."
    elif shape.resource.is_custom:
        yield f"A custom query FROM {source}."


def _of_history(shape: Shape) -> Iterator[str]:
    stream = shape.resource.history_of
    if shape.is_report:
        yield f"One row for each version of the figures of a {_grain(shape)}, as a read of {stream} found them."
        yield "A day gets its first version when it has ended, and another whenever Google restates it."
        yield "A row that Google drops gets a version of zeros."
        yield f"Never add it to {stream}, and never sum across versions."
        yield f"First keep, for each {_grain(shape)}, the greatest valid_from up to the time that you ask about."
    else:
        yield f"One row for each version of each {shape.subject.noun}."
        yield f"A version holds from its valid_from until that of the next, and {stream} has the present one."
        yield "Never count or sum across versions, or join a report to it, without first keeping one version of each."
        yield f"The versions of one have the same {stream}_resource_name."
    yield "It begins when the history was turned on."


def _of_figures(shape: Shape) -> Iterator[str]:
    resource = shape.resource
    yield f"One row for each {_grain(shape)}."
    if resource.kind is Kind.AS_WRITTEN and not any(field in DATE_SEGMENTS for field in resource.query.fields):
        yield "Its figures cover all the days that the query asks for."
    if shape.subject.traffic != ALL_CAMPAIGNS or _leaves_nothing_out(shape):
        yield shape.subject.traffic
    for prefix, effect in _SEGMENT_EFFECTS.items():
        if any(segment.startswith(prefix) for segment in shape.segments):
            yield effect
    if shape.overlaps:
        yield f"Never sum across {_listed(shape.overlaps, 'or')}."
    if resource.period is not Period.DAY:
        yield f"The current {resource.period} has only its days so far, so do not compare it with a whole one."
    yield _NOTES.get(resource.name, "")
    if any(field.endswith("_by_conversion_date") for field in resource.query.fields):
        yield "The by_conversion_date metrics are the same conversions on other days: never add them to the plain ones."
    yield f"Never add it to {_same_traffic_as(shape)} or any other report: they split the same traffic in other ways."
    yield "To compare two reports, sum each before joining them."
    if any(field.endswith(("cost_micros", "conversions_value")) for field in resource.query.fields):
        yield "Never add money across currencies."
    if shape.is_report and shape.resource.query.resource != "click_view":
        yield "Recent figures may still change, conversions most of all."


def _leaves_nothing_out(shape: Shape) -> bool:
    query = shape.resource.query
    is_filtered = any(field not in DATE_SEGMENTS for field in query.filtered_fields)
    return not is_filtered and not query.limit and _WHOLE_SEGMENTS.issuperset(shape.segments)


def _of_settings(shape: Shape) -> Iterator[str]:
    resource = shape.resource
    if resource.query.resource in _EVENTS:
        yield f"One row for each {_grain(shape)}."
        yield shape.subject.note
        yield "Count its rows, but never add them to the clicks or conversions of a report."
        return
    yield f"One row for each {_grain(shape)}, as it is now."
    if resource.kind is Kind.ENTITY:
        yield "A removed one stays, as REMOVED, so that its past figures still join."
    if f"{resource.name}_history" in BUILT_IN:
        yield f"Past values are in {resource.name}_history."
    if not resource.is_custom:
        yield shape.subject.note
    if resource.has_every_client:
        yield "Managers and former clients have rows too."
    yield "It holds settings and no traffic: never sum its columns after a join to a report, which repeats them."


def _filters(shape: Shape) -> Iterator[str]:
    """Say that a custom query holds only some rows. The values stay out, since they are free text of any length."""
    query = shape.resource.query
    if query.filtered_fields:
        yield f"It has only the rows that met its filter on {_listed(query.filtered_fields, 'and')}."
    if query.limit:
        yield "Its LIMIT cuts the rows of each account, so sums may fall short."


def _grain(shape: Shape) -> str:
    """List what tells the rows apart, such as `day, device and campaign`."""
    resource = shape.resource
    # A click or a call is one row, whatever else is selected.
    if resource.query.resource in _EVENTS:
        return shape.subject.noun
    if shape.is_report:
        nouns = [str(resource.period)]
    else:
        nouns = [period.value for period in Period if period.segment in resource.query.fields]
    nouns += [_segment_noun(segment) for segment in shape.segments]
    nouns += [name.replace("_", " ") for name in shape.splitting_resources]
    nouns.append(shape.subject.noun)
    return _listed(list(dict.fromkeys(nouns)), "and")


def _segment_noun(segment: str) -> str:
    for prefix, noun in _SEGMENT_NOUNS.items():
        if segment.startswith(prefix):
            return noun
    return segment.split(".")[1].replace("_", " ")


def _same_traffic_as(shape: Shape) -> str:
    """Name the report that a reader is most likely to add to this one."""
    name = shape.resource.name
    candidates = (_MAIN_REPORTS.get(shape.resource.query.resource), "campaign_performance", "customer_performance")
    return next(report for report in candidates if report and report != name)


def _listed(words: Sequence[str], conjunction: str) -> str:
    """Join words as a sentence would.

    >>> _listed(["a", "b", "c"], "or"), _listed(["a"], "or")
    ('a, b or c', 'a')
    """
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last
