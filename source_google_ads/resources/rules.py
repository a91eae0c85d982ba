"""Google's rules that its field metadata does not tell, as data. They serve built-in and custom queries alike."""

import re
from dataclasses import replace

from source_google_ads.gaql.query import DATE, Query, is_metric, is_segment, owner
from source_google_ads.resources.resource import FanOut, Kind, Resource, own
from source_google_ads.timing.periods import Period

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
# is read from a field of the row's own or, where there is none, by a second query.
OPTIONAL_PARENTS: dict[str, dict[str, str | None]] = {
    "campaign": {"campaign_budget": "campaign.campaign_budget"},
    "call_view": {"ad_group": None},
    "click_view": {"ad_group": "click_view.ad_group_ad"},
    "lead_form_submission_data": {
        "ad_group": "lead_form_submission_data.ad_group",
        "asset": "lead_form_submission_data.asset",
    },
}
# Google gives several of these rows one identity.
SHARED_IDENTITIES = re.compile("click_view|.*placement_view")


def _campaigns(*channels: str) -> Query:
    return Query(own("campaign", "id advertising_channel_type"), "campaign").where(
        "campaign.advertising_channel_type", "IN", *channels
    )


_ONE_CAMPAIGN = {
    "campaign_search_term_insight": FanOut(
        _campaigns("SEARCH", "SHOPPING", "PERFORMANCE_MAX"),
        (("campaign.id", "campaign_search_term_insight.campaign_id"),),
    ),
    "final_url_expansion_asset_view": FanOut(
        _campaigns("SEARCH", "PERFORMANCE_MAX"),
        (("campaign.id", "campaign.id"), ("campaign.advertising_channel_type", "campaign.advertising_channel_type")),
    ),
}


def under_googles_rules(resource: Resource) -> Resource:
    """Work out how a resource has to be asked for."""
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


def sent_query(resource: Resource, query: Query) -> Query:
    """Turn a query that lists a resource's columns into the one that Google is asked, its dates aside."""
    derived = dict(resource.derived)
    fields = [field for field in query.fields if owner(field) not in derived] + list(filter(None, derived.values()))
    if resource.kind is Kind.REPORT:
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
    steps = [_ONE_CAMPAIGN[query.resource]] if query.resource in _ONE_CAMPAIGN else []
    if query.resource in _INSIGHTS and any(is_segment(field) and field != DATE for field in query.fields):
        # With a segment, an insight is served for one category at a time.
        category = f"{query.resource}.id"
        metrics = [field for field in query.fields if is_metric(field)][:1]
        steps.append(FanOut(Query((category, *metrics), query.resource), ((category, category),)))
    return [step for step in steps if not {target for _, target in step.filters} <= fixed]
