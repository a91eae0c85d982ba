"""The one set of facts that every report sums from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from operator import add
from typing import NamedTuple

from dev.sandbox import goals
from dev.sandbox.entities import Entity
from dev.sandbox.protos import Json

_WEEK = (1.1, 1.15, 1.1, 1.05, 0.95, 0.7, 0.8)


class Totals(NamedTuple):
    """The additive figures, from which every metric is worked out."""

    impressions: int = 0
    clicks: int = 0
    cost_micros: int = 0
    video_views: int = 0
    search_impressions: int = 0
    missed_impressions: int = 0  # on Search: eligible, but not won
    conversions: float = 0
    conversions_value: float = 0
    all_conversions: float = 0
    all_conversions_value: float = 0
    view_through_conversions: int = 0

    def plus(self, other: "Totals") -> "Totals":
        return Totals._make(map(add, self, other))

    @staticmethod
    def sum_of(parts: list["Totals"]) -> "Totals":
        return parts[0] if len(parts) == 1 else Totals._make(map(sum, zip(*parts, strict=True)))

    def split(self, parts: int) -> list["Totals"]:
        """Shares that add up exactly. The first takes the remainders and the conversions."""
        if parts == 1:
            return [self]
        share = [number // parts for number in self[:6]]
        first = [whole - part * (parts - 1) for whole, part in zip(self, share, strict=False)]
        return [Totals._make([*first, *self[6:]]), *[Totals(*share)] * (parts - 1)]


@dataclass(eq=False, slots=True)
class Line:
    """Where traffic runs: the finest grain of the facts, apart from the day."""

    campaign: Entity
    ad_group: Entity | None = None
    ad: Entity | None = None
    keyword: Entity | None = None
    asset_group: Entity | None = None
    action: Entity | None = None
    search_term: str | None = None
    segments: Json = field(default_factory=dict)  # fixed values, by name without `segments.`
    salt: int = 0
    impressions: int = 100  # on an average generated day; 0 gives conversions only
    missed_impressions: int = 400  # on each day that it wins any on Search
    untidy: bool = False  # whether it also shows in rows with no placement or category
    is_sporadic: bool = False  # whether it runs on only about half of the days

    @property
    def channel(self) -> str:
        return self.campaign.fields.get("advertising_channel_type", "")

    def runs_on(self, day: date) -> bool:
        if self.is_sporadic and hash((day.toordinal(), self.salt, day.toordinal())) * 0x9E3779B97F4A7C15 >> 50 & 1:
            return False
        for entity in (self.campaign, self.ad_group, self.ad, self.keyword, self.asset_group):
            if entity and entity.idle and any(first <= day <= last for first, last in entity.idle):
                return False
        return True


class Fact(NamedTuple):
    """What one line did on one day. Its conversions belong to the line's conversion action."""

    day: date
    line: Line
    impressions: int = 0
    clicks: int = 0
    cost_micros: int = 0
    conversions: float = 0
    conversions_value: float = 0
    video_views: int = 0
    view_through_conversions: int = 0
    missed_impressions: int | None = None  # None: as many as the line usually misses
    conversion_lag: int | None = None  # days from click to conversion; None: a few if seeded, else none

    def totals(self) -> Totals:
        _, line, impressions, clicks, cost, conversions, value, views, view_through, missed, _ = self
        won = (conversions, value)
        counted = won if won == (0, 0) or line.action is None or goals.counts(line.campaign, line.action) else (0, 0)
        on_search = impressions if line.channel in ("SEARCH", "SHOPPING") else 0
        if missed is None:
            missed = line.missed_impressions
        return Totals(impressions, clicks, cost, views, on_search, on_search and missed, *counted, *won, view_through)


@dataclass
class Traffic:
    """Lines that make a fact a day. Nothing is stored: a fact is a function of its line and day."""

    lines: list[Line]
    first: date
    last: date  # date.max while the account is active
    intraday: bool = False


class Ledger:
    """Generated traffic, overlaid with the facts that were added, restated or dropped."""

    def __init__(self) -> None:
        self.traffic: list[Traffic] = []
        self.written: dict[date, dict[Line, Fact | None]] = {}

    def write(self, day: date, line: Line, fact: Fact | None) -> None:
        self.written.setdefault(day, {})[line] = fact

    def first_day(self) -> date:
        return min([*self.written, *(traffic.first for traffic in self.traffic)], default=date.max)

    def lines(self) -> list[Line]:
        written = (line for facts in list(self.written.values()) for line in list(facts))
        return list(dict.fromkeys([*(line for t in self.traffic for line in t.lines), *written]))

    def read(self, days: Iterable[date], now: datetime) -> Iterator[Fact]:
        """`now` is in the account's zone; later days have no facts yet."""
        today = now.date()
        for day in (day for day in days if day <= today):
            written = dict(self.written.get(day, ()))
            for traffic in self.traffic:
                if traffic.first <= day <= traffic.last:
                    elapsed = (now.hour + 1) / 24 if traffic.intraday and day == today else 1
                    scale = _WEEK[day.weekday()] * elapsed
                    for line in traffic.lines:
                        if line not in written and line.runs_on(day):
                            yield _generate(line, day, scale)
            yield from filter(None, written.values())


def _generate(line: Line, day: date, scale: float) -> Fact:
    # Hashes of integers are the same in every process.
    noise = hash((line.salt, day.toordinal(), line.salt)) * 0x9E3779B97F4A7C15 >> 48 & (1 << 48) - 1
    # Quarters add up exactly as floats, in any order.
    if not line.impressions:
        return Fact(day, line, conversions=(noise % 5) / 2, conversions_value=noise % 5 * 2.5)
    impressions = 1 + int(line.impressions * scale * (0.8 + (noise & 255) / 640))
    clicks = impressions * (20 + (noise >> 8) % 50) // 1000
    cost = clicks * (60 + line.salt % 120 + (noise >> 16) % 40) * 10_000
    conversions = clicks * ((noise >> 24) % 4) // 5 / 4
    value = conversions * (30 + (noise >> 32) % 60)
    if line.channel not in ("VIDEO", "DISPLAY"):
        return Fact(day, line, impressions, clicks, cost, conversions, value)
    views = impressions // 4 if line.channel == "VIDEO" else 0
    return Fact(day, line, impressions, clicks, cost + views * 31_237, conversions, value, views, noise % 3)
