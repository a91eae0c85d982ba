"""Facts, divided and summed into the rows that a query asks for."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

from dev.sandbox import dates, places, segments, views
from dev.sandbox.account import Account
from dev.sandbox.conversion_dates import by_conversion_date
from dev.sandbox.entities import Entity
from dev.sandbox.facts import Fact, Line, Totals
from dev.sandbox.products import Products
from dev.sandbox.protos import Json
from dev.sandbox.validate import Plan

_ZERO = Totals()
_ONE_CLICK = Totals(clicks=1)
# Before this day, the assets of a responsive search ad have only impressions.
_ASSET_FIGURES_SINCE = date(2025, 6, 5)


@dataclass(eq=False, slots=True)
class Cell:
    """A row's identity, apart from its date."""

    entity: Entity
    segmenting: dict[str, Entity | None]
    segments: Json


class Row(NamedTuple):
    """One result, before it is written."""

    cell: Cell
    calendar: tuple[tuple[str, Any], ...] = ()  # the selected date segments and their values
    totals: Totals = _ZERO
    last_day: date = date.max  # of the days that it covers
    converted: Totals = _ZERO  # the conversions that happened on those days, if the query asks


class Report:
    """The rows of one query on a resource that traffic can be booked on."""

    def __init__(self, account: Account, plan: Plan) -> None:
        self._account = account
        self._plan = plan
        self._kind = plan.query.resource
        self._now = account.now()
        self._calendar = tuple(name for name in plan.segments if name in dates.SEGMENTS)
        self._others = [name for name in plan.segments if name not in dates.SEGMENTS]
        self._levels = [name for name in self._others if name.startswith(places.PREFIX)]
        self._by_network = "segments.ad_network_type" in self._others
        self._by_conversion_date = any(name.endswith("_by_conversion_date") for name in plan.query.used)
        self._products = Products(account, plan.query) if self._kind == "shopping_product" else None
        self._cells: dict[tuple[Any, ...], Cell] = {}
        self._groups: dict[Line, list[list[Cell]]] = {}
        self._mixed_groups: dict[Line, list[list[Cell]]] = {}  # for days before Performance Max had channels

    def days(self) -> list[date]:
        """The days that the query's date filters let through."""
        first, last = self._plan.date_range or (date.min, date.max)
        days = dates.between(max(first, self._account.ledger.first_day()), min(last, self._now.date()))
        for f in self._plan.filters:
            if f.field in dates.CORE:
                days = [day for day in days if f.test(dates.SEGMENTS[f.field](day))]
        return days

    def rows(self, days: list[date]) -> list[Row]:
        ledger = self._account.ledger
        calendars = {day: _calendar_of(day, self._calendar) for day in days}
        last_days = {calendar: day for day, calendar in calendars.items()}
        sums = self._sum(ledger.read(days, self._now), calendars)
        if self._by_conversion_date:
            converted = self._sum(by_conversion_date(ledger, days, self._now), calendars)
            rows = [Row(*k, sums.get(k, _ZERO), last_days[k[1]], converted.get(k, _ZERO)) for k in sums | converted]
        else:
            rows = [Row(cell, calendar, totals, last_days[calendar]) for (cell, calendar), totals in sums.items()]
        if self._levels:
            rows = [row for row in rows if all(row.cell.segments[level] for level in self._levels)]
        if self._plan.segments:
            return [row for row in rows if any(row.totals) or any(row.converted)] + self._idle(sums, last_days)
        served = {row.cell.entity.resource_name for row in rows}
        last_day = self._plan.date_range[1] if self._plan.date_range else date.max
        return rows + [
            row._replace(last_day=last_day) for row in self.standing() if row.cell.entity.resource_name not in served
        ]

    def standing(self) -> list[Row]:
        """The rows that exist without traffic, each repeated for the segmenting resources it is used by."""
        kinds = self._plan.segmenting
        entities = self._products.all() if self._products else views.standing_rows(self._account, self._kind)
        return [
            Row(Cell(entity, {kind: user.related(kind) for kind in kinds}, {}))
            for entity in entities
            for user in (self._users(entity) if kinds else None) or [entity]
        ]

    def _idle(self, sums: dict[tuple[Cell, Any], Totals], last_days: dict[Any, date]) -> list[Row]:
        """A keyword's quality score is a metric, so it makes a row on a day without traffic too."""
        has_scores = any(name.startswith("metrics.historical_") for name in self._plan.metrics)
        if self._kind != "keyword_view" or self._others or not has_scores:
            return []
        busy = {(cell.entity.resource_name, calendar) for (cell, calendar), totals in sums.items() if any(totals)}
        return [
            row._replace(calendar=calendar, last_day=day)
            for row in self.standing()
            for calendar, day in last_days.items()
            if (row.cell.entity.resource_name, calendar) not in busy
            and row.cell.entity.links["ad_group_criterion"].quality_on(day)
        ]

    def _sum(self, facts: Iterable[Fact], calendars: dict[date, Any]) -> dict[tuple[Cell, Any], Totals]:
        shares: defaultdict[tuple[Cell, Any], list[Totals]] = defaultdict(list)
        for fact in facts:
            calendar = calendars[fact.day]
            for cell, share in self._shares(fact):
                shares[cell, calendar].append(share)
        return {key: Totals.sum_of(parts) for key, parts in shares.items()}

    def _users(self, entity: Entity) -> list[Entity]:
        if self._kind == "shared_set":
            return entity.owned("campaign_shared_set")
        if self._kind == "campaign_budget":
            return [c for c in self._account.all("campaign") if c.links["campaign_budget"] is entity]
        if self._kind in ("customer_asset", "campaign_asset"):
            level = "ad_group" if "ad_group" in self._plan.segmenting else "campaign"
            campaign = entity.related("campaign")
            return [user for user in self._account.all(level) if campaign in (None, user.related("campaign"))]
        return []

    def _shares(self, fact: Fact) -> list[tuple[Cell, Totals]]:
        line = fact.line
        if self._kind == "click_view":
            options = [self._cells_of(click, line) for click in views.clicks(self._account, fact)]
            return [(cells[n % len(cells)], _ONE_CLICK) for n, cells in enumerate(options) if cells]
        mixed = self._by_network and fact.day < segments.CHANNELS_SINCE
        known = self._mixed_groups if mixed else self._groups
        if line not in known:
            rows = self._products.sold_by(line) if self._products else views.rows_of(self._account, self._kind, line)
            groups = [self._cells_of(row, line, mixed) for row in rows]
            if self._kind not in views.OVERLAPPING:
                groups = [[cell for group in groups for cell in group]]
            known[line] = [group for group in groups if group]
        totals = fact.totals()
        if "segments.click_type" in self._others:
            totals = self._by_click_type(totals, fact.day)
        if self._kind == "performance_max_placement_view":
            totals = Totals(impressions=totals.impressions // 2)  # the rest are on Search, which has no placements
        is_unmeasured = self._kind == "ad_group_ad_asset_view" and fact.day < _ASSET_FIGURES_SINCE
        if is_unmeasured and line.ad and line.ad.get("ad.type") == "RESPONSIVE_SEARCH_AD":
            totals = Totals(impressions=totals.impressions)
        shares: list[tuple[Cell, Totals]] = []
        for cells in known[line]:
            if len(cells) == 1:
                shares.append((cells[0], totals))
            else:
                shares += zip(cells, totals.split(len(cells)), strict=True)
        return shares

    def _by_click_type(self, totals: Totals, day: date) -> Totals:
        # An impression counts under each type it offered, and recent clicks are not all typed yet.
        recent = (self._now.date() - day).days < 3
        cost = totals.cost_micros * 4 // 5 if recent else totals.cost_micros
        return totals._replace(impressions=totals.impressions * 2, cost_micros=cost)

    def _cells_of(self, entity: Entity, line: Line, mixed: bool = False) -> list[Cell]:
        joined = {kind: self._segmenting(entity, line, kind) for kind in self._plan.segmenting}
        names = (entity.resource_name, entity.twin, *(other and other.resource_name for other in joined.values()))
        return [
            self._cells.setdefault((*names, *values.values()), Cell(entity, joined, values))
            for values in segments.variants(line, self._others, mixed)
        ]

    def _segmenting(self, entity: Entity, line: Line, kind: str) -> Entity | None:
        return entity.related(kind) or next(iter(views.rows_of(self._account, kind, line)), None)


@lru_cache(maxsize=10_000)
def _calendar_of(day: date, segments: tuple[str, ...]) -> tuple[tuple[str, Any], ...]:
    return tuple((name, dates.SEGMENTS[name](day)) for name in segments)
