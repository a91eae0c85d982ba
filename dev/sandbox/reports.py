"""Facts, divided and summed into the rows that a query asks for."""

from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from dev.sandbox import dates, segments, views
from dev.sandbox.account import Account
from dev.sandbox.entities import Entity
from dev.sandbox.facts import Fact, Line, Totals
from dev.sandbox.protos import Json
from dev.sandbox.validate import Plan

_ZERO = Totals()
_ONE_CLICK = Totals(clicks=1)


@dataclass(eq=False, slots=True)
class Cell:
    """A row's identity, apart from its date."""

    entity: Entity
    segmenting: dict[str, Entity | None]
    segments: Json


class Row(NamedTuple):
    cell: Cell
    calendar: tuple[tuple[str, Any], ...] = ()  # the selected date segments and their values
    totals: Totals = _ZERO


class Report:
    def __init__(self, account: Account, plan: Plan) -> None:
        self._account = account
        self._plan = plan
        self._kind = plan.query.resource
        self._now = account.now()
        self._calendar = [name for name in plan.segments if name in dates.SEGMENTS]
        self._others = [name for name in plan.segments if name not in dates.SEGMENTS]
        self._cells: dict[tuple[Any, ...], Cell] = {}
        self._groups: dict[Line, list[list[Cell]]] = {}

    def days(self) -> list[date]:
        """The days that the query's date filters let through."""
        first, last = self._plan.date_range or (date.min, date.max)
        days = dates.between(max(first, self._account.ledger.first_day()), min(last, self._now.date()))
        for f in self._plan.filters:
            if f.field in dates.CORE:
                days = [day for day in days if f.test(dates.SEGMENTS[f.field](day))]
        return days

    def rows(self, days: list[date]) -> list[Row]:
        sums: dict[tuple[Cell, Any], Totals] = {}
        for day in days:
            calendar = tuple((name, dates.SEGMENTS[name](day)) for name in self._calendar)
            for fact in self._account.ledger.read([day], self._now):
                for cell, share in self._shares(fact):
                    key = (cell, calendar)
                    sums[key] = sums[key].plus(share) if key in sums else share
        rows = [Row(cell, calendar, totals) for (cell, calendar), totals in sums.items()]
        if self._plan.segments:
            return [row for row in rows if any(row.totals)]
        served = {row.cell.entity.resource_name for row in rows}
        return rows + [row for row in self.standing() if row.cell.entity.resource_name not in served]

    def standing(self) -> list[Row]:
        """The rows that exist without traffic, each repeated for the segmenting resources it is used by."""
        kinds = self._plan.segmenting
        return [
            Row(Cell(entity, {kind: user.related(kind) for kind in kinds}, {}))
            for entity in views.standing_rows(self._account, self._kind)
            for user in (self._users(entity) if kinds else None) or [entity]
        ]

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
        if line not in self._groups:
            groups = [self._cells_of(row, line) for row in views.rows_of(self._account, self._kind, line)]
            if self._kind not in views.OVERLAPPING:
                groups = [[cell for group in groups for cell in group]]
            self._groups[line] = [group for group in groups if group]
        totals = fact.totals()
        if "segments.click_type" in self._others:
            totals = self._by_click_type(totals, fact.day)
        return [pair for cells in self._groups[line] for pair in zip(cells, totals.split(len(cells)), strict=True)]

    def _by_click_type(self, totals: Totals, day: date) -> Totals:
        # An impression counts under each type it offered, and recent clicks are not all typed yet.
        recent = (self._now.date() - day).days < 3
        cost = totals.cost_micros * 4 // 5 if recent else totals.cost_micros
        return totals._replace(impressions=totals.impressions * 2, cost_micros=cost)

    def _cells_of(self, entity: Entity, line: Line) -> list[Cell]:
        joined = {kind: self._segmenting(entity, line, kind) for kind in self._plan.segmenting}
        names = (entity.resource_name, *(other and other.resource_name for other in joined.values()))
        return [
            self._cells.setdefault((*names, *values.values()), Cell(entity, joined, values))
            for values in segments.variants(line, self._others)
        ]

    def _segmenting(self, entity: Entity, line: Line, kind: str) -> Entity | None:
        return entity.related(kind) or next(iter(views.rows_of(self._account, kind, line)), None)
