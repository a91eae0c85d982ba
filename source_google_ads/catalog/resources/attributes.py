"""Which of a report's fields can change. Google gives today's value on every day, so a change alters past rows."""

import re
from collections.abc import Collection
from functools import cache

from source_google_ads.catalog.gaql.query import is_metric, is_segment, resource_of
from source_google_ads.catalog.resources.more_reports import MORE_REPORTS
from source_google_ads.catalog.resources.reports import REPORTS
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.catalog.resources.target_reports import TARGET_REPORTS

# A criterion is fixed, but the place, app or channel that it targets can be renamed.
_NAMES_OF_TARGETS = {
    "ad_group_criterion.display_name",
    "ad_group_criterion.mobile_application.name",
    "campaign_criterion.display_name",
}
_IN_BUILT_IN_REPORTS = {field for report in (*REPORTS, *MORE_REPORTS, *TARGET_REPORTS) for field in report.query.fields}
# Fields that never change. But for those names, the built-in reports select only such fields.
_UNCHANGING = {
    *(_IN_BUILT_IN_REPORTS - _NAMES_OF_TARGETS),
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
    """List the attributes in a report that can be edited, such as `campaign.name`."""
    if resource.kind is not Kind.REPORT:
        return ()
    return tuple(field for field in resource.query.fields if _can_change(resource, field))


def editable_segments(resource: Resource) -> list[str]:
    """List the segments in a report that can be edited, such as a conversion action's name."""
    if resource.kind is not Kind.REPORT:
        return []
    return [field for field in _EDITABLE_SEGMENTS if field in resource.query.fields]


def holder_of(resource: Resource, field: str, splitting: Collection[str]) -> str:
    """Name the type of entity that has one value of an attribute, and that a report's row always belongs to.

    That is usually the field's owner. But a campaign can move to another budget, so the campaign holds the budget's
    fields, unless the budget is among the resources `splitting` the rows.
    """
    if not _can_be_swapped(resource, field) or resource_of(field) in splitting:
        return resource_of(field)
    if any(resource_of(selected) == "campaign" for selected in resource.query.fields):
        return "campaign"
    return resource.query.resource


def _can_change(resource: Resource, field: str) -> bool:
    if is_metric(field) or is_segment(field) or field in _UNCHANGING:
        return False
    is_id = field.partition(".")[2] in ("id", "resource_name", "criterion_id")
    if is_id and not _can_be_swapped(resource, field):
        return False
    if resource_of(field).endswith(("_view", "_insight")):
        return _STATE_OF_A_VIEW.search(field) is not None
    return True


def _can_be_swapped(resource: Resource, field: str) -> bool:
    """Tell whether a field is of a budget or the like, which a row's campaign can exchange for another."""
    return resource_of(field) in _OF_A_CAMPAIGN and resource_of(field) != resource.query.resource
