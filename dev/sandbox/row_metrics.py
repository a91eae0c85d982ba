"""The metrics that a row's totals alone do not give: reach, past quality scores and conversions by their own date."""

from collections.abc import Callable
from datetime import date
from typing import Any

from dev.sandbox.metrics import metric
from dev.sandbox.reports import Row
from dev.sandbox.validate import Plan

RowMetric = Callable[[Row], Any]

_HAS_REACH = ("DISPLAY", "VIDEO", "DEMAND_GEN", "MULTI_CHANNEL")
_TIMES = {"two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10}
_AT_LEAST = {f"metrics.unique_users_{word}_plus": times for word, times in _TIMES.items()}
_QUALITY = {
    "metrics.historical_quality_score": "quality_score",
    "metrics.historical_creative_quality_score": "creative_quality_score",
    "metrics.historical_landing_page_quality_score": "post_click_quality_score",
    "metrics.historical_search_predicted_ctr": "search_predicted_ctr",
}


def row_metric(name: str, plan: Plan, on_zero_divisor: float | None = None) -> RowMetric | None:
    """None for a metric that is a function of the row's own totals."""
    if name.endswith("_by_conversion_date"):
        measure = metric(name, on_zero_divisor)
        return lambda row: measure(row.converted)
    if name in _QUALITY:
        return lambda row: _quality(row).get(_QUALITY[name])
    if name == "metrics.unique_users":
        return _within(92, plan, _users)
    if name == "metrics.average_impression_frequency_per_user":
        return _within(92, plan, lambda row: row.totals.impressions / _users(row))
    if name in _AT_LEAST:
        return _within(31, plan, lambda row: _users(row) // _AT_LEAST[name] ** 2)
    return None


def _quality(row: Row) -> dict[str, Any]:
    keyword = row.cell.entity.related("ad_group_criterion")
    return keyword.quality_on(row.last_day) if keyword else {}


def _within(days: int, plan: Plan, reach: RowMetric) -> RowMetric:
    first, last = plan.date_range or (date.min, date.max)

    def measure(row: Row) -> Any:
        served = row.totals.impressions and row.cell.entity.get("advertising_channel_type") in _HAS_REACH
        return reach(row) if served and (last - first).days < days else None

    return measure


def _users(row: Row) -> int:
    # The same people come back, so twice the impressions reach fewer than twice as many.
    return round(row.totals.impressions**0.9)
