"""Read a report's options, as people type them, into one value."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from source_google_ads.commands.choices import account_ids_of, read_option
from source_google_ads.commands.report.dimensions import DIMENSIONS
from source_google_ads.commands.report.periods import DEFAULT_PERIOD, LATEST, Period, read_day, read_period
from source_google_ads.common.problems import ConfigError, did_you_mean, quoted
from source_google_ads.config import values

_OTHER_NAMES = {"date": "day", "customer": "account", "client": "account", "campaign_type": "channel"}
# By name without its underscores, so that `adgroup` and `Ad groups` are found.
_SPELLINGS = {name.replace("_", ""): _OTHER_NAMES.get(name, name) for name in (*DIMENSIONS, *_OTHER_NAMES)}
_COMPARISONS = {
    "previous": "previous",
    "previous_period": "previous",
    "year": "year",
    "last_year": "year",
    "previous_year": "year",
}
_TIME_WITH_ZONE = re.compile(r"2\d{3}-\d\d-\d\d[T ][\d:.]+(Z|[+-]\d\d:?\d\d)")


class ReportOptions(NamedTuple):
    """A report's options, as they were typed."""

    by: Sequence[str] = ()
    period: str | None = None
    first_day: str | None = None
    last_day: str | None = None
    accounts: Sequence[str] = ()
    compare: str | None = None
    as_of: str | None = None


@dataclass(frozen=True)
class AsOf:
    """The time at which figures stood: a day's end in each account's own zone, or one moment for all."""

    when: date | datetime

    def day(self, zone: ZoneInfo) -> date:
        if isinstance(self.when, datetime):
            return self.when.astimezone(zone).date()
        return self.when

    def cutoff(self, zone: ZoneInfo) -> int:
        """Give the first epoch second whose reads do not count."""
        if isinstance(self.when, datetime):
            return int(self.when.timestamp()) + 1
        return int(datetime.combine(self.when + timedelta(1), time(), zone).timestamp())


@dataclass(frozen=True)
class Question:
    """What a report is asked."""

    # Empty for the default, which depends on the number of accounts.
    by: tuple[str, ...]
    period: Period
    # Empty for all.
    account_ids: tuple[int, ...]
    compare: str | None
    as_of: AsOf | None

    def options_as_of(self, by: Sequence[str], as_of: AsOf) -> str:
        """Write the options that ask the same again, of the figures as they stood at some time."""
        options = [f"--by {','.join(by)}", _period_options(self.period)]
        if self.account_ids:
            options.append(f"--account {','.join(map(str, self.account_ids))}")
        if self.compare:
            options.append(f"--compare {self.compare}")
        when = as_of.when
        options.append(f"--as-of {when:%Y-%m-%dT%H:%M:%SZ}" if isinstance(when, datetime) else f"--as-of {when}")
        return " ".join(options)


def read_question(options: ReportOptions) -> Question:
    by = [name for text in options.by for name in read_option("--by", _dimensions, text)]
    return Question(
        by=tuple(dict.fromkeys(by)),
        period=_period(options),
        account_ids=tuple(sorted(set(map(int, account_ids_of(options.accounts))))),
        compare=None if options.compare is None else read_option("--compare", _comparison, options.compare),
        as_of=None if options.as_of is None else read_option("--as-of", _as_of, options.as_of),
    )


def _dimensions(text: str) -> list[str]:
    """Read one dimension or several.

    >>> _dimensions("Ad Groups, date"), _dimensions("campaign device")
    (['ad_group', 'day'], ['campaign', 'device'])
    """
    names = []
    for entry in re.split("[,;+]", text):
        words = [entry] if _dimension(entry) else entry.split()
        for word in words:
            name = _dimension(word)
            if not name:
                hint = did_you_mean(values.selector(word), DIMENSIONS)
                raise ValueError(f"a report cannot be by {quoted(word)}.{hint} Choose from {', '.join(DIMENSIONS)}.")
            names.append(name)
    if not names:
        raise ValueError(f"it is empty. Choose from {', '.join(DIMENSIONS)}.")
    return names


def _dimension(text: str) -> str | None:
    return _SPELLINGS.get(values.selector(text).replace("_", "").removesuffix("s"))


def _period(options: ReportOptions) -> Period:
    if options.first_day is None and options.last_day is None:
        return DEFAULT_PERIOD if options.period is None else read_option("--period", read_period, options.period)
    if options.period is not None:
        raise ConfigError("Give either --period, or --from and --until.")
    if options.first_day is None:
        raise ConfigError("--until needs --from, the first day.")
    first = read_option("--from", read_day, options.first_day)
    last = LATEST if options.last_day is None else read_option("--until", read_day, options.last_day)
    if first > last:
        raise ConfigError(f"--from {first} is after --until {last}. Swap them.")
    return Period(first=first, last=last)


def _period_options(period: Period) -> str:
    if period.last_days:
        return f"--period last-{period.last_days}-days"
    if not period.first:
        return "--period last-month" if period.months_ago else "--period this-month"
    if period.is_month:
        return f"--period {period.first:%Y-%m}"
    return f"--from {period.first}" if period.last == LATEST else f"--from {period.first} --until {period.last}"


def _comparison(text: str) -> str:
    name = values.selector(text)
    if name not in _COMPARISONS:
        raise ValueError(f"{quoted(text)} is not a period to compare with. Write previous or year.")
    return _COMPARISONS[name]


def _as_of(text: str) -> AsOf:
    if _TIME_WITH_ZONE.fullmatch(text):
        return AsOf(datetime.fromisoformat(text).astimezone(UTC))
    return AsOf(read_day(text))
