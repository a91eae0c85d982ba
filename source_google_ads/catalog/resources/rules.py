"""Google's query restrictions that its field metadata omits. They apply to built-in and custom queries alike."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from source_google_ads.catalog.gaql.query import DATE, Query, is_metric, is_segment, resource_of
from source_google_ads.catalog.resources.resource import FanOut, Kind, Resource
from source_google_ads.common.periods import Period

_INSIGHTS = ("customer_search_term_insight", "campaign_search_term_insight")
# Dates may filter these, but selecting one is refused.
_NOT_SPLIT_BY_DATE = (*_INSIGHTS, "shopping_product")
# The same goes for a query that selects one of these.
_NO_DATE_WITH = ("segments.recommendation_type",)
# Over more days than these, Google silently leaves the figure out.
_MOST_DAYS = {
    r"metrics\.unique_users_\w+_plus": 31,
    r"metrics\.(unique_users|average_impression_frequency_per_user)": 92,
}
# These metrics describe the present, not a day.
UNDATED_METRICS = re.compile(r"metrics\.(optimization_score_|asset_pinned_|conversion_last_|linked_)")
# By resource: the parents that some of its rows lack, as a Performance Max click has no ad group. Selecting a field of
# such a parent drops those rows. So its id is cut from the field given here or, for None, fetched by a second query.
# Labels and shared sets are here since a client cannot select one that is its manager's.
_OPTIONAL_PARENTS: dict[str, dict[str, str | None]] = {
    "campaign": {"campaign_budget": "campaign.campaign_budget"},
    **{
        link: {"label": f"{link}.label"}
        for link in ("campaign_label", "ad_group_label", "ad_group_ad_label", "ad_group_criterion_label")
    },
    "campaign_shared_set": {"shared_set": "campaign_shared_set.shared_set"},
    "call_view": {"ad_group": None},
    "click_view": {"ad_group": "click_view.ad_group_ad"},
    "lead_form_submission_data": {
        "ad_group": "lead_form_submission_data.ad_group",
        "asset": "lead_form_submission_data.asset",
    },
}
# In these resources, several rows can have the same resource name and segments.
SHARED_IDENTITIES = re.compile("click_view|.*placement_view")


class Unmeasured(NamedTuple):
    """Rows in which Google gives 0 for every metric but impressions: those `before` a day whose `field` is `value`."""

    before: date
    field: str
    value: str


UNMEASURED = {"ad_group_ad_asset_view": Unmeasured(date(2025, 6, 5), "ad_group_ad.ad.type", "RESPONSIVE_SEARCH_AD")}

_CHANNEL = "campaign.advertising_channel_type"
_SHOPPING_WITH_AD_GROUPS = ("SHOPPING", "DEMAND_GEN", "VIDEO", "MULTI_CHANNEL")


def _one_query_per(parent: str, channels: Sequence[str], filters: Mapping[str, str]) -> FanOut:
    """Fan out over the campaigns or ad groups of these channels. `filters` maps a listed field to a filtered one."""
    listing = Query(tuple(dict.fromkeys([*filters, _CHANNEL])), parent).where(_CHANNEL, "IN", *channels)
    return FanOut(listing, tuple(filters.items()))


_ANY_QUERY = ""
_SAME_CAMPAIGN = {"campaign.id": "campaign.id", _CHANNEL: _CHANNEL}
_INSIGHT_IN_CAMPAIGN = {"campaign.id": "campaign_search_term_insight.campaign_id"}
_PRODUCT_IN_CAMPAIGN = {"campaign.resource_name": "shopping_product.campaign"}
_PRODUCT_IN_AD_GROUP = {**_PRODUCT_IN_CAMPAIGN, "ad_group.resource_name": "shopping_product.ad_group"}
# The resources that Google serves for one campaign or ad group at a time. A query gets the first fan-out that is
# listed under a parent whose fields it uses.
_ONE_AT_A_TIME = {
    "campaign_search_term_insight": {
        _ANY_QUERY: _one_query_per("campaign", ("SEARCH", "SHOPPING", "PERFORMANCE_MAX"), _INSIGHT_IN_CAMPAIGN),
    },
    "final_url_expansion_asset_view": {
        "ad_group": _one_query_per("campaign", ("SEARCH",), _SAME_CAMPAIGN),
        "asset_group": _one_query_per("campaign", ("PERFORMANCE_MAX",), _SAME_CAMPAIGN),
        _ANY_QUERY: _one_query_per("campaign", ("SEARCH", "PERFORMANCE_MAX"), _SAME_CAMPAIGN),
    },
    "shopping_product": {
        "ad_group": _one_query_per("ad_group", _SHOPPING_WITH_AD_GROUPS, _PRODUCT_IN_AD_GROUP),
        "campaign": _one_query_per("campaign", (*_SHOPPING_WITH_AD_GROUPS, "PERFORMANCE_MAX"), _PRODUCT_IN_CAMPAIGN),
    },
}


def under_googles_rules(resource: Resource) -> Resource:
    """Apply these restrictions to a resource: its day limits, fan-outs and derived parent ids."""
    if resource.kind is Kind.AS_WRITTEN:
        return resource
    query = resource.query
    most_days = _most_days(query)
    refuses_date = query.resource in _NOT_SPLIT_BY_DATE or any(field in _NO_DATE_WITH for field in query.fields)
    # A query for several weeks or months could pass the limit on days, so each gets a query of its own.
    has_limited_periods = most_days is not None and resource.period is not Period.DAY
    selects_period = not refuses_date and not has_limited_periods
    resource = replace(
        resource,
        most_days=most_days,
        one_period_per_query=resource.kind is Kind.REPORT and not selects_period,
        selects_period=selects_period,
        fan_outs=_fan_outs(query),
        derived_parents=_derived_parents(query),
    )
    if query.resource == "click_view":
        # Google serves clicks one day at a time, for the last 90 days.
        return replace(resource, default_days=89, kept_days=89, lookback_days=2, one_period_per_query=True)
    return resource


def has_idle_rows(resource: Resource) -> bool:
    """Tell whether a report has rows on days without traffic, as it does with a keyword's past quality scores."""
    return any(field.startswith("metrics.historical_") for field in resource.query.fields)


