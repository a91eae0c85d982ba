"""Find in the histories what was added, removed or edited during the period, and put it in words."""

import heapq
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import groupby
from typing import Any, NamedTuple

from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.resources import BUILT_IN
from source_google_ads.catalog.resources.histories import RECOMPUTED
from source_google_ads.commands.report.plan import Plan
from source_google_ads.commands.report.result import Change, Changes
from source_google_ads.commands.report.scope import Calendar

# Each stream whose history is looked at, with what its rows are called and the fields that may name one, best first.
_SUBJECTS = {
    "campaign": ("Campaign", "name"),
    "campaign_budget": ("Budget", "name"),
    "ad_group": ("Ad group", "name"),
    "ad_group_ad": ("Ad", "ad.name ad.responsive_search_ad.headlines ad.id"),
    "ad_group_criterion": ("Targeting", "keyword.text display_name placement.url criterion_id"),
    "campaign_criterion": (
        "Targeting",
        "keyword.text display_name device.type location.geo_target_constant criterion_id",
    ),
}
# These never change, or only follow a change that is listed elsewhere.
_UNLISTED = ("resource_name", "id", "criterion_id", "ad.id", "display_name", "reference_count")
_CAPITALS = {"cpc": "CPC", "cpm": "CPM", "cpv": "CPV", "cpa": "CPA", "roas": "ROAS", "url": "URL", "urls": "URLs"}
_NOT_SET = (None, "", "UNSPECIFIED", "[]")
_FEED_STATUS = "change_status_resource_status"


class _Version(NamedTuple):
    """A row of a history."""

    account_id: int
    resource_name: str
    # In epoch microseconds: when it began, and when the account's history did.
    valid_from: int
    first_read: int
    feed_status: str | None
    campaign_id: int | None
    # By GAQL name, without the resource's own.
    fields: Mapping[str, Any]

    @property
    def is_removed(self) -> bool:
        return "REMOVED" in (self.fields.get("status"), self.feed_status)

    @property
    def is_listed_as_new(self) -> bool:
        """A first read may span syncs, so a late first version is an addition only if Google's feed listed it."""
        return self.feed_status == "ADDED" or (self.feed_status == "CHANGED" and self.valid_from > self.first_read)


class _Names(NamedTuple):
    """Today's names, by account and id."""

    campaigns: Mapping[tuple[int, int], str]
    # The campaigns that spend each budget.
    campaigns_of_budget: Mapping[tuple[int, int], Sequence[str]]


def changes_in(plan: Plan, most: int) -> Changes | None:
    """List the newest changes of the period, or give None if no history is synced."""
    tables = plan.tables
    tables.describe(f"{stream}_history" for stream in _SUBJECTS)
    needed = ("id", "customer_id", "valid_from", "synced_at")
    streams = [stream for stream in _SUBJECTS if tables.has(f"{stream}_history", *needed)]
    began_on = _days_of_first_reads(plan, streams)
    if not began_on:
        return None

    names = _read_names(plan)
    count = 0
    # A heap of the newest so far, so that a bulk edit takes no memory.
    newest: list[tuple[int, int, Change]] = []
    for stream in streams:
        for changed_at, change in _changes_of(plan, stream, names):
            count += 1
            heapq.heappush(newest, (changed_at, -count, change))
            if len(newest) > most:
                heapq.heappop(newest)
    late_starts = [day for account_id, day in began_on.items() if day > plan.scope.calendar(account_id).period.first]
    listed = [change for _, _, change in sorted(newest, reverse=True)]
    return Changes(listed, count, known_from=max(late_starts, default=None))


def _days_of_first_reads(plan: Plan, streams: Sequence[str]) -> dict[int, date]:
    """Give the day on which each account's history began."""
    if not streams:
        return {}
    tables = plan.tables
    reads = " union all ".join(
        f"select customer_id, {tables.database.epoch_micros('synced_at')} as read_at "
        f"from {tables.name(f'{stream}_history')} where {tables.of_accounts}"
        for stream in streams
    )
    rows = tables.database.rows(f"select customer_id, min(read_at) from ({reads}) as all_reads group by 1")
    days = {int(key): plan.scope.calendar(int(key)).day_of(int(micros) / 10**6) for key, micros in rows}
    return {account_id: day for account_id, day in days.items() if account_id in plan.account_ids}


