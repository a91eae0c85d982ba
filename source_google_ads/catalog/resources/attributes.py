"""Which of a report's fields can change, and with that on all its past days."""

import re
from collections.abc import Collection
from functools import cache

from source_google_ads.catalog.gaql.query import is_metric, is_segment, owner
from source_google_ads.catalog.resources.more_reports import MORE_REPORTS
from source_google_ads.catalog.resources.reports import REPORTS
from source_google_ads.catalog.resources.resource import Kind, Resource

# The built-in reports select only what lasts.
_LASTING = {
    *(field for report in (*REPORTS, *MORE_REPORTS) for field in report.query.fields),
    *("customer.time_zone", "campaign.advertising_channel_type", "ad_group_criterion.negative", "ad_group_ad.ad.type"),
}
# A view's own fields say what its row is, such as a search term or a click, except for these.
_STATE_OF_A_VIEW = re.compile(r"\.(\w*status|performance_label|enabled|pinned_field|policy_summary|has_)")
# A campaign can move to another of these, and all its past days then report the new one, id and all.
_OF_A_CAMPAIGN = ("campaign_budget", "campaign_group", "bidding_strategy", "accessible_bidding_strategy")
# These segments are settings too. They are part of a row's id, so an edit gives its past rows other ids.
_EDITABLE_SEGMENTS = ("segments.conversion_action_name", "segments.conversion_action_category")


@cache
def changing_attributes(resource: Resource) -> tuple[str, ...]:
    return tuple(
        field
        for field in (resource.query.fields if resource.kind is Kind.REPORT else ())
        if not (is_metric(field) or is_segment(field) or field in _LASTING)
        and (field.partition(".")[2] not in ("id", "resource_name", "criterion_id") or _can_move(resource, field))
        and (not owner(field).endswith(("_view", "_insight")) or _STATE_OF_A_VIEW.search(field))
    )


def editable_segments(resource: Resource) -> list[str]:
    return [field for field in _EDITABLE_SEGMENTS if resource.kind is Kind.REPORT and field in resource.query.fields]


def holder_of(resource: Resource, field: str, splitting: Collection[str]) -> str:
    """Name the type of entity that has one value of an attribute, and that a row can never leave."""
    if not _can_move(resource, field) or owner(field) in splitting:
        return owner(field)
    return "campaign" if "campaign" in map(owner, resource.query.fields) else resource.query.resource


def _can_move(resource: Resource, field: str) -> bool:
    return owner(field) in _OF_A_CAMPAIGN and owner(field) != resource.query.resource