def drops_performance_max(source: str, parent: str) -> bool:
    """Tell whether selecting a parent's field FROM `source` drops the rows of Performance Max, which has no ads."""
    return "ad_group" in _OPTIONAL_PARENTS.get(source, ()) and parent in ("ad_group", "ad_group_ad")


def also_split_by(resource: Resource) -> set[str]:
    """Name the parents that split rows though the metadata does not say so: a product has a row in each campaign."""
    if resource.query.resource != "shopping_product":
        return set()
    return {fan_out.listing.resource for fan_out in resource.fan_outs}


@lru_cache(maxsize=1024)  # every account's read asks for the same
def sent_query(resource: Resource, query: Query) -> Query:
    """Turn a query that lists a resource's columns into the one that Google is asked, its dates aside."""
    # In place of a derived parent's fields, select the field that its id is cut from.
    id_sources = dict(resource.derived_parents)
    fields = [field for field in query.fields if resource_of(field) not in id_sources]
    fields += [field for field in id_sources.values() if field]
    fields += [f"{parent}.resource_name" for parent in also_split_by(resource)]
    if resource.kind is Kind.REPORT:
        if query.resource in UNMEASURED:
            fields.append(UNMEASURED[query.resource].field)
        fields = _with_period_for_date(fields, resource)
    return replace(query, fields=tuple(dict.fromkeys(fields)))


def _with_period_for_date(fields: list[str], report: Resource) -> list[str]:
    """In place of the date, select the report's period, or nothing if Google will not split by that."""
    period = report.period.segment
    if report.selects_period:
        return [period if field == DATE else field for field in fields]
    return [field for field in fields if field not in (DATE, period)]


def _most_days(query: Query) -> int | None:
    """Give the most days that one query for these fields may cover, or None if there is no limit."""
    limits = []
    for pattern, days in _MOST_DAYS.items():
        if any(re.fullmatch(pattern, field) for field in query.fields):
            limits.append(days)
    return min(limits, default=None)


def _derived_parents(query: Query) -> tuple[tuple[str, str | None], ...]:
    """List the optional parents of which a query only selects the id or resource name, each with that id's source."""
    derived = []
    for parent, id_source in _OPTIONAL_PARENTS.get(query.resource, {}).items():
        selected = {field for field in query.fields if resource_of(field) == parent}
        is_filtered = any(resource_of(field) == parent for field in query.filtered_fields)
        if selected and selected <= {f"{parent}.id", f"{parent}.resource_name"} and not is_filtered:
            derived.append((parent, id_source))
    return tuple(derived)


def _fan_outs(query: Query) -> tuple[FanOut, ...]:
    """List the fan-outs that a query needs. It needs none for what its own `=` filters already narrow to one."""
    narrowed = {condition.field for condition in query.conditions if condition.operator == "="}
    needed = []
    for fan_out in (_fan_out_by_parent(query), _fan_out_by_category(query)):
        if fan_out and any(filtered not in narrowed for _, filtered in fan_out.filters):
            needed.append(fan_out)
    return tuple(needed)


def _fan_out_by_parent(query: Query) -> FanOut | None:
    used_parents = {resource_of(field) for field in (*query.fields, *query.filtered_fields)}
    for parent, fan_out in _ONE_AT_A_TIME.get(query.resource, {}).items():
        if parent == _ANY_QUERY or parent in used_parents:
            return fan_out
    return None


def _fan_out_by_category(query: Query) -> FanOut | None:
    """Fan out over the categories of an insight that has a segment, since Google serves those one at a time."""
    has_segment = any(is_segment(field) and field != DATE for field in query.fields)
    if query.resource not in _INSIGHTS or not has_segment:
        return None
    category = f"{query.resource}.id"
    metrics = [field for field in query.fields if is_metric(field)]
    return FanOut(listing=Query((category, *metrics[:1]), query.resource), filters=((category, category),))
