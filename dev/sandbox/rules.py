"""The rules for queries that Google's field metadata does not tell."""

from collections.abc import Callable
from typing import NamedTuple

from dev.sandbox import dates
from dev.sandbox.errors import AdsFailure
from dev.sandbox.gaql import Query
from dev.sandbox.wording import field_error

Test = Callable[[Query], bool]

_CLASHES = (("segments.recommendation_type", "segments.date"),)
_CHANNEL = "campaign.advertising_channel_type"


class Rule(NamedTuple):
    """An error code, and the queries that get it."""

    code: str
    broken: Test


def check(query: Query) -> None:
    for pair in _CLASHES:
        if set(pair) <= set(query.select):
            raise field_error("PROHIBITED_FIELD_COMBINATION_IN_SELECT_CLAUSE", pair)
    family, rules = _RULES.get(query.resource, ("", ()))
    for code, broken in rules:
        if broken(query):
            raise AdsFailure(family, code)


def check_summary_row(query: Query) -> None:
    if query.resource.endswith("_search_term_insight") and _segmented(query):
        raise AdsFailure("searchTermInsightError", "SUMMARY_ROW_NOT_ALLOWED_WITH_SEGMENTS")


def _segmented(query: Query) -> bool:
    return any(name.startswith("segments.") for name in query.select)


def _uses(query: Query, owner: str) -> bool:
    return any(name.startswith(f"{owner}.") for name in query.used)


def _single(query: Query, field: str) -> bool:
    return len(query.pinned(field) or ()) == 1


def _on_metrics(query: Query) -> bool:
    return any(condition.field.startswith("metrics.") for condition in query.where)


def _needs_campaign(query: Query) -> bool:
    return _uses(query, "campaign") or _uses(query, "ad_group") or _single(query, "shopping_product.ad_group")


_INSIGHTS = (
    Rule("REQUIRES_FILTER_BY_SINGLE_RESOURCE", lambda q: _segmented(q) and not _single(q, f"{q.resource}.id")),
    Rule("LIMIT_NOT_ALLOWED_WITH_SEGMENTS", lambda q: _segmented(q) and q.limit is not None),
    Rule("SORTING_NOT_ALLOWED_WITH_SEGMENTS", lambda q: _segmented(q) and bool(q.order_by)),
    Rule("FILTERING_NOT_ALLOWED_WITH_SEGMENTS", lambda q: _segmented(q) and _on_metrics(q)),
)
# By FROM resource: the family of its errors, and its rules in the order in which they are tried.
_RULES: dict[str, tuple[str, tuple[Rule, ...]]] = {
    "customer_search_term_insight": ("searchTermInsightError", _INSIGHTS),
    "campaign_search_term_insight": (
        "searchTermInsightError",
        (Rule("REQUIRES_FILTER_BY_SINGLE_RESOURCE", lambda q: not _single(q, f"{q.resource}.campaign_id")), *_INSIGHTS),
    ),
    "shopping_product": (
        "shoppingProductError",
        (
            Rule("UNSUPPORTED_DATE_SEGMENTATION", lambda q: any(name in dates.SEGMENTS for name in q.select)),
            Rule("MISSING_CAMPAIGN_FILTER", lambda q: _needs_campaign(q) and not _single(q, f"{q.resource}.campaign")),
            Rule(
                "MISSING_AD_GROUP_FILTER", lambda q: _uses(q, "ad_group") and not _single(q, f"{q.resource}.ad_group")
            ),
        ),
    ),
    "final_url_expansion_asset_view": (
        "finalUrlExpansionAssetViewError",
        (
            Rule("MISSING_REQUIRED_FILTER", lambda q: not q.pinned("campaign.id")),
            Rule("REQUIRES_FILTER_BY_SINGLE_RESOURCE", lambda q: not _single(q, "campaign.id")),
            Rule("REQUIRES_ADVERTISING_CHANNEL_TYPE_FILTER", lambda q: not q.pinned(_CHANNEL)),
            Rule(
                "INVALID_ADVERTISING_CHANNEL_TYPE_IN_FILTER",
                lambda q: q.pinned(_CHANNEL) not in ({"SEARCH"}, {"PERFORMANCE_MAX"}),
            ),
            Rule("CANNOT_SELECT_ASSET_GROUP", lambda q: _uses(q, "asset_group") and q.pinned(_CHANNEL) == {"SEARCH"}),
            Rule("CANNOT_SELECT_AD_GROUP", lambda q: _uses(q, "ad_group") and q.pinned(_CHANNEL) != {"SEARCH"}),
        ),
    ),
}
