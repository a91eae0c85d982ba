"""The accounts that a report may cover, each with its own days, and SQL for a value that differs between them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

from source_google_ads.commands.report.question import Question
from source_google_ads.commands.report.result import Days
from source_google_ads.common.problems import ConfigError
from source_google_ads.google.accounts.account import Account
from source_google_ads.warehouse.tables import accounts_sql


@dataclass(frozen=True)
class Calendar:
    """What a question's dates mean in one time zone."""

    zone: ZoneInfo
    today: date
    # The days that were asked for, and those of them that have begun.
    asked: Days
    period: Days
    before: Days
    # With `--as-of`: its day, and the first epoch second whose reads do not count.
    as_of_day: date | None = None
    cutoff: int | None = None

    @classmethod
    def of(cls, question: Question, zone: ZoneInfo, now: float) -> "Calendar":
        """With `--as-of`, a period such as last-month counts from that day, so that it stays the same for good."""
        today = datetime.fromtimestamp(now, zone).date()
        as_of = question.as_of
        counted_from = min(today, as_of.day(zone)) if as_of else today
        asked = question.period.days(counted_from)
        last_begun = today if question.period.first else counted_from
        period = Days(asked.first, max(asked.first, min(asked.last, last_begun)))
        return cls(
            zone=zone,
            today=today,
            asked=asked,
            period=period,
            before=question.period.before(period, question.compare),
            as_of_day=counted_from if as_of else None,
            cutoff=as_of.cutoff(zone) if as_of else None,
        )

    def days(self, is_before: bool) -> Days:
        return self.before if is_before else self.period

    def day_of(self, moment: float) -> date:
        return datetime.fromtimestamp(moment, self.zone).date()


@dataclass(frozen=True)
class Scope:
    """The calendar of each account."""

    calendars: Mapping[int, Calendar]
    # For an account whose zone is not known, or that comes after the SQL was saved: that of the commonest zone.
    usual: Calendar
    compare: str | None
    # What the tables lack, by account.
    names_to_fill: Mapping[int, str] = field(default_factory=dict)
    currencies_to_fill: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def of(cls, question: Question, accounts: Mapping[int, Account], now: float) -> "Scope":
        zones = {
            account_id: account.zone
            for account_id, account in accounts.items()
            if not account.is_manager and not account.zone_error
        }
        counts = Counter(zones.values()) or Counter([ZoneInfo("UTC")])
        by_zone = {zone: Calendar.of(question, zone, now) for zone in counts}
        _refuse_the_future(question, max(by_zone.values(), key=lambda calendar: calendar.today), now)
        ((usual_zone, _),) = counts.most_common(1)
        calendars = {account_id: by_zone[zone] for account_id, zone in zones.items()}
        return cls(calendars, by_zone[usual_zone], question.compare)

    def calendar(self, account_id: int) -> Calendar:
        return self.calendars.get(account_id, self.usual)

    def widest(self, is_before: bool) -> Days:
        """Give the days from any account's first to any account's last."""
        spans = [calendar.days(is_before) for calendar in (self.usual, *self.calendars.values())]
        return Days(min(span.first for span in spans), max(span.last for span in spans))

    def with_days_to_come(self) -> "Scope":
        """Take in the days that were asked for and have not begun, for SQL that is kept."""
        calendars = {key: replace(calendar, period=calendar.asked) for key, calendar in self.calendars.items()}
        return replace(self, calendars=calendars, usual=replace(self.usual, period=self.usual.asked))

    def per_account(self, sql_of: Callable[[Calendar], str], id_column: str = "customer_id") -> str:
        """Write an expression for something that depends on the calendar. It is a constant if all accounts agree."""
        values = {account_id: sql_of(calendar) for account_id, calendar in self.calendars.items()}
        return case_by_account(id_column, values, otherwise=sql_of(self.usual))


def case_by_account(id_column: str, values: Mapping[int, str], otherwise: str) -> str:
    """Write an expression that has a value for each account.

    >>> case_by_account("id", {1: "7", 2: "8", 3: "8"}, otherwise="7")
    'case when id in (2, 3) then 8 else 7 end'
    """
    ids_by_value = defaultdict(list)
    for account_id, value in sorted(values.items()):
        if value != otherwise:
            ids_by_value[value].append(str(account_id))
    branches = [f"when {id_column} in {accounts_sql(ids)} then {value}" for value, ids in ids_by_value.items()]
    return f"case {' '.join(branches)} else {otherwise} end" if branches else otherwise


def _refuse_the_future(question: Question, furthest_ahead: Calendar, now: float) -> None:
    today = furthest_ahead.today
    if furthest_ahead.asked.first > today:
        raise ConfigError(
            f"The period starts on {furthest_ahead.asked.first}, which is in the future: today is {today}."
        )
    if not question.as_of:
        return
    when = question.as_of.when
    is_to_come = when.timestamp() > now if isinstance(when, datetime) else when > today
    if is_to_come:
        raise ConfigError(f"--as-of: {when} is in the future: today is {today}. Leave it out for today's figures.")
