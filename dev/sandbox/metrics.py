"""Every metric as a function of the additive totals. None is an absent value."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any

import msgspec

from dev.sandbox import protos
from dev.sandbox.facts import Totals
from dev.sandbox.protos import Json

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
# The part of the impressions won on Search that is at each position.
_POSITIONS = {"absolute_top_": 0.5, "top_": 0.8}
# How many people play a video this far, for each one whose play counts as a view.
_QUARTILES = {f"video_quartile_p{n}_rate": plays for n, plays in ((25, 2.6), (50, 1.7), (75, 1.2), (100, 0.9))}


@cache
def metric(name: str, on_zero_divisor: float | None = None) -> Metric:
    short = name.removeprefix("metrics.").removesuffix("_by_conversion_date")
    if short in _SUMS:
        return _SUMS[short]
    if short in RATIOS:
        above, below, factor = _SUMS[RATIOS[short][0]], _SUMS[RATIOS[short][1]], RATIOS[short][2]
        return lambda t: above(t) * factor / divisor if (divisor := below(t)) else on_zero_divisor
    if short.startswith("search_") and short.endswith("_share"):
        return _share(short)
    if placed := _POSITIONS.get(short.removesuffix("impression_percentage")):
        return lambda t: placed if t.search_impressions else None
    if plays := _QUARTILES.get(short):
        return lambda t: min(1, t.video_views * plays / t.impressions) if t.video_views and t.impressions else None
    if short == "search_volume":
        return _search_volume
    return _made_up(name)


class MetricsWriter:
    """Writes a row's `metrics` object from its totals."""

    def __init__(self, names: tuple[str, ...], version: str, on_zero_divisor: float | None) -> None:
        self.names = names
        self._version = version
        self._metrics = [
            (name, name.count(".") > 1, protos.field(name, version), metric(name, on_zero_divisor)) for name in names
        ]

    def write(self, totals: Totals) -> Json:
        written: Json = {}
        for name, is_nested, field, measure in self._metrics:
            if is_nested:
                protos.put(written, name, measure(totals), self._version)
            elif (value := field.wire(measure(totals))) is not None:
                written[field.key] = value
        return written

    # Every poll asks for the same totals again. The writers are kept for good, so the cache leaks none.
    @lru_cache(maxsize=100_000)  # noqa: B019
    def encode(self, totals: Totals) -> msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(self.write(totals)))


metrics_writer = cache(MetricsWriter)


def _share(name: str) -> Metric:
    """A ratio of sums. At each position, what is won, lost to budget and lost to rank make a whole."""
    placed = next((part for position, part in _POSITIONS.items() if position in name), 1)

    def won(totals: Totals) -> float | None:
        if not (count := totals.search_impressions):
            return None
        share = round(count * placed / (count + totals.missed_impressions), 4)
        return share if share >= 0.1 else 0.0999

    def lost(totals: Totals) -> float | None:
        if not (count := totals.search_impressions):
            return None
        eligible = count + totals.missed_impressions
        to_budget = totals.missed_impressions / 4
        share = round((to_budget if "_budget_" in name else eligible - count * placed - to_budget) / eligible, 4)
        return share if share <= 0.9 else 0.9001

    return lost if "_lost_" in name else won


def _search_volume(totals: Totals) -> dict[str, int] | None:
    floor = 10 ** len(str(totals.impressions))
    return {"min": floor, "max": floor * 10} if totals.impressions else None


def _made_up(name: str) -> Metric:
    field = protos.field(name)
    if field.repeated or field.type not in ("DOUBLE", "INT64"):
        return lambda t: field.sample() if t.impressions else None
    if field.type == "DOUBLE" and re.search("rate|share|percent|average|_per_|score|margin", name):
        return lambda t: (t.impressions % 89 + 10) / 100 if t.impressions else None
    return attrgetter("all_conversions" if field.type == "DOUBLE" else "view_through_conversions")
