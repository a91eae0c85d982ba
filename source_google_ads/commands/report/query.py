"""Build the one query of a report, from the tables of dimensions and metrics.

Its steps are named in the SQL:

    level_0, level_1, ...  Each stream's sums, for the period and the period before.
    parts                  All levels. Each is also taken away from the one before, which leaves the remainders.
    sums                   One row for each key, with the figures of both periods side by side.
    figures                The same in currency units, less the rows that are all zeros.
    answer                 The same with today's names, and the rates.
"""

from calendar import isleap
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from textwrap import indent
from typing import NamedTuple

from source_google_ads.commands.report.dimensions import DIMENSIONS, HISTORY, PARTIAL, TIMES, Lookup, Source
from source_google_ads.commands.report.metrics import BEFORE, FIGURES, FIGURES_BEFORE, RATES, SUMS, Sum
from source_google_ads.commands.report.result import Column, Kind
from source_google_ads.commands.report.scope import Scope, case_by_account
from source_google_ads.commands.report.tables import Tables
from source_google_ads.warehouse.databases.interface import ColumnType

CURRENCY = Column("currency", "Currency", Kind.TEXT)
STORED_CURRENCY = "customer_currency_code"
_TYPES = {Kind.ID: ColumnType.INTEGER, Kind.TEXT: ColumnType.TEXT, Kind.DATE: ColumnType.DATE}


class _Key(NamedTuple):
    """A dimension of the rows, which was asked for or is the parent of one that was."""

    name: str
    # The dimension that brought it in, which is itself if it was asked for.
    owner: str
    # The first level that has it. In the levels before, it is null.
    level: int

    @property
    def column(self) -> Column:
        return DIMENSIONS[self.name].key

    @property
    def stored_details(self) -> dict[str, str]:
        """Give the stream's column for each detail that the stream itself has."""
        details = DIMENSIONS[self.name].details
        return {column.name: origin for column, origin in details.items() if isinstance(origin, str)}


