"""The periods that a report's rows can cover."""

from datetime import date
from enum import StrEnum

import pendulum

from source_google_ads.common.days import Span


class Period(StrEnum):
    """The length of time that one row covers. Weeks start on Monday, as Google's do.

    >>> day = date(2026, 8, 15).toordinal()
    >>> [str(date.fromordinal(each)) for each in Period.QUARTER.around(Span(day, day))]
    ['2026-07-01', '2026-09-30']
    """

    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    QUARTER = "quarter"
    YEAR = "year"

    @property
    def segment(self) -> str:
        return "segments.date" if self is Period.DAY else f"segments.{self}"

    @property
    def months(self) -> int:
        return {Period.MONTH: 1, Period.QUARTER: 3, Period.YEAR: 12}.get(self, 0)

    def start(self, day: int) -> int:
        if not self.months:
            return day if self is Period.DAY else day - (day - 1) % 7
        found = date.fromordinal(day)
        return found.replace(month=found.month - (found.month - 1) % self.months, day=1).toordinal()

    def end(self, day: int) -> int:
        if not self.months:
            return self.start(day) + (0 if self is Period.DAY else 6)
        return pendulum.Date.fromordinal(self.start(day)).add(months=self.months).toordinal() - 1

    def first_whole(self, day: int) -> int:
        """Give the first day of the first period that does not start before a day."""
        return day if self.start(day) == day else self.end(day) + 1

    def around(self, span: Span) -> Span:
        return Span(self.start(span.first), self.end(span.last))

    def newest_piece(self, span: Span, most_days: int) -> Span:
        """Return the newest periods of a span that fit in `most_days`, and at least 1 period."""
        first = min(self.first_whole(max(span.first, span.last - most_days + 1)), self.start(span.last))
        return Span(max(span.first, first), span.last)

    def each(self, span: Span) -> list[Span]:
        """Cut a span into its periods, newest first."""
        pieces, last = [], span.last
        while last >= span.first:
            pieces.append(self.newest_piece(Span(span.first, last), 1))
            last = pieces[-1].first - 1
        return pieces
