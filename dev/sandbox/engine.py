"""Runs a validated query: finds its rows, filters, orders and writes them."""

import math
import random
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from dev.sandbox import dates, protos, views
from dev.sandbox.account import Account
from dev.sandbox.entities import Entity
from dev.sandbox.facts import Totals
from dev.sandbox.feeds import feed_rows
from dev.sandbox.metrics import metric, metrics_writer
from dev.sandbox.protos import Json, camel
from dev.sandbox.reports import Cell, Report, Row
from dev.sandbox.resources import FEED_TIMES, INNER_JOINS, resource_name
from dev.sandbox.row_metrics import row_metric
from dev.sandbox.validate import Plan

# A daily report with more facts than this is made a day at a time, as its pages are asked for.
LARGE = 50_000
# A client may use a manager's, but cannot select their fields.
_OF_MANAGERS = ("label", "shared_set", "bidding_strategy")


class Execution:
    """One run of a query."""

    def __init__(self, account: Account, plan: Plan, constants: Account, shuffle_seed: int) -> None:
        self._account = account
        self._plan = plan
        self._query = plan.query
        self._constants = constants
        self._random = random.Random(shuffle_seed)
        undefined = math.nan if account.quirks.nan_for_zero_divisor else None
        self._row_metrics = {name: measure for name in plan.metrics if (measure := row_metric(name, plan, undefined))}
        of_totals = tuple(name for name in plan.metrics if name not in self._row_metrics)
        self._metrics = metrics_writer(of_totals, plan.version, undefined)
        self._attributes: dict[str, list[str]] = {self._query.resource: []}
        for name in self._query.select:
            if not name.startswith(("metrics.", "segments.")):
                self._attributes.setdefault(name.partition(".")[0], []).append(name)
        self._entities: dict[Entity, Json] = {}
        self._cells: dict[Cell, tuple[Json, Json]] = {}

    def results(self) -> Iterator[Json]:
        """The rows in wire form, with some parts already encoded."""
        return map(self._write, islice(self._rows(), self._query.limit))

    def count(self) -> int:
        return sum(1 for _ in self._rows())

    def summary(self) -> Json:
        totals = converted = Totals()
        for row in self._rows():
            totals, converted = totals.plus(row.totals), converted.plus(row.converted)
        whole = Row(Cell(self._account.customer, {}, {}), totals=totals, converted=converted)
        return self._add_row_metrics({"metrics": self._metrics.write(totals)}, whole)

    def _rows(self) -> Iterator[Row]:
        tests = [(self._getter(f.field, f.operator), f.test) for f in self._plan.filters if f.field not in dates.CORE]
        measures = [self._getter(name) for name in self._plan.metrics] if self._plan.segments else []
        joined = {name.partition(".")[0] for name in self._query.used} & set(INNER_JOINS.get(self._query.resource, ()))
        hide_drafts = "include_drafts" not in self._query.parameters
        drafts = {c for c in self._account.all("campaign") if hide_drafts and c.get("experiment_type") == "DRAFT"}
        for rows in self._batches():
            for get, test in tests:
                rows = [row for row in rows if test(get(row))]
            if measures:
                first = measures[0]  # which settles most rows, and spares them a generator
                rows = [row for row in rows if first(row) or any(measure(row) for measure in measures)]
            for kind in joined:
                rows = [row for row in rows if self._join(row.cell, kind)]
            if drafts:
                rows = [row for row in rows if row.cell.entity.related("campaign") not in drafts]
            self._random.shuffle(rows)
            for name, descending in reversed(self._query.order_by):
                rows.sort(key=self._sort_key(name), reverse=descending)
            yield from rows

    def _batches(self) -> Iterator[list[Row]]:
        """Lists of rows, such that ordering each one orders the whole."""
        kind, plan = self._query.resource, self._plan
        if (entities := self._listing(kind)) is not None:
            yield [Row(Cell(entity, {}, {})) for entity in entities]
            return
        report = Report(self._account, plan)
        on_metrics = any(f.field.startswith("metrics.") for f in plan.filters)
        if not (plan.metrics or plan.segments or on_metrics or views.needs_traffic(kind)):
            yield report.standing()
            return
        days, order = report.days(), self._query.order_by
        by_day = "segments.date" in plan.segments and (not order or order[0].field == "segments.date")
        if not by_day or len(days) * sum(len(t.lines) for t in self._account.ledger.traffic) <= LARGE:
            yield report.rows(days)
            return
        if not order:
            self._random.shuffle(days)
        elif order[0].descending:
            days.reverse()
        for day in days:
            yield report.rows([day])

    def _listing(self, kind: str) -> list[Entity] | None:
        """The rows of the resources that an account does not simply hold."""
        account = self._account
        if kind in FEED_TIMES:
            return feed_rows(account, self._plan)
        if kind == "geo_target_constant":
            return self._constants.all(kind)
        if kind == "accessible_bidding_strategy":
            return [
                _accessible(account, owner, strategy)
                for owner in (account, *account.above())
                for strategy in owner.all("bidding_strategy")
            ]
        if kind != "customer_client":
            return None
        if not account.is_manager and account.quirks.plain_account_has_no_customer_client:
            return []
        own, rows = protos.field(kind).children, []
        for client, level in account.tree().items():
            fields = {name: value for name, value in client.customer.fields.items() if name in own}
            fields |= {"level": level, "hidden": False, "client_customer": client.customer.resource_name}
            fields["applied_labels"] = [label.resource_name for label in client.labels if account.owns(label)]
            rows.append(Entity(kind, resource_name(account.id, kind, str(client.id)), fields))
        return rows

    def _join(self, cell: Cell, kind: str) -> Entity | None:
        if kind == "customer":
            return self._account.customer
        found = cell.segmenting[kind] if kind in cell.segmenting else cell.entity.related(kind)
        return None if found and kind in _OF_MANAGERS and not self._account.owns(found) else found

    def _getter(self, name: str, operator: str = "") -> Callable[[Row], Any]:
        owner, _, path = name.partition(".")
        if owner == "metrics":
            measure = metric(name)
            return row_metric(name, self._plan) or (lambda row: measure(row.totals))
        if name in dates.SEGMENTS:
            return lambda row: dict(row.calendar)[name]
        unset = None if operator.endswith("NULL") else protos.field(name).default

        def get(row: Row) -> Any:
            if owner == "segments":
                value = row.cell.segments[name]
            else:
                entity = self._join(row.cell, owner)
                value = entity and entity.get(path)
            return unset if value is None else value

        return get

    def _sort_key(self, name: str) -> Callable[[Row], Any]:
        get, enum = self._getter(name), protos.field(name).enum
        if enum:
            return lambda row: enum.index(get(row) or enum[0])
        return lambda row: ((value := get(row)) is not None, value)

    def _write(self, row: Row) -> Json:
        if row.cell not in self._cells:
            self._cells[row.cell] = self._write_cell(row.cell)
        resources, segments = self._cells[row.cell]
        written = dict(resources)
        if self._metrics.names and (any(row.totals) or not self._account.quirks.omit_zero_metrics_object):
            write_metrics = self._metrics.write if self._row_metrics else self._metrics.encode
            written["metrics"] = write_metrics(row.totals)
        if self._row_metrics:
            self._add_row_metrics(written, row)
        if segments or row.calendar:
            written["segments"] = segments | _write_calendar(row.calendar)
        return written

    def _add_row_metrics(self, written: Json, row: Row) -> Json:
        for name, measure in self._row_metrics.items():
            if (value := measure(row)) is not None:
                protos.put(written.setdefault("metrics", {}), name, value, self._plan.version)
        return written

    def _write_cell(self, cell: Cell) -> tuple[Json, Json]:
        resources: Json = {}
        for kind in self._attributes:
            if entity := self._join(cell, kind):
                if entity not in self._entities:
                    self._entities[entity] = self._write_entity(entity)
                if self._entities[entity]:
                    resources[camel(kind)] = self._entities[entity]
        segments: Json = {}
        for name, value in cell.segments.items():
            protos.put(segments, name, value, self._plan.version)
        return resources, segments

    def _write_entity(self, entity: Entity) -> Json:
        names = self._attributes[entity.kind]
        with_names = "omit_unselected_resource_names" not in self._query.parameters
        fill = self._account.quirks.fill_unset_fields and entity.kind not in FEED_TIMES
        written: Json = {}
        for name, path, member in _paths_of(entity.kind, tuple(names), with_names):
            # Most of the fields that a query selects are unset.
            value = entity.get(path) if member in entity.fields or member == "resource_name" else None
            if value is None and fill and not _inside_list(name):
                value = protos.field(name, self._plan.version).sample()
            if value is not None:
                protos.put(written, name, value, self._plan.version)
        return written


