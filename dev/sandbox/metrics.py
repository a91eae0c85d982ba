"""Every metric as a function of the additive totals. None is an absent value."""

import re
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any

from dev.sandbox import protos
from dev.sandbox.facts import Totals

Metric = Callable[[Totals], Any]

_SUMS: dict[str, Metric] = {
    **{name: attrgetter(name) for name in Totals._fields},
    "interactions": lambda t: t.clicks + t.video_views,
    "video_trueview_views": attrgetter("video_views"),
    "active_view_measurable_impressions": lambda t: t.impressions - t.search_impressions,
    "active_view_impressions": lambda t: (t.impressions - t.search_impressions) * 7 // 10,
    "active_view_measurable_cost_micros": lambda t: t.cost_micros if t.impressions > t.search_impressions else 0,
    "interaction_event_types": lambda t: ["CLICK"] * bool(t.clicks) + ["VIDEO_VIEW"] * bool(t.video_views),
}
RATIOS = {
    "ctr": ("clicks", "impressions", 1),
    "average_cpc": ("cost_micros", "clicks", 1),
    "average_cpm": ("cost_micros", "impressions", 1000),
    "average_cost": ("cost_micros", "interactions", 1),
    "interaction_rate": ("interactions", "impressions", 1),
    "cost_per_conversion": ("cost_micros", "conversions", 1),
    "cost_per_all_conversions": ("cost_micros", "all_conversions", 1),
    "value_per_conversion": ("conversions_value", "conversions", 1),
    "value_per_all_conversions": ("all_conversions_value", "all_conversions", 1),
    "conversions_from_interactions_rate": ("conversions", "interactions", 1),
    "all_conversions_from_interactions_rate": ("all_conversions", "interactions", 1),
    "trueview_average_cpv": ("cost_micros", "video_views", 1),
    "video_trueview_view_rate": ("video_views", "impressions", 1),
    "active_view_cpm": ("active_view_measurable_cost_micros", "active_view_impressions", 1000),
    "active_view_ctr": ("clicks", "active_view_impressions", 1),
    "active_view_measurability": ("active_view_measurable_impressions", "impressions", 1),
    "active_view_viewability": ("active_view_impressions", "active_view_measurable_impressions", 1),
}


@cache
def metric(name: str, on_zero_divisor: float | None = None) -> Metric:
    short = name.removeprefix("metrics.").removesuffix("_by_conversion_date")
    if short in _SUMS:
        return _SUMS[short]
    if short in RATIOS:
        above, below, factor = _SUMS[RATIOS[short][0]], _SUMS[RATIOS[short][1]], RATIOS[short][2]
        return lambda t: above(t) * factor / divisor if (divisor := below(t)) else on_zero_divisor
    if short.startswith("search_") and short.endswith("_share"):
        return _lost_share if "_lost_" in short else _share
    return _made_up(name)


def _share(totals: Totals) -> float | None:
    won = totals.search_impressions
    return max(0.0999, round(won / (won + 400), 4)) if won else None


def _lost_share(totals: Totals) -> float | None:
    share = _share(totals)
    return None if share is None else round((1 - share) / 2, 4)


def _made_up(name: str) -> Metric:
    field = protos.field(name)
    if field.repeated or field.type not in ("DOUBLE", "INT64"):
        return lambda t: field.sample() if t.impressions else None
    if field.type == "DOUBLE" and re.search("rate|share|percent|average|_per_|score|margin", name):
        return lambda t: (t.impressions % 89 + 10) / 100 if t.impressions else None
    return attrgetter("all_conversions" if field.type == "DOUBLE" else "view_through_conversions")
