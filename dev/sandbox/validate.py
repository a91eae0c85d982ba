"""The rules that a well-formed query must still keep."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from dev.sandbox import dates, rules
from dev.sandbox.account import Account
from dev.sandbox.catalog import Catalog
from dev.sandbox.errors import AdsFailure, query_error
from dev.sandbox.filters import Filter, compile_filter
from dev.sandbox.gaql import Query
from dev.sandbox.resources import FEED_TIMES
from dev.sandbox.wording import field_error

_DAILY = {"segments.date", "segments.week", "segments.day_of_week", "segments.hour"}
_FEED_RULES = {"change_status": ("changeStatusError", 90), "change_event": ("changeEventError", 30)}


@dataclass
class Plan:
    """A query that Google would accept from this account now."""

    query: Query
    filters: list[Filter]
    metrics: list[str]  # the selected ones, like the next two
    segments: list[str]
    segmenting: list[str]
    date_range: tuple[date, date] | None
    version: str  # whose protos give the wire form


def validate(query: Query, catalog: Catalog, account: Account) -> Plan:
    _check_names(query, catalog)
    _check_compatibility(query, catalog)
    now, whole_days = account.now(), account.quirks.bare_date_means_whole_day
    filters = [compile_filter(c, catalog.fields[c.field], now, whole_days) for c in query.where]
    rules.check(query)
    if account.is_manager and any(_owner(name) == "metrics" for name in query.used):
        raise query_error("REQUESTED_METRICS_FOR_MANAGER", "Metrics cannot be requested for a manager account.")

    if query.resource in FEED_TIMES:
        date_range = _feed_range(query, filters, now.replace(tzinfo=None))
    else:
        date_range = _report_range(query, filters, now.date())
        if date_range and not account.quirks.serve_days_past_retention:
            _check_retention(query, date_range, now.date())
    owners = dict.fromkeys(map(_owner, query.select))
    return Plan(
        query,
        filters,
        metrics=[name for name in query.select if _owner(name) == "metrics"],
        segments=[name for name in query.select if _owner(name) == "segments"],
        segmenting=[owner for owner in owners if owner in catalog.listed(query.resource, "segments")],
        date_range=date_range,
        version=catalog.version,
    )


def _owner(name: str) -> str:
    return name.partition(".")[0]


def _check_names(query: Query, catalog: Catalog) -> None:
    if catalog.fields.get(query.resource, {}).get("category") != "RESOURCE":
        message = f"Error in {query.resource}: is not a valid resource name."
        raise query_error("BAD_RESOURCE_TYPE_IN_FROM_CLAUSE", message)
    if unknown := [name for name in query.used if name not in catalog.fields]:
        raise field_error("UNRECOGNIZED_FIELD", unknown)
    for clause, flag, names in (
        ("SELECT", "selectable", query.select),
        ("WHERE", "filterable", [c.field for c in query.where]),
        ("ORDER_BY", "sortable", [o.field for o in query.order_by]),
    ):
        if barred := [name for name in names if not catalog.fields[name].get(flag)]:
            raise field_error(f"PROHIBITED_FIELD_IN_{clause}_CLAUSE", barred)


def _check_compatibility(query: Query, catalog: Catalog) -> None:
    resource, used = query.resource, query.used
    segments = catalog.listed(resource, "segments")
    joinable = catalog.listed(resource, "attributeResources")
    for name in used:
        owner = _owner(name)
        if owner in ("metrics", "segments"):
            allowed = name in catalog.listed(resource, owner)
            code = f"PROHIBITED_{owner[:-1].upper()}_IN_SELECT_OR_WHERE_CLAUSE"
        else:
            allowed = owner == resource or owner in joinable or owner in segments
            code = f"PROHIBITED_RESOURCE_TYPE_IN_{'SELECT' if name in query.select else 'WHERE'}_CLAUSE"
        if not allowed:
            raise field_error(code, [name], resource)

    metrics = [name for name in used if _owner(name) == "metrics"]
    for segment in (name for name in used if _owner(name) == "segments"):
        if barred := [name for name in metrics if name not in catalog.listed(segment, "selectableWith")]:
            raise field_error("PROHIBITED_SEGMENT_WITH_METRIC_IN_SELECT_OR_WHERE_CLAUSE", barred, segment=segment)

    attributed = {resource} | (joinable & set(map(_owner, query.select)))
    needed = [o.field for o in query.order_by if _owner(o.field) not in attributed]
    for name in (c.field for c in query.where):
        if (name in segments and name not in dates.CORE) or _owner(name) in segments:
            needed.append(name)
    if missing := [name for name in needed if name not in query.select]:
        raise field_error("EXPECTED_REFERENCED_FIELD_IN_SELECT_CLAUSE", missing)


def _report_range(query: Query, filters: list[Filter], today: date) -> tuple[date, date] | None:
    firsts, lasts = [], []
    on_dates = [f for f in filters if f.field in dates.CORE]
    for f in on_dates:
        if f.field == "segments.year" and not all(1900 < year < 9000 for year in f.values):
            raise query_error("INVALID_DATE_FORMAT", "Invalid year.")
        days = [date(value, 1, 1) if isinstance(value, int) else value.date() for value in f.values]
        periods = [dates.period(f.field, day) for day in (sorted(days) if f.operator == "IN" else days)]
        if f.operator in ("=", "IN", "BETWEEN", ">=", ">"):
            firsts.append(periods[0][1] + dates.DAY if f.operator == ">" else periods[0][0])
        if f.operator in ("=", "IN", "BETWEEN", "<=", "<"):
            lasts.append(periods[-1][0] - dates.DAY if f.operator == "<" else periods[-1][1])
    found = (max(firsts), min(lasts)) if firsts and lasts else None

    if query.resource == "click_view":
        if not found or found[0] != found[1]:
            raise AdsFailure("clickViewError", "EXPECTED_FILTER_ON_A_SINGLE_DAY")
        if found[0] < today - 90 * dates.DAY:
            raise AdsFailure("clickViewError", "DATE_TOO_OLD")
    if not found and (on_dates or any(name in dates.CORE for name in query.select)):
        message = "Expects filters on the following field to limit a finite date range: 'segments.date'."
        raise query_error("EXPECTED_FILTERS_ON_DATE_RANGE", message)
    if found and found[0] > found[1]:
        raise query_error("DATE_RANGE_TOO_NARROW", "The date range ends before it starts.")
    return found


def _check_retention(query: Query, date_range: tuple[date, date], today: date) -> None:
    first, last = date_range
    whole_months = first.day == 1 and (last + dates.DAY).day == 1 and "segments.week" not in query.used
    daily = not whole_months or not _DAILY.isdisjoint(query.select)
    months = 37 if daily else 11 * 12
    if first < dates.add_months(today, -months):
        message = f"Data of this granularity is kept for {months} months."
        raise AdsFailure("dateRangeError", "REQUESTED_DATE_GRANULARITY_NOT_SUPPORTED", message)


def _feed_range(query: Query, filters: list[Filter], now: datetime) -> tuple[date, date]:
    family, days = _FEED_RULES[query.resource]
    on_time = [f for f in filters if f.field == FEED_TIMES[query.resource]]
    starts = [f.values[0] for f in on_time if f.operator in ("=", "BETWEEN", ">=", ">")]
    ends = [f.values[-1] for f in on_time if f.operator in ("=", "BETWEEN", "<=", "<")]
    if not starts or not ends:
        raise AdsFailure(family, "CHANGE_DATE_RANGE_INFINITE")
    if max(starts) > min(ends):
        raise AdsFailure(family, "CHANGE_DATE_RANGE_NEGATIVE")
    if max(starts) < now - timedelta(days=days):
        raise AdsFailure(family, "START_DATE_TOO_OLD", f"The start date cannot be older than {days} days.")
    if query.limit is None:
        raise AdsFailure(family, "LIMIT_NOT_SPECIFIED")
    if query.limit > 10_000:
        raise AdsFailure(family, "INVALID_LIMIT_CLAUSE", "LIMIT must be at most 10000.")
    return max(starts).date(), min(ends).date()
