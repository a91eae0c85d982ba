"""The history streams, which keep every version of a row: `NAME_history` for each entity, and for a few others."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from source_google_ads.catalog.resources.resource import Kind, Resource

_OTHERS_WITH_HISTORY = ("customer", "bidding_strategy", "conversion_action", "campaign_performance")
# Google recomputes these fields constantly, so a change in one does not make a new version.
RECOMPUTED = re.compile(
    r".*\.(optimization_score|primary_status|serving_status|system_serving_status|bidding_strategy_system_status"
    r"|quality_info\.|position_estimates\.|ad_strength|action_items|has_recommended_budget|recommended_budget_"
    r"|attribution_model_settings\.data_driven_model_status|pay_per_conversion_eligibility)"
)
# The same goes for these parts of each headline and description.
RECOMPUTED_PARTS = ("assetPerformanceLabel", "policySummaryInfo")


def history_of(resource: Resource) -> Resource | None:
    """Give the history stream of a built-in stream, or None if it has none."""
    if resource.kind is not Kind.ENTITY and resource.name not in _OTHERS_WITH_HISTORY:
        return None
    return replace(resource, name=f"{resource.name}_history", history_of=resource.name, deletes=False)


def with_report_histories(names: Collection[str], offered: Iterable[Resource]) -> set[str]:
    """Add to some streams the offered histories of their reports, so that no read of a report escapes its history."""
    histories = [resource for resource in offered if resource.is_report_history and resource.history_of in names]
    return {*names, *(history.name for history in histories)}