@dataclass(frozen=True)
class Query:
    """The query for one grouping."""

    tables: Tables
    scope: Scope
    by: Sequence[str]
    # One for each level.
    sources: Sequence[Source]
    has_before: bool
    # The currency of each account that has no synced day in the period before, whose figures there are unknown.
    unknown_before: Mapping[int, str]
    # The currencies that have an account of which something is known there.
    currencies_known_before: Collection[str]

    @property
    def columns(self) -> list[Column]:
        columns = []
        for key in self._keys:
            for column in (key.column, *DIMENSIONS[key.name].details):
                is_context = key.owner != key.name
                columns.append(replace(column, is_context=True, placeholder="") if is_context else column)
        columns += [CURRENCY, *FIGURES]
        if self.has_before:
            columns += FIGURES_BEFORE
        return columns

    @property
    def name_lookups(self) -> list[Lookup]:
        details = [origin for key in self._keys for origin in DIMENSIONS[key.name].details.values()]
        return [origin for origin in details if isinstance(origin, Lookup)]

    def rows(self, comment: str = "") -> str:
        return f"{self._steps(comment)}\nselect {self._names}\nfrom answer\norder by {self._order}"

    def count(self) -> str:
        return f"{self._steps()}\nselect count(*) from figures"

    def movers(self, most: int) -> str:
        """Select the rows of each currency whose cost moved most."""
        keys = ", ".join([f"abs(cost - cost{BEFORE}) desc", *(key.column.name for key in self._keys)])
        ranked = (
            f"select answer.*, row_number() over (partition by currency order by {keys}) as place "
            f"from answer where cost <> cost{BEFORE}"
        )
        select = f"select {self._names} from ({ranked}) as ranked where place <= {most:d} order by currency, place"
        return f"{self._steps()}\n{select}"

    @property
    def _keys(self) -> list[_Key]:
        asked = [name for name in DIMENSIONS if name in self.by]
        levels = {source.holds: level for level, source in enumerate(self.sources)}
        keys = []
        for name in DIMENSIONS:
            owners = [owner for owner in asked if owner == name or name in DIMENSIONS[owner].parents]
            if owners:
                # Even a remainder is one account's.
                keys.append(_Key(name, owners[0], level=0 if name == "account" else levels.get(owners[0], 0)))
        return keys

    @property
    def _names(self) -> str:
        return ", ".join(column.name for column in self.columns)

    @property
    def _suffixes(self) -> tuple[str, ...]:
        return ("", BEFORE) if self.has_before else ("",)

    @property
    def _order(self) -> str:
        times = [f"{key.name} nulls last" for key in self._keys if key.name in TIMES]
        others = [f"{key.column.name} nulls last" for key in self._keys if key.name not in TIMES]
        return ", ".join(["currency", *times, "cost desc", *others])

    def _steps(self, comment: str = "") -> str:
        steps = {}
        for level in range(len(self.sources)):
            selects = [self._level(level, is_before=bool(suffix)) for suffix in self._suffixes]
            steps[f"level_{level}"] = "\nunion all\n".join(selects)
        steps |= {"parts": self._parts(), "sums": self._sums(), "figures": self._figures(), "answer": self._answer()}
        comment_lines = "".join(f"-- {line}\n" for line in comment.splitlines())
        return f"with\n{comment_lines}" + ",\n".join(f"{name} as {_nested(sql)}" for name, sql in steps.items())

    # level_N

    def _level(self, level: int, is_before: bool) -> str:
        keys = [key for key in self._keys if key.level <= level]
        grouped = ["stored.currency", *(f"{self._key_value(key, is_before)} as {key.column.name}" for key in keys)]
        details = [f"max(stored.{name}) as {name}" for key in keys for name in key.stored_details]
        sums = [f"sum(stored.{figure.column.name}) as {figure.column.name}" for figure in SUMS]
        lines = [f"from {_nested(self._stored(self.sources[level], keys, is_before))} as stored"]
        # A day that a level before lacks is left out, or its remainder would be all its spend, below zero.
        for number, source in enumerate(self.sources[:level]):
            days = (
                f"select distinct customer_id, segments_date from {self.tables.name(source.stream)}\n"
                f"where {within(self.tables, self.scope, is_before)}"
            )
            alias = f"days_{number}"
            same_day = f"{alias}.customer_id = stored.account_id and {alias}.segments_date = stored.stored_day"
            lines.append(f"join {_nested(days)} as {alias}\n  on {same_day}")
        for key in keys:
            if lookup := DIMENSIONS[key.name].lookup:
                self.tables.require(lookup.stream, [lookup.id, lookup.column])
                lines.append(self._join(lookup, "stored"))
        lines.append(f"group by {_positions(len(grouped))}")
        return _select([*grouped, *details, f"{int(is_before)} as is_before", *sums], *lines)

    def _stored(self, source: Source, keys: Sequence[_Key], is_before: bool) -> str:
        """Select a stream's rows that count, with the columns that the keys need under the answer's names."""
        tables = self.tables
        stored = {"account_id": "customer_id", "stored_day": "segments_date", "currency": STORED_CURRENCY}
        for key in keys:
            dimension = DIMENSIONS[key.name]
            if dimension.lookup:
                stored[dimension.lookup.key] = dimension.lookup.key
            elif dimension.stored:
                stored |= {key.column.name: dimension.stored} | key.stored_details
        stored |= {figure.column.name: figure.stored for figure in SUMS}
        values = {name: source.renamed.get(column, column) for name, column in stored.items()}
        tables.require(source.stream, values.values())

        for key in keys:
            if key.column.kind is Kind.ID and DIMENSIONS[key.name].stored in source.renamed:
                last_part = tables.dialect.part_of.format(values[key.column.name], "~", 2)
                values[key.column.name] = tables.cast(f"nullif({last_part}, '')", ColumnType.INTEGER)
        if self.scope.currencies_to_fill:
            values["currency"] = self._by_account("customer_id", self.scope.currencies_to_fill, STORED_CURRENCY)

        selected = [value if value == name else f"{value} as {name}" for name, value in values.items()]
        table = f"from {tables.name(source.stream)}"
        condition = within(tables, self.scope, is_before)
        if source is HISTORY:
            place = "row_number() over (partition by customer_id, segments_date, campaign_id, segments_device"
            counts = f"{place} order by valid_from desc) = 1"
            condition += f"\n  and {stood_by_then(tables, self.scope)}"
        elif tables.may_hold_old_revisions(source.stream):
            # A deletion may be all that has the greatest revision.
            greatest = "max(coalesce(revision, 0)) over (partition by customer_id, segments_date)"
            counts = f"coalesce(revision, 0) = {greatest} and {tables.is_live(source.stream)}"
        else:
            return _select(selected, table, f"where {condition}", f"  and {tables.is_live(source.stream)}")
        marked = _select([*selected, f"({counts}) as is_counted"], table, f"where {condition}")
        return f"select * from {_nested(marked)} as marked where is_counted"

    def _key_value(self, key: _Key, is_before: bool) -> str:
        dimension = DIMENSIONS[key.name]
        if key.name in TIMES:
            return self._time(key.name, is_before)
        if dimension.lookup:
            return f"{_alias(dimension.lookup)}.found"
        if key.owner in PARTIAL and key.owner != key.name and key.level:
            # A search term may have no keyword. It then belongs to the row without one, which has no parents.
            return f"case when stored.{DIMENSIONS[key.owner].key.name} is not null then stored.{key.column.name} end"
        return f"stored.{key.column.name}"

    def _time(self, name: str, is_before: bool) -> str:
        """Write a row's day, week or month. A day of the period before counts for the matching day of the period."""
        dialect = self.tables.dialect
        template = {"day": "{0}", "week": dialect.week_of, "month": dialect.month_of}[name]
        if not is_before:
            return template.format("stored.stored_day")

        scope = self.scope
        first = scope.per_account(lambda calendar: _day(calendar.period.first), "stored.account_id")
        last = scope.per_account(lambda calendar: _day(calendar.period.last), "stored.account_id")
        if scope.compare == "year":
            moved = dialect.year_after.format("stored.stored_day")
        else:
            days = scope.per_account(
                lambda calendar: str((calendar.period.first - calendar.before.first).days), "stored.account_id"
            )
            moved = dialect.days_after.format("stored.stored_day", days)
        if name == "month":  # a longer month before still counts whole
            return template.format(f"greatest({first}, least({moved}, {last}))")
        has_match = f"{moved} between {first} and {last}"
        if name == "day" and scope.compare == "year":
            before = scope.widest(is_before=True)
            leap_days = [
                _day(date(year, 2, 29)) for year in range(before.first.year, before.last.year + 1) if isleap(year)
            ]
            if leap_days:
                has_match += f" and stored.stored_day not in ({', '.join(leap_days)})"
        return f"case when {has_match} then {template.format(moved)} end"

    # The further steps.

    def _parts(self) -> str:
        selects = [self._part(0, keyed_as=0, sign="")]
        for level in range(1, len(self.sources)):
            selects.append(self._part(level, keyed_as=level, sign=""))
            selects.append(self._part(level, keyed_as=level - 1, sign="-"))
        return "\nunion all\n".join(selects)

    def _part(self, level: int, keyed_as: int, sign: str) -> str:
        selected = ["currency", "is_before"]
        for key in self._keys:
            kinds = {key.column.name: key.column.kind} | dict.fromkeys(key.stored_details, Kind.TEXT)
            for name, kind in kinds.items():
                selected.append(
                    name if key.level <= keyed_as else f"{self.tables.cast('null', _TYPES[kind])} as {name}"
                )
        selected += [f"{sign}{figure.column.name}" for figure in SUMS]
        return f"select {', '.join(selected)} from level_{level}"

    def _sums(self) -> str:
        grouped = ["currency", *(key.column.name for key in self._keys)]
        selected = [*grouped, *(f"max({name}) as {name}" for key in self._keys for name in key.stored_details)]
        for is_before, suffix in enumerate(self._suffixes):
            for figure in SUMS:
                total = f"sum(case when is_before = {is_before} then parts.{figure.column.name} end)"
                selected.append(f"coalesce({total}, 0) as {figure.column.name}{suffix}")
        return _select(selected, "from parts", f"group by {_positions(len(grouped))}")

    def _figures(self) -> str:
        selected = ["currency"]
        selected += [name for key in self._keys for name in (key.column.name, *key.stored_details)]
        are_not_zero = []
        for suffix in self._suffixes:
            for figure in SUMS:
                name = f"{figure.column.name}{suffix}"
                value = self._in_units(figure, f"sums.{name}")
                if suffix and self._is_unknown_before:
                    value = f"case when not ({self._is_unknown_before}) then {value} end"
                selected.append(f"{value} as {name}")
                # Less is what sums of doubles leave over.
                are_not_zero.append(f"abs(sums.{name}) > 0.0000005")
        return _select(selected, "from sums", "where " + "\n  or ".join(are_not_zero))

    @property
    def _is_unknown_before(self) -> str:
        """Write the condition for a row of whose accounts no day before was synced, or "" if there is no such row."""
        if any(key.name == "account" for key in self._keys):
            column = "account_id"
            listed = [str(account_id) for account_id in sorted(self.unknown_before)]
        else:
            column = "currency"
            currencies = set(self.unknown_before.values()).difference(self.currencies_known_before)
            listed = [self.tables.database.text(currency) for currency in sorted(currencies)]
        return f"{column} in ({', '.join(listed)})" if listed else ""

    def _in_units(self, figure: Sum, total: str) -> str:
        if figure.column.kind is Kind.COUNT:
            return self.tables.cast(total, ColumnType.INTEGER)
        dialect = self.tables.dialect
        return (dialect.from_micros if figure.stored.endswith("_micros") else dialect.rounded).format(total)

    def _answer(self) -> str:
        selected = []
        joins = []
        for key in self._keys:
            selected.append(f"figures.{key.column.name}")
            for column, origin in DIMENSIONS[key.name].details.items():
                if isinstance(origin, str):
                    selected.append(f"figures.{column.name}")
                    continue
                names = []
                if self.tables.has(origin.stream, origin.id, origin.column):
                    joins.append(self._join(origin, "figures"))
                    names.append(f"{_alias(origin)}.found")
                # What has no known name goes by its id.
                id_text = self.tables.cast(f"figures.{key.column.name}", ColumnType.TEXT)
                to_fill = self.scope.names_to_fill if key.name == "account" else {}
                names.append(self._by_account("figures.account_id", to_fill, id_text))
                selected.append(f"{_first_of(names)} as {column.name}")
        selected.append("figures.currency")
        for suffix in self._suffixes:
            selected += [f"figures.{figure.column.name}{suffix}" for figure in SUMS]
            for rate in RATES:
                dividend = self.tables.cast(f"figures.{rate.dividend}{suffix}", ColumnType.NUMBER)
                divisor = self.tables.cast(f"figures.{rate.divisor}{suffix}", ColumnType.NUMBER)
                selected.append(f"{dividend} / nullif({divisor}, 0) as {rate.column.name}{suffix}")
        return _select(selected, "from figures", *joins)

    def _join(self, lookup: Lookup, rows: str) -> str:
        """Join an entity's column as `found`. The entities are grouped by their id, so that no row can double."""
        alias = _alias(lookup)
        entities = (
            f"select customer_id, {lookup.id} as entity_id, max(nullif({lookup.column}, '')) as found\n"
            f"from {self.tables.name(lookup.stream)} where {self.tables.of_accounts} group by 1, 2"
        )
        same_entity = f"{alias}.customer_id = {rows}.account_id and {alias}.entity_id = {rows}.{lookup.key}"
        return f"left join {_nested(entities)} as {alias}\n  on {same_entity}"

    def _by_account(self, id_column: str, texts: Mapping[int, str], otherwise: str) -> str:
        literals = {account_id: self.tables.database.text(text) for account_id, text in texts.items()}
        return case_by_account(id_column, literals, otherwise)


