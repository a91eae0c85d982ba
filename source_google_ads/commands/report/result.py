"""A report as one value, which every output takes. All text in it may be a stranger's."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

Value = int | float | Decimal | str | date | None
# A value for each of the report's columns, in their order.
Row = Sequence[Value]
# Figures by the name of their column, such as `cost` and `cost_before`.
Figures = Mapping[str, int | float | Decimal | None]


class Kind(StrEnum):
    """What a column holds, which decides its Python type. Any value may be None."""

    ID = "id"  # int
    TEXT = "text"  # str
    DATE = "date"  # date
    COUNT = "count"  # int
    NUMBER = "number"  # float: conversions, which come in fractions
    MONEY = "money"  # Decimal of 6 places, in units of the row's currency
    PRICE = "price"  # float, in units of the row's currency: money divided by a count
    FRACTION = "fraction"  # float, where 0.05 is 5%
    RATIO = "ratio"  # float


@dataclass(frozen=True)
class Column:
    """A column of the rows. What they are by comes first, then `currency`, the figures, and the figures before."""

    name: str
    label: str
    kind: Kind
    # What people are shown for None, such as "(no keyword)".
    placeholder: str = ""
    # It only says where a row belongs, as a keyword's campaign does, so a narrow output may leave it out.
    is_context: bool = False
    # For `cost_before`, this is `cost`.
    before_of: str | None = None
    # Whether a rise is good news. None if it is neither, as for cost.
    is_more_better: bool | None = None


class Days(NamedTuple):
    """The days from `first` to `last`, both included."""

    first: date
    last: date


@dataclass(frozen=True)
class Account:
    """An account that the report covers. Two may have one name."""

    id: int
    name: str
    currency: str
    time_zone: str
    # Its own days. Those of a period such as last-7-days depend on its time zone.
    period: Days
    period_before: Days
    # When the figures that the report reads were last read from Google, in UTC. None if that is not known.
    synced_at: datetime | None = None
    is_behind: bool = False


@dataclass(frozen=True)
class Note:
    """Something that a reader of the figures should know."""

    text: str
    # What the person who runs the syncs can do about it. A client has no use for it.
    advice: str = ""
    # The figures are only a part of what was asked for, so the command exits with 3.
    is_warning: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.advice}".strip()


@dataclass(frozen=True)
class Total:
    """One currency's figures over the period."""

    currency: str
    figures: Figures
    # None if the warehouse lacks days of the period before, so that a change would mislead.
    before: Figures | None


@dataclass(frozen=True)
class DailyTotal:
    """One currency's figures on a day."""

    currency: str
    day: date
    figures: Figures
    # Those of the matching day of the period before. None if there is no such day, or it was not synced.
    before: Figures | None


@dataclass(frozen=True)
class Change:
    """Something that was added, removed or edited in an account during the period."""

    day: date
    account_id: int
    # The campaign that it is in, or "".
    campaign: str
    # Such as "Campaign", "Budget", "Keyword" or "Negative keyword".
    subject: str
    name: str
    # "added", "removed" or "changed". The other three are "" unless it is "changed", and are written for people.
    event: str
    setting: str = ""
    old: str = ""
    new: str = ""


@dataclass(frozen=True)
class Changes:
    """The newest changes of the period, newest first."""

    listed: Sequence[Change]
    # How many there were, listed or not.
    count: int
    # The day on which the history began, if that is after the period's first: earlier changes are not known.
    known_from: date | None = None


@dataclass(frozen=True)
class Report:
    """The answer to one question. Its functions query the warehouse: take all of `rows()` before calling another."""

    # The dimensions, such as ("campaign", "device").
    by: Sequence[str]
    columns: Sequence[Column]
    accounts: Sequence[Account]
    # From the accounts' earliest first day to their latest last day.
    period: Days
    # What `--compare` names, or else the previous period.
    period_before: Days
    # "previous" or "year". Only then do the rows have the columns `<name>_before`.
    compare: str | None
    # The day that `--as-of` gave.
    as_of: date | None
    # The day on which the figures stood as they are here: `as_of`, or the day of the last sync.
    stood_on: date
    # The options that give these figures again, such as "--by campaign --from ... --as-of ...". "" if none can.
    repeat_options: str
    notes: Sequence[Note]

    # By currency, then in order of time if they are by time, then the costliest first.
    rows: Callable[[], Iterator[Row]]
    count_rows: Callable[[], int]
    totals: Callable[[], Sequence[Total]]
    # By currency and day. A synced day without traffic has zeros, and a day that was not synced is left out.
    daily_totals: Callable[[], Sequence[DailyTotal]]
    # At most so many rows of each currency, those whose cost moved most first. Empty without `compare`.
    movers: Callable[[int], Sequence[Row]]
    # At most so many. None if no history is synced.
    changes: Callable[[int], Changes | None]

    @property
    def is_partial(self) -> bool:
        """Tell whether the figures are only a part of what was asked for."""
        return any(note.is_warning for note in self.notes)
