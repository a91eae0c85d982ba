"""The periods that a report's rows can cover."""

from datetime import date
from enum import StrEnum

import pendulum

from source_google_ads.common.days import Span


class Period(StrEnum):
    """The length of time that one row covers. Weeks start on Monday, as Google's do.

    >>> day = date(2026, 8, 15).toordinal()
    >>> [str(date.fromordinal(bound)) for bound in Period.QUARTER.around(Span(day, day))]
    ['2026-07-01', '2026-09-30']
    """

    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    QUARTER = "quarter"
    YEAR = "year"

    @property
    def segment(self) -> str:
        """Name the GAQL field that splits a report by this period."""
        return "segments.date" if self is Period.DAY else f"segments.{self}"

    @property
    def months(self) -> int:
        """Give the period's length in months, which is 0 for a day or a week."""
        return {Period.MONTH: 1, Period.QUARTER: 3, Period.YEAR: 12}.get(self, 0)

    def start(self, day: int) -> int:
        """Give the first day of the period that a day is in."""
        if self is Period.DAY:
            return day
        if self is Period.WEEK:
            return day - (day - 1) % 7  # day 1 was a Monday
        calendar_day = date.fromordinal(day)
        months_into_period = (calendar_day.month - 1) % self.months
        return date(calendar_day.year, calendar_day.month - months_into_period, 1).toordinal()

    def end(self, day: int) -> int:
        """Give the last day of the period that a day is in."""
        if self is Period.DAY:
            return day
        if self is Period.WEEK:
            return self.start(day) + 6
        next_start = pendulum.Date.fromordinal(self.start(day)).add(months=self.months)
        return next_start.toordinal() - 1

    def first_whole(self, day: int) -> int:
        """Give the first day of the first period that does not start before a day."""
        return day if self.start(day) == day else self.end(day) + 1

    def around(self, span: Span) -> Span:
        """Widen a span to whole periods."""
        return Span(self.start(span.first), self.end(span.last))

    def newest_piece(self, span: Span, most_days: int) -> Span:
        """Return the newest periods of a span that fit in `most_days`, and at least 1 period."""
        earliest_that_fits = max(span.first, span.last - most_days + 1)
        start_of_newest = self.start(span.last)
        first = min(self.first_whole(earliest_that_fits), start_of_newest)
        return Span(max(span.first, first), span.last)

    def pieces_of(self, span: Span) -> list[Span]:
        """Cut a span into its periods, newest first."""
        if self is Period.DAY:
            return [Span(day, day) for day in range(span.last, span.first - 1, -1)]
        pieces = []
        last = span.last
        while last >= span.first:
            pieces.append(self.newest_piece(Span(span.first, last), most_days=1))
            last = pieces[-1].first - 1
        return pieces