def _read_names(plan: Plan) -> _Names:
    tables = plan.tables
    campaigns = {}
    campaigns_of_budget = defaultdict(list)
    if tables.has("campaign", "campaign_id", "campaign_name"):
        budget = "campaign_budget_id" if tables.has("campaign", "campaign_budget_id") else "null"
        query = f"select customer_id, campaign_id, campaign_name, {budget} from {tables.name('campaign')}"
        for account_id, campaign_id, name, budget_id in tables.database.rows(f"{query} where {tables.of_accounts}"):
            campaigns[account_id, campaign_id] = name or ""
            campaigns_of_budget[account_id, budget_id].append(name or "")
    return _Names(campaigns, campaigns_of_budget)


def _changes_of(plan: Plan, stream: str, names: _Names) -> Iterator[tuple[int, Change]]:
    """Yield one history's changes in the period, each with its time."""
    for _, versions in groupby(_versions(plan, stream), key=lambda version: version.resource_name):
        previous = None
        for version in versions:
            calendar = plan.scope.calendar(version.account_id)
            day = calendar.day_of(version.valid_from / 10**6)
            if day >= calendar.period.first and version.account_id in plan.account_ids:
                # An entity that Google no longer returns has lost its name.
                described = previous if previous and version.is_removed else version
                for event, setting, old, new in _differences(previous, version):
                    change = Change(
                        day=day,
                        account_id=version.account_id,
                        campaign=_campaign_of(stream, described, names),
                        subject=_subject_of(stream, described),
                        name=_name_of(stream, described),
                        event=event,
                        setting=setting,
                        old=old,
                        new=new,
                    )
                    yield version.valid_from, change
            previous = version


def _versions(plan: Plan, stream: str) -> Iterator[_Version]:
    """Read in order the versions, up to the period's end, of each entity that was changed in it."""
    tables = plan.tables
    table = f"{stream}_history"
    own_fields = [field for field in BUILT_IN[stream].query.fields if field.startswith(f"{stream}.")]
    fields = [field for field in own_fields if not RECOMPUTED.match(field) and tables.has(table, column_name(field))]
    columns = [column_name(field) for field in fields]
    valid_from = tables.database.epoch_micros("valid_from")
    feed_status = _FEED_STATUS if tables.has(table, _FEED_STATUS) else "''"
    campaign_id = "campaign_id" if tables.has(table, "campaign_id") else "null"
    start = plan.scope.per_account(lambda calendar: f"{_midnight(calendar.period.first, calendar)}000000")
    end = plan.scope.per_account(lambda calendar: f"{_end_of_period(calendar)}000000")
    query = f"""
        with versions as (
            select
                customer_id, {tables.dialect.part_of.format("id", "|", 1)} as entity, {valid_from} as began_at,
                min({tables.database.epoch_micros("synced_at")}) over (partition by customer_id) as first_read,
                {feed_status} as feed_status, {campaign_id} as its_campaign, {", ".join(columns)}
            from {tables.name(table)} where {tables.of_accounts}
        )
        select * from versions
        where began_at < {end} and entity in (
            select entity from versions
            where began_at >= {start} and began_at < {end} and (began_at > first_read or feed_status = 'ADDED')
        )
        order by entity, began_at
    """
    short_names = [field.removeprefix(f"{stream}.") for field in fields]
    for account_id, entity, began_at, first_read, status, its_campaign, *values in tables.database.rows(query):
        yield _Version(
            account_id=int(account_id),
            resource_name=entity,
            valid_from=int(began_at),
            first_read=int(first_read),
            feed_status=status,
            campaign_id=its_campaign,
            fields=dict(zip(short_names, values, strict=True)),
        )


def _midnight(day: date, calendar: Calendar) -> int:
    return int(datetime.combine(day, time(), calendar.zone).timestamp())


def _end_of_period(calendar: Calendar) -> int:
    end = _midnight(calendar.period.last + timedelta(1), calendar)
    return min(end, calendar.cutoff or end)