@lru_cache(maxsize=1024)
def _paths_of(kind: str, names: tuple[str, ...], with_resource_names: bool) -> list[tuple[str, str, str]]:
    """Each field to write: its name, its path in the entity, and that path's first part."""
    if with_resource_names:
        if any(name.startswith("ad_group_ad.ad.") for name in names):
            names = ("ad_group_ad.ad.resource_name", *names)
        names = (f"{kind}.resource_name", *names)
    return [(name, name.partition(".")[2], name.split(".")[1]) for name in names]


@lru_cache(maxsize=4096)
def _write_calendar(calendar: tuple[tuple[str, Any], ...]) -> Json:
    return {protos.field(name).key: value for name, value in calendar}


def _accessible(account: Account, owner: Account, strategy: Entity) -> Entity:
    kind = "accessible_bidding_strategy"
    fields = {name: value for name, value in strategy.fields.items() if name in protos.field(kind).children}
    fields |= {"owner_customer_id": owner.id, "owner_descriptive_name": owner.customer.get("descriptive_name")}
    return Entity(kind, resource_name(account.id, kind, strategy.tail), fields)


def _inside_list(name: str) -> bool:
    parent = name.rpartition(".")[0]
    return bool(parent) and (protos.field(parent).repeated or _inside_list(parent))
