"""An Ads account: its entities, logs and facts, and the ways in which tests change them."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import groupby
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo

from dev.sandbox import dates, goals, protos
from dev.sandbox.clock import Clock
from dev.sandbox.defaults import defaults
from dev.sandbox.entities import Change, Entity, merged, previous
from dev.sandbox.facts import Fact, Ledger, Line, Totals
from dev.sandbox.inheritance import hand_down
from dev.sandbox.protos import Json
from dev.sandbox.quirks import Quirks
from dev.sandbox.resources import LOG_TIMES, NAME_PARTS, OWNERS, resource_name

_NO_TIME = timedelta()
_IDS = ("id", "criterion_id")
_DEVICE_IDS = {"DESKTOP": 30000, "MOBILE": 30001, "TABLET": 30002, "CONNECTED_TV": 30004}


class Account:
    """One Ads account, which tests read and change."""

    def __init__(self, id: int, clock: Clock, quirks: Quirks, fields: Json, direct: bool = False) -> None:
        protos.field("customer").wire(fields)
        self.id = id
        self.clock = clock
        self.quirks = quirks
        self.direct = direct  # whether the credentials are a user of this very account
        self.customer = Entity("customer", f"customers/{id}", {"id": id, **fields})
        self.clients: list[Account] = []
        self.managers: list[Account] = []
        self.labels: list[Entity] = []  # those that its managers have put on it
        self.changes: list[Change] = []
        self.ledger = Ledger()
        self.revision = 0  # counts writes, so that prepared replies are never stale
        self._entities = {"customer": {self.customer.resource_name: self.customer}}
        self._count = 0

    def __repr__(self) -> str:
        return f"<Account {self.id}>"

    @property
    def is_manager(self) -> bool:
        return bool(self.customer.fields.get("manager"))

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.customer.fields["time_zone"])

    def now(self) -> datetime:
        return self.clock.now().astimezone(self.zone)

    def today(self) -> date:
        return self.now().date()

    def tree(self) -> dict["Account", int]:
        """This account and all below it, each with its distance."""
        levels, queue = {self: 0}, [self]
        for account in queue:
            fresh = [client for client in account.clients if client not in levels]
            levels |= dict.fromkeys(fresh, levels[account] + 1)
            queue += fresh
        return levels

    def above(self) -> list["Account"]:
        """Its managers, at any distance."""
        return list(dict.fromkeys(each for manager in self.managers for each in (manager, *manager.above())))

    def owns(self, entity: Entity) -> bool:
        return entity.resource_name.startswith(f"{self.customer.resource_name}/")

    # Entities

    def all(self, kind: str) -> list[Entity]:
        """The rows of this kind that Google still returns, oldest first."""
        return [entity for entity in list(self._entities.get(kind, {}).values()) if not entity.gone]

    def first(self, kind: str) -> Entity:
        """The oldest row of this kind, created silently if there is none."""
        found = (entity for entity in self._entities.get(kind, {}).values() if not entity.gone)
        return next(found, None) or self.create(kind, silently=True)

    def create(
        self,
        kind: str,
        *parents: Entity,
        silently: bool = False,
        delay: timedelta = _NO_TIME,
        at: datetime | None = None,
        **fields: Any,
    ) -> Entity:
        """Add a row of any resource. Ids, usual fields and missing parents are filled in."""
        self._count += 1
        own, parts = protos.field(kind).children, NAME_PARTS.get(kind, ("id",))
        links = {parent.kind: parent for parent in parents} | _links(fields)
        for needed in (*parts, OWNERS.get(kind)):
            if needed in protos.row_fields() and needed not in links:
                inherited = next(filter(None, (parent.related(needed) for parent in links.values())), None)
                links[needed] = inherited or self.first(needed)

        number = (self.id % 9973 + 1000) * 10_000_000 + self._count
        ids = {name: str(number) if own[name].type == "STRING" else number for name in _IDS if name in own}
        if kind == "campaign_criterion" and fields.get("type") == "DEVICE":
            ids["criterion_id"] = _DEVICE_IDS[fields["device"]["type"]]
        references = {name: parent.resource_name for name, parent in links.items() if name in own}
        usual = defaults(kind, self._count, fields.get("type")) | ids | references
        entity = Entity(kind, "", merged(usual, _plain(fields)), links)
        if kind == "ad_group_ad":
            ad = entity.fields["ad"] = {"id": number} | entity.fields["ad"]
            ad["resource_name"] = resource_name(self.id, "ad", ad["id"])
        protos.field(kind).wire(entity.fields)

        tail = "~".join(links[part].tail if part in links else str(entity.get(part) or number) for part in parts)
        entity.resource_name = resource_name(self.id, kind, tail)
        rows = self._entities.setdefault(kind, {})
        if entity.resource_name in rows and not rows[entity.resource_name].gone:
            raise ValueError(f"{entity.resource_name} exists already.")
        rows[entity.resource_name] = entity
        for parent in links.values():
            parent.children.setdefault((kind, entity.fields.get("type")), []).append(entity)
        self._record(entity, "CREATE", {}, entity.fields, silently, delay, at)
        return entity

    def edit(
        self,
        entity: Entity,
        *,
        silently: bool = False,
        delay: timedelta = _NO_TIME,
        at: datetime | None = None,
        **fields: Any,
    ) -> None:
        """Change fields; None unsets one. The feeds list it as made `at` (now), once `delay` has passed."""
        changes = _plain(fields)
        protos.field(entity.kind).wire(changes)
        old = previous(entity.fields, changes)
        if "quality_info" in changes:
            day = at.astimezone(self.zone).date() if at else self.today()
            entity.past_quality += ((day, entity.fields.get("quality_info") or {}),)
        entity.fields = merged(entity.fields, changes)
        entity.links.update(_links(fields))
        hand_down(entity, changes)
        if "status" in changes:
            self._set_running(entity, changes["status"] == "ENABLED", at)
        operation = "REMOVE" if changes.get("status") == "REMOVED" else "UPDATE"
        self._record(entity, operation, old, changes, silently, delay, at)

    def edit_many(self, entities: Sequence[Entity], *, over: timedelta = _NO_TIME, **edit: Any) -> None:
        """One edit of many entities: at a single instant, or spread over the time `over` up to now."""
        now = self.clock.now()
        for position, entity in enumerate(entities, 1):
            self.edit(entity, at=now - over * (1 - position / len(entities)), **edit)

    def remove(
        self,
        entity: Entity,
        *,
        gone: bool = False,
        silently: bool = False,
        delay: timedelta = _NO_TIME,
        at: datetime | None = None,
    ) -> None:
        """Set the status to REMOVED. With `gone`, or with no such status, Google stops returning the row."""
        status = protos.field(entity.kind).children.get("status")
        if status and "REMOVED" in status.enum:
            self.edit(entity, status="REMOVED", silently=silently, delay=delay, at=at)
            entity.gone = entity.gone or gone
        else:
            entity.gone = True
            self._record(entity, "REMOVE", entity.fields, {}, silently, delay, at)

    def delete(self, entity: Entity) -> None:
        """Make a row vanish, with no trace in the feeds."""
        self.remove(entity, gone=True, silently=True)

    def use_strategy(self, campaign: Entity, strategy: Entity) -> None:
        """Have a campaign bid by a portfolio strategy, which may be a manager's."""
        accessible = resource_name(self.id, "accessible_bidding_strategy", strategy.tail)
        self.edit(campaign, bidding_strategy=strategy, accessible_bidding_strategy=accessible)

    def count_by_goal(self, campaign: Entity, action: Entity, *, custom: bool = False) -> None:
        """Have a campaign's own goal, or a `custom` one, count an action, whatever the action's flags say."""
        settings: Json = {"goal_config_level": "CAMPAIGN"}
        if custom:
            actions = [action.resource_name]
            settings["custom_conversion_goal"] = self.create("custom_conversion_goal", conversion_actions=actions)
        elif goal := goals.goal_for(campaign, action):
            self.edit(goal, biddable=True)
        else:
            self.create("campaign_conversion_goal", campaign, **{k: action.get(k) for k in ("category", "origin")})
        kind = "conversion_goal_campaign_config"
        self.edit(next(iter(campaign.owned(kind)), None) or self.create(kind, campaign), **settings)

    def add_log(
        self,
        kind: str,
        on: Entity | None = None,
        *,
        at: datetime | None = None,
        delay: timedelta = _NO_TIME,
        **fields: Any,
    ) -> Entity:
        """Add a call or lead `on` a campaign, ad group or ad. It happened `at` (now), and shows `delay` later."""
        at = at or self.clock.now()
        local = at.astimezone(self.zone)
        stamp = local if kind == "lead_form_submission_data" else local.replace(tzinfo=None)
        times = {LOG_TIMES[kind]: stamp.isoformat(" ", "microseconds" if kind == "local_services_lead" else "seconds")}
        parents = []
        if kind != "local_services_lead":
            on = on or self.first("ad_group_ad")
            parents = list(filter(None, map(on.related, ("ad_group_ad", "ad_group", "campaign"))))
        if kind == "call_view":
            ended = at + timedelta(seconds=fields.get("call_duration_seconds", 95))
            times["end_call_date_time"] = f"{ended.astimezone(self.zone):%Y-%m-%d %H:%M:%S}"
        entity = self.create(kind, *parents, silently=True, **(times | fields))
        entity.visible_from = at + delay
        return entity

    def _record(
        self,
        entity: Entity,
        operation: str,
        old: Json,
        new: Json,
        silently: bool,
        delay: timedelta,
        at: datetime | None,
    ) -> None:
        self.revision += 1
        if not silently:
            at = at or self.clock.now()
            self.changes.append(Change(entity, operation, at, at + delay, old, new))

    def _set_running(self, entity: Entity, running: bool, at: datetime | None) -> None:
        # From the next day on, so that facts already served stay as they were.
        today = at.astimezone(self.zone).date() if at else self.today()
        stopped = bool(entity.idle) and entity.idle[-1][1] == date.max
        if running and stopped:
            entity.idle = (*entity.idle[:-1], (entity.idle[-1][0], today))
        elif not running and not stopped:
            entity.idle += ((today + dates.DAY, date.max),)

    # Facts

    def add_fact(
        self,
        day: date,
        *on: Entity,
        device: str = "MOBILE",
        search_term: str | None = None,
        segments: Json | None = None,
        **figures: Any,
    ) -> Fact:
        """Book figures on a campaign, ad group, ad, keyword or asset group, and a conversion action."""

        def find(kind: str) -> Entity | None:
            return next(filter(None, (entity.related(kind) for entity in on)), None)

        line = Line(
            find("campaign") or self.first("campaign"),
            *map(find, ("ad_group", "ad_group_ad", "ad_group_criterion", "asset_group")),
            action=find("conversion_action") or self.first("conversion_action"),
            search_term=search_term,
            segments={"device": device, **(segments or {})},
            salt=self.revision,
        )
        return self._write(Fact(day, line, **figures))

    def restate(self, fact: Fact, **figures: Any) -> Fact:
        """Replace some of a fact's figures. With none given, a dropped fact comes back."""
        return self._write(fact._replace(**figures))

    def drop(self, *facts: Fact) -> None:
        self.revision += 1
        for fact in facts:
            self.ledger.write(fact.day, fact.line, None)

    def set_active(self, active: bool) -> None:
        """Stop the seeded traffic after today, or run it again from tomorrow on."""
        self.revision += 1
        today = self.today()
        for traffic in list(self.ledger.traffic):
            if not active:
                traffic.last = min(traffic.last, today)
            elif traffic.last != date.max:
                for day in dates.between(traffic.last + dates.DAY, today):
                    silence: dict[Line, Fact | None] = dict.fromkeys(traffic.lines)
                    self.ledger.written[day] = silence | self.ledger.written.get(day, {})
                traffic.last = date.max

    def facts(self, day: date) -> list[Fact]:
        return list(self.ledger.read([day], self.now()))

    def totals(self, first: date | None = None, last: date | None = None) -> dict[date, Totals]:
        """Each day's totals, straight from the facts. Days with nothing but zeros are left out."""
        days = dates.between(first or self.ledger.first_day(), last or self.today())
        totals = {}
        for day, facts in groupby(self.ledger.read(days, self.now()), attrgetter("day")):
            totals[day] = Totals.sum_of([fact.totals() for fact in facts])
        return {day: figures for day, figures in totals.items() if any(figures)}

    def _write(self, fact: Fact) -> Fact:
        self.revision += 1
        self.ledger.write(fact.day, fact.line, fact)
        return fact


def _links(fields: Json) -> dict[str, Entity]:
    return {value.kind: value for value in fields.values() if isinstance(value, Entity)}


def _plain(fields: Json) -> Json:
    return {name: value.resource_name if isinstance(value, Entity) else value for name, value in fields.items()}
