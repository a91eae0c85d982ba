"""Sets of days. A day is a number (`date.toordinal`), and a set is a sorted list of spans that do not touch."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache
from typing import NamedTuple


class Span(NamedTuple):
    """The days from `first` to `last`, both included."""

    first: int
    last: int

    @property
    def days(self) -> int:
        return max(0, self.last - self.first + 1)


ALL_DAYS = Span(1, date.max.toordinal())


@cache
def day_text(ordinal: int) -> str:
    return date.fromordinal(ordinal).isoformat()


@cache
def day_number(text: str) -> int:
    return date.fromisoformat(text).toordinal()


def joined(spans: Sequence[Span], added: Span) -> list[Span]:
    """Add a span to a set, merging it with the spans that it overlaps or touches.

    >>> joined([Span(1, 2), Span(6, 7)], Span(3, 5))
    [Span(first=1, last=7)]
    """
    apart = []
    for span in spans:
        if span.last < added.first - 1 or span.first > added.last + 1:
            apart.append(span)
        else:
            added = Span(min(span.first, added.first), max(span.last, added.last))
    return sorted([*apart, added])


def spans_of(days: Iterable[int]) -> list[Span]:
    """Group days into spans of consecutive days.

    >>> [tuple(span) for span in spans_of([5, 1, 2])]
    [(1, 2), (5, 5)]
    """
    spans: list[Span] = []
    for day in sorted(set(days)):
        if spans and spans[-1].last == day - 1:
            spans[-1] = Span(spans[-1].first, day)
        else:
            spans.append(Span(day, day))
    return spans


def before(spans: Sequence[Span], day: int) -> list[Span]:
    """Keep the days of a set that are earlier than `day`."""
    return [Span(span.first, min(span.last, day - 1)) for span in spans if span.first < day]


def without(spans: Sequence[Span], removed: Span) -> list[Span]:
    """Take a span out of a set.

    >>> [tuple(span) for span in without([Span(1, 9)], Span(3, 4))]
    [(1, 2), (5, 9)]
    """
    remaining = []
    for span in spans:
        remaining += missing([removed], wanted=span)
    return sorted(remaining)


def missing(spans: Sequence[Span], wanted: Span) -> list[Span]:
    """List the wanted days that a set lacks, newest first.

    >>> [tuple(gap) for gap in missing([Span(3, 4)], Span(1, 9))]
    [(5, 9), (1, 2)]
    """
    gaps = []
    gap_start = wanted.first
    for span in spans:
        gaps.append(Span(gap_start, min(span.first - 1, wanted.last)))
        gap_start = max(gap_start, span.last + 1)
    gaps.append(Span(gap_start, wanted.last))
    # A gap that ends before it starts has no days.
    return [gap for gap in reversed(gaps) if gap.days]


def within(spans: Sequence[Span], limits: Span) -> list[Span]:
    """Keep the days of a set that lie in a span."""
    clipped = [Span(max(span.first, limits.first), min(span.last, limits.last)) for span in spans]
    return [span for span in clipped if span.days]


def count_within(spans: Sequence[Span], limits: Span) -> int:
    """Count the days of a set that lie in a span.

    >>> count_within([Span(1, 4), Span(8, 9)], Span(3, 8))
    3
    """
    return sum(span.days for span in within(spans, limits))


def holds(spans: Sequence[Span], day: int) -> bool:
    return any(span.first <= day <= span.last for span in spans)