def within(tables: Tables, scope: Scope, is_before: bool) -> str:
    """Write the condition for a report stream's rows in each account's own period.

    It starts with constant dates, since BigQuery skips partitions only by those.
    """
    widest = scope.widest(is_before)
    days = f"segments_date between {_day(widest.first)} and {_day(widest.last)}"
    first = scope.per_account(lambda calendar: _day(calendar.days(is_before).first))
    last = scope.per_account(lambda calendar: _day(calendar.days(is_before).last))
    own_days = f"segments_date between {first} and {last}"
    return "\n  and ".join(dict.fromkeys([days, own_days, tables.of_accounts]))


def stood_by_then(tables: Tables, scope: Scope) -> str:
    """Write the condition for the versions that a history had at the time of `--as-of`."""
    cutoff = scope.per_account(lambda calendar: f"{calendar.cutoff}000000")
    return f"{tables.database.epoch_micros('valid_from')} < {cutoff}"


def _alias(lookup: Lookup) -> str:
    return f"{lookup.column}s"


def _day(day: date) -> str:
    return f"date '{day}'"


def _first_of(expressions: Sequence[str]) -> str:
    return f"coalesce({', '.join(expressions)})" if len(expressions) > 1 else expressions[0]


def _positions(count: int) -> str:
    return ", ".join(str(position) for position in range(1, count + 1))


def _select(selected: Iterable[str], *clauses: str) -> str:
    return "\n".join(["select", indent(",\n".join(selected), "  "), *clauses])


def _nested(sql: str) -> str:
    return f"(\n{indent(sql, '  ')}\n)"