def _differences(old: _Version | None, new: _Version) -> Iterator[tuple[str, str, str, str]]:
    """Yield the event, and for an edit the setting with its old and new value."""
    if new.is_removed:
        if old and not old.is_removed:
            yield "removed", "", "", ""
    elif not old or old.is_removed:
        if old or new.is_listed_as_new:
            yield "added", "", "", ""
    else:
        for field, value in new.fields.items():
            if field in _UNLISTED or field.startswith("effective_"):
                continue
            old_text = _value_text(field, old.fields[field])
            new_text = _value_text(field, value)
            # A default in place of a null is no change, but a bid modifier of 0 turns a device off.
            is_default_for_null = not old.fields[field] and not value and field != "bid_modifier"
            if old_text != new_text and not is_default_for_null:
                yield "changed", _setting_text(field), old_text, new_text


def _subject_of(stream: str, version: _Version) -> str:
    """Say what kind of thing it is. What is excluded must never look like what is bid on."""
    is_negative = bool(version.fields.get("negative"))
    criterion_type = version.fields.get("type") if stream.endswith("_criterion") else None
    if criterion_type == "KEYWORD":
        return "Negative keyword" if is_negative else "Keyword"
    subject = _SUBJECTS[stream][0] if criterion_type in _NOT_SET else _words(criterion_type)
    return f"Excluded {subject.lower()}" if is_negative else subject


def _name_of(stream: str, version: _Version) -> str:
    for field in _SUBJECTS[stream][1].split():
        if version.fields.get(field) in _NOT_SET:
            continue
        name = _value_text(field, version.fields[field])
        match_type = version.fields.get("keyword.match_type")
        if field == "keyword.text" and match_type not in _NOT_SET:
            return f"{name} ({_words(match_type).lower()} match)"
        return name
    return version.resource_name.rpartition("/")[2]


def _campaign_of(stream: str, version: _Version, names: _Names) -> str:
    if stream == "campaign_budget":
        campaigns = names.campaigns_of_budget.get((version.account_id, version.fields.get("id", 0)), ())
        return campaigns[0] if len(campaigns) == 1 else ""
    return names.campaigns.get((version.account_id, version.campaign_id or 0), "")


def _setting_text(field: str) -> str:
    """Name a setting for people.

    >>> _setting_text("target_cpa.target_cpa_micros"), _setting_text("cpc_bid_micros")
    ('Target CPA', 'CPC bid')
    """
    *groups, name = field.removesuffix("_micros").split(".")
    if groups and "_" not in name and groups[-1] not in ("ad", name):  # such as device.type
        name = f"{groups[-1]}_{name}"
    text = " ".join(_CAPITALS.get(word, word) for word in name.split("_"))
    return text[0].upper() + text[1:]


def _value_text(field: str, value: Any) -> str:
    """Write a setting's value for people.

    >>> _value_text("amount_micros", 12_500_000), _value_text("status", "PAUSED"), _value_text("name", "UK")
    ('12.50', 'Paused', 'UK')
    >>> _value_text("headlines", '[{"text": "Boots", "assetPerformanceLabel": "LOW"}, {"text": "Sale"}]')
    'Boots | Sale'
    """
    if value in _NOT_SET:
        return ""
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if field.endswith("_micros"):
        amount = Decimal(value) / 10**6
        return f"{amount:,.2f}" if amount == round(amount, 2) else f"{amount:,f}"
    if isinstance(value, float | Decimal):
        return f"{float(value):g}"
    text = str(value)
    if field.endswith(("name", "text")):
        return text
    if text.startswith("["):
        with suppress(ValueError):
            return " | ".join(_item_text(item) for item in json.loads(text))
    return _words(text) if text.isupper() and field.endswith(("status", "type", "mode", "method", "period")) else text


def _item_text(item: Any) -> str:
    if isinstance(item, dict):
        return str(item["text"]) if "text" in item else " ".join(map(str, item.values()))
    return str(item)


def _words(enum_name: Any) -> str:
    return str(enum_name).replace("_", " ").capitalize()
