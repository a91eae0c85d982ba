"""Google's query restrictions that its field metadata omits. They apply to built-in and custom queries alike."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

from source_google_ads.catalog.gaql.query import DATE, Query, is_metric, is_segment, owner
from source_google_ads.catalog.resources.resource import FanOut, Kind, Resource
from source_google_ads.common.periods import Period

_INSIGHTS = ("customer_search_term_insight", "campaign_search_term_insight")
# Dates may filter these, but selecting one is refused.
_NOT_SPLIT_BY_DATE = (*_INSIGHTS, "shopping_product")
_NO_DATE_WITH = ("segments.recommendation_type",)
# Over more days than these, Google silently leaves the figure out.
_MOST_DAYS = {
    r"metrics\.unique_users_\w+_plus": 31,
    r"metrics\.(unique_users|average_impression_frequency_per_user)": 92,
}
# These metrics describe the present, not a day.
UNDATED_METRICS = re.compile(r"metrics\.(optimization_score_|asset_pinned_|conversion_last_|linked_)")
# Selecting a field of such a resource drops the rows that have none, as Performance Max has no ad groups. So its id
# is read from a field of the row's own or, where there is none, by a second query. So is the id of a label or a shared
# set, since a client cannot select one that is its manager's.
OPTIONAL_PARENTS: dict[str, dict[str, str | None]] = {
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
# By resource: the day before which Google reports 0 for all but the impressions, in rows that have this field's value.
UNMEASURED = {"ad_group_ad_asset_view": (date(2025, 6, 5), "ad_group_ad.ad.type", "RESPONSIVE_SEARCH_AD")}
# In these resources, several rows can have the same resource name and segments.
SHARED_IDENTITIES = re.compile("click_view|.*placement_view")


_CHANNEL = "campaign.advertising_channel_type"
_SHOPPING_WITH_AD_GROUPS = ("SHOPPING", "DEMAND_GEN", "VIDEO", "MULTI_CHANNEL")


def _each(listed: str, channels: Sequence[str], filters: Mapping[str, str]) -> FanOut:
    listing = Query(tuple(dict.fromkeys([*filters, _CHANNEL])), listed).where(_CHANNEL, "IN", *channels)
    return FanOut(listing, tuple(filters.items()))


_INSIGHT_BY_CAMPAIGN = _each(
    "campaign", ("SEARCH", "SHOPPING", "PERFORMANCE_MAX"), {"campaign.id": "campaign_search_term_insight.campaign_id"}
)
_ONE_CAMPAIGN = {"campaign.id": "campaign.id", _CHANNEL: _CHANNEL}
_PRODUCT_IN = {f"{parent}.resource_name": f"shopping_product.{parent}" for parent in ("campaign", "ad_group")}
# What Google serves for one campaign or ad group at a time: by resource, the first entry whose parent the query uses.
_ONE_AT_A_TIME = {
    "campaign_search_term_insight": {"": _INSIGHT_BY_CAMPAIGN},
    "final_url_expansion_asset_view": {
        "ad_group": _each("campaign", ("SEARCH",), _ONE_CAMPAIGN),
        "asset_group": _each("campaign", ("PERFORMANCE_MAX",), _ONE_CAMPAIGN),
        "": _each("campaign", ("SEARCH", "PERFORMANCE_MAX"), _ONE_CAMPAIGN),
    },
    "shopping_product": {
        "ad_group": _each("ad_group", _SHOPPING_WITH_AD_GROUPS, _PRODUCT_IN),
        "campaign": _each(
            "campaign",
            (*_SHOPPING_WITH_AD_GROUPS, "PERFORMANCE_MAX"),
            {"campaign.resource_name": "shopping_product.campaign"},
        ),
    },
}


def under_googles_rules(resource: Resource) -> Resource:
    """Apply these restrictions to a resource: its day limits, fan-outs and derived parent ids."""
    if resource.kind is Kind.AS_WRITTEN:
        return resource
    query, is_report = resource.query, resource.kind is Kind.REPORT
    limits = [
        days for pattern, days in _MOST_DAYS.items() if any(re.fullmatch(pattern, field) for field in query.fields)
    ]
    is_unsplit = query.resource in _NOT_SPLIT_BY_DATE or any(field in _NO_DATE_WITH for field in query.fields)
    resource = replace(
        resource,
        most_days=min(limits, default=None),
        one_period_per_query=is_report and (is_unsplit or bool(limits and resource.period is not Period.DAY)),
        selects_period=not is_unsplit and not (limits and resource.period is not Period.DAY),
        fan_outs=tuple(_fan_outs(query)),
        derived=tuple(_derived(query).items()),
    )
    if query.resource == "click_view":
        return replace(resource, default_days=89, kept_days=89, lookback_days=2, one_period_per_query=True)
    return resource


def has_idle_rows(resource: Resource) -> bool:
    """Tell whether a report has rows on days without traffic, as it does with a keyword's past quality scores."""
    return any(field.startswith("metrics.historical_") for field in resource.query.fields)


def also_split_by(resource: Resource) -> set[str]:
    """Name the parents that split rows though the metadata does not say so: a product has a row in each campaign."""
    is_product = resource.query.resource == "shopping_product"
    return {step.listing.resource for step in resource.fan_outs if is_product}


def sent_query(resource: Resource, query: Query) -> Query:
    """Turn a query that lists a resource's columns into the one that Google is asked, its dates aside."""
    derived = dict(resource.derived)
    fields = [field for field in query.fields if owner(field) not in derived] + list(filter(None, derived.values()))
    fields += [f"{parent}.resource_name" for parent in also_split_by(resource)]
    if resource.kind is Kind.REPORT:
        fields += UNMEASURED[query.resource][1:2] if query.resource in UNMEASURED else ()
        asked = resource.period.segment if resource.selects_period else ""
        fields = [asked if field in (DATE, resource.period.segment) else field for field in fields]
    return replace(query, fields=tuple(dict.fromkeys(filter(None, fields))))


def _derived(query: Query) -> dict[str, str | None]:
    used = (*query.fields, *query.filtered_fields)
    return {
        parent: source
        for parent, source in OPTIONAL_PARENTS.get(query.resource, {}).items()
        if (wanted := {field for field in used if owner(field) == parent})
        and wanted <= {f"{parent}.id", f"{parent}.resource_name"}
        and wanted.isdisjoint(query.filtered_fields)
    }


def _fan_outs(query: Query) -> list[FanOut]:
    fixed = {condition.field for condition in query.conditions if condition.operator == "="}
    parents = {"", *map(owner, (*query.fields, *query.filtered_fields))}
    steps = [step for parent, step in _ONE_AT_A_TIME.get(query.resource, {}).items() if parent in parents][:1]
    if query.resource in _INSIGHTS and any(is_segment(field) and field != DATE for field in query.fields):
        # With a segment, an insight is served for one category at a time.
        category = f"{query.resource}.id"
        metrics = [field for field in query.fields if is_metric(field)][:1]
        steps.append(FanOut(Query((category, *metrics), query.resource), ((category, category),)))
    return [step for step in steps if not {target for _, target in step.filters} <= fixed]
